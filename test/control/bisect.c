// Each rewrite has a number of its own, so a limit can fall between two in one function.
//
// DEFINE: %{limit} = %clang -O2 -Rpass=nestfold -c %s -o %t.o -mllvm -opt-bisect-limit
// RUN: %{limit}=-1 2> %t.all
// RUN: numbers=($(sed -nE 's/^BISECT: running pass \(([0-9]+)\) nestfold-flatten on the loop at line .* in both$/\1/p' %t.all))
// RUN: test ${#numbers[@]} = 2
// RUN: %{limit}=$((numbers[0] - 1)) 2>&1 | not grep remark:
// RUN: %{limit}=${numbers[0]} 2>&1 | grep remark: | count 1
// RUN: %{limit}=${numbers[1]} 2>&1 | grep remark: | count 2

void both(int *a, int *b, int n, int m) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] += 1;
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++)
      b[i * n + j] *= 3;
}
