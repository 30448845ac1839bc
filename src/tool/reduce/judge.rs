//! Finding the first value that a driver gets wrong, with NIR's constant evaluator as the oracle.
//!
//! The driver runs a copy of a kernel that writes its values to a trace. The interpreter then follows
//! that trace: it stops at the first value that cannot be right, and goes on from the driver's
//! wherever several can.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::interpreter::*;
use crate::tool::values::opcodes::{is_always_exact, leeway, show, Leeway};

/// For each position, whether the value there is traced. A sparse trace disturbs the driver's code
/// less, but may show a wrong value only some way on.
pub fn choose_traced(shader: &Shader, is_sparse: bool) -> Vec<bool> {
    // A wrong texture coordinate, for example, would not show in anything later.
    let users = shader.instrs.iter();
    let users = users.filter(|it| matches!(it.kind, Kind::Unknown | Kind::Subgroup(_)));
    let given_away: HashSet<_> = users
        .flat_map(|it| &it.sources)
        .map(|it| it.index)
        .collect();
    let is_traced = |instr: &Instr| {
        let follows_from_others = match &instr.kind {
            Kind::Constant(_) | Kind::Deref(_) => return false,
            Kind::Copy(_) => true,
            Kind::Phi(_) => is_sparse,
            Kind::Alu(operation, _) => is_sparse && is_always_exact(operation),
            _ => false,
        };
        (instr.def).is_some_and(|def| !follows_from_others || given_away.contains(&def.index))
    };
    shader.instrs.iter().map(is_traced).collect()
}

/// What the driver wrote. Each invocation has `stride` dwords, of which `capacity` are of use.
#[derive(Clone, Copy)]
pub struct Trace<'a> {
    pub dwords: &'a [u32],
    pub capacity: usize,
    pub stride: usize,
}

/// A result, or a byte of memory, that is not what it should be.
pub struct Mismatch {
    pub position: Option<usize>,
    pub lane: usize,
    pub text: String,
    /// For a load, the position of the store that it read from.
    pub writer: Option<usize>,
}

pub enum Problem {
    Mismatch(Mismatch),
    BadAccess(Access),
    /// Why the run cannot be judged.
    Limit(&'static str),
}

/// A value of the driver's that was allowed, though it was not the interpreter's.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Deviation {
    step: u64,
    lane: usize,
    component: usize,
    bits: u64,
}

#[derive(Default)]
pub struct Run {
    pub problem: Option<Problem>,
    /// The most dwords that an invocation has traced.
    pub longest: usize,
    /// Whether a dry run met a result that could have been another.
    pub has_guessed: bool,
    pub deviations: Vec<Deviation>,
}

struct Judge<'a> {
    races: &'a mut Races,
    bounds: Bounds,
    unset: Unset,
    is_traced: &'a [bool],
    trace: Option<Trace<'a>>,
    /// For each lane, how many dwords it has traced.
    cursors: Vec<usize>,
    /// For each lane, where it last read each component, and whether that has one right value.
    reads: Vec<[Option<(Place, bool)>; MAX_COMPONENTS]>,
    run: Run,
}

/// Follows a trace, or with none makes a dry run. The run is repeated for as long as it finds that
/// some memory is less certain than it took it to be.
pub fn judge(
    machine: &mut Machine,
    races: &mut Races,
    is_traced: &[bool],
    trace: Option<Trace>,
) -> Run {
    let doubts = |races: &Races| races.unsettled.len() + races.contended.len();
    loop {
        let before = doubts(races);
        let mut judge = Judge {
            races,
            bounds: Bounds::default(),
            unset: Unset::default(),
            is_traced,
            trace,
            cursors: vec![0; machine.num_lanes()],
            reads: vec![Default::default(); machine.num_lanes()],
            run: Run::default(),
        };
        if machine.run(&mut judge) == Err(Stop::OutOfSteps) {
            judge.run.problem = Some(Problem::Limit("it runs too long to interpret"));
        }
        if doubts(judge.races) == before {
            return judge.run;
        }
    }
}

