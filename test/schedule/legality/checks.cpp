// The guard shows that no bounds check of the nest will fail. If one will, the
// original runs, and leaves what it had stored by then.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-trace | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
// RUN: %same-output %s -O3 -mllvm -nestfold-force

#include <cstdio>
#include <stdexcept>
#include <string_view>
#include <vector>

using Cells = std::vector<unsigned>;
static const char *Path;

extern "C" [[clang::optnone]] void __nestfold_trace(const char *What) {
  if (std::string_view(What) == "schedule")
    Path = "restructured";
}

[[gnu::noinline]] void multiply(Cells &C, const Cells &A, const Cells &B, std::size_t N) {
  // REMARK: checks.cpp:[[@LINE+1]]:{{.*}} guarded on {{.*}}its own checks passing
  for (std::size_t I = 0; I < N; ++I)
    for (std::size_t J = 0; J < N; ++J)
      for (std::size_t K = 0; K < N; ++K)
        C.at(I * N + J) += A.at(I * N + K) * B.at(K * N + J);
}

// The code after the nest fails in the same block.
[[gnu::noinline]] void columns(unsigned *A, int N, int Rows) {
  auto Require = [](bool Holds) {
    if (!Holds)
      throw std::out_of_range("row");
  };
  // REMARK: checks.cpp:[[@LINE+1]]:{{.*}} guarded on {{.*}}its own checks passing
  for (int J = 0; J < N; ++J)
    for (int I = 0; I < N; ++I) {
      Require(I + J < Rows);
      A[I * N + J] += J;
    }
  Require(A[0] != 12345);
}

[[clang::optnone]] void attempt(const char *Name, int ShortArray, int Rows) {
  constexpr int N = 70;
  Cells All[3];
  for (int Which = 0; Which < 3; ++Which)
    for (int At = Which == ShortArray; At < N * N; ++At)
      All[Which].push_back(At * (Which + 3) % 101);
  Path = "original";
  try {
    Rows ? columns(All[0].data(), N, Rows) : multiply(All[0], All[1], All[2], N);
  } catch (const std::out_of_range &) {
    std::puts("thrown");
  }
  unsigned Digest = 0;
  for (unsigned Cell : All[0])
    Digest = Digest * 31 + Cell;
  std::printf("%x\n", Digest);
  std::fprintf(stderr, "%s: %s\n", Name, Path);
}

int main() {
  // CHECK: all fit: restructured
  attempt("all fit", -1, 0);
  // CHECK-COUNT-3: one cell short: original
  for (int Which : {0, 1, 2})
    attempt("one cell short", Which, 0);
  // CHECK: just enough rows: restructured
  attempt("just enough rows", -1, 139);
  // CHECK: a row too few: original
  attempt("a row too few", -1, 138);
}
