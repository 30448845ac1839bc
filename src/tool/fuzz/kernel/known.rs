//! Faults that the generator has found, and that nothing works round yet.
//!
//! A kernel has a hundred expressions, and one known fault among them would hide any new one. So
//! the generator keeps clear of these. Each has a reproducer in `tests/kernels/known` that must fail
//! on its drivers. When it no longer does, delete the row.

use super::floats::decode;
use super::memory::Space;
use super::target::Target;
use super::tree::{Header, Kind, Value};
use super::types::{Base, Type};
use crate::pipe::{Addressing, Format, Sampler};

/// An operation on floats, with those of its operands and its result that are floats.
pub struct Evaluation<'a> {
    pub name: &'a str,
    pub bits: u32,
    pub operands: &'a [f64],
    pub result: Option<f64>,
}

enum Trigger {
    /// Such an expression is left out.
    Expression(fn(&Value) -> bool),
    /// Such a result is not compared.
    Evaluation(fn(&Evaluation<'_>) -> bool),
    /// No loop has such a header, with these values of its counter.
    Loop(fn(&Header, &[u64]) -> bool),
    /// No atomic has this type in this address space.
    Atomic(fn(Space, Type) -> bool),
    /// No loop has this many iterations.
    Iterations(fn(usize) -> bool),
    /// No image of this format is read with this sampler.
    Sampling(fn(Format, Sampler) -> bool),
    /// No function has this many parameters.
    Parameters(fn(usize) -> bool),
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
pub static FAULTS: [Fault; 14] = [
    row("counter_that_wraps", &[], Trigger::Loop(wraps_round)),
    row("float_counter_that_rounds", &[], Trigger::Loop(gathers_error)),
    row("sum_with_a_fraction", &[], Trigger::Expression(|it| {
        let is_sum = |it: &Value| is(it, &["fadd", "fsub"]);
        is_sum(it) && count(it, &is_sum) >= 3 && count(it, &|it| is(it, &["ffloor"])) > 0
    })),
    row("maximum_with_negative_zero", &[], Trigger::Evaluation(|it| {
        matches!(it.name, "fmin" | "fmax") && it.result.is_some_and(is_negative_zero)
    })),
    row("absolute_negative_zero", &[], Trigger::Evaluation(|it| {
        it.name == "fabs" && is_negative_zero(it.operands[0])
    })),
    // Which values are packed together depends on what the function's callers pass.
    row("five_packed_parameters", &["llvmpipe"], Trigger::Parameters(|count| count > 22)),
    row("product_of_constants_in_fma", &["llvmpipe"], Trigger::Expression(|it| {
        let is_input = |it: &Value| operands(it).is_empty() && !matches!(it.kind, Kind::Constant(_));
        is(it, &["ffma"]) && operands(it)[..2].iter().all(|it| count(it, &is_input) == 0)
    })),
    row("long_atomic_among_dwords", &["zink"], Trigger::Atomic(|space, ty| {
        space == Space::Local && ty.bits == 64
    })),
    row("loose_floats", &["virgl", "zink"], Trigger::Evaluation(|it| {
        it.operands.iter().any(|&it| it != 0.0 && !it.is_normal())
            || it.result.is_some_and(|it| !it.is_normal())
    })),
    row("double_between_zero_and_one", &["softpipe", "virgl"], Trigger::Expression(|it| {
        let has = |number: f64| count(it, &|it| it.ty.base == Base::Float && it.kind == Kind::Constant(number.to_bits())) > 0;
        has(1.0) && (has(0.0) || has(-0.0))
    })),
    row("absolute_zero_in_a_product", &["softpipe"], Trigger::Evaluation(|it| {
        it.name == "fabs" && it.bits == 64 && is_negative_zero(it.operands[0])
    })),
    row("sign_of_a_double", &["softpipe"], Trigger::Expression(|it| {
        let compares_doubles = |it: &Value| is(it, &["flt"]) && operands(it)[0].ty.bits == 64;
        is(it, &["iadd", "isub", "fadd", "fsub"]) && count(it, &compares_doubles) >= 2
    })),
    row("border_without_alpha", &["softpipe"], Trigger::Sampling(|format, sampler| {
        sampler.addressing == Addressing::Clamp && !format.order.letters().contains('A')
    })),
    row("many_iterations", &["virgl"], Trigger::Iterations(|count| count > 65_000)),
];

fn is(value: &Value, names: &[&str]) -> bool {
    matches!(value.kind, Kind::Alu(opcode, _) if names.contains(&opcode.name))
}

fn operands(value: &Value) -> &[Value] {
    match &value.kind {
        Kind::Alu(_, operands) | Kind::Vector(operands) => operands,
        _ => &[],
    }
}

/// How many values pass a test, of this one and those that it is computed from.
fn count(value: &Value, test: &impl Fn(&Value) -> bool) -> usize {
    let inner: usize = operands(value).iter().map(|it| count(it, test)).sum();
    inner + usize::from(test(value))
}

fn is_negative_zero(value: f64) -> bool {
    value == 0.0 && value.is_sign_negative()
}

fn wraps_round(header: &Header, terms: &[u64]) -> bool {
    let is_out_of_order = |names: &[&str], is_signed| {
        let scalar = header.next.ty.scalar(is_signed);
        let terms = terms.iter().map(|&term| scalar.wrap(term.into()));
        count(&header.test, &|it| is(it, names)) > 0
            && !terms.clone().is_sorted()
            && !terms.rev().is_sorted()
    };
    is(&header.next, &["iadd", "isub"])
        && (is_out_of_order(&["ult", "uge"], false) || is_out_of_order(&["ilt", "ige"], true))
}

fn gathers_error(header: &Header, terms: &[u64]) -> bool {
    let number = |bits| decode(bits, header.next.ty.bits);
    match operands(&header.next) {
        [_, Value {
            kind: Kind::Constant(step),
            ..
        }] if is(&header.next, &["fadd"]) => terms
            .windows(2)
            .any(|pair| number(pair[1]) - number(pair[0]) != number(*step)),
        _ => false,
    }
}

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

    pub(super) fn fails_on_expression(&self, value: &Value) -> bool {
        self.triggers()
            .any(|it| matches!(it, Trigger::Expression(test) if count(value, test) > 0))
    }

    pub(super) fn fails_on_loop(&self, header: &Header, terms: &[u64]) -> bool {
        self.triggers()
            .any(|it| matches!(it, Trigger::Loop(test) if test(header, terms)))
    }

    pub(super) fn fails_on_atomic(&self, space: Space, ty: Type) -> bool {
        self.triggers()
            .any(|it| matches!(it, Trigger::Atomic(test) if test(space, ty)))
    }

    pub(super) fn fails_on_iterations(&self, count: usize) -> bool {
        self.triggers()
            .any(|it| matches!(it, Trigger::Iterations(test) if test(count)))
    }

    pub(super) fn fails_on_sampling(&self, format: Format, sampler: Sampler) -> bool {
        self.triggers()
            .any(|it| matches!(it, Trigger::Sampling(test) if test(format, sampler)))
    }

    pub(super) fn fails_on_parameters(&self, count: usize) -> bool {
        self.triggers()
            .any(|it| matches!(it, Trigger::Parameters(test) if test(count)))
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
            bits: first.bits,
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
