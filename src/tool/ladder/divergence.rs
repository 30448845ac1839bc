//! Each side effect, of each width, in a branch or a loop that only some lanes are in.

use super::fixture::{Fixture, WorkSize};
use super::outcome::{equal, Outcome};
use super::Builder;
use crate::pipe::Features;
use crate::tool::values::element::{Class, Scalar};

const SIZE: WorkSize = WorkSize::linear(74, 37);

fn types() -> impl Iterator<Item = &'static str> {
    let scalars = Scalar::all(Class::Unsigned).map(Scalar::name);
    scalars.chain(["uint4"])
}

/// Of the lanes, a third skip `effect`, and the rest have it in different iterations of a loop.
/// `place` starts as 1, and `effect` makes it 2.
fn masked(fx: &Fixture<'_>, name: &str, declaration: &str, place: &str, effect: &str) -> Outcome {
    let component = if name.ends_with('4') { ".w" } else { "" };
    let body = format!(
        "{declaration}
        uint i = get_global_id(0), l = get_local_id(0);
        {place} = 1;
        if (i % 3 == 1) {effect};
        for (uint n = 0; n < i % 3; n++)
            if (n == 1) {effect};
        out[i] = {place}{component};"
    );
    let parameters = format!("global uint *out, volatile global {name} *memory");
    let kernel = fx.kernel(&parameters, &body)?;
    let memory = fx.output::<[u32; 4]>(SIZE.global[0])?;
    let results = fx.results::<u32>(&kernel, SIZE, SIZE.global[0], &[&memory])?;
    equal(
        &results,
        (0..SIZE.global[0]).map(|i| if i % 3 == 0 { 1 } else { 2 }),
    )
}

fn stores(
    rung: &mut Builder,
    suspect: &'static str,
    declare: fn(&str) -> String,
    place: &'static str,
) {
    for name in types() {
        rung.add(format!("masked-store-{name}"), suspect, move |fx| {
            masked(fx, name, &declare(name), place, &format!("{place} = 2"))
        });
    }
}

fn shared_array(name: &str) -> String {
    format!("volatile local {name} s[37];")
}

pub(super) fn flow(rung: &mut Builder) {
    stores(
        rung,
        "store_global, which inactive lanes must skip",
        |_| String::new(),
        "memory[i]",
    );
    for name in types() {
        let suspect = "phis, whose values lanes that have left a loop must keep";
        rung.add(format!("carried-{name}"), suspect, move |fx| {
            let component = if name.ends_with('4') { ".w" } else { "" };
            let body = format!(
                "{name} v = i, w = 1;
                bool odd = false;
                for (uint n = 0; n < i % 7; n++) {{ v = v * 3 + w; w += v; odd = !odd; }}
                out[i] = (uchar)(v ^ w){component} * 2 + odd;"
            );
            fx.each_work_item(SIZE, &body, |i, _| {
                let step = |(v, w): (u32, u32), _| (v * 3 + w, v * 3 + 2 * w);
                let (v, w) = (0..i % 7).fold((i, 1), step);
                (v ^ w) % 256 * 2 + i % 7 % 2
            })
        });
    }
    let suspect = "load_global, which inactive lanes must skip";
    rung.add("masked-load", suspect, |fx| {
        let body = "
            uint i = get_global_id(0), sum = 0;
            global const uint *p = i % 2 ? in + i : 0;
            for (uint n = 0; n < i % 2 * turns; n++) sum += p[n];
            out[i] = sum;";
        let kernel = fx.kernel("global uint *out, global const uint *in, uint turns", body)?;
        let results = fx.results::<u32>(&kernel, SIZE, 74, &[&fx.buffer(&[5u32; 76])?, &2u32])?;
        equal(&results, (0..74).map(|i| i % 2 * 10))
    });
}

pub(super) fn shared(rung: &mut Builder) {
    stores(
        rung,
        "store_shared, which inactive lanes must skip",
        shared_array,
        "s[l]",
    );
}

pub(super) fn scratch(rung: &mut Builder) {
    let suspect = "store_scratch, which inactive lanes must skip";
    stores(
        rung,
        suspect,
        |name| format!("volatile {name} a[8];"),
        "a[i % 8]",
    );
}

pub(super) fn atomic(rung: &mut Builder) {
    for (name, prefix, suffix) in [("uint", "atomic", ""), ("ulong", "atom", "-64")] {
        for (function, operands) in [("add", "1"), ("xchg", "2"), ("cmpxchg", "1, 2")] {
            for (space, place) in [("global", "memory[i]"), ("shared", "s[l]")] {
                let suspect = "atomics, which inactive lanes must skip";
                rung.add(
                    format!("masked-{space}-{function}{suffix}"),
                    suspect,
                    move |fx| {
                        if name == "ulong" {
                            fx.needs(Features::INT64_ATOMICS)?;
                        }
                        let effect = format!("{prefix}_{function}(&{place}, {operands})");
                        masked(fx, name, &shared_array(name), place, &effect)
                    },
                );
            }
        }
    }
}
