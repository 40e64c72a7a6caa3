// The textbook's matrix product, C += A * B. It is compiled once by each
// compiler, with its own NAME.
void NAME(int rows, int n, const REAL *a, const REAL *b, REAL *c) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}
