void brighten(int *a, int n, int m, int stride) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < m; j++)
      a[i * stride + j] += 1; /* </code><script>document.title = "ran"</script> */
  }
}

int steps(unsigned x) {
  int count = 0;
  while (x != 1) { // count<up> & stop
    x = x % 2 ? 3 * x + 1 : x / 2;
    count++;
  }
  return count;
}
