// XRay's trampolines do not keep the registers that a guard promises to keep,
// and its sleds belong to the user's function.
// RUN: %clang --target=x86_64-linux-gnu -O2 -fxray-instrument -fxray-instruction-threshold=1 -S %s -o %t.s
// RUN: grep -q 'multiply.nestfold.guard:' %t.s && grep -c '^.Lxray_sleds_start' %t.s | grep -x 1
//
// RUN: %clang --target=x86_64-linux-gnu -O2 -fsanitize=numerical -Rpass-missed=nestfold-schedule -S %s -o %t.s 2>&1 | FileCheck %s
// RUN: not grep multiply.nestfold %t.s

void multiply(double *C, const double *A, const double *B, int N) {
  // CHECK: instrumented.c:[[@LINE+1]]:{{.*}} the numerical sanitizer
  for (int I = 0; I < N; I++)
    for (int J = 0; J < N; J++)
      for (int K = 0; K < N; K++)
        C[I * N + J] += A[I * N + K] * B[K * N + J];
}
