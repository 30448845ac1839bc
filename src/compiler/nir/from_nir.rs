//! Copies a NIR shader into the interpreter's plain data.
//!
//! Unless it says otherwise, each unsafe function here takes part of a valid shader that nothing is
//! changing, and of the type that NIR's own tag gives it. The references do not outlive the call.

use std::ffi::{c_char, CStr};
use std::{iter, ptr};

use mesa_sys as sys;

use crate::interpreter::*;
use crate::pipe::mesa::slice;

/// The items of one of NIR's lists.
///
/// # Safety
///
/// They are of type `T`, which starts with its `exec_node`.
pub(super) unsafe fn items<'a, T: 'a>(list: &sys::exec_list) -> impl Iterator<Item = &'a T> {
    // SAFETY: every node has a next one, but for the sentinel at the end.
    let next = |node: &*mut sys::exec_node| Some(unsafe { (**node).next });
    iter::successors(Some(list.head_sentinel.next), next)
        .take_while(move |node| next(node) != Some(ptr::null_mut()))
        // SAFETY: the caller's promise.
        .map(|node| unsafe { &*node.cast() })
}

/// # Safety
///
/// `base` is the first member of a `T`.
pub(super) unsafe fn cast<B, T>(base: &B) -> &T {
    // SAFETY: the caller's promise.
    unsafe { &*ptr::from_ref(base).cast() }
}

/// # Safety
///
/// `name` is from one of NIR's constant tables.
pub(super) unsafe fn static_name(name: *const c_char) -> &'static str {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(name) }.to_str().unwrap_or_default()
}

pub(super) fn op_info(op: sys::nir_op) -> &'static sys::nir_op_info {
    // SAFETY: the table is constant.
    unsafe { &sys::nir_op_infos[op as usize] }
}

fn def(def: &sys::nir_def) -> Def {
    Def {
        index: def.index as usize,
        num_components: def.num_components.into(),
        bit_size: def.bit_size.into(),
    }
}

unsafe fn source(src: &sys::nir_src) -> Def {
    // SAFETY: the caller's promise.
    def(unsafe { &*src.ssa })
}

/// How far up a value of this size lies in a `nir_const_value`, when that is read as a `u64`.
fn shift(bit_size: u32) -> u32 {
    match cfg!(target_endian = "big") {
        true => 64 - bit_size.max(8),
        false => 0,
    }
}

fn bits_of(value: sys::nir_const_value, bit_size: u32) -> u64 {
    // SAFETY: NIR zeroes a value before it sets a narrow member.
    truncate(unsafe { value.u64_ } >> shift(bit_size), bit_size)
}

