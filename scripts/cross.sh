# shellcheck shell=bash
# Building for another architecture, and running the result under qemu-user.
# See docs/start/cross.md.

# Debian's name, the GNU triplet, Rust's target, meson's CPU family and the byte order.
declare -rA ARCHITECTURES=(
  [aarch64]='arm64 aarch64-linux-gnu aarch64-unknown-linux-gnu aarch64 little'
  [arm]='armhf arm-linux-gnueabihf armv7-unknown-linux-gnueabihf arm little'
  [s390x]='s390x s390x-linux-gnu s390x-unknown-linux-gnu s390x big'
)

# use_architecture ARCH: names the target for the functions below.
use_architecture() {
  [[ -v ARCHITECTURES[$1] ]] || die "$1 is not one of ${!ARCHITECTURES[*]}"
  have_apt ||
    die "this needs Debian's packages; to use your own cross file, see docs/start/cross.md"
  ARCH=$1
  read -r DEBIAN_ARCH TRIPLET RUST_TARGET CPU_FAMILY ENDIAN <<<"${ARCHITECTURES[$1]}"
  CROSS=$CACHE/cross-$ARCH
  SYSROOT=$CROSS/sysroot
}

debian_suite() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

# unpack_packages_for DEBIAN-ARCH DIRECTORY PACKAGE...
unpack_packages_for() { FOR_ARCH=$1 unpack_packages "$(debian_suite)" "${@:2}"; }

# with_dependencies DEBIAN-ARCH PACKAGE...: prints all that installing them would.
with_dependencies() {
  FOR_ARCH=$1 debian_download "$(debian_suite)" "$CROSS" \
    install --simulate --no-install-recommends "${@:2}" | awk '$1 == "Inst" { print $2 }'
}

make_sysroot() {
  local llvm libraries link
  llvm=$(translator_version)
  mapfile -t libraries < <(
    with_dependencies "$DEBIAN_ARCH" libc6-dev libstdc++6 libdrm-dev zlib1g-dev libzstd-dev \
      libelf-dev libvulkan-dev ocl-icd-opencl-dev clinfo "libclang-cpp$llvm" "libllvm$llvm"
  )
  rm -rf "$SYSROOT"
  # LLVM's packages would bring Python and a whole toolchain with them.
  # shellcheck disable=SC2046 # one word for each package
  unpack_packages_for "$DEBIAN_ARCH" "$SYSROOT" "${libraries[@]}" $(llvm_packages "$llvm") \
    "llvm-$llvm" "libclang-common-$llvm-dev" \
    $(dpkg-query -W -f '${Depends}' "libllvmspirvlib-$llvm-dev" | grep -o 'libllvmspirvlib[0-9.]*')
  # Mesa reads libclc's words in the machine's own order, and Debian has them little-endian.
  if [[ $ENDIAN == big ]]; then
    find "$SYSROOT" -name '*.spv' -type f -exec objcopy -I binary -O binary --reverse-bytes=4 {} ';'
  fi
  [[ -e $SYSROOT/lib ]] || ln -s usr/lib "$SYSROOT/lib"
  # An absolute link would lead out of the sysroot.
  find "$SYSROOT" -lname '/*' | while IFS= read -r link; do
    ln -sfnr "$SYSROOT$(readlink "$link")" "$link"
  done
}

# The target's standard library works only with the exact compiler that built it.
unpack_rust() {
  local rust=rust host packages
  ! apt-cache show rustc-web &>/dev/null || rust+=-web
  host=$(dpkg --print-architecture)
  mapfile -t packages < <(
    with_dependencies "$host" "${rust/rust/rustc}" | grep -E 'rust|llvm|libz3|libedit'
  )
  rm -rf "$CROSS/rust"
  unpack_packages_for "$host" "$CROSS/rust" "${packages[@]}"
  mapfile -t packages < <(with_dependencies "$DEBIAN_ARCH" "libstd-$rust-dev" | grep rust)
  unpack_packages_for "$DEBIAN_ARCH" "$CROSS/rust" "${packages[@]}"
}

# write_script FILE COMMAND...: the script runs the command, with its own arguments added.
write_script() {
  mkdir -p "${1%/*}"
  write_if_changed "$1" "#!/bin/sh"$'\n'"exec $(printf '%q ' "${@:2}")\"\$@\""
  chmod +x "$1"
}

