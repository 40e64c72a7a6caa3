// The first iterations of a search run as written, so a statement that only they reach is gone from its strips.
//
// RUN: %same-output %s -O2 | FileCheck %s
// RUN: %same-output %s -O2 -mllvm -nestfold-force

#include "Inputs/sizes.h"

KERNEL void largest(float *restrict Out, float *restrict Start, const float *restrict A, long N) {
  float Most = 0;
  // CHECK: strips.c:[[@LINE+1]]:{{.*}} skipped the strips
  for (long I = 0; I < N; I++) {
    if (I < 100)
      Start[I] = 2 * A[I];
    Most = A[I] > Most ? A[I] : Most;
  }
  *Out = Most;
}

DRIVER int main(void) { SWEEP("largest", 1001, AroundTiles, largest(floats(1), floats(100), floats(N), N)); }
