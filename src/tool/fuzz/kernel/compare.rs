//! Comparing what a device gave with what the model gives.

use super::case::Results;
use super::memory::OBJECT_DWORDS;
use super::model::{Seat, WorkGroup};
use super::tree::{Kernel, Kind};
use super::types::Base;
use crate::tool::values::opcodes::show;

/// The most starting values that a report lists.
const MAX_SHOWN: usize = 8;

/// A dword of the results that OpenCL leaves no doubt about.
pub struct Expectation {
    pub slot: usize,
    pub part: Part,
    pub dword: u32,
}

#[derive(Clone, Copy)]
pub enum Part {
    /// Its row.
    Hash(usize),
    /// Its row, and the dword within it.
    Object(usize, usize),
    Channel(usize),
}

impl Part {
    /// Which of the three arrays of the results has it, and where.
    pub fn locate(self, slot: usize, slots: usize) -> (usize, usize) {
        match self {
            Self::Hash(row) => (0, row * slots + slot),
            Self::Object(row, dword) => (1, (row * slots + slot) * OBJECT_DWORDS + dword),
            Self::Channel(channel) => (2, 4 * slot + channel),
        }
    }

    fn read(self, results: &Results, slot: usize, slots: usize) -> u32 {
        let (array, index) = self.locate(slot, slots);
        [&results.hashes, &results.objects, &results.canvas][array][index]
    }
}

impl Kernel {
    /// Where the device says that it put a work-group's work-items, if that is possible.
    fn seats(&self, results: &Results, group: usize) -> Result<Vec<Seat>, String> {
        if !self.uses_subgroups() {
            return Ok(Vec::new());
        }
        let range = &self.declarations.range;
        let start = self.declarations.hashes.len() * range.slots() + group * range.group_size();
        let words = &results.hashes[start..][..range.size_of(group).iter().product()];
        let seats = Vec::from_iter(words.iter().map(|word| (word >> 16, word & 0xffff)));
        let mut sorted = seats.clone();
        sorted.sort_unstable();
        let mut subgroups = sorted.chunk_by(|a, b| a.0 == b.0);
        match subgroups.all(|lanes| lanes.iter().zip(0..).all(|(seat, lane)| seat.1 == lane)) {
            true => Ok(seats),
            false => Err(format!(
                "work-group {group} has these sub-group ids and lanes, which cannot be: {seats:?}"
            )),
        }
    }

    /// For one work-group. Where that is not full, the rest of its slots must stay as they were.
    pub(super) fn expectations(
        &self,
        group: usize,
        seats: &[Seat],
        before: &Results,
    ) -> Vec<Expectation> {
        let declared = &*self.declarations;
        let model = WorkGroup::run(self, group, seats);
        let mut expectations = Vec::new();
        for item in 0..declared.range.group_size() {
            let exists = item < model.items.len();
            if exists && !model.is_specified(item) {
                continue;
            }
            let slot = model.slot(item);
            let mut expect = |part: Part, written: Option<u32>| {
                let dword = written.unwrap_or(part.read(before, slot, declared.range.slots()));
                expectations.push(Expectation { slot, part, dword });
            };
            for (row, &hash) in declared.hashes.iter().enumerate() {
                match exists.then(|| model.variable(item, hash, 0)) {
                    Some(None) => {}
                    bits => expect(Part::Hash(row), bits.flatten().map(|it| it as u32)),
                }
            }
            for (row, number) in declared.global_objects().enumerate() {
                let bytes = model.objects[number].get(item);
                let dwords = bytes.map(|&it| bytemuck::cast::<_, [u32; OBJECT_DWORDS]>(it));
                for dword in 0..OBJECT_DWORDS {
                    expect(Part::Object(row, dword), dwords.map(|it| it[dword]));
                }
            }
            for channel in (0..4).filter(|_| declared.has_canvas) {
                let pixel = model.items.get(item).and_then(|it| it.pixel);
                expect(Part::Channel(channel), pixel.map(|it| it[channel]));
            }
        }
        expectations
    }

    /// What a work-item read from the inputs into those variables that the source has.
    fn starting_values(&self, slot: usize) -> Vec<String> {
        let group_size = self.declarations.range.group_size();
        let (model, item) = (
            WorkGroup::start(self, slot / group_size, &[]),
            slot % group_size,
        );
        let source = self.to_string();
        let variables = self.declarations.variables.iter().enumerate();
        let values = variables.filter_map(|(number, variable)| {
            let is_shown = item < model.items.len()
                && matches!(variable.initial.kind, Kind::Input(..))
                && source.contains(&format!(" v{number} = "));
            let bits = is_shown.then(|| model.variable(item, number, 0))??;
            let value = show(bits, variable.ty.bits, variable.ty.base == Base::Float);
            Some(format!("v{number} = {value}"))
        });
        values.collect()
    }

    fn describe(&self, wrong: &Expectation, actual: u32) -> String {
        let declared = &*self.declarations;
        let Expectation { slot, part, dword } = *wrong;
        let part = match part {
            Part::Hash(row) => format!("h{}", declared.hashes[row]),
            Part::Object(row, dword) => {
                let number = declared.global_objects().nth(row).unwrap_or_default();
                format!("dword {dword} of o{number}")
            }
            Part::Channel(channel) => format!("channel {channel} of its pixel"),
        };
        let shape = |size: [usize; 3]| match declared.range.is_linear() {
            true => size[0].to_string(),
            false => size.map(|it| it.to_string()).join("x"),
        };
        let mut text = format!(
            "work-item {slot} of {}, in work-groups of {}, gave {actual:#x} and not {dword:#x} for {part}",
            shape(declared.range.global),
            shape(declared.range.local),
        );
        let values = self.starting_values(slot);
        if (1..=MAX_SHOWN).contains(&values.len()) {
            text += &format!("\nIt starts with {}", values.join(", "));
        }
        text
    }

    /// Says what is wrong with the results of [`Self::case`], if anything is.
    pub fn compare(&self, results: &Results) -> Option<String> {
        let range = &self.declarations.range;
        let before = Results::before(self);
        (0..range.group_count()).find_map(|group| {
            let seats = match self.seats(results, group) {
                Ok(seats) => seats,
                Err(problem) => return Some(problem),
            };
            self.expectations(group, &seats, &before)
                .iter()
                .find_map(|expected| {
                    let actual = expected.part.read(results, expected.slot, range.slots());
                    (actual != expected.dword).then(|| self.describe(expected, actual))
                })
        })
    }
}
