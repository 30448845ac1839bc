//! The error messages of the Rust API.

use trefoil::pipe::*;
use trefoil::{Context, Device, ErrorKind, Local, Null, Result, Settings};

use crate::recorder::{Bench, Compiling, Recorder, Scripted};
use crate::{image2d, integer, RGBA8};

#[track_caller]
fn assert_error<T>(result: Result<T>, kind: ErrorKind, reason: &str) {
    let error = result.err().expect("it should fail");
    assert_eq!((error.kind(), error.to_string().as_str()), (kind, reason));
}

#[test]
fn a_wrong_argument_is_named() {
    use ErrorKind::*;
    let args = [
        ArgKind::Global,
        integer(4, 3),
        image2d(Access::Write),
        ArgKind::Local { align: None },
    ];
    let bench = Bench::scripted(Scripted::new(&args), |_| {});
    let mut k = bench.kernel();
    let queue = &bench.queue;
    let [read, write] = [Access::Read, Access::Write]
        .map(|access| bench.context.image(RGBA8, [1, 1], access, &[0u32]).unwrap());
    let local = Local::<u8>(1);

    assert_error(
        k.run(queue, (Null,)),
        InvalidKernelArgs,
        "kernel k takes 4 arguments, got 1",
    );
    let reason = "argument 0 (global T a0) of kernel k takes a buffer, got an image";
    assert_error(
        k.run(queue, (&read, [0; 3], &write, local)),
        InvalidMemObject,
        reason,
    );
    let reason = "argument 1 (T a1) of kernel k cannot take [f32; 3]";
    assert_error(
        k.run(queue, (Null, [0f32; 3], &write, local)),
        InvalidArgValue,
        reason,
    );
    let reason = "argument 1 (T a1) of kernel k takes 16 bytes, got 12";
    assert_error(
        k.run(queue, (Null, trefoil::Bytes(&[0; 12]), &write, local)),
        InvalidArgSize,
        reason,
    );
    let reason = "argument 2 (write_only T a2) of kernel k got an image that kernels may only Read";
    assert_error(
        k.run(queue, (Null, [0; 3], &read, local)),
        InvalidArgValue,
        reason,
    );
    assert_error(
        k.run(queue, (Null, [0; 3], &write, 4)),
        InvalidArgValue,
        "argument 3 (local T a3) of kernel k cannot take a value",
    );
    let reason = "kernel k needs 4294967296 bytes of local memory, of 32768";
    assert_error(
        k.run(queue, (Null, [0; 3], &write, Local::<u32>(1 << 30))),
        OutOfResources,
        reason,
    );
    k.run(queue, (Null, [0; 3], &write, local))
        .unwrap()
        .wait()
        .unwrap();
}

#[test]
fn a_wrong_dimension_is_named() {
    use ErrorKind::*;
    let bench = Bench::scripted(Scripted::new(&[]), |caps| caps.abi.address_bits = 32);
    let run = |mut kernel: trefoil::Kernel| kernel.run(&bench.queue, ());
    let k = || bench.program.kernel("k").unwrap();
    assert_error(
        run(k()),
        InvalidWorkDimension,
        "a range has 1 to 3 dimensions, not 0",
    );
    assert_error(
        run(k().global([8, 8]).local([8])),
        InvalidWorkDimension,
        "the global size has 2 dimensions, but the local size has 1",
    );
    assert_error(
        run(k().global([8, 9]).local([8, 2])),
        InvalidWorkGroupSize,
        "dimension 1: a local size of 2 does not divide 9",
    );
    assert_error(
        run(k().global([1, 512]).local([1, 512])),
        InvalidWorkItemSize,
        "dimension 1: a local size of 512 is over the limit of 256",
    );
    assert_error(
        run(k().global([32, 32]).local([32, 32])),
        InvalidWorkGroupSize,
        "a work-group of 1024 work-items is over the kernel's limit of 256",
    );
    assert_error(
        run(k().global([1 << 32])),
        InvalidGlobalWorkSize,
        "dimension 0: 4294967296 work-items do not fit 32 bits",
    );
    assert_error(
        run(k().global([2]).offset([(1 << 32) - 2])),
        InvalidGlobalOffset,
        "dimension 0: 2 work-items from 4294967294 overflow 32 bits",
    );
}

#[test]
fn a_kernel_is_found_by_name_across_programs() {
    let bench = Bench::scripted(Scripted::new(&[]), |_| {});
    assert_eq!(bench.context.kernel("k").unwrap().signature().name, "k");
    assert_error(
        bench.context.kernel("j"),
        ErrorKind::InvalidKernelName,
        "no program has a kernel j, only [k]",
    );
    let _second = bench.context.build("", "").unwrap();
    assert_error(
        bench.context.kernel("k"),
        ErrorKind::InvalidKernelName,
        "more than one program has a kernel k",
    );
}

#[test]
fn a_kernel_must_be_the_same_on_all_devices() {
    let devices = [4, 8].map(|size| {
        let driver = Recorder::new(
            Compiling::Scripted(Scripted::new(&[integer(size, 1)])),
            |caps| caps.name = format!("gpu{size}"),
        );
        Device::new(driver, &Settings::default()).unwrap()
    });
    let program = Context::new(&[&devices[0], &devices[1]])
        .unwrap()
        .build("", "")
        .unwrap();
    assert_error(
        program.kernel("k"),
        ErrorKind::InvalidKernelDefinition,
        "kernel k differs between gpu4 and gpu8: argument 0 (T a0)",
    );
}

#[test]
fn an_incomplete_driver_is_told_what_it_lacks() {
    let driver = Recorder::new(Compiling::Scripted(Scripted::default()), |caps| {
        caps.missing.push("launch_grid".into())
    });
    assert_error(
        Device::new(driver, &Settings::default()),
        ErrorKind::DeviceNotAvailable,
        "recorder lacks launch_grid",
    );
}
