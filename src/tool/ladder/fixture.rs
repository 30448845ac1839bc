//! What a check has to work with, and the ways in which it can end.

use std::cell::OnceCell;
use std::fmt::Debug;

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use crate::pipe::*;
use crate::{Argument, Buffer, Context, Device, Kernel, Queue};

#[derive(Serialize, Deserialize)]
pub(in crate::tool) enum Problem {
    /// The driver does not claim what the check needs.
    Skip(String),
    Wrong {
        what: String,
        expected: String,
        actual: String,
    },
    Error(String),
}

impl<E: std::error::Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::Error(error.to_string())
    }
}

pub(in crate::tool) type Outcome<T = ()> = Result<T, Problem>;

/// A scalar that OpenCL C has too.
pub(super) trait Number: Pod + PartialEq + Debug {
    const NAME: &'static str;
}

macro_rules! numbers {
    ($($type:ty = $name:literal),*) => {$(
        impl Number for $type {
            const NAME: &'static str = $name;
        }
    )*};
}

numbers!(
    i8 = "char",
    i16 = "short",
    i32 = "int",
    i64 = "long",
    half::f16 = "half",
    f32 = "float",
    f64 = "double"
);
numbers!(u8 = "uchar", u16 = "ushort", u32 = "uint", u64 = "ulong");

/// Values in which no byte repeats soon.
pub(super) fn noise<T: Pod>(count: usize) -> Vec<T> {
    let byte = |index: usize| ((index as u32 + 1).wrapping_mul(2_654_435_761) >> 24) as u8;
    bytemuck::pod_collect_to_vec(&(0..count * size_of::<T>()).map(byte).collect::<Vec<_>>())
}

pub(super) fn require(
    holds: bool,
    what: &str,
    expected: impl ToString,
    actual: impl Debug,
) -> Outcome {
    match holds {
        true => Ok(()),
        false => Err(Problem::Wrong {
            what: what.into(),
            expected: expected.to_string(),
            actual: format!("{actual:?}"),
        }),
    }
}

pub(super) fn need(claimed: bool, what: &str) -> Outcome {
    claimed
        .then_some(())
        .ok_or_else(|| Problem::Skip(format!("the driver does not claim {what}")))
}

/// Shows the values from the first that is wrong.
pub(super) fn compare<T: Debug>(
    actual: &[T],
    expected: impl IntoIterator<Item = T>,
    same: impl Fn(&T, &T) -> bool,
) -> Outcome {
    const SHOWN: usize = 8;
    let expected: Vec<T> = expected.into_iter().collect();
    require(
        actual.len() == expected.len(),
        "the number of values is wrong",
        expected.len(),
        actual.len(),
    )?;
    let mut wrong = (0..actual.len()).filter(|&index| !same(&actual[index], &expected[index]));
    let Some(first) = wrong.next() else {
        return Ok(());
    };
    let what = format!(
        "{} of {} values are wrong, from index {first}",
        wrong.count() + 1,
        actual.len()
    );
    let shown = first..actual.len().min(first + SHOWN);
    require(
        false,
        &what,
        format!("{:?}", &expected[shown.clone()]),
        &actual[shown],
    )
}

pub(super) fn equal<T: Debug + PartialEq>(
    actual: &[T],
    expected: impl IntoIterator<Item = T>,
) -> Outcome {
    compare(actual, expected, T::eq)
}

/// A launch's global and local size.
#[derive(Clone, Copy)]
pub(super) struct Shape(pub [usize; 3], pub [usize; 3]);

impl Shape {
    pub const ONE: Self = Self::line(1, 1);

    pub const fn line(items: usize, block: usize) -> Self {
        Self([items, 1, 1], [block, 1, 1])
    }

    pub fn of(self, kernel: Kernel) -> Kernel {
        kernel.global(self.0).local(self.1)
    }
}

/// Each check gets a fixture of its own, and with it a new pipe context.
pub(in crate::tool) struct Fixture<'a> {
    pub(super) device: &'a Device,
    announce: &'a dyn Fn(&str),
    session: OnceCell<(Queue, Context)>,
}

impl<'a> Fixture<'a> {
    pub fn new(device: &'a Device, announce: &'a dyn Fn(&str)) -> Self {
        Self {
            device,
            announce,
            session: OnceCell::new(),
        }
    }
}

