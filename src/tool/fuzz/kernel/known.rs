//! Faults that the generator has found, and that nothing works round yet.
//!
//! A kernel has a hundred expressions, and one known fault among them would hide any new one. So
//! the generator keeps clear of these. Each has a reproducer in `tests/kernels/known` that must fail
//! on its drivers. When it no longer does, delete the row.

use super::floats::decode;
use super::memory::Space;
use super::target::Target;
use super::types::{Base, Type};

/// An operation on floats, with those of its operands and its result that are floats.
pub struct Evaluation<'a> {
    pub name: &'a str,
    pub operands: &'a [f64],
    pub result: Option<f64>,
}

enum Trigger {
    /// Such a result is not compared.
    Evaluation(fn(&Evaluation<'_>) -> bool),
    /// No atomic has this type in this address space.
    Atomic(fn(Space, Type) -> bool),
    /// No loop has this many iterations.
    Iterations(fn(usize) -> bool),
}

pub struct Fault {
    /// The name of its reproducer, which explains it.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test looks for the file"))]
    pub name: &'static str,
    /// None stands for all, where the fault is NIR's.
    pub drivers: &'static [&'static str],
    trigger: Trigger,
}

const fn row(name: &'static str, drivers: &'static [&'static str], trigger: Trigger) -> Fault {
    Fault {
        name,
        drivers,
        trigger,
    }
}

#[rustfmt::skip]
pub static FAULTS: [Fault; 5] = [
    row("absolute_negative_zero", &[], Trigger::Evaluation(|it| {
        it.name == "fabs" && it.operands[0] == 0.0 && it.operands[0].is_sign_negative()
    })),
    row("fraction_of_a_fraction", &[], Trigger::Evaluation(|it| {
        it.name == "ffloor" && it.operands[0] == 1.0
    })),
    row("long_atomic_among_dwords", &["zink"], Trigger::Atomic(|space, ty| {
        space == Space::Local && ty.bits == 64
    })),
    row("loose_floats", &["virgl", "zink"], Trigger::Evaluation(|it| {
        it.operands.iter().any(|&it| it != 0.0 && !it.is_normal())
            || it.result.is_some_and(|it| !it.is_normal())
    })),
    row("many_iterations", &["virgl"], Trigger::Iterations(|count| count > 65_000)),
];

/// The numbers of the faults that a driver has.
pub fn of(driver: &str) -> Vec<usize> {
    let has = |fault: &Fault| fault.drivers.is_empty() || fault.drivers.contains(&driver);
    (0..FAULTS.len()).filter(|&it| has(&FAULTS[it])).collect()
}

/// Whether the device is known to get something wrong.
impl Target {
    fn triggers(&self) -> impl Iterator<Item = &'static Trigger> + '_ {
        self.faults.iter().map(|&number| &FAULTS[number].trigger)
    }

    pub(super) fn fails_on_atomic(&self, space: Space, ty: Type) -> bool {
        self.triggers()
            .any(|it| matches!(it, Trigger::Atomic(test) if test(space, ty)))
    }

    pub(super) fn fails_on_iterations(&self, count: usize) -> bool {
        self.triggers()
            .any(|it| matches!(it, Trigger::Iterations(test) if test(count)))
    }

    /// `first` is the type of the first operand.
    pub(super) fn fails_on_floats(
        &self,
        name: &str,
        (first, sources): (Type, [u64; 4]),
        (ty, result): (Type, u64),
    ) -> bool {
        let operands = sources.map(|bits| decode(bits, first.bits));
        let evaluation = Evaluation {
            name,
            operands: if first.base == Base::Float {
                &operands
            } else {
                &[]
            },
            result: (ty.base == Base::Float).then(|| decode(result, ty.bits)),
        };
        self.triggers()
            .any(|it| matches!(it, Trigger::Evaluation(test) if test(&evaluation)))
    }
}
