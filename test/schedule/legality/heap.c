// Buffers come from the heap, where there is one that the code may use.
//
// RUN: %same-output %s -O2 -Wl,--wrap=malloc -mllvm -nestfold-trace 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
//
// DEFINE: %{calls} = %clang -O2 -DALONE -S -emit-llvm -o - %s
// RUN: %{calls} | FileCheck %s --check-prefix=HEAP
// RUN: %{calls} -ffreestanding | FileCheck %s --check-prefix=NONE
// RUN: %{calls} -fno-builtin-free | FileCheck %s --check-prefix=NONE
// RUN: %{calls} -DALLOCATOR | FileCheck %s --check-prefix=NONE
// RUN: %{calls} --target=x86_64-linux-gnu -mcmodel=kernel -fno-pic | FileCheck %s --check-prefix=NONE
// RUN: %{calls} --target=aarch64-none-elf | FileCheck %s --check-prefix=NONE
// RUN: %{calls} --target=nvptx64-nvidia-cuda -nogpulib | FileCheck %s --check-prefix=NONE
// RUN: %{calls} -fsanitize=realtime -DTIMING='[[clang::nonblocking]]' | FileCheck %s --check-prefix=NONE

// HEAP: call {{.*}}@malloc(
// HEAP: call {{.*}}@free(
// NONE: define {{.*}}@product(
// NONE-NOT: call {{.*}}@malloc(

#ifndef TIMING
#define TIMING
#endif

__attribute__((noinline)) void product(unsigned *To, const unsigned *X, const unsigned *Y,
                                       int N) TIMING {
  // REMARK: heap.c:[[@LINE+1]]:{{.*}} with packed operands
  for (int I = 0; I < N; I++)
    for (int J = 0; J < N; J++) {
      unsigned Sum = 0;
      for (int K = 0; K < N; K++)
        Sum += X[I * N + K] * Y[J * N + K];
      To[I * N + J] = Sum;
    }
}

#ifdef ALLOCATOR
void *malloc(__SIZE_TYPE__ Bytes) {
  static unsigned Pool[1 << 20];
  product(Pool, Pool + 10000, Pool + 20000, Bytes);
  return Pool;
}
#endif

#ifndef ALONE
#include "Inputs/data.h"

#include <errno.h>

static volatile int Fails, Requests;

DRIVER void *__wrap_malloc(size_t Bytes) {
  void *calloc(size_t, size_t);
  Requests++;
  errno = ENOMEM;
  return Fails ? NULL : calloc(Bytes, 1);
}

DRIVER static void multiply(void) {
  Requests = 0;
  errno = EINTR;
  product(A, B, C, 100);
  printf("errno %d\n", errno);
  fprintf(stderr, "%d requests\n", Requests);
}

DRIVER int main(void) {
  // CHECK: 1 requests
  // CHECK: memory to be had: restructured
  TRY("memory to be had", multiply());
  // CHECK: 1 requests
  // CHECK: no memory:
  TRY("no memory", Fails = 1, multiply());
}
#endif
