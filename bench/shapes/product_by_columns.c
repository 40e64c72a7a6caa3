/* The textbook's matrix product, whose inner loop walks down a column. */
enum { DIMS = 3 };
typedef double In;
typedef double Out;

void kernel(int n, int m, int p, Out *c, const In *a, const In *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      double sum = 0;
      for (int k = 0; k < p; k++)
        sum += a[i * p + k] * b[k * m + j];
      c[i * m + j] = sum;
    }
}
