# shellcheck shell=bash disable=SC2154 # common.sh sets $root and $cache.
# Installs the host's packages, and unpacks those of other Debian releases.

# Prints the code name of the host's release, such as bookworm.
host_release() {
  sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

is_installed() {
  dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

is_available() {
  [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) =~ Candidate:\ [0-9] ]]
}

# choose_package ENTRY: an entry may be a list such as clang-16|clang. This prints the first of them
# that is installed or that apt can install. If there is none, it prints the last, which may be empty.
choose_package() {
  local choices=$1
  while [[ $choices == *\|* ]] && ! is_installed "${choices%%|*}" && ! is_available "${choices%%|*}"; do
    choices=${choices#*|}
  done
  echo "${choices%%|*}"
}

# Prints the packages of the named groups of scripts/packages.txt.
packages_of() {
  local group entry
  for group in "$@"; do
    awk -v group="$group" '$1 == group { for (i = 2; i <= NF; i++) print $i }' "$root/scripts/packages.txt"
  done | while read -r entry; do
    if [[ $entry == *\|* ]]; then choose_package "$entry"; else echo "$entry"; fi
  done | grep .
}

missing_packages() {
  local package
  for package in $(packages_of "$@"); do
    is_installed "$package" || echo "$package"
  done
}

# Installs whatever is missing from the named groups.
install_packages() {
  command -v dpkg-query >/dev/null || {
    echo "this system has no dpkg: install the equivalents of scripts/packages.txt yourself" >&2
    return 0
  }
  [ -n "$(missing_packages "$@")" ] || return 0
  as_root apt-get update -q || echo "some package lists could not be refreshed; trying with the rest" >&2
  local missing
  mapfile -t missing < <(missing_packages "$@")
  echo "installing ${missing[*]}" >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends "${missing[@]}"
}

# debian_sources RELEASE: prints apt's lines for that release, on the mirrors that the host uses.
debian_sources() {
  local mirrors main security
  # shellcheck disable=SC2016 # apt expands these fields itself.
  mirrors=$(apt-get indextargets --format '$(RELEASE) $(REPO_URI)' 'Origin: Debian')
  main=${DEBIAN_MIRROR:-$(awk '$1 !~ /-/ { print $2; exit }' <<<"$mirrors")}
  [ -n "$main" ] || die "this step needs Debian's archive; set DEBIAN_MIRROR to the URL of a mirror"
  security=$(awk '$1 ~ /-security$/ { print $2; exit }' <<<"$mirrors")
  echo "deb $main $1 main"
  echo "deb ${security:-${main%/}-security} $1-security main"
}

# debian_apt RELEASE apt-get|apt-cache ARGUMENT...: runs that program on the release's packages and
# source packages. It has package lists of its own, so the host's are not changed. Here and below, a
# release may name another architecture than the host's, as in bookworm/arm64.
debian_apt() {
  local state=$cache/apt-${1/\//-} sources
  local apt_options=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/nonexistent
    -o "Dir::State=$state" -o Dir::State::status=/dev/null -o "Dir::Cache=$state"
    -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)")
  [[ $1 != */* ]] || apt_options+=(-o "APT::Architecture=${1#*/}" -o "APT::Architectures=${1#*/}")
  if [ -z "$(find "$state/updated" -mmin -600 2>/dev/null)" ]; then
    sources=$(debian_sources "${1%/*}") || exit
    mkdir -p "$state/lists/partial"
    printf '%s\n' "$sources" "${sources//deb /deb-src }" |
      sed 's|^[^ ]* |&[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] |' >"$state/sources.list"
    apt-get "${apt_options[@]}" update -q >&2 || die "could not list the packages of Debian $1"
    touch "$state/updated"
  fi
  "$2" "${apt_options[@]}" "${@:3}"
}

# Prints the Debian release whose programs suit the host: its own, or else Debian 12, whose glibc is
# the oldest.
nearest_release() {
  if [ "$(host_release)" = trixie ]; then echo trixie; else echo bookworm; fi
}

# unpack_packages RELEASE FOLDER PACKAGE...: unpacks them there, all or nothing, without installing them.
unpack_packages() {
  local release=$1 folder=$2 work
  shift 2
  mkdir -p "$(dirname "$folder")"
  work=$(mktemp -d "$folder.XXXXXX")
  (cd "$work" && debian_apt "$release" apt-get download -q "$@" >&2 &&
    mkdir .debs && mv ./*.deb .debs &&
    find .debs -name '*.deb' -print0 | xargs -0 -P "$(nproc)" -I {} dpkg-deb -x {} . && rm -r .debs) ||
    die "could not download $*"
  chmod 755 "$work"
  mv -T "$work" "$folder"
}

# with_dependencies RELEASE PACKAGE...: prints those packages and all that they depend on.
with_dependencies() {
  debian_apt "$1" apt-get install --simulate --no-install-recommends "${@:2}" | awk '$1 == "Inst" { print $2 }'
}

# unpacked_root RELEASE PACKAGE...: prints a folder that has those packages and all that they depend
# on. No program in it is run, so this is quick and works for any architecture. But whatever the
# packages' scripts would have made is missing, such as the link `cc`.
unpacked_root() {
  local release=$1 folder needed top link
  shift
  folder=$cache/root-${release/\//-}-$(sha256sum <<<"$*" | cut -c 1-12)
  if [ ! -e "$folder" ]; then
    mapfile -t needed < <(with_dependencies "$release" "$@")
    [ ${#needed[@]} -gt 0 ] || die "Debian $release cannot install $*"
    rm -rf "$folder.new"
    unpack_packages "$release" "$folder.new" "${needed[@]}"
    for top in bin sbin lib lib64; do
      [ ! -L "$folder.new/$top" ] || continue
      mkdir -p "$folder.new/"{,usr/}"$top"
      cp -al --remove-destination "$folder.new/$top/." "$folder.new/usr/$top"
      rm -r "${folder:?}.new/$top"
      ln -s "usr/$top" "$folder.new/$top"
    done
    # A cross linker follows links from outside the folder, so they must be relative.
    find "$folder.new/usr/lib" -lname '/*' -name '*.so' | while read -r link; do
      ln -srf "$folder.new$(readlink "$link")" "$link"
    done
    mkdir -p "$folder.new"/{dev,etc,proc,root,run,sys,tmp,var/tmp}
    mv -T "$folder.new" "$folder"
  fi
  echo "$folder"
}

# make_debian_root RELEASE FOLDER PACKAGE...: makes a minimal system with those packages there.
make_debian_root() {
  local release=$1 tree=$2 sources
  shift 2
  sources=$(debian_sources "$release") || exit
  # A private mount namespace keeps debootstrap's mounts off the host, even if it is killed.
  as_root unshare --mount debootstrap --variant=minbase "$release" "$tree" "$(awk '{ print $2; exit }' <<<"$sources")" &&
    as_root tee "$tree/etc/apt/sources.list" <<<"$sources" &&
    as_root cp /etc/hosts "$tree/etc/hosts" &&
    as_root chroot "$tree" sh -ec "apt-get update -q
      DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends $*
      apt-get clean"
}
