// Unrolled and rerolled, each function has one store again.
// DEFINE: %{first} = verify
// DEFINE: %{count} = 2
// DEFINE: %{trip} = %same-output %s -nestfold-force \
// DEFINE:     '-passes=function(%{first},nestfold-unroll<count=%{count}>,nestfold-reroll)' \
// DEFINE:   | FileCheck %s --check-prefix=REMARK -DN=%{count} \
// DEFINE:   && llvm-extract -S --delete --func=main --func=trial %t.same-output/rewritten.ll \
// DEFINE:   | FileCheck %s --implicit-check-not='store i'
// RUN: %{trip}
// REDEFINE: %{count} = 7
// RUN: %{trip}
// REDEFINE: %{first} = loop(loop-rotate)
// RUN: %{trip}
// REDEFINE: %{count} = 64
// RUN: %{trip}

#include "Inputs/trial.h"

// CHECK-LABEL: define {{.*}} @run_time_count(
// CHECK: store i32
int run_time_count(int *D, int *A, int N) {
  int Sum = 0;
  // REMARK: round-trip.c:[[@LINE+1]]:{{.*}} rerolled [[N]] copies and their remainder into one
  for (long I = 0; I < 4L * N + 1; I++)
    D[I] = Sum += A[I];
  return Sum;
}

// CHECK-LABEL: define {{.*}} @constant_count(
// CHECK: store i32
int constant_count(int *D, int *A, int N) {
  int Sum = 0;
  // REMARK: round-trip.c:[[@LINE+1]]:{{.*}} rerolled [[N]] copies into one
  for (long I = 0; I < 201; I++)
    D[I] = Sum += A[I];
  return Sum;
}

// CHECK-LABEL: define {{.*}} @unknown_count(
// CHECK: store i32
int unknown_count(int *D, int *A, int N) {
  long I = 0;
  // REMARK: round-trip.c:[[@LINE+1]]:{{.*}} rerolled [[N]] copies into one
  do
    D[I] = N;
  while (A[I++] < 90);
  return I;
}

TRIALS(run_time_count, constant_count, unknown_count)
