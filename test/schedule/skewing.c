// Sweeps that follow each other closely: wavefronts, time steps and fused nests.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-trace -mllvm -nestfold-dispatch=false | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
// RUN: %same-output %s -O3 -march=native
// RUN: %same-output %s -O3 -march=native -mllvm -nestfold-force

#include "Inputs/sizes.h"

KERNEL void inPlace(double *A, int M, int N) {
  // REMARK: skewing.c:[[@LINE+1]]:{{.*}} run as a wavefront
  for (int I = 1; I < M - 1; I++)
    for (int J = 1; J < N - 1; J++)
      A[I * N + J] = (A[I * N + J - 1] + A[(I - 1) * N + J + 1] + A[(I + 1) * N + J]) / 3;
}

KERNEL void diffuse(double *A, double *B, int M, int N, int Steps) {
  // REMARK: skewing.c:[[@LINE+1]]:{{.*}} skewed in time
  for (int T = 0; T < Steps; T++) {
    for (int I = 1; I < M - 1; I++)
      for (int J = 1; J < N - 1; J++)
        B[I * N + J] = 0.3 * (A[(I - 1) * N + J] + A[I * N + J + 1] + A[(I + 1) * N + J]);
    for (int I = 1; I < M - 1; I++)
      for (int J = 1; J < N - 1; J++)
        A[I * N + J] = 0.3 * (B[(I - 1) * N + J] + B[I * N + J - 1] + B[(I + 1) * N + J]);
  }
}

// The second pass needs the next row of the first.
KERNEL void passes(double *Out, double *Mid, const double *In, int M, int N) {
  // REMARK: skewing.c:[[@LINE+1]]:{{.*}} fused loops
  for (int I = 0; I < M; I++)
    for (int J = 0; J < N; J++)
      Mid[I * N + J] = In[I * N + J] * In[I * N + J];
  for (int I = 0; I < M - 1; I++)
    for (int J = 0; J < N; J++)
      Out[I * N + J] = Mid[(I + 1) * N + J] - Mid[I * N + J] + In[I * N + J];
}

DRIVER int main(void) {
  // CHECK: in place: original restructured
  SWEEP("in place", 131, AroundTiles, inPlace(doubles(M * N), M, N));

  // Only a grid of megabytes is worth it.
  static const int AroundSteps[] = {0, 1, 3, 7, 8, 9, 17, -1};
  // CHECK: diffuse: original restructured
  SWEEP("diffuse", 601, AroundSteps, diffuse(doubles(M * N), doubles(M * N), M, N, *Size));
  // CHECK: passes: original restructured
  SWEEP("passes", 401, AroundSteps, passes(doubles(M * N), doubles(M * N), doubles(M * N), M, N));
}
