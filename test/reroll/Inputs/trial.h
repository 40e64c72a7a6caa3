// Runs functions of two arrays and a length, and prints all that they do.

#include <stdio.h>

#define X4(Code) Code Code Code Code

typedef int Kernel(int *, int *, int);

__attribute__((noinline)) void show(int X) { printf("%d ", X); }

enum { Room = 512 };

/// The first array starts \p Distance elements after the second.
__attribute__((optnone, noinline)) void trial(Kernel *Run, int N, int Distance) {
  static int Memory[3 * Room];
  unsigned Hash = N;
  for (int I = 0; I < 3 * Room; I++) {
    Hash = Hash * 1103515245 + 12345;
    Memory[I] = (int)(Hash >> 16) % 201 - 100;
  }
  printf("%d ", Run(Memory + Room + Distance, Memory + Room, N));
  for (int I = 0; I < 3 * Room; I++)
    Hash = Hash * 31 + Memory[I];
  printf("%x\n", Hash);
}

#ifndef DISTANCES
#define DISTANCES Room
#endif

#define TRIALS(...)                                                            \
  __attribute__((optnone, noinline)) int main(void) {                          \
    static Kernel *const Kernels[] = {__VA_ARGS__};                            \
    static const int Distances[] = {DISTANCES};                                \
    for (size_t K = 0; K < sizeof Kernels / sizeof *Kernels; K++)              \
      for (size_t D = 0; D < sizeof Distances / sizeof *Distances; D++)        \
        for (int N = 0; N < 50; N++)                                           \
          trial(Kernels[K], N, Distances[D]);                                  \
  }
