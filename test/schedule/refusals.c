// Each refusal names what is in the way, and leaves the nest as it was.
//
// RUN: %clang -O2 -Rpass=nestfold-schedule -Rpass-missed=nestfold-schedule -fno-caret-diagnostics \
// RUN:   -g -S -emit-llvm -o /dev/null %s 2>&1 | FileCheck %s --implicit-check-not=guarded
//
// RUN: clang -O2 -fno-vectorize -fno-unroll-loops -S -emit-llvm -o %t.ll %s
// RUN: %opt -passes=nestfold-canon -S %t.ll -o %t.before.ll
// RUN: %opt -passes=nestfold-schedule -S %t.ll | diff - %t.before.ll

void crossed(float *a, int m, int n) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} not reordered: their order matters: the store to a at line [[@LINE+3]] feeds the load
  for (int j = 1; j < n; j++)
    for (int i = 0; i < m - 1; i++)
      a[i * n + j] = a[(i + 1) * n + j - 1] * 2;
}

float total(const float *a, int m, int n) {
  float sum = 0;
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} would be summed in another order
  for (int j = 0; j < n; j++)
    for (int i = 0; i < m; i++)
      sum += a[i * n + j];
  return sum;
}

void gathered(float *a, const int *rows, int m, int n) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} does not move in even steps
  for (int j = 0; j < n; j++)
    for (int i = 0; i < m; i++)
      a[rows[i] * n + j] += 1;
}

void ragged(float *a, const int *lengths, int n) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the loop at line [[@LINE+2]]
  for (int j = 0; j < n; j++)
    for (int i = 0; i < lengths[j]; i++)
      a[i * n + j] += 1;
}

int search(const float *a, int m, int n) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} can be left in more than one place
  for (int j = 0; j < n; j++)
    for (int i = 0; i < m; i++)
      if (a[i * n + j] == 0)
        return i;
  return -1;
}

void report(float);
void logged(const float *a, int m, int n) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the call to report {{.*}} has effects that must keep their order
  for (int j = 0; j < n; j++)
    for (int i = 0; i < m; i++)
      report(a[i * n + j]);
}

// errno would show which of the two failed last.
float sqrtf(float), expf(float);
void twoErrors(float *restrict a, int m, int n) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} has effects that must keep their order
  for (int j = 0; j < n; j++)
    for (int i = 0; i < m; i++)
      a[i * n + j] = sqrtf(a[i * n + j]) + expf(a[i * n + j]);
}

void byRows(float *a, int m, int n, int stride) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} its loops are in a good order
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      a[i * stride + j] += 1;
}

// One pass over so few cells cannot repay a version, though its order is bad.
void fewColumns(float a[40][40]) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} it would not be faster
  for (int j = 0; j < 40; j++)
    for (int i = 0; i < 40; i++)
      a[i][j] += 1;
}

__attribute__((minsize)) void small(float *a, int m, int n) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the code would grow
  for (int j = 0; j < n; j++)
    for (int i = 0; i < m; i++)
      a[i * n + j] += 1;
}

#define LOOP(index) for (long index = 0; index < n; index++)
void deep(float *a, long n) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the depth of the nest is past the budget of 8
  LOOP(p) LOOP(q) LOOP(r) LOOP(s) LOOP(t) LOOP(u) LOOP(v) LOOP(w) LOOP(x)
    a[p + q + r + s + t + u + v + w + x] += 1;
}