/// `bit_size` is that of the types which have none of their own. Returns `None` if they cannot have
/// it.
fn operation(op: sys::nir_op, bit_size: u32, fp_math: u32, controls: u32) -> Option<Operation> {
    let describe = |raw: sys::nir_alu_type, num_components: u8| {
        let base_type = raw & sys::NIR_ALU_TYPE_BASE_TYPE_MASK as sys::nir_alu_type;
        let (base, sizes): (_, &[u32]) = match base_type {
            sys::nir_type_float => (BaseType::Float, &[16, 32, 64]),
            sys::nir_type_bool => (BaseType::Bool, &[1, 8, 16, 32]),
            _ => (BaseType::Int, &[1, 8, 16, 32, 64]),
        };
        let own_size = u32::from(raw ^ base_type);
        let bit_size = if own_size == 0 { bit_size } else { own_size };
        sizes.contains(&bit_size).then_some(Type {
            base,
            bit_size,
            is_sized: own_size != 0,
            num_components: num_components.into(),
        })
    };
    let info = op_info(op);
    let inputs = (0..info.num_inputs.into())
        .map(|i: usize| describe(info.input_types[i], info.input_sizes[i]));
    let inputs = inputs.collect::<Option<Vec<Type>>>()?;
    let output = describe(info.output_type, info.output_size)?;

    let sizes = Vec::from_iter(inputs.iter().map(|input| input.bit_size));
    let evaluate = move |sources: &mut [Vector], results: &mut [u64]| {
        assert!((output.num_components..=MAX_COMPONENTS).contains(&results.len()));
        let mut pointers = [ptr::null_mut(); MAX_COMPONENTS];
        for (i, &size) in sizes.iter().enumerate() {
            if size == 1 || shift(size) != 0 {
                sources[i] = sources[i].map(|bits| truncate(bits, size) << shift(size));
            }
            pointers[i] = sources[i].as_mut_ptr().cast();
        }
        results.fill(0);
        let mut poison = 0;
        // SAFETY: the opcode has this bit size, each source is a whole vector in which booleans are
        // 0 or 1, and there is room for the results.
        unsafe {
            let (dest, count) = (results.as_mut_ptr().cast(), results.len() as u32);
            let sources = pointers.as_mut_ptr();
            sys::nir_eval_const_opcode(op, dest, &mut poison, count, bit_size, sources, controls);
        }
        let shift = shift(output.bit_size);
        results.iter_mut().for_each(|bits| *bits >>= shift);
        // Mesa 26.1 makes a NaN of a double that is too large even for a float.
        if bit_size == 64 && matches!(op, sys::nir_op_f2f16 | sys::nir_op_f2f16_rtne) {
            let pairs = results.iter_mut().zip(sources[0].map(f64::from_bits));
            for (result, x) in pairs.filter(|(_, x)| x.abs() > 65536.0) {
                *result = half::f16::from_f64(x).to_bits().into();
            }
        }
        poison
    };
    let denormals = [
        (16, sys::FLOAT_CONTROLS_DENORM_PRESERVE_FP16),
        (32, sys::FLOAT_CONTROLS_DENORM_PRESERVE_FP32),
        (64, sys::FLOAT_CONTROLS_DENORM_PRESERVE_FP64),
    ];
    let denormals = denormals.map(|(size, flag)| size * u32::from(controls & flag != 0));
    Some(Operation {
        // SAFETY: it is from the table.
        name: unsafe { static_name(info.name) },
        inputs,
        output,
        preserves: Preserves {
            nan: fp_math & sys::nir_fp_preserve_nan != 0,
            infinity: fp_math & sys::nir_fp_preserve_inf != 0,
            signed_zero: fp_math & sys::nir_fp_preserve_signed_zero != 0,
            rounding: fp_math & sys::nir_fp_no_contract != 0,
            denormals: denormals.iter().sum(),
        },
        evaluate: Box::new(evaluate),
    })
}

/// The opcode of this name as OpenCL has it, with no fast math.
pub(in crate::compiler) fn named_operation(name: &str, bit_size: u32) -> Option<Operation> {
    let controls = sys::FLOAT_CONTROLS_DENORM_PRESERVE_FP64
        | sys::FLOAT_CONTROLS_ROUNDING_MODE_RTE_FP16
        | sys::FLOAT_CONTROLS_ROUNDING_MODE_RTE_FP32
        | sys::FLOAT_CONTROLS_ROUNDING_MODE_RTE_FP64;
    // SAFETY: the name is from the table.
    let has_name = |&op: &sys::nir_op| unsafe { static_name(op_info(op).name) } == name;
    let op = (0..sys::nir_num_opcodes).find(has_name)?;
    operation(op, bit_size, sys::nir_fp_no_fast_math, controls)
}

