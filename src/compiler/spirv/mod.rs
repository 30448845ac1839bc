//! Rewriting a linked module into one that `spirv_to_nir` translates correctly.
//!
//! The result is only for `spirv_to_nir`, and need not be valid SPIR-V. Binaries hold the original.

mod addresses;
mod atomics;
pub(super) mod clocks;
mod collectives;
mod constructors;
mod globals;
pub(super) mod hints;
pub(super) mod host_strings;
pub(super) mod interfaces;
pub(super) mod legacy;
mod library;
mod limits;
mod math;
pub(super) mod own_names;
mod printf;
mod size_of;
mod slices;
mod switches;
mod tables;
mod work_items;

pub(super) use limits::check_nesting;
pub(super) use math::Arithmetic;
pub(super) use slices::Slices;

use crate::pipe::Module;
use crate::spirv::{Definitions, Editor, Spirv};
use library::Library;

/// What the rewriting has to know about a device.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub address_bits: u32,
    pub max_threads_per_block: u32,
    pub arithmetic: Arithmetic,
}

/// The names by which NIR's passes know a variable, as `include/trefoil/nir.h` has them.
const NAME_GLOBAL_AT: &str = "trefoil: global at ";
const NAME_TABLE: &str = "trefoil: table ";
const NAME_ENQUEUED: &str = "trefoil: enqueued";
const NAME_PRINTF: &str = "trefoil: printf";
const NAME_OWN_SUBGROUP: &str = "trefoil: own sub-group";

/// Returns the new module, and a description of it that lacks only the kernels.
///
/// `link` compiles OpenCL C and links it to a module. It is called only if the module needs a
/// function of the `library`.
pub(super) fn for_translation(
    spirv: &Spirv,
    target: Target,
    link: impl FnOnce(Spirv, &str) -> Result<Spirv, String>,
) -> Result<(Spirv, Module), String> {
    check_nesting(spirv)?;
    constructors::refuse(spirv)?;
    let address_size = u64::from(target.address_bits) / 8;

    let definitions = Definitions::new(spirv);
    let mut editor = Editor::new(&definitions);
    let mut library = Library::default();
    atomics::fixup_ordering(&mut editor);
    clocks::widen_scopes(&mut editor);
    collectives::lower(&mut editor, &mut library, target.max_threads_per_block);
    switches::balance(&mut editor);
    size_of::lower(&mut editor, address_size);
    math::fixup(&mut editor, &mut library, target.arithmetic);
    let mut spirv = editor.finish();
    if let Some(source) = library.source() {
        spirv = link(spirv, &source)?;
    }

    // This changes instructions whose operands the passes below change too.
    let spirv = {
        let definitions = Definitions::new(&spirv);
        let mut editor = Editor::new(&definitions);
        printf::lower(&mut editor);
        editor.finish()
    };

    // The linker would not take what these passes leave.
    let definitions = Definitions::new(&spirv);
    let mut editor = Editor::new(&definitions);
    printf::remove_linkage_capability(&mut editor);
    work_items::fixup(&mut editor);
    let addressing = addresses::lower(&mut editor);
    let module = globals::lay_out(&mut editor, &addressing, address_size)?;
    let spirv = editor.finish();
    limits::check_sizes(&spirv, address_size)?;

    let definitions = Definitions::new(&spirv);
    let mut editor = Editor::new(&definitions);
    tables::pack(&mut editor, address_size);
    Ok((editor.finish(), module))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_variables_are_those_that_nir_looks_for() {
        let header = include_str!("../../../include/trefoil/nir.h");
        let defined: Vec<_> = header
            .lines()
            .filter_map(|line| line.strip_prefix("#define TREFOIL_NAME_")?.split_once(' '))
            .map(|(name, value)| (name, value.trim().trim_matches('"')))
            .collect();
        let ours = [
            ("GLOBAL_AT", NAME_GLOBAL_AT),
            ("TABLE", NAME_TABLE),
            ("ENQUEUED", NAME_ENQUEUED),
            ("PRINTF", NAME_PRINTF),
            ("OWN_SUBGROUP", NAME_OWN_SUBGROUP),
        ];
        assert!(
            ours.iter().all(|name| defined.contains(name)),
            "{defined:?}"
        );
    }
}
