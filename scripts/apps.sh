# shellcheck shell=bash
# Real applications, each with a short run whose results are checked. See CONTRIBUTING.md.

# test_applications [NAME...]
test_applications() {
  local runner=$ROOT/tests/apps/run.py packages
  build_checked
  packages=$(python3 "$runner" --debian-packages "$@")
  if [[ -n $packages ]]; then
    have_apt || die "these applications need Debian's packages: $packages"
    # shellcheck disable=SC2086 # one word for each package
    apt_install $packages
  fi
  # NIR's validation after each pass makes the largest programs build several times as slowly.
  RUSTICL_ENABLE=${RUSTICL_ENABLE:-llvmpipe} NIR_DEBUG=${NIR_DEBUG-novalidate} \
    OCL_ICD_VENDORS=$OUT/ python3 "$runner" --cache "$CACHE/apps" "$@" 9>&-
}
