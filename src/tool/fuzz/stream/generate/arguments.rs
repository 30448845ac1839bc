//! Choosing the arguments of launches, and the small changes from one launch to the next.

use super::programs::samplers;
use super::Generator;
use crate::pipe::Sampler;
use crate::tool::fuzz::stream::commands::*;
use crate::tool::fuzz::stream::program::*;
use crate::tool::fuzz::stream::theme::Change;

/// The least `CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE` of the full profile.
const CONSTANT_SIZE: usize = 64 << 10;

/// Whether a parameter can take an object, whatever the other arguments are.
fn takes(parameter: Parameter, object: Object) -> bool {
    match (parameter, object.image) {
        (Parameter::Input | Parameter::Output, None) => object.size >= 4,
        (Parameter::Constant, None) => (4..=CONSTANT_SIZE).contains(&object.size),
        (_, None) => false,
        (
            _,
            Some(Image {
                target,
                format,
                access,
                ..
            }),
        ) => {
            let class = Class::of(format);
            parameter.image_type() == Some(ImageType { target, class })
                && access.allows(parameter.access())
        }
    }
}

/// Whether a launch stays free of races with an object as its argument `index`.
fn is_free(stream: &Stream, launch: &Launch, index: usize, object: usize) -> bool {
    let parameters = &stream.programs[launch.program].parameters;
    let span = stream.span(object);
    let races = |(other, argument): (usize, &Argument)| {
        let is_written = parameters[index].is_written() || parameters[other].is_written();
        let overlaps = |it| stream.span(it).overlaps(&span);
        other != index && is_written && argument.object().is_some_and(overlaps)
    };
    !launch.arguments.iter().enumerate().any(races)
}

