trefoil_gallium_files = files(
  'caps.c',
  'constants.c',
  'loader.c',
  'shader.c',
  'stand_in.c',
  'statistics.c',
)
