// RUN: %unrotated | FileCheck %s
// RUN: %rotated | FileCheck %s
// RUN: FileCheck %s --check-prefix=SHAPE < %t.same-output/rewritten.ll
// RUN: %pipeline | FileCheck %s

#include "Inputs/harness.h"

#define ROWS for (int i = 0; i < n; i++)
#define COLUMNS for (int j = 0; j < m; j++)

// One sum for all rows may overflow where none of the original's did.
// SHAPE-LABEL: define {{.*}} @subtotals(
// SHAPE: %flat = phi
// SHAPE: = add i32
// SHAPE-NOT: add nsw
// SHAPE: ret i32
KERNEL int subtotals(const int *a, int n, int m) {
  int total = 7;
  // CHECK: sums.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  ROWS {
    int row = 0;
    COLUMNS row += a[i * m + j];
    total += row;
  }
  return total;
}

KERNEL int largest(const int *a, int n, int m) {
  int best = -1000;
  // CHECK: sums.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  ROWS {
    int row = -50;
    COLUMNS row = a[i * m + j] > row ? a[i * m + j] : row;
    best = row > best ? row : best;
  }
  return best;
}

KERNEL int from_one(const int *a, int n, int m) {
  int total = 0;
  // CHECK: sums.c:[[@LINE+1]]:{{.*}} not flattened: {{.*}} runs between the loops
  ROWS {
    int row = 1;
    COLUMNS row += a[i * m + j];
    total += row;
  }
  return total;
}

KERNEL int two_operations(const int *a, int n, int m) {
  int total = 0;
  // CHECK: sums.c:[[@LINE+1]]:{{.*}} not flattened: {{.*}} runs between the loops
  ROWS {
    int row = 0;
    COLUMNS row += a[i * m + j];
    total ^= row;
  }
  return total;
}

KERNEL int last_row_too(const int *a, int n, int m) {
  int total = 0, row = 0;
  // CHECK: sums.c:[[@LINE+1]]:{{.*}} not flattened
  ROWS {
    row = 0;
    COLUMNS row += a[i * m + j];
    total += row;
  }
  return total * 1000 + row;
}

KERNEL int rounded(const int *a, int n, int m) {
  float total = 0;
  // CHECK: sums.c:[[@LINE+1]]:{{.*}} not flattened: {{.*}} runs between the loops
  ROWS {
    float row = 0;
    COLUMNS row += a[i * m + j] * 0.1f;
    total += row;
  }
  return total * 1e6f;
}

// The last row's sum has a closed form, which must not stand for all rows.
KERNEL int sum_of_counters(int *a, int n, int m) {
  int total = 0;
  ROWS {
    int row = 0;
    COLUMNS a[i * m + j] += 1, row += i;
    total += row;
  }
  return total;
}

KERNEL int count_of_rows(int *a, int n, int m) {
  int total = 0;
  for (int k = 0; k < n; k++) {
    int rows = 0;
    ROWS {
      COLUMNS a[(k * n + i) * m + j] += 1;
      rows++;
    }
    total += rows;
  }
  return total;
}

// A sum in memory, which the array may hold.
KERNEL int through_a_pointer(const int *a, int n, int m, int *sum) {
  // CHECK: sums.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  ROWS
    COLUMNS *sum += a[i * m + j];
  return *sum;
}

#define EDGES(f) EITHER(f(A, 0, 3)), EITHER(f(A, 3, 0)), EITHER(f(A, 3, -2))

MAIN {
  FLAT(subtotals(A, 5, 3)), EDGES(subtotals), FLAT(largest(A, 5, 3)), EDGES(largest);
  NEST(from_one(A, 5, 3)), NEST(two_operations(A, 5, 3)), NEST(last_row_too(A, 5, 3));
  NEST(rounded(A, 5, 3)), EITHER(sum_of_counters(A, 5, 3)), EITHER(count_of_rows(A, 5, 3));
  FLAT(through_a_pointer(A, 5, 3, B)), EITHER(through_a_pointer(A, 5, 3, A + 7));
  return WrongPaths;
}