unsafe fn alu(alu: &sys::nir_alu_instr, controls: u32) -> Instr {
    let info = op_info(alu.op);
    // SAFETY: it has a source for each input of its opcode.
    let srcs = unsafe { alu.src.as_slice(info.num_inputs.into()) };
    // SAFETY: the caller's promise.
    let sources = Vec::from_iter(srcs.iter().map(|it| unsafe { source(&it.src) }));
    // SAFETY: it is from the table.
    let (name, def) = (unsafe { static_name(info.name) }, def(&alu.def));

    let types = info.input_types.iter().zip(&sources);
    let bit_size = (types.chain([(&info.output_type, &def)]))
        .find(|(&raw, _)| u32::from(raw) & sys::NIR_ALU_TYPE_SIZE_MASK == 0)
        .map_or(32, |(_, def)| def.bit_size);
    let origin = |i: usize, component: usize| (sources[i], srcs[i].swizzle[component].into());
    let kind = match name.trim_end_matches(char::is_numeric) {
        "mov" => Kind::Copy((0..def.num_components).map(|c| origin(0, c)).collect()),
        "vec" => Kind::Copy((0..def.num_components).map(|c| origin(c, 0)).collect()),
        _ => match operation(alu.op, bit_size, alu.fp_math_ctrl(), controls) {
            Some(operation) => Kind::Alu(operation, srcs.iter().map(|it| it.swizzle).collect()),
            None => Kind::Unknown,
        },
    };
    Instr::new(name, Some(def), sources, kind)
}

struct Intrinsic<'a> {
    raw: &'a sys::nir_intrinsic_instr,
    info: &'a sys::nir_intrinsic_info,
    name: &'static str,
    sources: Vec<Def>,
}

impl Intrinsic<'_> {
    /// One of its constant indices, or zero if it has no such index.
    fn index(&self, flag: sys::nir_intrinsic_index_flag) -> u32 {
        let slot = usize::from(self.info.index_map[flag as usize]).checked_sub(1);
        slot.map_or(0, |slot| self.raw.const_index[slot] as u32)
    }

    fn memory(&self) -> Option<Kind> {
        let sources = &self.sources;
        let is_store = self.name.starts_with("store_");
        // A store has its value first, but for `store_deref`.
        let first = usize::from(is_store);
        let (space, offset) = match self.name.trim_end_matches("_swap") {
            "load_global" | "load_global_constant" | "store_global" | "global_atomic" => {
                (Space::Global, first)
            }
            "load_ssbo" | "store_ssbo" | "ssbo_atomic" => {
                (Space::ShaderBuffer(sources[first]), first + 1)
            }
            "load_shared" | "store_shared" | "shared_atomic" => (Space::Shared, first),
            "load_scratch" | "store_scratch" => (Space::Private, first),
            "load_deref" | "store_deref" => (Space::Private, 0),
            "load_ubo" => (Space::Blob(1), 1),
            "load_uniform" => (Space::Blob(16), 0),
            _ => return None,
        };
        let op = if is_store {
            let mask = self.index(sys::NIR_INTRINSIC_WRITE_MASK) as u16;
            MemoryOp::Store(sources[usize::from(offset == 0)], mask)
        } else if self.name.contains("atomic") {
            let op = match self.index(sys::NIR_INTRINSIC_ATOMIC_OP) {
                sys::nir_atomic_op_xchg => AtomicOp::Exchange,
                sys::nir_atomic_op_cmpxchg => AtomicOp::CompareExchange(sources[offset + 2]),
                // SAFETY: it is an atomic operation.
                op => Some(unsafe { sys::nir_atomic_op_to_alu(op) })
                    .filter(|&op| op != sys::nir_num_opcodes)
                    .and_then(|op| operation(op, self.raw.def.bit_size.into(), 0, 0))
                    .map_or(AtomicOp::Unknown, AtomicOp::Combine),
            };
            MemoryOp::Atomic(op, sources[offset + 1])
        } else {
            MemoryOp::Load
        };
        let align = self.index(sys::NIR_INTRINSIC_ALIGN_MUL).max(1)
            | self.index(sys::NIR_INTRINSIC_ALIGN_OFFSET);
        let address = Address {
            space,
            offset: sources[offset],
            base: (self.index(sys::NIR_INTRINSIC_BASE) as i32).into(),
            align: 1 << align.trailing_zeros(),
        };
        Some(Kind::Memory(address, op))
    }

    fn combine(&self, op: sys::nir_op, scan: Scan) -> Option<SubgroupOp> {
        let bit_size = self.raw.def.bit_size.into();
        let operation = operation(op, bit_size, 0, 0)?;
        // SAFETY: NIR reduces only by the opcodes that have an identity.
        let identity = bits_of(
            unsafe { sys::nir_alu_binop_identity(op, bit_size) },
            bit_size,
        );
        Some(SubgroupOp::Combine(operation, identity, scan))
    }

    fn kind(&self) -> Option<Kind> {
        use {SubgroupOp::*, SystemValue::*};
        let op = self.index(sys::NIR_INTRINSIC_REDUCTION_OP);
        let cluster = self.index(sys::NIR_INTRINSIC_CLUSTER_SIZE) as usize;
        let waits = self.index(sys::NIR_INTRINSIC_EXECUTION_SCOPE) != 0;
        Some(match self.name {
            "barrier" if waits => Kind::Barrier,
            "load_local_invocation_id" => Kind::SystemValue(LocalInvocationId),
            "load_local_invocation_index" => Kind::SystemValue(LocalInvocationIndex),
            "load_workgroup_id" => Kind::SystemValue(WorkgroupId),
            "load_workgroup_size" => Kind::SystemValue(WorkgroupSize),
            "load_num_workgroups" => Kind::SystemValue(NumWorkgroups),
            "load_subgroup_size" => Kind::SystemValue(SubgroupSize),
            "load_subgroup_id" => Kind::SystemValue(SubgroupId),
            "load_subgroup_invocation" => Kind::SystemValue(SubgroupInvocation),
            "load_num_subgroups" => Kind::SystemValue(NumSubgroups),
            "reduce" => Kind::Subgroup(self.combine(op, Scan::Reduce(cluster))?),
            "inclusive_scan" => Kind::Subgroup(self.combine(op, Scan::Inclusive)?),
            "exclusive_scan" => Kind::Subgroup(self.combine(op, Scan::Exclusive)?),
            "vote_any" => Kind::Subgroup(self.combine(sys::nir_op_ior, Scan::Reduce(0))?),
            "vote_all" => Kind::Subgroup(self.combine(sys::nir_op_iand, Scan::Reduce(0))?),
            "ballot" => Kind::Subgroup(Ballot),
            "elect" => Kind::Subgroup(Elect),
            "read_first_invocation" => Kind::Subgroup(ReadFirst),
            "read_invocation" | "shuffle" => Kind::Subgroup(Shuffle),
            "shuffle_xor" => Kind::Subgroup(ShuffleXor),
            "shuffle_up" => Kind::Subgroup(ShuffleUp),
            "shuffle_down" => Kind::Subgroup(ShuffleDown),
            _ => self.memory()?,
        })
    }
}

