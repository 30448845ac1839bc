//! Streams of commands from the generator of `trefoil fuzz`, with fixed seeds.

use super::fixture::Fixture;
use super::outcome::{need, Outcome, Problem};
use super::Builder;
use crate::tool::fuzz::stream::{Devices, Error, Stream, Theme, THEMES};

fn run(fx: &Fixture<'_>, theme: &Theme) -> Outcome {
    let devices = Devices::new(vec![fx.device.clone()])?;
    let limits = devices.limits();
    need(limits.has_images() || !theme.needs_images, "images")?;
    for seed in theme.seeds().take(theme.checked_streams()) {
        // The command that reduces it takes the place of a kernel's source.
        let how = format!("those of `trefoil fuzz --only streams --seed {seed} --count 1`, which reduces the stream");
        fx.announce(&how);
        let stream = Stream::generate(seed, &limits);
        stream
            .run(&devices, &|| fx.announce(&how))
            .map_err(|error| match error {
                Error::Wrong {
                    what,
                    expected,
                    actual,
                } => Problem::Wrong {
                    what,
                    expected,
                    actual,
                },
                Error::Refused(reason) => Problem::Error(reason),
            })?;
    }
    Ok(())
}

pub(super) fn stream(rung: &mut Builder) {
    for theme in &THEMES {
        rung.add(theme.name, theme.suspect, |fx| run(fx, theme));
    }
}
