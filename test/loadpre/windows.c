// RUN: %same-output %s -O2
// RUN: %same-output %s -passes=nestfold-load-pre -nestfold-force
// RUN: %count-accesses | FileCheck %s
// RUN: %same-output %s '-passes=function(loop(loop-rotate),nestfold-load-pre)' -nestfold-force \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: %count-accesses | FileCheck %s

// A second run leaves the loops as they are.
// RUN: opt -S < %t.same-output/rewritten.ll > %t.once.ll
// RUN: %opt -passes=nestfold-load-pre -nestfold-force -S < %t.same-output/rewritten.ll \
// RUN:   | diff %t.once.ll -

#include "Inputs/data.h"

typedef unsigned *restrict Array;

// CHECK: smooth: loads=1 stores=1
KERNEL void smooth(Array To, Array From, int N) {
  // REMARK: windows.c:[[@LINE+1]]:{{.*}} replaced 2 loads with values kept in registers
  for (int I = 0; I < N; I++)
    To[I] = From[I] + 3 * From[I + 1] + 5 * From[I + 2];
}

// CHECK: by_pointer: loads=1 stores=1
KERNEL void by_pointer(Array To, Array From, int N) {
  // REMARK: windows.c:[[@LINE+1]]:{{.*}} replaced 1 load
  for (unsigned *P = From, *End = From + N; P != End; P++)
    *To++ = P[1] - P[0];
}

// CHECK: eight_apart: loads=1 stores=1
KERNEL void eight_apart(Array To, Array From, int N) {
  // REMARK: windows.c:[[@LINE+1]]:{{.*}} replaced 1 load
  for (int I = 0; I < N; I++)
    To[I] = From[I] - From[I + 8];
}

// CHECK: nine_apart: loads=2 stores=1
KERNEL void nine_apart(Array To, Array From, int N) {
  // REMARK: windows.c:[[@LINE+1]]:{{.*}} no load reads what the loop has just loaded or stored
  for (int I = 0; I < N; I++)
    To[I] = From[I] - From[I + 9];
}

// CHECK: third_order: loads=0 stores=1
KERNEL void third_order(Array X, int N) {
  // REMARK: windows.c:[[@LINE+1]]:{{.*}} replaced 3 loads
  for (int I = 0; I < N; I++)
    X[I + 3] = X[I + 2] + 3 * X[I + 1] + (X[I] >> 1);
}

// CHECK: downwards: loads=1 stores=1
KERNEL void downwards(Array X, int N) {
  // REMARK: windows.c:[[@LINE+1]]:{{.*}} replaced 1 load
  for (int I = N - 1; I >= 0; I--)
    X[I] += X[I + 3] >> 1;
}

// The even and the odd elements are two windows.
// CHECK: interleaved: loads=0 stores=2
KERNEL void interleaved(Array X, int N) {
  // REMARK: windows.c:[[@LINE+1]]:{{.*}} replaced 2 loads
  for (long I = 0; I < N; I++) {
    unsigned Re = X[2 * I], Im = X[2 * I + 1];
    X[2 * I + 2] = Re - 3 * Im;
    X[2 * I + 3] = Im + 5 * Re;
  }
}

// CHECK: table: loads=1 stores=1
KERNEL void table(unsigned D[restrict][16], int N) {
  for (int I = 1; I < N; I++)
    // REMARK: windows.c:[[@LINE+1]]:{{.*}} replaced 2 loads
    for (int J = 1; J < N; J++)
      D[I][J] = D[I - 1][J] + 3 * D[I - 1][J - 1] + (D[I][J - 1] >> 1);
}

DRIVER int main(void) {
  for (int N = 0; N < 14; N++) {
    TRY(smooth(A, beforeGuardPage(N ? N + 2 : 0), N));
    TRY(by_pointer(A, beforeGuardPage(N ? N + 1 : 0), N));
    TRY(eight_apart(A, beforeGuardPage(N ? N + 8 : 0), N));
    TRY(nine_apart(A, B, N));
    TRY(third_order(A, N), downwards(B, N), interleaved(C, N));
    TRY(table((unsigned (*)[16])A, N));
  }
}
