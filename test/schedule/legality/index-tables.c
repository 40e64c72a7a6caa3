// RUN: %same-output %s -O2 -march=x86-64-v3 -mllvm -nestfold-trace -mllvm -nestfold-force \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
// REQUIRES: avx2

#include "Inputs/data.h"

enum { Rows = 20, Columns = 50 };

KERNEL void spread(unsigned *To, const unsigned *From, const int *Up, const int *Left, int M, int N) {
  // REMARK: index-tables.c:[[@LINE+1]]:{{.*}} guarded on {{.*}}the entries of its index tables
  for (int C = 0; C < N; C++)
    for (int R = 0; R < M; R++)
      To[R * N + C] = From[R * N + C] + 3 * From[Up[R] * N + C];
}

KERNEL void neighbours(unsigned *To, const unsigned *From, const int *Left, int M, int N) {
  // REMARK: index-tables.c:[[@LINE+1]]:{{.*}} guarded on {{.*}}the entries of its index tables
  for (int R = 0; R < M; R++)
    for (int C = 0; C < N; C++)
      To[R * N + C] = From[R * N + C] + 3 * From[R * N + Left[C]];
}

static int Up[Rows], Left[Columns];

DRIVER static void wrapAround(void) {
  for (int R = 0; R < Rows; R++)
    Up[R] = (R + Rows - 1) % Rows;
  for (int C = 0; C < Columns; C++)
    Left[C] = (C + Columns - 1) % Columns;
}

DRIVER int main(void) {
  // CHECK: apart: restructured
  TRY("apart", wrapAround(), spread(A + Rows * Columns, A, Up, Left, Rows, Columns));
  // CHECK: an entry reaches the target: original
  TRY("an entry reaches the target", wrapAround(), Up[7] = Rows,
      spread(A + Rows * Columns, A, Up, Left, Rows, Columns));
  // CHECK: a negative entry reaches it: original
  TRY("a negative entry reaches it", wrapAround(), Up[Rows - 1] = -1,
      spread(A, A + Rows * Columns, Up, Left, Rows, Columns));

  // CHECK: periodic: restructured
  TRY("periodic", wrapAround(), neighbours(A, B, Left, Rows, Columns));
  // CHECK: odd ends: restructured
  TRY("odd ends", wrapAround(), Left[1] = 9, Left[Columns - 2] = 0, neighbours(A, B, Left, Rows, Columns));
  // CHECK: an odd entry inside: original
  TRY("an odd entry inside", wrapAround(), Left[Columns - 3] = 0, neighbours(A, B, Left, Rows, Columns));
  // CHECK: no inside: original
  TRY("no inside", wrapAround(), neighbours(A, B, Left, Rows, 4));
}
