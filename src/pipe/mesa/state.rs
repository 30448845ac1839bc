//! Trefoil's descriptions of samplers, views and barriers as Gallium's structs.

use mesa_sys as sys;

use super::format::{pipe_format, pipe_target, sampled_format, translate_flags};
use super::quirks::Quirks;
use super::resource::MesaResource;
use crate::pipe::{Access, Addressing, Barrier, ChannelOrder, Sampler, Target, View, Window};

pub(super) fn sampler_state(sampler: Sampler) -> sys::pipe_sampler_state {
    let wrap = match sampler.addressing {
        Addressing::None | Addressing::ClampToEdge => sys::PIPE_TEX_WRAP_CLAMP_TO_EDGE,
        Addressing::Clamp => sys::PIPE_TEX_WRAP_CLAMP_TO_BORDER,
        // OpenCL leaves these undefined without normalised coordinates, and drivers assert.
        _ if !sampler.normalized => sys::PIPE_TEX_WRAP_CLAMP_TO_EDGE,
        Addressing::Repeat => sys::PIPE_TEX_WRAP_REPEAT,
        Addressing::MirroredRepeat => sys::PIPE_TEX_WRAP_MIRROR_REPEAT,
    };
    let filter = if sampler.linear {
        sys::PIPE_TEX_FILTER_LINEAR
    } else {
        sys::PIPE_TEX_FILTER_NEAREST
    };
    let mut state = sys::pipe_sampler_state::default();
    state.set_wrap_s(wrap);
    state.set_wrap_t(wrap);
    state.set_wrap_r(wrap);
    state.set_min_img_filter(filter);
    state.set_mag_img_filter(filter);
    state.set_min_mip_filter(sys::PIPE_TEX_MIPFILTER_NONE);
    state.set_unnormalized_coords((!sampler.normalized).into());
    state
}

/// The part of a resource that a view shows, in the three forms that Gallium's views have.
enum Range {
    Layers { last: u32 },
    Buffer { offset: u32, size: u32 },
    Texture2dFromBuffer(sys::pipe_tex2d_from_buf),
}

/// Panics unless the view lies within its resource.
fn range(view: &View, resource: &MesaResource) -> Range {
    let pixel = view.format.pixel_size() as u32;
    let Some(Window {
        offset,
        size: [width, height],
        row_stride,
    }) = view.window
    else {
        assert!(view.target == resource.template.target && pixel as usize == resource.pixel_size());
        return Range::Layers {
            last: resource.template.size[2] - 1,
        };
    };
    let end = u64::from(offset)
        + u64::from(height - 1) * u64::from(row_stride)
        + u64::from(width) * u64::from(pixel);
    assert!(resource.is_buffer() && end <= resource.template.size[0].into());
    if view.target == Target::Buffer {
        return Range::Buffer {
            offset,
            size: width * pixel,
        };
    }
    let narrow =
        |value: u32| u16::try_from(value).expect("core limits the size of an image from a buffer");
    Range::Texture2dFromBuffer(sys::pipe_tex2d_from_buf {
        offset: offset / pixel,
        row_stride: narrow(row_stride / pixel),
        width: narrow(width),
        height: narrow(height),
    })
}

const UNSUPPORTED: &str = "a view in a format that the screen does not support";

pub(super) fn sampler_view(
    view: &View,
    resource: &MesaResource,
    quirks: &Quirks,
) -> sys::pipe_sampler_view {
    let (format, [r, mut g, b, mut a]) =
        sampled_format(view.format, view.target).expect(UNSUPPORTED);
    if quirks.repeats_alpha_in_green && view.format.order == ChannelOrder::Ra {
        g = sys::PIPE_SWIZZLE_0;
    }
    if quirks.keeps_border_alpha && !view.format.order.has_alpha() {
        a = sys::PIPE_SWIZZLE_1;
    }
    let mut template = sys::pipe_sampler_view::default();
    template.set_format(format);
    template.set_target(pipe_target(view.target));
    template.set_swizzle_r(r);
    template.set_swizzle_g(g);
    template.set_swizzle_b(b);
    template.set_swizzle_a(a);
    match range(view, resource) {
        Range::Layers { .. } if view.target == Target::Texture3d => {}
        // SAFETY: the union is zeroed, which is valid for each of its members.
        Range::Layers { last } => unsafe { template.u.tex.set_last_layer(last) },
        Range::Buffer { offset, size } => {
            template.u.buf.offset = offset;
            template.u.buf.size = size;
        }
        Range::Texture2dFromBuffer(window) => {
            // As in `util_image_to_sampler_view`; iris takes any other target for a texture's.
            template.set_target(sys::PIPE_BUFFER);
            template.set_is_tex2d_from_buf(true);
            template.u.tex2d_from_buf = window;
        }
    }
    template
}

pub(super) fn image_view(
    view: &View,
    resource: &MesaResource,
    access: Access,
) -> sys::pipe_image_view {
    let access = match access {
        Access::Read => sys::PIPE_IMAGE_ACCESS_READ,
        Access::Write => sys::PIPE_IMAGE_ACCESS_WRITE,
        Access::ReadWrite => sys::PIPE_IMAGE_ACCESS_READ | sys::PIPE_IMAGE_ACCESS_WRITE,
    } as u16;
    let mut image = sys::pipe_image_view {
        resource: resource.as_ptr(),
        format: pipe_format(view.format).expect(UNSUPPORTED),
        access,
        shader_access: access,
        ..Default::default()
    };
    match range(view, resource) {
        // SAFETY: the union is zeroed, which is valid for each of its members.
        Range::Layers { last } => unsafe { image.u.tex.set_last_layer(last) },
        Range::Buffer { offset, size } => {
            image.u.buf.offset = offset;
            image.u.buf.size = size;
        }
        Range::Texture2dFromBuffer(window) => {
            image.access |= sys::PIPE_IMAGE_ACCESS_TEX2D_FROM_BUFFER as u16;
            image.u.tex2d_from_buf = window;
        }
    }
    image
}

pub(super) fn barrier_flags(barrier: Barrier) -> u32 {
    let flags = [
        (Barrier::SHADER_BUFFER, sys::PIPE_BARRIER_SHADER_BUFFER),
        (Barrier::CONSTANT_BUFFER, sys::PIPE_BARRIER_CONSTANT_BUFFER),
        (Barrier::TEXTURE, sys::PIPE_BARRIER_TEXTURE),
        (Barrier::IMAGE, sys::PIPE_BARRIER_IMAGE),
        (
            Barrier::UPDATE,
            sys::PIPE_BARRIER_UPDATE_BUFFER | sys::PIPE_BARRIER_UPDATE_TEXTURE,
        ),
    ];
    translate_flags(barrier, &flags)
}
