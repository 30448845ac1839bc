//! Calls to the functions of OpenCL C in this directory, which are compiled and linked in
//! afterwards.

use std::collections::BTreeMap;

use crate::spirv::{Editor, Op};

const SOURCE: &str = concat!(
    include_str!("common.cl"),
    include_str!("collectives.cl"),
    include_str!("elementary.cl"),
    include_str!("exact.cl"),
    include_str!("special.cl"),
);

/// The functions that a module calls.
#[derive(Default)]
pub(super) struct Library {
    imports: BTreeMap<Recipe, Import>,
}

/// How a function is defined: by `macro_name(the function's name, arguments)`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Recipe {
    pub macro_name: &'static str,
    pub arguments: String,
}

struct Import {
    name: String,
    function: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Argument {
    pub type_id: u32,
    pub value: u32,
}

impl Library {
    /// Emits a call, and returns its result.
    pub fn call(
        &mut self,
        editor: &mut Editor<'_>,
        recipe: &Recipe,
        return_type: u32,
        arguments: &[Argument],
    ) -> u32 {
        let name = format!("__trefoil_{}", self.imports.len());
        let import = self.imports.entry(recipe.clone()).or_insert_with(|| {
            let types: Vec<u32> = arguments.iter().map(|argument| argument.type_id).collect();
            let function = editor.import_function(&name, return_type, &types);
            Import { name, function }
        });
        let mut operands = vec![import.function];
        operands.extend(arguments.iter().map(|argument| argument.value));
        editor.emit(Op::FunctionCall, return_type, &operands)
    }

    /// The OpenCL C that defines every function that was called. None if there was no call.
    pub fn source(&self) -> Option<String> {
        if self.imports.is_empty() {
            return None;
        }
        let mut source = SOURCE.to_string();
        for (recipe, import) in &self.imports {
            source += &format!(
                "{}({}, {})\n",
                recipe.macro_name, import.name, recipe.arguments
            );
        }
        Some(source)
    }
}
