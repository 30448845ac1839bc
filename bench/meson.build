# Built by `./dev bench`.
executable(
  'floor',
  files('floor.c'),
  include_directories : [include_directories('../include'), inc_include, inc_src, inc_gallium, inc_gallium_aux],
  link_with : [
    libtrefoil_c, libgallium, libgalliumvl_stub, libpipe_loader_static, libswdri, libswkmsdri, libws_null, libwsw,
  ],
  dependencies : trefoil_deps,
  link_args : ld_args_gc_sections,
  link_language : 'cpp',
  build_by_default : false,
)
