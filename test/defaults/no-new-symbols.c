// Guards and counts need no routine that the stock build does without.
//
// RUN: for target in i386-linux-gnu armv7a-none-eabi thumbv7m-none-eabi thumbv6m-none-eabi \
// RUN:     riscv32-none-elf 'riscv32-none-elf -march=rv32i' wasm32; do \
// RUN:   for level in -O2 -Oz; do \
// RUN:     flags="--target=$target $level -ffreestanding -fno-pic -c" && \
// RUN:     clang $flags %s -o %t.stock.o && %clang $flags -Xclang -mllvm -Xclang -nestfold-force %s -o %t.o && \
// RUN:     comm -13 <(llvm-nm -uj %t.stock.o) <(llvm-nm -uj %t.o) | not grep -v __stack_pointer || exit 1; \
// RUN:   done; \
// RUN: done
// RUN: %clang --target=thumbv6m-none-eabi -O2 -ffreestanding -Xclang -mllvm -Xclang -nestfold-force \
// RUN:   -Rpass=nestfold -Rpass-missed=nestfold -c %s -o %t.o 2>&1 | FileCheck %s

// CHECK-DAG: [[@LINE+2]]:{{.*}} flattened 2 loops into one
void steps(int *a, long long n, long long m) {
  for (long long i = 0; i < n; i += 7)
    for (long long j = 0; j < m; j += 7)
      *a++ += 1;
}

// CHECK-DAG: [[@LINE+2]]:{{.*}} flattened 2 loops into one
void stride(int *a, int n, int m, int step) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j += step)
      *a++ += 1;
}

// CHECK-DAG: [[@LINE+2]]:{{.*}} rerolled 3 copies
void thirds(int *a, int n) {
  for (int i = 0; i < n; i += 3)
    a[i] += 1, a[i + 1] += 1, a[i + 2] += 1;
}

void long_thirds(int *a, long long n) {
  for (long long i = 0; i < n; i += 3)
    a[i] += 1, a[i + 1] += 1, a[i + 2] += 1;
}

// CHECK-DAG: [[@LINE+2]]:{{.*}} flattened 2 loops into one
void ticks(volatile int *port, long long n, long long m) {
  for (long long i = 0; i < n; i++)
    for (long long j = 0; j < m; j++)
      *port = 1;
}

typedef struct {
  int word[3];
} Item;

// CHECK-DAG: [[@LINE+2]]:{{.*}} not flattened: it could come to call memcpy
void items(Item *restrict to, const Item *restrict from, int n) {
  for (int i = 0; i < n; i++)
    to[i] = from[i];
}
