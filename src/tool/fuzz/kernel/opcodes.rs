//! The operations of a generated kernel, under NIR's names: how OpenCL C spells each, and what it
//! gives. All work on each component by itself, and none has undefined behaviour.

use std::sync::LazyLock;

use super::floats::{decode, encode, is_signalling, Rounding};
use super::target::Target;
use super::types::{Base, Type};
use crate::tool::values::accuracy::least_normal;
use crate::tool::values::element::{Class, Scalar};

/// One component of a value, or `None` where OpenCL lets devices differ.
pub type Bits = Option<u64>;

/// Gets its operands extended as their type says, and may give more bits than the result has.
type Integer = fn([i128; 4], Scalar) -> i128;

#[derive(Clone, Copy)]
enum Meaning {
    Unsigned(Integer),
    Signed(Integer),
    /// The result is rounded afterwards. A double has enough digits for that to be exact.
    Float(fn([f64; 4]) -> f64),
    Test(fn([f64; 4]) -> bool),
    /// Gets the bit size too, and has no single right result for some operands.
    Loose(fn([f64; 4], u32) -> Option<f64>),
    Convert(Conversion),
    Select,
    ToBits,
    FromBits,
}

#[derive(Clone, Copy)]
struct Conversion {
    from: Class,
    to: Class,
    saturates: bool,
    rounding: Rounding,
}

pub struct Opcode {
    pub name: &'static str,
    /// How often it is chosen. Back ends have most of their patterns for the commonest opcodes.
    pub weight: u32,
    /// A letter for each operand, then `>` and one for the result.
    ///
    /// `i` and `f` are an integer and a float of the opcode's bit size, `I` and `F` are ones of
    /// another size, `h` has half as many bits, `n` is a 32-bit number of bits, and `b` a boolean.
    pub shape: &'static str,
    /// Has `$a` to `$d` for the operands. `print/opcodes.rs` explains the other placeholders.
    pub source: String,
    meaning: Meaning,
    is_offered: fn(&Target, Type) -> bool,
}

