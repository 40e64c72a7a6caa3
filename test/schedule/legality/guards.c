// Each condition of the guard, from both sides and as closely as it can be met.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-force -mllvm -nestfold-trace \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s

#include "Inputs/data.h"

KERNEL void overlap(unsigned *To, const unsigned *From, int N) {
  // REMARK: guards.c:[[@LINE+1]]:{{.*}} guarded on {{.*}} not overlapping
  for (int J = 0; J < N; J++)
    for (int I = 0; I < N; I++)
      To[I * N + J] += 3 * From[I * N + J];
}

KERNEL void wrap(unsigned char *X, unsigned First, unsigned N) {
  // REMARK: guards.c:[[@LINE+1]]:{{.*}} guarded on {{.*}}no index wrapping
  for (unsigned J = 0; J < N; J++)
    for (unsigned I = 0; I < N; I++)
      X[First + I * 32 + J] += I + 3 * J;
}

KERNEL void rows(unsigned *X, long Stride, int N) {
  // REMARK: guards.c:[[@LINE+1]]:{{.*}} guarded on {{.*}}subscripts staying inside their rows
  for (int J = 0; J < N; J++)
    for (int I = 0; I < N; I++)
      X[I * Stride + J] = 3 * X[I * Stride + J] + I;
}

struct Grid {
  unsigned Rows, Columns;
};

KERNEL void fields(unsigned *X, const struct Grid *G) {
  // REMARK: guards.c:[[@LINE+1]]:{{.*}} guarded on {{.*}}the reloaded fields staying unchanged
  for (size_t J = 0; J < G->Columns; J++)
    for (size_t I = 0; I < G->Rows; I++)
      X[I * 32 + J] /= 2;
}

KERNEL void running(unsigned *X, int N, int M) {
  // REMARK: guards.c:[[@LINE+1]]:{{.*}} guarded on {{.*}}the loops running
  for (int J = 0; J < N; J++) {
    X[J] += 1;
    for (int I = 0; I < M; I++)
      X[(I + 1) * 32 + J] *= 3;
  }
}

DRIVER static struct Grid *gridAt(unsigned *Place) {
  Place[0] = Place[1] = 20;
  return (struct Grid *)Place;
}

DRIVER int main(void) {
  // CHECK: source just after: restructured
  TRY("source just after", overlap(A, A + 400, 20));
  // CHECK: source just before: restructured
  TRY("source just before", overlap(A + 400, A, 20));
  // CHECK: last cell shared: original
  TRY("last cell shared", overlap(A, A + 399, 20));
  // CHECK: first cell shared: original
  TRY("first cell shared", overlap(A + 399, A, 20));

  unsigned char *Huge = mmap(NULL, 1L << 32, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  unsigned Span = 19 * 32 + 20;
  // CHECK: index fits: restructured
  TRY("index fits", wrap(Huge, 1 << 30, 20), memcpy(A, Huge + (1 << 30), Span));
  // CHECK: index wraps: original
  TRY("index wraps", wrap(Huge, 1 - Span, 20), memcpy(A, Huge, Span));

  // CHECK: rows touch: restructured
  TRY("rows touch", rows(A, 20, 20));
  // CHECK: rows share a cell: original
  TRY("rows share a cell", rows(A, 19, 20));
  // CHECK: rows coincide: original
  TRY("rows coincide", rows(A, 0, 20));

  // CHECK: fields just after: restructured
  TRY("fields just after", fields(A, gridAt(A + 19 * 32 + 20)));
  // CHECK: fields overwritten: original
  TRY("fields overwritten", fields(A, gridAt(A + 5 * 32 + 3)));

  // CHECK: one inner trip: restructured
  TRY("one inner trip", running(A, 20, 1));
  // CHECK: no inner trip: original
  TRY("no inner trip", running(A, 20, 0));
}
