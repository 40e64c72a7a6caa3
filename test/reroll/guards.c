// The trace shows which calls take the rerolled loop.
// RUN: %same-output %s -O2 -mllvm -nestfold-force
// RUN: %clang -O2 -mllvm -nestfold-force -mllvm -nestfold-trace -Rpass=nestfold-reroll %s -o %t \
// RUN:   2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: %t 2>&1 >/dev/null | FileCheck %s --match-full-lines

#include "Inputs/trial.h"

void __nestfold_trace(const char *Path) { fprintf(stderr, " %s", Path); }

__attribute__((noinline)) int loads_first(int *D, int *A, int N) {
  // REMARK: guards.c:[[@LINE+1]]:{{.*}} rerolled 2 copies into one; guarded on {{.*}} not overlapping
  for (int I = 0; I < N; I += 2) {
    int X = A[I], Y = A[I + 1];
    D[I] = X * 3, D[I + 1] = Y * 3;
  }
  return 0;
}

static void report(Kernel *Run, int N, int Distance) {
  fprintf(stderr, "%d %d:", N, Distance);
  trial(Run, N, Distance);
  fprintf(stderr, "\n");
}

int main(void) {
  // CHECK: 40 40: reroll
  report(loads_first, 40, 40);
  // CHECK: 40 39:
  report(loads_first, 40, 39);
  // CHECK: 40 1:
  report(loads_first, 40, 1);
  // CHECK: 40 -40: reroll
  report(loads_first, 40, -40);
}
