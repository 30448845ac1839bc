//! The records that kernels leave in the printf buffer, as text.

use crate::pipe::{ByteOrder, PrintfFormat};

#[derive(Clone, Copy)]
enum Argument<'a> {
    Value(&'a [u8]),
    /// A string that the kernel has copied into its record.
    String(&'a [u8]),
}

/// Takes `len` bytes and their padding off the front.
fn take<'a>(records: &mut &'a [u8], len: usize) -> Option<&'a [u8]> {
    let (padded, rest) = records.split_at_checked(len.checked_next_multiple_of(4)?)?;
    *records = rest;
    Some(&padded[..len])
}

fn take_dword(records: &mut &[u8]) -> Option<usize> {
    Some(unsigned(take(records, 4)?) as usize)
}

/// Takes the first record off the front, and adds its text. Gives `None` if there is none.
pub(super) fn expand_record(
    records: &mut &[u8],
    formats: &[PrintfFormat],
    text: &mut Vec<u8>,
) -> Option<()> {
    let PrintfFormat { strings, arg_sizes } = formats.get(take_dword(records)?.checked_sub(1)?)?;
    let take_argument = |&size: &usize| match size {
        0 => take_dword(records).and_then(|len| take(records, len).map(Argument::String)),
        _ => take(records, size).map(Argument::Value),
    };
    let args: Vec<_> = arg_sizes.iter().map(take_argument).collect::<Option<_>>()?;
    match (c_string(strings, 0), &args[..]) {
        ([], [Argument::String(format), args @ ..]) => expand(format, strings, args, text),
        (format, args) => expand(format, strings, args, text),
    }
    Some(())
}

fn unsigned(bytes: &[u8]) -> u64 {
    ByteOrder::HOST.decode(&bytes[..bytes.len().min(8)])
}

fn c_string(strings: &[u8], offset: usize) -> &[u8] {
    strings
        .get(offset..)
        .and_then(|rest| rest.split(|&byte| byte == 0).next())
        .unwrap_or_default()
}

fn expand(format: &[u8], strings: &[u8], args: &[Argument<'_>], text: &mut Vec<u8>) {
    let mut args = args.iter();
    let mut rest = format;
    while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
        text.extend(&rest[..percent]);
        rest = &rest[percent + 1..];
        if let [b'%', after @ ..] = rest {
            text.push(b'%');
            rest = after;
            continue;
        }
        let Some(spec) = Spec::parse(&mut rest) else {
            continue;
        };
        let arg = match args.next() {
            Some(Argument::Value(arg)) => arg,
            Some(Argument::String(string)) => {
                spec.write_string(string, text);
                continue;
            }
            None => continue,
        };
        let size = (arg.len() / spec.lanes.next_power_of_two()).max(1);
        for (lane, value) in arg.chunks(size).take(spec.lanes).enumerate() {
            if lane > 0 {
                text.push(b',');
            }
            spec.write(value, strings, text);
        }
    }
    text.extend(rest);
}

/// One conversion: `%[flags][width][.precision][vN][length]conversion`.
struct Spec<'a> {
    flags: &'a [u8],
    width: usize,
    precision: Option<usize>,
    lanes: usize,
    /// The bits of an integer that count.
    bits: u32,
    conversion: u8,
}

/// A converted value, before it is padded to its width.
struct Field {
    /// The sign, and any `0x`.
    prefix: String,
    body: Vec<u8>,
    /// Whether the `0` flag may put zeros between the two.
    takes_zeros: bool,
}

impl Field {
    fn text(prefix: &str, body: &[u8]) -> Self {
        Self {
            prefix: prefix.into(),
            body: body.into(),
            takes_zeros: false,
        }
    }

    fn number(prefix: &str, digits: &str) -> Self {
        Self {
            takes_zeros: true,
            ..Self::text(prefix, digits.as_bytes())
        }
    }
}

/// The digits and the power of ten of a value in scientific notation.
fn scientific(value: f64, precision: usize) -> (String, i32) {
    let text = format!("{value:.precision$e}");
    let (digits, power) = text.split_once('e').expect("the format has an exponent");
    (
        digits.into(),
        power.parse().expect("an exponent is a number"),
    )
}

impl<'a> Spec<'a> {
    /// Widths and precisions are cut to this, so that a format cannot ask for gigabytes.
    const MAX_FIELD: usize = 4096;

