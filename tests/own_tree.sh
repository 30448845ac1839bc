# shellcheck shell=bash
# Part of `./dev test`: what a user meets in a Mesa tree of their own.

# Adding is repeatable, replaces the lines of an earlier release, and is undone exactly.
test_adding_and_removing() {
  local tree=$1/tree before
  mkdir -p "$tree/src/gallium/frontends"
  cp --parents -t "$tree" VERSION meson.build src/gallium/meson.build
  remove_from_tree "$tree"
  cp -R "$tree" "$1/pristine"

  sed -i "1i with_clc = true $MARK" "$tree/meson.build"
  add_to_tree "$tree"
  cmp meson.build "$tree/meson.build"
  before=$(stat -c %y "$tree/meson.build")
  add_to_tree "$tree"
  [[ $(stat -c %y "$tree/meson.build") == "$before" ]] || die "adding again wrote meson.build"

  remove_from_tree "$tree"
  diff -r "$1/pristine" "$tree"
}

# expect_refusal FOLDER VERSION TEXT: of a tree with that version and nothing in it.
expect_refusal() {
  local tree=$1/mesa-$2
  mkdir "$tree"
  ln -s "$ROOT/include/trefoil" "$tree/probes"
  printf "project('mesa', version : '%s')\nsubdir('probes')\n" "$2" >"$tree/meson.build"
  if meson setup "$tree/build" "$tree" >"$tree/log" || ! grep -q "$3" "$tree/log"; then
    die "meson did not say \"$3\" of Mesa $2: $(tail -n 3 "$tree/log")"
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
