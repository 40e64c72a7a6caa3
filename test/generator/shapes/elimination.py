"""Eliminations that search for a pivot, exchange rows, and may end early."""

from expressions import shifted
from matrix import Matrix
from nest import Nest

MISSES = ("a read of a far column", "a write to a far column", "a search along the row",
          "an exchange of part of two rows", "an exchange with an earlier row", "a copied row",
          "an exchange after the update", "a step that is skipped", "a row that is skipped",
          "a scaled pivot row", "pivots from another row", "a count of the columns",
          "a second exchange", "a call", "checks",
          "a sum of what is exchanged")


class _Elimination:
    def __init__(self, nest: Nest) -> None:
        self.nest = nest
        self.miss = nest.near_miss("an elimination", MISSES)
        self.rows = nest.size()
        self.columns = nest.pick(self.rows, self.rows, nest.size())
        self.matrix = Matrix(nest, [[self.rows], [self.columns]])
        self.transposed = self.columns == self.rows and nest.chance(0.3)
        self.pivot = nest.variable("pivot", nest.index)
        self.factor = nest.variable("factor", nest.element.name)

    def cell(self, row: str, column: str) -> str:
        return self.matrix[[column, row] if self.transposed else [row, column]]

    def search(self, k: str) -> None:
        nest, p = self.nest, self.pivot
        nest.line(f"{p} = {k};")
        start = "0" if self.miss == "an exchange with an earlier row" else nest.pick(k, f"{k} + 1")
        with nest.loop(self.rows, start=start) as i:
            tested = self.cell(k, i) if self.miss == "a search along the row" else self.cell(i, k)
            nest.line(nest.pick(*[f"if ({tested} > {self.cell(p, k)}) {p} = {i};"] * 3,
                                f"if ({nest.test(tested)}) {{ {p} = {i}; break; }}"))

    def exchange(self, one: str, other: str, k: str) -> None:
        nest = self.nest
        table = None if self.transposed or nest.chance(0.3) else self.matrix.table
        with nest.block(nest.pick("", f"if ({one} != {other})")):
            if table:
                self._swap(f"{nest.element.name} *", f"{table}[{one}]", f"{table}[{other}]")
                return
            start, end = nest.pick("0", k), self.columns
            if self.miss == "an exchange of part of two rows":
                start, end = nest.pick((f"{k} + 3", end), (start, f"{end} / 2"))
            with nest.loop(self.columns, start=start, end=end) as j:
                self._swap(nest.element.name, self.cell(one, j), self.cell(other, j))
                if self.miss == "a sum of what is exchanged":
                    nest.line(f"{nest.result('sum')} += {self.cell(one, j)};")

    def _swap(self, ctype: str, one: str, other: str) -> None:
        back = "" if self.miss == "a copied row" else f" {other} = held;"
        self.nest.line(f"{{ {ctype} held = {one}; {one} = {other};{back} (void)held; }}")

    def assign(self, k: str, i: str, j: str, multiplier: str) -> None:
        nest = self.nest
        source = self.cell("0" if self.miss == "pivots from another row" else k, j)
        target = self.cell(i, j)
        value = nest.mix(target, multiplier, source)
        if nest.element.real and nest.chance(0.7):
            value = f"{target} - {multiplier} * {source} / 8"
        if self.miss == "checks":
            limit = nest.number("limit", lambda given: given.rng.choice((20, 5000, 5000)))
            nest.line(f"if ({nest.pick(i, j)} >= {limit}) {nest.leave()}")
        nest.line(f"{target} = {value};")

    def update(self, k: str) -> None:
        nest, below = self.nest, f"{k} + 1"
        if nest.chance(0.7 if self.transposed else 0.1):
            with nest.loop(self.columns, start=below) as j, nest.loop(self.rows, start=below) as i:
                self.assign(k, i, j, self.cell(i, k))
            return
        with nest.loop(self.rows, start=below) as i:
            nest.line(f"{self.factor} = {nest.mix(self.cell(i, k), self.cell(k, k))};")
            is_stored = nest.chance(0.5)
            if is_stored:
                nest.line(f"{self.cell(i, k)} = {self.factor};")
            skips = self.miss == "a row that is skipped"
            with nest.block(f"if (!({nest.test(self.factor, rare=True)}))" if skips else ""):
                with nest.loop(self.columns, start=shifted(k, nest.pick(0, 1, 1))) as j:
                    self.assign(k, i, j, self.cell(i, k) if is_stored and nest.chance(0.5)
                                else self.factor)
            if self.miss == "a count of the columns":
                nest.line(f"{nest.array()}[{i}] = {j};")
            elif nest.chance(0.3):
                side = nest.array()
                nest.line(f"{side}[{i}] = {nest.mix(f'{side}[{i}]', self.factor)};")

    def step(self, k: str) -> None:
        nest, miss = self.nest, self.miss
        exchanges = nest.chance(0.85)
        if exchanges:
            self.search(k)
        if not exchanges or nest.chance(0.4):
            stop = nest.number("stop", lambda given: given.rng.randrange(30))
            nest.line(f"if ({k} >= {stop} && {nest.test(self.cell(k, k))}) {nest.leave()}")
        if exchanges and miss != "an exchange after the update":
            self.exchange(k, self.pivot, k)
        if miss == "a second exchange":
            self.exchange(self.pivot, f"{self.rows} - 1", k)
        far = self.cell(f"{self.rows} - 1", nest.pick(f"{self.columns} - 1", f"{k} + 1"))
        if miss == "a read of a far column":
            nest.line(f"{nest.array()}[{k}] = {far};")
        elif miss == "a call":
            nest.line(f"if ({nest.test(self.cell(k, k), rare=True)}) {nest.note(k)}")
        elif miss == "a write to a far column":
            nest.line(f"{far} = 1;")
        elif miss == "a scaled pivot row":
            with nest.loop(self.columns, start=k) as j:
                nest.line(f"{self.cell(k, j)} = {nest.mix(self.cell(k, j))};")
        skips = miss == "a step that is skipped"
        with nest.block(f"if (!({nest.test(self.cell(k, k), rare=True)}))" if skips else ""):
            self.update(k)
        if miss == "an exchange after the update":
            self.exchange(nest.pick(k, f"{k} + 1"), self.pivot, k)


def write(nest: Nest) -> None:
    elimination = _Elimination(nest)
    with nest.loop(elimination.rows) as k:
        elimination.step(k)
