# shellcheck shell=bash
# Adding Trefoil to a Mesa tree, and taking it out again: one symbolic link and three marked lines.

readonly FRONTEND=src/gallium/frontends/trefoil
readonly MARK='# added for Trefoil'

check_mesa_tree() { [[ -f $1/src/gallium/meson.build && -f $1/VERSION ]] || die "$1 is not a Mesa source tree"; }

# line_of FILE TEXT: the number of the first line that holds TEXT.
line_of() {
  grep -nFm 1 "$2" "$1" | cut -d : -f 1 | grep . || die "$1 has no '$2'; Trefoil is written for Mesa $MESA_VERSION"
}

add_to_tree() {
  local tree=$1 compute clc
  check_mesa_tree "$tree"
  [[ -L $tree/$FRONTEND || ! -e $tree/$FRONTEND ]] || die "$tree/$FRONTEND exists and is not Trefoil's link"
  if ! grep -qF "$MARK" "$tree/meson.build"; then
    compute=$(line_of "$tree/meson.build" 'if with_gfx_compute')
    clc=$(line_of "$tree/meson.build" "'CLC requires LLVM'")
    # The second text is on the second line of its statement.
    sed -i -e "${compute}i with_gfx_compute = true $MARK" -e "$((clc - 1))i with_clc = true $MARK" "$tree/meson.build"
    echo "subdir('frontends/trefoil') $MARK" >>"$tree/src/gallium/meson.build"
  fi
  ln -sfn "$ROOT" "$tree/$FRONTEND"
}

remove_from_tree() {
  check_mesa_tree "$1"
  sed -i "/$MARK\$/d" "$1/meson.build" "$1/src/gallium/meson.build"
  [[ ! -L $1/$FRONTEND ]] || rm "$1/$FRONTEND"
}
