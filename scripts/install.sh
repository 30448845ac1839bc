# shellcheck shell=bash
# Installing into a prefix, and packing an archive. See docs/start/install.md.

# Prints the path of each library that Trefoil needs, for the machine that it was built for.
needed_libraries() {
  local file
  for file in "$LIBRARY" src/compiler/clang/libtrefoil_clc.so; do
    libraries_of "$OUT/$file"
  done | sort -u
}

libraries_of() {
  if [[ -v SYSROOT ]]; then
    # A board has its own C and C++ runtimes, which its other libraries depend on.
    "$CROSS/qemu" "$SYSROOT"/lib/ld*.so* --list "$1" |
      grep -vE 'lib(c|m|gcc_s|stdc\+\+)\.so' |
      sed -n "s|.* => \(/\(usr/\)\?lib/.*\) (0x.*|$SYSROOT\1|p"
  else
    ldd "$1" | sed -n 's/.* => \(.*\) (0x.*/\1/p'
  fi
}

# stage DIRECTORY: leaves there what `meson install` would, and the libraries that come from the cache.
stage() {
  local build=${OUT%/"$FRONTEND"} destination=$CACHE/stage libraries
  rm -rf "$destination" "$1"
  step "Staging Trefoil" \
    meson install -C "$build" --no-rebuild --tags trefoil --destdir "$destination"
  mv "$destination/usr/local" "$1"
  libraries=$(find "$1" -name "$LIBRARY" -printf %h)
  needed_libraries | while IFS= read -r needed; do
    [[ $needed != "$CACHE"/* ]] || cp -L "$needed" "$libraries"
  done
}

# install_into PREFIX
install_into() {
  local prefix staged=$CACHE/staged vendors
  prefix=$(realpath -m -- "$1")
  vendors=$prefix/etc/OpenCL/vendors
  [[ $prefix != /usr ]] || vendors=/etc/OpenCL/vendors
  stage "$staged"
  mkdir -p "$prefix" "$vendors" || die "$prefix cannot be written to"
  rm -r "${staged:?}/etc"
  cp -RP --remove-destination "$staged"/* "$prefix"
  echo "${prefix%/}/$(find "$staged" -name "$LIBRARY" -printf %P)" >"$vendors/trefoil.icd"
  say "Installed into $prefix"
  if grep -qsx "$LIBRARY" /etc/OpenCL/vendors/rusticl.icd; then
    say "Mesa's own frontend is untouched, but a program that loads both may get Trefoil twice:" \
      "see docs/start/install.md"
  fi
  [[ $vendors -ef /etc/OpenCL/vendors ]] ||
    say "OpenCL programs find it with OCL_ICD_VENDORS=$vendors/"
}

# pack ARCHIVE
pack() {
  local top
  top=$CACHE/trefoil-$(<"$TREE/VERSION")-${ARCH:-$HOSTTYPE}
  stage "$top"
  # The directory may be unpacked anywhere, so `run` tells the dynamic linker where the library is.
  echo "$LIBRARY" >"$top/etc/OpenCL/vendors/trefoil.icd"
  cp "$ROOT/scripts/run.sh" "$top/run"
  cp "$ROOT/LICENSE" "$top"
  cp "$TREE/docs/license.rst" "$top/LICENSE.mesa"
  tar -caf "$1" -C "$CACHE" --owner=0 --group=0 "${top##*/}"
  rm -r "$top"
}

# pack_to ARCHIVE: for a path within the checkout.
pack_to() {
  mkdir -p "$ROOT/${1%/*}"
  pack "$ROOT/$1"
  say "Packed $1"
}
