// RUN: %same-output %s -passes=nestfold-reroll -nestfold-force \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: llvm-extract -S --delete --func=main --func=trial %t.same-output/rewritten.ll \
// RUN:   | FileCheck %s --implicit-check-not='store i'
// RUN: %same-output %s '-passes=function(loop(loop-rotate,indvars),nestfold-reroll)' -nestfold-force
// RUN: %same-output %s -O2
// RUN: %same-output %s -Oz

#define DISTANCES Room, 1, -1
#include "Inputs/trial.h"

// CHECK-LABEL: define {{.*}} @loop_after(
// CHECK: store i32
int loop_after(int *D, int *A, int N) {
  int I = 0, Sum = 0;
  // REMARK: remainders.c:[[@LINE+1]]:{{.*}} rerolled 2 copies and their remainder into one
  for (; I + 2 <= N; I += 2)
    Sum += D[I] = A[I] + 1, Sum += D[I + 1] = A[I + 1] + 1;
  for (; I < N; I++)
    Sum += D[I] = A[I] + 1;
  return Sum + I;
}

// ScalarEvolution has no count for the first loop, since `I + 3` might wrap.
// CHECK-LABEL: define {{.*}} @unsigned_counter(
// CHECK: store i32
int unsigned_counter(int *D, int *A, int N) {
  size_t I = 0, End = N;
  // REMARK: remainders.c:[[@LINE+1]]:{{.*}} rerolled 3 copies and their remainder into one
  for (; I + 3 <= End; I += 3)
    *D++ = *A++, *D++ = *A++, *D++ = *A++;
  for (; I < End; I++)
    *D++ = *A++;
  return I;
}

// CHECK-LABEL: define {{.*}} @loop_before(
// CHECK: store i32
int loop_before(int *D, int *A, int N) {
  for (unsigned Left = N & 3; Left > 0; Left--)
    *D++ = *A++ + 1;
  // REMARK: remainders.c:[[@LINE+1]]:{{.*}} rerolled 4 copies and their remainder into one
  for (unsigned Left = N >> 2; Left > 0; Left--) {
    X4(*D++ = *A++ + 1;)
  }
  return 0;
}

// CHECK-LABEL: define {{.*}} @blocks(
// CHECK: store i32
int blocks(int *D, int *A, int N) {
  // REMARK: remainders.c:[[@LINE+1]]:{{.*}} rerolled 3 copies and their remainder into one
  for (; N > 2; N -= 3)
    *D++ = *A++, *D++ = *A++, *D++ = *A++;
  if (N > 0) {
    *D++ = *A++;
    if (N > 1)
      *D++ = *A++;
  }
  return 0;
}

// CHECK-LABEL: define {{.*}} @cases(
// CHECK: store i32
int cases(int *D, int *A, int N) {
  // REMARK: remainders.c:[[@LINE+1]]:{{.*}} rerolled 4 copies and their remainder into one
  for (int Left = N / 4; Left > 0; Left--) {
    X4(*D++ -= *A++;)
  }
  switch (N & 3) {
  case 3: *D++ -= *A++;
  case 2: *D++ -= *A++;
  case 1: *D++ -= *A++;
  }
  return 0;
}

// CHECK-LABEL: define {{.*}} @another_formula(
// CHECK-COUNT-2: store i32
int another_formula(int *D, int *A, int N) {
  int I = 0;
  // REMARK: remainders.c:[[@LINE+1]]:{{.*}} rerolled 2 copies into one
  for (; I + 2 <= N; I += 2)
    D[I] = A[I] + 1, D[I + 1] = A[I + 1] + 1;
  for (; I < N; I++)
    D[I] = A[I] + 2;
  return 0;
}

// CHECK-LABEL: define {{.*}} @gap(
// CHECK-COUNT-2: store i32
int gap(int *D, int *A, int N) {
  int I = 0;
  // REMARK: remainders.c:[[@LINE+1]]:{{.*}} rerolled 2 copies into one
  for (; I + 4 <= N; I += 2)
    D[I] = A[I] + 1, D[I + 1] = A[I + 1] + 1;
  for (I++; I < N; I++)
    D[I] = A[I] + 1;
  return 0;
}

// CHECK-LABEL: define {{.*}} @load_between(
// CHECK-COUNT-2: store i32
int load_between(int *D, int *A, int N) {
  int I = 0;
  // REMARK: remainders.c:[[@LINE+1]]:{{.*}} rerolled 2 copies into one
  for (; I + 2 <= N; I += 2)
    D[I] = A[I] + 1, D[I + 1] = A[I + 1] + 1;
  int First = D[0];
  for (; I < N; I++)
    D[I] = A[I] + 1;
  return First;
}

TRIALS(loop_after, unsigned_counter, loop_before, blocks, cases, another_formula, gap,
       load_between)
