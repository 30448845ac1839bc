//! `trefoil layout` and `trefoil dump`: what the compiler makes of a file.

use std::path::PathBuf;

use anstream::println;

use super::drivers::Drivers;
use super::source::SourceFile;
use super::values::literal::Sizes;
use super::{Result, Verdict};
use crate::pipe::*;
use crate::settings::{DumpSettings, DumpStage, Lowerings};
use crate::{Context, Settings};

const LEGEND: &str = "\
    Each byte is a component's letter and its significance, so a little-endian int2 is \
    a0 a1 a2 a3 b0 b1 b2 b3. ss copies the sign, 00 is zero, and .. is padding.";

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Show each kernel's input blob byte by byte, and what is bound beside it
    #[command(after_help = LEGEND)]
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
        /// Any of spirv, translated (straight from spirv_to_nir), lowered (optimised) and final
        /// (what the driver gets)
        #[arg(short, long, value_delimiter = ',', default_value = "final")]
        stage: Vec<DumpStage>,
        /// Write a file for each kernel and stage into this directory
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
pub(super) struct Selection {
    #[command(flatten)]
    source: SourceFile,
    /// One kernel. By default, all of them
    kernel: Option<String>,
    /// The variant that large launches with this work-group size get. By default, the generic one
    #[arg(short, long, value_name = "SIZE")]
    local: Option<Sizes>,
}

impl Selection {
    fn compile(&self, drivers: Drivers, settings: &Settings) -> Result<Vec<Shader>> {
        let device = drivers.open(settings)?;
        let caps = device.caps();
        let context = Context::new(&[&device])?;
        let block = self.local.as_ref().map(|sizes| {
            sizes
                .padded()
                .map(|size| size.try_into().unwrap_or(u32::MAX))
        });
        if block.is_some_and(|block| {
            (0..3).any(|axis| !(1..=caps.max_block_size[axis]).contains(&block[axis]))
        }) {
            fail!(
                "a work-group has 1 to {:?} work-items along each axis",
                caps.max_block_size
            );
        }
        let mut variant = Variant::new(caps.abi);
        if let Some(block) = block {
            variant.launches = Launches::PlainBlock(block);
        } else if caps.lowerings.contains(Lowerings::BLOCK) {
            variant.launches = Launches::Block([1; 3]);
        }
        let compile = |kernel: crate::Kernel| {
            let code = kernel.core.code_on(&device.0)?;
            let compiler = device.0.screen.compiler();
            Ok(compiler.lower(&code.spirv, &code.signature, &variant)?)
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
    // The lowest `significant` bytes are the component's own, and any others are `extension`.
    let mut label = |number: usize, component: Component, significant: usize, extension: &str| {
        let letter = char::from(b'a' + (number % 26) as u8);
        for byte in 0..component.size {
            let at = match shader.layout.abi.byte_order {
                ByteOrder::Little => byte,
                ByteOrder::Big => component.size - 1 - byte,
            };
            cells[component.offset + at] = if byte < significant {
                format!("{letter}{byte}")
            } else {
                extension.into()
            };
        }
    };
    match (&slot.encoding, slot.input) {
        (Encoding::Components(components), _) => {
            for (number, &component) in components.iter().enumerate() {
                label(number, component, component.size, "");
            }
        }
        (Encoding::Extended(extension), Input::Arg(index)) => {
            let whole = Component {
                offset: 0,
                size: slot.size,
            };
            let significant = match &shader.signature.args[index].kind {
                ArgKind::Value(value) => value.size,
                _ => 0,
            };
            let extension = match extension {
                Extension::Sign => "ss",
                Extension::Zero => "00",
            };
            label(0, whole, significant, extension);
        }
        (Encoding::Extended(_), _) => unreachable!("only arguments are extended"),
        (&Encoding::Unsigned(count), _) => {
            let size = slot.size / count;
            for number in 0..count {
                let offset = number * size;
                label(number, Component { offset, size }, size, "");
            }
        }
    }
    cells
}

/// Prints sixteen cells to a row, with their meaning beside the first row.
fn print_cells(start: usize, cells: &[String], mut meaning: &str) {
    for (offset, row) in (start..).step_by(16).zip(cells.chunks(16)) {
        let line = format!("{offset:6}  {:47}  {meaning}", row.join(" "));
        println!("{}", line.trim_end());
        meaning = "";
    }
}

fn print_blob(shader: &Shader) {
    let Shader {
        signature, layout, ..
    } = shader;
    println!("kernel {}: {} bytes", signature.name, layout.size);
    let pad =
        |start: usize, end: usize| print_cells(start, &vec!["..".into(); end - start], "(padding)");
    let mut end = 0;
    for slot in &layout.slots {
        pad(end, slot.offset);
        let meaning = describe_input(signature, slot.input);
        print_cells(slot.offset, &cells(shader, slot), &meaning);
        end = slot.offset + slot.size;
    }
    pad(end, layout.size);
}

fn print_list(heading: &str, entries: impl Iterator<Item = String>) {
    let entries: Vec<String> = entries.collect();
    if !entries.is_empty() {
        println!("  {heading}: {}", entries.join(", "));
    }
}

fn print_bindings(shader: &Shader) {
    let Shader {
        signature, layout, ..
    } = shader;
    let usage = &layout.usage;
    let arg = |&index: &usize| signature.args[index].to_string();
    let global = |global: &Global| {
        describe_input(signature, global.input) + if global.written { "" } else { " (only read)" }
    };
    let sampler = |source: &SamplerSource| match source {
        SamplerSource::Arg(index) => arg(index),
        SamplerSource::Inline(sampler) => format!("{sampler:?}"),
    };
    let is_used = |index: usize| {
        layout.slot(Input::Arg(index)).is_some()
            || usage.sampler_views.contains(&index)
            || usage.images.contains(&index)
            || usage.samplers.contains(&SamplerSource::Arg(index))
    };

    print_list("set_global_binding", layout.globals.iter().map(global));
    print_list("set_sampler_views", usage.sampler_views.iter().map(arg));
    print_list("set_shader_images", usage.images.iter().map(arg));
    print_list("bind_sampler_states", usage.samplers.iter().map(sampler));
    if shader.shared_size != 0 {
        println!("  static shared memory: {} bytes", shader.shared_size);
    }
    let unused = (0..signature.args.len()).filter(|&index| !is_used(index));
    print_list("never read", unused.map(|index| arg(&index)));
}

impl Command {
    pub fn run(self, drivers: Drivers) -> Result<Verdict> {
        let (Self::Layout { selection, .. } | Self::Dump { selection, .. }) = &self;
        let mut settings = Drivers::settings(selection.source.choice.driver.as_deref())?;
        match &self {
            Self::Layout { abi, .. } => {
                if let Some(abi) = abi {
                    settings.swap = false;
                    settings.widen32 = false;
                    settings = settings
                        .with("TREFOIL_ABI", abi)
                        .map_err(|error| error.to_string().replace("TREFOIL_ABI=", "--abi "))?;
                }
                for shader in selection.compile(drivers, &settings)? {
                    print_blob(&shader);
                    print_bindings(&shader);
                }
            }
            Self::Dump { stage, output, .. } => {
                if let Some(directory) = output {
                    std::fs::create_dir_all(directory).map_err(super::about(directory))?;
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
        Ok(Verdict::Pass)
    }
}
