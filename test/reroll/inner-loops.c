// RUN: %same-output %s -O2 -mllvm -nestfold-force | FileCheck %s
// RUN: %same-output %s -passes=nestfold-reroll -nestfold-force
// RUN: FileCheck %s --check-prefix=SHAPE < %t.same-output/rewritten.ll

#include "Inputs/trial.h"

// LLVM unrolls the channels. Once they are a loop again, the nest can be flattened.
int channels(int *D, int *A, int N) {
  unsigned Height = N / 8, Width = N % 8;
  // CHECK-DAG: inner-loops.c:[[@LINE+1]]:{{.*}} flattened
  for (size_t Y = 0; Y < Height; Y++)
    // CHECK-DAG: inner-loops.c:[[@LINE+1]]:{{.*}} rerolled 3 copies into one
    for (size_t X = 0; X < Width; X++)
      for (size_t C = 0; C < 3; C++)
        D[(Y * Width + X) * 3 + C] += 7;
  return 0;
}

// SHAPE-LABEL: define {{.*}} @padded_rows(
// SHAPE: store i32
// SHAPE-NOT: store
// SHAPE: icmp eq i64 %copy.next, 4
// SHAPE-NOT: store
// SHAPE-LABEL: define {{.*}} @taps(
int padded_rows(int *D, int *A, int N) {
  // CHECK-DAG: inner-loops.c:[[@LINE+1]]:{{.*}} rerolled 4 copies into an inner loop
  for (int I = 0; I < N; I++, D++) {
    X4(*D++ *= I;)
  }
  return 0;
}

int taps(int *D, int *A, int N) {
  // CHECK-DAG: inner-loops.c:[[@LINE+1]]:{{.*}} rerolled 4 copies into an inner loop
  for (int I = 0; I < N; I++)
    D[I] = (A[I] * A[100] + A[I + 1] * A[101] + A[I + 2] * A[102] + A[I + 3] * A[103]) >> 9;
  return 0;
}

TRIALS(channels, padded_rows, taps)
