# shellcheck shell=bash
# `./dev mutate`: the small changes to llvmpipe and NIR that `check` and `fuzz` find.
# See docs/how-to/coverage.md.

# run_mutants [ARG...]
run_mutants() {
  build_checked
  once tree-sitter "Installing a parser for C" \
    "$CACHE/venv/bin/pip" install 'tree-sitter==0.25.*' 'tree-sitter-c==0.24.*'
  "$CACHE/venv/bin/python" -B "$ROOT/tests/mutation/mutate.py" --build "${OUT%/"$FRONTEND"}" \
    --cargo "$OUT/cargo" --work "$CACHE/mutants" "$@" 9>&-
}
