/* A transposed copy. */
enum { DIMS = 2 };
typedef double In;
typedef double Out;

void kernel(int n, int m, int p, Out *c, const In *a, const In *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      c[j * n + i] = a[i * m + j];
}
