//! Bugs of hardware drivers, each imitated by putting a hook of our own into llvmpipe.

use std::cell::{Cell, RefCell};
use std::ffi::c_uint;

use super::super::globals::FEW_SLOTS;
use super::super::loader;
use super::super::quirks::Driver;
use super::super::screen::MesaScreen;
use super::*;
use crate::settings::Settings;

thread_local! {
    /// llvmpipe's own hooks.
    static REAL: RefCell<sys::pipe_context> = RefCell::default();
    /// What a test's hook has seen.
    static SEEN: Cell<u32> = const { Cell::new(0) };
}

fn llvmpipe() -> MesaScreen {
    let settings = Settings::default().with("RUSTICL_ENABLE", "llvmpipe");
    loader::open(&settings.unwrap(), crate::compiler::create).remove(0)
}

/// A context of llvmpipe, with other hooks, that is treated as the named driver's.
fn posing_as(name: &str, screen: &MesaScreen, patch: fn(&mut sys::pipe_context)) -> MesaContext {
    let driver = Driver {
        name,
        device: name,
        uuid: None,
        screen: &screen.raw.snapshot(),
        forces_compute_shaders: false,
    };
    let quirks = Quirks::of(&driver, &Settings::default());
    let mut context = MesaContext::new(&screen.raw, Priority::Medium, quirks).unwrap();
    // SAFETY: the context is new, and llvmpipe's threads do not read its hooks.
    let hooks = unsafe { context.raw.as_mut() };
    REAL.set(*hooks);
    patch(hooks);
    context
}

fn bind_a_kernel(screen: &MesaScreen, context: &mut MesaContext) {
    let compiler = screen.compiler();
    let object = compiler.compile(&Source::new(b"kernel void k() {}"), &mut String::new());
    let spirv = compiler.link(&[object.unwrap()], false).unwrap();
    let kernel = &compiler.inspect(&spirv).unwrap().kernels[0];
    let shader = compiler.lower(&spirv, kernel, &Variant::new(screen.caps().abi));
    let state = context.create_compute_state(&Arc::new(shader.unwrap()), 0);
    context.bind_compute_state(Some(&state.unwrap()));
}

fn buffer(screen: &MesaScreen) -> Resource {
    screen
        .resource_create(&ResourceTemplate::buffer(256, Bind::GLOBAL))
        .unwrap()
}

#[test]
fn panfrost_is_left_with_no_image_in_its_mask() {
    extern "C" fn set_images(
        _: *mut sys::pipe_context,
        _: sys::mesa_shader_stage,
        _: c_uint,
        count: c_uint,
        _: c_uint,
        images: *const sys::pipe_image_view,
    ) {
        let counted = (1 << count) - 1;
        SEEN.set(if images.is_null() {
            SEEN.get() & !counted
        } else {
            counted
        });
    }
    let screen = llvmpipe();
    let mut context = posing_as("panfrost", &screen, |hooks| {
        hooks.set_shader_images = Some(set_images)
    });
    let format = Format::new(ChannelOrder::Rgba, ChannelType::Unorm8);
    let template = ResourceTemplate::texture(Target::Texture2d, format, [1; 3], Bind::SHADER_IMAGE);
    let view = View::new(
        screen.resource_create(&template).unwrap(),
        format,
        Target::Texture2d,
    );

    context.set_shader_images(&[(view, Access::Write)]);
    assert_eq!(SEEN.get(), 1);
    context.set_shader_images(&[]);
    assert_eq!(SEEN.get(), 0);
}

#[test]
fn freedreno_is_not_asked_to_discard_a_buffer() {
    unsafe extern "C" fn map(
        pipe: *mut sys::pipe_context,
        buffer: *mut sys::pipe_resource,
        level: c_uint,
        usage: c_uint,
        area: *const sys::pipe_box,
        transfer: *mut *mut sys::pipe_transfer,
    ) -> *mut c_void {
        SEEN.set(usage);
        let real = REAL.with_borrow(|hooks| hooks.buffer_map).unwrap();
        // SAFETY: these are the hook's own arguments.
        unsafe { real(pipe, buffer, level, usage, area, transfer) }
    }
    let screen = llvmpipe();
    for (driver, discards) in [("freedreno", false), ("llvmpipe", true)] {
        let mut context = posing_as(driver, &screen, |hooks| hooks.buffer_map = Some(map));
        context
            .buffer_subdata(&buffer(&screen), 0, &[1; 256])
            .unwrap();
        assert_eq!(
            SEEN.get() & sys::PIPE_MAP_DISCARD_WHOLE_RESOURCE != 0,
            discards
        );
    }
}

#[test]
fn zink_is_not_asked_to_clear_a_texture_that_it_cannot_render_to() {
    extern "C" fn supports(
        _: *mut sys::pipe_screen,
        format: sys::pipe_format,
        _: sys::pipe_texture_target,
        _: c_uint,
        _: c_uint,
        bind: c_uint,
    ) -> bool {
        bind & sys::PIPE_BIND_RENDER_TARGET == 0 || format != sys::PIPE_FORMAT_B8G8R8A8_SINT
    }
    extern "C" fn clear(
        _: *mut sys::pipe_context,
        _: *mut sys::pipe_resource,
        _: c_uint,
        _: *const sys::pipe_box,
        _: *const c_void,
    ) {
        SEEN.set(SEEN.get() + 1);
    }
    let screen = llvmpipe();
    // SAFETY: no other thread has this screen.
    unsafe { (*screen.raw.as_ptr()).is_format_supported = Some(supports) };
    let mut context = posing_as("zink", &screen, |hooks| hooks.clear_texture = Some(clear));
    let region = Region {
        origin: [0; 3],
        extent: [2, 1, 1],
    };
    let pixel = [1, 0x80, 0x7f, 0xfe];
    let mut cleared = |order| {
        let format = Format::new(order, ChannelType::Sint8);
        let template =
            ResourceTemplate::texture(Target::Texture2d, format, region.extent, Bind::SHADER_IMAGE);
        let texture = screen.resource_create(&template).unwrap();
        context.clear_texture(&texture, region, &pixel).unwrap();
        texture
    };

    cleared(ChannelOrder::Rgba);
    assert_eq!(SEEN.get(), 1);
    let texture = cleared(ChannelOrder::Bgra);
    assert_eq!(SEEN.get(), 1);
    let mut bytes = Vec::new();
    context
        .map_read(&texture, region, &mut |map| bytes = map.bytes.to_vec())
        .unwrap();
    assert_eq!(bytes, pixel.repeat(2));
}

