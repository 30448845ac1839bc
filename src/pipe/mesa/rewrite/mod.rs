//! Rewriting a linked module into one that `spirv_to_nir` translates correctly.
//!
//! The result is only for `spirv_to_nir`, and need not be valid SPIR-V. Binaries hold the original.

mod editor;
mod math;

use editor::Editor;

use crate::pipe::Spirv;

const LIBRARY: &str = include_str!("library.cl");

/// What the rewriting has to know about a device.
#[derive(Clone, Copy)]
pub(super) struct Target {
    /// Whether its `ffma` of doubles rounds once.
    pub fuses_doubles: bool,
}

/// `link` compiles OpenCL C and links it to a module. It is called only if the module needs a
/// function of `library.cl`.
pub(super) fn for_translation(
    spirv: &Spirv,
    target: Target,
    link: impl FnOnce(Spirv, &str) -> Result<Spirv, String>,
) -> Result<Spirv, String> {
    let mut editor = Editor::new(spirv);
    math::mend(&mut editor, target.fuses_doubles);
    if editor.wanted.is_empty() {
        return Ok(editor.finish());
    }
    let definitions = editor.wanted.iter().map(|(definition, (name, _))| definition.replace('@', name) + "\n");
    link(editor.finish(), &[LIBRARY.into()].into_iter().chain(definitions).collect::<String>())
}
