# shellcheck shell=bash
# Part of `./dev test`: what a user meets in a Mesa tree of their own.

# Adding is repeatable, replaces the lines of an earlier release, and is undone exactly.
test_adding_and_removing() {
  local fake=$1/tree before
  mkdir -p "$fake/src/gallium/frontends"
  cp --parents -t "$fake" VERSION meson.build src/gallium/meson.build
  remove_from_tree "$fake"
  cp -R "$fake" "$1/pristine"

  sed -i "1i with_clc = true $MARK" "$fake/meson.build"
  add_to_tree "$fake"
  cmp meson.build "$fake/meson.build"
  before=$(stat -c %y "$fake/meson.build")
  add_to_tree "$fake"
  [[ $(stat -c %y "$fake/meson.build") == "$before" ]] || die "adding again wrote meson.build"

  remove_from_tree "$fake"
  diff -r "$1/pristine" "$fake"
}

# expect_refusal FOLDER VERSION TEXT: of a tree with that version and nothing in it.
expect_refusal() {
  local fake=$1/mesa-$2
  mkdir "$fake"
  ln -s "$ROOT/include/trefoil" "$fake/probes"
  printf "project('mesa', version : '%s')\nsubdir('probes')\n" "$2" >"$fake/meson.build"
  if meson setup "$fake/build" "$fake" >"$fake/log" || ! grep -q "$3" "$fake/log"; then
    die "meson did not say \"$3\" of Mesa $2: $(tail -n 3 "$fake/log")"
  fi
}

# Configuring inside `meson devenv` must not make the cargo wrapper run itself.
test_configuring_inside_devenv() {
  local build=${OUT%/"$FRONTEND"}
  meson devenv -C "$build" meson setup --reconfigure "$build" "$TREE" >/dev/null
  if grep -qF -- "--cargo $OUT/cargo" "$build/build.ninja"; then
    die "meson took the wrapper for cargo"
  fi
  meson devenv -C "$build" cargo --version
}

test_own_tree() {
  local scratch
  scratch=$(mktemp -d --tmpdir 'trefoil test.XXXXXX')
  (
    cd "$TREE" || exit
    test_adding_and_removing "$scratch"
    expect_refusal "$scratch" 25.3.6 'Mesa 25.3.6 is too old .* needs 26.1 or later'
    expect_refusal "$scratch" 99.0.0-devel 'is too new .* lacks .*spirv_to_nir in src/compiler'
    test_configuring_inside_devenv
  ) 9>&-
  rm -r "$scratch"
}
