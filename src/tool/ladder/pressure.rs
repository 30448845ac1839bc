//! More live values than a device has registers.

use super::fixture::{noise, WorkSize};
use super::outcome::equal;
use super::Builder;
use crate::tool::values::element::Number;

const LANES: usize = 16;

/// Each value is used again, in reverse order, after the last is made. So all are live at once.
fn live_values<T: Number + Into<u64>>(rung: &mut Builder, count: usize) {
    let name = T::NAME;
    let suspect = "register allocation and spilling";
    rung.add(format!("live-{count}-{name}"), suspect, move |fx| {
        let mut body =
            format!("uint l = get_local_id(0);\n{name} step = in[l], v0 = in[l + {LANES}];\n");
        for n in 1..count {
            body += &format!("{name} v{n} = v{} * 3 + step;\n", n - 1);
        }
        for n in (0..count).rev() {
            body += &format!("step = (step >> 1) + (step ^ v{n});\n");
        }
        let kernel = fx.unannounced_program(
            "",
            &format!("global {name} *out, global const {name} *in"),
            &(body + "out[l] = step;"),
        )?;

        let input = noise::<T>(2 * LANES);
        let mask = u64::MAX >> (64 - 8 * size_of::<T>());
        let model = |lane: usize| {
            let step: u64 = input[lane].into();
            let next = |v: &u64| Some(v.wrapping_mul(3).wrapping_add(step) & mask);
            let values = std::iter::successors(Some(input[lane + LANES].into()), next);
            let values = Vec::from_iter(values.take(count));
            values
                .iter()
                .rfold(step, |step, v| (step >> 1).wrapping_add(step ^ v) & mask)
        };
        let size = WorkSize::linear(LANES, LANES);
        let results = fx.results::<T>(&kernel, size, LANES, &[&fx.buffer(&input)?])?;
        equal(
            &Vec::from_iter(results.into_iter().map(T::into)),
            (0..LANES).map(model),
        )
    });
}

pub(super) fn alu(rung: &mut Builder) {
    live_values::<u32>(rung, 40);
    live_values::<u32>(rung, 300);
    live_values::<u8>(rung, 150);
    live_values::<u16>(rung, 150);
    live_values::<u64>(rung, 150);
}
