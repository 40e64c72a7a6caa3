// A loop that asks each row for its length takes them all to be as long as the first.
//
// RUN: %same-output %s -O2 -march=x86-64-v3 -mllvm -nestfold-trace -mllvm -nestfold-force \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
// REQUIRES: avx2

#include <cstdio>
#include <cstring>
#include <vector>

#define DRIVER [[gnu::noinline, clang::optnone]]
using Row = std::vector<double>;
using Rows = std::vector<Row>;

static const char *Path;
extern "C" DRIVER void __nestfold_trace(const char *What) {
  if (!std::strcmp(What, "schedule"))
    Path = "restructured";
}

[[gnu::noinline]] void apply(const Rows &M, const Row &X, Row &Y) {
  // REMARK: row-lengths.cpp:[[@LINE+1]]:{{.*}} rows of one length
  for (size_t I = 0; I < M.size(); I++) {
    double Sum = 0;
    for (size_t K = 0; K < M[I].size(); K++)
      Sum += M[I][K] * X[K];
    Y[I] = Sum;
  }
}

// Row number Odd has another length.
DRIVER static void attempt(const char *Name, int Count, int Odd, int Length) {
  Rows M;
  for (int I = 0; I < Count; I++)
    M.emplace_back(I == Odd ? Length : 50, 1.0 / (I + 3));
  Row X(60, 0.3), Y(Count);
  Path = "original";
  apply(M, X, Y);
  for (double Each : Y)
    std::printf("%a\n", Each);
  std::fprintf(stderr, "%s: %s\n", Name, Path);
}

DRIVER int main() {
  // CHECK: all alike: restructured
  attempt("all alike", 37, -1, 0);
  // CHECK: the first is short: original
  attempt("the first is short", 37, 0, 49);
  // CHECK: the last is long: original
  attempt("the last is long", 37, 36, 51);
  // CHECK: one is empty: original
  attempt("one is empty", 37, 5, 0);
  // CHECK: no rows: original
  attempt("no rows", 0, -1, 0);
}
