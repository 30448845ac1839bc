//! What a check has to work with.

use std::cell::OnceCell;

use bytemuck::Pod;

use super::outcome::{equal, need, Outcome};
use crate::core::{Contents, Memory, RangeRequest};
use crate::pipe::*;
use crate::tool::values::element::Number;
use crate::{Argument, Buffer, Context, Device, Event, Kernel, Queue};

/// Values in which no byte repeats soon.
pub(super) fn noise<T: Pod>(count: usize) -> Vec<T> {
    let byte = |index: usize| ((index as u32 + 1).wrapping_mul(2_654_435_761) >> 24) as u8;
    bytemuck::pod_collect_to_vec(&(0..count * size_of::<T>()).map(byte).collect::<Vec<_>>())
}

/// A launch's global and local size.
#[derive(Clone, Copy)]
pub(super) struct WorkSize {
    pub global: [usize; 3],
    pub local: [usize; 3],
}

impl WorkSize {
    pub const SINGLE: Self = Self::linear(1, 1);

    pub const fn new(global: [usize; 3], local: [usize; 3]) -> Self {
        Self { global, local }
    }

    pub const fn linear(global: usize, local: usize) -> Self {
        Self::new([global, 1, 1], [local, 1, 1])
    }

    pub fn request(&self) -> RangeRequest<'_> {
        RangeRequest {
            global: &self.global,
            local: Some(&self.local),
            offset: None,
        }
    }

    pub fn apply(self, kernel: Kernel) -> Kernel {
        kernel.global(self.global).local(self.local)
    }
}

struct Session {
    queue: Queue,
    context: Context,
}

