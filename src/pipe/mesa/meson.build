trefoil_gallium_files = files(
  'caps.c',
  'constants.c',
  'loader.c',
  'stand_in.c',
)
