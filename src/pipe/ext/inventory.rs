//! What a compiler can tell `trefoil requirements` about its shaders.

use crate::pipe::Shader;

/// The family of [`Compiler::inventory`](crate::pipe::Compiler::inventory).
pub trait ShaderInventory {
    /// Each instruction that the driver's back end has to compile.
    fn operations(&self, shader: &Shader) -> Vec<Operation>;
}

/// One instruction, without its operands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operation {
    /// In NIR: `alu`, `intrinsic`, `tex` or `call`.
    pub kind: String,
    /// Its opcode.
    pub name: String,
    /// The size of the values that it works on, or zero if there are none.
    pub bit_size: u32,
    /// How many of them it gives or stores.
    pub components: u32,
}

impl Operation {
    /// An operation with these members.
    pub fn new(kind: String, name: String, bit_size: u32, components: u32) -> Self {
        Self {
            kind,
            name,
            bit_size,
            components,
        }
    }
}
