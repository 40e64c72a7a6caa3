// Times one kernel, built as `stock` and as `ours`, on the shapes given as
// arguments, such as 4x16x1. For each it prints the cycles of both builds. The
// kernel's file comes in by -include, and gives the types In and Out.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef void Kernel(int N, int M, int P, Out *C, const In *A, const In *B);
Kernel stock, ours;

enum { Cells = 4400000, Rounds = 7 };
static In First[Cells], Second[Cells];
static Out Results[2][2 * Cells];

static double seconds(void) {
  struct timespec Now;
  clock_gettime(CLOCK_MONOTONIC, &Now);
  return (double)Now.tv_sec + 1e-9 * (double)Now.tv_nsec;
}

// Each step of this chain takes two cycles on every processor in use.
static double cyclesPerSecond(void) {
  enum { Steps = 20000000 };
  unsigned long Value = 1, Other = 3;
  double Start = seconds();
  for (int Step = 0; Step < Steps; Step++) {
    __asm__ volatile("" : "+r"(Value), "+r"(Other));
    Value += Other;
    __asm__ volatile("" : "+r"(Value));
    Value ^= Other;
  }
  return 2 * Steps / (seconds() - Start);
}

static double timeOf(Kernel *Run, int Calls, const int Sizes[3], Out *Into) {
  double Start = seconds();
  for (int Call = 0; Call < Calls; Call++)
    Run(Sizes[0], Sizes[1], Sizes[2], Into, First, Second);
  return (seconds() - Start) / Calls;
}

int main(int Count, char **Shapes) {
  Kernel *Builds[2] = {stock, ours};
  double Frequency = cyclesPerSecond();
  for (int Cell = 0; Cell < Cells; Cell++) {
    First[Cell] = 1 + Cell % 3;
    Second[Cell] = Cell % 199 == 7 ? 7 : 1 + Cell % 4;
  }
  for (int Shape = 1; Shape < Count; Shape++) {
    int Sizes[3];
    if (sscanf(Shapes[Shape], "%dx%dx%d", Sizes, Sizes + 1, Sizes + 2) != 3)
      return 2;
    size_t Used = 2 * (size_t)(Sizes[0] + 4) * (Sizes[1] + 4);
    double Best[2];
    for (int Build = 0; Build < 2; Build++) {
      for (size_t Cell = 0; Cell < Used; Cell++)
        Results[Build][Cell] = 1 + Cell % 5;
      Best[Build] = timeOf(Builds[Build], 1, Sizes, Results[Build]);
    }
    if (memcmp(Results[0], Results[1], Used * sizeof(Out))) {
      fprintf(stderr, "the results differ at %s\n", Shapes[Shape]);
      return 1;
    }
    int Calls = 1 + (int)(5e-5 / (1e-9 + timeOf(stock, 2, Sizes, Results[0])));
    for (int Round = 0; Round < Rounds; Round++)
      for (int Build = 0; Build < 2; Build++) {
        double Time = timeOf(Builds[Build], Calls, Sizes, Results[0]);
        Best[Build] = Time < Best[Build] ? Time : Best[Build];
      }
    printf("%s %.0f %.0f\n", Shapes[Shape], Best[0] * Frequency,
           Best[1] * Frequency);
  }
  return 0;
}
