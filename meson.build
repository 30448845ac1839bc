# Trefoil, as a directory of a Mesa tree: `./dev add TREE` links it in. See docs/start/mesa-tree.md.

subdir('include/trefoil')

# Every driver of this build, so that one which is new to the tree needs no edit here. kmsro is
# never named in the option, and nor is the llvmpipe that lavapipe brings.
trefoil_drivers = []
foreach name : gallium_drivers + ['kmsro', 'llvmpipe']
  trefoil_variable = 'driver_' + name.underscorify().replace('_experimental', '')
  if is_variable(trefoil_variable)
    trefoil_drivers += get_variable(trefoil_variable)
  else
    warning('Trefoil leaves out @0@, since the tree declares no @1@'.format(name, trefoil_variable))
  endif
endforeach

# The quirks and lowerings, for C. The script rewrites the header only when their names change.
trefoil_rows_h = custom_target(
  output : 'trefoil_rows.h',
  command : [prog_python, files('scripts/rows_header.py'), '@OUTPUT@'],
  build_always_stale : true,
)

trefoil_deps = [
  dep_clang, dep_llvm, dep_llvmspirvlib, idep_mesaclc, idep_mesautil, idep_nir, idep_vtn,
  trefoil_drivers, declare_dependency(sources : trefoil_rows_h),
]
trefoil_gallium_libs = [
  libgallium, libgalliumvl_stub, libpipe_loader_static, libswdri, libswkmsdri, libws_null, libwsw,
]

trefoil_includes = [
  include_directories('include'),
  inc_include, inc_src, inc_gallium, inc_gallium_aux, inc_gallium_drivers, inc_gallium_winsys,
]

subdir('src/compiler')
subdir('src/pipe/mesa')

libtrefoil_c = static_library(
  'trefoil_c',
  [files('mesa-sys/inlines.c'), trefoil_compiler_files, trefoil_gallium_files],
  include_directories : [trefoil_includes, inc_trefoil_nir],
  dependencies : trefoil_deps,
  gnu_symbol_visibility : 'hidden',
)

# A folder of its own, since Mesa's own frontend has the same file name.
trefoil_libdir = get_option('prefix') / get_option('libdir') / 'trefoil'
trefoil_bindir = get_option('prefix') / get_option('bindir')

trefoil_cargo = run_command(
  prog_python, files('scripts/find_cargo.py'), find_program('cargo').full_path(),
  check : true,
).stdout().strip()

trefoil_cargo_step = [
  prog_python, files('scripts/cargo_step.py'),
  '--cargo', trefoil_cargo,
  '--build-root', meson.project_build_root(),
  '--out', meson.current_build_dir(),
  '--rpath', '$ORIGIN' / fs.relative_to(trefoil_libdir, trefoil_bindir),
]

if meson.is_cross_build()
  # Cargo links as Mesa's C does. The cross file's `rust` and `exe_wrapper` are optional.
  trefoil_commands = {'cc' : [cc.cmd_array(), get_option('c_link_args')]}
  foreach name : ['rust', 'exe_wrapper']
    trefoil_program = find_program(name, required : false)
    trefoil_commands += {name : trefoil_program.found() ? trefoil_program : []}
  endforeach
  foreach name, command : trefoil_commands
    trefoil_quoted = run_command(
      prog_python, '-c', 'import shlex, sys; print(shlex.join(sys.argv[1:]))', command,
      check : true,
    )
    trefoil_cargo_step += ['--' + name, trefoil_quoted.stdout().strip()]
  endforeach
else
  trefoil_commands = {'exe_wrapper' : []}
  trefoil_cargo_step += ['--libclang', llvm_libdir]
endif

# The library has this within it, to start its compile processes.
trefoil_launcher = executable(
  'launcher',
  files('src/compiler/process/launcher.c'),
  dependencies : dep_dl,
)

# The patterns of this tree's algebraic rules, for the command's kernel generator.
trefoil_algebraic_rules = custom_target(
  input : [
    'scripts/algebraic_rules.py',
    meson.project_source_root() / 'src/compiler/nir/nir_opt_algebraic.py',
  ],
  output : 'algebraic_rules.txt',
  command : [prog_python, '@INPUT@', '@OUTPUT@'],
)

