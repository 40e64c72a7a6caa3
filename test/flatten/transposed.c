// The inner stride is a multiple of the outer one, so no guard could find the rows without gaps.
// RUN: %clang -O2 -mllvm -nestfold-enable-schedule=false -c %s -o /dev/null \
// RUN:   -Rpass=nestfold-flatten -Rpass-missed=nestfold-flatten 2>&1 | FileCheck %s

void slice(double *A, long Width, long Height, long Depth) {
  // CHECK: transposed.c:[[@LINE+1]]:{{.*}} not flattened
  for (long J = 0; J < Height; J++)
    for (long K = 0; K < Depth; K++)
      A[(K * Height + J) * Width] += 1;
}
