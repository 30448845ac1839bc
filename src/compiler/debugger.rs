//! What `trefoil reduce` needs of NIR, over `include/trefoil/instrument.h`.
//!
//! Only the command calls this, so the linker leaves it out of the library that applications load.

use std::collections::HashSet;
use std::ffi::{c_char, CStr};
use std::ptr::{self, NonNull};
use std::rc::Rc;
use std::sync::Arc;

use mesa_sys as sys;
use serde::{Deserialize, Serialize};

use super::mesa::MesaCompiler;
use super::nir::from_nir;
use super::target::Target;
use crate::interpreter::{self, Launch, Machine, Operation};
use crate::pipe::mesa::{shader, slice, string};
use crate::pipe::{Compiler, PipeResult, Shader};
use crate::settings::Settings;

/// An opcode at one size, and how the name of a function of OpenCL C has to start for its calls to
/// become that opcode. See `opcode_calls.c`.
pub(crate) fn find_opcode(name: &str, bit_size: u32) -> Option<(Operation, String)> {
    let prefix = CStr::from_bytes_with_nul(sys::TREFOIL_NAME_OPCODE).ok()?;
    let function = format!("{}{name}__{bit_size}", prefix.to_string_lossy());
    Some((from_nir::named_operation(name, bit_size)?, function))
}

/// A way to make a test case smaller. An instruction is named by its position, and values are taken
/// from where the last run stopped.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Edit {
    /// Launches only the workgroup that the run stopped in.
    OneWorkgroup,
    /// Lays the workgroup out along x.
    Flatten,
    /// Leaves only an instruction and some levels of the arithmetic before it. If `masked`, they are
    /// in a branch that the same invocations take as reached it.
    Isolate { at: u32, depth: u32, masked: bool },
    /// Keeps a value alive and traced.
    Keep(u32),
    /// Removes an instruction that has an effect.
    Remove(u32),
    /// Makes a constant of a condition.
    Decide(u32, bool),
    /// Makes a constant of what a value was in the invocation that went wrong.
    Freeze(u32),
    /// Has each invocation load from the table what a value was.
    Cut(u32),
}

pub(crate) struct Debugger {
    target: Arc<Target>,
    /// Gives the shaders that test cases are made of. No driver can run them.
    pub compiler: Arc<dyn Compiler>,
}

/// A kernel, the shape of one launch of it, and a table of values that it loads.
///
/// # Invariants
///
/// `raw` is owned, and was made for `target`. `shader` is a copy of its kernel, and `instrs` has that
/// kernel's instruction at each position.
pub(crate) struct TestCase {
    raw: NonNull<sys::trefoil_test_case>,
    target: Arc<Target>,
    shader: Rc<interpreter::Shader>,
    instrs: Vec<*const sys::nir_instr>,
}

/// Returns a shader's code, and frees it.
///
/// # Safety
///
/// `nir` is the caller's, and was made for `target`.
unsafe fn into_code(target: &Target, nir: *mut sys::nir_shader) -> PipeResult<Vec<u8>> {
    // SAFETY: the caller's promise.
    unsafe {
        let code = shader::serialize(&target.screen, nir);
        sys::ralloc_free(nir.cast());
        code
    }
}

/// # Safety
///
/// `raw` is a C string from ralloc, and the caller's.
unsafe fn into_string(raw: *mut c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let text = string(raw);
        sys::ralloc_free(raw.cast());
        text
    }
}

impl Debugger {
    /// Returns `None` unless the compiler is Mesa's.
    pub fn of(compiler: &dyn Compiler, settings: &Settings) -> Option<Self> {
        let target = MesaCompiler::of(compiler)?.target.clone();
        let compiler = Arc::new(MesaCompiler::unfinalized(target.clone(), settings));
        Some(Self { target, compiler })
    }

    /// The code of a kernel that does nothing.
    pub fn blank(&self) -> PipeResult<Vec<u8>> {
        let target = &self.target;
        // SAFETY: the new shader is ours, and is made for the target.
        target.for_nir(|raw| unsafe { into_code(target, sys::trefoil_nir_blank(raw)) })
    }

    /// The launch's last slot is the workspace, which takes the table and then the trace.
    pub fn test_case(&self, shader: &Shader, launch: &Launch) -> PipeResult<TestCase> {
        let nir = shader::deserialize(&self.target.screen, &shader.code, 0)?;
        let (&workspace_address, slots) = launch.slots.split_last().expect("it has a workspace");
        let description = sys::trefoil_test_case {
            nir: nir.as_ptr(),
            target: self.target.for_nir(|target| *target),
            block: launch.block,
            grid: launch.grid,
            workspace_address,
            workspace_slot: slots.len() as u32,
            ..Default::default()
        };
        // SAFETY: the shader is ours, and the test case keeps the target alive.
        Ok(unsafe { TestCase::adopt(sys::trefoil_test_case_create(&description), &self.target) })
    }
}

impl Drop for TestCase {
    fn drop(&mut self) {
        // SAFETY: by the invariant nothing else frees it.
        unsafe { sys::ralloc_free(self.raw.as_ptr().cast()) }
    }
}

