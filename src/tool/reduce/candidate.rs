//! A test case with the interpreter's latest run of it, from which the next edits take their values.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::judge::{choose_traced, judge, Mismatch, Problem, Recording, Trace};
use super::launch_state::LaunchState;
use crate::compiler::debugger::{Edit, TestCase};
use crate::interpreter::*;
use crate::pipe::PipeResult;
use crate::tool::values::opcodes::show;

/// Instructions times invocations: some seconds' worth.
const MAX_STEPS: u64 = 200_000_000;

/// After an invocation's full trace, room for one more value.
const SPARE_DWORDS: usize = 2 * MAX_COMPONENTS;

/// What an instruction is to the search.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Other,
    Value,
    Condition,
    Effect,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Finding {
    Right,
    Wrong {
        /// An instruction's position, and its opcode or intrinsic.
        suspect: Option<(u32, String)>,
        text: String,
        recording: Recording,
    },
    /// Why there is nothing to judge by.
    Undefined(String),
}

pub struct Candidate<'a> {
    pub case: TestCase,
    /// The launch before any edit.
    launch: &'a Launch,
    workspace_size: usize,
    machine: Machine,
    races: Races,
    /// The lane that was wrong.
    lane: usize,
    /// How many dwords of trace an invocation needs, by the dry run.
    wanted_dwords: usize,
}

fn conditions(nodes: &[Node]) -> Vec<usize> {
    let within = |node: &Node| match node {
        Node::Block(..) => Vec::new(),
        Node::If(def, a, b) => [vec![def.index], conditions(a), conditions(b)].concat(),
        Node::Loop(body) => conditions(body),
    };
    nodes.iter().flat_map(within).collect()
}

impl<'a> Candidate<'a> {
    pub fn new(case: TestCase, launch: &'a Launch, workspace_size: usize) -> Self {
        let mut machine = case.machine(launch);
        machine.max_steps = MAX_STEPS;
        Self {
            case,
            launch,
            workspace_size,
            machine,
            races: Races::default(),
            lane: 0,
            wanted_dwords: 0,
        }
    }

    /// Returns `None` if the edits cannot be made.
    pub fn edited(&self, edits: &[Edit]) -> Option<Self> {
        let old = &self.machine;
        let case = self.case.edit(old, self.lane, edits)?;
        let mut edited = Self::new(case, self.launch, self.workspace_size);
        edited.machine.launch.subgroup_size = old.launch.subgroup_size;
        // An edit may make a loop endless.
        edited.machine.max_steps = old.max_steps.min(4 * old.steps + 1_000_000);
        (edited.case.table().len() <= self.workspace_size / 2).then_some(edited)
    }

    pub fn roles(&self) -> Vec<Role> {
        let conditions = conditions(&self.machine.shader.body);
        let role = |instr: &Instr| match (&instr.kind, instr.def) {
            _ if instr.has_effect => Role::Effect,
            (Kind::Constant(_) | Kind::Deref(_), _) | (_, None) => Role::Other,
            (_, Some(def)) if conditions.contains(&def.index) => Role::Condition,
            _ => Role::Value,
        };
        self.machine.shader.instrs.iter().map(role).collect()
    }

    /// Whether a run has met a data race.
    pub fn has_race(&self) -> bool {
        self.races.found.is_some()
    }

    /// An instruction with the values of its sources in one lane, and then `text`.
    fn describe(&self, position: usize, lane: usize, text: &str) -> String {
        let instr = &self.machine.shader.instrs[position];
        let [x, y, z] = self.machine.workgroup;
        let mut lines = self.case.print_instr(position);
        lines += &format!("\n  in invocation {lane} of workgroup ({x}, {y}, {z})\n");
        for (i, &def) in instr.sources.iter().enumerate() {
            let is_float = match &instr.kind {
                Kind::Phi(_) => break,
                Kind::Alu(operation, _) => operation.inputs[i].base == BaseType::Float,
                _ => false,
            };
            let values = (0..def.num_components).map(|c| self.machine.get(def, c, lane));
            let values = Vec::from_iter(values.map(|bits| show(bits, def.bit_size, is_float)));
            _ = writeln!(lines, "  %{} is {}", def.index, values.join(", "));
        }
        lines + "  " + text
    }

