# shellcheck shell=bash
# Shared by every script: where things are, and how missing packages and tools are got.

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

# shellcheck source=scripts/lib/packages.sh
. "$root/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/tools.sh
. "$root/scripts/lib/tools.sh"

# build_sanitized address|thread TARGET: builds it with clang in a folder of its own, and prints that.
build_sanitized() {
  local folder=$build-$1 sanitizers=$1
  [ "$1" = thread ] || sanitizers=address,undefined,fuzzer-no-link
  mkdir -p "$folder"
  {
    flock 9 && install_packages build libraries peers test sanitize &&
      cmake -S "$root" -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-16 \
        -DPHASEPROF_TESTS=ON -DPHASEPROF_SANITIZE="$sanitizers" &&
      cmake --build "$folder" --parallel "$(nproc)" --target "$2"
  } 9>"$folder/lock" >&2 || die "the build with sanitizers failed"
  echo "$folder"
}
