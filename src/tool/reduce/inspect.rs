//! Interpreting a case's launch, to see whether the kernel itself leaves its result undefined.

use super::intercepted::Intercepted;
use crate::capture::Reader;
use crate::compiler::debugger::TestCase;
use crate::interpreter::*;
use crate::tool::drivers::Drivers;
use crate::tool::replay::protocol::{Fault, FaultKind, Message, Reporter};
use crate::tool::Result;

/// Only so much of the start of a launch is interpreted, which takes some seconds.
const MAX_STEPS: u64 = 50_000_000;
const MAX_INVOCATIONS: usize = 1 << 17;

struct Inspector<'a> {
    case: &'a TestCase,
    bounds: Bounds,
    races: Races,
    unset: Unset,
    /// Atomics can order other accesses, in ways that `races` does not follow.
    has_atomics: bool,
    fault: Option<Fault>,
    is_done: bool,
}

/// Where an access lies in the memory that it is meant for.
fn position(machine: &Machine, access: &Access) -> String {
    let Kind::Memory(address, _) = &machine.shader.instrs[access.position].kind else {
        unreachable!("no other instruction accesses memory");
    };
    let launch = &machine.launch;
    let in_nearest_buffer = |address: u64| {
        let middle = |it: &Buffer| it.address + it.bytes.len() as u64 / 2;
        let distance =
            |it: &&Buffer| (address.abs_diff(middle(it))).saturating_sub(it.bytes.len() as u64 / 2);
        let nearest = launch.buffers.iter().min_by_key(distance);
        let (start, size) = nearest.map_or((0, 0), |it| (it.address, it.bytes.len()));
        (address.wrapping_sub(start), size, "a buffer")
    };
    let (offset, size, memory) = match address.space {
        Space::Global => in_nearest_buffer(access.address),
        Space::ShaderBuffer(slot) => {
            let start = launch.slots.get(machine.get(slot, 0, access.lane) as usize);
            in_nearest_buffer(access.address.wrapping_add(*start.unwrap_or(&0)))
        }
        Space::Shared => (access.address, launch.shared_size, "local memory"),
        Space::Private => (
            access.address,
            machine.shader.scratch_size,
            "private memory",
        ),
        Space::Blob(_) => (access.address, launch.blob.len(), "the arguments"),
    };
    format!("at offset {} in {memory} of {size} bytes", offset as i64)
}

impl Inspector<'_> {
    fn describe(&self, machine: &Machine, access: &Access, problem: &str) -> String {
        let [x, y, z] = machine.workgroup;
        format!(
            "a {} {problem}\n  {}\n    in invocation {} of workgroup ({x}, {y}, {z}), {}",
            access.new.map_or("read", |_| "write"),
            self.case.print_instr(access.position),
            access.lane,
            position(machine, access)
        )
    }

    fn fault_in(&mut self, machine: &Machine) -> Option<Fault> {
        let (text, kind) = if let Some(access) = self.bounds.found {
            let problem = match access.place {
                Some(_) => "is less aligned than its type",
                None => "is out of bounds",
            };
            let kind = access
                .new
                .map_or(FaultKind::BadRead, |_| FaultKind::BadWrite);
            (self.describe(machine, &access, problem), kind)
        } else if let Some((access, rival)) = self.races.found.filter(|_| !self.has_atomics) {
            let text = self.describe(machine, &access, "races with another work-item");
            let rival = self.case.print_instr(rival.position as usize);
            (
                format!("{text}\n  nothing orders it with {rival}"),
                FaultKind::UnknownValue,
            )
        } else {
            let problem = "is of memory that nothing has written";
            (
                self.describe(machine, &self.unset.found?, problem),
                FaultKind::UnknownValue,
            )
        };
        Some(Fault { text, kind })
    }
}

impl Observer for Inspector<'_> {
    fn workgroup_started(&mut self, machine: &Machine) {
        self.races.workgroup_started(machine);
        self.unset.workgroup_started(machine);
        self.is_done |= machine.first_invocation >= MAX_INVOCATIONS;
    }

    fn accessed(&mut self, machine: &Machine, access: &Access) {
        self.bounds.accessed(machine, access);
        self.races.accessed(machine, access);
        self.unset.accessed(machine, access);
    }

    fn executed(&mut self, machine: &mut Machine, position: usize) {
        self.races.executed(machine, position);
        self.fault = self.fault_in(machine);
        // What follows from a made-up result, such as a pixel, need not happen on any device.
        let instr = &machine.shader.instrs[position];
        let is_made_up = matches!(instr.kind, Kind::Unknown) && instr.def.is_some();
        self.is_done |= self.fault.is_some() || is_made_up || machine.steps > MAX_STEPS;
    }

    fn is_done(&self) -> bool {
        self.is_done
    }
}

/// The worker's side. It has the driver's NIR for the launch, and does not run that on the driver.
pub fn serve(
    drivers: Drivers,
    driver: &str,
    reader: &mut Reader,
    reporter: &mut Reporter,
) -> Result<()> {
    let intercepted = Intercepted::play(drivers, driver, reader)?;
    let (_, launch, case) = intercepted.set_up(0)?;
    let mut machine = case.machine(&launch);
    let is_atomic = |it: &Instr| matches!(it.kind, Kind::Memory(_, MemoryOp::Atomic(..)));
    let mut inspector = Inspector {
        case: &case,
        bounds: Bounds::default(),
        races: Races::default(),
        unset: Unset::default(),
        has_atomics: machine.shader.instrs.iter().any(is_atomic),
        fault: None,
        is_done: false,
    };
    machine.max_steps = MAX_STEPS;
    _ = machine.run(&mut inspector);
    match inspector.fault {
        Some(fault) => reporter.send(Message::Fault(fault)),
        None => Ok(()),
    }
}