impl Generator<'_> {
    fn parameter_of(&self, launch: &Launch, index: usize) -> Parameter {
        self.stream.programs[launch.program].parameters[index]
    }

    fn can_bind(&self, launch: &Launch, index: usize, object: usize) -> bool {
        takes(
            self.parameter_of(launch, index),
            self.stream.objects[object],
        ) && is_free(&self.stream, launch, index, object)
    }

    /// Makes an object an argument. A sampler or a position stays as it was if it can.
    fn bind(&mut self, launch: &mut Launch, index: usize, object: usize) {
        let spare = self.stream.objects[object]
            .elements()
            .saturating_sub(launch.grid.items());
        launch.arguments[index] = match (self.parameter_of(launch, index), launch.arguments[index])
        {
            (_, Argument::Sampled(_, sampler))
            | (Parameter::ReadImage(_, Sampling::Inline(sampler)), _) => {
                Argument::Sampled(object, sampler)
            }
            (Parameter::ReadImage(image, Sampling::Argument), _) => {
                let suits = |it: &Sampler| it.repeats() || !self.theme.prefers_repeating;
                let samplers = Vec::from_iter(samplers(image.class).filter(suits));
                Argument::Sampled(object, self.random.pick(&samplers))
            }
            (_, Argument::Written { first, .. }) if first <= spare => {
                Argument::Written { object, first }
            }
            (parameter, _) if parameter.is_written() => {
                let first = self.random.offset(spare);
                Argument::Written { object, first }
            }
            _ => Argument::Read(object),
        };
    }

    /// Gives a launch a new argument, or changes a part of the one that it has.
    fn change_argument(&mut self, launch: &mut Launch, index: usize) {
        let parameter = self.parameter_of(launch, index);
        let suits = |stream: &Stream, object: usize| {
            launch.arguments[index].object() != Some(object)
                && is_free(stream, launch, index, object)
        };
        let argument = match (parameter, launch.arguments[index]) {
            (Parameter::Words(_), Argument::Words(mut words)) => {
                words[self.random.below(3)] = self.random.dword();
                Argument::Words(words)
            }
            (Parameter::Words(_), _) => Argument::Words([(); 3].map(|()| self.random.dword())),
            (Parameter::Local, _) => Argument::Local(self.local_words()),
            (Parameter::Input | Parameter::Constant, _) if self.random.one_in(10) => Argument::None,
            (Parameter::Input | Parameter::Constant | Parameter::Output, _) => {
                let size = match parameter {
                    Parameter::Constant => self.buffer_size().min(CONSTANT_SIZE),
                    Parameter::Output => self.buffer_size().max(4 * launch.grid.items()),
                    _ => self.buffer_size(),
                };
                // An output should show most of the work-items.
                let least = if parameter.is_written() {
                    launch.grid.items() / 2
                } else {
                    1
                };
                let buffer = self.buffer_that(size, |stream, it| {
                    let object = stream.objects[it];
                    takes(parameter, object) && object.elements() >= least && suits(stream, it)
                });
                return self.bind(launch, index, buffer);
            }
            _ => match parameter.image_type() {
                Some(image) => {
                    let image = self.image_of_type(image, parameter.access(), suits);
                    return self.bind(launch, index, image);
                }
                None => Argument::None,
            },
        };
        launch.arguments[index] = argument;
    }

    /// A launch whose parameters take the `preferred` objects as far as they can.
    pub fn new_launch(&mut self, program: usize, preferred: &[usize]) -> Launch {
        let count = self.stream.programs[program].parameters.len();
        let mut launch = Launch {
            program,
            grid: self.new_grid(program),
            arguments: vec![Argument::None; count],
            seed: self.random.below(1000) as u32,
            first_logged: 0,
        };
        let mut preferred = preferred.to_vec();
        for index in 0..count {
            match preferred
                .iter()
                .position(|&it| self.can_bind(&launch, index, it))
            {
                Some(at) => self.bind(&mut launch, index, preferred.remove(at)),
                None => self.change_argument(&mut launch, index),
            }
        }
        launch
    }

    /// `None` unless one of the programs can write the object.
    pub fn launch_writing(&mut self, object: usize) -> Option<Launch> {
        let own = self.stream.objects[object];
        let slots = self
            .stream
            .programs
            .iter()
            .enumerate()
            .flat_map(|(program, it)| {
                let parameters = it.parameters.iter().enumerate();
                let writing = parameters.filter(move |(_, &it)| it.is_written() && takes(it, own));
                writing.map(move |(index, _)| (program, index))
            });
        let (program, index) = self.random.any(slots)?;
        let mut launch = self.new_launch(program, &[]);
        self.bind(&mut launch, index, object);
        for other in 0..launch.arguments.len() {
            let bound = launch.arguments[other].object();
            if other != index && bound.is_some_and(|it| !is_free(&self.stream, &launch, other, it))
            {
                self.change_argument(&mut launch, other);
            }
        }
        Some(launch)
    }

    /// Makes a change, unless the launch does not allow it.
    fn try_change(&mut self, launch: &mut Launch, change: Change) -> Option<()> {
        let indices = 0..launch.arguments.len();
        let parameters = self.stream.programs[launch.program].parameters.clone();
        match change {
            Change::Sampler => {
                let has_sampler = |&it: &usize| {
                    matches!(parameters[it], Parameter::ReadImage(_, Sampling::Argument))
                };
                let index = self.random.any(indices.filter(has_sampler))?;
                let class = parameters[index].image_type()?.class;
                let Argument::Sampled(_, own) = &mut launch.arguments[index] else {
                    return None;
                };
                let differences = |other: &Sampler| {
                    u8::from(other.normalized != own.normalized)
                        + u8::from(other.linear != own.linear)
                        + u8::from(other.addressing != own.addressing)
                };
                *own = self
                    .random
                    .any(samplers(class).filter(|it| differences(it) == 1))?;
            }
            Change::Format | Change::View => {
                let images = indices.filter(|&it| parameters[it].image_type().is_some());
                let index = self.random.any(images)?;
                let old = launch.arguments[index].object()?;
                let new = match change {
                    Change::Format => self.with_other_format(old, parameters[index].access())?,
                    _ => self.with_other_view(old),
                };
                self.can_bind(launch, index, new)
                    .then(|| self.bind(launch, index, new))?;
            }
            Change::Argument => {
                let takes_one = |&it: &usize| {
                    use Parameter::*;
                    !matches!(parameters[it], Shared(_) | Private(_) | Table(_) | Ids)
                };
                let index = self.random.any(indices.filter(takes_one))?;
                self.change_argument(launch, index);
            }
            Change::Swap => {
                let pairs = indices.flat_map(|a| (0..a).map(move |b| [a, b]));
                let swapped = |[a, b]: [usize; 2]| {
                    let objects = [launch.arguments[b].object()?, launch.arguments[a].object()?];
                    let mut trial = launch.clone();
                    trial.arguments.swap(a, b);
                    let fits = self.can_bind(&trial, a, objects[0])
                        && self.can_bind(&trial, b, objects[1]);
                    fits.then_some([(a, objects[0]), (b, objects[1])])
                };
                let possible = Vec::from_iter(pairs.filter_map(swapped));
                for (index, object) in self.random.any(possible)? {
                    self.bind(launch, index, object);
                }
            }
            Change::Grid => launch.grid = self.other_grid(launch),
            Change::Program => {
                let others = (0..self.theme.programs).filter(|&it| it != launch.program);
                let program = self.random.any(others)?;
                let bound = Vec::from_iter(launch.arguments.iter().filter_map(|it| it.object()));
                let mut next = self.new_launch(program, &bound);
                if launch.grid.local.is_some() && self.random.one_in(2) {
                    next.grid = launch.grid;
                }
                *launch = next;
            }
        }
        Some(())
    }

    /// The same launch with one change, which is of this kind if that is possible.
    pub fn vary(&mut self, mut launch: Launch, change: Change) -> Launch {
        if self.try_change(&mut launch, change).is_none() {
            self.try_change(&mut launch, Change::Argument);
        }
        launch
    }
}
