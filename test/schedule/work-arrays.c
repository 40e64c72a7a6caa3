// Arrays that each iteration fills anew, and those that only seem to be.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-trace | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
// RUN: %same-output %s -O3 -march=native
// RUN: %same-output %s -O3 -march=native -mllvm -nestfold-force

#include "Inputs/sizes.h"

// The work array must end as the last column left it.
KERNEL void smooth(float *Image, float *Line, int M, int N) {
  // REMARK: work-arrays.c:[[@LINE+1]]:{{.*}} their own copies of
  for (int J = 0; J < N; J++) {
    for (int I = 0; I < M; I++)
      Line[I] = Image[I * N + J];
    for (int I = 1; I < M - 1; I++)
      Image[I * N + J] = Line[I - 1] + 2 * Line[I + 1];
  }
}

// Both ends of the work array come from before the loop.
KERNEL void fixedEnds(float *Image, float *Line, int M, int N) {
  // REMARK: work-arrays.c:[[@LINE+1]]:{{.*}} their own copies of
  for (int J = 0; J < N; J++) {
    for (int I = 0; I < M; I++)
      Line[I + 1] = Image[I * N + J];
    for (int I = 0; I < M; I++)
      Image[I * N + J] = Line[I] + 2 * Line[I + 2];
  }
}

// Each column reads what the column before left.
KERNEL void carried(float *Image, float *Line, int M, int N) {
  // REMARK-NOT: work-arrays.c:[[@LINE+1]]:{{.*}} their own copies of
  for (int J = 0; J < N; J++) {
    for (int I = 0; I < M; I++)
      Line[I] = Image[I * N + J] + Line[I + 1];
    for (int I = 0; I < M; I++)
      Image[I * N + J] = Line[I] / 2;
  }
}

KERNEL void local(float *Out, const float *In, const float *Weights, int M, int N) {
  // REMARK: work-arrays.c:[[@LINE+1]]:{{.*}} their own copies of
  for (int J = 0; J < N; J++) {
    float Line[300];
    for (int I = 0; I < M; I++)
      Line[I] = In[I * N + J] * Weights[I];
    for (int I = 0; I < M; I++)
      Out[I * N + J] = Line[I] - Line[M - 1 - I];
  }
}

DRIVER int main(void) {
  static const int Sizes[] = {0, 1, 2, 15, 16, 17, 63, 64, 65, 255, 256, 257, -1};
#define TRY(Name, ...) SWEEP(Name, 261, Sizes, __VA_ARGS__)
  // CHECK: smooth: original restructured
  TRY("smooth", smooth(floats(M * N), floats(M), M, N));
  // CHECK: fixed ends: original restructured
  TRY("fixed ends", fixedEnds(floats(M * N), floats(M + 2), M, N));
  TRY("carried", carried(floats(M * N), floats(M + 1), M, N));
  // CHECK: local: original restructured
  TRY("local", local(floats(M * N), floats(M * N), floats(M), M, N));
}
