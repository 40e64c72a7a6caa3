// Register tiles give the bits of the plain loops at every size, and stay inside the arrays.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-trace | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
// RUN: %same-output %s -O3 -march=native
// RUN: %same-output %s -O3 -march=native -mllvm -nestfold-force
// RUN: %clang -O2 --target=x86_64-linux-gnu -march=x86-64-v3 -Rpass=nestfold-schedule -c -o /dev/null %s 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WIDE

#include "Inputs/sizes.h"

KERNEL void product(float *C, const float *A, const float *B, int M, int N, int P) {
  // REMARK: tiles.c:[[@LINE+1]]:{{.*}} tiled loops {{.*}} in registers, {{.*}} with packed operands
  for (int I = 0; I < M; I++)
    for (int J = 0; J < N; J++) {
      float Sum = 0;
      for (int K = 0; K < P; K++)
        Sum += A[I * P + K] * B[K * N + J];
      C[I * N + J] = 2 * Sum + C[I * N + J];
    }
}

// The vector direction is strided in both operands, and the elements widen.
KERNEL void widening(int *C, const int8_t *A, const int8_t *B, int M, int N, int P) {
  // WIDE: tiles.c:[[@LINE+1]]:{{.*}} tiled loops {{.*}} in registers
  for (int I = 0; I < M; I++)
    for (int J = 0; J < N; J++)
      for (int K = 0; K < P; K++)
        C[I * N + J] += A[I * P + K] * B[J * P + K];
}

// The reduction is the outermost loop, and is no sum.
KERNEL void least(double *C, const double *A, const double *B, int M, int N, int P) {
  // WIDE: tiles.c:[[@LINE+1]]:{{.*}} tiled loops {{.*}} in registers
  for (int K = 0; K < P; K++)
    for (int I = 0; I < M; I++)
      for (int J = 0; J < N; J++) {
        double Way = A[I * P + K] + B[K * N + J];
        C[I * N + J] = Way < C[I * N + J] ? Way : C[I * N + J];
      }
}

KERNEL void rowSums(float *Y, const float *A, const float *X, int M, int N) {
  // REMARK: tiles.c:[[@LINE+1]]:{{.*}} iterations side by side
  for (int I = 0; I < M; I++) {
    float Sum = 0;
    for (int J = 0; J < N; J++)
      Sum += A[I * N + J] * X[J];
    Y[I] = Sum;
  }
}

KERNEL void filter(float *Y, const float *X, const float *Taps, int N, int P) {
  // REMARK: tiles.c:[[@LINE+1]]:{{.*}} iterations side by side
  for (int I = 0; I < N; I++) {
    float Sum = 0;
    for (int K = 0; K < P; K++)
      Sum += Taps[K] * X[I + P - 1 - K];
    Y[I] = Sum;
  }
}

KERNEL void transpose(float *To, const float *From, int M, int N) {
  // REMARK: tiles.c:[[@LINE+1]]:{{.*}} tiled loops {{.*}} in registers
  for (int I = 0; I < M; I++)
    for (int J = 0; J < N; J++)
      To[J * M + I] = From[I * N + J];
}

#define TRY(Name, ...) SWEEP(Name, 69, AroundTiles, __VA_ARGS__)

DRIVER int main(void) {
  // CHECK: product: original restructured
  TRY("product", product(floats(M * N), floats(M * K), floats(K * N), M, N, K));
  // CHECK: widening: original restructured
  TRY("widening", widening(ints(M * N), bytes(M * K), bytes(K * N), M, N, K));
  TRY("least", least(doubles(M * N), doubles(M * K), doubles(K * N), M, N, K));
  // CHECK: row sums: original restructured
  TRY("row sums", rowSums(floats(M), floats(M * N), floats(N), M, N));
  // CHECK: filter: original restructured
  TRY("filter", filter(floats(N), floats(N && K ? N + K - 1 : 0), floats(K), N, K));
  // CHECK: transpose: original restructured
  SWEEP("transpose", 131, AroundTiles, transpose(floats(M * N), floats(M * N), M, N));

  // The columns of one operand fill several blocks, the last of them in part.
  static const int Wide[] = {1, 13, -1};
  // CHECK: blocks: {{.*}}restructured
  SWEEP("blocks", 517, Wide, M = *Size, product(floats(M * N), floats(M * K), floats(K * N), M, N, K));
}
