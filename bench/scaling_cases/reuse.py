"""Loops with many accesses, many arrays or many rare paths, and many loops."""

from collections.abc import Callable

from scaling import Case


def function(body: str) -> str:
    return f"void work(void);\nvoid f(unsigned *a, unsigned *b, long n) {{{body}\n}}\n"


def loop(statements: list[str]) -> str:
    return "\n  for (long i = 0; i < n; i++) {\n    " + "\n    ".join(statements) + "\n  }"


def taps(accesses: int) -> str:
    """Neighbouring elements, which make a few wide windows."""
    return function(loop([f"b[i + {k}] = a[i + {k}] * {k + 3};" for k in range(accesses // 2)]))


def cells(accesses: int) -> str:
    """Each cell is a window, and each store may hit all of them."""
    return function(loop([f"b[a[{k}]] = {k};" for k in range(accesses // 2)]))


def strides(accesses: int) -> str:
    """Only a check at run time keeps each store away from each slot."""
    return function(loop([f"b[(i + {k}) * n] = b[(i + {k + 1}) * n] + 1;"
                          for k in range(accesses // 2)]))


def rare_paths(accesses: int) -> str:
    return function(loop([f"if (a[i + {k % 8}] == {k}) work();" for k in range(accesses // 2)]))


def loops(count: int) -> str:
    return function("".join(loop([f"b[i + 2] = b[i] * a[{k}];"]) for k in range(count)))


def case(title: str, sizes: tuple[int, int], source: Callable[[int], str]) -> Case:
    return Case(f"load-pre: {title}", "nestfold-load-pre", sizes, source, rival="gvn")


CASES = [
    case("accesses in windows", (200, 2000), taps),
    case("the same, past the budget", (1000, 10000), taps),
    case("accesses to fixed cells", (100, 1000), cells),
    case("accesses a run-time step apart", (200, 2000), strides),
    case("accesses between rare calls", (50, 500), rare_paths),
    case("guarded loops in one function", (100, 1000), loops),
]
