// Stores that lie side by side become a loop where only possible overlap keeps them from vectors.
// DEFINE: %{x86} = %clang --target=x86_64-linux-gnu -ffp-contract=off -DNO_MAIN -S %s
// RUN: %{x86} -O2 -emit-llvm -o - -Rpass=nestfold-roll -Rpass-missed=nestfold-roll 2> %t.remarks \
// RUN:   | FileCheck %s --check-prefix=IR
// RUN: FileCheck %s --implicit-check-not=remark: < %t.remarks
// RUN: %same-output %s -O2 > /dev/null
// RUN: %same-output %s -O3 -mllvm -nestfold-force -mllvm -nestfold-verify > /dev/null

// Nothing would vectorise the loop at -O1, under -fno-vectorize, or in ThinLTO's compile step.
// RUN: %{x86} -O2 -fno-vectorize -o /dev/null -Rpass=nestfold-roll 2>&1 | count 0
// RUN: %{x86} -O1 -o /dev/null -Rpass=nestfold-roll 2>&1 | count 0
// RUN: %{x86} -O2 -flto=thin -o /dev/null -Rpass=nestfold-roll 2>&1 | count 0
// Nor is code rolled that may come from a function or a loop that opted out.
// RUN: %{x86} -O2 -DOFF -o /dev/null -Rpass=nestfold-roll 2>&1 | count 0
// RUN: %{x86} -O2 -DPRAGMA -o /dev/null -Rpass=nestfold-roll 2>&1 | count 0
// RUN: %{x86} -O2 -DOFF -o /dev/null -Rpass-missed=nestfold-roll 2>&1 | grep 'may come from code elsewhere in the file'

// The trace shows which calls take the loop.
// RUN: %clang -O2 -DTRACE -mllvm -nestfold-force -mllvm -nestfold-trace %s -o %t
// RUN: %t 2>&1 >/dev/null | FileCheck %s --check-prefix=TRACE --match-full-lines

#define KERNEL __attribute__((noinline)) int
#define EACH4(F, I) F(I) F(I + 1) F(I + 2) F(I + 3)
#define EACH8(F, I) EACH4(F, I) EACH4(F, I + 4)
#define EACH16(F) EACH8(F, 0) EACH8(F, 8)

#ifdef OFF
__attribute__((annotate("nestfold_off"))) int off(void) { return 0; }
#elif defined PRAGMA
void off(int *D, int *S) {
#pragma clang loop distribute(disable)
  for (int I = 0; I < 16; I++)
    D[I] = S[I] + 1;
}
#endif

// IR-LABEL: @scale(
// IR: store <4 x i32>
KERNEL scale(int *D, int *S, int N) {
#define SCALE(I) D[I] = (S[I] ^ N) + 3;
  // CHECK: for-vectorizer.c:[[@LINE+1]]:{{.*}} remark: rolled 16 copies into a loop for the vectoriser; guarded on arrays not overlapping
  EACH16(SCALE)
  return 0;
}

// IR-LABEL: @butterfly(
// IR-COUNT-2: store <4 x i32>
KERNEL butterfly(int *A, int *B, int N) {
#define PAIR(I) { int X = A[I], Y = B[I]; A[I] = X + Y, B[I] = X - Y; }
  // CHECK: for-vectorizer.c:[[@LINE+1]]:{{.*}} remark: rolled 8 copies
  EACH8(PAIR, 0)
  return 0;
}

// IR-LABEL: @neighbours(
// IR: store <4 x i32>
KERNEL neighbours(int *D, int *S, int N) {
#define SUM(I) D[I] = S[I] + S[I + 1] + S[20];
  // CHECK: for-vectorizer.c:[[@LINE+1]]:{{.*}} remark: rolled 16 copies
  EACH16(SUM)
  return 0;
}

// The rows have a pitch, so the copies do not run on into the next iteration.
// IR-LABEL: @rows(
// IR: store <16 x i8>
KERNEL rows(int *To, int *From, int N) {
  unsigned char *D = (unsigned char *)To, *S = (unsigned char *)From;
  for (int Y = 0; Y < N; Y++, D += 24, S += 20) {
#define MEAN(I) D[I] = (D[I] + S[I] + 1) >> 1;
    // CHECK: for-vectorizer.c:[[@LINE+1]]:{{.*}} remark: rolled 16 copies
    EACH16(MEAN)
  }
  return 0;
}

KERNEL last_value(int *D, int *S, int N) {
  int Last;
#define KEEP(I) Last = S[I] ^ N, D[I] = Last;
  // CHECK: for-vectorizer.c:[[@LINE+1]]:{{.*}} remark: not rolled: {{.*}} is also needed outside its copy
  EACH8(KEEP, 0)
  return Last;
}

KERNEL trailing(int *D, int *S, int N) {
#define TRAIL(I) D[I + 2] = D[I] + S[I];
  // CHECK: for-vectorizer.c:[[@LINE+1]]:{{.*}} remark: not rolled: the stores side by side are not independent copies
  EACH16(TRAIL)
  return 0;
}

// Two doubles fill a register, but two floats would leave lanes idle.
// IR-LABEL: @mixed(
// IR: fmul <4 x float>
void mixed(double *D, double *S, float *T, float K) {
#define MIX(I) D[I] = S[I] * S[I] + S[I] + (T[I] * K + T[I] * T[I]);
  // CHECK: for-vectorizer.c:[[@LINE+1]]:{{.*}} remark: rolled 16 copies
  EACH16(MIX)
}

void quotients(float *D, float *X, float *Y) {
#define DIVIDE(I) { float A = X[I], B = Y[I]; D[I] = B != 0 ? A / B : 0; }
  // CHECK: for-vectorizer.c:[[@LINE+1]]:{{.*}} remark: not rolled: {{.*}} is conditional
  EACH8(DIVIDE, 0)
}

void apart(int *__restrict D, int *__restrict S, int N) {
  // CHECK: for-vectorizer.c:[[@LINE+1]]:{{.*}} remark: not rolled: it would not be faster: the SLP vectoriser can pack
  EACH16(SCALE)
}

// A guard would move the array out of the first block, and so out of the fixed frame.
void late_array(int *D, int *S, int N) {
  // CHECK: for-vectorizer.c:[[@LINE+1]]:{{.*}} remark: not rolled: {{.*}} must stay in the first block
  EACH16(SCALE)
  D[N] = *(volatile int *)__builtin_alloca(N);
}

#ifndef NO_MAIN
#define DISTANCES -21, -17, -16, -15, -8, -7, -1, 0, 1, 3, 4, 7, 8, 15, 16, 17, 20, 21, Room
#include "Inputs/trial.h"
#endif

#ifdef TRACE
void __nestfold_trace(const char *Path) { fprintf(stderr, " %s", Path); }

static void report(Kernel *Run, int Distance) {
  fprintf(stderr, "%d:", Distance);
  trial(Run, 1, Distance);
  fprintf(stderr, "\n");
}

int main(void) {
  // TRACE: 16: reroll
  report(scale, 16);
  // TRACE: 15:
  report(scale, 15);
  // TRACE: 0: reroll
  report(scale, 0);
  // TRACE: -15:
  report(scale, -15);
  // TRACE: -16: reroll
  report(scale, -16);
  // TRACE: 0:
  report(butterfly, 0);
}
#elif !defined NO_MAIN
TRIALS(scale, butterfly, neighbours, rows, last_value, trailing)
#endif