#[test]
fn only_freedreno_outlives_an_innocent_reset() {
    extern "C" fn status(_: *mut sys::pipe_context) -> sys::pipe_reset_status {
        SEEN.get()
    }
    let screen = llvmpipe();
    let is_lost = |driver, reset| {
        let mut context = posing_as(driver, &screen, |hooks| {
            hooks.get_device_reset_status = Some(status)
        });
        SEEN.set(reset);
        context.get_device_reset_status() == Err(PipeError::DeviceLost)
    };
    assert!(!is_lost("freedreno", sys::PIPE_INNOCENT_CONTEXT_RESET));
    assert!(is_lost("freedreno", sys::PIPE_GUILTY_CONTEXT_RESET));
    assert!(is_lost("radeonsi", sys::PIPE_INNOCENT_CONTEXT_RESET));
}

#[test]
fn a_context_survives_a_reset_and_asks_only_for_a_priority_on_offer() {
    let caps = sys::pipe_caps {
        context_priority_mask: sys::PIPE_CONTEXT_PRIORITY_LOW | sys::PIPE_CONTEXT_PRIORITY_MEDIUM,
        ..Default::default()
    };
    let medium = flags(&caps, Priority::Medium);
    assert_ne!(medium & sys::PIPE_CONTEXT_LOSE_CONTEXT_ON_RESET, 0);
    assert_eq!(flags(&caps, Priority::High), medium);
    assert_eq!(
        flags(&caps, Priority::Low),
        medium | sys::PIPE_CONTEXT_LOW_PRIORITY
    );
}

/// Binds buffers at an offset, and checks the address that each is given.
fn bind_buffers(screen: &MesaScreen, context: &mut MesaContext, count: usize) {
    let buffers: Vec<Resource> = (0..count).map(|_| buffer(screen)).collect();
    let mut handles = vec![128; count];
    bind_a_kernel(screen, context);
    context.set_global_binding(&buffers, &mut handles).unwrap();
    for (buffer, handle) in buffers.iter().zip(handles) {
        assert_eq!(handle, screen.resource_get_address(buffer).unwrap() + 128);
    }
}

#[test]
fn iris_gets_what_has_no_slot_with_the_launch() {
    extern "C" fn launch(_: *mut sys::pipe_context, info: *const sys::pipe_grid_info) {
        // SAFETY: the hook is given a description.
        SEEN.set(unsafe { (*info).num_globals });
    }
    let screen = llvmpipe();
    let mut context = posing_as("iris", &screen, |hooks| hooks.launch_grid = Some(launch));
    let grid = GridInfo::new([1; 3], [1; 3]);

    bind_buffers(&screen, &mut context, FEW_SLOTS + 73);
    context.launch_grid(&grid).unwrap();
    assert_eq!(SEEN.get(), 73);
    context.set_global_binding(&[], &mut []).unwrap();
    context.launch_grid(&grid).unwrap();
    assert_eq!(SEEN.get(), 0);
}

#[test]
fn nv50_keeps_the_offset_of_a_sub_buffer() {
    unsafe extern "C" fn bind(
        pipe: *mut sys::pipe_context,
        first: c_uint,
        count: c_uint,
        buffers: *mut *mut sys::pipe_resource,
        handles: *mut *mut u32,
    ) {
        let real = REAL.with_borrow(|hooks| hooks.set_global_binding).unwrap();
        // SAFETY: these are the hook's own arguments, and the test binds one buffer.
        unsafe {
            (*handles).cast::<u64>().write(0);
            real(pipe, first, count, buffers, handles);
        }
    }
    let screen = llvmpipe();
    let mut context = posing_as("nouveau", &screen, |hooks| {
        hooks.set_global_binding = Some(bind)
    });
    bind_buffers(&screen, &mut context, 1);
}

#[test]
fn formats_are_asked_about_for_opencl_where_the_driver_knows_the_flag() {
    extern "C" fn supports(
        _: *mut sys::pipe_screen,
        format: sys::pipe_format,
        _: sys::pipe_texture_target,
        _: c_uint,
        _: c_uint,
        bind: c_uint,
    ) -> bool {
        let knows_the_flag = SEEN.get() != 0;
        bind & sys::PIPE_BIND_OPENCL == 0
            || knows_the_flag && format == sys::PIPE_FORMAT_R8G8B8A8_UNORM
    }
    let screen = llvmpipe();
    // SAFETY: no other thread has this screen.
    unsafe { (*screen.raw.as_ptr()).is_format_supported = Some(supports) };
    let imprecise = Format::new(ChannelOrder::Abgr, ChannelType::Unorm2101010);
    for knows_the_flag in [true, false] {
        SEEN.set(knows_the_flag.into());
        let is_offered =
            screen.is_format_supported(imprecise, Target::Texture2d, Bind::SAMPLER_VIEW);
        assert_eq!(is_offered, !knows_the_flag);
    }
}
