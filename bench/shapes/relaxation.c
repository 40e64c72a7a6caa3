/* One sweep of Gauss-Seidel relaxation, in place. */
enum { DIMS = 2 };
typedef double In;
typedef double Out;

void kernel(int n, int m, int p, Out *c, const In *a, const In *b) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < m - 1; j++)
      c[i * m + j] = .25 * (c[(i - 1) * m + j] + c[(i + 1) * m + j] + c[i * m + j - 1] + c[i * m + j + 1]);
}
