// A loop that the program skips may have any bounds, and must not run empty.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-trace | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s

#include "Inputs/data.h"

KERNEL void rarely(unsigned *restrict X, unsigned *restrict Y, const unsigned *restrict Wanted,
                   int N, long Trips) {
  // REMARK: skipped-loops.c:[[@LINE+1]]:{{.*}} guarded on
  for (int T = 0; T < N; T++) {
    for (int J = 0; J < N; J++)
      for (int I = 0; I < N; I++)
        X[I * N + J] += 3 * I + T;
    if (Wanted[T] == 1)
      for (long K = 0; K < Trips; K++)
        if (Wanted[K] > 5 || Wanted[K + 1] % 3 == 1)
          Y[K] += T;
  }
}

KERNEL void twoRows(unsigned *restrict X, unsigned *restrict Y, int N, int First, int Second, long Trips) {
  // REMARK: skipped-loops.c:[[@LINE+1]]:{{.*}} guarded on
  for (int T = 0; T < N; T++) {
    for (int J = 0; J < N; J++)
      for (int I = 0; I < N; I++)
        X[I * N + J] += 3 * I + T;
    if (T == First || T == Second)
      for (long K = 0; K < Trips; K++)
        Y[K] = Y[K] * Y[K + 1] + T;
  }
}

// One test decides on a store before the tile, and on a loop after it.
KERNEL void around(unsigned *restrict X, unsigned *restrict Y, unsigned *restrict Z,
                   const unsigned *restrict Wanted, int N, long Trips) {
  if (Trips < 0)
    return;
  for (int J = 0; J < N; J++) {
    int Chosen = Wanted[J] == 1;
    if (Chosen)
      Y[J + 2] = J;
    unsigned Sum = Y[J];
    for (int I = 0; I < N; I++)
      for (int K = 0; K < N; K++)
        Sum = Sum * 3 + Wanted[(I + K) * N + J];
    X[J] = Sum;
    if (Chosen)
      for (long K = 0; K <= Trips; K++)
        Z[K] = Z[K] * Z[K + 1] + 1;
  }
}

DRIVER int main(void) {
  alarm(5);
  // CHECK: neither row: restructured
  TRY("neither row", twoRows(A, B, 64, 100, 64, 1L << 40));
  // CHECK: both rows: restructured
  TRY("both rows", twoRows(A, B, 64, 0, 63, 1000));
  TRY("around", around(A, A + 100, B, C, 64, 1L << 40));
  // CHECK: never: restructured
  TRY("never", rarely(A, B, C, 64, 1L << 40));
  // CHECK: once: restructured
  TRY("once", C[7] = 1, rarely(A, B, C, 64, 1000));
}
