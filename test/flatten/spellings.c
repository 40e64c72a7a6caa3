// Every spelling is flattened at every point of the pipeline.

// RUN: %unrotated | FileCheck %s --implicit-check-not='not flattened'
// RUN: %rotated | FileCheck %s --implicit-check-not='not flattened'
// RUN: %widened | FileCheck %s --implicit-check-not='not flattened'
// RUN: %pipeline | FileCheck %s --implicit-check-not='not flattened'
// RUN: %clang --target=armv7a-none-eabi -O2 -mllvm -nestfold-enable-schedule=false \
// RUN:   -Rpass=nestfold-flatten -fno-caret-diagnostics -S -emit-llvm %s -o /dev/null 2>&1 | FileCheck %s

#include "Inputs/harness.h"

KERNEL int indices(int *a, int n, int m) {
  // CHECK: spellings.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] += i * m + j;
  return 0;
}

KERNEL int inclusive(int *a, int n, int m) {
  // CHECK: spellings.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  for (int i = 1; i <= n; i++)
    for (int j = 1; j <= m; j++)
      a[(i - 1) * m + j - 1] *= 3;
  return 0;
}

KERNEL int bumped(int *a, int n, int m) {
  int *p = a;
  // CHECK: spellings.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  while (n-- > 0)
    for (int left = m; left > 0; left--)
      *p++ += 1;
  return p - a;
}

KERNEL int running(int *a, int n, int m) {
  int k = 0;
  // CHECK: spellings.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[k++] ^= 5;
  return k;
}

KERNEL int down(int *a, int n, int m) {
  int before = 0;
  // CHECK: spellings.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  for (int i = n - 1; i >= 0; i--)
    for (int j = m - 1; j >= 0; j--)
      before = a[i * m + j] -= before;
  return before;
}

KERNEL int variable_length(int *a, int n, int m) {
  if (m <= 0)
    return 0;
  int(*rows)[m] = (int(*)[m])a;
  // CHECK: spellings.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      rows[i][j] += 2;
  return 0;
}

KERNEL int row_by_row(int *a, int n, int m) {
  if (m <= 0)
    return 0;
  // CHECK: spellings.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  for (int *end = a + n * m; a < end; a += m)
    for (int j = 0; j < m; j++)
      a[j] -= 4;
  return 0;
}

KERNEL int shifted(int *a, int n, int m) {
  int bits = m & 3, width = 1 << bits;
  // CHECK: spellings.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  for (int i = 0; i < n; i++)
    for (int j = 0; j < width; j++)
      a[(i << bits) + j] += width;
  return 0;
}

KERNEL int power_of_two(int *a, int n, int m) {
  unsigned rows = n < 0 ? 0 : n;
  // CHECK: spellings.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  for (unsigned i = 0; i < rows; i++)
    for (unsigned j = 0; j < 128; j++)
      a[i * 128 + j] += m;
  return 0;
}

KERNEL int four_deep(int *a, int n, int m) {
  int sum = 0;
  // CHECK: spellings.c:[[@LINE+1]]:{{.*}} flattened 4 loops into one
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      for (int k = 0; k < n; k++)
        for (int l = 0; l < m; l++)
          if (a[((i * m + j) * n + k) * m + l] > 0)
            sum += a[((i * m + j) * n + k) * m + l];
  return sum;
}

__attribute__((const)) PLAIN int square(int x) { return x * x; }

KERNEL int calls(int *a, int n, int m) {
  // CHECK: spellings.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] = square(a[i * m + j]);
  return 0;
}

#define EDGES(f) EITHER(f(A, 0, 3)), EITHER(f(A, 3, 0)), EITHER(f(A, -2, 3)), \
                 EITHER(f(A, 3, -2)), EITHER(f(A, -2, -3))
#define TEST(f) FLAT(f(A, 5, 3)), FLAT(f(A, 1, 1)), EDGES(f)

MAIN {
  TEST(indices), TEST(inclusive), TEST(bumped), TEST(running), TEST(down);
  TEST(variable_length), TEST(row_by_row), TEST(shifted), TEST(power_of_two);
  TEST(four_deep), TEST(calls);
  return WrongPaths;
}
