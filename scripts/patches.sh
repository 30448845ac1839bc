# shellcheck shell=bash
# The series of patches, on the Mesa tree that ./dev unpacked. See docs/internals/patches.md.

readonly SERIES=(fixes llvmpipe zink)

# The tree keeps a numbered copy of each patch that it has, so that a patch can be reverted even
# after it has been edited.
readonly APPLIED=.trefoil-patches

# patch_tree TREE PATCH [OPTION]: applies all of the patch or none.
patch_tree() {
  # git must not take the tree for part of a repository above it.
  GIT_CEILING_DIRECTORIES=${1%/*} git -C "$1" apply --whitespace=nowarn "${@:3}" "$2" ||
    die "${2##*/} does not apply to $1." \
      "If you have edited that tree, undo it or delete $CACHE/done/${1##*/}"
}

# Sets `wanted` to the patches of the series that TREFOIL_PATCHES names.
choose_patches() {
  local names name series patch
  case ${TREFOIL_PATCHES:-1} in
  0) names=() ;;
  1) names=("${SERIES[@]}") ;;
  *) IFS=', ' read -ra names <<<"$TREFOIL_PATCHES" ;;
  esac
  for name in "${names[@]}"; do
    [[ " ${SERIES[*]} " == *" $name "* ]] ||
      die "TREFOIL_PATCHES names '$name'; use 0, 1, or any of these with commas: ${SERIES[*]}"
  done
  wanted=()
  for series in "${SERIES[@]}"; do
    [[ " ${names[*]} " == *" $series "* ]] || continue
    for patch in "$ROOT/patches/$series"/{,"${MESA_VERSION%.*}"/}*.patch; do
      [[ ! -f $patch ]] || wanted+=("$patch")
    done
  done
}

# need_patches TREE: leaves the tree with the chosen patches and no others.
need_patches() {
  local tree=$1 wanted applied same=0 i
  choose_patches
  mapfile -t applied < <(compgen -G "$tree/$APPLIED/*.patch" | sort)

  while ((same < ${#wanted[@]} && same < ${#applied[@]})); do
    cmp -s "${wanted[same]}" "${applied[same]}" || break
    same=$((same + 1))
  done
  for ((i = ${#applied[@]} - 1; i >= same; i--)); do
    say "Reverting ${applied[i]##*/}"
    patch_tree "$tree" "${applied[i]}" --reverse
    rm "${applied[i]}"
  done
  for ((i = same; i < ${#wanted[@]}; i++)); do
    say "Applying ${wanted[i]#"$ROOT/"}"
    patch_tree "$tree" "${wanted[i]}"
    install -Dm 644 "${wanted[i]}" "$tree/$APPLIED/$(printf %04d $((i + 1)))-${wanted[i]##*/????-}"
  done
}
