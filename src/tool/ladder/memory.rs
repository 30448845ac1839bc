//! Shared memory, barriers and scratch.

use super::fixture::{Fixture, WorkSize};
use super::outcome::{equal, Outcome};
use super::Builder;
use crate::tool::values::element::{Number, Scalar};
use crate::Local;

pub(super) const WORK_GROUPS: WorkSize = WorkSize::linear(128, 32);

/// A load from an address space in which the kernel has no variable.
fn never_reached(fx: &Fixture<'_>, space: &str) -> Outcome {
    let body = format!("out[i] = out[i] ? l : *({space} uint *)(size_t)i;");
    fx.each_work_item(WORK_GROUPS, &body, |_, l| l)
}

/// Until the next rung each work-item keeps to its own elements, which `volatile` keeps in memory.
pub(super) fn shared(rung: &mut Builder) {
    for scalar in [u32::SCALAR, u8::SCALAR, u16::SCALAR, u64::SCALAR] {
        let (name, mask) = (scalar.name(), scalar.mask() as u32);
        let suspect = "static_shared_mem, load_shared, store_shared";
        rung.add(format!("static-{name}"), suspect, move |fx| {
            let body = format!(
                "volatile local {name} s[64];
                s[l] = i * 1001;
                s[l + 32] = 7;
                out[i] = s[l] + s[l + 32];"
            );
            fx.each_work_item(WORK_GROUPS, &body, |i, _| ((i * 1001) & mask) + 7)
        });
    }
    rung.add("vector", "load_shared and store_shared of vectors", |fx| {
        let body = "
            volatile local uint4 s[32];
            s[l] = (uint4)(1, i, 3, 2 * i);
            uint4 v = s[l];
            out[i] = v.y + v.w;";
        fx.each_work_item(WORK_GROUPS, body, |i, _| 3 * i)
    });
    for (name, last) in [("uchar4", 3), ("ushort4", 3), ("uint3", 2), ("ulong2", 1)] {
        let suspect = "load_shared and store_shared of vectors";
        rung.add(format!("vector-{name}"), suspect, move |fx| {
            let body = format!(
                "volatile local {name} s[32];
                s[l] = ({name})(l + 1);
                {name} v = s[l];
                out[i] = v.s0 + v.s{last};"
            );
            fx.each_work_item(WORK_GROUPS, &body, |_, l| 2 * l + 2)
        });
    }
    let suspect = "load_shared and store_shared, whose widths must all see the same bytes";
    rung.add("mixed-widths", suspect, |fx| {
        let body = "
            volatile local uint s[32];
            s[l] = 0x11111111;
            ((volatile local uchar *)s)[4 * l] = 0x22;
            out[i] = s[l];";
        let expected = u32::from_ne_bytes([0x22, 0x11, 0x11, 0x11]);
        fx.each_work_item(WORK_GROUPS, body, |_, _| expected)
    });
    let suspect = "store_shared, with one constant as both its value and its offset";
    rung.add("own-address", suspect, |fx| {
        let body = "
            volatile local uint s[32];
            if (l == 5) { s[5] = 20; } else { s[l] = 1; }
            out[i] = s[l];";
        fx.each_work_item(WORK_GROUPS, body, |_, l| if l == 5 { 20 } else { 1 })
    });

    rung.add("none", "load_shared, with no shared memory", |fx| {
        never_reached(fx, "local")
    });

    rung.add("variable", "pipe_grid_info::variable_shared_mem", |fx| {
        variable_shared(fx, &[200])
    });
    let suspect = "pipe_grid_info::variable_shared_mem, which may be kept from an earlier launch";
    rung.add("variable-grows", suspect, |fx| {
        variable_shared(fx, &[32, 256])
    });
    let suspect = "variable_shared_mem, which comes on top of static_shared_mem";
    rung.add("static-and-variable", suspect, |fx| {
        let body = "
            volatile local uint own[32];
            uint i = get_global_id(0), l = get_local_id(0);
            own[l] = i;
            s[l] = 1000;
            out[i] = own[l] + s[l];";
        let kernel = fx.kernel("global uint *out, volatile local uint *s", body)?;
        let results = fx.results::<u32>(&kernel, WORK_GROUPS, 128, &[&Local::<u32>(32)])?;
        equal(&results, 1000..1128)
    });
}

/// Launches one kernel with each number of dwords of variable shared memory, and uses their end.
fn variable_shared(fx: &Fixture<'_>, counts: &[u32]) -> Outcome {
    let body = "
        uint i = get_global_id(0), at = last - get_local_id(0);
        s[at] = i + 1;
        out[i] = s[at];";
    let kernel = fx.kernel("global uint *out, volatile local uint *s, uint last", body)?;
    for &count in counts {
        let memory = Local::<u32>(count as usize);
        let results = fx.results::<u32>(&kernel, WORK_GROUPS, 128, &[&memory, &(count - 1)])?;
        equal(&results, 1..=128)?;
    }
    Ok(())
}

