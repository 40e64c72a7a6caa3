// RUN: %same-output %s '-passes=nestfold-unroll<full>' | FileCheck %s --check-prefix=REMARK
// RUN: FileCheck %s < %t.same-output/rewritten.ll
// RUN: %same-output %s '-passes=function(loop(loop-rotate),nestfold-unroll<full>)'
// RUN: FileCheck %s < %t.same-output/rewritten.ll

#include <stdio.h>

void show(int X) { printf("%d\n", X); }

// CHECK-LABEL: define {{.*}} @constant(
// CHECK-NEXT: @show(i32 noundef 0)
// CHECK-NEXT: @show(i32 noundef 5)
// CHECK-NEXT: @show(i32 noundef 10)
// CHECK-NEXT: ret i32 3
int constant(void) {
  int I = 0;
  // REMARK: full.c:[[@LINE+1]]:{{.*}} fully unrolled a loop of 3 iterations
  do
    show(5 * I);
  while (++I < 3);
  return I;
}

// The inner bound is a constant only once the outer loop is unrolled.
// CHECK-LABEL: define {{.*}} @triangle(
// CHECK-NEXT: @show(i32 noundef 10)
// CHECK-NEXT: @show(i32 noundef 20)
// CHECK-NEXT: @show(i32 noundef 21)
// CHECK-NEXT: @show(i32 noundef 30)
// CHECK-NEXT: @show(i32 noundef 31)
// CHECK-NEXT: @show(i32 noundef 32)
// CHECK-NEXT: ret void
void triangle(void) {
  // REMARK: full.c:[[@LINE+1]]:{{.*}} fully unrolled a loop of at most 4 iterations
  for (int I = 0; I < 4; I++)
    for (int J = 0; J < I; J++)
      show(10 * I + J);
}

// CHECK-LABEL: define {{.*}} @search(
// CHECK-COUNT-3: icmp eq i32 %{{.*}}, %1
// CHECK-NOT: icmp
// CHECK: ret i32
int search(const int *A, int Key) {
  for (int I = 0; I < 3; I++)
    if (A[I] == Key)
      return I;
  return -1;
}

// Only a bound is known, so each copy keeps its test.
// CHECK-LABEL: define {{.*}} @bounded(
// CHECK-NOT: !llvm.loop
// CHECK: ret void
void bounded(unsigned N) {
  // REMARK: full.c:[[@LINE+1]]:{{.*}} fully unrolled a loop of at most 7 iterations
  for (unsigned I = 0; I < N % 8; I++)
    show(I);
}

// CHECK-LABEL: define {{.*}} @around_a_loop(
// CHECK: !llvm.loop [[FIRST:![0-9]+]]
// CHECK-NOT: !llvm.loop [[FIRST]]
// CHECK: !llvm.loop
// CHECK-NOT: !llvm.loop
// CHECK-LABEL: define {{.*}} @main(
void around_a_loop(int N) {
  // REMARK: full.c:[[@LINE+3]]:{{.*}} fully unrolled a loop of 2 iterations
  // REMARK: full.c:[[@LINE+3]]:{{.*}} not unrolled: the number of iterations is not known at compile time
  // REMARK-NOT: not unrolled
  for (int I = 0; I < 2; I++)
    for (int J = 0; J < N; J++)
      show(I - J);
}

__attribute__((optnone, noinline)) int main(void) {
  show(constant());
  triangle();
  for (int N = 0; N < 10; N++) {
    show(search((int[]){4, 2, 7}, N));
    bounded(N);
    around_a_loop(N);
  }
}
