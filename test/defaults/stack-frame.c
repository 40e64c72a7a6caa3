// A rewrite and its fallback keep the lifetime markers that let scratch arrays
// share a frame: three arrays of 64 KB take less than 70 KB.
//
// RUN: %clang -O2 -Xclang -mllvm -Xclang -nestfold-force -Wframe-larger-than=70000 -Werror \
// RUN:   -Rpass=nestfold -c %s -o %t.o 2>&1 | FileCheck %s
// CHECK-DAG: flattened 2 loops into one; guarded
// CHECK-DAG: rerolled 2 copies
// CHECK-DAG: with values kept in registers

void fill(int *);

void stages(int *a, int *b, int n, int m, int pitch) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      int scratch[16384];
      fill(scratch);
      a[i * pitch + j] = scratch[0];
    }
  for (int round = 0; round < m; round++) {
    int scratch[16384];
    fill(scratch);
    for (int i = 0; i < n; i += 2)
      a[i] += scratch[i], a[i + 1] += scratch[i + 1];
  }
  for (int round = 0; round < m; round++) {
    int scratch[16384];
    fill(scratch);
    for (int i = 0; i < n; i++)
      b[i] = scratch[i] + scratch[i + 3];
  }
}
