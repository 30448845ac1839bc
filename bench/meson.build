# Built by `./dev bench`.
executable(
  'floor',
  files('floor.c'),
  include_directories : trefoil_includes,
  link_with : [libtrefoil_c, trefoil_gallium_libs],
  dependencies : trefoil_deps,
  link_args : ld_args_gc_sections,
  link_language : 'cpp',
  build_by_default : false,
)
