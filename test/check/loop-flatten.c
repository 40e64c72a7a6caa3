// LLVM 22's loop-flatten runs this nest when a bound is negative.
//
// RUN: clang -O2 -fno-unroll-loops -fno-vectorize -fno-slp-vectorize \
// RUN:   -fno-discard-value-names -S -emit-llvm %s -o %t.before.ll
// RUN: opt -passes='loop(loop-flatten)' -S %t.before.ll -o %t.after.ll
// RUN: %nestfold check %t.before.ll %t.after.ll > %t.report || echo $? > %t.status
// RUN: grep -x 1 %t.status
// RUN: FileCheck %s < %t.report

// CHECK:      scale: differs: the new version
// CHECK-NEXT:   input: a = {{.*}}, n = {{.*}}, m = -{{[0-9]+}}
// CHECK-NEXT:   repeat: nestfold check --seed 1 --function scale
void scale(unsigned *a, int n, int m) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] = a[i * m + j] * 5 + 1;
}
