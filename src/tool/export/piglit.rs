//! A case as a `program_test` of piglit's, which takes source, plain values and whole buffers.

use std::fmt::Write;

use crate::capture::Arg;
use crate::tool::replay::case::Case;
use crate::tool::values::element::{Class, Element};
use crate::tool::Result;

fn values(element: Element, bytes: &[u8]) -> String {
    let scalars = bytes
        .chunks_exact(element.stride())
        .flat_map(|one| element.components(one));
    let text = |bytes| match (element.scalar.class, element.scalar.size) {
        // piglit reads a double and truncates it to a half, so only the exact value will do.
        (Class::Float, 2) => format!("{:?}", element.scalar.to_f64(bytes)),
        _ => element.scalar.show(bytes),
    };
    let texts = Vec::from_iter(scalars.map(|scalar| text(scalar).to_lowercase()));
    texts
        .chunks(16)
        .map(|row| row.join(" "))
        .collect::<Vec<_>>()
        .join(" \\\n    ")
}

pub fn test(case: &Case, ulp: u64) -> Result<String> {
    let refusal = |what: &str| format!("piglit cannot express {what}; --c can");
    let launch = &case.launch;
    let name = &case.signature.name;
    let source = case
        .standalone_source()
        .ok_or_else(|| refusal("a program that has no source, or includes a file"))?;
    if launch.globals.is_some() {
        return Err(refusal("the state of a program's variables").into());
    }
    // They would end the comment that holds the test, or start one within it.
    if [name, &case.options]
        .iter()
        .any(|text| text.contains("*/") || text.contains('#'))
    {
        return Err(refusal("a name or build options with */ or # in them").into());
    }

    if source.contains("!*/") {
        return Err(refusal("a source with !*/ in it").into());
    }

    let mut text = format!("/*!\n[config]\nname: {name}\n");
    if !case.options.trim().is_empty() {
        writeln!(text, "build_options: {}", case.options.replace('\n', " "))?;
    }
    writeln!(
        text,
        "\n[test]\nname: {name}\nkernel_name: {name}\ndimensions: {}",
        launch.dimensions
    )?;
    for (key, [x, y, z]) in [
        ("global_size", launch.global),
        ("local_size", launch.local),
        ("global_offset", launch.offset),
    ] {
        writeln!(text, "{key}: {x} {y} {z}")?;
    }
    for (index, (arg, declared)) in launch.args.iter().zip(&case.signature.args).enumerate() {
        let is_alone = |id| {
            launch
                .args
                .iter()
                .filter(|other| matches!(other, Arg::Buffer { buffer, .. } if *buffer == id))
                .count()
                == 1
        };
        match (arg, Element::named(&declared.type_name)) {
            (Arg::Value(bytes), Some(element)) => {
                writeln!(text, "arg_in: {index} {element} {}", values(element, bytes))?
            }
            (Arg::Null, _) => writeln!(text, "arg_in: {index} buffer uchar[1] NULL")?,
            (
                &Arg::Buffer {
                    buffer, offset: 0, ..
                },
                Some(element),
            ) if is_alone(buffer) && case.objects[&buffer].before.len() % element.stride() == 0 => {
                let contents = &case.objects[&buffer];
                let buffer_type = format!(
                    "{index} buffer {element}[{}]",
                    contents.before.len() / element.stride()
                );
                writeln!(
                    text,
                    "arg_in: {buffer_type} {}",
                    values(element, &contents.before)
                )?;
                if let Some(after) = &contents.after {
                    let tolerance = if element.scalar.class == Class::Float {
                        format!(" tolerance {ulp} ulp")
                    } else {
                        String::new()
                    };
                    writeln!(
                        text,
                        "arg_out: {buffer_type} {}{tolerance}",
                        values(element, after)
                    )?;
                }
            }
            _ => return Err(refusal(&format!("argument {index} ({declared})")).into()),
        }
    }
    Ok(format!("{text}!*/\n\n{source}\n"))
}
