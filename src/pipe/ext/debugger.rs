//! What a compiler can do to find the instruction that a driver gets wrong.
//!
//! `include/trefoil/debugger.h` has the method. This family is Trefoil's own, and may change.

#![cfg_attr(
    not(all(feature = "mesa", feature = "tool")),
    allow(dead_code, reason = "it joins Mesa's compiler to the command")
)]

use serde::{Deserialize, Serialize};

use crate::pipe::{GridInfo, PipeResult, Shader};

/// The family of [`Compiler::debugger`](crate::pipe::Compiler::debugger).
pub(crate) trait ShaderDebugger {
    /// `None` unless there is such an opcode, and it works on each component by itself.
    fn opcode(&self, name: &str) -> Option<Box<dyn Opcode>>;

    /// The code of a kernel that does nothing.
    fn blank(&self) -> PipeResult<Vec<u8>>;

    /// Takes a shader that was compiled with `Settings::defers_finalize`.
    fn specimen(&self, shader: &Shader, launch: Launch) -> PipeResult<Box<dyn Specimen>>;

    /// Has the driver skip its pass of this name from now on, or none. The process must have
    /// started with [`ROOM_TO_SKIP`] in its environment.
    fn skip_pass(&self, name: &str);

    /// Has the driver print to standard output each pass's name, and then the shader if it changed.
    /// Gives false if this build cannot.
    fn print_passes(&self, is_on: bool) -> bool;
}

/// A variable, and the length of a value that names no pass.
pub(crate) const ROOM_TO_SKIP: (&str, usize) = ("NIR_SKIP", 128);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ValueKind {
    Integer,
    Float,
    Boolean,
}

#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub kind: ValueKind,
    /// `None` if it is the instruction's.
    pub bit_size: Option<u32>,
}

pub(crate) trait Opcode {
    fn inputs(&self) -> Vec<Operand>;

    fn output(&self) -> Operand;

    /// The name of a function of OpenCL C whose calls become this opcode. See `opcode_calls.c`.
    fn function(&self, suffix: &str) -> String;

    /// Gives the right result if `actual` is not one that a driver may give.
    fn refute(&self, bit_size: u32, inputs: [u64; 4], actual: u64) -> Option<u64>;
}

pub(crate) struct Memory {
    pub address: u64,
    pub bytes: Vec<u8>,
}

/// One launch, as a kernel sees it.
pub(crate) struct Launch {
    pub info: GridInfo,
    pub subgroup_size: u32,
    pub shared_size: u32,
    pub blob: Vec<u8>,
    pub buffers: Vec<Memory>,
    /// The address of the buffer that each of the layout's globals points into.
    pub slots: Vec<u64>,
    /// One more buffer, which is bound after those.
    pub workspace: std::ops::Range<u64>,
}

/// What the driver is to run, from the launch's own inputs.
pub(crate) struct Trial<'a> {
    pub code: Vec<u8>,
    pub block: [u32; 3],
    pub grid: [u32; 3],
    /// What the workspace starts with. The trace follows it.
    pub table: &'a [u8],
    pub trace_size: u32,
}

pub(crate) struct Results {
    pub subgroup_size: u32,
    pub trace: Vec<u8>,
    /// In the order of [`Launch::buffers`].
    pub buffers: Vec<Vec<u8>>,
}

/// What an instruction is to a reducer.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    Other,
    Value,
    Condition,
    Effect,
}

/// Numbers are instructions' positions. `enum trefoil_edit_kind` describes each.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Edit {
    OneWorkgroup,
    Flatten,
    Isolate { at: u32, depth: u32, masked: bool },
    Keep(u32),
    Remove(u32),
    Decide(u32, bool),
    Freeze(u32),
    Cut(u32),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Suspect {
    pub position: u32,
    /// Its opcode or intrinsic.
    pub name: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Finding {
    Right,
    Wrong {
        suspect: Option<Suspect>,
        text: String,
    },
    /// Why there is nothing to judge by.
    Undefined(String),
}

/// A kernel with one launch of it.
pub(crate) trait Specimen {
    fn roles(&self) -> Vec<Role>;

    fn text(&mut self) -> String;

    /// Whether a run has met a data race.
    fn has_race(&self) -> bool;

    /// Runs it with no driver.
    fn rehearse(&mut self) -> Finding;

    /// Has `driver` run it, and judges each value. A sparse trace disturbs its code less.
    fn examine(
        &mut self,
        sparse: bool,
        driver: &mut dyn FnMut(Trial<'_>) -> PipeResult<Results>,
    ) -> PipeResult<Finding>;

    /// `None` if the edits cannot be made. They take values from where the last run stopped.
    fn edited(&mut self, edits: &[Edit]) -> Option<Box<dyn Specimen>>;
}
