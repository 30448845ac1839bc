//! Comparing two runs of a launch, and telling a bug from a difference that OpenCL allows.

use super::sides::Opened;
use crate::capture::{LaunchRecord, Reader, Record};
use crate::tool::replay::arithmetic::Arithmetic;
use crate::tool::replay::player::{Operand, Player, Prepared, State};
use crate::tool::values::contents::{difference, is_within_errors, Position};
use crate::tool::values::Tolerance;
use crate::tool::Result;

/// How often a launch runs with its built-ins' results moved, to see how far that moves its own.
const SKEWS: u32 = 4;

/// An output of a launch on which two runs disagree.
pub struct Difference<'a> {
    pub operand: &'a Operand,
    /// Its index among the launch's.
    index: usize,
    pub arg: usize,
    pub expected: &'a [u8],
    pub actual: &'a [u8],
    pub description: String,
}

pub fn differences<'a>(
    launch: &'a Prepared,
    [expected, actual]: [&'a State; 2],
    tolerance: Tolerance,
) -> Vec<Difference<'a>> {
    let compare = |index: usize| {
        let operand = &launch.operands[index];
        let arg = operand.arg.filter(|_| operand.is_output())?;
        let expected = expected[index].as_deref()?;
        let actual = actual[index].as_deref()?;
        let position = operand
            .image
            .as_ref()
            .map_or(Position::Offset(0), Position::whole);
        let found = difference(
            &operand.element_type,
            position,
            [expected, actual],
            tolerance,
        )?;
        let description = format!(
            "  argument {arg} ({}), {found}",
            launch.signature().args[arg]
        );
        Some(Difference {
            operand,
            index,
            arg,
            expected,
            actual,
            description,
        })
    };
    (0..launch.operands.len()).filter_map(compare).collect()
}

/// Players that run a launch in other ways that OpenCL allows. They are compared only with each
/// other, so what a driver keeps from the application's earlier commands cannot look like a race.
pub struct Variations {
    plain: Player,
    backwards: Player,
    skewed: Vec<Player>,
    tolerance: Tolerance,
}

impl Variations {
    pub fn new(opened: &Opened, arithmetic: Arithmetic, tolerance: Tolerance) -> Result<Self> {
        let skewed = |pattern| opened.strict_player(Arithmetic::Skewed(pattern), false);
        Ok(Self {
            plain: opened.strict_player(arithmetic, false)?,
            backwards: opened.strict_player(arithmetic, true)?,
            skewed: (0..SKEWS).map(skewed).collect::<Result<_>>()?,
            tolerance,
        })
    }

    pub fn define(&mut self, record: &Record, reader: &Reader) -> Result<()> {
        let others = [&mut self.plain, &mut self.backwards];
        let mut players = self.skewed.iter_mut().chain(others);
        players.try_for_each(|player| player.define(record, reader))
    }

    /// Drops the differences that the errors of built-in functions can explain.
    pub fn discount_errors(
        &mut self,
        record: &LaunchRecord,
        inputs: &State,
        differences: &mut Vec<Difference<'_>>,
    ) -> Result<()> {
        if self.tolerance.ulp == 0 {
            return Ok(());
        }
        let plain = self.plain.run_from(record, inputs)?;
        let skewed = self.skewed.iter_mut().map(|it| it.run_from(record, inputs));
        let skewed = skewed.collect::<Result<Vec<_>>>()?;
        differences.retain(|found| {
            let runs = Vec::from_iter(skewed.iter().filter_map(|run| run[found.index].as_deref()));
            !plain[found.index].as_deref().is_some_and(|plain| {
                let versions = [found.expected, found.actual, plain];
                is_within_errors(&found.operand.element_type, versions, &runs, self.tolerance)
            })
        });
        Ok(())
    }

    /// Whether the results change when the work-groups run in reverse.
    pub fn depends_on_order(&mut self, launch: &Prepared, inputs: &State) -> Result<bool> {
        let forwards = self.plain.run_from(&launch.record, inputs)?;
        let backwards = self.backwards.run_from(&launch.record, inputs)?;
        Ok(!differences(launch, [&forwards, &backwards], self.tolerance).is_empty())
    }
}
