//! The optional parts of OpenCL C 3.0. A driver sees only the plain NIR that they lower to.

use super::fixture::WorkSize;
use super::outcome::{equal, need};
use super::Builder;
use crate::pipe::Features;

const WORK_GROUPS: WorkSize = WorkSize::linear(192, 96);

pub(super) fn language(rung: &mut Builder) {
    let suspect = "set_global_binding, for a buffer that no argument names";
    rung.add("variables", suspect, |fx| {
        fx.needs(Features::PROGRAM_GLOBALS)?;
        let kernel = fx.program(
            "global uint calls = 40;",
            "global uint *out",
            "*out = ++calls;",
        )?;
        equal(&fx.run_single(&kernel, 1, &[])?, [41u32])?;
        equal(&fx.run_single(&kernel, 1, &[])?, [42u32])
    });
    let suspect = "resource_get_address, whose answer must not change";
    rung.add("variables-with-pointers", suspect, |fx| {
        fx.needs(Features::PROGRAM_GLOBALS)?;
        need(fx.caps().fixed_addresses, "resource_get_address")?;
        let kernel = fx.program(
            "global uint table[3] = {1, 2, 3};\nglobal uint *last = &table[2];",
            "global uint *out",
            "*out = *last;",
        )?;
        equal(&fx.run_single(&kernel, 1, &[])?, [3u32])
    });
    rung.add(
        "generic-pointer",
        "global, shared and scratch accesses in divergent branches",
        |fx| {
            fx.needs(Features::GENERIC_ADDRESS_SPACE)?;
            let body = "
                local uint shared[96];
                uint own[2] = {0};
                uint *spaces[3] = {&out[i], &shared[l], &own[l % 2]};
                out[i] = shared[l] = 0;
                *spaces[i % 3] = 1;
                out[i] += 10 * shared[l] + 100 * own[l % 2];";
            fx.each_work_item(WORK_GROUPS, body, |i, _| 10u32.pow(i % 3))
        },
    );
    for scope in ["sub_group", "device"] {
        let name = format!("clock-{}", scope.replace('_', ""));
        rung.add(name, "nir_intrinsic_shader_clock", move |fx| {
            fx.needs_named(&format!("__opencl_c_kernel_clock_scope_{scope}"))?;
            let body = format!(
                "uint2 start = clock_read_hilo_{scope}();
                for (int n = 0; n < 20000; n++) atomic_inc(out);
                *out = any(clock_read_hilo_{scope}() != start);"
            );
            equal(
                &fx.run_single(&fx.kernel("global uint *out", &body)?, 1, &[])?,
                [1u32],
            )
        });
    }
    let suspect = "FLOAT_CONTROLS_DENORM_PRESERVE_FP32";
    rung.add("float-denormals", suspect, |fx| {
        need(fx.caps().floats.denormals, "denormal floats")?;
        let inputs = [[f32::MIN_POSITIVE, 0.25], [f32::from_bits(3), 2.0]];
        let expected = inputs.map(|[x, y]| (x * y + x).to_bits());
        equal(
            &fx.evaluate::<f32, u32, 2>("as_uint(x * y + x)", &inputs)?,
            expected,
        )
    });
    rung.add("exact-divide-sqrt", "nir_op_fdiv, nir_op_fsqrt", |fx| {
        need(fx.caps().floats.exact_div_sqrt, "exact division")?;
        let inputs: Vec<[f32; 2]> = (1..500).map(|n| [n as f32, 503.0 - n as f32]).collect();
        let expected = inputs.iter().map(|[x, y]| (x.sqrt() / y).to_bits());
        equal(
            &fx.evaluate::<f32, u32, 2>("as_uint(sqrt(x) / y)", &inputs)?,
            expected,
        )
    });
    rung.add("group-reduce", "shared memory and barriers", |fx| {
        fx.needs(Features::GROUP_COLLECTIVES)?;
        fx.each_work_item(
            WORK_GROUPS,
            "out[i] = work_group_reduce_max(i) + work_group_broadcast(l, 70);",
            |i, l| i - l + 95 + 70,
        )
    });
    rung.add("group-scan", "shared memory and barriers", |fx| {
        fx.needs(Features::GROUP_COLLECTIVES)?;
        fx.each_work_item(
            WORK_GROUPS,
            "out[i] = work_group_scan_inclusive_add(l);",
            |_, l| (0..=l).sum(),
        )
    });
    let suspect = "launch_grid, with another block for the last work-groups";
    rung.add("non-uniform", suspect, |fx| {
        fx.needs(Features::NON_UNIFORM_GROUPS)?;
        fx.each_work_item(
            WorkSize::linear(101, 32),
            "out[i] = 100 * get_local_size(0) + l;",
            |i, l| {
                if i < 96 {
                    3200 + l
                } else {
                    500 + l
                }
            },
        )
    });
}
