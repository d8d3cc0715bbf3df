# shellcheck shell=bash disable=SC2154 # common.sh sets $root and $cache.
# The compilers, runtimes, kernels and other programs that the tests need and that cannot simply be
# installed. Each function gets one into the cache, unless it is there, and prints where it is.

# Prints the folder of Debian's newest rustc, which cannot be installed beside its usual one.
debian_new_rustc() {
  local folder=$cache/rustc-web release library
  if [ ! -e "$folder" ]; then
    release=$(nearest_release)
    library=$(debian_apt "$release" apt-cache depends libstd-rust-web-dev | grep -o 'libstd-rust-web-1[0-9.]*')
    # shellcheck disable=SC2046 # Each word is a package.
    unpack_packages "$release" "$folder" rustc-web libstd-rust-web-dev "$library" \
      $(debian_apt "$release" apt-cache depends "$library" | grep -o 'libllvm[0-9]*')
  fi
  echo "$folder"
}

# The oldest and the newest clang that phaseprof knows. The tests use both.
export oldest_clang=14 newest_clang=22

# Prints a Debian release that has that clang.
release_with_clang() {
  if [ "$1" -lt 17 ]; then echo bookworm; else nearest_release; fi
}

# debian_clang VERSION: prints a folder with that clang and its lld, which it unpacks if need be.
debian_clang() {
  local folder=$cache/clang-$1
  if [ -e "/usr/lib/llvm-$1/bin/clang++" ] && [ -e "/usr/lib/llvm-$1/bin/ld.lld" ]; then
    folder=
  elif [ ! -e "$folder" ]; then
    unpack_packages "$(release_with_clang "$1")" "$folder" \
      "clang-$1" "libclang-cpp$1" "libllvm$1" "libclang-common-$1-dev" "lld-$1" "llvm-$1-linker-tools"
    # The programs look for their libraries in ../lib, and Debian leaves this one to the system.
    ln -srf "$folder"/usr/lib/x86_64-linux-gnu/libLLVM*.so.* "$folder/usr/lib/llvm-$1/lib/"
  fi
  echo "$folder/usr/lib/llvm-$1/bin"
}

# clang_headers VERSION: prints a folder with the headers of that clang and LLVM. They come from
# Debian, or from conda-forge if Debian does not have that version.
clang_headers() {
  local folder=$cache/clang-headers-$1 release
  if [ ! -e "$folder" ]; then
    release=$(release_with_clang "$1")
    if debian_apt "$release" apt-cache show "libclang-$1-dev" >/dev/null 2>&1; then
      unpack_packages "$release" "$folder" "libclang-$1-dev" "llvm-$1-dev"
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

# Prints a command that runs ClickHouse's server. Debian 13 has none, so there it is Debian 12's, with
# the libraries of Debian 12 that it needs, apart from those of C and C++.
clickhouse_server() {
  local folder=$cache/clickhouse
  if [ -e /usr/sbin/clickhouse-server ]; then
    echo /usr/sbin/clickhouse-server
    return
  fi
  if [ ! -e "$folder" ]; then
    # shellcheck disable=SC2046 # Each word is a package.
    unpack_packages bookworm "$folder" $(with_dependencies bookworm clickhouse-server |
      grep -E '^(clickhouse|lib|zlib)' | grep -Ev '^lib(c6|gcc|stdc)')
  fi
  echo "env LD_LIBRARY_PATH=$(printf '%s:' "$folder"/{usr/lib,{,usr/}lib/x86_64-linux-gnu})$folder/usr/lib/clickhouse" \
    "$folder/usr/sbin/clickhouse-server"
}

# debian_kernel SERIES [ARCHITECTURE]: unpacks Debian 12's newest cloud kernel of that series (6.1 or
# 6.12), for amd64 or arm64, and prints the folder.
debian_kernel() {
  local series=$1 machine=${2:-amd64} folder=$cache/guest/kernel-$1${2:+-$2} package
  if [ ! -e "$folder" ]; then
    package=$(debian_apt "bookworm${2:+/$2}" apt-cache pkgnames "linux-image-$series." |
      grep -E -- "-cloud-$machine\$" | sort -V | tail -n 1)
    [ -n "$package" ] || die "Debian 12 has no linux-image-$series.*-cloud-$machine"
    unpack_packages "bookworm${2:+/$2}" "$folder" "$package"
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
