# What this tree has, as mesa_config.h. Mesa's main branch has no useful version number, and NIR's
# headers cannot be compiled before they are generated, so each probe searches a file for a name.

fs = import('fs')
trefoil_src = meson.project_source_root() / 'src'
trefoil_config = configuration_data()

# Without any one of these Trefoil cannot build. Each entry is a file below src, then the spellings
# that Trefoil knows.
trefoil_required = [
  ['compiler/clc/clc.h', 'clc_compile_c_to_spirv'],
  ['compiler/clc/nir_clc_helpers.h', 'nir_load_libclc_shader'],
  ['compiler/nir/nir.h', 'nir_src_use_instr', 'nir_src_parent_instr'],
  ['compiler/nir/nir.h', 'nir_lower_cl_images'],
  ['compiler/nir/nir.h', 'nir_fp_no_fast_math'],
  ['compiler/nir/nir_shader_compiler_options.h', 'float_mul_add64', 'lower_ffma64'],
  ['compiler/spirv/nir_spirv.h', 'spirv_to_nir'],
  ['gallium/auxiliary/target-helpers/sw_helper.h', 'sw_screen_create_named'],
  ['gallium/include/pipe/p_context.h', 'set_global_binding'],
  ['gallium/include/pipe/p_defines.h', 'pipe_compute_caps'],
  ['gallium/include/pipe/p_screen.h', 'nir_options'],
]
trefoil_required_variables = [
  'dep_clang', 'dep_llvmspirvlib', 'gallium_drivers', 'idep_mesaclc', 'idep_nir', 'idep_vtn',
  'libgallium', 'libpipe_loader_static', 'libws_null', 'llvm_libdir',
]

trefoil_lacks = []
foreach piece : trefoil_required
  trefoil_path = trefoil_src / piece[0]
  trefoil_text = fs.is_file(trefoil_path) ? fs.read(trefoil_path) : ''
  if not (trefoil_text.contains(piece[1]) or trefoil_text.contains(piece[-1]))
    trefoil_lacks += '@0@ in src/@1@'.format(piece[1], piece[0])
  endif
endforeach
foreach name : trefoil_required_variables
  if not is_variable(name)
    trefoil_lacks += 'the meson variable ' + name
  endif
endforeach

trefoil_too_old = meson.project_version().version_compare('< 26.1')
if trefoil_too_old or trefoil_lacks.length() > 0
  error(
    'Mesa @0@ is too @1@.@2@ `./dev remove` takes Trefoil out of this tree.'.format(
      meson.project_version(),
      trefoil_too_old ? 'old for Trefoil, which needs 26.1 or later' : 'new for this Trefoil',
      trefoil_lacks.length() > 0 ? ' It lacks @0@.'.format(', '.join(trefoil_lacks)) : '',
    )
  )
endif

# What only some trees have. mesa_compat.h alone reads these.
trefoil_probes = {
  'DEVICE_TYPE' : ['gallium/include/pipe/p_defines.h', 'enum pipe_device_type device_type'],
  'FLOAT_MUL_ADD' : ['compiler/nir/nir_shader_compiler_options.h', 'float_mul_add64'],
  'FP16_NO_DENORMS' : ['gallium/include/pipe/p_defines.h', 'fp16_no_denorms'],
  'HW_CLEAR_BUFFER_SIZES' : ['gallium/include/pipe/p_defines.h', 'hw_clear_buffer_sizes'],
  'NIR_SRC_USE_INSTR' : ['compiler/nir/nir.h', 'nir_src_use_instr'],
  'SPECIALIZATION_ENTRY' : ['compiler/spirv/nir_spirv.h', 'nir_spirv_specialization_entry'],
  'UNDEF_FILTER' : ['compiler/nir/nir.h', 'nir_lower_undef_to_zero_filter'],
}
foreach name, probe : trefoil_probes
  trefoil_text = fs.read(trefoil_src / probe[0])
  trefoil_config.set10('TREFOIL_HAVE_' + name, trefoil_text.contains(probe[1]))
endforeach

# What a driver does only with one of Trefoil's patches. A tree may have any of them without the
# others, so each probe searches for the code in question. Trefoil must be correct whenever a probe
# finds nothing, even if the tree has the same change in other words.
trefoil_gallivm = trefoil_src / 'gallium/auxiliary/gallivm'
trefoil_lp_compute = trefoil_src / 'gallium/drivers/llvmpipe/lp_state_cs.c'
trefoil_patch_probes = {
  'LLVMPIPE_HAS_HEAP_SCRATCH' : [trefoil_lp_compute, 'params.scratch_ptr = heap_scratch'],
  'LLVMPIPE_HAS_LANEWISE_ACCESS' : [trefoil_gallivm / 'lp_bld_nir_soa.c', 'lp_build_lanewise_load'],
  'LLVMPIPE_HAS_OPENCL_ONLY' : [trefoil_gallivm / 'lp_bld_kernel.h', 'bool lp_opencl_only;'],
  'LLVMPIPE_HAS_WIDE_VECTORS' : [trefoil_gallivm / 'lp_bld_init.h', 'lp_build_prefer_wide_vectors'],
  'LLVMPIPE_NARROWS_ON_REQUEST' : [trefoil_lp_compute, 'nir->info.max_subgroup_size == 8'],
  'LLVMPIPE_PACKS_16_LANES' : [trefoil_gallivm / 'lp_bld_nir_soa.c', 'shuffle[2 * LP_MAX_VECTOR_WIDTH / 32]'],
  'LLVMPIPE_PINS_VOLATILE' : [trefoil_gallivm / 'lp_bld_nir_soa.c', 'pin_volatile_access(bld, instr)'],
  'LLVMPIPE_REPEATS_AS_OPENCL' : [trefoil_gallivm / 'lp_bld_sample_soa.c', 'static_sampler_state->opencl'],
  'LLVMPIPE_ROUNDS_ANY_WIDTH' : [trefoil_gallivm / 'lp_bld_arit.c', 'type.width * type.length % 128 == 0'],
  'LLVMPIPE_SAMPLES_AS_OPENCL' : [trefoil_lp_compute, 'sampler_state.opencl'],
  'LLVMPIPE_WRAPS_BUFFER_VIEWS' : [trefoil_gallivm / 'lp_bld_sample.c', 'zero(view->u.tex2d_from_buf.height)'],
  'ZINK_CAN_KEEP_FFMA' : [trefoil_src / 'gallium/drivers/zink/zink_public.h', 'bool zink_keep_ffma;'],
}
foreach name, probe : trefoil_patch_probes
  trefoil_text = fs.is_file(probe[0]) ? fs.read(probe[0]) : ''
  trefoil_config.set10('TREFOIL_' + name, trefoil_text.contains(probe[1]))
endforeach

# The drivers of this build that open by name, with no DRM node.
trefoil_text = fs.read(trefoil_src / 'gallium/auxiliary/target-helpers/sw_helper.h')
trefoil_nodeless = []
foreach name : gallium_drivers
  if trefoil_text.contains('"@0@"'.format(name == 'virgl' ? 'virpipe' : name))
    trefoil_nodeless += name
  endif
endforeach
trefoil_config.set_quoted('TREFOIL_NODELESS_DRIVERS', ' '.join(trefoil_nodeless))

configure_file(output : 'mesa_config.h', configuration : trefoil_config)
