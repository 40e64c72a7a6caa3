// Copies that each hold an exit.
// RUN: %same-output %s -passes=nestfold-reroll -nestfold-force \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: llvm-extract -S --func=search --func=until %t.same-output/rewritten.ll \
// RUN:   | FileCheck %s --implicit-check-not='load i'
// RUN: %same-output %s '-passes=function(loop(loop-rotate,indvars),nestfold-reroll)' -nestfold-force
// RUN: %same-output %s -Oz

#include "Inputs/trial.h"

// CHECK-LABEL: define {{.*}} @search(
// CHECK: load i32
int search(int *D, int *A, int N) {
  // REMARK: exits.c:[[@LINE+1]]:{{.*}} rerolled 3 copies into one
  for (int I = 0; I < N; I += 3) {
    if (A[I] > 90) return I;
    if (A[I + 1] > 90) return I + 1;
    if (A[I + 2] > 90) return I + 2;
  }
  return -1;
}

// CHECK-LABEL: define {{.*}} @until(
// CHECK: load i32
int until(int *D, int *A, int N) {
  int Sum = 0;
  // REMARK: exits.c:[[@LINE+1]]:{{.*}} rerolled 4 copies into one
  for (;;) {
    X4(if (*A > N) break; *D++ = Sum += *A++;)
  }
  return Sum;
}

int odd_result(int *D, int *A, int N) {
  // REMARK: exits.c:[[@LINE+1]]:{{.*}} can be left in more than one place
  for (int I = 0; I < N; I += 2) {
    if (A[I] > 90) return I;
    if (A[I + 1] > 90) return I + 2;
  }
  return -1;
}

int store_before_both_tests(int *D, int *A, int N) {
  // REMARK: exits.c:[[@LINE+1]]:{{.*}} not rerolled
  for (int I = 0; I < N; I += 2) {
    D[I] = 1, D[I + 1] = 1;
    if (A[I] > 90) return I;
    if (A[I + 1] > 90) return I + 1;
  }
  return -1;
}

int leaves_two_loops(int *D, int *A, int N) {
  for (int Row = 0; Row < N; Row++, A += 3)
    // REMARK: exits.c:[[@LINE+1]]:{{.*}} not rerolled
    for (int I = 0; I < N; I += 2) {
      if (A[I] > 95) return I;
      if (A[I + 1] > 95) return I + 1;
    }
  return -1;
}

TRIALS(search, until, odd_result, store_before_both_tests, leaves_two_loops)