/// Each check gets a fixture of its own, and with it a new pipe context.
pub(in crate::tool) struct Fixture<'a> {
    pub(super) device: &'a Device,
    announce: &'a dyn Fn(&str),
    session: OnceCell<Session>,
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

    /// For an extension or a feature macro that has no bit.
    pub(super) fn needs_named(&self, name: &str) -> Outcome {
        need(self.caps().features.reports(name), name)
    }

    pub(super) fn needs_shared_memory(&self) -> Outcome {
        need(self.caps().max_local_size != 0, "shared memory")
    }

    /// Says what the check is about to run, which a report shows as its kernel. It also restarts
    /// the time limit.
    pub(super) fn announce(&self, kernel: &str) {
        (self.announce)(kernel);
    }

    pub(super) fn screen(&self) -> &dyn PipeScreen {
        &*self.device.0.screen
    }

    /// A context for calling hooks directly.
    pub(super) fn pipe(&self) -> Outcome<Box<dyn PipeContext>> {
        Ok(self.screen().context_create(Priority::Medium)?)
    }

    fn session(&self) -> Outcome<&Session> {
        if let Some(session) = self.session.get() {
            return Ok(session);
        }
        let context = Context::new(&[self.device])?;
        let queue = context.queue(self.device)?;
        Ok(self.session.get_or_init(|| Session { queue, context }))
    }

    pub(super) fn queue(&self) -> Outcome<&Queue> {
        Ok(&self.session()?.queue)
    }

    pub(super) fn context(&self) -> Outcome<&Context> {
        Ok(&self.session()?.context)
    }

    /// Builds a kernel from its parameters and its body, with a statement to a line.
    pub(super) fn kernel(&self, parameters: &str, body: &str) -> Outcome<Kernel> {
        self.program("", parameters, body)
    }

    /// Builds a kernel with declarations before it. The check is skipped if the source has a type
    /// that the driver does not claim.
    pub(super) fn program(&self, preamble: &str, parameters: &str, body: &str) -> Outcome<Kernel> {
        let source = self.source(preamble, parameters, body)?;
        self.announce(&source);
        self.build(&source)
    }

    /// The same for a kernel that is too long for a report to show.
    pub(super) fn unannounced_program(
        &self,
        preamble: &str,
        parameters: &str,
        body: &str,
    ) -> Outcome<Kernel> {
        self.build(&self.source(preamble, parameters, body)?)
    }

    fn build(&self, source: &str) -> Outcome<Kernel> {
        Ok(self
            .context()?
            .build(source, "-cl-std=CL3.0")?
            .kernel("k")?)
    }

    fn source(&self, preamble: &str, parameters: &str, body: &str) -> Outcome<String> {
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
        if uses("local ") {
            self.needs_shared_memory()?;
        }
        let pragma = features
            .contains(Features::FP16)
            .then_some("#pragma OPENCL EXTENSION cl_khr_fp16 : enable");
        let head: String = pragma
            .into_iter()
            .chain(preamble.trim().lines())
            .flat_map(|line| [line.trim(), "\n"])
            .collect();
        let body: String = body
            .trim()
            .lines()
            .flat_map(|line| ["    ", line.trim(), "\n"])
            .collect();
        Ok(format!("{head}kernel void k({parameters})\n{{\n{body}}}"))
    }

    pub(super) fn buffer<T: Pod>(&self, contents: &[T]) -> Outcome<Buffer<T>> {
        Ok(self.context()?.buffer(contents)?)
    }

    /// A buffer that the host has never written.
    pub(super) fn unwritten<T: Pod>(&self, count: usize) -> Outcome<Buffer<T>> {
        let size = count * size_of::<T>();
        let context = &self.context()?.core;
        let memory = Memory::buffer(context, size, Access::ReadWrite, Contents::Undefined, false)?;
        Ok(Buffer::over(memory))
    }

    /// A buffer of bytes that no check expects.
    pub(super) fn output<T: Pod>(&self, count: usize) -> Outcome<Buffer<T>> {
        let bytes = vec![0xcd_u8; count * size_of::<T>()];
        self.buffer(&bytemuck::pod_collect_to_vec(&bytes))
    }

    pub(super) fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Outcome<Vec<T>> {
        Ok(self.queue()?.read(buffer)?)
    }

    /// Launches and waits. Work-groups larger than the driver allows the kernel skip the check.
    pub(super) fn launch(
        &self,
        kernel: &Kernel,
        size: WorkSize,
        arguments: &[&dyn Argument],
    ) -> Outcome {
        let fits = (0..3).all(|axis| size.local[axis] <= self.caps().max_block_size[axis] as usize);
        need(
            fits && size.local.iter().product::<usize>()
                <= self.limits(kernel)?.max_threads as usize,
            &format!("blocks of {:?}", size.local),
        )?;
        Ok(size
            .apply(kernel.clone())
            .run(self.queue()?, arguments)?
            .wait()?)
    }

    /// Gives `enqueue` an event to hold its launches back with, so that they form one batch.
    pub(super) fn in_one_batch(&self, enqueue: impl FnOnce(&[Event]) -> Outcome) -> Outcome {
        let gate = [self.context()?.user_event()];
        let outcome = enqueue(&gate);
        gate[0].signal()?;
        outcome
    }

    pub(super) fn limits(&self, kernel: &Kernel) -> Outcome<ComputeStateInfo> {
        Ok(kernel.core.code_on(&self.device.0)?.limits()?)
    }

    /// Runs a kernel whose first argument has room for `count` results, and gives them.
    pub(super) fn results<T: Pod>(
        &self,
        kernel: &Kernel,
        size: WorkSize,
        count: usize,
        rest: &[&dyn Argument],
    ) -> Outcome<Vec<T>> {
        let out = self.output(count)?;
        self.launch(kernel, size, &[&[&out as &dyn Argument], rest].concat())?;
        self.read(&out)
    }

    /// Runs a single work-item whose first argument has room for `count` results, and gives them.
    pub(super) fn run_single<T: Pod>(
        &self,
        kernel: &Kernel,
        count: usize,
        rest: &[&dyn Argument],
    ) -> Outcome<Vec<T>> {
        self.results(kernel, WorkSize::SINGLE, count, rest)
    }

    /// Runs a body that sets `out[i]` for the work-item with global id `i` and local id `l`.
    pub(super) fn each_work_item(
        &self,
        size: WorkSize,
        body: &str,
        expected: impl Fn(u32, u32) -> u32,
    ) -> Outcome {
        let kernel = self.kernel(
            "global uint *out",
            &format!("uint i = get_global_id(0), l = get_local_id(0);\n{body}"),
        )?;
        let results = self.results(&kernel, size, size.global[0], &[])?;
        equal(
            &results,
            (0..size.global[0] as u32).map(|i| expected(i, i % size.local[0] as u32)),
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
            WorkSize::linear(inputs.len(), 1),
            inputs.len(),
            &[&self.buffer(inputs)?],
        )
    }
}
