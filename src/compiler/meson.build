trefoil_compiler_files = files(
  'cache.cpp',
  'clang/clc.cpp',
  'clang/features.cpp',
  'clang/limits.cpp',
  'clang/translator.cpp',
  'grammar.cpp',
  'guard.c',
  'guard_signals.c',
  'nir/cpu/dwords.c',
  'nir/cpu/serial.c',
  'nir/cpu/unroll.c',
  'nir/limits.c',
  'nir/lower/calls.c',
  'nir/lower/coherence.c',
  'nir/lower/div_sqrt64.c',
  'nir/lower/fma64.c',
  'nir/lower/generic_pointers.c',
  'nir/lower/inputs.c',
  'nir/lower/long_copies.c',
  'nir/lower/pointer_walks.c',
  'nir/lower/rounding.c',
  'nir/lower/unroll_policy.c',
  'nir/lower/work_items.c',
  'nir/needs_libclc.c',
  'nir/pipeline.c',
  'nir/translate.c',
  'nir/workarounds/gallivm_double_rounding.c',
  'nir/workarounds/gallivm_nesting.c',
  'nir/workarounds/gallivm_uniform_loads.c',
  'nir/workarounds/nir_dead_writes.c',
  'nir/workarounds/nir_narrowing.c',
  'nir/workarounds/nir_path_variables.c',
  'nir/workarounds/zink_double_zeros.c',
)
inc_trefoil_nir = include_directories('.', 'nir')

# Where Mesa loads libclc from if it is not linked in. The disk cache's key follows its files.
trefoil_libclc_config = configuration_data()
trefoil_libclc_config.set_quoted('TREFOIL_LIBCLC_DIR', dep_clc.get_variable(pkgconfig : 'libexecdir'))
trefoil_compiler_files += configure_file(output : 'libclc_config.h', configuration : trefoil_libclc_config)
