// A short inner loop that LLVM has unrolled comes back for the scheduler, and only for it.
// DEFINE: %{x86} = %clang --target=x86_64-linux-gnu -march=x86-64-v3 -O3 -DNO_MAIN -S %s
// RUN: %{x86} -o /dev/null -Rpass='nestfold-(roll-for-)?schedule' 2>&1 | FileCheck %s --implicit-check-not=rolled
// RUN: %{x86} -emit-llvm -o - -mllvm -nestfold-enable-schedule=false -mllvm -nestfold-verify \
// RUN:   | FileCheck %s --check-prefix=UNDONE --implicit-check-not=nestfold.provisional
// RUN: %{x86} -o /dev/null -Rpass-missed=nestfold-roll-for-scheduler 2>&1 | FileCheck %s --check-prefix=MISSED
// RUN: %same-output %s -O3 -mllvm -nestfold-verify > /dev/null

#define KERNEL __attribute__((noinline)) int

// UNDONE: @skinny(
void skinny(float *C, float *A, float *B, int N) {
  // CHECK: for-scheduler.c:[[@LINE+3]]:{{.*}} remark: rolled 8 copies into an inner loop for the scheduler
  // CHECK: for-scheduler.c:[[@LINE+1]]:{{.*}} remark: tiled loop
  for (int I = 0; I < N; I++)
    for (int K = 0; K < N; K++)
      for (int J = 0; J < 8; J++)
        C[I * 8 + J] += A[I * N + K] * B[K * 8 + J];
}

KERNEL in_one_array(int *C, int *B, int N) {
  // CHECK: for-scheduler.c:[[@LINE+2]]:{{.*}} remark: rolled 8 copies into an inner loop for the scheduler
  for (int I = 0; I < N; I++)
    for (int K = 0; K < N; K++)
      for (int J = 0; J < 8; J++)
        ((unsigned *)C)[I * 8 + J] += (unsigned)B[-1 - I - K] * B[K * 8 + J];
  return 0;
}

// These sums start from a value that their cells do not hold.
KERNEL other_start(int *C, int *B, int N) {
  unsigned S0 = C[1], S1 = C[0], S2 = C[3], S3 = C[2];
  // MISSED: for-scheduler.c:[[@LINE+1]]:{{.*}} remark: not rolled:
  for (int K = 0; K < N; K++) {
    C[0] = S0 += B[4 * K] * 3u;
    C[1] = S1 += B[4 * K + 1] * 3u;
    C[2] = S2 += B[4 * K + 2] * 3u;
    C[3] = S3 += B[4 * K + 3] * 3u;
  }
  return 0;
}

#ifndef NO_MAIN
#define DISTANCES -60, -8, 0, 3, Room
#include "Inputs/trial.h"
TRIALS(in_one_array, other_start)
#endif
