// Interchange and distribution, and the scalars that they expand.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-trace | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
// RUN: %same-output %s -O3 -march=native
// RUN: %same-output %s -O3 -march=native -mllvm -nestfold-force

#include "Inputs/sizes.h"

KERNEL void columns(float *A, const float *B, int M, int N) {
  // REMARK: interchange.c:[[@LINE+1]]:{{.*}} interchanged loops
  for (int J = 0; J < N; J++)
    for (int I = 0; I < M; I++)
      A[I * N + J] += 3 * B[I * N + J];
}

// One statement walks along a row, and the other down a column.
KERNEL void both(double *X, double *Y, int M, int N) {
  // REMARK: interchange.c:[[@LINE+1]]:{{.*}} distributed loop
  for (int J = 0; J < N; J++)
    for (int I = 0; I < M; I++) {
      X[J * M + I] += J;
      Y[I * N + J] *= I;
    }
}

// The sum of a column is needed by a second pass over it.
KERNEL void centre(float *A, int M, int N) {
  // REMARK: interchange.c:[[@LINE+1]]:{{.*}} {{interchanged|tiled}} loop
  for (int J = 0; J < N; J++) {
    float Sum = 0;
    for (int I = 0; I < M; I++)
      Sum += A[I * N + J];
    for (int I = 0; I < M; I++)
      A[I * N + J] -= Sum / M;
  }
}

// Integers may be summed in any order.
KERNEL int total(const int *A, int M, int N) {
  int Sum = 0;
  // REMARK: interchange.c:[[@LINE+1]]:{{.*}} interchanged loops
  for (int J = 0; J < N; J++)
    for (int I = 0; I < M; I++)
      Sum += A[I * N + J];
  return Sum;
}

#define TRY(Name, ...) SWEEP(Name, 201, AroundTiles, __VA_ARGS__)

DRIVER int main(void) {
  // CHECK: columns: original restructured
  TRY("columns", columns(floats(M * N), floats(M * N), M, N));
  // CHECK: both: original restructured
  TRY("both", both(doubles(M * N), doubles(M * N), M, N));
  // CHECK: centre: original restructured
  TRY("centre", centre(floats(M * N), M, N));
  // CHECK: total: original restructured
  TRY("total", Digest += total(ints(M * N), M, N));
}
