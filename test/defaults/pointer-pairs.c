// RUN: %clang -O2 -fsanitize=address,pointer-subtract -Rpass-missed=nestfold %s -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PAIRS
// RUN: %t | FileCheck %s
// RUN: %clang -O2 -fsanitize=address,pointer-compare %s -o %t && %t | FileCheck %s
// RUN: %clang -O2 -fsanitize=address -Rpass=nestfold %s -o %t 2>&1 | FileCheck %s --check-prefix=PLAIN
// RUN: %t | FileCheck %s
// CHECK: {{^}}14750{{$}}
// PAIRS: not reordered: the sanitizer would report a run-time check
// PLAIN: remark: {{.*}}guarded on

// A matrix times a vector, under the sanitizer that reports subtraction of pointers into different objects.
// The program subtracts no pointers.
#include <stdio.h>

const char *__asan_default_options(void) { return "detect_invalid_pointer_pairs=2"; }

enum { N = 100 };
float matrix[N * N], vector[N], product[N];
volatile int size = N;

__attribute__((noinline)) void apply(int n, const float *a, const float *x, float *y) {
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < n; j++)
      sum += a[i * n + j] * x[j];
    y[i] = sum;
  }
}

int main(void) {
  for (int i = 0; i < N * N; i++)
    matrix[i] = i % 7;
  for (int i = 0; i < N; i++)
    vector[i] = i;
  apply(size, matrix, vector, product);
  printf("%g\n", product[7]);
  return 0;
}
