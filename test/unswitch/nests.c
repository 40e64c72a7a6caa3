// RUN: %same-output %s -O2 -march=x86-64-v3 | FileCheck %s
// RUN: %clang -Os -Rpass=nestfold-unswitch -c %s -o %t.o 2>&1 | count 0

#include <stdio.h>

__attribute__((noinline)) void multiply(float *C, const float *A, const float *B, int N, float Keep) {
  // CHECK: nests.c:[[@LINE+2]]:{{.*}} made a nest of each side
  // CHECK-COUNT-2: nests.c:[[@LINE+1]]:{{.*}} tiled loops
  for (long I = 0; I < N; I++)
    if (Keep == 0) {
      for (long J = 0; J < N; J++) {
        float Sum = 0;
        for (long K = 0; K < N; K++)
          Sum += A[I * N + K] * B[J * N + K];
        C[I * N + J] = Sum;
      }
    } else {
      for (long K = 0; K < N; K++)
        for (long J = 0; J < N; J++)
          C[I * N + J] += A[I * N + K] * B[K * N + J];
    }
}

enum { Side = 70, Cells = Side * Side };
static float A[Cells], B[Cells], C[Cells];

__attribute__((optnone, noinline)) int main(void) {
  for (int I = 0; I < Cells; I++)
    A[I] = I % 13, B[I] = I % 7;
  for (int Round = 0; Round < 4; Round++) {
    multiply(C, A, B, Round < 2 ? Side : 3, Round % 2);
    for (int I = 0; I < Cells; I++)
      printf("%g\n", C[I]);
  }
}
