//! `trefoil layout` and `trefoil dump`: what the compiler makes of a file.

use std::path::PathBuf;

use anstream::println;

use super::drivers::Drivers;
use super::literal::Sizes;
use super::source::Source;
use super::{Result, Verdict};
use crate::pipe::*;
use crate::settings::{DumpSettings, DumpStage};
use crate::{Context, Settings};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Show each kernel's input blob byte by byte, and what is bound beside it
    #[command(
        after_help = "Each byte is a component's letter and its significance, so a little-endian int2 is \
        a0 a1 a2 a3 b0 b1 b2 b3. ss copies the sign, 00 is zero, and .. is padding."
    )]
    Layout {
        #[command(flatten)]
        selection: Selection,
        /// native, widen32, swap, or the last two together. By default, TREFOIL_ABI
        #[arg(long)]
        abi: Option<String>,
    },
    /// Print each kernel's SPIR-V or NIR
    Dump {
        #[command(flatten)]
        selection: Selection,
        /// Any of spirv, translated (straight from spirv_to_nir), lowered (optimised) and final (what the driver gets)
        #[arg(short, long, value_delimiter = ',', default_value = "final")]
        stage: Vec<DumpStage>,
        /// Write a file for each kernel and stage into this folder
        #[arg(short, long, value_name = "FOLDER")]
        output: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
pub(super) struct Selection {
    #[command(flatten)]
    source: Source,
    /// One kernel. By default, all of them
    kernel: Option<String>,
    /// The variant that large launches with this group size get. By default, the generic one
    #[arg(short, long, value_name = "SIZE")]
    local: Option<Sizes>,
}

impl Selection {
    fn compile(&self, drivers: Drivers, settings: &Settings) -> Result<Vec<Shader>> {
        let device = drivers.open(settings)?;
        let (caps, context) = (device.caps(), Context::new(&[&device])?);
        let block = self.local.as_ref().map(|sizes| {
            sizes
                .padded()
                .map(|size| size.try_into().unwrap_or(u32::MAX))
        });
        if block.is_some_and(|block| {
            (0..3).any(|axis| !(1..=caps.max_block_size[axis]).contains(&block[axis]))
        }) {
            fail!(
                "a group has 1 to {:?} items along each axis",
                caps.max_block_size
            );
        }
        let compile = |kernel: crate::Kernel| {
            let code = kernel.core.code_on(&device.0)?;
            Ok(device.0.screen.compiler().lower(
                &code.spirv,
                &code.signature,
                &Variant {
                    abi: caps.abi,
                    block,
                    non_uniform: false,
                },
            )?)
        };
        self.source
            .kernels(&context, self.kernel.as_deref())?
            .into_iter()
            .map(compile)
            .collect()
    }
}

/// What each byte of a slot holds.
fn cells(shader: &Shader, slot: &Slot) -> Vec<String> {
    let mut cells = vec!["..".to_string(); slot.size];
    let mut place = |number: usize, Component { offset, size }, own: usize, rest: &str| {
        let letter = char::from(b'a' + (number % 26) as u8);
        for byte in 0..size {
            let at = if shader.layout.abi.byte_order == ByteOrder::Little {
                byte
            } else {
                size - 1 - byte
            };
            cells[offset + at] = if byte < own {
                format!("{letter}{byte}")
            } else {
                rest.into()
            };
        }
    };
    match (&slot.encoding, slot.input) {
        (Encoding::Components(parts), _) => parts
            .iter()
            .enumerate()
            .for_each(|(n, &part)| place(n, part, part.size, "")),
        (&Encoding::Extended(extension), Input::Arg(index)) => {
            let own = if let ArgKind::Value(value) = &shader.signature.args[index].kind {
                value.size
            } else {
                0
            };
            place(
                0,
                Component {
                    offset: 0,
                    size: slot.size,
                },
                own,
                if extension == Extension::Sign {
                    "ss"
                } else {
                    "00"
                },
            );
        }
        (Encoding::Extended(_), _) => unreachable!("only arguments are extended"),
        (&Encoding::Unsigned(count), _) => {
            let size = slot.size / count;
            (0..count).for_each(|n| {
                place(
                    n,
                    Component {
                        offset: n * size,
                        size,
                    },
                    size,
                    "",
                )
            });
        }
    }
    cells
}

fn print_layout(shader: &Shader) {
    let Shader {
        signature, layout, ..
    } = shader;
    println!("kernel {}: {} bytes", signature.name, layout.size);
    let print = |start: usize, cells: Vec<String>, mut meaning: String| {
        for (offset, row) in (start..).step_by(16).zip(cells.chunks(16)) {
            println!(
                "{}",
                format!(
                    "{offset:6}  {:47}  {}",
                    row.join(" "),
                    std::mem::take(&mut meaning)
                )
                .trim_end()
            );
        }
    };
    let pad =
        |start: usize, end: usize| print(start, vec!["..".into(); end - start], "(padding)".into());
    let mut end = 0;
    for slot in &layout.slots {
        pad(end, slot.offset);
        print(
            slot.offset,
            cells(shader, slot),
            describe_input(signature, slot.input),
        );
        end = slot.offset + slot.size;
    }
    pad(end, layout.size);

    let (usage, arg) = (&layout.usage, |&index: &usize| {
        signature.args[index].to_string()
    });
    let global = |global: &Global| {
        describe_input(signature, global.input) + if global.written { "" } else { " (only read)" }
    };
    let sampler = |source: &SamplerSource| match source {
        SamplerSource::Arg(index) => arg(index),
        SamplerSource::Inline(sampler) => format!("{sampler:?}"),
    };
    let is_used = |index: &usize| {
        layout.slot(Input::Arg(*index)).is_some()
            || usage
                .sampler_views
                .iter()
                .chain(&usage.images)
                .any(|used| used == index)
            || usage.samplers.contains(&SamplerSource::Arg(*index))
    };
    let lists: [(&str, Vec<String>); 6] = [
        (
            "set_global_binding",
            layout.globals.iter().map(global).collect(),
        ),
        (
            "set_sampler_views",
            usage.sampler_views.iter().map(arg).collect(),
        ),
        ("set_shader_images", usage.images.iter().map(arg).collect()),
        (
            "bind_sampler_states",
            usage.samplers.iter().map(sampler).collect(),
        ),
        (
            "static shared memory",
            (shader.shared_size != 0)
                .then(|| format!("{} bytes", shader.shared_size))
                .into_iter()
                .collect(),
        ),
        (
            "never read",
            (0..signature.args.len())
                .filter(|index| !is_used(index))
                .map(|index| arg(&index))
                .collect(),
        ),
    ];
    lists
        .iter()
        .filter(|list| !list.1.is_empty())
        .for_each(|(what, items)| println!("  {what}: {}", items.join(", ")));
}

impl Command {
    pub fn run(self, drivers: Drivers) -> Result<Verdict> {
        let (Self::Layout { selection, .. } | Self::Dump { selection, .. }) = &self;
        let mut settings = Drivers::settings(selection.source.choice.driver.as_deref())?;
        match &self {
            Self::Layout { abi, .. } => {
                if let Some(abi) = abi {
                    (settings.swap, settings.widen32) = (false, false);
                    settings = settings
                        .with("TREFOIL_ABI", abi)
                        .map_err(|error| error.to_string().replace("TREFOIL_ABI=", "--abi "))?;
                }
                selection
                    .compile(drivers, &settings)?
                    .iter()
                    .for_each(print_layout);
            }
            Self::Dump { stage, output, .. } => {
                if let Some(folder) = output {
                    std::fs::create_dir_all(folder).map_err(super::about(folder))?;
                }
                settings.dump = DumpSettings {
                    stages: stage.clone(),
                    kernels: Vec::new(),
                    folder: output.clone(),
                    to_stdout: true,
                };
                selection.compile(drivers, &settings)?;
            }
        }
        Ok(Verdict::Good)
    }
}
