//! The optional parts of OpenCL C 3.0. A driver sees only the plain NIR that they are lowered to.

use super::fixture::{equal, need, Shape};
use super::Builder;
use crate::pipe::Features;

const GROUPS: Shape = Shape::line(192, 96);

pub(super) fn language(rung: &mut Builder) {
    rung.add(
        "variables",
        "set_global_binding, for a buffer that no argument names",
        |b| {
            b.needs(Features::PROGRAM_GLOBALS)?;
            let kernel = b.program(
                "global uint calls = 40;",
                "global uint *out",
                "*out = ++calls;",
            )?;
            (41..43u32).try_for_each(|expected| {
                equal(&b.results(&kernel, Shape::ONE, 1, &[])?, [expected])
            })
        },
    );
    rung.add(
        "variables-with-pointers",
        "resource_get_address, whose answer must not change",
        |b| {
            b.needs(Features::PROGRAM_GLOBALS)
                .and(need(b.caps().fixed_addresses, "resource_get_address"))?;
            let kernel = b.program(
                "global uint table[3] = {1, 2, 3};\nglobal uint *last = &table[2];",
                "global uint *out",
                "*out = *last;",
            )?;
            equal(&b.results(&kernel, Shape::ONE, 1, &[])?, [3u32])
        },
    );
    rung.add("generic-pointer", "global, shared and scratch accesses in divergent branches", |b| {
        b.needs(Features::GENERIC_ADDRESS_SPACE)?;
        let body =
            "local uint shared[96];\nuint own[2] = {0};\nuint *spaces[3] = {&out[i], &shared[l], &own[l % 2]};\n\
            out[i] = shared[l] = 0;\n*spaces[i % 3] = 1;\nout[i] += 10 * shared[l] + 100 * own[l % 2];";
        b.each_item(GROUPS, body, |i, _| 10u32.pow(i % 3))
    });
    rung.add("group-reduce", "shared memory and barriers", |b| {
        b.needs(Features::GROUP_COLLECTIVES)?;
        b.each_item(
            GROUPS,
            "out[i] = work_group_reduce_max(i) + work_group_broadcast(l, 70);",
            |i, l| i - l + 95 + 70,
        )
    });
    rung.add("group-scan", "shared memory and barriers", |b| {
        b.needs(Features::GROUP_COLLECTIVES)?;
        b.each_item(
            GROUPS,
            "out[i] = work_group_scan_inclusive_add(l);",
            |_, l| (0..=l).sum(),
        )
    });
    rung.add(
        "non-uniform",
        "launch_grid, with another block for the last groups",
        |b| {
            b.needs(Features::NON_UNIFORM_GROUPS)?;
            b.each_item(
                Shape::line(101, 32),
                "out[i] = 100 * get_local_size(0) + l;",
                |i, l| {
                    if i < 96 {
                        3200 + l
                    } else {
                        500 + l
                    }
                },
            )
        },
    );
}