impl PartialEq for Opcode {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

fn row(
    name: &'static str,
    weight: u32,
    shape: &'static str,
    source: &str,
    meaning: Meaning,
) -> Opcode {
    Opcode {
        name,
        weight,
        shape,
        source: source.into(),
        meaning,
        is_offered: |_, _| true,
    }
}

/// The name is such as `f2i_sat_rte`, and ends as that of OpenCL's function does.
fn conversion(name: &'static str, weight: u32) -> Opcode {
    let (letters, suffix) = name.split_at(3);
    let [from, to] = [0, 2].map(|index| match letters.as_bytes()[index] {
        b'f' => Class::Float,
        b'i' => Class::Signed,
        _ => Class::Unsigned,
    });
    let rounding = match suffix.trim_start_matches("_sat") {
        "_rtp" => Rounding::Up,
        "_rtn" => Rounding::Down,
        "_rte" => Rounding::Even,
        "" if to == Class::Float => Rounding::Even,
        _ => Rounding::Zero,
    };
    let shape = match (from, to) {
        (Class::Float, Class::Float) => "F>f",
        (Class::Float, _) => "F>i",
        (_, Class::Float) => "I>f",
        _ => "I>i",
    };
    let source = match suffix {
        "" => "$to($a)".into(),
        _ => format!("convert_$R{suffix}($a)"),
    };
    let conversion = Conversion {
        from,
        to,
        saturates: suffix.starts_with("_sat"),
        rounding,
    };
    row(name, weight, shape, &source, Meaning::Convert(conversion))
}

fn saturate(value: i128, scalar: Scalar) -> i128 {
    let mask = i128::from(scalar.mask());
    match scalar.class {
        Class::Signed => value.clamp(!(mask >> 1), mask >> 1),
        _ => value.clamp(0, mask),
    }
}

/// What a division has in place of a divisor that it cannot take.
fn divisor(a: i128, b: i128, scalar: Scalar) -> i128 {
    match b == 0 || b == -1 && saturate(-a, scalar) != -a {
        true => 1,
        false => b,
    }
}

/// The offset and length of a bit field, brought within the type.
fn field(offset: i128, count: i128, scalar: Scalar) -> (i128, i128) {
    let bits = i128::from(scalar.bits());
    (offset % bits, count.min(bits - offset % bits))
}

fn unless_both_zero([a, b, ..]: [f64; 4], result: f64) -> Option<f64> {
    (a != b || a.to_bits() == b.to_bits()).then_some(result)
}

#[rustfmt::skip]
fn integers() -> Vec<Opcode> {
    use Meaning::{Signed, Unsigned};
    const COUNT: &str = "($to($b) & ($T)($N - 1))";
    const SIGNED_DIVISOR: &str = "($b == ($T)0 | $b == ($T)-1 & $a == ($T)$least ? ($T)1 : $b)";
    const DIVISOR: &str = "($b == ($T)0 ? ($T)1 : $b)";
    const FIELD: &str = "$b % $N, min($c, $N - $b % $N)";
    let is_wide_scalar = |_: &Target, ty: Type| ty.width == 1 && ty.bits >= 32;
    let is_uint = |_: &Target, ty: Type| ty == Type::UINT;

    let shift_right: Integer = |[a, b, ..], t| a >> (b as u32 % t.bits());
    let less: Integer = |[a, b, ..], _| (a < b).into();
    let not_less: Integer = |[a, b, ..], _| (a >= b).into();
    let min: Integer = |[a, b, ..], _| a.min(b);
    let max: Integer = |[a, b, ..], _| a.max(b);
    let divide: Integer = |[a, b, ..], t| a / divisor(a, b, t);
    let remainder: Integer = |[a, b, ..], t| a % divisor(a, b, t);
    let mul_high: Integer = |[a, b, ..], t| a.wrapping_mul(b) >> t.bits();
    let add_sat: Integer = |[a, b, ..], t| saturate(a + b, t);
    let sub_sat: Integer = |[a, b, ..], t| saturate(a - b, t);
    let hadd: Integer = |[a, b, ..], _| (a + b) >> 1;
    let rhadd: Integer = |[a, b, ..], _| (a + b + 1) >> 1;
    let distance: Integer = |[a, b, ..], _| (a - b).abs();
    let extract: Integer = |[a, b, c, _], t| match field(b, c, t) {
        (_, 0) => 0,
        (offset, count) if t.class == Class::Signed => a >> offset << (128 - count) >> (128 - count),
        (offset, count) => a >> offset & ((1 << count) - 1),
    };
    let insert: Integer = |[a, b, c, d], t| {
        let (offset, count) = field(c, d, t);
        let mask = ((1 << count) - 1) << offset;
        a & !mask | b << offset & mask
    };
    let dot: Integer = |[a, b, c, _], t| {
        let byte = |value: i128, n| Scalar::new(t.class, 8).wrap(value >> (8 * n));
        (0..4).map(|n| byte(a, n) * byte(b, n)).sum::<i128>() + c
    };
    vec![
        row("iadd", 24, "ii>i", "$a + $b", Unsigned(|[a, b, ..], _| a + b)),
        row("isub", 12, "ii>i", "$a - $b", Unsigned(|[a, b, ..], _| a - b)),
        row("imul", 14, "ii>i", "$a * $b", Unsigned(|[a, b, ..], _| a.wrapping_mul(b))),
        row("ineg", 8, "i>i", "-$a", Unsigned(|[a, ..], _| -a)),
        row("iabs", 5, "i>i", "abs($a)", Signed(|[a, ..], _| a.abs())),
        row("iand", 20, "ii>i", "$a & $b", Unsigned(|[a, b, ..], _| a & b)),
        row("ior", 12, "ii>i", "$a | $b", Unsigned(|[a, b, ..], _| a | b)),
        row("ixor", 10, "ii>i", "$a ^ $b", Unsigned(|[a, b, ..], _| a ^ b)),
        row("inot", 7, "i>i", "~$a", Unsigned(|[a, ..], _| !a)),
        row("ishl", 16, "in>i", &format!("$a << {COUNT}"), Unsigned(|[a, b, ..], t| a << (b as u32 % t.bits()))),
        row("ishr", 14, "in>i", &format!("$a >> {COUNT}"), Signed(shift_right)),
        row("ushr", 16, "in>i", &format!("$a >> {COUNT}"), Unsigned(shift_right)),
        row("urol", 2, "in>i", "rotate($a, $to($b))", Unsigned(|[a, b, ..], t| {
            let count = b as u32 % t.bits();
            a << count | a >> (t.bits() - count)
        })),
        row("imin", 6, "ii>i", "min($a, $b)", Signed(min)),
        row("umin", 6, "ii>i", "min($a, $b)", Unsigned(min)),
        row("imax", 6, "ii>i", "max($a, $b)", Signed(max)),
        row("umax", 6, "ii>i", "max($a, $b)", Unsigned(max)),
        row("idiv", 3, "ii>i", &format!("$a / {SIGNED_DIVISOR}"), Signed(divide)),
        row("udiv", 3, "ii>i", &format!("$a / {DIVISOR}"), Unsigned(divide)),
        row("irem", 3, "ii>i", &format!("$a % {SIGNED_DIVISOR}"), Signed(remainder)),
        row("umod", 3, "ii>i", &format!("$a % {DIVISOR}"), Unsigned(remainder)),
        row("imul_high", 1, "ii>i", "mul_hi($a, $b)", Signed(mul_high)),
        row("umul_high", 1, "ii>i", "mul_hi($a, $b)", Unsigned(mul_high)),
        row("iadd_sat", 1, "ii>i", "add_sat($a, $b)", Signed(add_sat)),
        row("uadd_sat", 1, "ii>i", "add_sat($a, $b)", Unsigned(add_sat)),
        row("isub_sat", 1, "ii>i", "sub_sat($a, $b)", Signed(sub_sat)),
        row("usub_sat", 1, "ii>i", "sub_sat($a, $b)", Unsigned(sub_sat)),
        row("ihadd", 1, "ii>i", "hadd($a, $b)", Signed(hadd)),
        row("uhadd", 1, "ii>i", "hadd($a, $b)", Unsigned(hadd)),
        row("irhadd", 1, "ii>i", "rhadd($a, $b)", Signed(rhadd)),
        row("urhadd", 1, "ii>i", "rhadd($a, $b)", Unsigned(rhadd)),
        row("uabs_isub", 1, "ii>i", "abs_diff($a, $b)", Signed(distance)),
        row("uabs_usub", 1, "ii>i", "abs_diff($a, $b)", Unsigned(distance)),
        row("bit_count", 1, "i>i", "popcount($a)", Unsigned(|[a, ..], _| a.count_ones().into())),
        row("uclz", 2, "i>i", "clz($a)", Unsigned(|[a, ..], t| (a.leading_zeros() + t.bits() - 128).into())),
        row("ctz", 1, "i>i", "ctz($a)", Unsigned(|[a, ..], t| a.trailing_zeros().min(t.bits()).into())),
        row("bitfield_reverse", 1, "i>i", "bit_reverse($a)", Unsigned(|[a, ..], t| a.reverse_bits() >> (128 - t.bits()))),
        row("bitfield_select", 2, "iii>i", "bitselect($c, $b, $a)", Unsigned(|[a, b, c, _], _| a & b | !a & c)),
        row("upsample", 2, "hh>i", "upsample($a, $b)", Unsigned(|[a, b, ..], t| a << t.bits() | b)),
        row("ibitfield_extract", 2, "inn>i", &format!("bitfield_extract_signed($a, {FIELD})"), Signed(extract)).only(is_wide_scalar),
        row("ubitfield_extract", 2, "inn>i", &format!("bitfield_extract_unsigned($a, {FIELD})"), Unsigned(extract)).only(is_wide_scalar),
        row("bitfield_insert", 2, "iinn>i", "bitfield_insert($a, $b, $c % $N, min($d, $N - $c % $N))", Unsigned(insert)).only(is_wide_scalar),
        row("umul24", 1, "ii>i", "mul24($a & 0xffffff, $b & 0xffffff)", Unsigned(|[a, b, ..], _| (a & 0xff_ffff) * (b & 0xff_ffff))).only(is_uint),
        row("udot_4x8_uadd", 1, "iii>i", "dot_4x8packed_uu_uint($a, $b) + $c", Unsigned(dot)).only(is_uint),
        row("sdot_4x8_iadd", 1, "iii>i", "(uint)dot_4x8packed_ss_int($a, $b) + $c", Signed(dot)).only(is_uint),
        row("ieq", 10, "ii>b", "$a == $b", Unsigned(|[a, b, ..], _| (a == b).into())),
        row("ine", 10, "ii>b", "$a != $b", Unsigned(|[a, b, ..], _| (a != b).into())),
        row("ilt", 10, "ii>b", "$a < $b", Signed(less)),
        row("ult", 10, "ii>b", "$a < $b", Unsigned(less)),
        row("ige", 10, "ii>b", "$a >= $b", Signed(not_less)),
        row("uge", 10, "ii>b", "$a >= $b", Unsigned(not_less)),
    ]
}

#[rustfmt::skip]
fn booleans() -> Vec<Opcode> {
    use Meaning::{Select, Unsigned};
    const SELECT: &str = "select($c, $b, $mask($a))";
    vec![
        row("iand", 7, "bb>b", "$a & $b", Unsigned(|[a, b, ..], _| a & b)),
        row("ior", 7, "bb>b", "$a | $b", Unsigned(|[a, b, ..], _| a | b)),
        row("ixor", 2, "bb>b", "$a ^ $b", Unsigned(|[a, b, ..], _| a ^ b)),
        row("inot", 6, "b>b", "!$a", Unsigned(|[a, ..], _| !a)),
        row("ieq", 1, "bb>b", "$a == $b", Unsigned(|[a, b, ..], _| (a == b).into())),
        row("ine", 1, "bb>b", "$a != $b", Unsigned(|[a, b, ..], _| a ^ b)),
        row("bcsel", 2, "bbb>b", SELECT, Select),
        row("bcsel", 16, "bii>i", SELECT, Select),
        row("bcsel", 8, "bff>f", SELECT, Select),
        row("b2i", 8, "b>i", "$to($truth$a)", Unsigned(|[a, ..], _| a)),
        row("b2f", 3, "b>f", "$to($truth$a)", Meaning::Float(|[a, ..]| a)),
    ]
}

#[rustfmt::skip]
fn floats() -> Vec<Opcode> {
    use Meaning::{Float, FromBits, Loose, Test, ToBits};
    let is_exact = |target: &Target, ty: Type| ty.bits == 64 || ty.bits == 32 && target.has_exact_div_sqrt;
    // Elsewhere `fma` is a long function of libclc's.
    let is_fused = |target: &Target, ty: Type| ty.bits > 16 && target.has_fused_fma;
    vec![
        row("fadd", 14, "ff>f", "$a + $b", Float(|[a, b, ..]| a + b)),
        row("fsub", 8, "ff>f", "$a - $b", Float(|[a, b, ..]| a - b)),
        row("fmul", 14, "ff>f", "$a * $b", Float(|[a, b, ..]| a * b)),
        row("ffma", 4, "fff>f", "fma($a, $b, $c)", Loose(|[a, b, c, _], bits| Some(match bits {
            32 => (a as f32).mul_add(b as f32, c as f32).into(),
            _ => a.mul_add(b, c),
        }))).only(is_fused),
        row("fdiv", 3, "ff>f", "$a / $b", Float(|[a, b, ..]| a / b)).only(is_exact),
        row("fsqrt", 2, "f>f", "sqrt($a)", Float(|[a, ..]| a.sqrt())).only(is_exact),
        row("fneg", 10, "f>f", "-$a", Float(|[a, ..]| -a)),
        row("fabs", 10, "f>f", "fabs($a)", Float(|[a, ..]| a.abs())),
        row("fsign", 1, "f>f", "sign($a)", Float(|[a, ..]| match a {
            _ if a.is_nan() => 0.0,
            0.0 => a,
            _ => a.signum(),
        })),
        row("fmin", 7, "ff>f", "fmin($a, $b)", Loose(|x, _| unless_both_zero(x, x[0].min(x[1])))),
        row("fmax", 7, "ff>f", "fmax($a, $b)", Loose(|x, _| unless_both_zero(x, x[0].max(x[1])))),
        row("copysign", 1, "ff>f", "copysign($a, $b)", Loose(|[a, b, ..], _| (!b.is_nan()).then(|| a.copysign(b)))),
        row("ffloor", 2, "f>f", "floor($a)", Float(|[a, ..]| a.floor())),
        row("fceil", 2, "f>f", "ceil($a)", Float(|[a, ..]| a.ceil())),
        row("ftrunc", 2, "f>f", "trunc($a)", Float(|[a, ..]| a.trunc())),
        row("fround_even", 2, "f>f", "rint($a)", Float(|[a, ..]| a.round_ties_even())),
        row("feq", 7, "ff>b", "$a == $b", Test(|[a, b, ..]| a == b)),
        row("fneu", 7, "ff>b", "$a != $b", Test(|[a, b, ..]| a != b)),
        row("flt", 10, "ff>b", "$a < $b", Test(|[a, b, ..]| a < b)),
        row("fge", 10, "ff>b", "$a >= $b", Test(|[a, b, ..]| a >= b)),
        row("fisfinite", 1, "f>b", "isfinite($a)", Test(|[a, ..]| a.is_finite())),
        // A NaN may have any sign and payload, so all of them give the same.
        row("to_bits", 2, "f>i", "select(as_$R($a), ($R)-1, $mask(isnan($a)))", ToBits),
        row("from_bits", 2, "i>f", "as_$R($a)", FromBits),
    ]
}

#[rustfmt::skip]
fn conversions() -> impl Iterator<Item = Opcode> {
    let common = [("u2u", 20), ("i2i", 14), ("u2f", 5), ("i2f", 5), ("f2f", 8), ("f2i", 3), ("f2u", 3)];
    let rare = [
        "u2u_sat", "u2i_sat", "i2u_sat", "i2i_sat", "f2i_sat", "f2u_sat", "f2i_sat_rte", "f2u_sat_rtp",
        "f2i_sat_rtn", "i2f_rtz", "u2f_rtp", "i2f_rtn", "f2f_rtz", "f2f_rtp", "f2f_rtn",
    ];
    let all = common.into_iter().chain(rare.map(|name| (name, 1)));
    all.map(|(name, weight)| conversion(name, weight))
}

pub static OPCODES: LazyLock<Vec<Opcode>> = LazyLock::new(|| {
    let tables = [integers(), booleans(), floats()];
    tables.into_iter().flatten().chain(conversions()).collect()
});

fn base_of(letter: u8) -> Base {
    match letter {
        b'b' => Base::Bool,
        b'f' | b'F' => Base::Float,
        _ => Base::Int,
    }
}

impl Opcode {
    fn only(self, is_offered: fn(&Target, Type) -> bool) -> Self {
        Self { is_offered, ..self }
    }

