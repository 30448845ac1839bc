# shellcheck shell=bash
# Hardware drivers with no hardware: Mesa's drm-shim stands in for their kernels.
# See docs/hardware.md.

# Each driver's drm-shim, within the build.
declare -rA SHIMS=(
  [freedreno]=src/freedreno/drm-shim/libfreedreno_noop_drm_shim.so
  [panfrost]=src/panfrost/drm-shim/libpanfrost_noop_drm_shim.so
  [v3d]=src/broadcom/drm-shim/libv3d_noop_drm_shim.so
)

# v3d needs the 32-bit libclc. With bundled headers, ninja would build panfrost's own kernels
# again every time.
build_hardware() {
  set_up
  build_trefoil hardware -Dgallium-drivers=freedreno,llvmpipe,panfrost,v3d -Dtools=drm-shim \
    -Doptimization=1 -Db_ndebug=false -Dstatic-libclc=all -Dmesa-clc-bundle-headers=auto
  step "Building drm-shim" ninja -C "$CACHE/build-hardware" "${SHIMS[@]}"
  cc -shared -fPIC -I"$TREE/include" "$ROOT/tests/piglit/complete_shim.c" -o "$OUT/complete_shim.so"
}

# on_shim DRIVER COMMAND...
on_shim() {
  local shims=$OUT/complete_shim.so:$CACHE/build-hardware/${SHIMS[$1]}
  RUSTICL_ENABLE=$1 OCL_ICD_VENDORS=$OUT/ PATH=$OUT:$PATH LD_PRELOAD=$shims "${@:2}" 9>&-
}

test_on_shim() {
  local lists=("$ROOT/tests/piglit/$1-failures.txt")
  local translator_list
  translator_list=$ROOT/tests/piglit/llvm-$(translator_version)-failures.txt
  [[ ! -f $translator_list ]] || lists+=("$translator_list")

  on_shim "$1" clinfo --list | grep 'Device #0' || die "$1 is not listed"
  # The last step of doctor fails, since no kernel really runs.
  on_shim "$1" trefoil doctor --driver "$1" || true
  say "Running piglit's programs on $1 (about 2 CPU minutes)"
  on_shim "$1" python3 "$ROOT/tests/piglit/check.py" "${lists[@]}" --ignore-values --any-skips \
    --include-tests 'program@execute@([^@]*$|builtin@builtin-float-(exp|fma|log|sqrt)-)'
}

# run_on_hardware [DRIVER [COMMAND...]]
run_on_hardware() {
  local driver status=0
  (($# == 0)) || [[ -v SHIMS[$1] ]] || die "$1 is not one of ${!SHIMS[*]}"
  build_hardware
  if (($# > 1)); then
    on_shim "$@"
    return
  fi
  need_piglit
  (($#)) || set -- "${!SHIMS[@]}"
  for driver; do test_on_shim "$driver" || status=1; done
  return $status
}
