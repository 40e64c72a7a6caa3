"""Nests with dependences of every kind: random ones, factorisations and tables."""

from expressions import reduction, shifted
from matrix import Matrix
from nest import Nest


class RandomNest:
    """A tree of loops and statements over a few arrays, with whatever dependences that gives."""

    def __init__(self, nest: Nest) -> None:
        nest.kernel.notes.append("a random nest")
        self.nest = nest
        self.size = nest.size()
        self.other_size = nest.pick(self.size, nest.size())
        extent = [*dict.fromkeys([self.size, self.other_size]), "2"]
        self.matrices = [Matrix(nest, [extent] * rank)
                         for rank in (2, *(nest.pick(1, 2, 2) for _ in range(nest.pick(1, 2, 3))))]
        self.scalar = nest.variable("t", nest.element.name)
        if nest.chance(0.15):
            nest.keep(self.scalar, nest.element.real)
        self.other = nest.variable("u", nest.element.name)
        self.passes_values = nest.pick(0, 0, 0, 0.5)
        self.depth = nest.pick(2, 2, 3)
        self.loops_left = self.depth + nest.pick(0, 1, 2)
        # Walking down columns gives the scheduler a reason to act.
        self.by_columns = nest.pick(0.2, 0.9, 0.9)
        self.offsets = nest.pick((0,), (0, 0, 0, 1), (0, 1, 2))
        self.branches = nest.pick(0.12, 0.12, 0.12, 0.5)

    def _subscript(self, i: str, counters: list[str]) -> str:
        nest = self.nest
        if nest.chance(0.92):
            return shifted(i, nest.pick(*self.offsets))
        unusual = ["0", f"2 * {i}", f"{i} + {nest.pick(*counters)}", f"{i} / 2",
                   f"MIN({i} + 1, {self.size} - 1)"]
        if nest.signed:
            unusual += [f"{i} - 1", f"{self.size} - {i}", f"MAX({i} - 1, 0)"]
        return nest.pick(*unusual)

    def _element(self, counters: list[str], matrix: Matrix | None = None) -> str:
        nest = self.nest
        matrix = matrix or nest.pick(*self.matrices)
        chosen = nest.rng.sample(counters * (1 + (len(counters) < matrix.rank)), matrix.rank)
        chosen.sort(key=counters.index, reverse=nest.chance(self.by_columns))
        return matrix[[self._subscript(i, counters) for i in chosen]]

    def _statement(self, counters: list[str]) -> None:
        nest = self.nest
        operands = [self._element(counters) for _ in range(nest.pick(1, 2, 2, 3))]
        if nest.chance(0.15):
            operands.append(self.scalar)
        target = self._element(counters, nest.pick(*self.matrices[:2]))
        value, fold = nest.mix(*operands), reduction(nest.rng, nest.element)
        statement = nest.pick(*[f"{target} = {value};"] * 4, *[fold.format(target, value)] * 3,
                              f"{self.scalar} = {value}; {target} = {self.scalar};")
        if nest.chance(self.passes_values):
            first, second = nest.rng.sample([self.scalar, self.other], 2)
            statement = nest.pick(f"{first} = {second};", f"{first} = {nest.mix(second, value)};",
                                  f"{target} = {first} = {nest.mix(second, value)};")
        if not nest.chance(self.branches):
            nest.line(statement)
            return
        with nest.block(f"if ({self._test(counters)})"):
            nest.line(statement)
        if nest.chance(0.3):
            with nest.block("else"):
                self._statement(counters)

    def _test(self, counters: list[str]) -> str:
        nest = self.nest
        if nest.chance(0.25):
            return f"({self._test(counters)}) {nest.pick('&&', '||')} ({self._test(counters)})"
        i, j = nest.pick(*counters), counters[-1]
        return nest.pick(*[nest.test(self._element(counters))] * 2, f"{i} > 2", f"{i} & 1",
                         f"{counters[0]} != {j}", f"{i} + {j} < {self.size}")

    def _summed(self, counters: list[str]) -> None:
        nest = self.nest
        nest.line(f"{self.scalar} = {nest.pick('0', self._element(counters))};")
        with nest.loop(self.other_size) as k:
            inside = [*counters, k]
            value = nest.mix(self._element(inside), self._element(inside))
            nest.line(reduction(nest.rng, nest.element).format(self.scalar, value))
        nest.line(f"{self._element(counters)} = {self.scalar};")

    def _loop(self, counters: list[str]) -> None:
        nest = self.nest
        self.loops_left -= 1
        size = nest.pick(self.size, self.other_size)
        start, end = nest.pick("0", "0", "1"), size
        if counters and nest.chance(0.25):
            i = nest.pick(*counters)
            start, end = nest.pick(("0", i), ("0", f"{i} + 1"), (i, size), (f"{i} + 1", size),
                                   (i, f"MIN({i} + 4, {size})"))
        with nest.loop(size, start, end, nest.chance(0.1), nest.pick(*[1] * 15, 2)) as i:
            inside = [*counters, i]
            if len(inside) == self.depth:
                for _ in range(nest.pick(1, 1, 2, 3)):
                    self._statement(inside)
                return
            if nest.chance(0.2 + self.passes_values):
                self._statement(inside)
            if len(inside) == self.depth - 1 and nest.chance(0.25):
                self._summed(inside)
            elif nest.chance(self.branches):
                with nest.block(f"if ({self._test(inside)})"):
                    self._loop(inside)
            else:
                self._loop(inside)
            if self.loops_left > 0 and nest.chance(0.5):
                self._loop(inside)
            if nest.chance(0.2 + self.passes_values):
                self._statement(inside)

    def write(self) -> None:
        self._loop([])
        if self.loops_left > 1:
            self._loop([])


