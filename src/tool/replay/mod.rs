//! `trefoil replay`: a capture on one driver, against the results that the application got.

pub mod arithmetic;
pub mod case;
pub mod job;
pub mod peer;
pub mod player;
pub mod protocol;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anstream::println;

use crate::capture::{Corner, Id, LaunchRecord, Reader, Record};
use crate::core::Location;
use crate::tool::capture::info::{remark, Omitted};
use crate::tool::drivers::{Choice, Drivers};
use crate::tool::values::contents::{difference, Position};
use crate::tool::values::element::Element;
use crate::tool::values::types::Type;
use crate::tool::values::Tolerance;
use crate::tool::worker::Timeout;
use crate::tool::{Result, Verdict};
use arithmetic::Arithmetic;
use job::Task;
use player::Player;
use protocol::{follow, Message, Reporter, Step};

/// Later differences are counted but not shown.
const SHOWN: u64 = 10;

/// Run a capture, check what the application read, and time each kernel
#[derive(clap::Args)]
pub struct Options {
    /// The capture
    file: PathBuf,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    tolerance: Tolerance,
    #[command(flatten)]
    timeout: Timeout,
}

/// The launch that last wrote an object.
#[derive(Clone)]
struct Origin {
    element_type: Rc<Type>,
    /// The argument's name, and the launch's.
    description: String,
}

type Origins = HashMap<Id, Origin>;

/// Compares a result, and puts the recorded one in its place so that one error is reported once.
fn check(
    player: &mut Player,
    origins: &Origins,
    at: Corner,
    extent: [u64; 3],
    expected: &[u8],
    tolerance: Tolerance,
) -> Result<Message> {
    let (location, extent) = player.locate(at, extent)?;
    let actual = player.read(&location, extent)?;
    if actual != expected {
        player.write(&location, extent, expected)?;
    }
    let origin = origins.get(&at.object());
    let (element_type, position) = match &location {
        Location::Pixels(texture, origin) => {
            let pixel = Type::pixel(texture.as_image()?.format);
            let position = Position::Pixels {
                origin: *origin,
                width: extent[0] / pixel.stride,
                height: extent[1],
            };
            (Rc::new(pixel), position)
        }
        Location::Bytes(_, layout) | Location::Host(_, layout) => {
            let element_type = match origin {
                Some(origin) => origin.element_type.clone(),
                None => Rc::new(Element::BYTE.into()),
            };
            (element_type, Position::Offset(layout.offset))
        }
    };
    let Some(found) = difference(&element_type, position, [expected, &actual], tolerance) else {
        return Ok(Message::Checked);
    };
    let what = origin.map_or("memory that no kernel wrote", |origin| &origin.description);
    Ok(Message::Failure(format!(
        "a read of {what} differs\n  {found}"
    )))
}

/// Runs a launch, notes it as the origin of what it may write, and gives its time.
fn run_launch(
    player: &mut Player,
    origins: &mut Origins,
    launch: &LaunchRecord,
    step: &Step,
) -> Result<u64> {
    let prepared = player.prepare(launch)?;
    for operand in &prepared.operands {
        if !operand.is_written {
            continue;
        }
        let name = match operand.arg {
            Some(index) => &prepared.signature().args[index].name,
            None => "the variables",
        };
        let origin = Origin {
            element_type: operand.element_type.clone(),
            description: format!("{name} of {step}"),
        };
        origins.insert(operand.object, origin);
    }
    player.launch(&prepared)
}

pub fn serve(
    drivers: Drivers,
    driver: Option<&str>,
    tolerance: Tolerance,
    reader: &mut Reader,
    reporter: &mut Reporter,
) -> Result<()> {
    let mut player = Player::new(
        drivers.open(&Drivers::settings(driver)?)?,
        Arithmetic::AsBuilt,
    )?;
    let mut origins = Origins::new();
    let mut step = Step::default();
    while let Some(record) = reader.next()? {
        if matches!(
            record,
            Record::Write { .. }
                | Record::Expect { .. }
                | Record::Copy { .. }
                | Record::Fill { .. }
        ) {
            step.is_past = true;
            reporter.send(Message::Step(step.clone()))?;
        }
        match &record {
            Record::Launch(launch) => {
                step = Step::at(player.name_of(launch)?);
                reporter.send(Message::Step(step.clone()))?;
                reporter.send(match run_launch(&mut player, &mut origins, launch, &step) {
                    Ok(nanoseconds) => Message::Ran(nanoseconds),
                    Err(error) => Message::Failure(format!("it did not run: {error}")),
                })?;
            }
            Record::Expect { at, extent, data } => {
                let expected = reader.data(data)?;
                let message = check(&mut player, &origins, *at, *extent, &expected, tolerance)?;
                reporter.send(message)?;
            }
            Record::Omitted { kernel, reason, .. } => reporter.send(Message::Omitted {
                kernel: kernel.clone(),
                reason: reason.clone(),
            })?,
            Record::Copy { from, to, .. } => {
                if let Some(origin) = origins.get(&from.object()) {
                    origins.insert(to.object(), origin.clone());
                }
            }
            Record::Release(id) => _ = origins.remove(id),
            _ => {}
        }
        player.define(&record, reader)?;
        player.transfer(&record, reader)?;
    }
    Ok(())
}

/// The times of one kernel's launches.
struct Times {
    count: u32,
    total: Duration,
    least: Duration,
}

impl Times {
    const NONE: Self = Self {
        count: 0,
        total: Duration::ZERO,
        least: Duration::MAX,
    };

    fn add(&mut self, time: Duration) {
        self.count = self.count.saturating_add(1);
        self.total += time;
        self.least = self.least.min(time);
    }
}

impl Options {
    pub fn run(self) -> Result<Verdict> {
        let mut times = BTreeMap::<String, Times>::new();
        let mut omitted = Omitted::default();
        let mut checked = 0u64;
        let mut failures = 0u64;
        let task = Task::Replay {
            driver: self.choice.driver,
            tolerance: self.tolerance,
        };
        let ending = follow(&self.file, task, self.timeout, |step, message| {
            match (message, &step.launch) {
                (Message::Ran(nanoseconds), Some(launch)) => {
                    let times = times.entry(launch.kernel.clone()).or_insert(Times::NONE);
                    times.add(Duration::from_nanos(nanoseconds));
                }
                (Message::Checked, _) => checked += 1,
                (Message::Omitted { kernel, reason }, _) => omitted.add(kernel, reason),
                (Message::Failure(text), _) => {
                    failures += 1;
                    if failures <= SHOWN || text.starts_with("the driver") {
                        println!("{step}: {text}");
                    }
                }
                _ => {}
            }
            true
        })?;

        println!(
            "{:>10}  {:>10}  {:>10}  {:>10}  Kernel",
            "Launches", "Total", "Mean", "Least"
        );
        for (
            kernel,
            &Times {
                count,
                total,
                least,
            },
        ) in &times
        {
            println!(
                "{count:10}  {total:10.2?}  {:10.2?}  {least:10.2?}  {kernel}",
                total / count
            );
        }
        omitted.print();
        if let Some(remark) = ending.and_then(remark) {
            println!("{remark}");
        }
        println!("{checked} results are as recorded, and there were {failures} failures");
        if checked == 0 && failures == 0 {
            fail!(
                "the capture has no results, so nothing was compared; \
                 `trefoil diff` compares each launch with a reference"
            );
        }
        Ok(Verdict::of(failures == 0))
    }
}
