// execs PROGRAM: prints the median seconds from a vfork() until the child's exec has opened PROGRAM
// and let go of the parent's memory. Any time for which the exec is held lies within that.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kRuns = 1001 };

static double seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int compare(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) -
         (*(const double*)left < *(const double*)right);
}

static pid_t start(const char* program) {
  // NOLINTNEXTLINE(bugprone-unsafe-functions): its return is what is timed.
  const pid_t child = vfork();
  if (child == 0) {
    execl(program, program, "--version", NULL);
    _exit(1);
  }
  return child;
}

int main(int count, char** words) {
  static double times[kRuns];
  for (int run = 0; run < kRuns && count > 1; ++run) {
    const double before = seconds();
    const pid_t child = start(words[1]);
    times[run] = seconds() - before;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
  }
  qsort(times, kRuns, sizeof(times[0]), compare);
  return fprintf(stderr, "%.9f\n", times[kRuns / 2]) < 0;
}
