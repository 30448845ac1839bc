# shellcheck shell=bash
# Another LLVM than the system's, which TREFOIL_LLVM names, unpacked into the cache with its clang,
# SPIR-V translator and libclc. See docs/start/build.md.

# Debian unstable's translator calls two functions that glibc has only from 2.38 on. This puts a
# library between it and the C library, which has those two and every symbol version that it names.
# adapt_to_old_glibc LIBRARY
adapt_to_old_glibc() {
  local directory=${1%/*} adapter=libglibc-2.38.so
  objdump -p "$1" | grep -o 'GLIBC_[0-9.]*' | sort -u |
    sed 's/2\.38$/& { __isoc23_*; };/; t; s/$/ {};/' >"$directory/versions.map"
  cc -shared -fPIC -o "$directory/$adapter" \
    -Wl,--version-script="$directory/versions.map" -xc - <<END
#include <stdlib.h>
long __isoc23_strtol(const char *s, char **end, int base) { return strtol(s, end, base); }
unsigned long long __isoc23_strtoull(const char *s, char **end, int base)
{ return strtoull(s, end, base); }
END
  apt_install patchelf
  patchelf --replace-needed libc.so.6 "$adapter" "$1"
}

# unpack_llvm VERSION PREFIX
unpack_llvm() {
  local version=$1 prefix=$2
  rm -rf "$prefix"
  unpack_packages '' "$prefix" "llvm-$version" "llvm-$version-dev" "libllvm$version" \
    "libclang1-$version" "libclang-$version-dev" "libclang-common-$version-dev" \
    "libclang-cpp$version" "libclang-cpp$version-dev"
  # A stable release gets new compilers for its browsers, but no translator, and so no libclc
  # in SPIR-V.
  unpack_packages sid "$prefix" "libllvmspirvlib$version.1" "libllvmspirvlib-$version-dev" \
    "libclc-$version" "libclc-$version-dev"
  # Mesa links to the shared libraries, and the archives are most of the size.
  find "$prefix" -name '*.a' -delete

  local libraries
  libraries=$prefix/usr/lib/$(cc -dumpmachine)
  mkdir "$prefix/pkgconfig"
  find "$prefix/usr" -name '*.pc' -exec mv -t "$prefix/pkgconfig" {} +
  sed -i -e "s|=/usr|=$prefix/usr|" -e "s|^libdir=.*|libdir=$libraries|" "$prefix"/pkgconfig/*.pc
  at_least "$(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)" 2.38 ||
    adapt_to_old_glibc "$libraries/libLLVMSPIRVLib.so.$version.1"
}

# Makes the LLVM that TREFOIL_LLVM names the one that the rest of ./dev finds.
need_other_llvm() {
  local prefix=$CACHE/llvm-$TREFOIL_LLVM
  [[ $TREFOIL_LLVM =~ ^[0-9]+$ ]] || die "TREFOIL_LLVM must be a major version, such as 22"
  have_apt || die "TREFOIL_LLVM needs Debian's packages; install that LLVM yourself instead"
  once "llvm-$TREFOIL_LLVM" "Fetching LLVM $TREFOIL_LLVM" unpack_llvm "$TREFOIL_LLVM" "$prefix"
  PATH=$PATH:$prefix/usr/bin
  PKG_CONFIG_PATH=$prefix/pkgconfig:$PKG_CONFIG_PATH
  LD_LIBRARY_PATH=$prefix/usr/lib/$(cc -dumpmachine)${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  # bindgen's libclang would look for its own headers under /usr.
  BINDGEN_EXTRA_CLANG_ARGS=-resource-dir=$("$(llvm_config)" --libdir)/clang/$TREFOIL_LLVM
  export LD_LIBRARY_PATH BINDGEN_EXTRA_CLANG_ARGS
}
