// Boost.uBLAS prints the same with every rewrite forced.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-force | FileCheck %s
// CHECK: ublas.cpp:{{.*}} tiled {{.*}} [-Rpass=nestfold
// CHECK: same output

#define NDEBUG
#include <boost/numeric/ublas/lu.hpp>
#include <boost/numeric/ublas/matrix.hpp>

#include <cstdio>

using namespace boost::numeric::ublas;

template <typename Dense> __attribute__((noinline)) static void show(const char *Tag, const Dense &M) {
  std::printf("%s", Tag);
  for (double Value : M.data())
    std::printf(" %a", Value);
  std::printf("\n");
}

__attribute__((noinline)) static void run(size_t Rows, size_t Columns) {
  matrix<double> A(Rows, Columns), B(Columns, Rows);
  vector<double> X(Columns, 0.7);
  for (size_t I = 0; I < Rows * Columns; I++) {
    A.data()[I] = 1.0 / (1 + I % 17);
    B.data()[I] = 0.3 * (I % 11) - 1;
  }
  A *= 3;
  show("transpose", matrix<double>(A + trans(B)));
  show("elements", matrix<double>(element_prod(A, A)));
  show("column-major", matrix<double, column_major>(A));
  show("matrix-vector", vector<double>(prod(A, X)));
  show("vector-matrix", vector<double>(prod(X, B)));
  matrix<double> Square = prod(A, B);
  show("product", Square);
  Square += 100 * identity_matrix<double>(Rows);
  lu_factorize(Square);
  show("factors", Square);
}

int main() {
  for (size_t Rows : {1, 3, 16, 37})
    for (size_t Columns : {1, 4, 29})
      run(Rows, Columns);
}
