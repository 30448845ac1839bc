//! The checks of `trefoil check`, in rungs.
//!
//! A check uses only what the rungs below it have tried, so that the first failure points at its
//! cause. Names are stored in baselines, so a released one is never changed or reused.

mod address;
mod arithmetic;
mod atomic;
mod divergence;
mod fixture;
mod flow;
mod foundation;
mod generated;
mod grid;
mod image;
mod inputs;
mod language;
mod limits;
mod memory;
mod outcome;
mod pressure;
mod sampler;
mod sequence;
mod stream;
mod subgroup;
mod sweep;
mod texture;

pub(super) use fixture::Fixture;
pub(super) use outcome::{Outcome, Problem};

pub(super) struct Rung {
    pub name: &'static str,
    /// What the rung checks, to end a sentence with.
    pub subject: &'static str,
    /// Whether bindings stay from one launch to the next. Otherwise the rung runs as under
    /// `TREFOIL_DEBUG=strict`.
    pub keeps_bindings: bool,
    parts: Parts,
}

/// Each adds some of a rung's checks.
type Parts = &'static [fn(&mut Builder)];

const fn rung(name: &'static str, parts: Parts, subject: &'static str) -> Rung {
    Rung {
        name,
        subject,
        keeps_bindings: false,
        parts,
    }
}

pub(super) static RUNGS: [Rung; 27] = [
    rung("context", &[foundation::context], "creating contexts"),
    rung(
        "buffer",
        &[foundation::buffer],
        "mapping, clearing and copying buffers",
    ),
    rung("fence", &[foundation::fence], "flushes and fences"),
    rung(
        "launch",
        &[foundation::launch],
        "compiling and launching a kernel that does nothing",
    ),
    rung(
        "global",
        &[inputs::global],
        "global handles, and loads and stores through them",
    ),
    rung(
        "constant",
        &[inputs::constant, address::constant],
        "loads from constant buffer 0",
    ),
    rung(
        "grid",
        &[grid::grid],
        "ids and the shapes of blocks and grids",
    ),
    rung(
        "address",
        &[address::address],
        "global loads and stores at each kind of address",
    ),
    rung(
        "alu",
        &[arithmetic::alu, sweep::arithmetic, pressure::alu],
        "integer and floating-point arithmetic",
    ),
    rung(
        "flow",
        &[flow::flow, divergence::flow],
        "branches and loops",
    ),
    rung(
        "shared",
        &[memory::shared, address::shared, divergence::shared],
        "shared memory",
    ),
    rung(
        "barrier",
        &[memory::barrier],
        "barriers within a work-group",
    ),
    rung(
        "scratch",
        &[memory::scratch, address::scratch, divergence::scratch],
        "private arrays",
    ),
    rung("atomic", &[atomic::atomic, divergence::atomic], "atomics"),
    rung(
        "convert",
        &[arithmetic::convert, sweep::conversions],
        "conversions and their rounding",
    ),
    rung("library", &[arithmetic::library], "libclc's functions"),
    rung(
        "texture",
        &[texture::texture],
        "mapping, clearing and copying textures",
    ),
    rung(
        "image",
        &[image::image],
        "reading and writing images in kernels",
    ),
    rung(
        "sampler",
        &[sampler::sampler],
        "addressing modes and filters",
    ),
    rung("subgroup", &[subgroup::subgroup], "sub-groups"),
    rung(
        "language",
        &[language::language],
        "the optional parts of OpenCL C that Trefoil builds from the rungs below",
    ),
    rung(
        "order",
        &[sequence::order],
        "memory_barrier, and the order of launches and transfers",
    ),
    rung("query", &[sequence::query], "timestamps"),
    Rung {
        keeps_bindings: true,
        ..rung(
            "rebind",
            &[sequence::rebind],
            "binding again without unbinding",
        )
    },
    rung("limit", &[limits::limit], "the limits that the caps claim"),
    rung(
        "generated",
        &[generated::generated],
        "generated kernels that combine the rungs below",
    ),
    Rung {
        keeps_bindings: true,
        ..rung(
            "stream",
            &[stream::stream],
            "state that lasts over many launches and transfers",
        )
    },
];

pub(super) struct Check {
    /// The rung's name, a dot, and the check's own.
    pub name: String,
    pub rung: &'static Rung,
    /// The hook or NIR intrinsic that is the most likely cause if it fails.
    pub suspect: &'static str,
    body: Box<dyn Fn(&Fixture<'_>) -> Outcome + Send + Sync>,
}

impl Check {
    pub fn run(&self, fixture: &Fixture<'_>) -> Outcome {
        // The Mesa wrapper panics on a hook that is null, and names it.
        crate::Error::catching(|| Ok((self.body)(fixture)))?
    }
}

struct Builder {
    rung: &'static Rung,
    checks: Vec<Check>,
}

impl Builder {
    fn add(
        &mut self,
        name: impl std::fmt::Display,
        suspect: &'static str,
        body: impl Fn(&Fixture<'_>) -> Outcome + Send + Sync + 'static,
    ) {
        let name = format!("{}.{name}", self.rung.name);
        self.checks.push(Check {
            name,
            rung: self.rung,
            suspect,
            body: Box::new(body),
        });
    }
}

/// Every check, lowest first.
pub(super) fn checks() -> Vec<Check> {
    let build = |rung: &'static Rung| {
        let mut builder = Builder {
            rung,
            checks: Vec::new(),
        };
        rung.parts.iter().for_each(|part| part(&mut builder));
        builder.checks
    };
    RUNGS.iter().flat_map(build).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_unique_and_fit_a_baseline() {
        let mut names = std::collections::HashSet::new();
        for Check { name, .. } in checks() {
            assert!(
                name.chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)),
                "{name}"
            );
            assert!(names.insert(name.clone()), "{name}");
        }
    }

    #[test]
    fn the_guide_has_every_rung() {
        let guide = include_str!("../../../docs/how-to/bring-up.md");
        for rung in &RUNGS {
            let row = format!("| `{}` |", rung.name);
            assert!(guide.contains(&row), "{}", rung.name);
        }
    }
}
