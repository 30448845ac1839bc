//! The exact blobs of real source. A wrong sign extension still reads back correctly, so only the
//! bytes show it.

#![cfg(target_pointer_width = "64")]

use trefoil::pipe::PipeScreen;
use trefoil::{Bytes, Local, Null};

use crate::mesa;
use crate::recorder::{Bench, Compiling, Recorder};

const NARROW: &str = "
    typedef char byte;
    typedef struct { char c; short s; char d; } odd;
    kernel void k(global int *out, byte a, uchar b, short c, ushort d, long unused,
                  char3 e, odd f) {
        *out = a + b + c + d + e.x + e.y + e.z + f.c + f.s + f.d;
    }";

fn launch_narrow(abi: &str) -> Bench {
    let bench = Bench::new(
        Recorder::new(Compiling::Like(mesa::screen("llvmpipe")), |_| {}),
        &[("TREFOIL_ABI", abi)],
        NARROW,
    );
    let [s0, s1] = 0x3322u16.to_ne_bytes();
    let odd = [0x11, 0xee, s0, s1, 0x44, 0xee];
    let odd = Bytes(&odd);
    bench
        .kernel()
        .run(
            &bench.queue,
            (Null, -1i8, 255u8, -2i16, 0xfedcu16, 0i64, [1i8, 2, 3], odd),
        )
        .unwrap();
    bench
}

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn narrow_arguments_have_these_bytes() {
    let (little, big) = if cfg!(target_endian = "little") {
        ("", "swap")
    } else {
        ("swap", "")
    };
    for (abi, bytes) in [
        (
            little.to_string(),
            "ff ff fe ff dc fe 00 00 01 02 03 00 11 00 22 33 44 00 00 00 00 00 00 00",
        ),
        (
            big.to_string(),
            "ff ff ff fe fe dc 00 00 01 02 03 00 11 00 33 22 44 00 00 00 00 00 00 00",
        ),
        (
            format!("widen32,{little}"),
            "ff ff ff ff ff 00 00 00 fe ff ff ff dc fe 00 00 01 02 03 00 11 00 22 33 44 00 00 00 \
             00 00 00 00 00 00 00 00 00 00 00 00",
        ),
        (
            format!("widen32,{big}"),
            "ff ff ff ff 00 00 00 ff ff ff ff fe 00 00 fe dc 01 02 03 00 11 00 33 22 44 00 00 00 \
             00 00 00 00 00 00 00 00 00 00 00 00",
        ),
    ] {
        assert_eq!(
            hex(&launch_narrow(&abi).last_blob()),
            format!("00 00 00 00 00 00 00 00 {bytes}"),
            "{abi}"
        );
    }
}

#[test]
fn widen32_leaves_no_load_narrower_than_a_dword() {
    let widths = |abi| {
        let bench = launch_narrow(abi);
        bench.queue.finish().unwrap();
        let nir = bench
            .driver
            .compiler()
            .disassemble(&bench.driver.log().shaders[0]);
        let bit_size = |line: &str| {
            line.split([' ', 'x'])
                .find_map(|word| word.parse::<u32>().ok())
                .unwrap()
        };
        nir.lines()
            .filter(|line| line.contains("@load_ubo"))
            .map(bit_size)
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(widths("native"), [8, 16, 64].into());
    assert_eq!(widths("widen32"), [32, 64].into());
}

#[test]
fn local_arguments_follow_the_static_part_aligned_for_their_types() {
    let source = "
        kernel void k(local char *a, local long4 *b, local short *c, global long *out) {
            volatile local char own[5];
            own[get_local_id(0)] = 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            *out = own[4] + *a + b->x + *c;
        }";
    let bench = Bench::new(
        Recorder::new(Compiling::Like(mesa::screen("llvmpipe")), |_| {}),
        &[],
        source,
    );
    bench
        .kernel()
        .run(
            &bench.queue,
            (Local::<i8>(3), Local::<[i64; 4]>(1), Local::<i16>(1), Null),
        )
        .unwrap();
    assert_eq!(
        bytemuck::pod_collect_to_vec::<u8, u64>(&bench.last_blob()),
        [5, 32, 64, 0]
    );
    assert_eq!(
        bench.driver.log().launches[0].info.variable_shared_mem,
        66 - 5
    );
}

#[test]
fn the_compiler_sees_which_buffers_are_written() {
    let source = "
        kernel void k(global int *out, global int *in, const global int *cast,
                      global int *counted, global int *kept) {
            *out = in[in[0]];
            *(global int *)cast = atomic_inc(counted);
            ((global ulong *)out)[1] = (ulong)kept;
        }";
    let bench = Bench::new(
        Recorder::new(Compiling::Like(mesa::screen("llvmpipe")), |_| {}),
        &[],
        source,
    );
    bench
        .kernel()
        .run(&bench.queue, (Null, Null, Null, Null, Null))
        .unwrap();
    let written: Vec<bool> = bench.driver.log().shaders[0]
        .layout
        .globals
        .iter()
        .map(|global| global.written)
        .collect();
    assert_eq!(written, [true, false, true, true, true]);
}