impl Fixture<'_> {
    pub(super) fn caps(&self) -> &Caps {
        self.device.caps()
    }

    pub(super) fn needs(&self, features: Features) -> Outcome {
        let names: Vec<&str> = features.iter_names().map(|(name, _)| name).collect();
        need(
            self.caps().features.contains(features),
            &names.join(" and ").to_lowercase(),
        )
    }

    pub(super) fn screen(&self) -> &dyn PipeScreen {
        &*self.device.0.screen
    }

    /// A context for calling hooks directly.
    pub(super) fn pipe(&self) -> Outcome<Box<dyn PipeContext>> {
        Ok(self.screen().context_create(Priority::Medium)?)
    }

    fn session(&self) -> Outcome<&(Queue, Context)> {
        if let Some(session) = self.session.get() {
            return Ok(session);
        }
        let context = Context::new(&[self.device])?;
        let queue = context.queue(self.device)?;
        Ok(self.session.get_or_init(|| (queue, context)))
    }

    pub(super) fn queue(&self) -> Outcome<&Queue> {
        Ok(&self.session()?.0)
    }

    pub(super) fn context(&self) -> Outcome<&Context> {
        Ok(&self.session()?.1)
    }

    /// Builds a kernel from its parameters and its body, with a statement to a line.
    pub(super) fn kernel(&self, parameters: &str, body: &str) -> Outcome<Kernel> {
        self.program("", parameters, body)
    }

    /// The same with declarations before it.
    pub(super) fn program(&self, preamble: &str, parameters: &str, body: &str) -> Outcome<Kernel> {
        let uses = |word| {
            [preamble, parameters, body]
                .iter()
                .any(|text| text.contains(word))
        };
        let needed = [
            ("half", Features::FP16),
            ("double", Features::FP64),
            ("long", Features::INT64),
            ("image", Features::IMAGES),
        ];
        // Storing a half needs no arithmetic on it.
        let needed = needed
            .into_iter()
            .filter(|&(word, _)| uses(word) && !(word == "half" && uses("_half")));
        let features: Features = needed.map(|(_, feature)| feature).collect();
        self.needs(features)?;
        let pragma = features
            .contains(Features::FP16)
            .then_some("#pragma OPENCL EXTENSION cl_khr_fp16 : enable");
        let head: String = pragma
            .into_iter()
            .chain(preamble.lines())
            .flat_map(|line| [line.trim(), "\n"])
            .collect();
        let body: String = body
            .lines()
            .flat_map(|line| ["    ", line.trim(), "\n"])
            .collect();
        let source = format!("{head}kernel void k({parameters})\n{{\n{body}}}");
        (self.announce)(&source);
        Ok(self
            .context()?
            .build(&source, "-cl-std=CL3.0")?
            .kernel("k")?)
    }

    pub(super) fn buffer<T: Pod>(&self, contents: &[T]) -> Outcome<Buffer<T>> {
        Ok(self.context()?.buffer(contents)?)
    }

    /// A buffer of bytes that no check expects.
    pub(super) fn output<T: Pod>(&self, count: usize) -> Outcome<Buffer<T>> {
        self.buffer(&bytemuck::pod_collect_to_vec(&vec![
            0xcd_u8;
            count * size_of::<T>()
        ]))
    }

    pub(super) fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Outcome<Vec<T>> {
        Ok(self.queue()?.read(buffer)?)
    }

    /// Launches and waits, unless the groups are larger than the driver says that the kernel can have.
    pub(super) fn launch(
        &self,
        kernel: &Kernel,
        shape: Shape,
        arguments: &[&dyn Argument],
    ) -> Outcome {
        let fits = (0..3).all(|axis| shape.1[axis] <= self.caps().max_block_size[axis] as usize);
        need(
            fits && shape.1.iter().product::<usize>() <= self.limits(kernel)?.max_threads as usize,
            &format!("blocks of {:?}", shape.1),
        )?;
        Ok(shape
            .of(kernel.clone())
            .run(self.queue()?, arguments)?
            .wait()?)
    }

    pub(super) fn limits(&self, kernel: &Kernel) -> Outcome<ComputeStateInfo> {
        Ok(kernel.core.code_on(&self.device.0)?.limits()?)
    }

    /// Runs a kernel whose first argument has room for `count` results, and gives them.
    pub(super) fn results<T: Pod>(
        &self,
        kernel: &Kernel,
        shape: Shape,
        count: usize,
        rest: &[&dyn Argument],
    ) -> Outcome<Vec<T>> {
        let out = self.output(count)?;
        self.launch(kernel, shape, &[&[&out as &dyn Argument], rest].concat())?;
        self.read(&out)
    }

    /// Runs a body that sets `out[i]` for item `i`, which is item `l` of its group.
    pub(super) fn each_item(
        &self,
        shape: Shape,
        body: &str,
        expected: impl Fn(u32, u32) -> u32,
    ) -> Outcome {
        let kernel = self.kernel(
            "global uint *out",
            &format!("uint i = get_global_id(0), l = get_local_id(0);\n{body}"),
        )?;
        let results = self.results(&kernel, shape, shape.0[0], &[])?;
        equal(
            &results,
            (0..shape.0[0] as u32).map(|i| expected(i, i % shape.1[0] as u32)),
        )
    }

    /// The value of an expression of `x`, `y` and `z` for each of their values.
    pub(super) fn evaluate<A: Number, R: Number, const N: usize>(
        &self,
        expression: &str,
        inputs: &[[A; N]],
    ) -> Outcome<Vec<R>> {
        let names: Vec<String> = (0..N)
            .map(|n| format!("{} = in[{N} * i + {n}]", ["x", "y", "z"][n]))
            .collect();
        let kernel = self.kernel(
            &format!("global {} *out, global const {} *in", R::NAME, A::NAME),
            &format!(
                "size_t i = get_global_id(0);\n{} {};\nout[i] = {expression};",
                A::NAME,
                names.join(", ")
            ),
        )?;
        self.results(
            &kernel,
            Shape::line(inputs.len(), 1),
            inputs.len(),
            &[&self.buffer(inputs)?],
        )
    }
}
