// Prints the CPU seconds that one call of each function takes, probes included.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kCalls = 20000 };

static void* volatile kept;

__attribute__((noinline)) void marked(void) {
  kept = NULL;
}

__attribute__((noinline)) static void allocate(void) {
  kept = malloc(64);
  free(kept);
}

static double seconds_per_call(void (*function)(void)) {
  const clock_t start = clock();
  for (int call = 0; call < kCalls; call++) {
    function();
  }
  return (double)(clock() - start) / CLOCKS_PER_SEC / kCalls;
}

int main(void) {
  const double marker = seconds_per_call(marked);
  printf("%.12f %.12f\n", marker, seconds_per_call(allocate));
  return 0;
}
