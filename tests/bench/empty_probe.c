// Prints the least that watching opens through a tracepoint can cost: the seconds that an open and
// a close take, and then what a BPF program that does nothing adds to them. The program runs at the
// end of each system call, as phaseprof's does. Another one stays attached to the start of each
// call throughout, since phaseprof tracks memory there even when it does not watch files.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "empty_program.h"

enum { kTurns = 101, kOpens = 5000 };

static double seconds_to_open(const char* path) {
  const clock_t start = clock();
  for (int each = 0; each < kOpens; each++) {
    close(checked(open(path, O_RDONLY)));
  }
  return (double)(clock() - start) / CLOCKS_PER_SEC / kOpens;
}

static int compare(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) -
         (*(const double*)left < *(const double*)right);
}

static double median(double* values) {
  qsort(values, kTurns, sizeof(*values), compare);
  return values[kTurns / 2];
}

int main(int count, char** words) {
  const int program = load_empty_program();
  attach(program, "sys_enter");
  double alone[kTurns];
  double added[kTurns];
  for (int turn = 0; turn < kTurns; turn++) {
    alone[turn] = seconds_to_open(words[count - 1]);
    const int link = attach(program, "sys_exit");
    added[turn] = seconds_to_open(words[count - 1]) - alone[turn];
    close(link);
  }
  printf("%.12f %.12f\n", median(alone), median(added));
  return 0;
}
