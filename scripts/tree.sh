# shellcheck shell=bash
# Adding Trefoil to a Mesa tree, and removing it again: one symbolic link and four marked lines.

readonly FRONTEND=src/gallium/frontends/trefoil
readonly NATIVE_FILE=$CACHE/trefoil$LLVM_SUFFIX.ini
readonly MARK='# added for Trefoil'

# From 26.2 on, Mesa looks for libclc only for its own OpenCL frontends, and prefers its own fork.
readonly FIND_LIBCLC="dep_clc = dep_clc.found() ? dep_clc : dependency('mesa-libclc', 'libclc')"

check_mesa_tree() {
  [[ -f $1/src/gallium/meson.build && -f $1/VERSION ]] || die "$1 is not a Mesa source tree"
}

unmarked() { grep -v "$MARK\$" "$1"; }

# line_of TREE TEXT: the number of the first line that holds TEXT, in Mesa's own meson.build.
line_of() {
  unmarked "$1/meson.build" | grep -nF "$2" | sed -n '1s/:.*//p' | grep . ||
    die "Mesa $(<"$1/VERSION") is too old or too new for Trefoil, which needs 26.1 or later:" \
      "$1/meson.build has no \"$2\""
}

# write_if_changed FILE TEXT: ninja configures again whenever a meson.build is written.
write_if_changed() { [[ -f $1 && $(<"$1") == "$2" ]] || printf '%s\n' "$2" >"$1"; }

add_to_tree() {
  local tree=$1 compute clc top gallium
  check_mesa_tree "$tree"
  [[ -L $tree/$FRONTEND || ! -e $tree/$FRONTEND ]] ||
    die "$tree/$FRONTEND exists and is not Trefoil's link"

  compute=$(line_of "$tree" 'if with_gfx_compute')
  # This text is on the second line of its statement.
  clc=$(line_of "$tree" "'CLC requires LLVM'")
  top=$(unmarked "$tree/meson.build" | sed \
    -e "$((clc - 1))i with_clc = true $MARK" \
    -e "${compute}i with_gfx_compute = true $MARK" \
    -e "/^subdir('src')/i $FIND_LIBCLC $MARK")
  gallium=$(unmarked "$tree/src/gallium/meson.build" && echo "subdir('frontends/trefoil') $MARK")

  write_if_changed "$tree/meson.build" "$top"
  write_if_changed "$tree/src/gallium/meson.build" "$gallium"
  ln -sfn "$ROOT" "$tree/$FRONTEND"
}

remove_from_tree() {
  check_mesa_tree "$1"
  sed -i "/$MARK\$/d" "$1/meson.build" "$1/src/gallium/meson.build"
  [[ ! -L $1/$FRONTEND ]] || rm "$1/$FRONTEND"
}

# Mesa tries python3.N downwards, and stops at one that does not run.
python_binaries() {
  local minor
  for minor in {10..20}; do echo "python3.$minor = '$CACHE/venv/bin/python3'"; done
}

# Prints what meson cannot find by itself, or would find wrongly. With that as its native file,
# neither `meson setup` nor a later ninja depends on the environment that ./dev makes.
native_file() {
  echo '[binaries]'
  # Left to itself, meson takes the newest llvm-config, whether or not it has a translator.
  echo "llvm-config = '$(llvm_config)'"
  python_binaries
  echo '[built-in options]'
  echo "pkg_config_path = ['$PKG_CONFIG_PATH']"
}

write_native_file() { write_if_changed "$NATIVE_FILE" "$(native_file)"; }

# Gets everything that a build in one's own tree would otherwise lack or download.
prepare_for_own_tree() {
  set_up
  step "Fetching Trefoil's crates" cargo fetch --locked --manifest-path "$ROOT/Cargo.toml"
  write_native_file
}

print_next_steps() {
  local tree meson ini
  printf -v tree %q "$(realpath "$1")"
  printf -v meson %q "$CACHE/venv/bin/meson"
  printf -v ini %q "$NATIVE_FILE"
  cat <<END

To build, with your own drivers in the list and in a new directory:

  cd $tree
  $meson setup build-trefoil --native-file $ini \\
    -Dgallium-drivers=llvmpipe,softpipe -Dvulkan-drivers= -Dplatforms= \\
    -Dopengl=false -Dglx=disabled
  ninja -C build-trefoil trefoil
  $meson devenv -C build-trefoil trefoil doctor
END
}

# add_to_own_tree TREE
add_to_own_tree() {
  add_to_tree "$1"
  say "Added Trefoil to $1; './dev remove' undoes it"
  # The tree is of use even where ./dev may not install anything, so a failure here is not fatal.
  (prepare_for_own_tree) &
  if wait $!; then
    print_next_steps "$1"
  else
    say "The tree will not build until that is fixed; docs/start/build.md lists what it needs"
  fi
}
