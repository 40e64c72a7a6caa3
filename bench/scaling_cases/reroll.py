"""Large unrolled bodies, functions with many unrolled loops, and long blocks."""

from scaling import Case

FORCED = ("-nestfold-force",)


def large_body(instructions: int, stray: str = "") -> str:
    """Eight copies. Each statement takes five instructions, with its address."""
    rows = instructions // (8 * 5)
    body = "".join(f"\n    a[i + {1000 * row + copy}] += k ^ {row + 1};"
                   for copy in range(8) for row in range(rows))
    return f"""void f(int *a, int k, long n) {{
  for (long i = 0; i < n; i += 8) {{{body}
    {stray}
  }}
}}
"""


def many_loops(count: int) -> str:
    loops = "".join(f"""
  for (i = 0; i + 2 <= n; i += 2)
    a[i] ^= b[i] + {index}, a[i + 1] ^= b[i + 1] + {index};
  for (; i < n; i++)
    a[i] ^= b[i] + {index};""" for index in range(1, count + 1))
    return f"void f(int *a, int *b, long n) {{\n  long i;{loops}\n}}\n"


def straight_line(instructions: int, run: int) -> str:
    """Runs of so many statements, of seven instructions each."""
    body = "".join(f"\n  a[{k}] {'+^'[k // run % 2]}= b[{k * k % 97}] * 3;"
                   for k in range(instructions // 7))
    return f"__attribute__((minsize)) void f(unsigned *a, unsigned *b) {{{body}\n}}\n"


def side_by_side(runs: int) -> str:
    body = "".join(f"\n  a[{9 * run + k}] = b[{9 * run + k}] ^ {run + 1};"
                   for run in range(runs) for k in range(8))
    return f"void f(unsigned *a, unsigned *b) {{{body}\n}}\n"


CASES = [
    Case("roll: runs for the vectoriser in one block", "nestfold-roll-for-vectorizer", (100, 1000),
         side_by_side, options=FORCED),
    Case("roll: instructions in one run", "nestfold-roll", (1000, 10000),
         lambda size: straight_line(size, size), options=FORCED),
    Case("roll: instructions in runs of 9", "nestfold-roll", (1000, 10000),
         lambda size: straight_line(size, 9), options=FORCED),
    Case("reroll: instructions in the body", "nestfold-reroll", (1000, 10000), large_body,
         options=FORCED),
    Case("reroll: the same, with a stray store", "nestfold-reroll", (1000, 10000),
         lambda size: large_body(size, stray="a[-1] = k;"), options=FORCED),
    Case("reroll: loops with remainders", "nestfold-reroll", (100, 1000), many_loops,
         options=FORCED),
]
