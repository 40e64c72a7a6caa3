// DEFINE: %{compile} = %clang --target=x86_64-linux-gnu -O2 -fno-unroll-loops -fno-slp-vectorize \
// DEFINE:   -S -o /dev/null %s '-Rpass=load-pre|loop-vectorize' -Rpass-missed=load-pre -fno-caret-diagnostics
// RUN: %{compile} 2>&1 | sort -t: -k2,2n -s | FileCheck %s --implicit-check-not=replaced
// RUN: %{compile} -Os 2>&1 | FileCheck %s --check-prefix=SMALL --implicit-check-not=replaced
// SMALL: the code would grow, and it is built for size

// Forcing does not cost a loop its vectorisation either.
// RUN: %{compile} -mllvm -nestfold-force 2>&1 | FileCheck %s --check-prefix=FORCED

// With twice the registers, all the windows fit.
// RUN: %{compile} --target=aarch64-linux-gnu 2>&1 | FileCheck %s --check-prefix=ROOMY

void filter(float *To, const float *From, const float *K, int N) {
  // CHECK: cost.c:[[@LINE+2]]:{{.*}} vectorized loop
  // FORCED: cost.c:[[@LINE+1]]:{{.*}} vectorized loop
  for (int I = 0; I < N; I++)
    To[I] = K[0] * From[I] + K[1] * From[I + 1] + K[2] * From[I + 2];
}

void recurrence(float *restrict X, int N) {
  // CHECK: cost.c:[[@LINE+1]]:{{.*}} replaced {{.*}} with values kept in registers
  for (int I = 2; I < N; I++)
    X[I] = X[I - 1] * 0.5f - X[I - 2];
}

#define TAPS(X, I) (X[I] * X[I + 1] - X[I + 2] * X[I + 3] + X[I + 4] * X[I + 5])

void crowded(double *restrict X, int N) {
  // CHECK: cost.c:[[@LINE+2]]:{{.*}} would not fit in the processor's registers
  // ROOMY: cost.c:[[@LINE+1]]:{{.*}} replaced {{1[78]}} loads
  for (long I = 0; I < N; I++)
    X[I + 18] = TAPS(X, I) + TAPS(X, I + 6) + TAPS(X, I + 12);
}

void short_loop(float *X, const float *K, unsigned N) {
  // CHECK: cost.c:[[@LINE+1]]:{{.*}} the loop is too short
  for (long I = 0; I < N % 8; I++)
    X[I + 1] = X[I] * *K;
}

// A test after each store would cost more than the load that it saves.
void histogram(int *Counts, const int *Weight, const unsigned char *X, int N) {
  // CHECK: cost.c:[[@LINE+1]]:{{.*}} it would not be faster
  for (int I = 0; I < N; I++)
    Counts[X[I]] += *Weight;
}

// Here it spares a floating-point sum the way through memory.
void scatter(float *Bins, float *Level, const unsigned char *X, int N) {
  // CHECK: cost.c:[[@LINE+1]]:{{.*}} replaced {{.*}} when a store hits them
  for (int I = 0; I < N; I++) {
    *Level = *Level * 0.5f + X[I];
    Bins[X[I]] = I;
  }
}

void opted_out(float *restrict X, int N) {
  // CHECK: cost.c:[[@LINE+2]]:{{.*}} a pragma or attribute rules it out
#pragma clang loop vectorize(disable)
  for (int I = 2; I < N; I++)
    X[I] = X[I - 1] * 0.5f - X[I - 2];
}

#define STIR(X) X = X * X + 7; X ^= X >> 3;
#define STIR8(X) STIR(X) STIR(X) STIR(X) STIR(X) STIR(X) STIR(X) STIR(X) STIR(X)

void large_body(unsigned *restrict To, const unsigned *restrict From, int N, void Call(void)) {
  // CHECK: cost.c:[[@LINE+1]]:{{.*}} the size of the loop is past the budget of 80
  for (int I = 0; I < N; I++) {
    unsigned X = From[I] + From[I + 1] * From[I + 3];
    STIR8(X) STIR8(X) STIR8(X)
    To[I] = X;
    Call();
  }
}
