//! The bugs that live in a shader compiler. Each is imitated by rewriting the kernel's source.

use std::sync::Arc;

use trefoil::pipe::*;

use crate::bug;

const TRUNCATING: &str = "
    #define vstore_half(x, i, p) vstore_half_rtz(x, i, p)
    #define convert_float_rte(x) convert_float_rtz(x)";

const LOWER_HALF_ONLY: &str = "
    #define sub_group_broadcast(x, i) (ulong)sub_group_broadcast((uint)(x), i)
    #define sub_group_non_uniform_broadcast(x, i) sub_group_broadcast(x, i)
    #define sub_group_shuffle(x, i) (ulong)sub_group_shuffle((uint)(x), i)
    #define sub_group_reduce_add(x) (ulong)sub_group_reduce_add((uint)(x))
    #define sub_group_scan_inclusive_add(x) (ulong)sub_group_scan_inclusive_add((uint)(x))";

fn miscompile(text: &str) -> String {
    if bug("conversions-truncate") {
        format!(
            "{TRUNCATING}\n{}",
            text.replace("(half)x", "convert_half_rtz(x)")
        )
    } else if bug("doubles-use-reciprocals") && text.contains("double") {
        text.replace("x / y", "x * (1 / y)")
            .replace("sqrt(x)", "x * (1 / sqrt(x))")
    } else if bug("subgroups-drop-upper-half") {
        format!("{LOWER_HALF_ONLY}\n{text}")
    } else if bug("urhadd-rounds-down") {
        text.replace("__trefoil_op_urhadd__", "__trefoil_op_uhadd__")
    } else {
        text.into()
    }
}

pub struct Miscompiler {
    pub screen: Arc<dyn PipeScreen>,
}

impl Compiler for Miscompiler {
    fn compile(&self, source: &Source<'_>, log: &mut String) -> Result<Spirv, String> {
        let text = miscompile(&String::from_utf8_lossy(source.text));
        let mut source = *source;
        source.text = text.as_bytes();
        self.screen.compiler().compile(&source, log)
    }

    fn validate(&self, spirv: &Spirv) -> Result<(), String> {
        self.screen.compiler().validate(spirv)
    }

    fn link(&self, objects: &[Spirv], library: bool) -> Result<Spirv, String> {
        self.screen.compiler().link(objects, library)
    }

    fn inspect(&self, spirv: &Spirv) -> Result<Module, String> {
        self.screen.compiler().inspect(spirv)
    }

    fn lower(
        &self,
        spirv: &Spirv,
        kernel: &Arc<Signature>,
        variant: &Variant,
    ) -> Result<Shader, String> {
        self.screen.compiler().lower(spirv, kernel, variant)
    }

    fn disassemble(&self, shader: &Shader) -> String {
        self.screen.compiler().disassemble(shader)
    }
}
