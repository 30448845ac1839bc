//! OpenCL's image formats and shapes as Gallium's.

use std::collections::HashMap;
use std::sync::LazyLock;

use mesa_sys as sys;

use super::quirks::Quirks;
use super::string;
use crate::pipe::{Bind, ChannelOrder, ChannelType, Format, Target};

/// Gallium's name for a format. Both list channels from the lowest address or bit up.
fn name(format: Format) -> String {
    use ChannelType::*;
    let channels: String = match format.packing() {
        Some(fields) => fields
            .iter()
            .map(|(letter, bits)| format!("{letter}{bits}"))
            .collect(),
        None => format
            .order
            .letters()
            .chars()
            .map(|c| format!("{c}{}", format.channel_type.size() * 8))
            .collect(),
    };
    let kind = match format.channel_type {
        _ if format.order.is_srgb() => "SRGB",
        Snorm8 | Snorm16 => "SNORM",
        Sint8 | Sint16 | Sint32 => "SINT",
        Uint8 | Uint16 | Uint32 => "UINT",
        Half | Float => "FLOAT",
        _ => "UNORM",
    };
    format!("PIPE_FORMAT_{channels}_{kind}")
}

/// Whether core OpenGL has buffer textures of the format.
fn is_gl_buffer_format(format: Format) -> bool {
    use ChannelOrder::*;
    matches!(format.order, R | Rg | Rgba)
        && !matches!(
            format.channel_type,
            ChannelType::Snorm8 | ChannelType::Snorm16
        )
        && format.packing().is_none()
}

/// Whether a quirk takes away a format that the driver may claim.
pub(super) fn is_withheld(format: Format, target: Target, bind: Bind, quirks: Quirks) -> bool {
    let is_555 = format.channel_type == ChannelType::Unorm555;
    let is_padded = is_555 || format.channel_type == ChannelType::Unorm101010;
    let is_buffer = target == Target::Buffer;
    quirks.samples_565_in_8_bits && (is_555 || format.channel_type == ChannelType::Unorm565)
        || quirks.loses_555_alpha && is_padded && is_buffer
        || quirks.stores_red_as_alpha
            && format.order == ChannelOrder::A
            && bind.contains(Bind::SHADER_IMAGE)
        || quirks.overstates_buffer_formats && is_buffer && !is_gl_buffer_format(format)
        || quirks.stores_buffers_as_bytes && is_buffer && bind.contains(Bind::SHADER_IMAGE)
}

/// The format of a resource, or of a shader image. Few drivers can store to Gallium's intensity and
/// luminance formats, so such an image has a red channel, which reads replicate.
pub(super) fn pipe_format(format: Format) -> Option<sys::pipe_format> {
    match format.order {
        ChannelOrder::Intensity | ChannelOrder::Luminance => {
            same_format(Format::new(ChannelOrder::R, format.channel_type))
        }
        _ => same_format(format),
    }
}

/// The format of a sampler view, with its swizzle.
pub(super) fn sampled_format(
    format: Format,
    target: Target,
) -> Option<(sys::pipe_format, [sys::pipe_swizzle; 4])> {
    use sys::{
        PIPE_SWIZZLE_1 as ONE, PIPE_SWIZZLE_W as W, PIPE_SWIZZLE_X as X, PIPE_SWIZZLE_Y as Y,
        PIPE_SWIZZLE_Z as Z,
    };
    Some(match format.order {
        // GL swizzles no buffer texture, so drivers need not.
        _ if target == Target::Buffer => (same_format(format)?, [X, Y, Z, W]),
        ChannelOrder::Intensity => (pipe_format(format)?, [X; 4]),
        ChannelOrder::Luminance => (pipe_format(format)?, [X, X, X, ONE]),
        _ => (pipe_format(format)?, [X, Y, Z, W]),
    })
}

fn same_format(format: Format) -> Option<sys::pipe_format> {
    static FORMATS: LazyLock<HashMap<Format, sys::pipe_format>> = LazyLock::new(|| {
        // SAFETY: each value is a format, whose name is a static string or null.
        let named = (0..sys::PIPE_FORMAT_COUNT)
            .map(|format| (unsafe { string(sys::trefoil_format_name(format)) }, format));
        let by_name: HashMap<String, sys::pipe_format> = named.collect();
        // OpenCL gives the padded orders a border colour that Gallium's formats do not have.
        let unpadded = Format::all().filter(|format| !format.order.letters().contains('X'));
        unpadded
            .filter_map(|format| Some((format, *by_name.get(&name(format))?)))
            .collect()
    });
    FORMATS.get(&format).copied()
}

pub(super) fn pipe_target(target: Target) -> sys::pipe_texture_target {
    match target {
        Target::Buffer => sys::PIPE_BUFFER,
        Target::Texture1d => sys::PIPE_TEXTURE_1D,
        Target::Texture1dArray => sys::PIPE_TEXTURE_1D_ARRAY,
        Target::Texture2d => sys::PIPE_TEXTURE_2D,
        Target::Texture2dArray => sys::PIPE_TEXTURE_2D_ARRAY,
        Target::Texture3d => sys::PIPE_TEXTURE_3D,
    }
}

pub(super) fn pipe_bind(bind: Bind) -> u32 {
    let flags = [
        (Bind::GLOBAL, sys::PIPE_BIND_GLOBAL),
        (Bind::CONSTANT_BUFFER, sys::PIPE_BIND_CONSTANT_BUFFER),
        (Bind::SAMPLER_VIEW, sys::PIPE_BIND_SAMPLER_VIEW),
        (Bind::SHADER_IMAGE, sys::PIPE_BIND_SHADER_IMAGE),
    ];
    translate_flags(bind, &flags)
}

/// Gallium's bits for those of `table` that are set in `flags`.
pub(super) fn translate_flags<T: bitflags::Flags + Copy>(flags: T, table: &[(T, u32)]) -> u32 {
    let set = table.iter().filter(|&&(flag, _)| flags.contains(flag));
    set.fold(0, |all, (_, bit)| all | bit)
}
