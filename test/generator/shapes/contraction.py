"""Nests with reuse, for tiles: products, convolutions, distances, column sums, transposes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from expressions import I8, I16, I32, U8, U16, U32, Element, wider
from matrix import Matrix
from nest import Nest

MISSES = (
    "an operand that is the result", "a sum that is never reset", "a sum that leaves",
    "partial sums stored", "a call", "a break", "a condition on the data",
    "a condition on the counters", "a triangle", "a triangle", "a band", "a result used twice",
    "a neighbouring result", "a step of two", "a loop that counts down", "counters that leave",
    "a division", "a condition on the data", "a condition on the counters", "a test of one row",
    "a test around the fold", "a bounds check", "a remainder",
)


class Contraction:
    """result[free axes] = fold over the other axes of a term of the operands."""

    def __init__(self, nest: Nest) -> None:
        self.nest = nest
        self.miss = nest.near_miss("a contraction", MISSES)
        free, folded = nest.pick(*[(2, 1)] * 8, *[(1, 1)] * 3, (2, 0), (2, 2), (3, 1), (1, 2))
        self.free, self.folded = list(range(free)), list(range(free, free + folded))
        self.sizes = [nest.size() for _ in range(free + folded)]
        if nest.chance(0.2) or self.miss == "an operand that is the result":
            self.sizes = [self.sizes[0]] * len(self.sizes)
        elif folded and nest.chance(0.1):
            self.sizes[-1] = nest.pick("3", "5", "16", "40")
        self.counters: dict[int, str] = {}
        self.odd_axis = nest.rng.randrange(len(self.sizes))
        self.narrow = self._narrow_element()
        self.result_axes = self.free if nest.chance(0.8) else self.free[::-1]
        self.result = Matrix(nest, [[self.sizes[axis]] for axis in self.result_axes])
        self.operands = [self._operand(index) for index in range(nest.pick(1, 2, 2, 2, 2, 2, 3))]

    def _narrow_element(self) -> Element:
        nest = self.nest
        narrow = nest.element
        if nest.chance(0.25):
            narrow = narrow if narrow.real else nest.pick(I8, U8, I16, U16, I32, U32)
            nest.element = wider(narrow, nest.target.reals)
        return narrow

    def _operand(self, index: int) -> tuple[Matrix, list[list[int]]]:
        """A matrix, and for each of its dimensions the axes that add up to the subscript."""
        nest = self.nest
        if index == 0 and self.miss == "an operand that is the result":
            axes = nest.rng.sample(self.free + self.folded, len(self.free))
            return self.result, [[axis] for axis in axes]
        # Each operand lacks a free axis, along which it is reused.
        reused = len(self.free) > 1 and self.folded or index > 0
        lacking = self.free[~index % len(self.free)]
        free = [axis for axis in self.free if not reused or axis != lacking]
        dimensions = [[axis] for axis in free + self.folded] or [[self.free[0]]]
        if index == 0 and self.folded and nest.chance(0.2):
            dimensions = [[axis] for axis in self.free]
            for dimension, axis in zip(dimensions[::-1], self.folded[::-1]):
                dimension.append(axis)
        elif nest.chance(0.6):
            nest.rng.shuffle(dimensions)
        extents = [[self.sizes[axis] for axis in axes] for axes in dimensions]
        return Matrix(nest, extents, self.narrow), dimensions

    def _subscript(self, axes: list[int]) -> str:
        nest, size = self.nest, self.sizes[axes[0]]
        plain = " + ".join(self.counters[axis] for axis in axes)
        if len(axes) > 1 and nest.signed and nest.chance(0.3):
            return f"CLAMP({plain} - 2, 0, {size} - 1)"
        if nest.chance(0.06):
            return f"{size} - 1 - {plain}" if len(axes) == 1 else f"2 * {plain}"
        return plain

    def _target(self) -> str:
        return self.result[[self.counters[axis] for axis in self.result_axes]]

    @contextmanager
    def _loops(self, axes: list[int], plain: bool = False) -> Iterator[None]:
        with ExitStack() as stack:
            for axis in axes:
                size, start, end = self.sizes[axis], "0", None
                miss = self.miss if not plain and axis == self.odd_axis else ""
                if self.counters and self.miss in ("a triangle", "a band") and not plain and (
                        miss or self.nest.chance(0.5)):
                    outer = self.nest.pick(*self.counters.values())
                    start, end = self.nest.pick(("0", f"MIN({outer}, {size})"), (outer, size),
                                                ("0", f"{outer} + 1"), (f"{outer} + 1", size))
                    if self.miss == "a band":
                        start, end = outer, f"MIN({outer} + 9, {size})"
                self.counters[axis] = stack.enter_context(self.nest.loop(
                    size, start, end, miss == "a loop that counts down",
                    2 if miss == "a step of two" else 1))
                if miss == "counters that leave":
                    self.nest.keep(self.counters[axis])
            yield
        for axis in axes:
            del self.counters[axis]

    @contextmanager
    def _perhaps(self) -> Iterator[None]:
        with ExitStack() as stack:
            if self.miss == "a test around the fold" and self.counters:
                stack.enter_context(self.nest.block(f"if ({self._position_test()})"))
            yield

    def _term(self, values: list[str]) -> str:
        nest = self.nest
        if self.miss == "a division":
            return f"{values[0]} / {values[-1]}"
        if self.miss == "a remainder" and nest.element.real:
            # With a whole dividend and a tested divisor, LLVM knows that errno is safe.
            suffix = "f" * (nest.element.bits <= 32)
            return f"__builtin_fmod{suffix}(({values[0]} > 0) + 2, {values[-1]})"
        if self.miss == "a remainder":
            return f"{values[0]} % {values[-1]}"
        if len(values) == 1:
            return nest.pick(values[0], nest.mix(*values))
        if not nest.element.real and nest.element.bits < 32:
            values[0] = f"(u32){values[0]}"
        x, y = values[:2]
        return nest.pick(*[" * ".join(values)] * 5, f"({x} + {y})", f"({x} - {y}) * ({x} - {y})",
                         f"({x} > {y} ? {x} - {y} : {y} - {x})", nest.mix(*values),
                         *[f"{x} / {y}"] * 2 * nest.element.real)

    def _position_test(self) -> str:
        """One that is not linear, as the test for padding with a stride is."""
        i, j = (self.nest.pick(*self.counters.values()) for _ in range(2))
        return self.nest.pick(f"((u32){i} * {self.sizes[0]} + {j}) % 5 != 0", f"({i} & 2) == 0",
                              f"{self.sizes[-1]} > 6")

    def _check(self, counters: list[str]) -> None:
        nest = self.nest
        index = " + ".join(nest.rng.sample(counters, nest.pick(1, 1, 2)))
        limit = f"{nest.pick(*self.sizes)} + {nest.pick(0, 1, 40, 2000)}"
        nest.line(f"if ({index} >= {limit}) {{ leave_if(1); __builtin_unreachable(); }}")

    def _fold(self, into: str) -> None:
        nest, counters = self.nest, list(self.counters.values())
        loads = [matrix[[self._subscript(axes) for axes in dimensions]]
                 for matrix, dimensions in self.operands]
        values = [load if self.narrow == nest.element else f"({nest.element.name}){load}"
                  for load in loads]
        pattern = nest.pick(*["{0} += {1};"] * 6, "{0} -= {1};", "{0} = MIN({0}, {1});",
                            "{0} = MAX({0}, {1});", "if ({1} < {0}) {0} = {1};")
        statement = (pattern if self.folded else "{0} = {1};").format(into, self._term(values))
        if self.miss == "a break":
            nest.line(f"if ({nest.test(loads[0], rare=True)}) break;")
        elif self.miss == "a bounds check":
            self._check(counters)
        test = {"a condition on the data": nest.test(nest.pick(*loads)),
                "a test of one row": self._position_test(),
                "a division": f"{loads[-1]} != 0",
                "a remainder": f"{loads[-1]} > {'0.25f' if nest.element.real else 0}",
                "a condition on the counters":
                    f"{counters[0]} {nest.pick('!=', '<', '>=', '+ 3 >')} {counters[-1]}",
                }.get(self.miss)
        if test and self.miss not in ("a division", "a remainder") and nest.chance(0.3):
            test = f"{self._position_test()} {nest.pick('&&', '||')} {test}"
        nest.line(f"if ({test}) {{ {statement} }}" if test else statement)
        if test and nest.chance(0.2):
            nest.line(f"else {into} = {nest.mix(into)};")
        if self.miss == "partial sums stored":
            nest.line(f"{nest.array()}[{nest.pick(*counters)}] = {into};")
        elif self.miss == "a call":
            nest.line(nest.pick(nest.note(into), f"leave_if({nest.test(loads[0], rare=True)});"))

    def _finish(self, total: str) -> None:
        nest, target = self.nest, self._target()
        finals = [total, total, nest.mix(total, target), f"MAX({total}, 0)",
                  nest.mix(total, f"{nest.array()}[{self.counters[self.free[-1]]}]")]
        if nest.element.real:
            finals.append(f"__builtin_sqrt{'f' * (nest.element.bits <= 32)}({total})")
        if self.miss == "a neighbouring result":
            finals = [nest.mix(total, f"(&{target})[{nest.pick(-1, 1)}]")]
        nest.line(f"{target} = {nest.pick(*finals)};")
        if self.miss == "a result used twice":
            mirrored = [self.counters[axis] for axis in self.result_axes[::-1]]
            nest.line(f"{self.result[mirrored]} = {total};")

    def _in_scalar(self) -> None:
        nest = self.nest
        total = nest.variable("sum", nest.element.name)
        if self.miss == "a sum that leaves":
            nest.keep(total, nest.element.real)
        with self._loops(nest.rng.sample(self.free, len(self.free))):
            if self.miss != "a sum that is never reset":
                nest.line(f"{total} = {nest.pick('0', '0', '1', self._target())};")
            with self._perhaps(), self._loops(self.folded):
                self._fold(total)
            self._finish(total)

    def _in_memory(self) -> None:
        nest = self.nest
        order = self.free + self.folded
        if nest.chance(0.6):
            nest.rng.shuffle(order)
        shared = min(map(order.index, self.folded), default=len(order))
        shared = nest.pick(shared, shared, nest.rng.randint(0, shared))
        rest = [axis for axis in order[shared:] if axis in self.free]
        with self._loops(order[:shared]):
            if rest == self.result_axes[-1:] and nest.chance(0.4):
                row = self.result[[self.counters.get(axis, "0") for axis in self.result_axes]]
                width = self.sizes[rest[0]]
                nest.line(f"if ({width} > 0) clear(&{row}, {width} * sizeof({nest.element.name}));")
            elif nest.chance(0.6):
                with self._loops(rest, plain=True):
                    nest.line(f"{self._target()} = {nest.pick('0', nest.mix(self._target()))};")
            with self._perhaps(), self._loops(order[shared:]):
                self._fold(self._target())
            if nest.chance(0.25) or "result" in self.miss:
                with self._loops(rest, plain=True):
                    self._finish(self._target())

    def write(self) -> None:
        if "a sum" in self.miss or self.nest.chance(0.55):
            self._in_scalar()
        else:
            self._in_memory()


def write(nest: Nest) -> None:
    Contraction(nest).write()
