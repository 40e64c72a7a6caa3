"""One nest with many short inner loops, whose results outlive it."""

from scaling import Case


def inner_loops(count: int, bound: str = "4") -> str:
    body = "".join(f"""
    for (int j = 0; j < {bound}; j++)
      sum += a[i + j] ^= sum + {index};""" for index in range(count))
    return f"""int f(int *a, int n) {{
  int sum = 0;
  for (int i = 0; i < n; i++) {{{body}
  }}
  return sum;
}}
"""


CASES = [
    Case("unroll fully: inner loops of one nest", "nestfold-unroll<full>", (100, 1000),
         inner_loops, rival="loop-unroll<O2;no-partial;no-runtime;no-peeling>"),
    Case("unroll by 2: the same, with remainders", "nestfold-unroll<count=2>", (100, 1000),
         lambda count: inner_loops(count, bound="n")),
]
