// No division here has a zero divisor, so no rewrite may raise that flag, and
// neither may what the vectoriser makes of a rewrite.
//
// RUN: %clang -O2 %s -lm -o %t && %t | FileCheck %s
//
// For some processors the vectoriser raises it in the program's own loops.
// RUN: clang -O3 -march=native %s -lm -o %t && %t > %t.stock
// RUN: %clang -O3 -march=native %s -lm -o %t && %t | diff %t.stock -
//
// RUN: %clang -O2 -Rpass=nestfold -Rpass-missed=nestfold -S -o /dev/null %s 2>&1 | FileCheck %s --check-prefix=REMARK
// CHECK: {{^}}0 0 0{{$}}

#include <fenv.h>
#include <stdio.h>

#define KERNEL __attribute__((noinline)) void

// The quotient is computed only if a loop runs, so the loops are not merged.
KERNEL scale(float *restrict a, float by, unsigned long n) {
  unsigned long i = 0;
  // REMARK-DAG: [[@LINE+1]]:{{.*}} rerolled 4 copies into one
  for (; i + 4 <= n; i += 4) {
    a[i] *= 1 / by, a[i + 1] *= 1 / by;
    a[i + 2] *= 1 / by, a[i + 3] *= 1 / by;
  }
  for (; i < n; i++)
    a[i] *= 1 / by;
}

// A row of two never enters the vector loop.
KERNEL rows(float *restrict a, const int *restrict use, long n, long m) {
  // REMARK-DAG: [[@LINE+1]]:{{.*}} not flattened: {{.*}} is conditional
  for (long i = 0; i < n; i++)
    for (long j = 0; j < m; j++)
      if (use[i * m + j])
        a[i * m + j] = 1 / a[i * m + j];
}

#define INVERT(k) if (use[k]) a[k] = 1 / a[k]

KERNEL copies(float *restrict a, const int *restrict use, long n) {
  // REMARK-DAG: [[@LINE+1]]:{{.*}} not rerolled: {{.*}} is conditional
  for (long i = 0; i < n; i += 3) {
    INVERT(i);
    INVERT(i + 1);
    INVERT(i + 2);
  }
}

float values[96];
int used[96];

static int raised(void) {
  int flags = fetestexcept(FE_DIVBYZERO);
  feclearexcept(FE_ALL_EXCEPT);
  return flags;
}

int main(void) {
  volatile long none = 0, two = 2, half = 48;
  for (int i = 0; i < 96; i++)
    values[i] = used[i] = i % 2;
  raised();
  scale(values, none, none);
  printf("%d ", raised());
  rows(values, used, half, two);
  printf("%d ", raised());
  copies(values, used, half);
  printf("%d\n", raised());
}
