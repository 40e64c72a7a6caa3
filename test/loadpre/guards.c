// RUN: %same-output %s -O2 -mllvm -nestfold-force
// RUN: %same-output %s '-passes=function(loop(loop-rotate),nestfold-load-pre)' -nestfold-force \
// RUN:   -nestfold-trace | FileCheck %s --check-prefix=REMARK
// RUN: %count-accesses | FileCheck %s
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s --check-prefix=SIDE

#include "Inputs/data.h"

// CHECK: window: loads=1
// CHECK: window: loads=3
KERNEL void window(unsigned *To, const unsigned *From, int N) {
  // REMARK: guards.c:[[@LINE+1]]:{{.*}} replaced 2 loads {{.*}} guarded on {{.*}} not overlapping
  for (int I = 0; I < N; I++)
    To[I] = From[I] + 3 * From[I + 1] + 5 * From[I + 2];
}

// CHECK: coefficients: loads=1
// CHECK: coefficients: loads=3
KERNEL void coefficients(unsigned *X, const unsigned *K, int N) {
  // REMARK: guards.c:[[@LINE+1]]:{{.*}} replaced 2 loads {{.*}} guarded on {{.*}} not overlapping
  for (int I = 0; I < N; I++)
    X[I] = X[I] * K[0] + K[1];
}

// CHECK: rows: loads=1
// CHECK: rows: loads=2
KERNEL void rows(unsigned *X, long Pitch, int N) {
  // REMARK: guards.c:[[@LINE+1]]:{{.*}} guarded on {{.*}}stores missing the reused elements
  for (long I = 0; I < N; I++)
    X[I + Pitch] = X[I] + 3 * X[I + 1];
}

// CHECK: column: loads=0
// CHECK: column: loads=2
KERNEL void column(unsigned *X, long Stride, int N) {
  // REMARK: guards.c:[[@LINE+1]]:{{.*}} guarded on {{.*}}stores missing the reused elements
  for (long I = 0; I < N; I++)
    X[(I + 2) * Stride] = X[I * Stride] + 3 * X[(I + 1) * Stride];
}

struct Signal {
  unsigned char *Samples;
  long Count;
};

// A store of a byte might change the fields.
// CHECK: fields: loads=1
// CHECK: fields: loads=4
KERNEL void fields(struct Signal *S) {
  // REMARK: guards.c:[[@LINE+1]]:{{.*}} guarded on {{.*}}the reloaded fields staying unchanged
  for (long I = 1; I < S->Count; I++)
    S->Samples[I] -= S->Samples[I - 1];
}

static int Traced;
void __nestfold_trace(const char *Pass) { Traced = 1; }

#define SIDE(...)                                                              \
  TRY(Traced = 0, __VA_ARGS__,                                                 \
      fprintf(stderr, "%d: %s\n", __LINE__, Traced ? "reused" : "original"))

DRIVER int main(void) {
  SIDE(window(A, B, 20));            // SIDE: [[@LINE]]: reused
  SIDE(window(A + 22, A, 20));       // SIDE: [[@LINE]]: reused
  SIDE(window(A + 21, A, 20));       // SIDE: [[@LINE]]: original
  SIDE(window(A + 1, A, 20));        // SIDE: [[@LINE]]: original
  SIDE(window(A, A + 19, 20));       // SIDE: [[@LINE]]: original
  SIDE(window(A, A + 20, 20));       // SIDE: [[@LINE]]: reused
  SIDE(coefficients(A + 2, A, 20));  // SIDE: [[@LINE]]: reused
  SIDE(coefficients(A + 1, A, 20));  // SIDE: [[@LINE]]: original
  SIDE(coefficients(A, A + 19, 20)); // SIDE: [[@LINE]]: original
  SIDE(coefficients(A, A + 20, 20)); // SIDE: [[@LINE]]: reused
  SIDE(rows(A + 1, -1, 20));         // SIDE: [[@LINE]]: reused
  SIDE(rows(A, 0, 20));              // SIDE: [[@LINE]]: original
  SIDE(rows(A, 1, 20));              // SIDE: [[@LINE]]: original
  SIDE(rows(A, 2, 20));              // SIDE: [[@LINE]]: reused
  SIDE(column(A, 1, 20));            // SIDE: [[@LINE]]: reused
  SIDE(column(A, 0, 20));            // SIDE: [[@LINE]]: original
  SIDE(column(A + 99, -3, 20));      // SIDE: [[@LINE]]: reused

  struct Signal S = {(unsigned char *)A, 20};
  SIDE(fields(&S)); // SIDE: [[@LINE]]: reused
  // The only store hits the count.
  S = (struct Signal){(unsigned char *)&S.Count - 1, 2};
  SIDE(fields(&S)); // SIDE: [[@LINE]]: original
}
