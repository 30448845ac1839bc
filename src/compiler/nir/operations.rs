//! The instructions that a shader asks of a back end, for `trefoil requirements`.

use mesa_sys as sys;

use super::from_nir::{cast, items, nodes, op_info, static_name};
use super::Nir;

/// An instruction's type, opcode, bit size and number of components. The last two may be zero.
pub type Operation = (&'static str, &'static str, u8, u8);

/// # Safety
///
/// The instruction is part of a valid shader.
unsafe fn describe(instr: &sys::nir_instr) -> Option<Operation> {
    let shaped = |kind, name, def: &sys::nir_def| (kind, name, def.bit_size, def.num_components);
    // SAFETY: each cast is to the type that the tag names, and NIR's constant tables say which
    // sources the instruction has.
    unsafe {
        Some(match instr.type_ {
            sys::nir_instr_type_alu => {
                let alu: &sys::nir_alu_instr = cast(instr);
                let info = op_info(alu.op);
                // A conversion or comparison names its result's size, so its source is what counts.
                let def = match u32::from(info.output_type) & sys::NIR_ALU_TYPE_SIZE_MASK {
                    0 => &alu.def,
                    _ => &*alu.src.as_slice(1)[0].src.ssa,
                };
                (
                    "alu",
                    static_name(info.name),
                    def.bit_size,
                    alu.def.num_components,
                )
            }
            sys::nir_instr_type_intrinsic => {
                let intrinsic: &sys::nir_intrinsic_instr = cast(instr);
                let info = &sys::nir_intrinsic_infos[intrinsic.intrinsic as usize];
                let name = static_name(info.name);
                if info.has_dest {
                    shaped("intrinsic", name, &intrinsic.def)
                } else if info.index_map[sys::NIR_INTRINSIC_WRITE_MASK as usize] != 0 {
                    let sources = intrinsic.src.as_slice(info.num_srcs.into());
                    shaped(
                        "intrinsic",
                        name,
                        &*sources[usize::from(name == "store_deref")].ssa,
                    )
                } else {
                    ("intrinsic", name, 0, 0)
                }
            }
            sys::nir_instr_type_tex => {
                let tex: &sys::nir_tex_instr = cast(instr);
                let name = match tex.op {
                    sys::nir_texop_txf => "txf",
                    sys::nir_texop_txl => "txl",
                    sys::nir_texop_txs => "txs",
                    _ => "tex",
                };
                shaped("tex", name, &tex.def)
            }
            sys::nir_instr_type_call => ("call", "call", 0, 0),
            _ => return None,
        })
    }
}

impl Nir {
    pub fn operations(&self) -> Vec<Operation> {
        let mut instrs = Vec::new();
        // SAFETY: the shader is ours and valid, and that list holds its functions.
        unsafe {
            let functions = items::<sys::nir_function>(&self.raw.as_ref().functions);
            for body in functions.filter_map(|function| function.impl_.as_ref()) {
                nodes(&body.body, &mut instrs);
            }
            instrs.into_iter().filter_map(|it| describe(&*it)).collect()
        }
    }
}
