# The file that names the installed library to the ICD loader. The build's own is made a level up.
configure_file(
  input : 'rusticl.icd.in',
  output : 'trefoil.icd',
  configuration : {'LIBRARY' : trefoil_libdir / 'libRusticlOpenCL.so.1'},
  install_dir : get_option('sysconfdir') / 'OpenCL' / 'vendors',
  install_tag : 'trefoil',
)
