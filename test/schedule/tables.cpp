// RUN: %same-output %s -O2 -march=x86-64-v3 | FileCheck %s
// REQUIRES: avx2

#include <cmath>
#include <cstdio>

struct Solver {
  int Size;
  double **Lower, **Cells;
  [[gnu::noinline]] void substitute(int Columns);
  [[gnu::noinline]] void invert();
  [[gnu::noinline]] void lengths(double *Out);
  [[gnu::noinline]] void rotate(const double *Cosines, const double *Sines);
};

// Row I is not counted from K + 1.
void Solver::substitute(int Columns) {
  // CHECK: tables.cpp:[[@LINE+1]]:{{.*}} tiled loops
  for (int K = 0; K < Size; K++)
    for (int I = K + 1; I < Size; I++)
      for (int J = 0; J < Columns; J++)
        Cells[I][J] -= Cells[K][J] * Lower[I][K];
}

void Solver::invert() {
  // CHECK: tables.cpp:[[@LINE+1]]:{{.*}} interchanged loops
  for (int J = 0; J < Size; J++) {
    Cells[J][J] = 1 / Lower[J][J];
    for (int I = J + 1; I < Size; I++) {
      double Sum = 0;
      for (int K = J; K < I; K++)
        Sum -= Lower[I][K] * Cells[K][J];
      Cells[I][J] = Sum / Lower[I][I];
    }
  }
}

// Size is loaded again after each call, but it cannot be errno.
void Solver::lengths(double *Out) {
  // CHECK: tables.cpp:[[@LINE+1]]:{{.*}}[-Rpass=nestfold-schedule]
  for (int J = 0; J < Size; J++) {
    double Sum = 0;
    for (int I = 0; I < Size; I++)
      Sum += Cells[I][J] * Cells[I][J];
    Out[J] = std::exp(-Sum);
  }
}

// Along a row, each rotation would wait for the one before.
void Solver::rotate(const double *Cosines, const double *Sines) {
  // CHECK-NOT: tables.cpp:[[@LINE+1]]:{{.*}} interchanged loops {{[^,]*}};
  for (int J = Size - 2; J >= 0; J--)
    for (int I = 0; I < Size; I++) {
      double Next = Cells[I][J + 1];
      Cells[I][J + 1] = Sines[J] * Cells[I][J] + Cosines[J] * Next;
      Cells[I][J] = Cosines[J] * Cells[I][J] - Sines[J] * Next;
    }
}

[[clang::optnone]] int main() {
  constexpr int N = 131;
  static double Data[2][N][N], *Rows[2][N], Out[N];
  for (int Which = 0; Which < 2; Which++)
    for (int I = 0; I < N; I++) {
      Rows[Which][I] = Data[Which][I];
      for (int J = 0; J < N; J++)
        Data[Which][I][J] = I == J ? 1 : (I * 7 + J * 3 + Which) % 17 / 400.0;
    }
  Solver S{N, Rows[0], Rows[1]};
  S.substitute(N - 2);
  S.invert();
  S.rotate(Data[0][1], Data[0][2]);
  S.lengths(Out);
  for (int I = 0; I < N; I++)
    for (int J = 0; J < N; J++)
      std::printf("%a %a\n", Data[1][I][J], Out[J]);
}
