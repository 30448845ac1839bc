//! Safe calls that break the traits' contract must not corrupt one of Mesa's drivers.

#![cfg(feature = "mesa")]

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{mpsc, Arc};
use std::thread;
use std::time::Duration;

use trefoil::pipe::*;
use trefoil::Settings;

const RGBA8: Format = Format::new(ChannelOrder::Rgba, ChannelType::Unorm8);

fn llvmpipe() -> Arc<dyn PipeScreen> {
    let settings = Settings::default().with("RUSTICL_ENABLE", "llvmpipe");
    trefoil::mesa_screens(&settings.unwrap()).remove(0)
}

fn context(screen: &Arc<dyn PipeScreen>) -> Box<dyn PipeContext> {
    screen.context_create(Priority::Medium).unwrap()
}

fn texture(screen: &Arc<dyn PipeScreen>) -> Resource {
    let template = ResourceTemplate::texture(Target::Texture3d, RGBA8, [4; 3], Bind::SAMPLER_VIEW);
    screen.resource_create(&template).unwrap()
}

#[test]
#[should_panic(expected = "deleted while it is bound")]
fn a_bound_compute_state_is_not_deleted() {
    let screen = llvmpipe();
    let compiler = screen.compiler();
    let source = Source::new(b"kernel void empty() {}");
    let object = compiler.compile(&source, &mut String::new()).unwrap();
    let spirv = compiler.link(&[object], false).unwrap();
    let kernel = &compiler.inspect(&spirv).unwrap().kernels[0];
    let shader = compiler.lower(&spirv, kernel, &Variant::new(screen.caps().abi));

    let mut pipe = context(&screen);
    let state = pipe
        .create_compute_state(&Arc::new(shader.unwrap()), 0)
        .unwrap();
    pipe.bind_compute_state(Some(&state));
    pipe.delete_compute_state(state);
    pipe.launch_grid(&GridInfo::new([1; 3], [1; 3])).unwrap();
}

#[test]
#[should_panic(expected = "deleted while it is bound")]
fn a_bound_sampler_state_is_not_deleted() {
    let mut pipe = context(&llvmpipe());
    let sampler = Sampler {
        normalized: false,
        addressing: Addressing::None,
        linear: false,
    };
    let state = pipe.create_sampler_state(sampler).unwrap();
    pipe.bind_sampler_states(&[&state]);
    pipe.delete_sampler_state(state);
}

#[test]
#[should_panic(expected = "deleted while it is bound")]
fn a_bound_sampler_view_is_not_released() {
    let screen = llvmpipe();
    let mut pipe = context(&screen);
    let view = View::new(texture(&screen), RGBA8, Target::Texture3d);
    let view = pipe.create_sampler_view(&view).unwrap();
    pipe.set_sampler_views(&[&view]);
    pipe.sampler_view_release(view);
}

#[test]
fn a_resource_has_only_the_axes_of_its_target() {
    let screen = llvmpipe();
    let mut buffer = ResourceTemplate::buffer(16, Bind::GLOBAL);
    assert!(screen.resource_create(&buffer).is_ok());
    buffer.size = [16, 1, 1000];
    assert!(screen.resource_create(&buffer).is_err());
}

#[test]
#[should_panic(expected = "data.bytes.len() >=")]
fn strides_that_wrap_round_do_not_fit_the_data() {
    let screen = llvmpipe();
    let region = Region {
        origin: [0; 3],
        extent: [1, 1, 3],
    };
    let data = Mapping {
        bytes: &[0; 16][..],
        strides: [4, usize::MAX / 2 + 1],
    };
    _ = context(&screen).texture_subdata(&texture(&screen), region, data);
}

#[test]
fn two_contexts_never_have_the_same_bytes_mutably() {
    let screen = llvmpipe();
    let template = ResourceTemplate::buffer(16, Bind::GLOBAL);
    let buffer = screen.resource_create(&template).unwrap();
    let whole = Region::bytes(0, 16);
    let mut first = context(&screen);
    let mut second = context(&screen);
    let is_held = AtomicBool::new(false);
    let (held, on_held) = mpsc::channel();
    let (entered, on_entered) = mpsc::channel();

    thread::scope(|scope| {
        let hold = |_: Mapping<&mut [u8]>| {
            is_held.store(true, Ordering::SeqCst);
            held.send(()).unwrap();
            // Long enough for the other context to come in, if it can.
            _ = on_entered.recv_timeout(Duration::from_millis(300));
            is_held.store(false, Ordering::SeqCst);
        };
        let intrude = |_: Mapping<&mut [u8]>| {
            assert!(!is_held.load(Ordering::SeqCst));
            entered.send(()).unwrap();
        };
        let buffer = &buffer;
        scope.spawn(move || {
            on_held.recv().unwrap();
            second.map_write(buffer, whole, &mut { intrude }).unwrap();
        });
        first.map_write(buffer, whole, &mut { hold }).unwrap();
    });
}
