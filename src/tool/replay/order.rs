//! Finding the reads of a capture that depend on the order in which work-groups run.
//!
//! A reference plays the capture twice, once with each launch's work-groups in reverse. The driver
//! under test has no part in this, so a race of its own excuses nothing.

use std::collections::BTreeSet;
use std::path::Path;

use super::arithmetic::Arithmetic;
use super::job::Task;
use super::protocol::{follow, Message, Reporter, Step};
use crate::capture::{Reader, Record};
use crate::tool::diff::sides::Opened;
use crate::tool::drivers::Drivers;
use crate::tool::worker::Timeout;
use crate::tool::Result;

/// Gives the numbers of those commands.
pub fn unordered_reads(file: &Path, reference: &str, timeout: Timeout) -> Result<BTreeSet<usize>> {
    let mut reads = BTreeSet::new();
    let task = Task::Order {
        driver: reference.into(),
    };
    // llvmpipe may be the driver under test too, and without threads it cannot race.
    let variables = [("LP_NUM_THREADS", "0")];
    follow(file, task, timeout, &variables, |step, message| {
        if matches!(message, Message::Undecided(_)) {
            reads.insert(step.command);
        }
        true
    })?;
    Ok(reads)
}

pub fn serve(
    drivers: Drivers,
    driver: &str,
    reader: &mut Reader,
    reporter: &mut Reporter,
) -> Result<()> {
    let opened = Opened::new(drivers, driver)?;
    let player = |backwards| opened.strict_player(Arithmetic::AsBuilt, backwards);
    let mut players = [player(false)?, player(true)?];
    let mut step = Step {
        is_on_reference: true,
        ..Step::default()
    };
    while let Some(record) = reader.next()? {
        if step.advance(&record, &players[0])? {
            reporter.send(Message::Step(step.clone()))?;
        }
        let mut reads = Vec::new();
        for player in &mut players {
            player.define(&record, reader)?;
            player.transfer(&record, reader)?;
            match &record {
                Record::Launch(launch) => {
                    let launch = player.prepare(launch)?;
                    player.launch(&launch)?;
                }
                // As in the replay, what follows starts from the recorded result.
                Record::Expect(read) => {
                    reads.push(player.read_again(read)?);
                    player.transfer(&Record::Write(read.clone()), reader)?;
                }
                _ => {}
            }
        }
        if reads.first() != reads.last() {
            reporter.send(Message::Undecided("it depends on the order".into()))?;
        }
    }
    Ok(())
}
