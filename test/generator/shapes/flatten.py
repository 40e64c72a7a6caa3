"""Nests that walk memory without gaps, and nests that almost do."""

from contextlib import ExitStack
from math import prod

from expressions import reduction, shifted, wider
from nest import Nest

MISSES = (
    "the inner counter as a value", "the outer counter as a value", "a store before the row",
    "a call after the row", "a sum for each row", "a partial sum seen", "a short row",
    "a late start", "a triangle", "a break", "an exit", "a step of two", "a gap",
    "a transposed array", "a row used again", "counters that leave", "mixed directions",
    "a narrow subscript", "a volatile array", "a bound that changes", "a call that leaves",
)
WALKS = ("index", "index", "stride", "stride", "bump", "running", "row", "vla", "scaled",
         "descriptor")


class Walk:
    """One way to visit the elements of an array in order."""

    def __init__(self, nest: Nest, sizes: list[str], down: bool, miss: str,
                 kinds: tuple[str, ...] = WALKS) -> None:
        self.nest, self.sizes, self.miss = nest, sizes, miss
        self.array = nest.array()
        self.step = "--" if down else "++"
        self.kind = "bump" if miss == "a gap" else nest.pick(*kinds)
        self.strides = [" * ".join(sizes[level + 1:]) for level in range(len(sizes) - 1)]
        has_strides = self.kind in ("stride", "vla", "descriptor")
        if has_strides or (self.kind == "row" and nest.chance(0.5)):
            self.strides = [self._stride(sizes[level + 1:]) for level in range(len(sizes) - 1)]
        if self.kind == "descriptor":
            self.unit = nest.stride(lambda given: 1, padded=0.05)
        self.offset = nest.pick(0, 0, 0, 1, 5)
        self.cursor = ""
        if self.kind == "running":
            self.cursor = nest.variable("t", nest.pick(nest.index, "int", "long"))
            nest.line(f"{self.cursor} = {' * '.join(sizes) if down else self.offset};")
            if nest.chance(0.3):
                nest.keep(self.cursor)
        elif self.kind in ("bump", "row"):
            self.cursor = nest.variable("p", f"{nest.element.name} *", self.array)
            if nest.chance(0.2):
                nest.keep(f"{self.cursor} - {self.array}")

    def _stride(self, inner: list[str]) -> str:
        return self.nest.stride(lambda given: prod(given[size] for size in inner), padded=0.05,
                                positive=self.kind == "vla")

    def _row(self, counters: list[str]) -> str:
        return " + ".join(f"{i} * {stride}" for i, stride in zip(counters, self.strides))

    def before_row(self, counters: list[str]) -> None:
        if self.kind == "row":
            self.nest.line(f"{self.cursor} = {self.array} + {self._row(counters)};")
        if self.miss == "a gap":
            self.nest.line(f"{self.cursor} += {self.nest.pick(1, -1, 2)};")

    def after_element(self) -> None:
        if self.kind in ("bump", "running"):
            self.nest.line(f"{self.cursor}{self.step};")

    def element(self, counters: list[str], distance: int = 0) -> str:
        j, name = counters[-1], self.nest.element.name
        flat = shifted(f"{self._row(counters)} + {j}", self.offset + distance)
        if self.miss == "a transposed array":
            return f"{self.array}[{j} * {self.sizes[-2]} + {counters[-2]}]"
        if self.miss == "a row used again":
            return f"{self.array}[{self.nest.pick(*counters)}]"
        if self.miss == "a narrow subscript":
            return f"{self.array}[({self.nest.pick('u8', 'i8', 'u16')})({flat})]"
        if self.miss == "a volatile array":
            return f"((volatile {name} *){self.array})[{flat}]"
        if self.kind == "descriptor":
            return f"{self.array}[{self._row(counters)} + {j} * {self.unit} + {distance}]"
        if self.kind == "vla" and len(counters) == 2 and not distance:
            return f"(({name} (*)[{self.strides[0]}]){self.array})[{counters[0]}][{j}]"
        return {
            "bump": f"{self.cursor}[{distance}]",
            "running": f"{self.array}[{shifted(self.cursor, distance)}]",
            "row": f"{self.cursor}[{shifted(j, distance)}]",
            "scaled": f"{self.array}[2 * ({flat}) + 1]",
        }.get(self.kind, f"{self.array}[{flat}]")


def _body(nest: Nest, walks: list[Walk], counters: list[str], total: str, miss: str) -> None:
    target = walks[0].element(counters)
    operands = [walk.element(counters) for walk in walks[1:]]
    if not operands or nest.chance(0.3):
        operands.append(walks[0].element(counters, nest.pick(0, 0, 1, 3)))
    if nest.chance(0.15):
        operands.append(f"{nest.pick(*walks).array}[0]")
    if miss.endswith("counter as a value"):
        operands.append(f"({nest.element.name}){counters[-1 if 'inner' in miss else 0]}")
    if not nest.element.real and nest.chance(0.1):
        operands.append(f"(u8)scramble({operands[0]})")

    exits = {"a break": "break;", "an exit": nest.leave(), "a call that leaves": "leave_if(1);"}
    if miss in exits:
        nest.line(f"if ({nest.test(operands[0], rare=True)}) {exits[miss]}")
    statements = [f"{target} = {nest.mix(*operands)};"] * 5 + [
        f"if ({nest.test(operands[0])}) {target} = {nest.mix(*operands)};",
        f"if ({nest.test(operands[0])}) {total} = {target};",
        f"{total} = {nest.mix(*operands)};",
        nest.pick(nest.note(nest.mix(*operands)), f"watch(&{target});", f"poke(&{target});")]
    sums = "sum" in miss or nest.chance(0.3)
    if sums:
        nest.line(reduction(nest.rng, nest.element).format(total, nest.mix(*operands)))
    for _ in range(nest.pick(0, 1) if sums else nest.pick(1, 1, 2)):
        nest.line(nest.pick(*statements))
    for walk in walks:
        walk.after_element()


