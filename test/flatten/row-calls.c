// RUN: %pipeline | FileCheck %s
// RUN: %clang -O2 -mllvm -nestfold-enable-schedule=false -S -emit-llvm %s -o - | FileCheck %s --check-prefix=SHAPE

#include "Inputs/harness.h"

// LLVM turns each row into a call before nestfold sees it.
// SHAPE-LABEL: define {{.*}} @copy(
// SHAPE: call void @llvm.memcpy.p0.p0.i64(ptr {{[^,]*}}%0, ptr {{[^,]*}}%1, i64 %
KERNEL int copy(int *restrict a, const int *restrict b, int n, int m) {
  if (m <= 0)
    return 0;
  // CHECK: row-calls.c:[[@LINE+1]]:{{.*}} merged all rows into one copy
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] = b[i * m + j];
  return 0;
}

KERNEL int fill(int *a, int n, int m, int s) {
  int i = 0;
  // CHECK: row-calls.c:[[@LINE+1]]:{{.*}} merged all rows into one fill; guarded on {{.*}}rows without gaps
  for (; i < n; i++)
    memset(a + i * s, n, m * sizeof *a);
  return i;
}

// Where they overlap, a row may be read after it was written.
KERNEL int move(int *a, const int *b, size_t n, size_t m) {
  // CHECK: row-calls.c:[[@LINE+1]]:{{.*}} merged all rows into one copy; guarded on {{.*}} not overlapping
  for (size_t i = 0; i < n; i++)
    memmove(a + i * m, b + i * m, m * sizeof *a);
  return 0;
}

KERNEL int beside_a_loop(int *a, int *b, int n, int m) {
  // CHECK: row-calls.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one; guarded on {{.*}} not overlapping
  for (int i = 0; i < n; i++) {
    memset(a + i * m, 0, m * sizeof *a);
    for (int j = 0; j < m; j++)
      b[i * m + j] += 1;
  }
  return 0;
}

KERNEL int value_for_each_row(char *a, int n, int m) {
  // CHECK: row-calls.c:[[@LINE+1]]:{{.*}} not flattened: the fill of
  for (int i = 0; i < n; i++)
    memset(a + i * m, i, m);
  return 0;
}

KERNEL int one_source(int *a, const int *b, int n, int m) {
  // CHECK: row-calls.c:[[@LINE+1]]:{{.*}} not flattened: {{.*}} does not continue in each row
  for (int i = 0; i < n; i++)
    memcpy(a + i * m, b, m * sizeof *a);
  return 0;
}

// The test reads what the call writes.
KERNEL int first_row_only(int *a, int n, int m) {
  for (int i = 0; i < n; i++)
    if (a[0])
      memset(a + i * m, 0, m * sizeof *a);
  return 0;
}

MAIN {
  FLAT(copy(A, B, 5, 3)), NEST(copy(A, B, 0, 3)), NEST(copy(A, B, 5, -1));
  FLAT(fill(A, 5, 3, 3)), NEST(fill(A, 5, 3, 4)), EITHER(fill(A, 5, 0, 0));
  FLAT(move(A, B, 5, 3)), FLAT(move(A + 15, A, 5, 3)), FLAT(move(A, A + 15, 5, 3));
  NEST(move(A + 14, A, 5, 3)), NEST(move(A, A + 14, 5, 3)), NEST(move(A + 3, A, 5, 3));
  FLAT(beside_a_loop(A, B, 5, 3)), NEST(beside_a_loop(A, A + 3, 5, 3));
  NEST(value_for_each_row((char *)A, 5, 3)), NEST(one_source(A, B, 5, 3));
  NEST(first_row_only(A, 5, 3));
  return WrongPaths;
}
