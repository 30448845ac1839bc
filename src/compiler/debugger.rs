//! [`ShaderDebugger`]'s objects, over `include/trefoil/debugger.h`.

use std::ffi::{CStr, CString};
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;

use mesa_sys as sys;

use crate::compiler::target::Target;
use crate::pipe::ext::debugger::*;
use crate::pipe::mesa::screen::RawScreen;
use crate::pipe::mesa::{shader, slice, string};
use crate::pipe::{PipeError, PipeResult, Shader};

/// # Invariants
///
/// `trefoil_describe_opcode` filled `raw`.
struct NirOpcode {
    name: String,
    raw: sys::trefoil_opcode,
}

fn operand(raw: sys::trefoil_value_type) -> Operand {
    Operand {
        kind: match raw.value_class {
            sys::TREFOIL_VALUE_FLOAT => ValueKind::Float,
            sys::TREFOIL_VALUE_BOOLEAN => ValueKind::Boolean,
            _ => ValueKind::Integer,
        },
        bit_size: (raw.bit_size != 0).then_some(raw.bit_size),
    }
}

impl Opcode for NirOpcode {
    fn inputs(&self) -> Vec<Operand> {
        let inputs = &self.raw.inputs[..self.raw.num_inputs as usize];
        inputs.iter().copied().map(operand).collect()
    }

    fn output(&self) -> Operand {
        operand(self.raw.output)
    }

    fn function(&self, suffix: &str) -> String {
        let prefix = CStr::from_bytes_with_nul(sys::TREFOIL_NAME_OPCODE).unwrap_or_default();
        format!("{}{}__{suffix}", prefix.to_string_lossy(), self.name)
    }

    fn refute(&self, bit_size: u32, inputs: [u64; 4], actual: u64) -> Option<u64> {
        let is_sound = |operand: &Operand| match (operand.bit_size, operand.kind) {
            (Some(_), _) => true,
            (None, ValueKind::Float) => [16, 32, 64].contains(&bit_size),
            (None, _) => [8, 16, 32, 64].contains(&bit_size),
        };
        assert!(self.inputs().iter().all(is_sound) && is_sound(&self.output()));
        let mut expected = 0;
        // SAFETY: by the invariant it is an opcode, and NIR has its types in that size.
        let is_allowed = unsafe {
            let inputs = inputs.as_ptr();
            sys::trefoil_opcode_allows(self.raw.op, bit_size, inputs, actual, &mut expected)
        };
        (!is_allowed).then_some(expected)
    }
}

/// What a specimen and all those that are edited from it point into.
struct Shared {
    screen: Arc<RawScreen>,
    launch: Launch,
    _buffers: Vec<sys::trefoil_buffer>,
}

/// # Invariants
///
/// `raw` is owned, and was made for the screen and the launch of `shared`.
struct NirSpecimen {
    raw: NonNull<sys::trefoil_specimen>,
    shared: Rc<Shared>,
}

impl Drop for NirSpecimen {
    fn drop(&mut self) {
        // SAFETY: by the invariant nothing else frees it.
        unsafe { sys::ralloc_free(self.raw.as_ptr().cast()) }
    }
}

fn raw_buffer(address: u64, bytes: &[u8]) -> sys::trefoil_buffer {
    sys::trefoil_buffer {
        address,
        size: bytes.len() as u64,
        bytes: bytes.as_ptr(),
    }
}

fn raw_edit(edit: &Edit) -> sys::trefoil_edit {
    let (kind, instr, number) = match *edit {
        Edit::OneWorkgroup => (sys::TREFOIL_EDIT_ONE_WORKGROUP, 0, 0),
        Edit::Flatten => (sys::TREFOIL_EDIT_FLATTEN, 0, 0),
        Edit::Isolate { at, depth, masked } if masked => {
            (sys::TREFOIL_EDIT_ISOLATE_MASKED, at, depth)
        }
        Edit::Isolate { at, depth, .. } => (sys::TREFOIL_EDIT_ISOLATE, at, depth),
        Edit::Keep(at) => (sys::TREFOIL_EDIT_KEEP, at, 0),
        Edit::Remove(at) => (sys::TREFOIL_EDIT_REMOVE, at, 0),
        Edit::Decide(at, value) => (sys::TREFOIL_EDIT_DECIDE, at, value.into()),
        Edit::Freeze(at) => (sys::TREFOIL_EDIT_FREEZE, at, 0),
        Edit::Cut(at) => (sys::TREFOIL_EDIT_CUT, at, 0),
    };
    sys::trefoil_edit {
        kind,
        instr,
        number,
    }
}

