# shellcheck shell=bash
# `./dev test --full`: the tests that are too slow for CI. See CONTRIBUTING.md.

readonly FULL_PARTS=(long widths series apps llvm-22)

# The widths in bits that llvmpipe can have on this host.
vector_widths() {
  echo 128
  if grep -qw avx2 /proc/cpuinfo; then echo 256; fi
  if grep -qw avx512f /proc/cpuinfo; then echo 512; fi
}

# The C tests of each file that has a long form, and then more of `trefoil fuzz`.
test_long_forms() {
  local filters
  mapfile -t filters < <(grep -l TREFOIL_TEST_FULL "$ROOT"/tests/icd/*.c | sed 's|.*/||; s/\.c$/::/')
  TREFOIL_TEST_FULL=1 "$ROOT/dev" test --no-fail-fast --test icd --test tool -- \
    "${filters[@]}" with_the_model
}

# The tests that run kernels on llvmpipe, which include the ladder of `trefoil check`.
test_vector_width() {
  LP_NATIVE_VECTOR_WIDTH=$1 "$ROOT/dev" test --no-fail-fast \
    --test drivers --test icd --test kernels --test tool -- llvmpipe
}

# The ladder on llvmpipe and on zink, with one series of patches and no other.
test_series() {
  TREFOIL_PATCHES=$1 "$ROOT/dev" test --test tool -- passes_the_ladder |
    awk '{ print } / 2 passed;/ { both_ran = 1 } END { exit !both_ran }'
}

# run_part NAME COMMAND...: adds a line to `summary`, and sets `status` if the command fails.
run_part() {
  local name=$1 log=$CACHE/full-$1.log start=$SECONDS verdict=ok
  shift
  say "Full test: $name"
  "$@" 2>&1 | tee "$log" || verdict=FAIL status=1
  summary+=("$(printf '%-4s %-15s %5d s  %s' "$verdict" "$name" $((SECONDS - start)) "$log")")
}

# test_fully [PART...]: each part is a ./dev of its own, so that one which fails ends only itself.
test_fully() {
  local part width name summary=() status=0
  (($#)) || set -- "${FULL_PARTS[@]}"
  for part; do
    [[ " ${FULL_PARTS[*]} " == *" $part "* ]] || die "$part is not one of ${FULL_PARTS[*]}"
  done
  mkdir -p "$CACHE"
  for part; do
    case $part in
    long) run_part long test_long_forms ;;
    widths)
      for width in $(vector_widths); do run_part "width-$width" test_vector_width "$width"; done
      ;;
    series)
      for name in "${SERIES[@]}"; do run_part "series-$name" test_series "$name"; done
      ;;
    apps) run_part apps "$ROOT/dev" apps ;;
    llvm-22) run_part llvm-22 env TREFOIL_LLVM=22 "$ROOT/dev" test --no-fail-fast ;;
    esac
  done
  say "Full test: summary"
  printf '%s\n' "${summary[@]}"
  return $status
}
