// A loop that runs zero times fails no guard.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-trace
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s

#include "Inputs/data.h"

// Unrolled by four, with a loop for the rest.
KERNEL void product(unsigned *To, const unsigned *X, const unsigned *Y, unsigned N) {
  for (unsigned I = 0; I < N; I++)
    for (unsigned J = 0; J < N; J++) {
      const unsigned *Row = X + I * N, *Column = Y + J;
      unsigned Sum = 0;
      for (unsigned Left = N >> 2; Left; Left--) {
        Sum += *Row++ & *Column, Column += N;
        Sum += *Row++ & *Column, Column += N;
        Sum += *Row++ & *Column, Column += N;
        Sum += *Row++ & *Column, Column += N;
      }
      for (unsigned Left = N % 4; Left; Left--)
        Sum += *Row++ & *Column, Column += N;
      To[I * N + J] = Sum;
    }
}

DRIVER int main(void) {
  // CHECK: with a rest: restructured
  TRY("with a rest", product(A, B, C, 99));
  // CHECK: with none: restructured
  TRY("with none", product(A, B, C, 100));
  // CHECK: one cell: original
  TRY("one cell", product(A, B, C, 1));
}