unsafe fn intrinsic(raw: &sys::nir_intrinsic_instr) -> Instr {
    // SAFETY: the table is constant, and says how many sources the instruction has.
    let it = unsafe {
        let info = &sys::nir_intrinsic_infos[raw.intrinsic as usize];
        let srcs = raw.src.as_slice(info.num_srcs.into());
        Intrinsic {
            raw,
            info,
            name: static_name(info.name),
            sources: srcs.iter().map(|src| source(src)).collect(),
        }
    };
    let kind = it.kind().unwrap_or(Kind::Unknown);
    let def = it.info.has_dest.then(|| def(&raw.def));
    Instr {
        has_effect: it.info.flags & sys::NIR_INTRINSIC_CAN_ELIMINATE == 0,
        ..Instr::new(it.name, def, it.sources, kind)
    }
}

unsafe fn instr(instr: &sys::nir_instr, controls: u32) -> Instr {
    // SAFETY: each cast and each member of a union is the one that the tag beside it names, and each
    // array has the length beside it.
    unsafe {
        let def = sys::nir_instr_def(ptr::from_ref(instr).cast_mut())
            .as_ref()
            .map(def);
        let (name, sources, kind) = match instr.type_ {
            sys::nir_instr_type_alu => return alu(cast(instr), controls),
            sys::nir_instr_type_intrinsic => return intrinsic(cast(instr)),
            sys::nir_instr_type_load_const => {
                let it: &sys::nir_load_const_instr = cast(instr);
                let values = it.value.as_slice(it.def.num_components.into()).iter();
                let values = values.map(|&value| bits_of(value, it.def.bit_size.into()));
                ("load_const", vec![], Kind::Constant(values.collect()))
            }
            sys::nir_instr_type_phi => {
                let srcs = items::<sys::nir_phi_src>(&cast::<_, sys::nir_phi_instr>(instr).srcs);
                let pairs = srcs.map(|it| (source(&it.src), (*it.pred).index as usize));
                let (sources, blocks) = pairs.unzip();
                ("phi", sources, Kind::Phi(blocks))
            }
            // Only arrays of dwords and images are still variables.
            sys::nir_instr_type_deref => {
                let it: &sys::nir_deref_instr = cast(instr);
                let (base, step) = (&it.__bindgen_anon_1, &it.__bindgen_anon_2);
                let (sources, offset) = match it.deref_type {
                    sys::nir_deref_type_var => (vec![], (*base.var).data.driver_location),
                    sys::nir_deref_type_array => {
                        (vec![source(&base.parent), source(&step.arr.index)], 0)
                    }
                    _ => (vec![], u32::MAX),
                };
                ("deref", sources, Kind::Deref(offset.into()))
            }
            sys::nir_instr_type_tex => {
                let it: &sys::nir_tex_instr = cast(instr);
                let srcs = slice(it.src, it.num_srcs as usize).iter();
                (
                    "tex",
                    srcs.map(|it| source(&it.src)).collect(),
                    Kind::Unknown,
                )
            }
            sys::nir_instr_type_jump => match cast::<_, sys::nir_jump_instr>(instr).type_ {
                sys::nir_jump_break => ("break", vec![], Kind::Break),
                sys::nir_jump_continue => ("continue", vec![], Kind::Continue),
                _ => ("return", vec![], Kind::Return),
            },
            _ => ("unknown", vec![], Kind::Unknown),
        };
        Instr::new(name, def, sources, kind)
    }
}

