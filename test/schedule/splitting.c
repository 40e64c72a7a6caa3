// Loops that are cut into pieces, or whose columns are read from a copy.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-trace | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
// RUN: %same-output %s -O3 -march=native
// RUN: %same-output %s -O3 -march=native -mllvm -nestfold-force

#include "Inputs/sizes.h"

KERNEL void clamped(float *Y, const float *X, const float *Taps, int N, int P) {
  // REMARK: splitting.c:[[@LINE+1]]:{{.*}} split the borders off loop
  for (int I = 0; I < N; I++) {
    float Sum = 0;
    for (int K = 0; K < P; K++) {
      int At = I + K - P / 2;
      Sum += Taps[K] * X[At < 0 ? 0 : At >= N ? N - 1 : At];
    }
    Y[I] = Sum;
  }
}

KERNEL void skipped(float *Y, const float *X, const float *Taps, int N, int P) {
  // REMARK: splitting.c:[[@LINE+1]]:{{.*}} split the borders off loop
  for (int I = 0; I < N; I++) {
    float Sum = 0;
    for (int K = 0; K < P; K++)
      if (I - K >= 0)
        Sum += Taps[K] * X[I - K];
    Y[I] = Sum;
  }
}

KERNEL void reduce(float *A, const float *Row, int M, int N, int K) {
  // REMARK: splitting.c:[[@LINE+1]]:{{.*}} where it overwrites its own operand
  for (int I = 0; I < M; I++)
    for (int J = 0; J < N; J++)
      A[I * N + J] -= A[I * N + K] * Row[J];
}

KERNEL void paths(int *D, int N) {
  // REMARK: splitting.c:[[@LINE+1]]:{{.*}} with copies of its pivots
  for (int K = 0; K < N; K++)
    for (int I = 0; I < N; I++)
      for (int J = 0; J < N; J++) {
        int Way = D[I * N + K] + D[K * N + J];
        D[I * N + J] = Way < D[I * N + J] ? Way : D[I * N + J];
      }
}

KERNEL void eliminate(double *A, int N) {
  // REMARK: splitting.c:[[@LINE+1]]:{{.*}} into strips, and those into rectangles
  for (int K = 0; K < N; K++)
    for (int I = K + 1; I < N; I++) {
      A[I * N + K] /= A[K * N + K] + 9;
      for (int J = K + 1; J < N; J++)
        A[I * N + J] -= A[I * N + K] * A[K * N + J];
    }
}

KERNEL void intervals(int *Cost, int N) {
  // REMARK: splitting.c:[[@LINE+1]]:{{.*}} kept a transposed copy
  for (int I = N - 2; I >= 0; I--)
    for (int J = I + 1; J < N; J++) {
      int Best = 1 << 20;
      for (int K = I; K < J; K++) {
        int Both = Cost[I * N + K] + Cost[(K + 1) * N + J];
        Best = Both < Best ? Both : Best;
      }
      Cost[I * N + J] = Best + I;
    }
}

// Blocks of columns are staged, and each update runs with the next sum.
KERNEL void project(double *A, double *R, int M, int N) {
  // REMARK: splitting.c:[[@LINE+1]]:{{.*}} into strips, and those into rectangles{{.*}} side by side
  for (int K = 0; K < N; K++)
    for (int J = K + 1; J < N; J++) {
      double Dot = 0;
      for (int I = 0; I < M; I++)
        Dot += A[I * N + K] * A[I * N + J];
      R[K * N + J] = Dot;
      for (int I = 0; I < M; I++)
        A[I * N + J] -= Dot * A[I * N + K];
    }
}

DRIVER int main(void) {
  // The borders meet and overlap, where the filter is longer than the data.
  // CHECK: clamped: original restructured
  SWEEP("clamped", 201, AroundTiles, clamped(floats(N), floats(N), floats(K), N, K));
  // CHECK: skipped: original restructured
  SWEEP("skipped", 201, AroundTiles, skipped(floats(N), floats(N), floats(K), N, K));

  // CHECK: reduce: original restructured
  SWEEP("reduce", 201, AroundTiles, reduce(floats(M * N), floats(N), M, N, N ? K % N : 0));

  static const int AroundStrips[] = {0, 1, 2, 47, 143, 144, 145, 149, -1};
#define TRY(Name, ...) SWEEP(Name, 5, AroundStrips, __VA_ARGS__)
  // CHECK: paths: original restructured
  TRY("paths", paths(ints(N * N), N));
  static const int Larger[] = {0, 1, 2, 47, 145, 529, -1};
  // CHECK: eliminate: original restructured
  SWEEP("eliminate", 5, Larger, eliminate(doubles(N * N), N));
  // CHECK: intervals: original restructured
  TRY("intervals", intervals(ints(N * N), N));
  // CHECK: project: original restructured
  TRY("project", project(doubles(M * N), doubles(N * N), M, N));
}