# Cargo knows what its results depend on, so both of its steps always run.
libtrefoil_icd = custom_target(
  'trefoil_icd',
  output : 'libtrefoil_icd.a',
  command : [trefoil_cargo_step, 'library'],
  depends : [libtrefoil_c, trefoil_algebraic_rules, trefoil_launcher],
  build_always_stale : true,
)

trefoil_exports = ['clIcdGetPlatformIDsKHR', 'clGetPlatformInfo', 'clGetExtensionFunctionAddress']
trefoil_link_args = [ld_args_build_id, ld_args_gc_sections, ld_args_bsymbolic]
# The dependencies name clang and the translator, which the application's process must not load.
trefoil_link_args += '-Wl,--as-needed'
foreach symbol : trefoil_exports
  trefoil_link_args += '-Wl,--undefined=' + symbol
endforeach
# See src/compiler/nir/flow/structurize.c.
trefoil_link_args += '-Wl,--wrap=nir_lower_goto_ifs'
# psm's assembly would ask for an executable stack, and from 2.41 on glibc's dlopen refuses that.
trefoil_link_args += '-Wl,-z,noexecstack'
# A forked child skips the exit handlers of its parent's drivers: see src/base/exit.rs.
trefoil_link_args += '-Wl,--wrap=atexit'
# For the executables that cargo links with these arguments: see src/compiler/process/main.c.
trefoil_link_args += '-Wl,--wrap=main'
# Queue threads and the exit handler outlive a loader's dlclose.
trefoil_link_args += '-Wl,-z,nodelete'
trefoil_link_args += '-Wl,--version-script=' + meson.current_source_dir() / 'icd/exports.map'

libtrefoil = shared_library(
  'RusticlOpenCL',
  link_whole : libtrefoil_c,
  link_with : [libtrefoil_icd, trefoil_gallium_libs],
  dependencies : trefoil_deps,
  link_args : trefoil_link_args,
  link_depends : files('icd/exports.map'),
  link_language : 'cpp',
  version : '1.0.0',
  install : true,
  install_dir : trefoil_libdir,
  install_rpath : '$ORIGIN',
  install_tag : 'trefoil',
)

trefoil_programs = custom_target(
  'trefoil_programs',
  output : ['trefoil', 'blur', 'demo'],
  command : [trefoil_cargo_step, 'programs', '@OUTPUT@'],
  depends : libtrefoil,
  build_always_stale : true,
  build_by_default : true,
  install : true,
  install_dir : [trefoil_bindir, false, false],
  install_tag : ['trefoil', false, false],
)

# The command writes its own man pages and completions, so a cross build needs an `exe_wrapper`.
trefoil_manual = []
if meson.can_run_host_binaries()
  trefoil_manual = custom_target(
    'trefoil_manual',
    output : ['man1', 'trefoil.bash', 'trefoil.fish', '_trefoil'],
    command : [trefoil_commands['exe_wrapper'], trefoil_programs[0], 'manual', '@OUTDIR@'],
    install : true,
    install_dir : [
      get_option('mandir'),
      get_option('datadir') / 'bash-completion' / 'completions',
      get_option('datadir') / 'fish' / 'vendor_completions.d',
      get_option('datadir') / 'zsh' / 'site-functions',
    ],
    install_tag : ['trefoil', 'trefoil', 'trefoil', 'trefoil'],
  )
endif

# The provisional extensions change between revisions of these, and Trefoil implements Mesa's.
foreach header : ['cl.h', 'cl_ext.h', 'cl_platform.h', 'cl_version.h']
  install_data(
    meson.project_source_root() / 'include' / 'CL' / header,
    install_dir : get_option('includedir') / 'trefoil' / 'CL',
    install_tag : 'trefoil',
  )
endforeach

subdir('bench')
subdir('icd')

alias_target('trefoil', libtrefoil, trefoil_programs, trefoil_manual)

configure_file(
  input : 'icd/rusticl.icd.in',
  output : 'rusticl.icd',
  configuration : {'LIBRARY' : meson.current_build_dir() / 'libRusticlOpenCL.so.1'},
)
devenv.set('OCL_ICD_VENDORS', meson.current_build_dir() / '')
devenv.prepend('PATH', meson.current_build_dir())
