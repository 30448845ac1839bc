# shellcheck shell=bash
# Hardware drivers with no hardware: Mesa's drm-shim stands in for their kernels.
# See docs/how-to/drm-shim.md.

# Each GPU's driver, its drm-shim within the build, and the variables that choose the GPU if it is not
# the shim's default. To Mesa's loader, the radeon shim is always an r300.
declare -rA GPUS=(
  [asahi]='asahi src/asahi/drm-shim/libasahi_noop_drm_shim.so'
  [freedreno]='freedreno src/freedreno/drm-shim/libfreedreno_noop_drm_shim.so'
  [iris]='iris src/intel/tools/libintel_noop_drm_shim.so INTEL_STUB_GPU_PLATFORM=tgl'
  [nouveau]='nouveau src/nouveau/drm-shim/libnouveau_noop_drm_shim.so'
  [panfrost]='panfrost src/panfrost/drm-shim/libpanfrost_noop_drm_shim.so'
  [r600]='r600 src/amd/drm-shim/libradeon_noop_drm_shim.so RADEON_GPU_ID=CYPRESS
    MESA_LOADER_DRIVER_OVERRIDE=r600'
  [radeonsi]='radeonsi src/amd/drm-shim/libamdgpu_noop_drm_shim.so AMDGPU_GPU_ID=navi21'
  [v3d]='v3d src/broadcom/drm-shim/libv3d_noop_drm_shim.so'
  [valhall]='panfrost src/panfrost/drm-shim/libpanfrost_noop_drm_shim.so PAN_GPU_ID=9093'
)

unpack_backported_libdrm() {
  local prefix=$CACHE/libdrm
  rm -rf "$prefix"
  unpack_packages bookworm-backports "$prefix" libdrm2 libdrm-amdgpu1 libdrm-dev
  mv "$prefix"/usr/lib/*/pkgconfig "$prefix"
  sed -i "s|^prefix=|&$prefix|" "$prefix"/pkgconfig/*.pc
}

# v3d needs the 32-bit libclc. With bundled headers, ninja would build the drivers' own kernels
# again every time. Intel's shim is among its tools, and AMD's LLVM back end needs LLVM 18.
build_hardware() {
  local shims
  set_up
  if have_apt; then apt_install libexpat1-dev; fi
  # One of Intel's compilers is written in C23, as GCC has it from 13 on.
  if ! cc -fsyntax-only -xc - <<<'enum e : char { E };' 2>/dev/null; then
    apt_install clang-19
    local -x CC=clang-19 CXX=clang++-19
  fi
  if ! pkg-config --atleast-version=2.4.121 libdrm_amdgpu; then
    once libdrm "Fetching the libdrm that radeonsi needs" unpack_backported_libdrm
  fi
  build_trefoil hardware -Dgallium-drivers=asahi,freedreno,iris,nouveau,panfrost,r600,radeonsi,v3d \
    -Dtools=drm-shim,intel -Dexpat=enabled -Damd-use-llvm=false -Dintel-elk=false \
    -Dpkg_config_path="$CACHE/libdrm/pkgconfig,${PKG_CONFIG_PATH//:/,}" \
    -Doptimization=1 -Db_ndebug=false -Dstatic-libclc=all -Dmesa-clc-bundle-headers=auto
  mapfile -t shims < <(printf '%s\n' "${GPUS[@]//$'\n'/}" | cut -d ' ' -f 2)
  step "Building drm-shim" ninja -C "$CACHE/build-hardware" "${shims[@]}"
  cc -shared -fPIC -I"$TREE/include" "$ROOT/tests/hardware/complete_shim.c" \
    -o "$OUT/complete_shim.so"
}

# on_shim GPU COMMAND...
on_shim() (
  local driver shim choices choice
  read -r driver shim choices <<<"${GPUS[$1]//$'\n'/}"
  for choice in $choices; do [[ -v ${choice%=*} ]] || export "${choice?}"; done
  RUSTICL_ENABLE=$driver OCL_ICD_VENDORS=$OUT/ PATH=$OUT:$PATH \
    LD_PRELOAD=$OUT/complete_shim.so:$CACHE/build-hardware/$shim "${@:2}" 9>&-
)

test_on_shim() {
  local lists=() list min_run status=0
  min_run=$(awk -F , -v gpu="$1" '$1 == gpu { print $NF }' "$ROOT/tests/results/drm-shim.csv")
  for list in "$ROOT"/tests/piglit/{"$1","llvm-$(translator_version)"}-failures.txt; do
    [[ ! -f $list ]] || lists+=("$list")
  done

  on_shim "$1" clinfo --list | grep 'Device #0' || die "$1 is not listed"
  say "Running the ladder's and the C tests' calls on $1"
  on_shim "$1" python3 "$ROOT/tests/hardware/calls.py" "$1" "$OUT/tests" || status=1
  say "Running piglit's programs on $1"
  on_shim "$1" python3 "$ROOT/tests/piglit/check.py" "${lists[@]}" --ignore-values \
    --min-run="$min_run" \
    --include-tests='program@execute@([^@]*$|builtin@builtin-float-(exp|fma|log|sqrt)-)' ||
    status=1
  return $status
}

# run_on_hardware [GPU [COMMAND...]]
run_on_hardware() {
  local gpu status=0
  (($# == 0)) || [[ -v GPUS[$1] ]] || die "$1 is not one of ${!GPUS[*]}"
  build_hardware
  if (($# > 1)); then
    on_shim "$@"
    return
  fi
  need_piglit
  (($#)) || set -- "${!GPUS[@]}"
  for gpu; do test_on_shim "$gpu" || status=1; done
  return $status
}
