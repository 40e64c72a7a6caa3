// Each refusal names its cause, and leaves the IR as it was.

// RUN: clang -O2 -Xclang -disable-llvm-passes -gline-tables-only -fno-discard-value-names -S -emit-llvm %s -o - \
// RUN:   | %opt '-passes=sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,loop(loop-rotate),nestfold-canon' -o %t.bc
// RUN: %opt -passes=nestfold-flatten -pass-remarks=nestfold -pass-remarks-missed=nestfold -S %t.bc -o %t.ll 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=': flattened'
// RUN: opt -S %t.bc | diff - %t.ll

#define ROWS for (int i = 0; i < n; i++)
#define COLUMNS for (int j = 0; j < m; j++)

void effect(void);

void siblings(int *a, int n, int m) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} it holds several loops side by side
  ROWS {
    COLUMNS a[i * m + j] += 1;
    COLUMNS a[i * m + j] *= 3;
  }
}

void between(int *a, int n, int m) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the call to effect at line [[@LINE+2]] runs between the loops
  ROWS {
    effect();
    COLUMNS a[i * m + j] += 1;
  }
}

void triangle(int *a, int n) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the loop at line [[@LINE+2]] does not run equally often each time
  ROWS
    for (int j = 0; j < i; j++)
      *a++ += 1;
}

void transposed(int *a, int n, int m) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the store to a at line [[@LINE+2]] does not continue in each row
  ROWS
    COLUMNS a[j * n + i] = 1;
}

void position(int *a, int n, int m) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the store to a at line [[@LINE+2]] needs the row or the column
  ROWS
    COLUMNS a[i * m + j] = j;
}

void early_exit(int *a, int n, int m) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the loop at line [[@LINE+2]] can be left in more than one place
  ROWS
    COLUMNS {
      if (a[i * m + j] < 0)
        break;
      a[i * m + j] = 0;
    }
}

void until_zero(int *a, int n) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the number of iterations of the loop at line [[@LINE+2]] is not known
  ROWS
    while (*a)
      *a++ = 1;
}

void bound_after_a_call(int n, const int *width) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the call to effect at line [[@LINE+3]] has effects
  ROWS
    for (int j = 0; j < *width; j++)
      effect();
}

void pragma(int *a, int n, int m) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} a pragma or attribute rules it out
  ROWS
#pragma clang loop vectorize(assume_safety)
    COLUMNS a[i * m + j] += 1;
}

void feeds_the_next_row(int *a, int n, int m) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} it would not be faster: {{.*}} could not be vectorised across rows
  ROWS
    COLUMNS a[(i + 1) * m + j] += a[i * m + j];
}

void long_rows(int *a, int n, int s) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} it would not be faster: the rows are long already
  ROWS
    for (int j = 0; j < 4096; j++)
      a[i * s + j] += 1;
}

void window(float *out, const float *a, int width, int n, int m) {
  for (int x = 0; x < width; x++) {
    float sum = 0;
    // CHECK: refusals.c:[[@LINE+1]]:{{.*}} it would not be faster: the flat loop could not be vectorised
    ROWS
      COLUMNS sum += a[i * width + x + j];
    out[x] = sum;
  }
}