def _factorisation(nest: Nest) -> None:
    """Triangular nests that update a matrix in place, as LU, Cholesky and shortest paths do."""
    miss = nest.near_miss("a factorisation", ("a bound off by one", "swapped subscripts"))
    n = nest.size()
    a = Matrix(nest, [[n], [n]])
    b = nest.pick(a, a, Matrix(nest, [[n], [n]]))

    def off(bound: str) -> str:
        return f"{bound} + 1" if miss == "a bound off by one" and nest.chance(0.4) else bound

    def at(matrix: Matrix, row: str, column: str) -> str:
        swap = miss == "swapped subscripts" and nest.chance(0.3)
        return matrix[[column, row] if swap else [row, column]]

    def update(i: str, j: str, k: str, into: str = "") -> None:
        x, y = at(b, i, k), nest.pick(at(a, k, j), at(a, k, j), at(a, j, k))
        target = into or at(a, i, j)
        forms = [f"{target} = MIN({target}, {x} + {y});", f"{target} -= {nest.mix(x, y)};"]
        if nest.element.real:
            forms = [f"{target} -= {x} * {y} * 0.125f;"] * 3 + forms[:1]
        nest.line(nest.pick(*forms))

    def scale(i: str, j: str, value: str = "") -> None:
        nest.line(f"{at(a, i, j)} = {nest.mix(value or at(a, i, j), at(b, j, j))};")

    form = nest.pick("right-looking", "left-looking", "left-looking", "all pairs", "solve")
    with nest.loop(n, down=form == "solve" and nest.chance(0.3)) as outer:
        if form in ("right-looking", "all pairs"):
            start = off(f"{outer} + 1" if form == "right-looking" else "0")
            with nest.loop(n, start) as i:
                if form == "right-looking":
                    scale(i, outer)
                with nest.loop(n, start) as j:
                    update(*nest.pick((i, j), (i, j), (j, i)), outer)
            return
        total = nest.pick("", nest.variable("sum", nest.element.name))
        if form == "left-looking":
            with nest.loop(n, end=off(outer)) as j:
                with nest.loop(n, end=off(j)) as k:
                    update(outer, j, k)
                scale(outer, j)
        with nest.loop(n, off(outer if form == "left-looking" else "0")) as j:
            if total:
                nest.line(f"{total} = {at(a, outer, j)};")
            with nest.loop(n, *nest.pick(*[("0", off(outer))] * 3, (f"{outer} + 1", n))) as k:
                update(outer, j, k, total)
            if total or form == "solve":
                scale(outer, j, total)


