//! Rewriting a linked module into one that `spirv_to_nir` translates correctly.
//!
//! The result is only for `spirv_to_nir`, and need not be valid SPIR-V. Binaries hold the original.

mod addresses;
mod atomics;
mod collectives;
mod constants;
pub(super) mod exports;
mod globals;
pub(super) mod legacy;
mod limits;
mod math;
mod work_items;

pub(super) use limits::check_nesting;

use crate::pipe::Module;
use crate::spirv::editor::Editor;
use crate::spirv::Spirv;

const LIBRARY: &str = include_str!("library.cl");

/// What the rewriting has to know about a device.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub address_bits: u32,
    pub max_threads_per_block: u32,
    /// Whether its `ffma` of doubles rounds once.
    pub fuses_doubles: bool,
}

/// The names by which NIR's passes know a variable, as `include/trefoil/nir.h` has them.
pub(super) const NAME_GLOBAL_AT: &str = "trefoil: global at ";
pub(super) const NAME_ENQUEUED: &str = "trefoil: enqueued";
pub(super) const NAME_OWN_SUBGROUP: &str = "trefoil: own sub-group";

/// Gives the new module, and a description of it that lacks only the kernels.
///
/// `link` compiles OpenCL C and links it to a module. It is called only if the module needs a
/// function of `library.cl`.
pub(super) fn for_translation(
    spirv: &Spirv,
    target: Target,
    link: impl FnOnce(Spirv, &str) -> Result<Spirv, String>,
) -> Result<(Spirv, Module), String> {
    check_nesting(spirv)?;
    let (mut editor, address_size) = (Editor::new(spirv), u64::from(target.address_bits) / 8);
    atomics::fixup_ordering(&mut editor);
    collectives::lower(&mut editor, target.max_threads_per_block);
    constants::fold_sizes(&mut editor, address_size);
    math::fixup(&mut editor, target.fuses_doubles);
    let mut spirv = editor.finish();
    if !editor.wanted.is_empty() {
        let definitions = editor
            .wanted
            .iter()
            .map(|(definition, (name, _))| definition.replace('@', name) + "\n");
        spirv = link(
            spirv,
            &[LIBRARY.into()]
                .into_iter()
                .chain(definitions)
                .collect::<String>(),
        )?;
    }

    // The linker would not take what these leave.
    let mut editor = Editor::new(&spirv);
    work_items::fixup(&mut editor);
    let addressing = addresses::remove(&mut editor);
    let module = globals::lay_out(&mut editor, &addressing, address_size)?;
    let spirv = editor.finish();
    limits::check_sizes(&Editor::new(&spirv), address_size)?;
    Ok((spirv, module))
}
