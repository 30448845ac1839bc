//! The pipe calls of launches.

use trefoil::pipe::*;
use trefoil::{Buffer, Event, Image, Kernel, Local};

use crate::recorder::{Bench, Compiling, Recorder, Scripted};
use crate::{image2d, integer, NEAREST, RGBA8};

/// A kernel with something in every kind of binding, and objects to run it with.
struct Everything {
    kernel: Kernel,
    buffer: Buffer<u32>,
    images: [Image; 2],
    bench: Bench,
}

impl Everything {
    fn new(variables: &[(&str, &str)]) -> Self {
        let args = [
            ArgKind::Global,
            image2d(Access::Read),
            image2d(Access::Write),
            ArgKind::Sampler,
            integer(4, 1),
        ];
        let bench = Bench::new(
            Recorder::new(Compiling::Scripted(Scripted::new(&args)), |_| {}),
            variables,
            "",
        );
        let images = [(); 2].map(|()| {
            bench
                .context
                .image(RGBA8, [1, 1], Access::ReadWrite, &[0u32])
                .unwrap()
        });
        Self {
            kernel: bench.kernel(),
            buffer: bench.context.buffer(&[0; 4]).unwrap(),
            images,
            bench,
        }
    }

    fn run(&mut self, value: i32) -> trefoil::Result<Event> {
        self.kernel.run(
            &self.bench.queue,
            (
                &self.buffer,
                &self.images[0],
                &self.images[1],
                NEAREST,
                value,
            ),
        )
    }
}

/// The calls that some commands make. They are held back until all are enqueued, so that they form
/// one batch however the threads run.
fn calls(
    bench: &Bench,
    kernel: &Kernel,
    arguments: impl trefoil::Arguments,
    enqueue: impl FnOnce(),
) -> Vec<String> {
    let gate = bench.context.user_event();
    // An empty range waits like any launch, and reaches no driver.
    kernel
        .clone()
        .global([0])
        .after(std::slice::from_ref(&gate))
        .run(&bench.queue, arguments)
        .unwrap();
    bench.driver.log().calls.clear();
    enqueue();
    gate.signal().unwrap();
    bench.queue.finish().unwrap();
    let calls = std::mem::take(&mut bench.driver.log().calls);
    calls
        .into_iter()
        .filter(|call| !call.starts_with("create_") && call != "flush")
        .collect()
}

fn calls_of_launches(all: &Everything, values: &[i32]) -> Vec<String> {
    let arguments = |value| (&all.buffer, &all.images[0], &all.images[1], NEAREST, value);
    calls(&all.bench, &all.kernel, arguments(0), || {
        for &value in values {
            let mut kernel = all.kernel.clone();
            kernel.enqueue(&all.bench.queue, arguments(value)).unwrap();
        }
    })
}

const BIND_AND_LAUNCH: [&str; 7] = [
    "bind_compute_state 1",
    "bind_sampler_states 1",
    "set_sampler_views 1",
    "set_shader_images 1",
    "set_global_binding 1",
    "set_constant_buffer[0] 1",
    "launch_grid",
];

const UNBIND: [&str; 6] = [
    "set_constant_buffer[0] 0",
    "set_global_binding 0",
    "set_shader_images 0",
    "set_sampler_views 0",
    "bind_sampler_states 0",
    "bind_compute_state 0",
];

#[test]
fn strict_binds_launches_unbinds_and_waits_each_time() {
    let all = Everything::new(&[("TREFOIL_DEBUG", "strict")]);
    let once = [&BIND_AND_LAUNCH[..], &UNBIND, &["memory_barrier"]].concat();
    assert_eq!(calls_of_launches(&all, &[1, 1]), once.repeat(2));
}

#[test]
fn a_repeated_launch_sends_only_what_changed() {
    let same = ["memory_barrier", "launch_grid"];
    let new_value = ["memory_barrier", "set_constant_buffer[0] 1", "launch_grid"];
    assert_eq!(
        calls_of_launches(&Everything::new(&[]), &[1, 1, 2]),
        [&BIND_AND_LAUNCH[..], &same, &new_value].concat()
    );
}

#[test]
fn a_fill_between_launches_is_ordered_on_both_sides() {
    let bench = Bench::scripted(Scripted::new(&[ArgKind::Global]), |_| {});
    let mut kernel = bench.kernel();
    let [bound, other] = [(); 2].map(|()| bench.context.buffer(&[0u32; 4]).unwrap());
    let calls = calls(&bench, &kernel.clone(), (&bound,), || {
        for filled in [&bound, &other] {
            kernel.enqueue(&bench.queue, (&bound,)).unwrap();
            bench.queue.fill(filled, 1).unwrap();
        }
        kernel.enqueue(&bench.queue, (&bound,)).unwrap();
    });
    let first = [
        "bind_compute_state 1",
        "set_global_binding 1",
        "set_constant_buffer[0] 1",
        "launch_grid",
    ];
    let same_buffer = [
        "memory_barrier",
        "clear_buffer",
        "set_global_binding 1",
        "launch_grid",
    ];
    let other_buffer = ["clear_buffer", "memory_barrier", "launch_grid"];
    assert_eq!(calls, [&first[..], &same_buffer, &other_buffer].concat());
}