/// Gives a shader's code, and frees it.
///
/// # Safety
///
/// `nir` is the caller's, and was made for `screen`.
unsafe fn into_code(screen: &RawScreen, nir: *mut sys::nir_shader) -> PipeResult<Vec<u8>> {
    // SAFETY: the caller's promise.
    unsafe {
        let code = shader::serialize(screen, nir);
        sys::ralloc_free(nir.cast());
        code
    }
}

impl NirSpecimen {
    fn fields(&self) -> &sys::trefoil_specimen {
        // SAFETY: by the invariant it is alive, and only calls that take `&mut self` change it.
        unsafe { self.raw.as_ref() }
    }

    fn finding(&self, verdict: sys::trefoil_verdict) -> Finding {
        let fields = self.fields();
        // SAFETY: each is null or a string of the specimen's.
        let [text, name] = [fields.finding, fields.suspect_name].map(|raw| unsafe { string(raw) });
        match verdict {
            sys::TREFOIL_VERDICT_RIGHT => Finding::Right,
            sys::TREFOIL_VERDICT_WRONG => {
                let position = u32::try_from(fields.suspect).ok();
                let suspect = position.map(|position| Suspect { position, name });
                Finding::Wrong { suspect, text }
            }
            _ => Finding::Undefined(text),
        }
    }
}

impl Specimen for NirSpecimen {
    fn roles(&self) -> Vec<Role> {
        let fields = self.fields();
        let role = |raw: &sys::trefoil_role| match *raw {
            sys::TREFOIL_ROLE_VALUE => Role::Value,
            sys::TREFOIL_ROLE_CONDITION => Role::Condition,
            sys::TREFOIL_ROLE_EFFECT => Role::Effect,
            _ => Role::Other,
        };
        // SAFETY: the specimen has a role for each instruction.
        let roles = unsafe { slice(fields.roles, fields.num_instrs as usize) };
        roles.iter().map(role).collect()
    }

    fn text(&mut self) -> String {
        // SAFETY: by the invariant. The specimen owns the text.
        unsafe { string(sys::trefoil_specimen_print(self.raw.as_ptr())) }
    }

    fn has_race(&self) -> bool {
        self.fields().has_race
    }

    fn rehearse(&mut self) -> Finding {
        // SAFETY: by the invariant.
        let verdict = unsafe { sys::trefoil_specimen_rehearse(self.raw.as_ptr()) };
        self.finding(verdict)
    }