    /// Some names have a row for booleans or floats, besides that for integers.
    pub fn named(name: &str) -> impl Iterator<Item = &'static Self> + '_ {
        OPCODES.iter().filter(move |opcode| opcode.name == name)
    }

    pub fn letters(&self) -> &'static [u8] {
        &self.shape.as_bytes()[..self.shape.len() - 2]
    }

    pub fn operand_base(&self, index: usize) -> Base {
        base_of(self.letters()[index])
    }

    pub fn result_base(&self) -> Base {
        base_of(self.shape.as_bytes()[self.shape.len() - 1])
    }

    /// Whether its integer operands, and its integer result, are signed in OpenCL C.
    pub fn signs(&self) -> [bool; 2] {
        match self.meaning {
            Meaning::Signed(_) => [true; 2],
            Meaning::Convert(it) => [it.from, it.to].map(|class| class == Class::Signed),
            _ => [false; 2],
        }
    }

    /// Whether OpenCL leaves the result open for many operands, and not only for a few.
    pub fn is_partial(&self) -> bool {
        matches!(self.name, "f2i" | "f2u" | "from_bits")
    }

    /// The operands that give this result, if a device has any. `bits` is their size where that
    /// does not follow from the result's, as in a comparison or a conversion.
    pub fn operand_types(&self, result: Type, bits: u32, target: &Target) -> Option<Vec<Type>> {
        let operand = |&letter: &u8| {
            let bits = match letter {
                b'b' => 1,
                b'n' => 32,
                b'h' => result.bits / 2,
                b'i' | b'f' if result.base != Base::Bool => result.bits,
                _ => bits,
            };
            Type::new(base_of(letter), bits).with_width(result.width)
        };
        let types = Vec::from_iter(self.letters().iter().map(operand));
        let does_nothing =
            matches!(self.meaning, Meaning::Convert(it) if it.from == it.to && types[0] == result);
        let is_possible = result.base == self.result_base()
            && types.iter().chain([&result]).all(|&ty| target.has_type(ty))
            && (self.is_offered)(target, result);
        (is_possible && !does_nothing).then_some(types)
    }

