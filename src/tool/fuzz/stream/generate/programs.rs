//! Choosing the parameters of programs.

use super::Generator;
use crate::pipe::{Access, Addressing, Sampler, Target};
use crate::tool::fuzz::stream::program::*;
use crate::tool::fuzz::stream::theme::Binding;

/// A program has at most so many local arrays, which share the device's local memory equally.
const LOCAL_ARRAYS: usize = 3;
const LEAST_LOCAL_SIZE: usize = 64;
const ADDRESSING: [Addressing; 5] = [
    Addressing::None,
    Addressing::ClampToEdge,
    Addressing::Clamp,
    Addressing::Repeat,
    Addressing::MirroredRepeat,
];

fn is_defined(sampler: Sampler, class: Class) -> bool {
    let wraps = matches!(
        sampler.addressing,
        Addressing::Repeat | Addressing::MirroredRepeat
    );
    (sampler.normalized || !wraps) && (class == Class::Float || !sampler.linear)
}

/// Those that OpenCL defines for a class of image.
pub fn samplers(class: Class) -> impl Iterator<Item = Sampler> {
    let all = (0..4 * ADDRESSING.len()).map(|number| Sampler {
        normalized: number & 1 != 0,
        linear: number & 2 != 0,
        addressing: ADDRESSING[number / 4],
    });
    all.filter(move |&sampler| is_defined(sampler, class))
}

impl Generator<'_> {
    pub fn local_words(&mut self) -> usize {
        self.random
            .size(self.limits.local_size / 4 / (LOCAL_ARRAYS + 1))
    }

    /// `None` if the device has none. One that the stream has already is preferred, so that two
    /// parameters can take the same images.
    fn image_type(
        &mut self,
        own: &[Parameter],
        access: Access,
        is_sampled: bool,
    ) -> Option<ImageType> {
        let kinds = self.limits.images.iter();
        let kinds =
            kinds.filter(|kind| kind.2 == access && !(is_sampled && kind.1 == Target::Buffer));
        let possible = Vec::from_iter(kinds.map(|&(format, target, _)| ImageType {
            target,
            class: Class::of(format),
        }));
        let others = self.stream.programs.iter().flat_map(|it| &it.parameters);
        let used = own.iter().chain(others).filter_map(|it| it.image_type());
        let used = self.random.any(used.filter(|it| possible.contains(it)));
        let plane = possible.iter().filter(|it| it.target == Target::Texture2d);
        let window = possible
            .iter()
            .filter(|it| matches!(it.target, Target::Buffer | Target::Texture2d));
        match self.random.below(6) {
            _ if self.theme.prefers_windows => self.random.any(window.copied()),
            0..=2 if used.is_some() => used,
            0 | 3 => self.random.any(plane.copied()),
            _ => self.random.any(possible),
        }
    }

    /// `None` if the device has no room for such a parameter beside those in `own`.
    fn parameter(&mut self, binding: Binding, own: &[Parameter]) -> Option<Parameter> {
        use Parameter::*;
        let count = |test: fn(&Parameter) -> bool| own.iter().filter(|it| test(it)).count();
        let has_local_room =
            count(|it| it.is_local()) < LOCAL_ARRAYS && self.limits.local_size >= LEAST_LOCAL_SIZE;
        let has_image_room = count(|it| it.image_type().is_some()) < self.limits.images_per_kernel;
        Some(match binding {
            Binding::Buffers => self.random.pick(&[Input, Input, Constant, Output]),
            Binding::Values => match self.random.below(3) {
                0 => Table(self.random.below(4) as u32),
                // OpenCL promises 1024 bytes of arguments.
                _ if count(|it| matches!(it, Words(_))) != 0 => Words(3),
                _ => Words(self.random.pick(&[3, 17, 70, 160])),
            },
            Binding::Scratch => match self.random.below(5) {
                0 => Private(self.random.pick(&[5, 40])),
                _ if !has_local_room => return None,
                1 => Shared(self.local_words()),
                _ => Local,
            },
            Binding::Ids if own.contains(&Ids) => return None,
            Binding::Ids => Ids,
            _ if !has_image_room => return None,
            Binding::Fetched => {
                ReadImage(self.image_type(own, Access::Read, false)?, Sampling::None)
            }
            Binding::Sampled => {
                let image = self.image_type(own, Access::Read, true)?;
                let has_argument = count(|it| matches!(it, ReadImage(_, Sampling::Argument))) != 0;
                match has_argument && self.random.one_in(3) {
                    true => ReadImage(
                        image,
                        Sampling::Inline(self.random.any(samplers(image.class))?),
                    ),
                    false => ReadImage(image, Sampling::Argument),
                }
            }
            Binding::WrittenImages
                if self.limits.has_read_write_images && self.random.one_in(3) =>
            {
                ReadWriteImage(self.image_type(own, Access::ReadWrite, false)?)
            }
            Binding::WrittenImages => WriteImage(self.image_type(own, Access::Write, false)?),
        })
    }

    fn is_supported(&self, parameter: Parameter) -> bool {
        match parameter.image_type() {
            Some(ImageType { target, class }) => {
                let mut formats = self.formats(target, parameter.access());
                formats.any(|format| Class::of(format) == class)
            }
            None => !parameter.is_local() || self.limits.local_size >= LEAST_LOCAL_SIZE,
        }
    }

    pub fn new_program(&mut self, opening: Option<Parameter>) -> Program {
        let mut parameters = Vec::from_iter(opening.filter(|&it| self.is_supported(it)));
        for _ in parameters.len()..self.random.part(self.theme.parameters) {
            let binding = self.random.pick(self.theme.bindings);
            parameters.extend(self.parameter(binding, &parameters));
        }
        // Only a buffer shows the whole hash of each work-item.
        let has_only_images = parameters.iter().all(|it| it.image_type().is_some());
        if parameters.is_empty() || !has_only_images && !parameters.contains(&Parameter::Output) {
            parameters.push(Parameter::Output);
        }
        Program { parameters }
    }
}
