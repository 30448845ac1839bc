# shellcheck shell=bash
# The distribution's packages: what Trefoil needs, which LLVM to use, and how to install them.

readonly RUST_FLOOR=1.85
readonly LLVM_FLOOR=15

readonly BUILD_PACKAGES=(
  build-essential ca-certificates curl git xz-utils zstd cmake ninja-build pkg-config bison flex
  python3-venv libdrm-dev zlib1g-dev libzstd-dev libelf-dev libvulkan-dev ocl-icd-opencl-dev clinfo
)

# at_least VERSION FLOOR
at_least() { [[ $(printf '%s\n' "$1" "$2" | sort -V | head -n 1) == "$2" ]]; }

have() { command -v "$1" >/dev/null; }

have_apt() { have apt-get && have dpkg-query; }

installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    die "this needs root, and there is no sudo: $*"
  fi
}

refresh_apt() {
  [[ -z ${apt_is_fresh:-} ]] || return 0
  # One unreachable third-party source fails the update but leaves the distribution's lists usable.
  as_root apt-get update -qq >&2 ||
    say "apt-get update failed in part; continuing with the lists it has"
  apt_is_fresh=1
}

# apt_install PACKAGE...
apt_install() {
  local package missing=()
  for package; do installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  refresh_apt
  step "Installing ${missing[*]}" \
    as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}"
}

llvm_packages() {
  echo "llvm-$1-dev libclang-$1-dev libclang-cpp$1-dev libllvmspirvlib-$1-dev"
  echo "libclc-$1 libclc-$1-dev"
}

# The LLVM whose translator is installed, so that clang and the translator agree.
translator_version() { pkg-config --modversion LLVMSPIRVLib 2>/dev/null | cut -d . -f 1; }

# The newest LLVM for which the distribution has the translator and libclc too.
newest_complete_llvm() {
  local version package
  for version in $(apt-cache pkgnames libllvmspirvlib- | tr -dc '0-9\n' | sort -rnu); do
    ((version >= LLVM_FLOOR)) || continue
    for package in $(llvm_packages "$version"); do
      apt-cache show "$package" &>/dev/null || continue 2
    done
    echo "$version"
    return
  done
  die "this distribution has no LLVM $LLVM_FLOOR or later with its SPIR-V translator and libclc"
}

llvm_config() {
  local version candidate
  version=$(translator_version)
  for candidate in "llvm-config-$version" "llvm-config$version" llvm-config; do
    [[ $("$candidate" --version 2>/dev/null) == "$version".* ]] && command -v "$candidate" && return
  done
  return 1
}

install_llvm() {
  local version
  version=$(translator_version) || true
  if ((${version:-0} < LLVM_FLOOR)); then
    refresh_apt
    version=$(newest_complete_llvm)
  elif ! installed "libllvmspirvlib-$version-dev"; then
    # The translator is the user's own, and so is the choice of what goes with it.
    return
  fi
  # shellcheck disable=SC2046 # one word for each package
  apt_install $(llvm_packages "$version")
}

rust_is_recent() {
  have cargo && at_least "$(rustc --version 2>/dev/null | cut -d ' ' -f 2)" "$RUST_FLOOR"
}

install_rust() {
  rust_is_recent && return
  refresh_apt
  # Debian 12 keeps a recent Rust beside its default one, for its browsers.
  if apt-cache show rustc-web &>/dev/null; then
    apt_install rustc-web cargo-web rustfmt-web rust-web-clippy
  else
    apt_install rustc cargo rustfmt rust-clippy
  fi
}

# Prints one line for each requirement that this machine does not meet.
unmet_requirements() {
  local tool library
  for tool in cc c++ curl git xz cmake ninja pkg-config bison flex python3 clinfo; do
    have "$tool" || echo "$tool"
  done
  rust_is_recent || echo "cargo and rustc $RUST_FLOOR or later"
  for library in libdrm zlib libzstd libelf vulkan OpenCL LLVMSPIRVLib; do
    pkg-config --exists "$library" 2>/dev/null || echo "$library, with its headers"
  done
  llvm_config >/dev/null ||
    echo "LLVM and clang $LLVM_FLOOR or later with their headers, of LLVMSPIRVLib's version"
  [[ -f $(pkg-config --variable=libexecdir libclc 2>/dev/null)/spirv64-mesa3d-.spv ]] ||
    echo "libclc, with spirv64-mesa3d-.spv"
}

need_system_packages() {
  local unmet
  if have_apt; then
    apt_install "${BUILD_PACKAGES[@]}"
    install_llvm
    install_rust
  fi
  unmet=$(unmet_requirements)
  [[ -z $unmet ]] ||
    die "install these with your distribution's tools, then run this again:"$'\n'"$unmet"
}

debian_mirror() {
  local mirror
  # shellcheck disable=SC2016 # apt's placeholder, not the shell's
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
  [[ -n $mirror ]] || { echo "apt names no Debian mirror" >&2 && return 1; }
  echo "${mirror%/}"
}

# debian_download SUITE DIRECTORY APT-GET-ARGUMENT...
# Runs apt-get on another Debian suite, through the system's mirror but with private lists, so that
# the system's own apt set-up stays as it is. With FOR_ARCH it acts for an empty system of that
# architecture.
debian_download() {
  local suite=$1 directory=$2 state=$CACHE/apt/$1${FOR_ARCH:+-$FOR_ARCH} mirror
  shift 2
  mirror=$(debian_mirror) || return
  mkdir -p "$state"/{lists/partial,cache/archives/partial} "$directory"
  printf '%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n' \
    deb "$mirror" "$suite" deb-src "$mirror" "$suite" >"$state/sources.list"
  local private=(
    -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state/cache"
    -o APT::Sandbox::User="$(id -un)"
  )
  [[ -z ${FOR_ARCH:-} ]] || private+=(
    -o "APT::Architecture=$FOR_ARCH" -o "APT::Architectures=$FOR_ARCH"
    -o Dir::State::status=/dev/null
  )
  apt-get "${private[@]}" update -qq && (cd "$directory" && apt-get "${private[@]}" "$@")
}

# unpack_packages SUITE DIRECTORY PACKAGE...: unpacks just those packages, without what they depend
# on. An empty SUITE stands for the system's own sources.
unpack_packages() {
  local suite=$1 directory=$2 downloads=$CACHE/downloads/packages package
  shift 2
  rm -rf "$downloads" && mkdir -p "$downloads" "$directory"
  if [[ -n $suite ]]; then
    debian_download "$suite" "$downloads" download "$@"
  else
    refresh_apt
    (cd "$downloads" && apt-get -o APT::Sandbox::User="$(id -un)" download "$@")
  fi
  for package in "$downloads"/*.deb; do dpkg-deb -x "$package" "$directory"; done
  rm -r "$downloads"
}

# debian_source_archive SUITE PACKAGE FILE: the upstream archive of a source package.
debian_source_archive() {
  local uri
  uri=$(debian_download "$1" "$CACHE/downloads" source --print-uris "$2" |
    grep -F '.orig.tar.' | grep -vF '.asc' | cut -d "'" -f 2) || return
  curl -fsSL --retry 3 -o "$3" "$uri"
}
