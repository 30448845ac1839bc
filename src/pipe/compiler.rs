//! From source text to something that `create_compute_state` takes.

use std::any::Any;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Abi, Features, Layout, Signature, Spirv};

/// One OpenCL C translation unit.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Source<'a> {
    /// The text, with no NUL in it.
    pub text: &'a [u8],
    /// Headers that `#include` finds by name, before it looks on disk.
    pub headers: &'a [(String, Arc<[u8]>)],
    /// Options in the form that clang takes, the device's own macros among them.
    pub options: &'a [String],
    /// The optional parts of the language to allow.
    pub features: Features,
}

impl<'a> Source<'a> {
    /// Text with no headers, no options, and no optional feature but 64-bit integers.
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            headers: &[],
            options: &[],
            features: Features::INT64,
        }
    }
}

/// What a linked program holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Module {
    /// Its kernels.
    pub kernels: Vec<Arc<Signature>>,
    /// The first contents of its global variables, which all its kernels share.
    pub globals: Vec<u8>,
    /// Where `globals` holds an offset into itself, as wide as an address, which is to become one.
    pub global_pointers: Vec<usize>,
}

/// One way of compiling a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Variant {
    /// The ABI of its blob, which `TREFOIL_ABI` may have changed from the driver's own.
    pub abi: Abi,
    /// The launches that it has to serve.
    pub launches: Launches,
}

/// What a [`Variant`] may assume about its launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Launches {
    /// All work-groups are full.
    Uniform,
    /// The last work-groups of a range may be smaller. They come in launches of their own, with
    /// their size as the block. It is used only with [`Features::NON_UNIFORM_GROUPS`].
    NonUniform,
    /// All work-groups have this size.
    Block([u32; 3]),
    /// They have this size, and the range has no offset, has ids below 2^31, and is not split.
    PlainBlock([u32; 3]),
}

impl Variant {
    /// The generic variant, which serves any launch of full work-groups.
    pub fn new(abi: Abi) -> Self {
        let launches = Launches::Uniform;
        Self { abi, launches }
    }

    /// The work-group size, if every launch has the same one.
    pub fn block(&self) -> Option<[u32; 3]> {
        match self.launches {
            Launches::Uniform | Launches::NonUniform => None,
            Launches::Block(block) | Launches::PlainBlock(block) => Some(block),
        }
    }
}

/// One `printf` call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrintfFormat {
    /// The format and then any literal string arguments, each with its NUL. Such an argument is
    /// passed as its offset here. The format is empty if the kernel passes it as a first argument.
    pub strings: Vec<u8>,
    /// The size of each argument, or 0 for a string that is passed as a dword with its length and
    /// then its bytes.
    pub arg_sizes: Vec<usize>,
}

/// A compiled kernel variant.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shader {
    /// The kernel that it was compiled from.
    pub signature: Arc<Signature>,
    /// Where it finds its inputs.
    pub layout: Layout,
    /// The bytes of its own `local` variables.
    pub shared_size: u32,
    /// What [`Input::ConstantData`](super::Input::ConstantData) points to.
    pub constant_data: Vec<u8>,
    /// The formats that records in the printf buffer refer to, counting from 1.
    pub printf_formats: Vec<PrintfFormat>,
    /// The code, in whatever form the driver's contexts take.
    pub code: Vec<u8>,
}

impl Shader {
    /// A shader with no `local` variables, constant data or `printf`.
    pub fn new(signature: Arc<Signature>, layout: Layout, code: Vec<u8>) -> Self {
        Self {
            signature,
            layout,
            shared_size: 0,
            constant_data: Vec::new(),
            printf_formats: Vec::new(),
            code,
        }
    }
}

/// A device's compiler. Each error is text for the build log. Any thread may use it at any time.
pub trait Compiler: Any + Send + Sync {
    /// Compiles OpenCL C, adding any warnings to `log`.
    fn compile(&self, source: &Source<'_>, log: &mut String) -> Result<Spirv, String>;

    /// Checks a module that came from the application.
    fn validate(&self, spirv: &Spirv) -> Result<(), String>;

    /// Links modules. Only a library may leave imports unresolved.
    fn link(&self, objects: &[Spirv], library: bool) -> Result<Spirv, String>;

    /// Describes a linked module, or says why the device cannot run it.
    fn inspect(&self, spirv: &Spirv) -> Result<Module, String>;

    /// Compiles one of the kernels that [`Self::inspect`] found.
    fn lower(
        &self,
        spirv: &Spirv,
        kernel: &Arc<Signature>,
        variant: &Variant,
    ) -> Result<Shader, String>;

    /// A shader's code as readable text.
    fn disassemble(&self, shader: &Shader) -> String;
}
