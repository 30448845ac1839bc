#!/bin/sh
# Runs a command with the Trefoil of this folder as its only OpenCL platform, and `trefoil` on
# its PATH.
if [ $# -eq 0 ]; then
  echo "Usage: $0 COMMAND [ARG...], such as clinfo, or trefoil check" >&2
  exit 2
fi
top=$(dirname "$(realpath "$0")")
libraries=$(find "$top" -name libRusticlOpenCL.so.1 -printf %h -quit)
export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export OCL_ICD_VENDORS="$top/etc/OpenCL/vendors/" PATH="$top/bin:$PATH"
exec "$@"
