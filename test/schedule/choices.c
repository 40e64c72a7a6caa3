// Inputs on which a rewrite would lose take another path.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-dispatch=false -mllvm -nestfold-trace | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
// RUN: clang -O2 --target=x86_64-linux-gnu -march=x86-64-v3 -fno-vectorize -fno-unroll-loops -fno-discard-value-names \
// RUN:   -S -emit-llvm -o - %s | %opt -passes='nestfold-canon,print<nestfold-plan>' -disable-output 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PLAN

#include "legality/Inputs/data.h"

// LLVM vectorises this for a step of one.
KERNEL void stepping(unsigned *To, const unsigned *From, int N, int Step) {
  // REMARK: choices.c:[[@LINE+1]]:{{.*}} {{interchanged|tiled}}
  for (int J = 0; J < N; J++)
    for (int I = 0; I < N; I++)
      To[J + I * Step] ^= From[J + I * Step];
}

// Too few rows would leave the lanes idle.
// PLAN-LABEL: in rowSums:
// PLAN: iterations side by side
// PLAN-NEXT: if n0 - {{[0-9]+}} >= 0
void rowSums(float *Y, const float *A, int M, int N) {
  for (int I = 0; I < M; I++) {
    float Sum = 0;
    for (int J = 0; J < N; J++)
      Sum += A[I * N + J];
    Y[I] = Sum;
  }
}

// The counters of the outer loop, which cannot be modelled, are known to differ by one.
KERNEL void eliminate(unsigned *X, const unsigned *Pivots, int N) {
  for (int K = 0; K < N; K++) {
    X[Pivots[K] % N]++;
    // REMARK: choices.c:[[@LINE+1]]:{{.*}} {{interchanged|tiled}}
    for (int J = K + 1; J < N; J++)
      for (int I = K + 1; I < N; I++)
        X[I * N + J] -= X[I * N + K] * X[K * N + J];
  }
}

// LLVM vectorises the sum along a long window.
KERNEL unsigned filter(unsigned *To, const unsigned *X, const unsigned *Y, int N, int Length) {
  for (int I = 0; I < N; I++) {
    unsigned Sum = 0;
    for (int K = 0; K < Length; K++)
      Sum += X[I + K] * Y[K];
    To[I] = Sum;
  }
  return To[0];
}

DRIVER int main(void) {
  // CHECK: long steps: restructured
  TRY("long steps", stepping(A, B, 100, 100));
  // CHECK: single steps: original
  TRY("single steps", stepping(A, B, 100, 1));
  // CHECK: pivots: restructured
  TRY("pivots", eliminate(A, B, 100));
  // CHECK: a short window: restructured
  TRY("a short window", filter(A, B, C, 5000, 7));
  // CHECK: a long window: original
  TRY("a long window", filter(A, B, C, 5000, 500));
}