    fn examine(
        &mut self,
        sparse: bool,
        driver: &mut dyn FnMut(Trial<'_>) -> PipeResult<Results>,
    ) -> PipeResult<Finding> {
        if let undefined @ Finding::Undefined(_) = self.rehearse() {
            return Ok(undefined);
        }
        let raw = self.raw.as_ptr();
        // SAFETY: it has been rehearsed, and the shader that it gives is ours.
        let code = unsafe {
            into_code(
                &self.shared.screen,
                sys::trefoil_specimen_instrument(raw, sparse),
            )
        }?;
        let fields = self.fields();
        let results = driver(Trial {
            code,
            block: fields.launch.block,
            grid: fields.launch.grid,
            // SAFETY: the specimen's table has that size.
            table: unsafe { slice(fields.table, fields.table_size as usize) },
            trace_size: fields.trace_size,
        })?;

        let sizes = self.shared.launch.buffers.iter().map(|it| it.bytes.len());
        assert!(results.buffers.iter().map(Vec::len).eq(sizes));
        assert_eq!(results.trace.len(), fields.trace_size as usize);
        let trace: Vec<u32> = bytemuck::pod_collect_to_vec(&results.trace);
        let buffers = Vec::from_iter(results.buffers.iter().map(|bytes| bytes.as_ptr()));
        // SAFETY: the trace and the buffers have the sizes that the specimen takes them to.
        let verdict = unsafe {
            (*raw).launch.subgroup_size = results.subgroup_size.max(1);
            sys::trefoil_specimen_judge(raw, trace.as_ptr().cast(), buffers.as_ptr())
        };
        Ok(self.finding(verdict))
    }

    fn edited(&mut self, edits: &[Edit]) -> Option<Box<dyn Specimen>> {
        let edits = Vec::from_iter(edits.iter().map(raw_edit));
        let count = edits.len() as u32;
        // SAFETY: by the invariant. The call checks each edit.
        let raw = unsafe { sys::trefoil_specimen_edit(self.raw.as_ptr(), edits.as_ptr(), count) };
        Some(Box::new(Self {
            raw: NonNull::new(raw)?,
            shared: self.shared.clone(),
        }))
    }
}

impl ShaderDebugger for Target {
    fn opcode(&self, name: &str) -> Option<Box<dyn Opcode>> {
        let c_name = CString::new(name).ok()?;
        let mut raw = sys::trefoil_opcode::default();
        // SAFETY: the name outlives the call.
        let exists = unsafe { sys::trefoil_describe_opcode(c_name.as_ptr(), &mut raw) };
        let name = name.into();
        exists.then(|| Box::new(NirOpcode { name, raw }) as _)
    }

    fn blank(&self) -> PipeResult<Vec<u8>> {
        // SAFETY: the new shader is ours, and is made for the target's screen.
        self.for_nir(|target| unsafe { into_code(&self.screen, sys::trefoil_nir_blank(target)) })
    }

    fn specimen(&self, shader: &Shader, launch: Launch) -> PipeResult<Box<dyn Specimen>> {
        let has_size = |size: [u32; 3]| !size.contains(&0);
        if !self.facts.defers_finalize
            || !has_size(launch.info.block)
            || !has_size(launch.info.grid)
        {
            return Err(PipeError::Failed("it is no launch to debug".into()));
        }
        let nir = shader::deserialize(&self.screen, &shader.code, 0)?;
        let buffers = launch.buffers.iter();
        let buffers = Vec::from_iter(buffers.map(|it| raw_buffer(it.address, &it.bytes)));
        let raw_launch = sys::trefoil_launch {
            block: launch.info.block,
            grid: launch.info.grid,
            subgroup_size: launch.subgroup_size.max(1),
            shared_size: launch.shared_size,
            blob: raw_buffer(0, &launch.blob),
            buffers: buffers.as_ptr(),
            num_buffers: buffers.len() as u32,
            slots: launch.slots.as_ptr(),
            num_slots: launch.slots.len() as u32,
            workspace_address: launch.workspace.start,
            workspace_size: (launch.workspace.end - launch.workspace.start) as u32,
        };
        // SAFETY: the shader is ours. What `raw_launch` points to is on the heap, and goes into
        // `Shared` with the screen.
        let raw = self.for_nir(|target| unsafe {
            sys::trefoil_specimen_create(nir.as_ptr(), target, &raw_launch)
        });
        Ok(Box::new(NirSpecimen {
            raw: NonNull::new(raw).ok_or(PipeError::OutOfMemory("compiler"))?,
            shared: Rc::new(Shared {
                screen: self.screen.clone(),
                launch,
                _buffers: buffers,
            }),
        }))
    }

    fn skip_pass(&self, name: &str) {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: it writes within a string of the environment, and leaves its length. A compiler
        // thread of the driver's that reads it meanwhile sees some list of names.
        unsafe { sys::trefoil_skip_nir_pass(name.as_ptr()) }
    }

    fn print_passes(&self, is_on: bool) -> bool {
        // SAFETY: it only sets flags that NIR tests before each pass.
        unsafe { sys::trefoil_print_nir_passes(is_on) }
    }
}
