"""One function with many nests."""

from scaling import Case


def nests(count: int) -> str:
    body = "".join(f"""
  for (int i = 0; i < n[{index}]; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] += {index + 1};""" for index in range(count))
    return f"void f(float *a, const int *n, int m) {{{body}\n}}\n"


def guarded_nests(count: int) -> str:
    body = "".join(f"""
  for (int i = 0; i < n[{index}]; i++)
    for (int j = 0; j < n[{index + 1}]; j++)
      a[i * stride + j] += {index % 100 + 1};""" for index in range(count))
    return f"void f(char *a, const int *n, int stride) {{{body}\n}}\n"


def transposed_nests(count: int) -> str:
    return nests(count).replace("i * m + j", "j * m + i")


def early_exits(count: int) -> str:
    body = "".join(f"""
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {{
      if (a[i * m + j] == {index}) goto next{index};
      sum += a[j];
    }}
  next{index}: a[0] = sum;""" for index in range(count))
    return f"void f(int *a, int n, int m) {{\n  int sum = 0;{body}\n}}\n"


ROTATED = "sroa,simplifycfg,loop-mssa(loop-rotate,licm),instcombine<no-verify-fixpoint>"

CASES = [
    Case("canonical form: nests with exits", "nestfold-canon", (200, 2000), early_exits,
         rival="loop-simplify,lcssa"),
    Case("flatten: nests", "nestfold-flatten", (200, 2000), nests),
    Case("flatten: nests with guards", "nestfold-flatten", (200, 2000), guarded_nests),
    Case("flatten: nests that it refuses", "nestfold-flatten", (200, 2000), transposed_nests),
    Case("schedule: nests that it interchanges", "nestfold-schedule", (200, 2000),
         transposed_nests, preparation=ROTATED),
    Case("all passes: nests", "nestfold", (200, 2000), nests),
]