def _row_calls(nest: Nest) -> None:
    """Rows that are filled or copied whole, by a call or by a loop that LLVM turns into one."""
    miss = nest.near_miss("rows as calls", (
        "one array", "a short row", "a condition", "a row used again", "a call",
        "a load of the row before"))
    sizes = [nest.size() for _ in range(nest.pick(2, 2, 3))]
    target, source, other = (Walk(nest, sizes, False, "", ("index", "stride")) for _ in range(3))
    if miss == "one array":
        source.array = target.array
    with ExitStack() as outer:
        rows = [outer.enter_context(nest.loop(size)) for size in sizes[:-1]]
        width = f"MAX({sizes[-1]}, 1) - 1" if miss == "a short row" else sizes[-1]
        to = f"&{target.element([*rows, '0'])}"
        start = source.array if miss == "a row used again" else f"&{source.element([*rows, '0'])}"
        size = f"({width}) * sizeof({nest.element.name})"
        if miss == "a condition":
            outer.enter_context(nest.block(f"if ({nest.test(f'*{to}')})"))
        calls = [f"copy({to}, {start}, {size});", f"clear({to}, {size});"]
        for call in nest.pick(calls[:1], calls[:1], calls[1:], calls, calls[:0]):
            nest.line(f"if ({sizes[-1]} > 0) {call}")
        if miss == "a call":
            nest.line(f"watch({target.array});")
        if miss == "a load of the row before":
            nest.line(f"{nest.result('last')} = {target.array}[0];")
        if nest.chance(0.5):
            with nest.loop(sizes[-1]) as j:
                read = nest.pick(source, target).element([*rows, j])
                nest.line(f"{other.element([*rows, j])} = {nest.pick('0', read, nest.mix(read))};")
    if nest.chance(0.2):
        nest.keep(rows[-1])


def _row_sums(nest: Nest) -> None:
    """A sum for each row, and a sum of those."""
    miss = nest.near_miss("sums of sums", (
        "a start of one", "two operations", "a subtotal that leaves", "a condition",
        "a subtotal used twice", "a counter as the term"))
    sizes = [nest.size() for _ in range(nest.pick(2, 2, 3))]
    walk = Walk(nest, sizes, False, "", ("index", "stride"))
    sums = [nest.result("sum")] + [nest.variable("s", nest.element.name) for _ in sizes[1:]]
    fold = reduction(nest.rng, nest.element)

    def level(counters: list[str]) -> None:
        depth = len(counters)
        with nest.loop(sizes[depth]) as i:
            if depth + 1 == len(sizes):
                inner = reduction(nest.rng, nest.element) if miss == "two operations" else fold
                term = walk.element([*counters, i])
                if miss == "a counter as the term":
                    nest.line(f"{term} = 1;")
                    term = nest.pick(*counters, i, "1")
                nest.line(inner.format(sums[depth], term))
                return
            part = sums[depth + 1]
            nest.line(f"{part} = {int(miss == 'a start of one')};")
            level([*counters, i])
            test = f"if ({nest.test(part)}) " if miss == "a condition" else ""
            for _ in range(1 + (miss == "a subtotal used twice")):
                nest.line(test + fold.format(sums[depth], part))

    level([])
    if miss == "a subtotal that leaves":
        nest.keep(sums[-1], nest.element.real)


def write(nest: Nest) -> None:
    nest.pick(*[_elements] * 6, _row_calls, _row_sums)(nest)


def _elements(nest: Nest) -> None:
    miss = nest.near_miss("a contiguous nest", MISSES)
    sizes = [nest.size() for _ in range(nest.pick(2, 2, 2, 2, 3, 3, 4))]
    if nest.chance(0.15) and miss != "a bound that changes":
        sizes[nest.pick(0, -1, -1)] = nest.pick("2", "3", "4", "7", "33")
    down = nest.chance(0.15)
    count = nest.pick(1, 2, 2, 3)
    odd = nest.rng.randrange(count)
    walks = [Walk(nest, sizes, down, miss if index == odd else "") for index in range(count)]
    total = nest.result("sum", nest.pick(nest.element, wider(nest.element, nest.target.reals)))

    with ExitStack() as outer:
        counters = [outer.enter_context(nest.loop(size, down=down)) for size in sizes[:-1]]
        i, width = counters[-1], sizes[-1]
        for walk in walks:
            walk.before_row(counters)
        if miss == "a store before the row":
            nest.line(f"{nest.pick(walks[0].array, nest.array())}[{i}] = 1;")
        if miss == "a sum for each row":
            nest.line(f"{total} = 0;")
        end = {"a short row": f"MAX({width}, 1) - 1", "a triangle": f"MIN({i}, {width})"}.get(miss)
        with nest.loop(width, "1" if miss == "a late start" else "0", end,
                       down=down != (miss == "mixed directions"),
                       step=2 if miss == "a step of two" else 1) as j:
            _body(nest, walks, [*counters, j], total, miss)
        if miss == "a call after the row":
            nest.line(f"watch({walks[0].array});")
        if miss == "a partial sum seen":
            nest.line(f"{nest.array()}[{i}] = {total};" if nest.element.real else f"note({total});")
        if miss == "a bound that changes":
            nest.line(f"if ({i} == 2 && {width} > 1) {width}--;")
    if miss == "counters that leave":
        nest.keep(i)
        nest.keep(j)