pub(super) unsafe fn nodes(
    list: &sys::exec_list,
    raw: &mut Vec<*const sys::nir_instr>,
) -> Vec<Node> {
    // SAFETY: each cast is to the type that the node's tag names, and the lists hold what NIR says.
    unsafe {
        let copy = |node: &sys::nir_cf_node| match node.type_ {
            sys::nir_cf_node_block => {
                let block: &sys::nir_block = cast(node);
                let first = raw.len();
                raw.extend(items(&block.instr_list).map(ptr::from_ref));
                Node::Block(block.index as usize, first..raw.len())
            }
            sys::nir_cf_node_if => {
                let it: &sys::nir_if = cast(node);
                let then_nodes = nodes(&it.then_list, raw);
                Node::If(source(&it.condition), then_nodes, nodes(&it.else_list, raw))
            }
            _ => Node::Loop(nodes(&cast::<_, sys::nir_loop>(node).body, raw)),
        };
        items(list).map(copy).collect()
    }
}

/// Returns the copy, and NIR's instruction at each position.
///
/// # Safety
///
/// See the module's rule. The shader has one function, whose defs and blocks are numbered.
pub(in crate::compiler) unsafe fn shader(
    nir: &sys::nir_shader,
) -> (Shader, Vec<*const sys::nir_instr>) {
    let controls = nir.info.float_controls_execution_mode;
    let mut raw = Vec::new();
    // SAFETY: the caller's promise.
    let shader = unsafe {
        let functions = items::<sys::nir_function>(&nir.functions);
        let body = functions.flat_map(|it| nodes(&(*it.impl_).body, &mut raw));
        Shader {
            body: body.collect(),
            instrs: raw.iter().map(|&it| instr(&*it, controls)).collect(),
            scratch_size: nir.scratch_size as usize,
        }
    };
    (shader, raw)
}
