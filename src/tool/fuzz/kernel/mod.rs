//! Random, well-defined kernels, and a model of what they must give.

mod generate;
mod model;
mod print;
mod shrink;
mod tree;

use serde::{Deserialize, Serialize};
pub(in crate::tool) use tree::Kernel;

use crate::pipe::Features;
use crate::{Context, Device, Queue};

/// Global and local sizes: one that gets a variant of its own, and one whose sub-groups are not full.
const RANGES: [[usize; 2]; 2] = [[4096, tree::MAX_GROUP_SIZE], [60, 20]];
const MAX_OBJECTS: usize = 3;

/// What kernels may use on a device.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::tool) struct Target {
    has_doubles: bool,
}

impl Target {
    pub fn of(device: &Device) -> Self {
        Self {
            has_doubles: device.caps().features.contains(Features::FP64),
        }
    }

    /// A device that has everything that the generator can use.
    pub fn full() -> Self {
        Self { has_doubles: true }
    }
}

/// All that it takes to run a kernel, in a form that can be sent to a worker.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::tool) struct Case {
    source: String,
}

/// What a device gave for a [`Case`].
#[derive(Serialize, Deserialize)]
pub(in crate::tool) struct Results(Vec<Vec<u64>>);

impl Case {
    /// Builds the kernel, and launches it once or more.
    pub fn run(&self, context: &Context, queue: &Queue) -> crate::Result<Results> {
        let program = context.build(&self.source, "-w")?;
        let table = context.buffer(&tree::table())?;
        let run = |[global, local]: [usize; 2]| {
            let out = context.buffer(&vec![0u64; global])?;
            let memory = context.buffer(&vec![0u8; global * MAX_OBJECTS * tree::OBJECT_SIZE])?;
            let mut kernel = program.kernel("k")?.global([global]).local([local]);
            kernel.run(queue, (&out, &memory, &table, tree::ROUNDS))?;
            queue.read(&out)
        };
        let results: crate::Result<_> = RANGES.into_iter().map(run).collect();
        results.map(Results)
    }
}

/// A kernel's `Display` is its source.
impl Kernel {
    pub fn generate(seed: u64, target: &Target) -> Self {
        generate::generate(seed, target.has_doubles)
    }

    pub fn case(&self) -> Case {
        Case {
            source: self.to_string(),
        }
    }

    /// Says what is wrong with the results of [`Self::case`], if anything is.
    pub fn compare(&self, results: &Results) -> Option<String> {
        let table = tree::table();
        let ids = 0..RANGES[0][0] as u32;
        let expected = Vec::from_iter(ids.map(|id| model::result(self, &table, id)));
        let mut launches = results.0.iter().zip(RANGES);
        launches.find_map(|(actual, [global, local])| {
            let id = (0..global).find(|&id| actual[id] != expected[id])?;
            Some(format!(
                "work-item {id} of {global}, in work-groups of {local}, gave {:#x} and not {:#x}",
                actual[id], expected[id]
            ))
        })
    }

    /// Gives a kernel that `fails`, and in which no small change keeps it so.
    pub fn shrink(self, fails: impl FnMut(&Self) -> bool) -> Self {
        shrink::shrink(self, fails)
    }
}
