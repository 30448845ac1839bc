//! Branches and loops in which the lanes diverge.

use super::fixture::WorkSize;
use super::outcome::equal;
use super::Builder;
use crate::Null;

pub(super) fn flow(rung: &mut Builder) {
    const SIZE: WorkSize = WorkSize::linear(96, 48);
    let mut add = |name, suspect, body: &'static str, model: fn(u32) -> u32| {
        rung.add(name, suspect, move |fx| {
            fx.each_work_item(SIZE, body, |i, _| model(i))
        });
    };

    let body = "if (i % 3 == 0) out[i] = i;";
    add("masked-store", "nir_if, store_global", body, |i| {
        if i % 3 == 0 {
            i
        } else {
            0xcdcd_cdcd
        }
    });

    let body = "
        out[i] = 1;
        if (i & 4) return;
        out[i] = 2;";
    add("early-return", "nir_if", body, |i| {
        if i & 4 == 0 {
            2
        } else {
            1
        }
    });

    let body = "
        uint sum = 0;
        for (uint n = 0; n < i; n++) sum += n ^ i;
        out[i] = sum;";
    let suspect = "nir_loop, with trip counts that differ between lanes";
    add("loop", suspect, body, |i| (0..i).map(|n| n ^ i).sum());

    let body = "
        uint sum = 0;
        for (uint n = 0;; n++) {
            if (n % 3 == i % 3) continue;
            if (n > i) break;
            sum += n;
        }
        out[i] = sum;";
    let suspect = "nir_jump_break, nir_jump_continue";
    add("break-continue", suspect, body, |i| {
        (0..=i).filter(|n| n % 3 != i % 3).sum()
    });

    let body = "
        uint hash = 7, n = i % 6;
        do hash = hash * 31 ^ n; while ((n += 2) < 7);
        out[i] = hash;";
    let suspect = "a value that leaves a loop, after the counter that it is made of has changed";
    add("do-while", suspect, body, |i| {
        (i % 6..7).step_by(2).fold(7, |hash, n| (hash * 31) ^ n)
    });

    let body = "
        uint sum = 0;
        for (uint a = 0; a < i % 7; a++)
            for (uint c = a; c < i % 5; c++) sum += a * 8 + c;
        out[i] = sum;";
    add("nested-loops", "nir_loop", body, |i| {
        (0..i % 7)
            .flat_map(|a| (a..i % 5).map(move |c| a * 8 + c))
            .sum()
    });

    let body = "
        uint a = 1, c = 2;
        for (uint n = 0; n < i; n++) { uint t = a; a = c; c = t; }
        out[i] = a * 10 + c;";
    let suspect = "phis, which must all be read before any is written";
    add("swap", suspect, body, |i| [12, 21][i as usize % 2]);

    let body = "
        uint v = 0;
        switch (i % 5) {
            case 0: v += 1;
            case 1: v += 2; break;
            case 3: v = 7; break;
            default: v = 9;
        }
        out[i] = v;";
    add("switch", "nir_if", body, |i| {
        [3, 2, 9, 7, 9][i as usize % 5]
    });

    let suspect = "lanes that pad a workgroup's row, which must not run";
    rung.add("loop-in-odd-row", suspect, |fx| {
        let body = "
            uint sum = 0;
            for (size_t n = l; n != get_global_size(0); n++) sum += n * n;
            out[i] = sum;";
        fx.each_work_item(WorkSize::linear(5, 5), body, |_, l| {
            (l..5).map(|n| n * n).sum()
        })
    });

    rung.add("deep-nest", "nir_if, nested 100 deep", |fx| {
        // Each early return puts all that follows it one level deeper. Within one function a nest
        // is kept shallow, so this one comes of inlining.
        let step = |n: u32| format!("out[i] = {n};\nif (i == {n}) return;\n");
        let mut functions =
            "void from100(global uint *out, uint i) { out[i] = 100; }\n".to_string();
        for first in [80, 60, 40, 20, 0] {
            let next = first + 20;
            let steps: String = (first..next).map(step).collect();
            functions += &format!(
                "void from{first}(global uint *out, uint i) {{\n{steps}from{next}(out, i);\n}}\n"
            );
        }
        let body = "from0(out, get_global_id(0));";
        let kernel = fx.program(&functions, "global uint *out", body)?;
        let results = fx.results(&kernel, WorkSize::linear(128, 32), 128, &[])?;
        equal(&results, (0..128u32).map(|i| i.min(100)))
    });

    let suspect = "load_global, which must not run in a loop that no lane enters";
    rung.add("loop-with-no-turns", suspect, |fx| {
        let body = "
            int sum = 7;
            for (uint i = 0; i != rows; i++)
                for (global int *p = in + i, *end = p + columns; p != end; p++) sum += *p;
            out[get_global_id(0)] = sum;";
        let kernel = fx.kernel(
            "global int *out, global int *in, uint rows, uint columns",
            body,
        )?;
        let size = WorkSize::linear(4, 4);
        equal(
            &fx.results(&kernel, size, 4, &[&Null, &0u32, &2u32])?,
            [7; 4],
        )
    });

    let suspect = "load_global, which must not run in a branch that no lane takes";
    rung.add("guarded-load", suspect, |fx| {
        let parameters = "global int *out, global int *p, constant int *q, global int *r";
        let body = "
            *out = (p ? *p : -1) + (q ? *q : -10);
            if (get_local_id(0)) *out = *r;";
        let kernel = fx.kernel(parameters, body)?;
        equal(&fx.run_single(&kernel, 1, &[&Null, &Null, &Null])?, [-11])
    });
}
