//! Ids and sizes, over blocks and grids of several shapes.

use super::fixture::{equal, Fixture, Outcome, Shape};
use super::Builder;

const INDEX: &str = "size_t i = get_global_linear_id();";

/// Each item's ids, in the order of its linear id.
fn ids(Shape([width, height, depth], _): Shape) -> impl Iterator<Item = [usize; 3]> {
    (0..width * height * depth).map(move |i| [i % width, i / width % height, i / width / height])
}

/// Checks a work-item function along all three axes, for every item.
fn function(
    b: &Fixture<'_>,
    name: &str,
    shape: Shape,
    expected: impl Fn(usize, usize) -> usize,
) -> Outcome {
    // With the buffer's size as a bound, wrong ids give wrong results rather than a crash.
    let store =
        format!("if (i < count) vstore3((uint3)({name}(0), {name}(1), {name}(2)), i, out);");
    let (kernel, count) = (
        b.kernel("global uint *out, uint count", &format!("{INDEX}\n{store}"))?,
        ids(shape).count(),
    );
    let results = b.results::<[u32; 3]>(&kernel, shape, count, &[&(count as u32)])?;
    equal(
        &results,
        ids(shape).map(|id| [0, 1, 2].map(|axis| expected(id[axis], axis) as u32)),
    )
}

pub(super) fn grid(rung: &mut Builder) {
    const BLOCK: &str = "pipe_grid_info::block, load_local_invocation_id";
    const GRID: &str = "pipe_grid_info::grid, load_workgroup_id";
    let shapes = [
        ("block-x", BLOCK, Shape([5, 1, 1], [5, 1, 1])),
        ("block-y", BLOCK, Shape([1, 5, 1], [1, 5, 1])),
        ("block-z", BLOCK, Shape([1, 1, 5], [1, 1, 5])),
        ("groups-x", GRID, Shape([7, 1, 1], [1; 3])),
        ("groups-y", GRID, Shape([1, 7, 1], [1; 3])),
        ("groups-z", GRID, Shape([1, 1, 7], [1; 3])),
        (
            "partial-subgroup",
            "launch_grid, which must mask the lanes beyond the block",
            Shape::line(111, 37),
        ),
        ("odd-3d", BLOCK, Shape([6, 15, 14], [3, 5, 2])),
        // These are large enough to get a variant of their own.
        (
            "fixed-block",
            "shader_info::workgroup_size, load_local_invocation_id",
            Shape::line(8192, 64),
        ),
        (
            "fixed-block-3d",
            "shader_info::workgroup_size, load_local_invocation_id",
            Shape([32, 16, 12], [8, 2, 3]),
        ),
    ];
    for (name, suspect, shape) in shapes {
        rung.add(name, suspect, move |b| {
            function(b, "get_global_id", shape, |id, _| id)
        });
    }

    const BOX: Shape = Shape([8, 9, 4], [4, 3, 2]);
    rung.add("local-id", BLOCK, |b| {
        function(b, "get_local_id", BOX, |id, axis| id % BOX.1[axis])
    });
    rung.add("group-id", GRID, |b| {
        function(b, "get_group_id", BOX, |id, axis| id / BOX.1[axis])
    });
    rung.add("local-size", "load_workgroup_size", |b| {
        function(b, "get_local_size", BOX, |_, axis| BOX.1[axis])
    });
    rung.add("local-index", "load_local_invocation_index", |b| {
        let kernel = b.kernel(
            "global uint *out",
            &format!("{INDEX}\nout[i] = get_local_linear_id();"),
        )?;
        equal(
            &b.results(&kernel, BOX, 288, &[])?,
            ids(BOX).map(|[x, y, z]| (x % 4 + y % 3 * 4 + z % 2 * 12) as u32),
        )
    });
    rung.add(
        "block-changes",
        "launch_grid, which may have kept an earlier block",
        |b| {
            let kernel = b.kernel(
                "global uint *out",
                "out[get_global_id(0)] = get_local_size(0);",
            )?;
            [2, 12, 3].into_iter().try_for_each(|block| {
                equal(
                    &b.results(&kernel, Shape::line(12, block), 12, &[])?,
                    [block as u32; 12],
                )
            })
        },
    );
    rung.add("offset", "64-bit iadd", |b| {
        let kernel = b
            .kernel(
                "global uint *out",
                "out[get_local_id(0)] = get_global_id(0);",
            )?
            .offset([1000, 0, 0]);
        equal(
            &b.results::<u32>(&kernel, Shape::line(4, 4), 4, &[])?,
            1000..1004,
        )
    });
}
