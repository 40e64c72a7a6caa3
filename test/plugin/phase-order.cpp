// RUN: %same-output %s -O2 -Rpass='nestfold|loop-vectorize' -fno-caret-diagnostics | FileCheck %s

#include <cstdio>
#include <vector>

// A store of a byte might change any member, so each is reloaded in the nest.
class Tensor {
public:
  Tensor(size_t Planes, size_t Rows, size_t Columns)
      : Planes(Planes), Rows(Rows), Columns(Columns), Data(Planes * Rows * Columns, 9) {}
  unsigned char &at(size_t P, size_t R, size_t C) { return Data[(P * Rows + R) * Columns + C]; }

  size_t Planes, Rows, Columns;
  std::vector<unsigned char> Data;
};

[[gnu::noinline]] void add(Tensor &To, Tensor &From) {
  // CHECK: phase-order.cpp:[[@LINE+1]]:{{.*}} flattened 3 loops into one; guarded on the reloaded fields staying unchanged
  for (size_t P = 0; P < To.Planes; ++P)
    for (size_t R = 0; R < To.Rows; ++R)
      // CHECK: phase-order.cpp:[[@LINE+1]]:{{.*}} vectorized loop
      for (size_t C = 0; C < To.Columns; ++C)
        To.at(P, R, C) += From.at(P, R, C);
}

[[clang::optnone]] int main() {
  Tensor Small(4, 5, 3), Same(4, 5, 3), Large(4, 6, 7);
  for (Tensor *From : {&Same, &Large}) {
    for (size_t I = 0; I < From->Data.size(); ++I)
      From->Data[I] = I;
    add(Small, *From);
    for (int Value : Small.Data)
      std::printf("%d ", Value);
  }
}