    /// The finding of the run that has just ended.
    fn finding(&mut self, problem: Option<Problem>, recording: Recording) -> Finding {
        let mismatch = match problem {
            None => return Finding::Right,
            Some(Problem::Limit(reason)) => return Finding::Undefined(reason.into()),
            Some(Problem::BadAccess(access)) => {
                let text = match access.is_aligned {
                    true => "it is out of bounds",
                    false => "its address is less aligned than its type",
                };
                return Finding::Undefined(self.describe(access.position, access.lane, text));
            }
            Some(Problem::Mismatch(mismatch)) => mismatch,
        };
        let (position, lane, mut text) = (mismatch.position, mismatch.lane, mismatch.text);
        if let Some(position) = position {
            text = self.describe(position, lane, &text);
        }
        if let Some(writer) = mismatch.writer {
            text = text + "\n  it reads what this stored: " + &self.case.print_instr(writer);
        }
        self.lane = lane;
        Finding::Wrong {
            suspect: position.map(|at| (at as u32, self.machine.shader.instrs[at].name.into())),
            text,
            recording: Recording { lane, ..recording },
        }
    }

    /// Runs it with no driver, to see whether it is defined.
    pub fn dry_run(&mut self) -> Finding {
        if self.machine.launch.num_invocations() > self.workspace_size as u64 / 1024 {
            return Finding::Undefined("it has too many invocations".into());
        }
        let is_traced = choose_traced(&self.machine.shader, false);
        let run = judge(&mut self.machine, &mut self.races, &is_traced, None);
        // From other guesses, the kernel may take another path.
        self.wanted_dwords = match run.has_guessed {
            true => (4 * run.longest).max(1 << 14),
            false => run.longest,
        };
        match run.problem {
            // A wrong guess may have led it out of bounds.
            Some(Problem::BadAccess(_)) if run.has_guessed => Finding::Right,
            problem => self.finding(problem, Recording::default()),
        }
    }

    /// After a dry run, has the driver run it, and judges each value.
    pub fn examine(&mut self, is_sparse: bool, driver: &mut LaunchState) -> PipeResult<Finding> {
        let (case, machine) = (&self.case, &mut self.machine);
        let invocations = machine.launch.num_invocations() as usize;
        let room = (self.workspace_size - case.table().len()) / 4 / invocations;
        let capacity = self.wanted_dwords.min(room.saturating_sub(SPARE_DWORDS));
        let stride = capacity + SPARE_DWORDS;
        let is_traced = choose_traced(&machine.shader, is_sparse);
        let code = case.instrument(&is_traced, capacity as u32, stride as u32)?;
        let results = driver.run(code, &machine.launch, case.table(), invocations * stride)?;

        machine.launch.subgroup_size = results.subgroup_size.max(1) as usize;
        let trace = Trace {
            dwords: &results.trace,
            capacity,
            stride,
        };
        let run = judge(machine, &mut self.races, &is_traced, Some(trace));
        let recording = Recording {
            subgroup_size: machine.launch.subgroup_size,
            has_race: self.races.found.is_some(),
            deviations: run.deviations,
            last_step: run.problem.is_some().then_some(machine.steps),
            lane: 0,
        };
        let in_memory = || self.compare_memory(&results.buffers).map(Problem::Mismatch);
        let problem = run.problem.or_else(in_memory);
        Ok(self.finding(problem, recording))
    }

    /// After a dry run, stops where [`Self::examine`] once did.
    pub fn repeat(&mut self, recording: &Recording) {
        recording.repeat(&mut self.machine);
        self.lane = recording.lane;
    }

    /// The position of the instruction that writes global memory, if there is just one.
    fn only_global_write(&self) -> Option<usize> {
        let instrs = &self.machine.shader.instrs;
        let mut writes = (0..instrs.len()).filter(|&at| {
            matches!(&instrs[at].kind, Kind::Memory(address, _) if instrs[at].has_effect
                && matches!(address.space, Space::Global | Space::ShaderBuffer(_)))
        });
        writes.next().filter(|_| writes.next().is_none())
    }

    /// Finds the first byte of a buffer that is not what the run left there.
    fn compare_memory(&self, buffers: &[Vec<u8>]) -> Option<Mismatch> {
        let (index, right) = (0..buffers.len())
            .filter(|&index| !self.races.unsettled.contains(&Region::Buffer(index)))
            .map(|index| (index, self.machine.contents(index)))
            .find(|(index, right)| *right != buffers[*index])?;
        let at = (0..right.len()).find(|&at| right[at] != buffers[index][at])?;
        let write = self.races.last_write(Region::Buffer(index), at);
        Some(Mismatch {
            position: write.map_or(self.only_global_write(), |it| Some(it.position as usize)),
            lane: write.map_or(0, |it| it.invocation as usize % self.machine.num_lanes()),
            text: format!(
                "the byte at {:#x}{} should be {:#04x}, and is {:#04x}",
                self.launch.buffers[index].address + at as u64,
                write.map_or(", which nothing stores to,", |_| ""),
                right[at],
                buffers[index][at],
            ),
            writer: None,
        })
    }
}
