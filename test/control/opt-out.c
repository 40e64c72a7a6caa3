// RUN: %clang -O2 -Rpass=nestfold -mllvm -nestfold-dispatch=false -c %s -o %t.o 2>&1 | FileCheck %s --implicit-check-not=remark:
// RUN: %clang -O2 -Rpass=nestfold -mllvm -nestfold-dispatch=false -flto=thin -c %s -o %t.o 2>&1 | FileCheck %s --implicit-check-not=remark:
// RUN: %clang -O2 -Rpass-missed=nestfold -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=WHY

// The opt-out holds in the function that this one is inlined into.
__attribute__((annotate("nestfold_off"))) static void off(int *a, int n, int m) {
  // WHY-DAG: opt-out.c:[[@LINE+1]]:{{.*}} a pragma or attribute rules it out
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] += 1;
}

void caller(int *a, int n, int m) {
  off(a, n, m);

#pragma clang loop distribute(disable)
  // WHY-DAG: opt-out.c:[[@LINE+1]]:{{.*}} a pragma or attribute rules it out
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] *= 3;

  // CHECK: opt-out.c:[[@LINE+1]]:{{.*}} remark: flattened
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] ^= 5;
}
