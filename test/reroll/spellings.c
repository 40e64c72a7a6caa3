// Each function is left with one store or call.
// RUN: %same-output %s -passes=nestfold-reroll -nestfold-force \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: llvm-extract -S --delete --func=main --func=trial %t.same-output/rewritten.ll \
// RUN:   | FileCheck %s --implicit-check-not='store i' --implicit-check-not='call void @show'
// RUN: %same-output %s '-passes=function(loop(loop-rotate,indvars),loop-reroll)' -nestfold-force
// RUN: %same-output %s -O2
// RUN: %same-output %s -Oz

#include "Inputs/trial.h"

// CHECK-LABEL: define {{.*}} @step(
// CHECK: store i32
int step(int *D, int *A, int N) {
  int I = 0;
  // REMARK: spellings.c:[[@LINE+1]]:{{.*}} rerolled 3 copies into one{{$}}
  for (; I < N; I += 3)
    D[I] = A[I] * N, D[I + 1] = N * A[I + 1], D[I + 2] = A[I + 2] * N;
  return I;
}

// CHECK-LABEL: define {{.*}} @scaled_and_shuffled(
// CHECK: store i32
int scaled_and_shuffled(int *restrict D, int *restrict A, int N) {
  // REMARK: spellings.c:[[@LINE+1]]:{{.*}} rerolled 3 copies into one{{$}}
  for (int I = 0; I < N; I++) {
    int X = A[3 * I + 1], Y = A[3 * I], Z = A[3 * I + 2];
    D[3 * I + 2] = -Z, D[3 * I] = -Y, D[3 * I + 1] = -X;
  }
  return 0;
}

// CHECK-LABEL: define {{.*}} @sixty_four(
// CHECK: store i32
int sixty_four(int *D, int *A, int N) {
  // REMARK: spellings.c:[[@LINE+1]]:{{.*}} rerolled 64 copies into one{{$}}
  for (N /= 8; N > 0; N--) {
    X4(X4(X4(*D++ = *A++ >> 1;)))
  }
  return 0;
}

// CHECK-LABEL: define {{.*}} @down(
// CHECK: store i32
int down(int *D, int *A, int N) {
  // REMARK: spellings.c:[[@LINE+1]]:{{.*}} rerolled 2 copies into one{{$}}
  for (; N >= 2; N -= 2)
    D[N - 1] ^= A[N - 1], D[N - 2] ^= A[N - 2];
  return N;
}

// CHECK-LABEL: define {{.*}} @fields(
// CHECK: store i32
int fields(int *D, int *A, int N) {
  struct { int R, G, B; } *Pixel = (void *)D;
  // REMARK: spellings.c:[[@LINE+1]]:{{.*}} rerolled 3 copies into one{{$}}
  for (int I = 0; I < N; I++)
    Pixel[I].R >>= 2, Pixel[I].G >>= 2, Pixel[I].B >>= 2;
  return 0;
}

// CHECK-LABEL: define {{.*}} @conditions_and_calls(
// CHECK: call void @show
int conditions_and_calls(int *D, int *A, int N) {
  // REMARK: spellings.c:[[@LINE+1]]:{{.*}} rerolled 4 copies into one{{$}}
  for (; N > 0; N -= 4) {
    X4(if (*A > *D) show(*A); A++; D++;)
  }
  return 0;
}

// CHECK-LABEL: define {{.*}} @recurrence(
// CHECK: store i32
int recurrence(int *D, int *A, int N) {
  int Older = 1, Old = 2;
  // REMARK: spellings.c:[[@LINE+1]]:{{.*}} rerolled 2 copies into one{{$}}
  for (int I = 0; I < N; I += 2) {
    D[I] = Older = A[I] - (Old >> 1) - (Older >> 2);
    D[I + 1] = Old = A[I + 1] - (Older >> 1) - (Old >> 2);
  }
  return Old - Older;
}

// CHECK-LABEL: define {{.*}} @neighbours_share_a_load(
// CHECK: store i32
int neighbours_share_a_load(int *restrict D, int *restrict A, int N) {
  // REMARK: spellings.c:[[@LINE+1]]:{{.*}} rerolled 2 copies into one{{$}}
  for (int I = 0; I < N; I += 2)
    D[I] = A[I + 1] - A[I], D[I + 1] = A[I + 2] - A[I + 1];
  return 0;
}

// CHECK-LABEL: define {{.*}} @exit_between_copies(
// CHECK: store i32
int exit_between_copies(int *D, int *A, int N) {
  int Last = 0;
  // REMARK: spellings.c:[[@LINE+1]]:{{.*}} rerolled 3 copies into one{{$}}
  for (int I = 0;; I += 3) {
    D[I] = Last = A[I] - Last;
    D[I + 1] = Last = A[I + 1] - Last;
    if (I >= N)
      return Last;
    D[I + 2] = Last = A[I + 2] - Last;
  }
}

TRIALS(step, scaled_and_shuffled, sixty_four, down, fields, conditions_and_calls, recurrence,
       neighbours_share_a_load, exit_between_copies)
