//! Whether a module needs libclc, which takes longer to load than most kernels take to compile.

use crate::spirv::OpenclStd100Op::{self, *};
use crate::spirv::{Op, Spirv};

/// Built-ins that `spirv_to_nir` implements by itself for every driver. The test checks that it does.
#[rustfmt::skip]
const NATIVE: &[OpenclStd100Op] = &[
    s_abs, u_abs, s_abs_diff, u_abs_diff, s_add_sat, u_add_sat, s_sub_sat, u_sub_sat, s_hadd, u_hadd,
    s_rhadd, u_rhadd, s_min, u_min, s_max, u_max, s_clamp, u_clamp, s_mul_hi, u_mul_hi, s_mad_hi,
    u_mad_hi, s_mul24, u_mul24, s_mad24, u_mad24, s_upsample, u_upsample, clz, ctz, popcount, rotate,
    fabs, ceil, floor, trunc, rint, round, fmin, fmax, fmin_common, fmax_common, fclamp, copysign,
    sign, mix, mad, sqrt, rsqrt, cross, normalize, bitselect, select, shuffle, shuffle2,
    native_cos, native_sin, native_tan, native_divide, native_recip, native_exp, native_exp2,
    native_exp10, native_log, native_log2, native_log10, native_powr, native_sqrt, native_rsqrt,
    vloadn, vload_half, vload_halfn, vloada_halfn, vstoren, vstore_half, vstore_halfn, vstorea_halfn,
    vstore_half_r, vstore_halfn_r, vstorea_halfn_r, prefetch,
];

pub fn is_needed_by(spirv: &Spirv) -> bool {
    spirv
        .instructions()
        .any(|instruction| match (instruction.op, instruction.operands) {
            (Op::ExtInst, &[_, _, _, function, ..]) => {
                !NATIVE.iter().any(|&op| op as u32 == function)
            }
            (op, _) => op == Op::GroupAsyncCopy,
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compiler::nir::Nir;
    use crate::compiler::target::Target;
    use crate::pipe::Source;

    const SOURCE: &str = "
        #define INTEGER(x) x = abs(x) + abs_diff(x, x) + add_sat(x, x) + sub_sat(x, x) + hadd(x, x) \\
            + rhadd(x, x) + min(x, x) + max(x, x) + clamp(x, x, x) + mul_hi(x, x) + mad_hi(x, x, x) \\
            + mul24(x, x) + mad24(x, x, x) + upsample(x, u) + clz(x) + ctz(x) + popcount(x) \\
            + rotate(x, x) + bitselect(x, x, x) + select(x, x, x)
        kernel void k(global float *p, global half *h, int s, uint u, float4 f, uint4 m) {
            INTEGER(s); INTEGER(u);
            f = fabs(f) + ceil(f) + floor(f) + trunc(f) + rint(f) + round(f) + fmin(f, f) + fmax(f, f)
                + min(f, f) + max(f, f) + clamp(f, f, f) + copysign(f, f) + sign(f) + mix(f, f, f)
                + mad(f, f, f) + sqrt(f) + rsqrt(f) + cross(f, f) + normalize(f) + shuffle(f, m)
                + shuffle2(f, f, m) + native_cos(f) + native_sin(f) + native_tan(f) + native_recip(f)
                + native_divide(f, f) + native_exp(f) + native_exp2(f) + native_exp10(f) + native_log(f)
                + native_log2(f) + native_log10(f) + native_powr(f, f) + native_sqrt(f) + native_rsqrt(f)
                + vload4(s, p) + vload_half(u, h) + vload_half4(0, h) + vloada_half4(0, h);
            vstore4(f, 0, p); vstore_half(f.x, 0, h); vstore_half4(f, 1, h); vstorea_half4(f, 2, h);
            vstore_half_rtz(f.x, 1, h); vstore_half4_rtz(f, 3, h); vstorea_half4_rtz(f, 4, h);
            prefetch(p, 1);
        }";

    /// Replaces some built-ins by others of the same type, which only other compilers emit.
    fn with_unemitted_built_ins(spirv: &Spirv) -> Spirv {
        let mut words = spirv.words().to_vec();
        for call in spirv.instructions().filter(|it| it.op == Op::ExtInst) {
            words[call.at + 4] = match OpenclStd100Op::from_u32(call.operands[3]).unwrap() {
                fmin => fmin_common,
                fmax => fmax_common,
                clz => popcount,
                u_upsample => s_upsample,
                other => other,
            } as u32;
        }
        Spirv::new(&words)
    }

    #[test]
    fn spirv_to_nir_needs_no_library_for_the_native_built_ins() {
        let settings = crate::Settings::default()
            .with("RUSTICL_ENABLE", "llvmpipe")
            .unwrap();
        let screens = crate::pipe::mesa::screens(&settings, |screen, caps, quirks, settings| {
            let compiler = crate::compiler::create(screen.clone(), caps, quirks, settings);
            let options = &["-cl-std=CL3.0".into()];
            let source = Source {
                options,
                ..Source::new(SOURCE.as_bytes())
            };
            let spirv = compiler.compile(&source, &mut String::new()).unwrap();
            let modules = [with_unemitted_built_ins(&spirv), spirv];
            for &function in NATIVE {
                let mut all = modules.iter().flat_map(Spirv::instructions);
                let is_called =
                    all.any(|it| it.op == Op::ExtInst && it.operands[3] == function as u32);
                assert!(is_called, "{function:?}");
            }
            let target = Target::new(screen, caps, quirks);
            for spirv in &modules {
                assert!(!is_needed_by(spirv));
                Nir::translate(&target, spirv, "k", None).unwrap();
            }
            compiler
        });
        assert_eq!(screens.len(), 1);
    }
}
