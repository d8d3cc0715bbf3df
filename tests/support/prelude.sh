# shellcheck shell=bash
# What every test's script starts with.
set -euo pipefail
unset SUDO_UID SUDO_GID SUDO_USER MAKEFLAGS DEBUGINFOD_URLS
export LC_ALL=C GOCACHE=$PWD/.go-cache GOFLAGS=-buildvcs=false

# Records into phaseprof.db, with no presets.
record() {
  "$PP" record -q --no-presets "$@"
}

# Starts recording a target that is not a command, and returns once it is being sampled.
start_recording() {
  "$PP" record --no-presets "$@" 2>recording.log &
  recorder=$!
  wait_until grep -q 'Ctrl-C stops' recording.log
}

stop_recording() {
  kill -TERM "$recorder"
  wait "$recorder"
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

# Whether a recorder holds a lease on the file, as it does on every file that it probes.
is_leased() {
  grep -Eq "LEASE +ACTIVE +READ .*:$(stat -c %i "$1") " /proc/locks
}