#[test]
fn a_transfer_that_may_end_the_batch_has_globals_bound_again() {
    let bench = Bench::scripted(Scripted::new(&[ArgKind::Global]), |_| {});
    let mut kernel = bench.kernel();
    let [bound, other] = [(); 2].map(|()| bench.context.buffer(&[0u32; 4]).unwrap());
    let calls = calls(&bench, &kernel.clone(), (&bound,), || {
        kernel.enqueue(&bench.queue, (&bound,)).unwrap();
        bench.queue.write(&other, &[1; 4]).unwrap();
        kernel.enqueue(&bench.queue, (&bound,)).unwrap();
    });
    assert_eq!(
        calls[4..],
        [
            "buffer_subdata",
            "memory_barrier",
            "set_global_binding 1",
            "launch_grid"
        ]
    );
}

#[test]
fn barriers_come_only_between_launches_that_conflict() {
    let compiler = Scripted {
        unwritten: vec![1],
        ..Scripted::new(&[ArgKind::Global, ArgKind::Global])
    };
    let bench = Bench::scripted(compiler, |_| {});
    let mut kernel = bench.kernel();
    let [a, b, c, d] = [(); 4].map(|()| bench.context.buffer(&[0u32]).unwrap());
    let mut calls = calls(&bench, &kernel.clone(), (&a, &a), || {
        // Two readers of `a`; a reader of what the second wrote; a writer of what that one read.
        for pair in [(&b, &a), (&c, &a), (&d, &c), (&c, &a)] {
            kernel.enqueue(&bench.queue, pair).unwrap();
        }
    });
    calls.retain(|call| call == "launch_grid" || call == "memory_barrier");
    assert_eq!(
        calls,
        [
            "launch_grid",
            "launch_grid",
            "memory_barrier",
            "launch_grid",
            "memory_barrier",
            "launch_grid"
        ]
    );
}

#[test]
fn a_new_batch_binds_its_globals_again() {
    let all = Everything::new(&[]);
    calls_of_launches(&all, &[1]);
    assert_eq!(
        calls_of_launches(&all, &[1]),
        ["memory_barrier", "set_global_binding 1", "launch_grid"]
    );
}

#[test]
fn a_released_buffer_is_unbound_and_destroyed_while_its_kernel_lives() {
    let mut all = Everything::new(&[]);
    all.run(1).unwrap().wait().unwrap();
    let before = all.bench.driver.alive();
    all.buffer = all.bench.context.buffer(&[0; 4]).unwrap();
    all.bench
        .queue
        .fill(&all.buffer, 0)
        .unwrap()
        .wait()
        .unwrap();
    assert!(!all.bench.driver.log().bound.contains("set_global_binding"));
    assert_eq!(all.bench.driver.alive(), before);
}

#[test]
fn a_failure_at_any_step_leaves_nothing_bound_or_leaked() {
    for step in 0.. {
        let mut all = Everything::new(&[]);
        let driver = all.bench.driver.clone();
        driver.log().fail_after = Some(step);
        let Err(error) = all.run(1).and_then(|event| event.wait()) else {
            assert_eq!(step, 6, "each call that can fail has failed once");
            return;
        };
        assert!(error.to_string().ends_with("could not allocate"), "{error}");
        assert_eq!(driver.log().bound, [].into(), "after {error}");

        all.run(1).unwrap().wait().expect("the queue still works");
        drop(all);
        assert_eq!(driver.alive(), 0, "after {error}");
        assert_eq!(driver.log().bound, [].into(), "after {error}");
    }
}

#[test]
fn a_lost_device_fails_its_events_from_then_on() {
    let mut all = Everything::new(&[]);
    all.run(1).unwrap().wait().unwrap();
    all.bench.driver.log().lost = true;
    assert_eq!(
        all.run(2).unwrap().wait().unwrap_err().to_string(),
        "the device was lost"
    );
    all.bench.driver.log().lost = false;
    assert_eq!(
        all.run(3).unwrap().wait().unwrap_err().to_string(),
        "the device was lost"
    );
}

#[test]
fn a_driver_without_variable_shared_memory_gets_few_compute_states() {
    let bench = Bench::scripted(
        Scripted::new(&[ArgKind::Local { align: Some(1) }]),
        |caps| caps.static_shared_only = true,
    );
    let mut kernel = bench.kernel();
    for size in 257..=1024 {
        kernel.enqueue(&bench.queue, (Local::<u8>(size),)).unwrap();
    }
    bench.queue.finish().unwrap();
    let log = bench.driver.log();
    assert!(log
        .launches
        .iter()
        .all(|launch| launch.info.variable_shared_mem == 0));
    // One to ask for its limits, and one each for 512 and 1024 bytes.
    assert_eq!(log.shaders.len(), 3);
}
