//! A case as its source under a `// run:` line, which is the form of the files in `tests/kernels`.

use crate::capture::{Arg, Id, Numbered, Object};
use crate::pipe;
use crate::pipe::{Addressing, ArgKind, Sampler, Target};
use crate::tool::capture::info::sizes;
use crate::tool::replay::case::{Case, CaseObject};
use crate::tool::run::header;
use crate::tool::values::element::{Class, Element, Number, Scalar};
use crate::tool::values::literal;
use crate::tool::Result;

fn object_of(arg: &Arg) -> Option<Id> {
    match *arg {
        Arg::Buffer { buffer: id, .. } | Arg::Image { object: id, .. } => Some(id),
        _ => None,
    }
}

/// The type to write a buffer's contents in: its own, or else that of its first scalar, or bytes.
fn element_of(declared: &pipe::Arg, contents: &CaseObject) -> Element {
    let first = contents.element_type.fields.first();
    let first = first.map(|&(_, scalar)| Element { scalar, width: 1 });
    let choices = [Element::named(&declared.type_name), first].into_iter();
    let mut whole = choices
        .flatten()
        .filter(|element| contents.before.len() % element.stride() == 0);
    whole.next().unwrap_or(Element::BYTE)
}

/// The argument's literal, and that of its result if it is an output. `None` if it has no literal.
fn literals(case: &Case, arg: &Arg, declared: &pipe::Arg) -> Option<(String, Option<String>)> {
    let (prefix, element, contents) = match (arg, &declared.kind) {
        (Arg::Value(bytes), ArgKind::Value(value_type)) => {
            let scalars = value_type.components.iter().map(|component| {
                let bytes = &bytes[component.offset..][..component.size];
                Some(match Element::named(&declared.type_name) {
                    Some(element) => element.scalar.literal(bytes),
                    None => Scalar::of(Class::Unsigned, component.size)?.bits_literal(bytes),
                })
            });
            return Some((scalars.collect::<Option<Vec<_>>>()?.join(","), None));
        }
        (Arg::Null, _) => return Some(("null".into(), None)),
        (Arg::Local(size), _) => return Some((format!("{}:{size}", u8::NAME), None)),
        (
            &Arg::Sampler {
                normalized,
                addressing,
                linear,
            },
            _,
        ) => {
            let sampler = Sampler {
                normalized,
                addressing: Addressing::numbered(addressing).ok()?,
                linear,
            };
            return Some((literal::show_sampler(sampler), None));
        }
        (
            Arg::Buffer {
                buffer, offset: 0, ..
            },
            _,
        ) => {
            let contents = &case.objects[buffer];
            let element = element_of(declared, contents);
            (element.to_string(), element, contents)
        }
        (&Arg::Image { object, shape, .. }, _) => {
            let contents = &case.objects[&object];
            if !matches!(contents.object, Object::Texture { shape: own, .. } if own == shape) {
                return None;
            }
            let format = shape.format().ok()?;
            let mut size = shape.size;
            if shape.target == Target::Texture1dArray.number() {
                size.swap(1, 2);
            }
            let prefix = format!("{}:{}", literal::format_name(format), sizes(size, 3));
            (prefix, Element::pixel(format), contents)
        }
        _ => return None,
    };
    // Each argument gets an object of its own, so two cannot share one that is written.
    let users = case.launch.args.iter();
    let num_users = users.filter(|it| object_of(it) == object_of(arg)).count();
    let show = |bytes: &Vec<u8>| literal::show_array(element, bytes);
    let input = format!("{prefix}:{}", show(&contents.before));
    (num_users == 1 || contents.after.is_none()).then(|| (input, contents.after.as_ref().map(show)))
}

pub fn test(case: &Case, ulp: u64) -> Result<String> {
    let refusal = |what: &str| format!("a kernel test cannot express {what}; -o can");
    let launch = &case.launch;
    let name = &case.signature.name;
    let source = case
        .standalone_source()
        .ok_or_else(|| refusal("a program that has no source, or includes a file"))?;
    if launch.globals.is_some() {
        return Err(refusal("the state of a program's variables").into());
    }
    if name.starts_with('-') || name.contains(char::is_control) {
        return Err(refusal(&format!("the name {name:?}")).into());
    }

    let mut first = shlex::try_quote(name)?.into_owned();
    if !case.options.trim().is_empty() {
        let options = case.options.replace(char::is_control, " ");
        first += &format!(" --options {}", shlex::try_quote(options.trim())?);
    }
    let ranges = [launch.global, launch.local, launch.offset];
    let [global, local, offset] = ranges.map(|range| sizes(range, launch.dimensions));
    first += &format!(" --global {global} --local {local} --offset {offset} --ulp {ulp}");

    let mut words = Vec::new();
    let mut expectations = Vec::new();
    for (index, (arg, declared)) in launch.args.iter().zip(&case.signature.args).enumerate() {
        let (input, output) = literals(case, arg, declared)
            .ok_or_else(|| refusal(&format!("argument {index} ({declared})")))?;
        words.push(input);
        expectations.extend(output.map(|values| format!("--expect {index}={values}")));
    }
    if expectations.is_empty() {
        return Err(refusal("a launch that has no output").into());
    }
    words.extend(expectations);
    Ok(format!("{}\n{source}\n", header::line(&first, &words)))
}
