// Eigen prints the same with every rewrite forced. Its own vector code is off,
// which leaves the loops to the compiler.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-force | FileCheck %s
// CHECK: Eigen/src/{{.*}} [-Rpass=nestfold
// CHECK: same output

#define EIGEN_DONT_VECTORIZE
#define EIGEN_NO_DEBUG
#include <eigen3/Eigen/Core>

#include <cstdio>

using Eigen::MatrixXd;

__attribute__((noinline)) static void show(const char *Tag, const MatrixXd &M) {
  unsigned Hash = 2166136261u;
  const auto *Bytes = reinterpret_cast<const unsigned char *>(M.data());
  for (size_t I = 0; I < M.size() * sizeof(double); I++)
    Hash = (Hash ^ Bytes[I]) * 16777619u;
  std::printf("%s %08x\n", Tag, Hash);
}

__attribute__((noinline)) static void run(int Rows, int Columns) {
  MatrixXd A(Rows, Columns), B(Columns, Rows);
  for (int I = 0; I < A.size(); I++) {
    A(I) = 1.0 / (1 + I % 17);
    B(I) = 0.3 * (I % 11) - 1;
  }
  show("transpose", A + B.transpose());
  show("lazy product", A.lazyProduct(B));
  show("column sums", A.colwise().sum());
  show("row sums", A.rowwise().sum());
  show("replicate", A.replicate(2, 3));
  MatrixXd Square = A * B;
  show("product", Square);
  Square.diagonal().array() += 100;
  show("solve", Square.triangularView<Eigen::Lower>().solve(A.col(0)));
  A.bottomRows(Rows / 2) *= 3;
  A.leftCols(Columns / 2).array() += 0.5;
  A.rowwise() -= B.col(0).transpose();
  show("blocks", A);
}

int main() {
  for (int Rows : {1, 3, 16, 37})
    for (int Columns : {1, 4, 29})
      run(Rows, Columns);
}
