//! Ids and sizes, over blocks and grids of several shapes.

use super::fixture::{Fixture, WorkSize};
use super::outcome::{equal, Outcome};
use super::Builder;

const INDEX: &str = "size_t i = get_global_linear_id();";

/// Each work-item's global id, in the order of its linear id.
fn ids(size: WorkSize) -> impl Iterator<Item = [usize; 3]> {
    let [width, height, depth] = size.global;
    (0..width * height * depth).map(move |i| [i % width, i / width % height, i / width / height])
}

/// Checks a work-item function along all three axes. `expected` takes a global id and its axis.
fn function(
    fx: &Fixture<'_>,
    name: &str,
    size: WorkSize,
    expected: impl Fn(usize, usize) -> usize,
) -> Outcome {
    // With the buffer's size as a bound, wrong ids give wrong results rather than a crash.
    let store =
        format!("if (i < count) vstore3((uint3)({name}(0), {name}(1), {name}(2)), i, out);");
    let kernel = fx.kernel("global uint *out, uint count", &format!("{INDEX}\n{store}"))?;
    let count = ids(size).count();
    let results = fx.results::<[u32; 3]>(&kernel, size, count, &[&(count as u32)])?;
    equal(
        &results,
        ids(size).map(|id| [0, 1, 2].map(|axis| expected(id[axis], axis) as u32)),
    )
}

pub(super) fn grid(rung: &mut Builder) {
    const BLOCK: &str = "pipe_grid_info::block, load_local_invocation_id";
    const GRID: &str = "pipe_grid_info::grid, load_workgroup_id";
    const MASK: &str = "launch_grid, which must mask the lanes beyond the block";
    const FIXED: &str = "shader_info::workgroup_size, load_local_invocation_id";
    let mut global_ids = |name, suspect, global, local| {
        rung.add(name, suspect, move |fx| {
            function(fx, "get_global_id", WorkSize { global, local }, |id, _| id)
        });
    };
    global_ids("block-x", BLOCK, [5, 1, 1], [5, 1, 1]);
    global_ids("block-y", BLOCK, [1, 5, 1], [1, 5, 1]);
    global_ids("block-z", BLOCK, [1, 1, 5], [1, 1, 5]);
    global_ids("groups-x", GRID, [7, 1, 1], [1; 3]);
    global_ids("groups-y", GRID, [1, 7, 1], [1; 3]);
    global_ids("groups-z", GRID, [1, 1, 7], [1; 3]);
    global_ids("many-groups-x", GRID, [1100, 2, 2], [1; 3]);
    global_ids("many-groups-y", GRID, [2, 1100, 2], [1; 3]);
    global_ids("many-groups-z", GRID, [2, 2, 1100], [1; 3]);
    global_ids("odd-3d", BLOCK, [6, 15, 14], [3, 5, 2]);
    // These are large enough to get a variant of their own.
    global_ids("fixed-block", FIXED, [8192, 1, 1], [64, 1, 1]);
    global_ids("fixed-block-3d", FIXED, [32, 16, 12], [8, 2, 3]);

    // A lane beyond the block has an id beyond it too, along one axis or another.
    rung.add("partial-subgroup", MASK, |fx| {
        let body = "
            uint beyond = get_local_id(1) + get_local_id(2);
            out[get_group_id(0) * 256 + beyond * 128 + get_local_id(0)] = get_global_id(0);";
        let kernel = fx.kernel("global uint *out", body)?;
        let results = fx.results::<u32>(&kernel, WorkSize::linear(111, 37), 1024, &[])?;
        let expected = |i: u32| match (i / 256, i % 256) {
            (group @ 0..3, lane @ 0..37) => group * 37 + lane,
            _ => 0xcdcd_cdcd,
        };
        equal(&results, (0..1024).map(expected))
    });

    const BOX: WorkSize = WorkSize::new([8, 9, 4], [4, 3, 2]);
    rung.add("local-id", BLOCK, |fx| {
        function(fx, "get_local_id", BOX, |id, axis| id % BOX.local[axis])
    });
    rung.add("group-id", GRID, |fx| {
        function(fx, "get_group_id", BOX, |id, axis| id / BOX.local[axis])
    });
    rung.add("signed-id", "signed operations on system values", |fx| {
        let size = WorkSize::linear(16, 8);
        fx.each_work_item(size, "out[i] = (int)l >> (i & 1);", |i, l| l >> (i & 1))
    });
    rung.add("local-size", "load_workgroup_size", |fx| {
        function(fx, "get_local_size", BOX, |_, axis| BOX.local[axis])
    });
    rung.add("local-index", "load_local_invocation_index", |fx| {
        let body = format!("{INDEX}\nout[i] = get_local_linear_id();");
        let kernel = fx.kernel("global uint *out", &body)?;
        let expected = ids(BOX).map(|[x, y, z]| (x % 4 + y % 3 * 4 + z % 2 * 12) as u32);
        equal(&fx.results(&kernel, BOX, 288, &[])?, expected)
    });
    rung.add(
        "block-changes",
        "launch_grid, which may have kept an earlier block",
        |fx| {
            let body = "out[get_global_id(0)] = get_local_size(0);";
            let kernel = fx.kernel("global uint *out", body)?;
            for block in [2, 12, 3] {
                let results = fx.results(&kernel, WorkSize::linear(12, block), 12, &[])?;
                equal(&results, [block as u32; 12])?;
            }
            Ok(())
        },
    );
    rung.add("offset", "64-bit iadd", |fx| {
        let body = "out[get_local_id(0)] = get_global_id(0);";
        let kernel = fx.kernel("global uint *out", body)?.offset([1000, 0, 0]);
        let results = fx.results::<u32>(&kernel, WorkSize::linear(4, 4), 4, &[])?;
        equal(&results, 1000..1004)
    });
}
