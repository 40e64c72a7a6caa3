// With 32-bit pointers, a stride of 2^30 words comes back to the same row.
//
// RUN: clang --target=armv7-linux-gnueabihf -fuse-ld=lld -static -O0 %s -o %t.reference
// RUN: %clang --target=armv7-linux-gnueabihf -fuse-ld=lld -static -O2 %s -o %t \
// RUN:   -mllvm -nestfold-force -mllvm -nestfold-trace
// RUN: qemu-arm %t.reference > %t.expected
// RUN: qemu-arm %t 2>&1 > %t.actual | FileCheck %s
// RUN: diff %t.expected %t.actual

#include "Inputs/data.h"

KERNEL void rows(unsigned *X, size_t Stride, size_t N) {
  for (size_t J = 0; J < N; J++)
    for (size_t I = 0; I < N; I++)
      X[I * Stride + J] = 3 * X[I * Stride + J] + I;
}

DRIVER int main(void) {
  // CHECK: rows apart: restructured
  TRY("rows apart", rows(A, 20, 20));
  // CHECK: stride wraps to 1: original
  TRY("stride wraps to 1", rows(A, (1 << 30) + 1, 20));
}
