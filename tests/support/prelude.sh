# shellcheck shell=bash
# What every test's script starts with.
set -euo pipefail
unset SUDO_UID SUDO_GID SUDO_USER MAKEFLAGS DEBUGINFOD_URLS
export no_proxy=127.0.0.1 LC_ALL=C GOCACHE=$PWD/.go-cache GOFLAGS=-buildvcs=false
export CACHE_DIRECTORY=${FIX%/bin/*}/answer-cache

# Records into phaseprof.db, with no presets.
record() {
  "$PP" record -q --no-presets "$@"
}

# Starts recording a target that is not a command, and returns once it is being sampled.
start_recording() {
  rm -f recording.log
  "$PP" record --no-presets "$@" 2>recording.log &
  recorder=$!
  wait_until grep -q 'Ctrl-C stops' recording.log
}

stop_recording() {
  kill -TERM "$recorder"
  wait "$recorder"
}

# Makes the cgroup $group, which `in_group` runs commands in. It goes when the script ends.
make_group() {
  group=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)/phaseprof-test-$$
  mkdir -p "$group/build.service"
  trap 'echo 1 >"$group/cgroup.kill"; wait_until rmdir "$group"/*/ "$group"' EXIT
}

in_group() {
  # shellcheck disable=SC2016 # The inner shell expands these.
  sh -c 'echo $$ >"$0/build.service/cgroup.procs"; exec "$@"' "$group" "$@"
}

# Serves $group on a free port, and returns once it is recording. It sets $url and $token.
start_service() {
  touch service.toml
  rm -f service.log
  "$PP" serve --config service.toml --cgroup "$group" --listen 127.0.0.1:0 --state-dir state "$@" 2>service.log &
  service=$!
  wait_until grep -q 'listening on' service.log || { cat service.log >&2 && return 1; }
  url=http://$(sed -n 's/.*listening on //p' service.log)
  # shellcheck disable=SC2034 # The tests use it.
  token=$(cat state/token)
}

stop_service() {
  kill -TERM "$service"
  wait "$service"
}

# Serves phaseprof.db, and sets $url.
start_viewer() {
  "$PP" view phaseprof.db --listen 127.0.0.1:0 >viewer.log 2>/dev/null &
  # shellcheck disable=SC2034 # The tests use it.
  viewer=$!
  wait_until grep -q token viewer.log
  url=$(head -n 1 viewer.log)
}

browse() {
  "$SRC/../page/run" "$@"
}

# From version 4.4, make names its jobserver by a path, which any sub-make can open. This prints the
# flag that has it pass descriptors as older versions do, if it needs one.
losable_jobserver() {
  [[ $(make --help) != *--jobserver-style* ]] || echo --jobserver-style=pipe
}

# Prints the sum of the series that match a pattern.
metric() {
  curl -sf "$url/metrics" | { grep -E "^phaseprof_$1" || true; } | awk '{ sum += $NF } END { printf "%.15g\n", sum }'
}

metric_reaches() {
  awk -v value="$(metric "$1")" -v least="$2" 'BEGIN { exit value < least }'
}

wait_until() {
  local deadline=$((SECONDS + 120))
  until "$@" 2>/dev/null; do
    if [ "$SECONDS" -ge "$deadline" ]; then
      echo "gave up waiting for: $*" >&2
      return 1
    fi
    sleep 0.02
  done
}

# Prints the pid of the gate of that phaseprof, or of every gate.
# shellcheck disable=SC2120 # The tests give it an argument.
gate_of() {
  # grep fails if any process ends while it reads.
  grep -ls '^Name:.phaseprof-gate' /proc/[0-9]*/status | xargs -r grep -ls "^PPid:.${1:-.*}$" | cut -d / -f 3 || true
}

# Whether a gate holds the opens of the file, as it does for a file that it has probes for.
is_guarded() {
  local inode major minor gate
  inode=$(stat -c %i "$1")
  # On overlayfs, stat gives a device of the layer's, and fanotify that of the mount.
  IFS=': ' read -r major minor < <(findmnt -n -o MAJ:MIN -T "$1" | tail -n 1)
  for gate in $(gate_of); do
    grep -qs "^fanotify ino:$(printf '%x sdev:%x' "$inode" $((major << 20 | minor))) mflags:[0-9a-f]* mask:10008 " /proc/"$gate"/fdinfo/* && return
  done
  return 1
}

# Whether a copy of the fixture `marked` has a breakpoint in `work` when it runs.
is_trapped() {
  [ "$("$1")" = trapped ]
}
