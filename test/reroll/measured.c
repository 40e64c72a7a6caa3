// A function that is built for size is compiled both ways before it is rerolled.
// DEFINE: %{m3} = --target=thumbv7m-none-eabi -Os -S %s -o -
// RUN: %clang %{m3} -Rpass-missed=nestfold-reroll 2>&1 > %t.s | FileCheck %s
// RUN: clang %{m3} | diff - %t.s
// RUN: %clang %{m3} -Rpass=nestfold-reroll -mllvm -nestfold-force 2>&1 | grep 'rerolled 2 copies'

// One copy fewer does not repay what the ends of the two pointers then take to compute.
void rows(int *Out, const int *A, const int *B, unsigned Rows, unsigned Columns) {
  for (unsigned Row = 0; Row < Rows; Row++) {
    long long Sum = 0;
    const int *X = A + Row * Columns, *Y = B;
    // CHECK: measured.c:[[@LINE+1]]:{{.*}} not rerolled: the code would take {{[0-9]+}} bytes instead of
    for (unsigned Left = Columns >> 1; Left > 0; Left--) {
      Sum += (long long)*X++ * *Y++;
      Sum += (long long)*X++ * *Y++;
    }
    *Out++ = (Sum + (*X - *Y)) >> 15;
  }
}
