// fibonacci NUMBER: nothing but calls.
#include <stdlib.h>

__attribute__((noinline)) static long fibonacci(long number) {
  return number < 2 ? number : fibonacci(number - 1) + fibonacci(number - 2);
}

int main(int count, char** words) {
  return fibonacci(strtol(words[count - 1], NULL, 10)) < 0;
}
