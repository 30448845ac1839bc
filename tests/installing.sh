# shellcheck shell=bash
# Part of `./dev test`: installing and packing must each give something that runs, and that needs
# nothing from the cache.

test_installing() {
  local scratch
  scratch=$(mktemp -d --tmpdir 'trefoil test.XXXXXX')
  install_into "$scratch/prefix"
  pack "$scratch/package.tar"
  unpack "$scratch/package.tar" "$scratch/package"
  (
    cd "$scratch" || exit
    export RUSTICL_ENABLE=llvmpipe
    OCL_ICD_VENDORS=prefix/etc/OpenCL/vendors/ clinfo --list | grep llvmpipe
    prefix/bin/trefoil check launch.empty
    package/run clinfo --list | grep llvmpipe
    package/run trefoil check launch.empty
    for top in prefix package; do
      grep -q timeout "$top/share/man/man1/trefoil-check.1"
      bash -c 'source "$0" && complete -p trefoil' "$top/share/bash-completion/completions/trefoil.bash"
    done
    cc -fsyntax-only -xc -DCL_TARGET_OPENCL_VERSION=300 -Iprefix/include/trefoil \
      prefix/include/trefoil/CL/cl_ext.h
    if find . \( -name trefoil -type f -o -name "$LIBRARY" \) -exec ldd {} + |
      grep -F "$CACHE"; then
      die "what was installed needs the cache"
    fi
    find prefix -name "$LIBRARY" -exec readelf -lW {} + | grep 'GNU_STACK.* RW  *0' ||
      die "the library asks for an executable stack"
  ) 9>&-
  rm -r "$scratch"
}
