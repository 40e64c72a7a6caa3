// RUN: %same-output %s '-passes=nestfold-unroll<count=3>'
// RUN: %same-output %s '-passes=function(loop(loop-rotate),nestfold-unroll<count=300>)'
// RUN: %same-output %s '-passes=function(loop(loop-rotate),nestfold-unroll<count=4>)' \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: FileCheck %s --implicit-check-not='call void @show' < %t.same-output/rewritten.ll

// A second run leaves the loops as they are.
// RUN: opt -S < %t.same-output/rewritten.ll > %t.once.ll
// RUN: %opt '-passes=nestfold-unroll<count=4>' -S < %t.same-output/rewritten.ll | diff %t.once.ll -

#include <stdio.h>

void show(int X) { printf("%d\n", X); }

// CHECK-LABEL: define {{.*}} @multiple(
// CHECK: call void @show
// CHECK-NOT: br
// CHECK: call void @show
// CHECK-NOT: br
// CHECK: call void @show
// CHECK-NOT: br
// CHECK: call void @show
// CHECK: br i1
void multiple(void) {
  // REMARK: count.c:[[@LINE+1]]:{{.*}} unrolled by 4{{$}}
  for (int I = 0; I < 12; I++)
    show(I);
}

// Only the second copy can be the last.
// CHECK-LABEL: define {{.*}} @not_a_multiple(
// CHECK-COUNT-2: call void @show
// CHECK: br i1
// CHECK-COUNT-2: call void @show
// CHECK-NOT: br i1
void not_a_multiple(void) {
  // REMARK: count.c:[[@LINE+1]]:{{.*}} unrolled by 4{{$}}
  for (int I = 0; I < 14; I++)
    show(I);
}

// CHECK-LABEL: define {{.*}} @run_time(
// CHECK: %unroll.rounds = udiv i32 %unroll.safe, 4
// CHECK-COUNT-4: call void @show
// CHECK: br i1 %unroll.more
// CHECK: call void @show
int run_time(int N) {
  int A = 0, B = 1;
  // REMARK: count.c:[[@LINE+1]]:{{.*}} unrolled by 4, with a remainder loop
  for (int I = 0; I < N; I++) {
    show(A);
    int Old = A;
    A = B;
    B = Old ^ I;
  }
  return A - B;
}

// It runs 256 times when N is 0: a count that its type cannot hold.
// CHECK-LABEL: define {{.*}} @wraps(
// CHECK: %unroll.rounds = udiv i8 %unroll.safe, 4
// CHECK-COUNT-5: call void @show
void wraps(unsigned char N) {
  // REMARK: count.c:[[@LINE+1]]:{{.*}} unrolled by 4, with a remainder loop
  do
    show(N);
  while (--N);
}

// CHECK-LABEL: define {{.*}} @run_time_multiple(
// CHECK-COUNT-4: call void @show
void run_time_multiple(unsigned char N) {
  unsigned char Left = 4 * N;
  // REMARK: count.c:[[@LINE+1]]:{{.*}} unrolled by 4{{$}}
  do
    show(Left);
  while (--Left);
}

// The step may be 0 where the loop does not run.
// CHECK-LABEL: define {{.*}} @run_time_step(
// CHECK-NOT: udiv
// CHECK-COUNT-4: call void @show
void run_time_step(int N, int Step) {
  // REMARK: count.c:[[@LINE+1]]:{{.*}} unrolled by 4{{$}}
  for (int I = 0; I < N; I += Step)
    show(I);
}

// CHECK-LABEL: define {{.*}} @several_exits(
// CHECK-COUNT-5: call void @show
int several_exits(const char *Text, int N) {
  int I = 0;
  // REMARK: count.c:[[@LINE+1]]:{{.*}} unrolled by 4, with a remainder loop
  do {
    if (Text[I] == '!')
      return -I;
    show(Text[I]);
    if (Text[I] == 0)
      break;
  } while (++I < N);
  return I;
}

// CHECK-LABEL: define {{.*}} @outer(
// CHECK-COUNT-5: call void @show
int outer(int N) {
  int Sum = 0;
  // REMARK: count.c:[[@LINE+1]]:{{.*}} unrolled by 4, with a remainder loop
  for (int I = 0; I < N; I++)
#pragma nounroll
    for (int J = 0; J <= I; J++) {
      show(Sum += J);
      if (Sum > 200)
        return J;
    }
  return Sum;
}

__attribute__((optnone, noinline)) int main(void) {
  multiple();
  not_a_multiple();
  for (int N = -2; N < 14; N++) {
    wraps(N);
    run_time_multiple(N);
    run_time_step(N, N > 0 ? N % 3 + 1 : 0);
    printf("%d %d %d\n", run_time(N), run_time(60 * N), outer(N));
    printf("%d %d\n", several_exits("unrolled!", N), several_exits("nested", N));
  }
}
