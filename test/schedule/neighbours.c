// A row is loaded once, and its neighbours are shifted out of registers. The
// arrays touch pages without access, so no load may reach further than before.
//
// RUN: %clang -O2 -march=skylake-avx512 -mprefer-vector-width=512 -mllvm -nestfold-force \
// RUN:   -fno-discard-value-names -S -emit-llvm %s -o - | FileCheck %s
// RUN: %same-output %s -O3 -march=native -mllvm -nestfold-force
// RUN: %same-output %s -O2 -mllvm -nestfold-force

#include "Inputs/sizes.h"

// CHECK-LABEL: define {{.*}} @line.nestfold(
// CHECK: %old = phi <8 x double>
KERNEL void line(double *Level[2], int Steps, long N) {
  for (int T = 0; T < Steps; T++)
    for (long I = 2; I < N - 1; I++)
      Level[(T + 1) % 2][I] = Level[T % 2][I - 2] / 2 + Level[T % 2][I] / 4 - Level[T % 2][I + 1];
}

// The second sweep reads, at two places, what the first has stored.
// CHECK-LABEL: define {{.*}} @plane.nestfold(
// CHECK: %old = phi <16 x float>
KERNEL void plane(float *A, float *B, int Steps, int M, int N) {
  for (int T = 0; T < Steps; T++) {
    for (int I = 1; I < M - 1; I++)
      for (int J = 1; J < N - 1; J++)
        B[I * N + J] = (A[I * N + J - 1] + A[I * N + J + 1] + A[(I - 1) * N + J] + A[(I + 1) * N + J]) / 4;
    for (int I = 1; I < M - 1; I++)
      for (int J = 1; J < N - 1; J++)
        A[I * N + J] = A[I * N + J + 1] / 2 + B[I * N + J] - B[I * N + J - 1];
  }
}

DRIVER int main(void) {
  static const int Sizes[] = {0, 3, 10, 11, 19, 34, 35, 36, 66, 67, 131, 300, -1};
  SWEEP("line", 40, Sizes, line((double *[]){doubles(N), doubles(N)}, K, N));
  SWEEP("plane", 40, Sizes, plane(floats(M * N), floats(M * N), K % 50, M, N));
}
