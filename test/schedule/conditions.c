// Conditions inside tiles: branches where the lanes agree, and masks where they differ.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-trace | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
// RUN: %same-output %s -O3 -march=native
// RUN: %same-output %s -O3 -march=native -mllvm -nestfold-force
// RUN: %clang -O2 -march=x86-64-v4 -mllvm -nestfold-force -Rpass=nestfold-schedule -c -o /dev/null %s 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MASKS

#include "Inputs/sizes.h"

#include <errno.h>
#include <math.h>

// With a stride that is not known, the borders cannot be split off.
KERNEL void padded(float *Out, const float *In, const float *Taps, int M, int N, int P, int Stride) {
  // REMARK: conditions.c:[[@LINE+1]]:{{.*}} tiled loop
  for (int F = 0; F < M; F++)
    for (int X = 0; X < N; X++) {
      float Sum = 0;
      for (int K = 0; K < P; K++)
        if (X * Stride + K - 2 >= 0 && X * Stride + K - 2 < N)
          Sum += In[X * Stride + K - 2] * Taps[F * P + K];
      Out[F * N + X] = Sum;
    }
}

// A row that fills up a tile must not add its terms again.
KERNEL void sparse(float *C, const float *A, const float *B, int M, int N, int P) {
  // REMARK: conditions.c:[[@LINE+1]]:{{.*}} tiled loop
  for (int I = 0; I < M; I++)
    for (int J = 0; J < N; J++)
      for (int K = 0; K < P; K++)
        if (A[I * P + K] > 0.1f)
          C[I * N + J] += A[I * P + K] * B[K * N + J];
}

// With one body, nothing is loaded at all. No root is taken of a negative number.
KERNEL void pairs(double *Force, const double *X, const double *Mass, int N) {
  // MASKS: conditions.c:[[@LINE+1]]:{{.*}} tiled loop
  for (int I = 0; I < N; I++) {
    double Sum = 0;
    for (int J = 0; J < N; J++)
      if (I != J && X[J] > X[I])
        Sum += Mass[J] / sqrt(X[J] - X[I]);
    Force[I] = Sum;
  }
}

// Sums that stay in memory, and that one body alone never touches.
KERNEL void inPlace(float (*Force)[3], const float *X, int N) {
  // MASKS: conditions.c:[[@LINE+1]]:{{.*}} {{tiled|interchanged}} loop
  for (int I = 0; I < N; I++)
    for (int J = 0; J < N; J++)
      if (I != J)
        Force[I][0] += X[2 * J] - X[2 * I], Force[I][2] += X[2 * J] * X[2 * I];
}

// All rows share a root, of which only the last takes the last lane.
KERNEL void roots(double *restrict C, const double *restrict A, const double *restrict B, int N, int P) {
  for (int I = 0; I < N; I++)
    for (int J = 0; J <= I; J++) {
      double Sum = 0;
      for (int K = 0; K < P; K++)
        Sum += A[I * P + K] * sqrt(B[K * N + J]);
      C[I * N + J] = Sum;
    }
}

DRIVER static void tryRoots(int N, int P) {
  double *B = doubles(N * P), *C = doubles(N * N);
  for (int I = 0; I < N * P; I++)
    B[I] = I == N - 1 ? -1 : 2;
  errno = 0;
  roots(C, doubles(N * P), B, N, P);
  Digest += errno;
  if (N)
    C[N * N - 1] = 0;
}

KERNEL void mean(float *Out, const float *A, int M, int N) {
  // REMARK: conditions.c:[[@LINE+1]]:{{.*}} {{tiled|interchanged}} loop
  for (int J = 0; J < N; J++) {
    float Sum = 0;
    int Taken = 0;
    for (int I = 0; I < M; I++)
      if (A[I * N + J] > 0)
        Sum += A[I * N + J], Taken++;
    Out[J] = Taken ? Sum / Taken : -1;
  }
}

KERNEL void convolve(_Complex double *Y, const _Complex double *X, const _Complex double *Taps, int N, int P) {
  // MASKS: conditions.c:[[@LINE+1]]:{{.*}} tiled loop
  for (int I = 0; I < N; I++) {
    _Complex double Sum = 0;
    for (int K = 0; K < P; K++)
      Sum += Taps[K] * X[I + K];
    Y[I] = Sum;
  }
}

// The plain formula gives NaN for a product with this, and the library an infinity.
DRIVER static _Complex double *endingInInfinity(int Length) {
  double *Parts = doubles(2 * Length);
  if (Length)
    Parts[2 * Length - 2] = Parts[2 * Length - 1] = INFINITY;
  return (_Complex double *)Parts;
}

DRIVER static void withoutNaNs(double *Parts, int Length) {
  for (int I = 0; I < Length; I++)
    Parts[I] = isnan(Parts[I]) ? 7 : Parts[I];
}

#define TRY(Name, ...) SWEEP(Name, 69, AroundTiles, __VA_ARGS__)

DRIVER int main(void) {
  // CHECK: padded: original restructured
  TRY("padded", padded(floats(M * N), floats(N), floats(M * K), M, N, K, 1 + K % 2));
  // CHECK: sparse: original restructured
  TRY("sparse", sparse(floats(M * N), floats(M * K), floats(K * N), M, N, K));
  TRY("pairs", errno = 0, pairs(doubles(N), doubles(N > 1 ? N : 0), doubles(N > 1 ? N : 0), N), Digest += errno);
  TRY("in place", inPlace((void *)floats(N > 1 ? 3 * N : 0), floats(N > 1 ? 2 * N - 1 : 0), N));
  TRY("roots", tryRoots(N + 128, K));
  // CHECK: mean: original restructured
  TRY("mean", mean(floats(N), floats(M * N), M, N));
  TRY("convolve", double *Y = doubles(2 * N);
      convolve((void *)Y, endingInInfinity(N && K ? N + K - 1 : 0), (void *)doubles(2 * K), N, K);
      withoutNaNs(Y, 2 * N));
}