impl TestCase {
    /// # Safety
    ///
    /// `raw` is new, and was made for `target`.
    unsafe fn adopt(raw: *mut sys::trefoil_test_case, target: &Arc<Target>) -> Self {
        // SAFETY: a test case's kernel has one function, and is numbered.
        let (shader, instrs) = unsafe { from_nir::shader(&*(*raw).nir) };
        Self {
            raw: NonNull::new(raw).expect("it has just been read"),
            target: target.clone(),
            shader: Rc::new(shader),
            instrs,
        }
    }

    fn fields(&self) -> &sys::trefoil_test_case {
        // SAFETY: by the invariant it is alive, and these fields never change.
        unsafe { self.raw.as_ref() }
    }

    /// What the workspace has to start with.
    pub fn table(&self) -> &[u8] {
        // SAFETY: the table has that size.
        unsafe { slice(self.fields().table, self.fields().table_size as usize) }
    }

    /// A machine for this test case, from the launch that the first of its line was made of. The
    /// table is its last buffer.
    pub fn machine(&self, launch: &Launch) -> Machine {
        let mut launch = launch.clone();
        (launch.block, launch.grid) = (self.fields().block, self.fields().grid);
        launch.buffers.push(interpreter::Buffer {
            address: self.fields().workspace_address,
            bytes: self.table().into(),
        });
        Machine::new(self.shader.clone(), launch)
    }

    pub fn print(&self) -> String {
        // SAFETY: by the invariant the shader is alive, and the text is ours.
        let text = unsafe { into_string(sys::trefoil_nir_print(self.fields().nir)) };
        // What comes before the function is long, and says little.
        text[text.find("\nimpl ").map_or(0, |at| at + 1)..].into()
    }

    pub fn print_instr(&self, position: usize) -> String {
        let instr = self.instrs[position];
        // SAFETY: by the invariant the instruction is alive, and the text is ours.
        let text = unsafe { into_string(sys::nir_instr_as_str(instr, ptr::null_mut())) };
        text.trim_start().into()
    }

    /// The code of a copy that writes a trace. `trefoil_test_case_instrument` has the arguments.
    pub fn instrument(
        &self,
        is_traced: &[bool],
        capacity: u32,
        stride: u32,
    ) -> PipeResult<Vec<u8>> {
        let mut instrs = self.shader.instrs.iter().enumerate();
        assert!(instrs.all(|(at, instr)| !is_traced[at] || instr.has_value()));
        let (raw, is_traced) = (self.raw.as_ptr(), is_traced.as_ptr());
        // SAFETY: there is a flag for each position, and the new shader is ours.
        unsafe {
            let nir = sys::trefoil_test_case_instrument(raw, is_traced, capacity, stride);
            into_code(&self.target, nir)
        }
    }

    /// Whether the edits meet what `instrument.h` asks.
    fn can_make(&self, edits: &[Edit]) -> bool {
        let mut edited = HashSet::new();
        let mut instr = |at: u32| {
            self.shader
                .instrs
                .get(at as usize)
                .filter(|_| edited.insert(at))
        };
        edits.iter().all(|&edit| match edit {
            Edit::OneWorkgroup | Edit::Flatten => edits.len() == 1,
            Edit::Isolate { at, .. } => edits.len() == 1 && instr(at).is_some(),
            Edit::Remove(at) => instr(at).is_some_and(|it| it.has_effect),
            Edit::Keep(at) | Edit::Decide(at, _) | Edit::Freeze(at) | Edit::Cut(at) => {
                instr(at).is_some_and(|it| it.has_value())
            }
        })
    }

    /// Takes this test case's machine, and the lane that went wrong in its last run. Returns `None`
    /// if the edits cannot be made.
    pub fn edit(&self, machine: &Machine, lane: usize, edits: &[Edit]) -> Option<Self> {
        assert!(Rc::ptr_eq(&machine.shader, &self.shader) && lane < machine.num_lanes());
        if !self.can_make(edits) {
            return None;
        }
        let mut is_active = vec![0; machine.num_lanes()];
        machine.active.iter().for_each(|&lane| is_active[lane] = 1);
        let values = Vec::from_iter(machine.values().iter().map(|it| it.as_ptr()));
        let stop = sys::trefoil_stop {
            workgroup: machine.workgroup,
            num_lanes: machine.num_lanes() as u32,
            lane: lane as u32,
            is_active: is_active.as_ptr(),
            values: values.as_ptr(),
        };
        // SAFETY: the machine has every value of this kernel in each lane, and outlives the editor.
        // The edits have been checked.
        unsafe {
            let editor = sys::trefoil_edit_begin(self.raw.as_ptr(), &stop);
            let mut is_made = true;
            for &edit in edits {
                match edit {
                    Edit::OneWorkgroup => is_made = sys::trefoil_edit_keep_workgroup(editor),
                    Edit::Flatten => is_made = sys::trefoil_edit_flatten(editor),
                    Edit::Isolate { at, depth, masked } => {
                        is_made = sys::trefoil_edit_isolate(editor, at, depth, masked)
                    }
                    Edit::Keep(at) => sys::trefoil_edit_keep(editor, at),
                    Edit::Remove(at) => sys::trefoil_edit_remove(editor, at),
                    Edit::Decide(at, value) => sys::trefoil_edit_decide(editor, at, value),
                    Edit::Freeze(at) => sys::trefoil_edit_freeze(editor, at),
                    Edit::Cut(at) => sys::trefoil_edit_cut(editor, at),
                }
            }
            Some(Self::adopt(sys::trefoil_edit_end(editor), &self.target)).filter(|_| is_made)
        }
    }
}
