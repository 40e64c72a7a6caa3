// RUN: %same-output %s '-passes=nestfold-unroll<count=2>' | FileCheck %s
// RUN: %same-output %s '-passes=nestfold-unroll<count=2>' -nestfold-force \
// RUN:   | FileCheck %s --check-prefix=FORCED

#include <stdio.h>

#define EACH(N)                                                                \
  for (int I = 0; I < (N); I++)                                                \
  printf("%d\n", I)

void asked(int N) {
// CHECK: :[[@LINE+2]]:{{.*}} unrolled by 5, with a remainder loop
#pragma unroll 5
  EACH(N);
// CHECK: :[[@LINE+2]]:{{.*}} fully unrolled
#pragma clang loop unroll(full)
  EACH(6);
// CHECK: :[[@LINE+2]]:{{.*}} fully unrolled
#pragma unroll
  EACH(6);
// CHECK: :[[@LINE+2]]:{{.*}} unrolled by 2, with a remainder loop
#pragma unroll
  EACH(N);
}

void refused(int N) {
// CHECK: :[[@LINE+2]]:{{.*}} not unrolled: a pragma or attribute rules it out
#pragma nounroll
  EACH(N);
// CHECK: :[[@LINE+2]]:{{.*}} not unrolled: a pragma asks for another transformation
#pragma clang loop vectorize(enable)
  EACH(N);
// CHECK: :[[@LINE+2]]:{{.*}} not unrolled: the number of iterations is not known
#pragma clang loop unroll(full)
  EACH(N);
}

__attribute__((annotate("nestfold_off"))) void opted_out(int N) {
// CHECK: :[[@LINE+2]]:{{.*}} not unrolled: a pragma or attribute rules it out
#pragma unroll 2
  EACH(N);
}

__attribute__((minsize)) void small(int N) {
// CHECK: :[[@LINE+2]]:{{.*}} unrolled by 3
#pragma unroll 3
  EACH(N);
  // CHECK: :[[@LINE+2]]:{{.*}} not unrolled: the code would grow, and it is built for size
  // FORCED: :[[@LINE+1]]:{{.*}} unrolled by 2
  EACH(N);
}

// CHECK-NOT: unrolled
__attribute__((optnone, noinline)) int main(void) {
  for (int N = 0; N < 12; N++)
    asked(N), refused(N), opted_out(N), small(N);
}
