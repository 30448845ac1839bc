# shellcheck shell=bash
# `./dev coverage`: the lines that `trefoil check` and `trefoil fuzz` reach.
# See docs/how-to/coverage.md.

# What is counted, as patterns of gcovr's.
readonly COVERED=(
  '.*/gallivm/lp_bld_nir(_soa)?\.c'
  '.*/llvmpipe/lp_(state_cs|cs_tpool)\.c'
  '.*compiler/nir/(cpu|emulate|flow|lower|workarounds)/'
)

# report_coverage BUILD DIRECTORY
report_coverage() {
  local objects=("$1"/src/gallium/{auxiliary/libgallium,drivers/llvmpipe/libllvmpipe}.a.p)
  objects+=("$OUT/libtrefoil_c.a.p")
  rm -rf "$2" && mkdir -p "$2"
  # Threads race on the counters, which can leave a line with a count that is impossible.
  gcovr "${objects[@]}" --root "$TREE" "${COVERED[@]/#/--filter=}" -j "$(nproc)" \
    --gcov-ignore-parse-errors=all --html-details "$2/index.html" --csv "$2/lines.csv"
}

# measure_coverage [DRIVER...]
measure_coverage() {
  local build report=$ROOT/build/coverage driver status=0
  set_up
  if have_apt; then apt_install procps; fi
  once gcovr "Installing gcovr" "$CACHE/venv/bin/pip" install gcovr
  build_trefoil coverage -Db_coverage=true -Doptimization=1
  build=${OUT%/"$FRONTEND"}
  need_lavapipe
  start_virgl_server
  find "$build" -name '*.gcda' -delete

  export MESA_SHADER_CACHE_DISABLE=true LIBGL_ALWAYS_SOFTWARE=1 VK_DRIVER_FILES=$TREFOIL_LAVAPIPE
  for driver in "${@:-llvmpipe}"; do
    say "Running the checks, and a minute of fuzz, on $driver"
    "$OUT/trefoil" check --driver "$driver" -j "$(nproc)" 9>&- || status=1
    "$OUT/trefoil" fuzz --driver "$driver" -j "$(nproc)" 9>&- || status=1
  done
  # A compile process writes its counts just after its application has ended.
  while pgrep -f "^$OUT/trefoil " >/dev/null; do sleep 0.2; done

  step "Writing build/coverage/index.html" report_coverage "$build" "$report"
  awk -F , 'NR > 1 { sub(".*/", "", $1); printf "%5.1f%% of %5d  %s\n", 100 * $4, $2, $1 }' \
    "$report/lines.csv" | sort -n
  return $status
}
