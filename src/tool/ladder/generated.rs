//! Fixed kernels from the generator of `trefoil fuzz`.

use super::fixture::Fixture;
use super::outcome::{Outcome, Problem};
use super::Builder;
use crate::tool::fuzz::kernel::{Kernel, Target, Theme, THEMES};

/// The number of each theme's first check. `fuzz` starts at 0, and so does not repeat them.
const FIRST: u64 = 1 << 20;

fn run(fx: &Fixture<'_>, theme: &Theme, seed: u64) -> Outcome {
    fx.needs(theme.needs)?;
    let kernel = Kernel::generate(seed, &Target::of(fx.device));
    let results = kernel.case().run(fx.context()?, fx.queue()?)?;
    match kernel.compare(&results) {
        None => Ok(()),
        Some(problem) => Err(Problem::Error(format!(
            "{problem}\n`trefoil fuzz --only kernels --seed {seed} --count 1` shrinks the kernel"
        ))),
    }
}

pub(super) fn generated(rung: &mut Builder) {
    for theme in &THEMES {
        for number in 0..theme.checks {
            let seed = theme.seed(FIRST + number);
            let name = format!("{}-{number}", theme.name);
            rung.add(name, theme.suspect, move |fx| run(fx, theme, seed));
        }
    }
}
