# The part of the compiler that needs clang, as a module that is loaded on demand: see module.rs.

trefoil_clc_files = files(
  'array_sizes.cpp',
  'booleans.cpp',
  'built_ins.cpp',
  'clc.cpp',
  'constants.cpp',
  'cycles.cpp',
  'dialect.cpp',
  'expressible.cpp',
  'features.cpp',
  'intrinsics.cpp',
  'limits.cpp',
  'translator.cpp',
)

# llvm::writeSpirv, which translator.cpp wraps.
trefoil_write_spirv = '_ZN4llvm10writeSpirvEPNS_6ModuleERKN5SPIRV14TranslatorOptsERSo'
trefoil_write_spirv += 'RNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE'

trefoil_clc_module = shared_library(
  'trefoil_clc',
  [trefoil_clc_files, trefoil_rows_h],
  include_directories : trefoil_includes,
  cpp_args : '-DTREFOIL_WRITE_SPIRV="@0@"'.format(trefoil_write_spirv),
  dependencies : [dep_clang, dep_llvm, dep_llvmspirvlib, idep_mesaclc, idep_mesautil, idep_nir, idep_vtn],
  gnu_symbol_visibility : 'hidden',
  link_args : [
    ld_args_build_id, ld_args_gc_sections,
    '-Wl,--wrap=' + trefoil_write_spirv,
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  ],
  link_depends : files('exports.map'),
)

trefoil_clc_embedded = custom_target(
  'trefoil_clc_embedded',
  input : trefoil_clc_module,
  output : 'embedded.c',
  command : [prog_python, files('../../../scripts/embed_module.py'), '@INPUT@', '@OUTPUT@'],
)
