// Perfectness is the same at each point of the pipeline, whatever the blocks.

// RUN: clang -O2 -Xclang -disable-llvm-passes -S -emit-llvm %s -o - \
// RUN:   | opt '-passes=sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>' -o %t.bc
// RUN: for before in no-op-function nestfold-canon 'loop(loop-rotate)' 'loop(loop-rotate,indvars)'; do \
// RUN:   %opt "-passes=function($before,print<nestfold-nest>)" -disable-output %t.bc 2>&1 \
// RUN:   | grep -v Depth=1 | FileCheck %s --implicit-check-not=IsPerfect || exit 1; done

#define ROWS for (int i = 0; i < n; i++)
#define COLUMNS for (int j = 0; j < m; j++)

// CHECK: IsPerfect=true, Depth=2
int sum_that_leaves(const int *a, int n, int m) {
  int sum = 0;
  ROWS COLUMNS sum += a[i * m + j];
  return sum;
}

// CHECK: IsPerfect=true, Depth=2
void counter_arithmetic(int *a, int n, int m, int s) {
  ROWS {
    int *row = a + (i + 1) * s;
    if (m > 2)
      COLUMNS row[j] = 0;
  }
}

// CHECK: IsPerfect=true, Depth=2
void reloaded_bound(float *a, int n, const int *width) {
  ROWS for (int j = 0; j < *width; j++) *a++ = 1;
}

// CHECK: IsPerfect=true, Depth=2
// CHECK: IsPerfect=false, Depth=3
void store_in_the_outermost(int *a, int n, int m) {
  for (int k = 0; k < n; k++) {
    a[k] = 0;
    ROWS COLUMNS a[i * m + j] += k;
  }
}

// CHECK: IsPerfect=false, Depth=2
int update_between(const int *a, int n, int m) {
  int sum = 0;
  ROWS {
    COLUMNS sum += a[i * m + j];
    sum *= 3;
  }
  return sum;
}

// CHECK: IsPerfect=false, Depth=2
void guarded_by_data(int *a, int n, int m) {
  ROWS if (a[i]) COLUMNS a[i * m + j] = 0;
}

// CHECK: IsPerfect=false, Depth=2
void siblings(int *a, int n, int m) {
  ROWS {
    COLUMNS a[j] += 1;
    COLUMNS a[j] *= 3;
  }
}
