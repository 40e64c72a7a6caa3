// LLVM's vectoriser would load whole structs, and LLVM would then add the bytes beside the field.
// RUN: %clang --target=x86_64-linux-gnu -O2 -mllvm -nestfold-enable-schedule=false -c %s -o /dev/null \
// RUN:   -Rpass=nestfold-flatten -Rpass-missed=nestfold-flatten 2>&1 | FileCheck %s

struct Item {
  float Value;
  int Tag;
};

void twice(struct Item *A, unsigned Rows, unsigned Columns) {
  // CHECK: gaps.c:[[@LINE+1]]:{{.*}} not flattened: in a vector loop, {{.*}} could run on the cells between its operands
  for (unsigned I = 0; I < Rows; I++)
    for (unsigned J = 0; J < Columns; J++)
      A[I * Columns + J].Value += A[I * Columns + J].Value;
}

void add(struct Item *A, float *B, unsigned Rows, unsigned Columns) {
  // CHECK: gaps.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  for (unsigned I = 0; I < Rows; I++)
    for (unsigned J = 0; J < Columns; J++)
      A[I * Columns + J].Value += B[I * Columns + J];
}
