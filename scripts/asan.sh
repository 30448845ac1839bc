# shellcheck shell=bash
# The C tests under AddressSanitizer, with Trefoil's Rust and its C instrumented.
# See CONTRIBUTING.md.

# The exit status of SKIP_UNLESS, which also prints the drivers on which a skip is expected.
readonly SKIPPED=77

# build_with_asan DIRECTORY: links a library there from the checked build's Mesa.
build_with_asan() {
  local host flags sources
  host=$(rustc -vV | sed -n 's/^host: //p')
  mapfile -t flags <"$OUT/cflags"
  mapfile -t sources < <(find "$ROOT"/{mesa-sys,src/compiler,src/pipe} -name '*.c' ! -name launcher.c)
  mkdir -p "$1" && cd "$1" || return
  # A stable rustc has the sanitizers too, but only behind this variable.
  RUSTC_BOOTSTRAP=1 RUSTFLAGS='-Zsanitizer=address -Cforce-frame-pointers' \
    "$OUT/cargo" build --package trefoil-icd --target "$host" --target-dir target
  cc "${flags[@]}" -c -g -fPIC -fvisibility=hidden -fsanitize=address "${sources[@]}"
  c++ -shared -o "$LIBRARY" -fsanitize=address -Wl,--gc-sections,-z,nodelete \
    -Wl,--version-script="$ROOT/icd/exports.map" -Wl,-u,clIcdGetPlatformIDsKHR \
    ./*.o "target/$host"/*/libtrefoil_icd.a @"$OUT/link-args"
  echo "$1/$LIBRARY" >trefoil.icd
}

# test_with_asan [NAME...]: every case of those files of tests/icd, or of all.
test_with_asan() {
  local directory=$CACHE/asan names=() name case status cases=0 skips=0 failures=0
  step "Building with AddressSanitizer" build_with_asan "$directory"
  (($#)) ||
    mapfile -t names < <(basename -s .c "$ROOT"/tests/icd/*.c | grep -vx 'leaks\|two_devices')
  export OCL_ICD_VENDORS=$directory/ RUSTICL_ENABLE=${RUSTICL_ENABLE:-llvmpipe}
  export ASAN_OPTIONS=detect_leaks=0:handle_segv=0
  local runtime
  runtime=$(cc -print-file-name=libasan.so)
  cd "$directory" || return
  for name in "$@" "${names[@]}"; do
    cc -g -pthread -fsanitize=address "$ROOT/tests/icd/$name.c" -lOpenCL -lm -o program
    # The sanitizer holds on to freed memory.
    for case in $(./program | grep -v ^memory_levels_off); do
      cases=$((cases + 1))
      status=0
      # A compile process loads the library too, and the runtime has to be there first.
      LD_PRELOAD=$runtime ./program "$case" &>output 9>&- || status=$?
      if ((status == SKIPPED)) && grep -qE "; expected on:( .*)? $RUSTICL_ENABLE( |\$)" output; then
        skips=$((skips + 1))
      elif ((status != 0)); then
        failures=$((failures + 1))
        echo "$name $case:"
        head -n 30 output
      fi
    done
  done
  say "$failures of $cases cases failed, and $skips were skipped"
  ((failures == 0))
}
