/* A matrix times a vector, one row at a time. */
enum { DIMS = 2 };
typedef double In;
typedef double Out;

void kernel(int n, int m, int p, Out *c, const In *a, const In *b) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < m; j++)
      sum += a[i * m + j] * b[j];
    c[i] = sum;
  }
}
