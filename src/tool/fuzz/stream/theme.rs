//! The kinds of stream. Each dwells on one part of a driver's state, so that it meets that part's
//! rare cases often.

use super::program::{Class, ImageType, Parameter, Sampling};
use crate::pipe::Target;

/// What the generator may do next.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    /// Launches a kernel with new arguments.
    Launch,
    /// Repeats the last launch with one thing changed.
    Vary(Change),
    /// Repeats an earlier launch.
    Return,
    /// Changes an object that the last launch has bound, and repeats that launch.
    Overwrite,
    /// Releases an object, a program or a queue that the last launch used, and repeats that launch.
    Release,
    /// Launches more programs than a driver keeps the variants of.
    Crowd,
    BufferTransfer,
    ImageTransfer,
    Migrate,
    Record,
    Synchronize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Change {
    /// One field of one sampler.
    Sampler,
    /// An image, for one that differs in its channels' order or type.
    Format,
    /// An image, for one of another size or for another view of the same storage.
    View,
    /// Any one argument.
    Argument,
    /// Two arguments change places.
    Swap,
    /// The size of the work-groups or of the range, or the offset.
    Grid,
    /// The program, for another that is given the same objects as far as it can take them.
    Program,
}

/// What a program's parameters are drawn from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binding {
    Buffers,
    Values,
    /// Local and private memory.
    Scratch,
    Ids,
    Sampled,
    Fetched,
    WrittenImages,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scale {
    Small,
    /// Launches are large enough to get a variant for their work-group size.
    Medium,
    /// Sizes, offsets and pitches need more than 16 bits.
    Large,
}

pub struct Theme {
    pub name: &'static str,
    /// The hooks that are the most likely cause if such a stream fails.
    pub suspect: &'static str,
    pub needs_images: bool,
    pub(super) scale: Scale,
    pub(super) has_queues: bool,
    pub(super) programs: usize,
    /// The most parameters that a program has.
    pub(super) parameters: usize,
    pub(super) bindings: &'static [Binding],
    /// The first streams of a theme each start with one of these, so that a few streams do not
    /// miss a common case by chance.
    pub(super) openings: &'static [Parameter],
    /// Whether images lie in buffers wherever they can.
    pub(super) prefers_windows: bool,
    /// Whether samplers start by repeating, which depends most on an image's size.
    pub(super) prefers_repeating: bool,
    /// How many actions a stream has.
    pub(super) length: usize,
    /// Each with its weight.
    pub(super) actions: &'static [(Action, usize)],
}

/// One seed in so many has the last theme.
const RARE_PERIOD: u64 = 1000;
/// After so many streams of a theme, its openings come round again.
const OPENING_PERIOD: u64 = 16;

use Action::*;
use Binding::*;
use Class::*;
use Target::*;

const PLAIN: Theme = Theme {
    name: "",
    suspect: "",
    needs_images: false,
    scale: Scale::Small,
    has_queues: false,
    programs: 1,
    parameters: 3,
    bindings: &[Buffers],
    openings: &[],
    prefers_windows: false,
    prefers_repeating: false,
    length: 40,
    actions: &[],
};

const fn sampled(target: Target, class: Class) -> Parameter {
    Parameter::ReadImage(ImageType { target, class }, Sampling::Argument)
}

const fn fetched(target: Target, class: Class) -> Parameter {
    Parameter::ReadImage(ImageType { target, class }, Sampling::None)
}

const fn written(target: Target, class: Class) -> Parameter {
    Parameter::WriteImage(ImageType { target, class })
}

const EVERY_BINDING: &[Binding] = &[
    Buffers,
    Buffers,
    Values,
    Scratch,
    Ids,
    Sampled,
    Fetched,
    WrittenImages,
];

