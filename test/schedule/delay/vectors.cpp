// RUN: %same-output %s -O2 | FileCheck %s
// RUN: %same-output %s -O2 -mllvm -nestfold-force | FileCheck %s
// RUN: %clangxx -Os -Rpass-missed=nestfold-delay -c %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=SIZE
// RUN: %clangxx -O2 -fsanitize=thread -Rpass-missed=nestfold-delay -c %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=POOL

#include <cstdio>
#include <vector>

using Rows = std::vector<std::vector<double>>;

[[gnu::noinline]] bool eliminate(Rows &M, std::vector<double> &Side) {
  int N = M.size();
  // CHECK: vectors.cpp:[[@LINE+3]]:{{.*}} delayed the updates of
  // SIZE: vectors.cpp:[[@LINE+2]]:{{.*}} it is built for size
  // POOL: vectors.cpp:[[@LINE+1]]:{{.*}} has no pool of working memory
  for (int K = 0; K < N; K++) {
    int P = K;
    for (int I = K + 1; I < N; I++)
      if (__builtin_fabs(M[I][K]) > __builtin_fabs(M[P][K]))
        P = I;
    if (M[P][K] == 0)
      return false;
    M[K].swap(M[P]);
    std::swap(Side[K], Side[P]);
    for (int I = K + 1; I < N; I++) {
      double Factor = M[I][K] / M[K][K];
      for (int J = K; J < N; J++)
        M[I][J] -= Factor * M[K][J];
      Side[I] -= Factor * Side[K];
    }
  }
  return true;
}

[[clang::optnone]] int main() {
  unsigned Seed = 1;
  for (int EmptyColumn : {-1, 45}) {
    Rows M(140, std::vector<double>(140));
    std::vector<double> Side(140, 1);
    for (auto &Row : M)
      for (int J = 0; J < 140; J++)
        Row[J] = J == EmptyColumn ? 0 : (Seed = Seed * 1664525 + 1013904223) / 4e9 - 0.5;
    std::printf("%d %a\n", eliminate(M, Side), Side.back());
    for (auto &Row : M)
      for (double Cell : Row)
        std::printf("%a\n", Cell);
  }
}
