// The floating-point values are small whole numbers, so their sums are exact.
// RUN: %same-output %s -passes=nestfold-reroll -nestfold-force \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: %same-output %s -O2 -ffp-contract=on -mllvm -nestfold-force \
// RUN:   | FileCheck %s --check-prefix=FUSED
// RUN: %same-output %s -O2 -ffast-math -mllvm -nestfold-force | FileCheck %s --check-prefix=FAST
// RUN: %same-output %s -Oz -ffp-contract=on

#include "Inputs/trial.h"

int split(int *D, int *A, int N) {
  int Even = 5, Odd = 7;
  // REMARK: totals.c:[[@LINE+1]]:{{.*}} rerolled 2 copies into one
  for (int I = 0; I < N; I += 2)
    Even += D[I] * A[I], Odd += D[I + 1] * A[I + 1];
  return Even + Odd;
}

int seen_apart(int *D, int *A, int N) {
  int Even = 5, Odd = 7;
  // REMARK: totals.c:[[@LINE+1]]:{{.*}} not rerolled
  for (int I = 0; I < N; I += 2)
    Even += A[I], Odd += A[I + 1];
  return Even - Odd;
}

int shared_sum(int *D, int *A, int N) {
  // REMARK: totals.c:[[@LINE+1]]:{{.*}} rerolled 2 copies into one
  for (int I = 0; I < N; I += 2) {
    int Base = I + N;
    D[Base] = 1, D[Base + 1] = 1;
  }
  return 0;
}

#define PRODUCT(K) (float)D[I + K] * (float)A[I + K]

int rounding_matters(int *D, int *A, int N) {
  float Sum = 0;
  // REMARK: totals.c:[[@LINE+2]]:{{.*}} changes rounding; allow reassociation
  // FUSED: totals.c:[[@LINE+1]]:{{.*}} changes rounding; allow reassociation
  for (int I = 0; I < N; I += 4)
    Sum += PRODUCT(0) + PRODUCT(1) + PRODUCT(2) + PRODUCT(3);
  return Sum;
}

int one_expression(int *D, int *A, int N) {
#pragma clang fp reassociate(on)
  float Sum = 0;
  // REMARK: totals.c:[[@LINE+2]]:{{.*}} rerolled 4 copies into one
  // FUSED: totals.c:[[@LINE+1]]:{{.*}} rerolled 4 copies into one
  for (int I = 0; I < N; I += 4)
    Sum += PRODUCT(0) + PRODUCT(1) + PRODUCT(2) + PRODUCT(3);
  return Sum;
}

int split_with_remainder(int *D, int *A, int N) {
#pragma clang fp reassociate(on)
  float Even = 1, Odd = 2;
  int I = 0;
  // FUSED: totals.c:[[@LINE+1]]:{{.*}} rerolled 2 copies and their remainder into one
  for (; I + 2 <= N; I += 2)
    Even += PRODUCT(0), Odd += PRODUCT(1);
  for (Even += Odd; I < N; I++)
    Even += PRODUCT(0);
  return Even;
}

int multiplied_afterwards(int *D, int *A, int N) {
#pragma clang fp reassociate(on)
  float Even = 1, Odd = 2;
  // FUSED: totals.c:[[@LINE+1]]:{{.*}} not rerolled
  for (int I = 0; I < N; I += 2)
    Even += PRODUCT(0), Odd += PRODUCT(1);
  return Even * 3 + Odd;
}

int peak(int *D, int *A, int N) {
  float Even = -200, Odd = -300;
  // REMARK: totals.c:[[@LINE+2]]:{{.*}} not rerolled
  // FAST: totals.c:[[@LINE+1]]:{{.*}} rerolled 2 copies into one
  for (int I = 0; I < N; I += 2)
    Even = __builtin_fmaxf(Even, A[I]), Odd = __builtin_fmaxf(Odd, A[I + 1]);
  return __builtin_fmaxf(Even, Odd);
}

// LLVM makes all but the first of these maxima unsigned.
int magnitude(int *D, int *A, int N) {
  int Most = D[0] / 2;
  // FUSED: totals.c:[[@LINE+1]]:{{.*}} rerolled 3 copies into one
  for (int I = 0; I < N; I += 3) {
#define TAKE(At) Most = __builtin_abs(A[I + At]) > Most ? __builtin_abs(A[I + At]) : Most
    TAKE(0), TAKE(1), TAKE(2);
  }
  return Most;
}

TRIALS(split, seen_apart, shared_sum, rounding_matters, one_expression, split_with_remainder,
       multiplied_afterwards, peak, magnitude)