def _intervals(nest: Nest) -> None:
    """A table of intervals, each from all ways to cut it in two, as for a chain of matrices."""
    miss = nest.near_miss("a table of intervals", (
        "a cut at the end", "a condition on the data", "a symmetric table", "a neighbour",
        "a row cleared"))
    n = nest.size()
    table = Matrix(nest, [[n, "2"], [n, "2"]])
    best = nest.pick("", nest.variable("best", nest.element.name))
    by_length = nest.chance(0.4)
    with nest.loop(n, "1" if by_length else "0", down=not by_length) as outer:
        if miss == "a row cleared":
            nest.line(f"clear(&{table[[outer, '0']]}, 2 * sizeof({nest.element.name}));")
        with nest.loop(n, *(("0", f"{n} - {outer}") if by_length else (f"{outer} + 1", n))) as at:
            i, j = (at, f"{at} + {outer}") if by_length else (outer, at)
            cell = table[[i, j]]
            if miss == "a neighbour":
                nest.line(f"{cell} = {nest.mix(cell, table[[f'{i} + 1', j]])};")
            if best:
                nest.line(f"{best} = {cell};")
            with nest.loop(n, i, f"{j} + 1" if miss == "a cut at the end" else j) as k:
                halves = nest.mix(table[[i, k]], table[[shifted(k, nest.pick(0, 1, 1)), j]])
                nest.line(reduction(nest.rng, nest.element).format(best or cell, halves))
            if best and miss == "a condition on the data":
                nest.line(f"if ({nest.test(best)}) {cell} = {best};")
            elif best:
                nest.line(f"{cell} = {best};")
            if miss == "a symmetric table":
                nest.line(f"{table[[j, i]]} = {cell};")


def _work_array(nest: Nest) -> None:
    """Each line of a matrix passes through one array, as in a separable filter or a solver."""
    miss = nest.near_miss("a work array", (
        "a read ahead", "a part filled", "a condition", "a growing length", "a read first"))
    lines, length = nest.size(), nest.size()
    by_columns = nest.chance(0.7)
    matrix = Matrix(nest, [[length], [lines]] if by_columns else [[lines], [length]])
    work = Matrix(nest, [[length, "3"]])
    with nest.loop(lines, down=nest.chance(0.1)) as line:
        def cell(i: str) -> str:
            return matrix[[i, line] if by_columns else [line, i]]

        def use() -> None:
            with nest.loop(length, down=nest.chance(0.4)) as i:
                taps = (work[[shifted(i, nest.pick(0, 1, 1, 2))]] for _ in range(nest.pick(1, 2)))
                nest.line(f"{cell(i)} = {nest.mix(cell(i), *taps)};")

        if nest.chance(0.3):
            nest.line(f"{work[['0']]} = {nest.pick('0', '1')};")
        if miss == "a read first":
            use()
        end = f"MIN({line}, {length})" if miss == "a growing length" else None
        with nest.loop(length, end=end, step=2 if miss == "a part filled" else 1) as i:
            earlier = [work[[f"{i} + 2" if miss == "a read ahead" else i]]]
            value = nest.mix(cell(i), *(earlier if miss or nest.chance(0.5) else []))
            guard = f"if ({nest.test(cell(i))}) " if miss == "a condition" else ""
            nest.line(f"{guard}{work[[f'{i} + 1']]} = {value};")
        use()


def write(nest: Nest) -> None:
    kind = nest.rng.random()
    if kind < 0.55:
        RandomNest(nest).write()
    elif kind < 0.68:
        _work_array(nest)
    elif kind < 0.88:
        _factorisation(nest)
    else:
        _intervals(nest)
