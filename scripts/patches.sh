# shellcheck shell=bash
# The patches for llvmpipe and zink, on the Mesa tree that ./dev unpacked. See docs/llvmpipe.md.

# The tree keeps a copy of each patch that it has, so that one comes out even after it has
# been edited.
readonly APPLIED=.trefoil-patches

# patch_tree TREE PATCH [OPTION]: applies all of the patch or none.
patch_tree() {
  # git must not take the tree for part of a repository above it.
  GIT_CEILING_DIRECTORIES=${1%/*} git -C "$1" apply --whitespace=nowarn "${@:3}" "$2" ||
    die "${2##*/} does not fit $1." \
      "If you have edited that tree, undo it or delete $CACHE/done/${1##*/}"
}

# need_patches TREE: leaves the tree with all the patches, or with none if TREFOIL_PATCHES is 0.
need_patches() {
  local tree=$1 wanted=() applied same=0 i
  if [[ ${TREFOIL_PATCHES:-1} != 0 ]]; then
    wanted=("$ROOT"/patches/*.patch "$ROOT"/patches/26.1/*.patch)
  fi
  mapfile -t applied < <(compgen -G "$tree/$APPLIED/*.patch" | sort)

  while ((same < ${#wanted[@]} && same < ${#applied[@]})); do
    cmp -s "${wanted[same]}" "${applied[same]}" || break
    same=$((same + 1))
  done
  for ((i = ${#applied[@]} - 1; i >= same; i--)); do
    say "Taking out ${applied[i]##*/}"
    patch_tree "$tree" "${applied[i]}" --reverse
    rm "${applied[i]}"
  done
  for ((i = same; i < ${#wanted[@]}; i++)); do
    say "Applying ${wanted[i]##*/}"
    patch_tree "$tree" "${wanted[i]}"
    install -Dm 644 -t "$tree/$APPLIED" "${wanted[i]}"
  done
}
