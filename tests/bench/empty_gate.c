// empty_gate TOOL EVENT-ID ROUNDS COMMAND...: measures the least that gating a tool can cost.
//
// It asks of the kernel what phaseprof does, and does nothing with the results. It holds each exec
// of TOOL, and gives that process the uprobes of a tracefs event, with no BPF program on them. Each
// round prints three times for COMMAND: alone, gated, and gated with an empty program at both ends
// of every system call.
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/fanotify.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "empty_program.h"

extern char** environ;

enum Way { kAlone, kGated, kTraced, kWays };

struct Gate {
  int group;
  uint64_t event_id;
  atomic_int latest_event;
};

static int open_event(const struct Gate* gate, int pid) {
  const struct perf_event_attr attributes = {.type = PERF_TYPE_TRACEPOINT,
                                             .size = sizeof(attributes),
                                             .config = gate->event_id,
                                             .disabled = 1,
                                             .enable_on_exec = pid != 0};
  return checked(syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

// Processes outside our process group get no probes.
static void* answer_execs(void* argument) {
  struct Gate* gate = argument;
  setpriority(PRIO_PROCESS, 0, -20);
  struct fanotify_event_metadata held;
  while (read(gate->group, &held, sizeof(held)) == sizeof(held)) {
    if (getpgid(held.pid) == getpgrp()) {
      gate->latest_event = open_event(gate, held.pid);
    }
    const struct fanotify_response allow = {held.fd, FAN_ALLOW};
    checked(write(gate->group, &allow, sizeof(allow)));
    close(held.fd);
  }
  return NULL;
}

static double wall_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double time_command(struct Gate* gate, char** command) {
  const double start = wall_seconds();
  pid_t child = 0;
  checked(-posix_spawnp(&child, command[0], NULL, NULL, command, environ));
  checked(waitpid(child, NULL, 0));
  const double seconds = wall_seconds() - start;
  close(atomic_exchange(&gate->latest_event, -1));
  return seconds;
}

// The first run after a change is left out, as the change disturbs it.
static double time_one_way(struct Gate* gate, enum Way way, int program, char** words) {
  if (way != kAlone) {
    checked(fanotify_mark(gate->group, FAN_MARK_ADD, FAN_OPEN_EXEC_PERM, AT_FDCWD, words[1]));
  }
  const int at_start = way == kTraced ? attach(program, "sys_enter") : -1;
  const int at_end = way == kTraced ? attach(program, "sys_exit") : -1;
  time_command(gate, words + 4);
  const double seconds = time_command(gate, words + 4);
  close(at_start);
  close(at_end);
  checked(fanotify_mark(gate->group, FAN_MARK_FLUSH, 0, AT_FDCWD, NULL));
  return seconds;
}

int main(int count, char** words) {
  if (count < 5) {
    return 2;
  }
  setpgid(0, 0);
  static struct Gate gate = {.latest_event = -1};
  gate.group = checked(fanotify_init(FAN_CLASS_CONTENT | FAN_CLOEXEC, O_RDONLY | O_CLOEXEC));
  gate.event_id = strtoull(words[2], NULL, 10);
  open_event(&gate, 0);  // It keeps the probes registered.
  const int program = load_empty_program();
  pthread_t answerer;
  checked(-pthread_create(&answerer, NULL, answer_execs, &gate));
  for (long round = strtol(words[3], NULL, 10); round > 0; round--) {
    double seconds[kWays];
    for (int turn = 0; turn < kWays; turn++) {
      const enum Way way = (round + (round % 2 == 0 ? turn : kWays - turn)) % kWays;
      seconds[way] = time_one_way(&gate, way, program, words);
    }
    printf("%.6f %.6f %.6f\n", seconds[kAlone], seconds[kGated], seconds[kTraced]);
  }
  return 0;
}