pub(super) fn barrier(rung: &mut Builder) {
    const BARRIER: &str = "nir_intrinsic_barrier, with execution_scope WORKGROUP";
    for block in [4, 37, 128, 256] {
        rung.add(format!("exchange-{block}"), BARRIER, move |fx| {
            let body = format!(
                "local uint s[{block}];
                s[l] = i;
                barrier(CLK_LOCAL_MEM_FENCE);
                out[i] = s[{block} - 1 - l];"
            );
            let size = WorkSize::linear(3 * block as usize, block as usize);
            fx.each_work_item(size, &body, |i, l| i - l + (block - 1 - l))
        });
    }
    let suspect = "nir_intrinsic_barrier, with memory_modes global";
    rung.add("global-fence", suspect, |fx| {
        let body = "
            out[i] = i;
            barrier(CLK_GLOBAL_MEM_FENCE);
            uint other = out[i ^ 127];
            barrier(CLK_GLOBAL_MEM_FENCE);
            out[i] = other;";
        fx.each_work_item(WorkSize::linear(256, 128), body, |i, _| i ^ 127)
    });
    rung.add("in-loop", BARRIER, |fx| {
        let body = "
            local uint s[128];
            s[l] = i;
            for (uint step = get_local_size(0) / 2; step; step /= 2) {
                barrier(CLK_LOCAL_MEM_FENCE);
                if (l < step) s[l] += s[l + step];
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = s[0];";
        fx.each_work_item(WorkSize::linear(256, 128), body, |i, l| {
            (i - l..i - l + 128).sum()
        })
    });
    rung.add("in-branch", BARRIER, |fx| {
        let body = "
            local uint s[64];
            s[l] = i;
            out[i] = 0;
            if (get_group_id(0) % 2) {
                barrier(CLK_LOCAL_MEM_FENCE);
                out[i] = s[63 - l];
            }";
        let expected = |i, _| if i / 64 % 2 == 1 { i ^ 63 } else { 0 };
        fx.each_work_item(WorkSize::linear(256, 64), body, expected)
    });
}

pub(super) fn scratch(rung: &mut Builder) {
    const SCRATCH: &str = "load_scratch, store_scratch, nir_shader::scratch_size";
    let mut array = |scalar: Scalar, count: u32| {
        let (name, mask) = (scalar.name(), scalar.mask() as u32);
        rung.add(format!("{name}-{count}"), SCRATCH, move |fx| {
            let body = format!(
                "{name} a[{count}];
                for (uint n = 0; n < {count}; n++) a[(n + i) % {count}] = n * 77 + i;
                out[i] = a[i * 5 % {count}];"
            );
            fx.each_work_item(WORK_GROUPS, &body, |i, _| (i * 4 % count * 77 + i) & mask)
        });
    };
    array(u32::SCALAR, 16);
    array(u8::SCALAR, 16);
    array(u16::SCALAR, 16);
    array(u64::SCALAR, 16);
    array(u32::SCALAR, 1024);

    let suspect = "load_scratch and store_scratch, whose widths must all see the same bytes";
    rung.add("mixed-widths", suspect, |fx| {
        let body = "
            uint a[8] = {0};
            ((uchar *)a)[i % 32] = 0x22;
            out[i] = a[i / 4 % 8];";
        fx.each_work_item(WORK_GROUPS, body, |i, _| {
            let mut bytes = [0; 4];
            bytes[i as usize % 4] = 0x22;
            u32::from_ne_bytes(bytes)
        })
    });
    let suspect = "nir_opt_deref and nir_opt_memcpy, which must keep the order of bytes";
    rung.add("reinterpreted", suspect, |fx| {
        let body = "
            union { uint word; uchar4 bytes; } both = {i};
            uint word = i;
            uchar4 copy;
            __builtin_memcpy(&copy, &word, 4);
            out[i] = both.bytes.x | ((uchar4 *)&word)->x << 8 | copy.x << 16;";
        let first_byte = |i: u32| u32::from(i.to_ne_bytes()[0]);
        fx.each_work_item(WORK_GROUPS, body, |i, _| first_byte(i) * 0x01_0101)
    });
    rung.add(
        "unaligned",
        "load_scratch and store_scratch of bytes",
        |fx| {
            let body = "
            volatile struct __attribute__((packed)) { uchar tag; uint word; } items[4];
            volatile uchar *bytes = (volatile uchar *)&items[i % 4];
            items[i % 4].word = i;
            bytes[2] = bytes[1];
            out[i] = items[i % 4].word;";
            fx.each_work_item(WORK_GROUPS, body, |i, _| {
                let [a, _, c, d] = i.to_ne_bytes();
                u32::from_ne_bytes([a, a, c, d])
            })
        },
    );
    rung.add("none", "load_scratch, with no scratch memory", |fx| {
        never_reached(fx, "private")
    });
    let suspect = "load_global or load_ssbo, of a buffer's last dwords";
    rung.add("from-buffer-end", suspect, |fx| {
        let body = "
            uint a[16];
            for (uint n = 0; n < 16; n++) a[n] = in[n];
            out[get_global_id(0)] = a[get_global_id(0)];";
        let kernel = fx.kernel("global uint *out, global const uint *in", body)?;
        let input = fx.buffer(&Vec::from_iter(1..=16u32))?;
        equal(
            &fx.results::<u32>(&kernel, WorkSize::linear(16, 16), 16, &[&input])?,
            1..=16,
        )
    });
    let suspect = "scratch, which each invocation must keep while others run";
    rung.add("across-barrier", suspect, |fx| {
        let body = "
            local uint s[64];
            uint a[8];
            for (uint n = 0; n < 8; n++) a[(n + i) % 8] = i + n;
            s[l] = l;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = a[(s[63 - l] + i) % 8];";
        fx.each_work_item(WorkSize::linear(128, 64), body, |i, l| i + (63 - l) % 8)
    });
}
