// A landing pad that a loop shares with other code is copied.

// RUN: %same-output %s '-passes=require<memoryssa>,nestfold-canon,verify<nestfold-form>'
// RUN: FileCheck %s < %t.same-output/rewritten.ll
// RUN: %same-output %s '-passes=nestfold-unroll<count=3>' | FileCheck %s --check-prefix=UNROLL

// CHECK-LABEL: define {{.*}} @guarded(
// CHECK-COUNT-2: landingpad
// CHECK: phi { ptr, i32 }
// UNROLL: unrolled by 3, with a remainder loop

#include <cstdio>

struct Stop {};

static int check(int I, int Limit) {
  if (I == Limit)
    throw Stop();
  return I;
}

struct Witness {
  int &Sum;
  ~Witness() { std::printf("%d\n", Sum); }
};

extern "C" void guarded(int N, int Limit) {
  int Sum = 0;
  Witness W{Sum};
  int I = check(-1, Limit);
  while (++I < N)
    Sum = 2 * Sum + I, check(I, Limit);
}

int main() {
  for (int Case = 0; Case < 100; ++Case)
    try {
      guarded(Case % 10, Case / 10 - 1);
    } catch (Stop) {
      std::puts("stopped");
    }
}
