// Versions are functions of their own. Equal ones merge, and a budget bounds them.
//
// DEFINE: %{code} = %clang -O2 --target=x86_64-linux-gnu -march=x86-64-v3 -S -emit-llvm -o - %s
// RUN: %{code} | grep -o '^define.*(' | grep -o '@[^(]*' | sort > %t.names
// RUN: FileCheck %s --match-full-lines --implicit-check-not=@ < %t.names
//
// One guard and one version serve both functions. The gates have been inlined.
// CHECK:      @first
// CHECK-NEXT: @first.nestfold
// CHECK-NEXT: @first.nestfold.guard
// CHECK-NEXT: @first.original
// CHECK-NEXT: @second
//
// RUN: %{code} -mllvm -nestfold-growth=0 -Rpass-missed=nestfold-schedule 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NONE --implicit-check-not=.nestfold
// NONE: not reordered: the growth of the function's code
//
// RUN: %{code} -mllvm -nestfold-print-steps 2>&1 > /dev/null | FileCheck %s --check-prefix=STEPS
// STEPS:      in first:
// STEPS:      extracted:
// STEPS-NEXT:   for i = 0 .. n0 - 1
// STEPS-NEXT:     for j = 0 .. n1 - 1
// STEPS:      after permute([j, i]):
// STEPS-NEXT:   for j = 0 .. n1 - 1
// STEPS-NEXT:     for i = 0 .. n0 - 1
// STEPS:      lowered:
//
// RUN: %{code} -mllvm -nestfold-print-search 2>&1 > /dev/null | FileCheck %s --check-prefix=SEARCH
// SEARCH: cycles, {{.*}} bytes: interchanged loops {i} and {j}
// SEARCH: version 1, {{.*}} times as fast
//
// RUN: %{code} -ftime-trace=%t.json -ftime-trace-granularity=0 > /dev/null
// RUN: grep 'nestfold search' %t.json

#define BY_COLUMNS                                                             \
  for (int J = 0; J < N; J++)                                                  \
    for (int I = 0; I < M; I++)                                                \
      A[I * N + J] += 1

void first(float *A, int M, int N) { BY_COLUMNS; }

void note(void);

// With an effect before its nest, it cannot hand the rest to a copy of itself.
void second(float *A, int M, int N) {
  note();
  BY_COLUMNS;
}