    fn parse(rest: &mut &'a [u8]) -> Option<Self> {
        let mut take = |allowed: &[u8]| {
            let count = rest
                .iter()
                .take_while(|byte| allowed.contains(byte))
                .count();
            let (taken, after) = rest.split_at(count);
            *rest = after;
            taken
        };
        const DIGITS: &[u8] = b"0123456789";
        let number = |digits: &[u8]| {
            digits.iter().fold(0, |n, digit| {
                (n * 10 + usize::from(digit - b'0')).min(Self::MAX_FIELD)
            })
        };
        let flags = take(b"-+ #0");
        let width = number(take(DIGITS));
        let precision = (!take(b".").is_empty()).then(|| number(take(DIGITS)));
        let lanes = if take(b"v").is_empty() {
            1
        } else {
            number(take(DIGITS)).max(1)
        };
        let bits = match take(b"hljtz") {
            b"hh" => 8,
            b"h" => 16,
            _ => 64,
        };
        let (&conversion, after) = rest.split_first()?;
        *rest = after;
        Some(Self {
            flags,
            width,
            precision,
            lanes,
            bits,
            conversion,
        })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        if negative {
            "-"
        } else if self.has(b'+') {
            "+"
        } else if self.has(b' ') {
            " "
        } else {
            ""
        }
    }

    fn write(&self, value: &[u8], strings: &[u8], text: &mut Vec<u8>) {
        let raw = unsigned(value);
        let mut field = match self.conversion.to_ascii_lowercase() {
            b's' => return self.write_string(c_string(strings, raw as usize), text),
            b'c' => return self.pad(Field::text("", &[raw as u8]), text),
            b'p' => Field::text("", format!("{raw:#x}").as_bytes()),
            b'a' | b'e' | b'f' | b'g' => self.float(match value.len() {
                2 => half::f16::from_bits(raw as u16).into(),
                4 => f32::from_bits(raw as u32).into(),
                _ => f64::from_bits(raw),
            }),
            _ => self.integer(raw, self.bits.min(value.len() as u32 * 8)),
        };
        if self.conversion.is_ascii_uppercase() {
            field.prefix.make_ascii_uppercase();
            field.body.make_ascii_uppercase();
        }
        self.pad(field, text);
    }

    fn write_string(&self, string: &[u8], text: &mut Vec<u8>) {
        let len = string.len().min(self.precision.unwrap_or(usize::MAX));
        self.pad(Field::text("", &string[..len]), text);
    }

    fn pad(&self, field: Field, text: &mut Vec<u8>) {
        let gap = self
            .width
            .saturating_sub(field.prefix.len() + field.body.len());
        let prefix = field.prefix.as_bytes();
        let parts: [&[u8]; 3] = if self.has(b'-') {
            [prefix, &field.body, &b" ".repeat(gap)]
        } else if self.has(b'0') && field.takes_zeros {
            [prefix, &b"0".repeat(gap), &field.body]
        } else {
            [&b" ".repeat(gap), prefix, &field.body]
        };
        text.extend(parts.concat());
    }

    fn integer(&self, raw: u64, bits: u32) -> Field {
        let value = raw << (64 - bits) >> (64 - bits);
        let signed = (raw << (64 - bits)) as i64 >> (64 - bits);
        let prefix = match self.conversion {
            b'd' | b'i' => self.sign(signed < 0),
            b'x' | b'X' if self.has(b'#') && value != 0 => "0x",
            _ => "",
        };
        let mut digits = match self.conversion {
            b'd' | b'i' => signed.unsigned_abs().to_string(),
            b'o' => format!("{value:o}"),
            b'x' | b'X' => format!("{value:x}"),
            _ => value.to_string(),
        };
        if let Some(precision) = self.precision {
            digits = format!("{:0>precision$}", digits.trim_start_matches('0'));
        }
        if self.conversion == b'o' && self.has(b'#') && !digits.starts_with('0') {
            digits.insert(0, '0');
        }
        Field {
            takes_zeros: self.precision.is_none(),
            ..Field::number(prefix, &digits)
        }
    }

    fn float(&self, value: f64) -> Field {
        let sign = self.sign(value.is_sign_negative() && !value.is_nan());
        if !value.is_finite() {
            return Field::text(sign, if value.is_nan() { b"nan" } else { b"inf" });
        }
        let value = value.abs();
        let precision = self.precision.unwrap_or(6);
        let conversion = self.conversion.to_ascii_lowercase();
        let significant = precision.max(1) as i32;

        let mut exponent = String::new();
        let mut in_scientific = |precision: usize| {
            let (digits, power) = scientific(value, precision);
            exponent = format!("e{power:+03}");
            digits
        };
        let mut digits = match conversion {
            b'a' => return Field::number(&format!("{sign}0x"), &self.hexadecimal(value)),
            b'f' => format!("{value:.precision$}"),
            b'e' => in_scientific(precision),
            _ => match scientific(value, significant as usize - 1) {
                (_, power) if (-4..significant).contains(&power) => {
                    format!("{value:.*}", (significant - 1 - power) as usize)
                }
                _ => in_scientific(significant as usize - 1),
            },
        };
        if conversion == b'g' && !self.has(b'#') && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        if self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        Field::number(sign, &(digits + &exponent))
    }

