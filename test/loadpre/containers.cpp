// RUN: %same-output %s -O2 -mllvm -nestfold-enable-schedule=false | FileCheck %s
// RUN: %same-output %s -O2 -mllvm -nestfold-force

#include "Inputs/data.h"
#include <vector>

struct Smoother {
  float Gain = 0.25f, Level = 0;

  KERNEL void run(std::vector<float> &X) {
    // CHECK-DAG: containers.cpp:[[@LINE+1]]:{{.*}} replaced {{.*}} deferred their stores; guarded on
    for (float &Sample : X)
      Sample = Level += Gain * (Sample - Level);
  }
};

KERNEL void accumulate(std::vector<unsigned char> &X) {
  // CHECK-DAG: containers.cpp:[[@LINE+1]]:{{.*}} replaced {{.*}} the reloaded fields staying unchanged
  for (size_t I = 2; I < X.size(); I++)
    X[I] += X[I - 1] / 2 + X[I - 2];
}

DRIVER void complain(unsigned Value) {
  if (Value % 3 == 0)
    throw Value;
}

// The handlers must find the total up to date.
KERNEL void total(unsigned &Total, const unsigned *X, int N) {
  for (int I = 0; I < N; I++) {
    Total += X[I];
    try {
      if (X[I] % 4 == 0)
        complain(Total);
    } catch (unsigned Value) {
      if (Value % 2)
        throw;
      Total /= 2;
    }
  }
}

DRIVER int main() {
  for (int N = 0; N < 200; N += 1 + N / 2) {
    std::vector<unsigned char> Bytes(N);
    TRY(fill(Bytes.data(), N), accumulate(Bytes), show(Bytes.data(), N));
    std::vector<float> Samples(Bytes.begin(), Bytes.end());
    Smoother Filter;
    Filter.run(Samples);
    show(Samples.data(), N * sizeof(float));
    show(&Filter, sizeof Filter);
    TRY(try { total(A[0], B, N); } catch (unsigned Value) { C[0] = Value; });
  }
}
