//! Some commands of a capture as text, after the objects that they use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::capture::{Arg, Corner, HostTransfer, Id, ImageDesc, Numbered, Object, Record};
use crate::pipe::{Addressing, Target};
use crate::tool::capture::info::{open, sizes};
use crate::tool::values::literal::format_name;
use crate::tool::{indented, Result};

/// At most so many commands from the end are shown.
const SHOWN: usize = 40;

fn shape(shape: &ImageDesc) -> Result<String> {
    let (target, format) = (
        Target::numbered(shape.target)?,
        format_name(shape.format()?),
    );
    Ok(format!("{target:?} of {} {format}", sizes(shape.size, 3)))
}

fn extent(extent: [u64; 3]) -> String {
    let dimensions = if extent[1..] == [1, 1] { 1 } else { 3 };
    format!("{} bytes", sizes(extent, dimensions))
}

fn pitches(strides: [u64; 2]) -> String {
    match strides {
        [0, 0] => String::new(),
        _ => format!(" with pitches {strides:?}"),
    }
}

fn corner(corner: Corner) -> String {
    match corner {
        Corner::Bytes {
            buffer,
            offset,
            strides,
        } => {
            format!("buffer{buffer} at {offset}{}", pitches(strides))
        }
        Corner::Pixels { texture, origin } => format!("image{texture} at {origin:?}"),
    }
}

fn argument(arg: &Arg) -> Result<String> {
    Ok(match *arg {
        Arg::Value(ref bytes) => format!("{bytes:02x?}"),
        Arg::Null => "null".into(),
        Arg::Buffer {
            buffer, offset: 0, ..
        } => format!("buffer{buffer}"),
        Arg::Buffer { buffer, offset, .. } => format!("buffer{buffer} + {offset}"),
        Arg::Image {
            object,
            shape: view,
            row_stride: 0,
            ..
        } => {
            format!("image{object} as {}", format_name(view.format()?))
        }
        Arg::Image {
            object,
            shape: view,
            offset,
            row_stride,
        } => {
            format!(
                "buffer{object} + {offset} as {} with pitch {row_stride}",
                shape(&view)?
            )
        }
        Arg::Local(size) => format!("{size} local bytes"),
        Arg::Sampler {
            normalized,
            addressing,
            linear,
        } => format!(
            "{}{} {:?}",
            if linear { "linear" } else { "nearest" },
            if normalized { " normalized" } else { "" },
            Addressing::numbered(addressing)?
        ),
    })
}

fn command(record: &Record, kernels: &BTreeMap<Id, String>) -> Result<String> {
    let host = |it: &HostTransfer| format!("the host{}", pitches(it.host_strides));
    Ok(match *record {
        Record::Write(ref it) => {
            format!(
                "write {} from {} to {}",
                extent(it.extent),
                host(it),
                corner(it.at)
            )
        }
        Record::Expect(ref it) => {
            format!(
                "read {} from {} to {}",
                extent(it.extent),
                corner(it.at),
                host(it)
            )
        }
        Record::Copy {
            from,
            to,
            extent: size,
        } => {
            format!(
                "copy {} from {} to {}",
                extent(size),
                corner(from),
                corner(to)
            )
        }
        Record::Fill {
            to,
            extent: size,
            ref pattern,
        } => {
            format!(
                "fill {} of {} with {pattern:02x?}",
                extent(size),
                corner(to)
            )
        }
        Record::Launch(ref launch) => {
            let args = launch
                .args
                .iter()
                .map(argument)
                .collect::<Result<Vec<_>>>()?;
            format!(
                "launch {}, {}({}) over {} in work-groups of {}",
                launch.number,
                kernels
                    .get(&launch.kernel)
                    .map_or("(undefined)", String::as_str),
                args.join(", "),
                sizes(launch.global, launch.dimensions),
                sizes(launch.local, launch.dimensions)
            )
        }
        _ => unreachable!("there are no other commands"),
    })
}

/// `commands` are numbered from 1.
pub fn list(file: &Path, commands: &BTreeSet<usize>) -> Result<String> {
    let shown = BTreeSet::from_iter(commands.iter().rev().take(SHOWN).copied());
    let mut reader = open(file)?;
    let mut objects = BTreeMap::new();
    let mut kernels = BTreeMap::new();
    let mut used = BTreeSet::new();
    let mut lines = Vec::new();
    let mut number = 0;
    while let Some(record) = reader.next()? {
        number += usize::from(record.is_command());
        match record {
            Record::Object { id, kind } => _ = objects.insert(id, kind),
            Record::Kernel { id, name, .. } => _ = kernels.insert(id, name),
            _ if record.is_command() && shown.contains(&number) => {
                used.extend(record.objects());
                let position = commands.len() - shown.len() + lines.len() + 1;
                lines.push(format!("{position}. {}", command(&record, &kernels)?));
            }
            _ => {}
        }
    }

    let mut text = String::new();
    for (id, object) in objects.iter().filter(|(id, _)| used.contains(*id)) {
        text += &match object {
            Object::Buffer { size } => format!("buffer{id}: {size} bytes\n"),
            Object::Globals { size, .. } => format!("buffer{id}: {size} bytes of variables\n"),
            Object::Texture { shape: own, .. } => format!("image{id}: {}\n", shape(own)?),
        };
    }
    Ok(indented(&(text + &lines.join("\n")), 4))
}