    fn hexadecimal(&self, value: f64) -> String {
        const NIBBLES: usize = 13;
        let biased = (value.to_bits() >> 52) as i32;
        let fraction = value.to_bits() & ((1 << 52) - 1);
        let exponent = if value == 0.0 {
            0
        } else {
            biased.max(1) - 1023
        };
        let mut mantissa = u64::from(biased != 0) << 52 | fraction;
        if let Some(precision @ ..NIBBLES) = self.precision {
            // To nearest, ties to even.
            let dropped = 4 * (NIBBLES - precision);
            mantissa += (1 << (dropped - 1)) - 1 + (mantissa >> dropped & 1);
            mantissa = mantissa >> dropped << dropped;
        }
        let digits = format!("{:013x}", mantissa & ((1 << 52) - 1));
        let digits = format!(
            "{:0<1$}",
            digits.trim_end_matches('0'),
            self.precision.unwrap_or(0)
        );
        let point = if digits.is_empty() && !self.has(b'#') {
            ""
        } else {
            "."
        };
        format!("{}{point}{digits}p{exponent:+}", mantissa >> 52)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn printed(format: &str, args: &[&[u8]]) -> String {
        let mut text = Vec::new();
        let strings = format!("{format}\0hello\0");
        let args = Vec::from_iter(args.iter().copied().map(Argument::Value));
        expand(format.as_bytes(), strings.as_bytes(), &args, &mut text);
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn integers_are_as_in_c() {
        let n = (-42i32).to_ne_bytes();
        assert_eq!(
            printed("%d|%6d|%-6d|%06d|%.4d|%hhu|%#X|%%", &[&n[..]; 7]),
            "-42|   -42|-42   |-00042|-0042|214|0XFFFFFFD6|%"
        );
        assert_eq!(
            printed("%v3hd", &[bytemuck::bytes_of(&[1i16, -2, 3, 9])]),
            "1,-2,3"
        );
    }

    #[test]
    fn sizes_and_differences_are_as_wide_as_their_arguments() {
        let args: [&[u8]; 3] = [
            &5_000_000_000u64.to_ne_bytes(),
            &(-7i64).to_ne_bytes(),
            &(-7i32).to_ne_bytes(),
        ];
        assert_eq!(printed("%zu|%td|%td", &args), "5000000000|-7|-7");
    }

    #[test]
    fn floats_are_as_in_c() {
        let x = 1234.5f32.to_ne_bytes();
        assert_eq!(
            printed("%f|%+.0f|%.2E|%g|%.2g|%a|%.1a", &[&x[..]; 7]),
            "1234.500000|+1234|1.23E+03|1234.5|1.2e+03|0x1.34ap+10|0x1.3p+10"
        );
        assert_eq!(
            printed(
                "%05f|%g",
                &[&f32::INFINITY.to_ne_bytes(), &0.0001f64.to_ne_bytes()]
            ),
            "  inf|0.0001"
        );
    }

    #[test]
    fn strings_are_offsets_and_missing_arguments_print_nothing() {
        assert_eq!(printed("%.4s%d", &[&7u64.to_ne_bytes()]), "hell");
    }

    proptest! {
        #![proptest_config(crate::base::seeded::seeded())]

        #[test]
        fn any_format_over_any_records_takes_whole_dwords(
            format in concat!(
                r"(%[-+ #0]{0,2}[0-9]{0,5}(\.[0-9]{0,5})?",
                r"(v[0-9]{0,2})?[hl]{0,2}[a-zAEFGX%]?|.){0,4}",
            ),
            arg_sizes in prop::collection::vec(prop_oneof![0..10usize, Just(16), Just(128)], 0..4),
            words in prop::collection::vec(prop_oneof![0..3u32, any::<u32>()], 0..40),
        ) {
            let words = [&[1], &words[..]].concat();
            let mut records: &[u8] = bytemuck::cast_slice(&words);
            let formats = [PrintfFormat { strings: format.into(), arg_sizes }];
            while expand_record(&mut records, &formats, &mut Vec::new()).is_some() {
                prop_assert!(records.len() % 4 == 0 && records.len() < words.len() * 4);
            }
        }
    }
}
