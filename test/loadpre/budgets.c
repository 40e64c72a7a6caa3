// RUN: clang -O2 -Xclang -disable-llvm-passes -gline-tables-only -S -emit-llvm %s -o - \
// RUN:   | opt -passes=sroa,simplifycfg \
// RUN:   | %opt -nestfold-force -passes=nestfold-load-pre -pass-remarks=nestfold \
// RUN:       -pass-remarks-missed=nestfold -disable-output 2>&1 | FileCheck %s

#define TIMES4(Code) Code Code Code Code
#define TIMES64(Code) TIMES4(TIMES4(TIMES4(Code)))
#define TIMES1024(Code) TIMES64(TIMES4(TIMES4(Code)))

void work(void);

void accesses(unsigned *X, long N) {
  // CHECK: :[[@LINE+1]]:{{.*}} replaced 1024 loads
  for (long I = 0; I < N; I++) {
    TIMES1024(X[I + 1] = X[I] + 1;)
  }
  // CHECK: :[[@LINE+1]]:{{.*}} accesses in the loop is past the budget of 2048
  for (long I = 0; I < N; I++) {
    TIMES1024(X[I + 1] = X[I] + 1;)
    X[I] = 0;
  }
}

// Each store must be shown to miss each load. Past 8192 pairs, the loads stay.
void assumptions(unsigned *X, unsigned *Y, long N) {
  // CHECK: :[[@LINE+1]]:{{.*}} replaced 63 loads
  for (long I = 0; I < N; I++) {
    TIMES64(Y[I] = X[I];)
  }
  // CHECK: :[[@LINE+1]]:{{.*}} replaced 32 loads
  for (long I = 0; I < N; I++) {
    TIMES4(TIMES64(Y[I] = X[I];))
  }
}

void blocks(unsigned *X, long N) {
  // CHECK: :[[@LINE+1]]:{{.*}} replaced 63 loads
  for (long I = 0; I < N; I++) {
    TIMES64(if (*X == I) work();)
  }
  // CHECK: :[[@LINE+1]]:{{.*}} blocks in the loop is past the budget of 512
  for (long I = 0; I < N; I++) {
    TIMES4(TIMES64(if (*X == I) work();))
  }
}