impl Judge<'_> {
    /// For one result of the instruction that has just run.
    fn leeway(&self, machine: &Machine, position: usize, c: usize, lane: usize) -> Leeway {
        let instr = &machine.shader.instrs[position];
        let is_open = match (&instr.kind, instr.def) {
            _ if machine.is_unspecified(c, lane) => true,
            (Kind::Alu(operation, swizzles), Some(def)) => {
                let mut sources = [0; 4];
                for (i, input) in operation.inputs.iter().take(4).enumerate() {
                    let own = if input.num_components == 0 { c } else { 0 };
                    sources[i] = machine.get(instr.sources[i], swizzles[i][own].into(), lane);
                }
                return leeway(operation, sources, machine.get(def, c, lane));
            }
            (Kind::Memory(..), _) => matches!(self.reads[lane][c], Some((_, false))),
            // Floats may be combined in any order.
            (Kind::Subgroup(SubgroupOp::Combine(it, ..)), _) => it.output.base == BaseType::Float,
            _ => false,
        };
        match is_open {
            true => Leeway::Any,
            false => Leeway::SameBits,
        }
    }

    fn is_guess(&self, machine: &Machine, position: usize, def: Def) -> bool {
        let may_be = match &machine.shader.instrs[position].kind {
            Kind::Alu(operation, _) => !is_always_exact(operation),
            Kind::Memory(..) | Kind::Subgroup(_) => true,
            _ => false,
        };
        let is_inexact = |&lane: &usize| {
            (0..def.num_components).any(|c| self.leeway(machine, position, c, lane).is_inexact())
        };
        machine.has_unspecified() || may_be && machine.active.iter().any(is_inexact)
    }

    /// Takes one lane's result from the trace, if it is allowed.
    fn compare(&mut self, machine: &mut Machine, at: usize, def: Def, lane: usize, dwords: &[u32]) {
        for component in 0..def.num_components {
            let bits = match def.bit_size {
                1 => (dwords[component] != 0).into(),
                64 => u64::from(dwords[2 * component]) | u64::from(dwords[2 * component + 1]) << 32,
                _ => truncate(dwords[component].into(), def.bit_size),
            };
            let expected = machine.get(def, component, lane);
            if bits == expected {
                continue;
            }
            let leeway = self.leeway(machine, at, component, lane);
            if leeway.allows(expected, bits, def.bit_size) {
                machine.set(def, component, lane, bits);
                self.run.deviations.push(Deviation {
                    step: machine.steps,
                    lane,
                    component,
                    bits,
                });
            } else if self.run.problem.is_none() {
                let subject = match def.num_components {
                    1 => "its result".into(),
                    _ => format!("component {component}"),
                };
                let [expected, actual] =
                    [expected, bits].map(|it| show(it, def.bit_size, leeway != Leeway::SameBits));
                let kind = &machine.shader.instrs[at].kind;
                let writer = self.reads[lane][component]
                    .filter(|_| matches!(kind, Kind::Memory(_, MemoryOp::Load)))
                    .and_then(|(it, _)| self.races.last_write(it.region, it.offset + it.size - 1));
                self.run.problem = Some(Problem::Mismatch(Mismatch {
                    position: Some(at),
                    lane,
                    text: format!("{subject} should be {expected}, and is {actual}"),
                    writer: writer.map(|it| it.position as usize),
                }));
            }
        }
    }
}

impl Observer for Judge<'_> {
    fn workgroup_started(&mut self, machine: &Machine) {
        self.races.workgroup_started(machine);
        self.unset.workgroup_started(machine);
        self.cursors.fill(0);
    }

    fn accessed(&mut self, machine: &Machine, access: &Access) {
        self.bounds.accessed(machine, access);
        self.races.accessed(machine, access);
        self.unset.accessed(machine, access);
        let is_unset = self.unset.found.take().is_some();
        self.reads[access.lane][access.component] = access.place.map(|place| {
            let is_contended = access.new.is_some() && self.races.contended.contains(&place.region);
            let is_racy = is_contended || self.races.unsettled.contains(&place.region);
            (place, !is_unset && !is_racy)
        });
    }

    fn executed(&mut self, machine: &mut Machine, position: usize) {
        self.races.executed(machine, position);
        self.run.problem = self.bounds.found.map(Problem::BadAccess);
        let (Some(def), None) = (machine.shader.instrs[position].def, &self.run.problem) else {
            return;
        };
        if self.trace.is_none() && !self.run.has_guessed {
            self.run.has_guessed = self.is_guess(machine, position, def);
        }
        if !self.is_traced[position] {
            return;
        }
        let size = def.num_components * def.bit_size.div_ceil(32) as usize;
        for index in 0..machine.active.len() {
            let lane = machine.active[index];
            let first = self.cursors[lane];
            self.cursors[lane] = first + size;
            self.run.longest = self.run.longest.max(first + size);
            match self.trace {
                None => continue,
                Some(trace) if first + size > trace.capacity => {
                    self.run.problem = Some(Problem::Limit("it has too many values to trace"))
                }
                Some(trace) => {
                    let start = (machine.first_invocation + lane) * trace.stride + first;
                    self.compare(machine, position, def, lane, &trace.dwords[start..]);
                }
            }
            if self.is_done() {
                return;
            }
        }
    }

    fn is_done(&self) -> bool {
        self.run.problem.is_some()
    }
}

/// What it takes to repeat a judged run without the driver. Addresses follow from the launch, so
/// this serves in another process too.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Recording {
    pub subgroup_size: usize,
    pub has_race: bool,
    pub deviations: Vec<Deviation>,
    /// The step at which it stopped, unless it ran to its end.
    pub last_step: Option<u64>,
    /// The lane that was wrong.
    pub lane: usize,
}

struct Repeat<'a> {
    deviations: &'a [Deviation],
    last_step: u64,
    is_done: bool,
}

impl Recording {
    pub fn repeat(&self, machine: &mut Machine) {
        machine.launch.subgroup_size = self.subgroup_size;
        _ = machine.run(&mut Repeat {
            deviations: &self.deviations,
            last_step: self.last_step.unwrap_or(u64::MAX),
            is_done: false,
        });
    }
}

impl Observer for Repeat<'_> {
    fn executed(&mut self, machine: &mut Machine, position: usize) {
        while let Some(next) = self
            .deviations
            .first()
            .filter(|it| it.step <= machine.steps)
        {
            let def = machine.shader.instrs[position].def;
            if let Some(def) = def.filter(|def| next.component < def.num_components) {
                machine.set(def, next.component, next.lane, next.bits);
            }
            self.deviations = &self.deviations[1..];
        }
        self.is_done = machine.steps >= self.last_step;
    }

    fn is_done(&self) -> bool {
        self.is_done
    }
}
