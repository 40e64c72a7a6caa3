// Buffers come from the pool where there is one, or else from the stack.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-trace 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
//
// DEFINE: %{code} = %clang -O2 -DALONE -S -emit-llvm -o - %s
// RUN: %{code} | FileCheck %s --check-prefix=POOL
// RUN: %{code} -ffreestanding | FileCheck %s --check-prefix=NONE
// RUN: %{code} --target=x86_64-linux-gnu -mcmodel=kernel -fno-pic | not grep __nestfold_pool
// RUN: %{code} --target=aarch64-none-elf | FileCheck %s --check-prefix=NONE
// RUN: %{code} --target=armv5-linux-gnueabi | not grep __nestfold_pool
// RUN: %{code} --target=nvptx64-nvidia-cuda -nogpulib | not grep __nestfold_pool
// RUN: %{code} -fsanitize=thread | FileCheck %s --check-prefix=NONE

// Neither the function nor its caller still claims to touch only arguments.
// POOL: define {{.*}}@product({{.*}} #[[PROMISES:[0-9]+]]
// POOL: define {{.*}}@square({{.*}} #[[PROMISES]]
// POOL: @__nestfold_pool_v1
// POOL: attributes #[[PROMISES]] = { nofree noinline norecurse nounwind memory(readwrite,

// NONE-NOT: __nestfold_pool
// NONE: define {{.*}}@shortRows(
// NONE: alloca [{{[0-9]+}} x i8], align 64

__attribute__((noinline)) void product(unsigned *To, const unsigned *X, const unsigned *Y,
                                       int N) {
  // REMARK: pool.c:[[@LINE+1]]:{{.*}} with packed operands
  for (int I = 0; I < N; I++)
    for (int J = 0; J < N; J++) {
      unsigned Sum = 0;
      for (int K = 0; K < N; K++)
        Sum += X[I * N + K] & Y[K * N + J];
      To[I * N + J] = Sum;
    }
}

__attribute__((noinline)) void square(unsigned *To, const unsigned *X, int N) {
  product(To, X, X, N);
}

// The running values of 128 columns become a buffer.
__attribute__((noinline)) void shortRows(unsigned *restrict To, const unsigned *restrict X, int N) {
  for (int J = 0; J < 128; J++) {
    unsigned _BitInt(40) Running = 1;
    for (int I = 0; I < N; I++) {
      Running = Running * X[I * 128 + J] + (Running >> 9);
      To[I * 128 + J] = Running;
    }
  }
}

#ifndef ALONE
#include "Inputs/data.h"

// The plugin finds this pool, and defines none of its own.
static _Alignas(64) char Memory[60 << 20];
struct {
  char *Memory;
  int Taken[8];
} __nestfold_pool_v1 = {Memory};
#define Pool __nestfold_pool_v1

DRIVER static void multiply(int Busy) {
  for (int Slot = 0; Slot < 8; Slot++)
    Pool.Taken[Slot] = Slot < Busy;
  product(A, B, C, 160);
  for (int Slot = 0; Slot < 8; Slot++) {
    char *Start = Memory + Slot * (4 << 20);
    if (memcmp(Start, Start + 4096, 4096))
      fprintf(stderr, "used %d, ", Slot);
    memset(Start, 0, 8192);
    if (Pool.Taken[Slot] != (Slot < Busy))
      fprintf(stderr, "changed %d, ", Slot);
  }
}

DRIVER int main(void) {
  // CHECK: {{^}}used 0, all free: restructured
  TRY("all free", multiply(0));
  // CHECK: {{^}}used 7, one free: restructured
  TRY("one free", multiply(7));
  // CHECK: {{^}}none free: restructured
  TRY("none free", multiply(8));
  // CHECK: on the stack: restructured
  TRY("on the stack", shortRows(A, B, 128));
}
#endif