    /// One component of the result. `first` is the type of the first operand.
    pub fn evaluate(&self, first: Type, result: Type, sources: [Bits; 4], target: &Target) -> Bits {
        let sources = match self.meaning {
            // The operand that is not selected does not matter.
            Meaning::Select => [sources[2 - sources[0]? as usize]?, 0, 0, 0],
            _ => [sources[0]?, sources[1]?, sources[2]?, sources[3]?],
        };
        self.compute(first, result, sources, target)
    }

    fn compute(&self, first: Type, result: Type, sources: [u64; 4], target: &Target) -> Bits {
        // A result that is rounded up to the least normal may have been flushed before that.
        let may_flush = |value: f64, bits, limit: fn(&f64, &f64) -> bool| {
            value != 0.0
                && limit(&value.abs(), &least_normal(bits))
                && !target.keeps_denormals(bits)
        };
        let floats = || match first.base {
            Base::Float => {
                let values = sources.map(|bits| decode(bits, first.bits));
                let is_denormal = |&value: &f64| may_flush(value, first.bits, f64::lt);
                (!values.iter().any(is_denormal)).then_some(values)
            }
            _ => Some(sources.map(|bits| bits as f64)),
        };
        let float = |value: f64| {
            (!may_flush(value, result.bits, f64::le)).then(|| encode(value, result.bits))
        };
        let integer = |value: i128| Some(value as u64 & result.mask());
        match self.meaning {
            Meaning::Unsigned(function) => {
                integer(function(sources.map(i128::from), first.scalar(false)))
            }
            Meaning::Signed(function) => {
                let scalar = first.scalar(true);
                let mut operands = sources.map(i128::from);
                let pairs = operands.iter_mut().zip(self.letters());
                for (operand, _) in pairs.filter(|(_, &letter)| letter != b'n') {
                    *operand = scalar.wrap(*operand);
                }
                integer(function(operands, scalar))
            }
            Meaning::Float(function) => float(function(floats()?)),
            Meaning::Loose(function) => float(function(floats()?, result.bits)?),
            Meaning::Test(function) => Some(function(floats()?).into()),
            Meaning::ToBits if floats()?[0].is_nan() => Some(result.mask()),
            Meaning::FromBits if is_signalling(sources[0], result.bits) => None,
            Meaning::ToBits | Meaning::FromBits | Meaning::Select => Some(sources[0]),
            Meaning::Convert(Conversion {
                from,
                to,
                saturates,
                rounding,
            }) => {
                let to = Scalar::new(to, result.bits);
                let whole = match (from, to.class) {
                    (Class::Float, Class::Float) => {
                        let value = floats()?[0];
                        return float(value).and(float(rounding.narrow(value, result.bits)));
                    }
                    (Class::Float, _) => {
                        let value = rounding.to_integer(floats()?[0]);
                        let fits = !value.is_nan() && saturate(value as i128, to) == value as i128;
                        (fits || saturates).then_some(value as i128)?
                    }
                    _ => Scalar::new(from, first.bits).wrap(sources[0].into()),
                };
                match to.class {
                    Class::Float => float(rounding.convert(whole, result.bits)),
                    _ if saturates => integer(saturate(whole, to)),
                    _ => integer(whole),
                }
            }
        }
    }
}
