// Prints what a process outside the target can notice of a profiler: the seconds that a system call
// takes, and the share of its time that goes to short interrupts.
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { kCalls = 500000 };

static const double kSpinSeconds = 1;
// A longer gap is another process, or the hypervisor.
static const double kShortestGap = 1e-6;
static const double kLongestGap = 100e-6;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int main(void) {
  const double start = now();
  for (int call = 0; call < kCalls; call++) {
    getppid();
  }
  const double spin_start = now();
  double last = spin_start;
  double gaps = 0;
  while (last - spin_start < kSpinSeconds) {
    const double gap = now() - last;
    gaps += gap > kShortestGap && gap < kLongestGap ? gap : 0;
    last += gap;
  }
  printf("%.12f %.9f\n", (spin_start - start) / kCalls, gaps / kSpinSeconds);
  return 0;
}
