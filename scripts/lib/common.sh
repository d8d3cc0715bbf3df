# shellcheck shell=bash
# Shared by every script: where things are, and how missing packages get installed.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=${PHASEPROF_BUILD_DIR:-$root/build}
cache=${PHASEPROF_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/phaseprof}
export root build cache
export PATH=$PATH:/usr/sbin:/sbin

die() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  else
    command -v sudo >/dev/null || die "'$1' needs root and there is no sudo; run this script as root"
    sudo "$@"
  fi
}

# Prints the packages of the named groups of scripts/packages.txt.
packages_of() {
  local group
  for group in "$@"; do
    awk -v group="$group" '$1 == group { for (i = 2; i <= NF; i++) print $i }' "$root/scripts/packages.txt"
  done
}

# Installs whatever is missing from the named groups.
install_packages() {
  command -v dpkg-query >/dev/null || {
    echo "not a Debian system: install the equivalents of scripts/packages.txt yourself" >&2
    return 0
  }
  local package missing=()
  for package in $(packages_of "$@"); do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "installing ${missing[*]}" >&2
  as_root apt-get update -q || echo "some package lists could not be refreshed; trying with the rest" >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends "${missing[@]}"
}

# unpack_packages FOLDER PACKAGE...: unpacks them there, all or nothing, without installing them.
unpack_packages() {
  local folder=$1 work
  shift
  mkdir -p "$(dirname "$folder")"
  work=$(mktemp -d "$folder.XXXXXX")
  (cd "$work" && apt-get download -q "$@" >&2 && for file in ./*.deb; do dpkg-deb -x "$file" . && rm "$file"; done) ||
    die "could not download $*"
  chmod 755 "$work"
  mv -T "$work" "$folder"
}

# Prints the folder of Debian's newest rustc, which cannot be installed beside its usual one.
debian_new_rustc() {
  local folder=$cache/rustc-web library
  if [ ! -e "$folder" ]; then
    as_root apt-get update -q >&2 || true
    library=$(apt-cache depends libstd-rust-web-dev | grep -o 'libstd-rust-web-1[0-9.]*')
    # shellcheck disable=SC2046 # Each word is a package.
    unpack_packages "$folder" rustc-web libstd-rust-web-dev "$library" \
      $(apt-cache depends "$library" | grep -o 'libllvm[0-9]*')
  fi
  echo "$folder"
}

# The newest clang that Debian 12 has, which the tests use beside its default.
export newest_clang=22

# debian_clang VERSION: unpacks that clang and its lld, and prints a folder that has the programs.
debian_clang() {
  local folder=$cache/clang-$1
  if [ ! -e "$folder" ]; then
    as_root apt-get update -q >&2 || true
    unpack_packages "$folder" "clang-$1" "libclang-cpp$1" "libllvm$1" "libclang-common-$1-dev" "lld-$1"
    # The programs look for their libraries in ../lib, and Debian leaves this one to the system.
    ln -sr "$folder"/usr/lib/x86_64-linux-gnu/libLLVM.so.* "$folder/usr/lib/llvm-$1/lib/"
  fi
  echo "$folder/usr/lib/llvm-$1/bin"
}

# clang_headers VERSION: prints a folder with the headers of that clang and LLVM. They come from
# Debian, or from conda-forge if Debian does not have that version.
clang_headers() {
  local folder=$cache/clang-headers-$1
  if [ ! -e "$folder" ]; then
    as_root apt-get update -q >&2 || true
    if apt-cache show "libclang-$1-dev" >/dev/null 2>&1; then
      unpack_packages "$folder" "libclang-$1-dev" "llvm-$1-dev"
      find "$folder" -name '*.a' -delete
      ln -s "usr/lib/llvm-$1/include" "$folder/include"
    else
      command -v micromamba >/dev/null || die "Debian has no clang $1; install micromamba to get it"
      micromamba create -q -y -p "$folder" -c conda-forge --no-deps "clangdev=$1" "llvmdev=$1" >&2 ||
        die "conda-forge has no headers for clang $1"
    fi
  fi
  echo "$folder/include"
}

# conda_package NAME=VERSION [FOLDER]: installs it from conda-forge, and prints its folder.
conda_package() {
  local folder=$cache/${2:-${1/=/-}}
  if [ ! -e "$folder/.installed" ]; then
    command -v micromamba >/dev/null || die "$1 comes from conda-forge; install micromamba"
    rm -rf "$folder"
    timeout 900 micromamba create -q -y -p "$folder" -c conda-forge "$1" >&2 ||
      die "could not install $1 from conda-forge"
    touch "$folder/.installed"
  fi
  echo "$folder"
}

# The versions of Python and Java that phaseprof reads and Debian 12 lacks. Prints their folders.
other_runtimes() {
  local package
  for package in python=3.12 python=3.13 openjdk=21; do
    conda_package $package
  done
}

# conda_gcc VERSION: prints the folder of conda-forge's gcc of that major version. Its bin folder has
# gcc and g++. Debian 12 has nothing newer than gcc 12.
conda_gcc() {
  local folder name
  folder=$(conda_package "gxx_impl_linux-64=$1" "gcc-$1") || exit
  for name in gcc g++; do
    [ -e "$folder/bin/$name" ] || ln -s "x86_64-conda-linux-gnu-$name" "$folder/bin/$name"
  done
  echo "$folder"
}

# The newest gcc that phaseprof knows. GCC_VERSION makes the tests use another.
newest_gcc() {
  conda_gcc "${GCC_VERSION:-16}"
}

# Unpacks Debian's newest cloud kernel of a series (6.1 or 6.12) and prints the folder.
debian_kernel() {
  local series=$1 folder=$cache/guest/kernel-$1 package
  if [ ! -e "$folder" ]; then
    as_root apt-get update -q >&2 || true
    package=$(apt-cache pkgnames "linux-image-$series." | grep -E -- '-cloud-amd64$' | sort -V | tail -n 1)
    [ -n "$package" ] || die "apt knows no linux-image-$series.*-cloud-amd64; enable Debian 12's security suite"
    unpack_packages "$folder" "$package"
  fi
  echo "$folder"
}

# Installs the npm packages of scripts/node, and prints their node_modules folder.
node_modules() {
  local manifests=("$root"/scripts/node/package{,-lock}.json) folder
  folder=$cache/node-$(cat "${manifests[@]}" | sha256sum | cut -c 1-12)
  command -v npm >/dev/null || install_packages node >&2
  mkdir -p "$folder"
  (
    cd "$folder" && flock 9 || exit
    [ ! -e installed ] || exit 0
    cp "${manifests[@]}" . && timeout 600 npm ci --ignore-scripts --no-audit --no-fund >&2 && touch installed
  ) 9>"$folder/lock" || die "could not install the npm packages of scripts/node"
  echo "$folder/node_modules"
}

# build_sanitized address|thread TARGET: builds it with clang in a folder of its own, and prints that.
build_sanitized() {
  local folder=$build-$1 sanitizers=$1
  [ "$1" = thread ] || sanitizers=address,undefined,fuzzer-no-link
  mkdir -p "$folder"
  {
    flock 9 && install_packages build peers test sanitize &&
      cmake -S "$root" -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-16 \
        -DPHASEPROF_TESTS=ON -DPHASEPROF_SANITIZE="$sanitizers" &&
      cmake --build "$folder" --parallel "$(nproc)" --target "$2"
  } 9>"$folder/lock" >&2 || die "the build with sanitizers failed"
  echo "$folder"
}
