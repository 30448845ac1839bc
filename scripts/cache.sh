# shellcheck shell=bash
# What the distribution lacks or has too old, fetched or built once into the cache.

readonly MESA_VERSION=26.1.6
readonly MESA_SHA256=5296b88a0f1e012e2cb9ada150a2bbadf728ca81e5a4fb2ab43c83a4d2158606
readonly MESA_ARCHIVE=$CACHE/downloads/mesa-$MESA_VERSION.tar.xz

# once NAME MESSAGE COMMAND...: a step that is skipped after it has succeeded.
once() {
  local stamp=$CACHE/done/$1
  shift
  [[ ! -e $stamp ]] || return 0
  step "$@"
  mkdir -p "${stamp%/*}" && touch "$stamp"
}

make_venv() {
  python3 -m venv --clear "$CACHE/venv"
  "$CACHE/venv/bin/pip" install 'meson>=1.7' mako pyyaml packaging
}

need_meson() {
  once venv "Installing meson and Mesa's Python modules" make_venv
  PATH=$CACHE/venv/bin:$PATH
}

mesa_archive_is_intact() {
  [[ -f $MESA_ARCHIVE && $(sha256sum <"$MESA_ARCHIVE") == "$MESA_SHA256 "* ]]
}

# Debian's pool has the archive for as long as any of its suites has that version.
download_mesa() {
  local mirror in_pool=pool/main/m/mesa/mesa_$MESA_VERSION.orig.tar.xz
  mkdir -p "${MESA_ARCHIVE%/*}"
  if have_apt && mirror=$(debian_mirror); then
    curl -fsSL --retry 3 -o "$MESA_ARCHIVE" "$mirror/$in_pool" && mesa_archive_is_intact && return
  fi
  curl -fsSL --retry 3 -o "$MESA_ARCHIVE" "https://archive.mesa3d.org/mesa-$MESA_VERSION.tar.xz"
  mesa_archive_is_intact || die "$MESA_ARCHIVE does not have the SHA-256 $MESA_SHA256"
}

# unpack ARCHIVE DIRECTORY
unpack() {
  rm -rf "$2"
  mkdir -p "$2"
  tar -xf "$1" -C "$2" --strip-components=1 --no-same-owner
}

# need_mesa_source DIRECTORY
need_mesa_source() {
  [[ ! -e $CACHE/done/${1##*/} ]] || return 0
  mesa_archive_is_intact || step "Downloading Mesa $MESA_VERSION" download_mesa
  once "${1##*/}" "Unpacking Mesa" unpack "$MESA_ARCHIVE" "$1"
}

# build_spirv_tools PREFIX LIBDIR [CMAKE-OPTION...]
build_spirv_tools() {
  local work=$CACHE/spirv-tools-build prefix=${DESTDIR:-}$1 package
  for package in spirv-tools spirv-headers; do
    debian_source_archive trixie "$package" "$CACHE/downloads/$package.tar"
    unpack "$CACHE/downloads/$package.tar" "$work/$package"
  done
  cmake -G Ninja -S "$work/spirv-tools" -B "$work/build" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE='-O1 -DNDEBUG' \
    -DCMAKE_INSTALL_PREFIX="$1" -DCMAKE_INSTALL_LIBDIR="$2" \
    -DSPIRV-Headers_SOURCE_DIR="$work/spirv-headers" \
    -DSPIRV_SKIP_TESTS=ON -DSPIRV_SKIP_EXECUTABLES=ON -DSPIRV_WERROR=OFF "${@:3}"
  # Its install target would first build as much again that Mesa has no use for.
  ninja -C "$work/build" SPIRV-Tools-static SPIRV-Tools-opt SPIRV-Tools-link spirv-tools-pkg-config
  find "$work/build" -name 'libSPIRV-Tools*.a' -exec install -Dm 644 -t "$prefix/$2" {} +
  install -Dm 644 -t "$prefix/$2/pkgconfig" "$work/build/SPIRV-Tools.pc"
  mkdir -p "$prefix/include" && cp -R "$work/spirv-tools/include/spirv-tools" "$prefix/include"
  rm -rf "$work"
}

spirv_tools_is_recent() { pkg-config --atleast-version=2024.1 SPIRV-Tools; }

need_spirv_tools() {
  export PKG_CONFIG_PATH=$CACHE/spirv-tools/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
  spirv_tools_is_recent && return
  if have_apt && at_least "$(apt_candidate spirv-tools)" 2024.1; then
    apt_install spirv-tools
    [[ -z $(apt_candidate spirv-tools-dev) ]] || apt_install spirv-tools-dev
  elif have micromamba; then
    step "Installing SPIRV-Tools" \
      micromamba create -y -p "$CACHE/spirv-tools" -c conda-forge --no-deps spirv-tools=2025.1
  elif have_apt; then
    step "Building SPIRV-Tools (about 10 CPU minutes)" build_spirv_tools "$CACHE/spirv-tools" lib
  fi
  spirv_tools_is_recent ||
    die "install SPIRV-Tools 2024.1 or later with its headers, then run this again"
}

apt_candidate() { apt-cache policy "$1" | awk '$1 == "Candidate:" && $2 != "(none)" { print $2 }'; }

unpack_backported_lavapipe() {
  local prefix=$CACHE/lavapipe
  rm -rf "$prefix"
  unpack_packages bookworm-backports "$prefix/package" mesa-vulkan-drivers
  mv "$prefix"/package/usr/lib/*/libvulkan_lvp.so "$prefix"
  sed -E "s|(\"library_path\": *)\"[^\"]*\"|\1\"$prefix/libvulkan_lvp.so\"|" \
    "$prefix"/package/usr/share/vulkan/icd.d/lvp_icd*.json >"$prefix/lvp_icd.json"
  rm -r "$prefix/package"
}

# Sets TREFOIL_LAVAPIPE to the Vulkan manifest of a lavapipe that zink accepts.
need_lavapipe() {
  [[ -z ${TREFOIL_LAVAPIPE:-} ]] || return 0
  local manifests
  if have_apt; then apt_install mesa-vulkan-drivers; fi
  if grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
    # Debian 12's own lavapipe lacks nullDescriptor, but its package brings the libraries that the
    # backport needs.
    once lavapipe "Fetching a recent lavapipe" unpack_backported_lavapipe
    manifests=("$CACHE/lavapipe/lvp_icd.json")
  else
    manifests=(/usr/share/vulkan/icd.d/lvp_icd*.json)
  fi
  [[ -f ${manifests[0]} ]] ||
    die "install lavapipe, or name its Vulkan manifest in TREFOIL_LAVAPIPE"
  export TREFOIL_LAVAPIPE=${manifests[0]}
}

need_piglit() {
  if have_apt; then apt_install piglit; fi
  have piglit || die "install piglit with its OpenCL tests, then run this again"
}

need_bindgen_cli() {
  once bindgen "Building bindgen, which Mesa's own frontend needs" \
    cargo install --locked --root "$CACHE/bindgen" --version 0.72.1 bindgen-cli
  PATH=$CACHE/bindgen/bin:$PATH
}

need_linters() {
  if have_apt; then apt_install shellcheck; fi
  once linters "Installing ruff and mypy" "$CACHE/venv/bin/pip" install ruff mypy
}