pub static THEMES: [Theme; 14] = [
    Theme {
        name: "buffers",
        suspect: "buffer_subdata, buffer_map, clear_buffer or resource_copy_region, at an odd offset or size",
        length: 100,
        actions: &[(BufferTransfer, 1)],
        ..PLAIN
    },
    Theme {
        name: "textures",
        suspect: "texture_subdata, texture_map, clear_texture or resource_copy_region, with an odd box or pitch",
        needs_images: true,
        length: 60,
        actions: &[(ImageTransfer, 1)],
        ..PLAIN
    },
    Theme {
        name: "large",
        suspect: "a size, an offset or a pitch that is kept in 16 bits",
        scale: Scale::Large,
        bindings: &[Buffers, Ids, Fetched, Sampled, WrittenImages],
        length: 30,
        openings: &[Parameter::Ids, fetched(Buffer, Unsigned), written(Texture2d, Unsigned), sampled(Texture2d, Float)],
        actions: &[(BufferTransfer, 6), (ImageTransfer, 8), (Launch, 2), (Vary(Change::Grid), 1)],
        ..PLAIN
    },
    Theme {
        name: "samplers",
        suspect: "bind_sampler_states, or a variant's key that lacks a field of a sampler",
        needs_images: true,
        parameters: 2,
        bindings: &[Sampled],
        length: 14,
        openings: &[sampled(Texture2d, Float), sampled(Texture3d, Float), sampled(Texture1dArray, Signed)],
        actions: &[(Vary(Change::Sampler), 10), (Vary(Change::Swap), 1), (Return, 2)],
        ..PLAIN
    },
    Theme {
        name: "formats",
        suspect: "set_sampler_views or set_shader_images, or a variant's key that lacks the format or the swizzle",
        needs_images: true,
        parameters: 2,
        bindings: &[Sampled, Fetched, WrittenImages, WrittenImages],
        length: 14,
        openings: &[sampled(Texture2d, Float), written(Texture2d, Float), fetched(Texture2dArray, Signed), written(Texture3d, Unsigned)],
        actions: &[(Vary(Change::Format), 10), (Vary(Change::Swap), 1), (Return, 2)],
        ..PLAIN
    },
    Theme {
        name: "views",
        suspect: "a texture's size, which is stale or is missing from a variant's key",
        needs_images: true,
        parameters: 2,
        bindings: &[Sampled, Sampled, Fetched, WrittenImages],
        length: 20,
        openings: &[sampled(Texture2d, Float), sampled(Texture3d, Unsigned), written(Texture2dArray, Float)],
        prefers_repeating: true,
        actions: &[(Vary(Change::View), 10), (Vary(Change::Sampler), 1), (Return, 2)],
        ..PLAIN
    },
    Theme {
        name: "windows",
        suspect: "the offset, size or pitch of a view of a buffer",
        needs_images: true,
        parameters: 2,
        bindings: &[Sampled, Fetched, WrittenImages],
        openings: &[fetched(Buffer, Unsigned), written(Buffer, Float), sampled(Texture2d, Float), written(Texture2d, Signed)],
        prefers_windows: true,
        length: 20,
        actions: &[(Vary(Change::View), 10), (Vary(Change::Format), 1), (Overwrite, 2), (Return, 2)],
        ..PLAIN
    },
    Theme {
        name: "blocks",
        suspect: "pipe_grid_info, of which a part is stale or is missing from a variant's key",
        scale: Scale::Medium,
        bindings: &[Ids, Ids, Scratch],
        length: 40,
        openings: &[Parameter::Ids, Parameter::Local],
        actions: &[(Vary(Change::Grid), 10), (Vary(Change::Argument), 3), (Return, 2)],
        ..PLAIN
    },
    Theme {
        name: "rebind",
        suspect: "a binding that is not replaced or marked as dirty, or that is lost with another",
        programs: 3,
        parameters: 6,
        bindings: EVERY_BINDING,
        openings: &[Parameter::Words(160), Parameter::Table(0)],
        actions: &[
            (Vary(Change::Argument), 6),
            (Vary(Change::Swap), 2),
            (Vary(Change::Program), 4),
            (Return, 4),
            (Synchronize, 1),
        ],
        ..PLAIN
    },
    Theme {
        name: "bound-memory",
        suspect: "a cache or a copy of a bound resource, which a transfer or a launch leaves stale",
        programs: 2,
        parameters: 4,
        bindings: &[Buffers, Buffers, Sampled, Fetched, WrittenImages],
        length: 30,
        openings: &[Parameter::Constant, sampled(Texture2d, Float), written(Texture2d, Unsigned)],
        actions: &[(Overwrite, 10), (Vary(Change::Program), 2), (Vary(Change::Swap), 1), (Return, 1)],
        ..PLAIN
    },
    Theme {
        name: "release",
        suspect: "a resource, view or compute state that is freed too soon, or is known by its address",
        programs: 2,
        parameters: 4,
        bindings: EVERY_BINDING,
        length: 24,
        openings: &[sampled(Texture2d, Float), Parameter::Table(0)],
        actions: &[(Release, 10), (Vary(Change::Program), 2), (Return, 2), (Synchronize, 1)],
        ..PLAIN
    },
    Theme {
        name: "queues",
        suspect: "flush and fence_finish, or a resource that several contexts use",
        has_queues: true,
        programs: 2,
        bindings: &[Buffers, Buffers, Buffers, Fetched, WrittenImages],
        length: 60,
        openings: &[Parameter::Input, fetched(Texture2d, Unsigned)],
        actions: &[
            (Launch, 1),
            (Vary(Change::Argument), 3),
            (Return, 2),
            (BufferTransfer, 6),
            (ImageTransfer, 2),
            (Migrate, 1),
            (Record, 1),
            (Synchronize, 2),
        ],
        ..PLAIN
    },
    Theme {
        name: "mixed",
        suspect: "state that one hook changes and another relies on",
        has_queues: true,
        programs: 3,
        parameters: 5,
        bindings: EVERY_BINDING,
        actions: &[
            (Launch, 1),
            (Vary(Change::Sampler), 1),
            (Vary(Change::Format), 1),
            (Vary(Change::View), 1),
            (Vary(Change::Argument), 2),
            (Vary(Change::Grid), 1),
            (Vary(Change::Program), 2),
            (Return, 3),
            (Overwrite, 3),
            (Release, 2),
            (BufferTransfer, 3),
            (ImageTransfer, 3),
            (Migrate, 1),
            (Record, 1),
            (Synchronize, 2),
        ],
        ..PLAIN
    },
    Theme {
        name: "variants",
        suspect: "the eviction of variants from a cache that is full",
        programs: 3,
        parameters: 2,
        bindings: &[Buffers, Values, Sampled],
        length: 1,
        actions: &[(Crowd, 1)],
        ..PLAIN
    },
];

impl Theme {
    /// The theme of a stream. They take turns, but for the last, which is slow and varies little.
    pub fn of(seed: u64) -> &'static Self {
        let [common @ .., rare] = &THEMES;
        match seed % RARE_PERIOD == RARE_PERIOD - 1 {
            true => rare,
            false => &common[(seed % common.len() as u64) as usize],
        }
    }

    /// What a stream's first parameter is, if it is not left to chance.
    pub(super) fn opening(&self, seed: u64) -> Option<Parameter> {
        let round = seed / (THEMES.len() as u64 - 1) % OPENING_PERIOD;
        self.openings.get(round as usize).copied()
    }

    /// How many of its first streams make a check. Those that compile nothing cost little.
    pub fn checked_streams(&self) -> usize {
        match self.actions {
            [(BufferTransfer | ImageTransfer, _)] => 24,
            _ => self.openings.len().max(1),
        }
    }

    /// The seeds that have this theme, in ascending order.
    pub fn seeds(&self) -> impl Iterator<Item = u64> + '_ {
        (0..).filter(|&seed| Self::of(seed).name == self.name)
    }
}