# LLVM reads an ARM's features from /proc/cpuinfo, and qemu looks in the sysroot first. Given the
# host's, LLVM would compile for an ARMv4 without floats, and call the C library wrongly.
write_cpuinfo() {
  mkdir -p "$SYSROOT/proc"
  printf '%s\t: %s\n' processor 0 Features 'half thumb vfp neon vfpv3 vfpv4 idiva idivt' \
    'CPU implementer' 0x41 'CPU architecture' 7 'CPU part' 0xc0f >"$SYSROOT/proc/cpuinfo"
}

write_cross_tools() {
  local host_libraries
  [[ $ARCH != arm ]] || write_cpuinfo
  host_libraries=$CROSS/rust/usr/lib/$(cc -dumpmachine):$CROSS/rust/usr/lib
  write_script "$CROSS/qemu" "qemu-$ARCH-static" -L "$SYSROOT"
  write_script "$CROSS/llvm-config" \
    "$CROSS/qemu" "$SYSROOT/usr/lib/llvm-$(translator_version)/bin/llvm-config"
  write_script "$CROSS/rustc" \
    env LD_LIBRARY_PATH="$host_libraries" "$CROSS/rust/usr/bin/rustc" --sysroot "$CROSS/rust/usr"
}

cross_file() {
  local link="'--sysroot=$SYSROOT'" directory
  for directory in "lib/$TRIPLET" "usr/lib/$TRIPLET"; do
    link+=", '-Wl,-rpath-link,$SYSROOT/$directory'"
  done
  cat <<END
[binaries]
c = '$TRIPLET-gcc'
cpp = '$TRIPLET-g++'
ar = '$TRIPLET-ar'
strip = '$TRIPLET-strip'
rust = ['$CROSS/rustc', '--target', '$RUST_TARGET']
pkg-config = 'pkg-config'
llvm-config = '$CROSS/llvm-config'
exe_wrapper = '$CROSS/qemu'
$(python_binaries)
[properties]
sys_root = '$SYSROOT'
pkg_config_libdir = [$(printf "'%s/pkgconfig', " "$SYSROOT"/usr/{"lib/$TRIPLET",lib,share})]
[built-in options]
pkg_config_path = []
c_args = ['--sysroot=$SYSROOT']
cpp_args = ['--sysroot=$SYSROOT', '-Wno-psabi']
c_link_args = [$link]
cpp_link_args = [$link]
[host_machine]
system = 'linux'
cpu_family = '$CPU_FAMILY'
cpu = '$CPU_FAMILY'
endian = '$ENDIAN'
END
}

need_cross_spirv_tools() {
  if at_least "$(apt_candidate spirv-tools)" 2024.1; then
    once "spirv-tools-$ARCH" "Fetching SPIRV-Tools for $ARCH" \
      unpack_packages_for "$DEBIAN_ARCH" "$SYSROOT" spirv-tools
  else
    DESTDIR=$SYSROOT once "spirv-tools-$ARCH" "Building SPIRV-Tools for $ARCH" \
      build_spirv_tools /usr "lib/$TRIPLET" -DCMAKE_SYSTEM_NAME=Linux \
      -DCMAKE_C_COMPILER="$TRIPLET-gcc" -DCMAKE_CXX_COMPILER="$TRIPLET-g++"
  fi
}

# build_cross ARCH: with assertions, since the point is to find what the target does differently.
build_cross() {
  use_architecture "$1"
  set_up
  apt_install "g++-$TRIPLET" qemu-user-static
  once "sysroot-$ARCH" "Fetching Debian's libraries for $ARCH" make_sysroot
  once "rust-$ARCH" "Fetching Rust for $ARCH" unpack_rust
  need_cross_spirv_tools
  write_cross_tools
  write_if_changed "$CROSS/meson.ini" "$(cross_file)"
  build_trefoil "$ARCH" --cross-file "$CROSS/meson.ini" -Doptimization=1 -Db_ndebug=false \
    -Dstatic-libclc=all -Dgallium-drivers=llvmpipe,zink
}

# run_cross ARCH [COMMAND...]
run_cross() {
  local program
  build_cross "$1"
  shift
  if (($# == 0)); then
    say "Built for $ARCH in $OUT"
    return
  fi
  for program in "$OUT"/{trefoil,demo,blur} "$SYSROOT/usr/bin/clinfo"; do
    write_script "$CROSS/bin/${program##*/}" "$CROSS/qemu" "$program"
  done
  write_script "$CROSS/bin/cargo" "$OUT/cargo"
  write_script "$CROSS/bin/qemu" "$CROSS/qemu"
  PATH=$CROSS/bin:$PATH MESON_EXE_WRAPPER=$CROSS/qemu OCL_ICD_VENDORS=$OUT/ "$@" 9>&-
}
