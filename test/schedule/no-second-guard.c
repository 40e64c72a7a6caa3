// The vectoriser is told what the guard proved, and checks nothing again.
//
// RUN: %clang -O2 -fno-discard-value-names -Rpass=nestfold-schedule -S -emit-llvm -o - %s 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=memcheck

// CHECK: interchanged loops
// CHECK: fadd <{{[0-9]+}} x float>

void columns(float *a, const float *b, const float *c, long m, long n) {
  for (long j = 0; j < n; j++)
    for (long i = 0; i < m; i++)
      a[i * n + j] = b[i * n + j] + c[i * n + j];
}
