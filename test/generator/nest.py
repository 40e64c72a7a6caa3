"""What every shape is written with: sizes, arrays, variables and loops in many spellings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar
from zlib import crc32

from expressions import INTEGERS, REALS, Element, combine, condition
from kernel import Buffer, Draw, Input, Kernel, Record

T = TypeVar("T")

COUNTERS = ["int"] * 9 + ["unsigned", "long", "size_t"] * 3 + ["i16", "u8"]


class Nest:
    """One loop nest of a kernel. It keeps to one style, as a programmer would."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.rng = kernel.rng
        self.target = kernel.target
        self.line = kernel.line
        self.block = kernel.block
        self.counter = self.pick(*COUNTERS)
        self.element = self.pick(*(self.target.reals if self.chance(0.45) else INTEGERS))
        self.restrict = self.chance(0.2)
        self.home = self.pick(*["arguments"] * 7, "struct", "struct", "memory")
        """Where the next sizes are kept. With "struct", the next pointers are there too."""
        self.arrays: list[str] = []
        self.interlude: Callable[[str], None] = lambda counter: None
        """Writes what ends the body of each loop."""
        self._record = Record(kernel.fresh("s"))
        kernel.records.append(self._record)
        self._end = kernel.fresh("done")
        self._results: list[str] = []
        self._open_sizes: list[str] = []

    @property
    def index(self) -> str:
        """The type of sizes and subscripts."""
        return "int" if self.counter in ("i16", "u8") else self.counter

    @property
    def signed(self) -> bool:
        return self.counter in ("int", "long", "i16")

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, *options: T) -> T:
        return self.rng.choice(options)

    def near_miss(self, shape: str, misses: Sequence[str]) -> str:
        """For half of all nests, names one change that may make the rewrite wrong."""
        miss = self.pick(*misses) if self.chance(0.5) else ""
        self.kernel.notes.append(f"{shape}, with {miss}" if miss else shape)
        return miss

    def _number(self, stem: str) -> str:
        name = self.kernel.fresh(stem)
        member = (f"{self.index} {name}", f"v[{len(self.kernel.slots)}]")
        if self.home == "arguments":
            self.kernel.parameters.append(member)
        else:
            name = f"{self._record.name}->{name}"
            self._record.members.append(member)
        self.kernel.slots.append(name)
        if self.home == "memory" and not self._record.buffer:
            self._record.buffer = Buffer(self._record.name, self.index, "FIELDS",
                                         int(self.index in ("int", "unsigned")), name)
            self.kernel.buffers.append(self._record.buffer)
        return name

    def keep_apart(self) -> None:
        """Gives the struct that is in memory a block of its own, which can be freed."""
        assert self._record.buffer
        self._record.buffer.overlap = 0

    def size(self) -> str:
        name = self._number("n")
        self.kernel.sizes[name] = self.signed
        return name

    def number(self, stem: str, draw: Draw) -> str:
        name = self._number(stem)
        self.kernel.draws[name] = draw
        return name

    def stride(self, natural: Draw, padded: float, positive: bool = False) -> str:
        """A distance between rows. On hostile inputs, rows may overlap or run backwards."""
        signed = self.signed and not positive

        def draw(given: Input) -> int:
            width = natural(given)
            if given.hostile and given.rng.random() < 0.3:
                width = given.rng.choice(
                    [width - 1, width - 1, width + 1, width // 2, 1, 0, -width])
            elif given.rng.random() < padded:
                width += given.rng.choice([1, 3, 8])
            return width if signed else max(width, int(positive))

        return self.number("ld", draw)

    def _pointer(self, buffer: Buffer, restrict: bool) -> str:
        qualifier = "restrict " if restrict else ""
        member = (f"{buffer.element} *{qualifier}{buffer.name}",
                  f"({buffer.element} *)p[{len(self.kernel.buffers)}]")
        self.kernel.buffers.append(buffer)
        if self.home == "struct":
            self._record.members.append(member)
            return f"{self._record.name}->{buffer.name}"
        self.kernel.parameters.append(member)
        return buffer.name

    def _buffer(self, element: Element, may_overlap: bool, whole: bool = False) -> Buffer:
        contents = element.contents or (("WHOLE" if whole else "REAL") if element.real else (
            "SMALL" if element.overflows else "WIDE"))
        overlap = 1 if element in INTEGERS + REALS else 2 + crc32(element.name.encode()) // 4
        padded = contents == "WIDE" and element.bits not in (8, 16, 32, 64, 128)
        return Buffer(self.kernel.fresh("a"), element.name, contents, overlap * may_overlap,
                      width=element.bits * padded, fields=element.fields)

    def array(self, element: Element | None = None, apart: bool = False,
              whole: bool = False) -> str:
        restrict = self.restrict and self.home != "struct"
        may_overlap = not (apart or whole or restrict)
        buffer = self._buffer(element or self.element, may_overlap, whole)
        self.arrays.append(self._pointer(buffer, restrict))
        return self.arrays[-1]

    def row_table(self, element: Element, pitch: str) -> str:
        self.kernel.buffers.append(self._buffer(element, may_overlap=True))
        return self._pointer(Buffer(self.kernel.fresh("rows"), f"{element.name} *", "ROWS", 0,
                                    pitch, len(self.kernel.buffers) - 1), restrict=False)

    def variable(self, stem: str, ctype: str, initial: str = "0") -> str:
        name = self.kernel.fresh(stem)
        self.kernel.declarations.append(f"{ctype} {name} = {initial};")
        return name

    def result(self, stem: str, element: Element | None = None) -> str:
        """A variable whose value leaves the nest."""
        element = element or self.element
        name = self.variable(stem, element.name, self.pick("0", element.constant(self.rng)))
        self.keep(name, element.real)
        return name

    def keep(self, value: str, real: bool = False) -> None:
        self._results.append(f"note_real({value});" if real else f"note({value});")

    def note(self, value: str) -> str:
        return f"note_real({value});" if self.element.real else f"note({value});"

    def mix(self, *operands: str) -> str:
        return combine(self.rng, self.element, operands)

    def test(self, value: str, rare: bool = False) -> str:
        return condition(self.rng, self.element, rare).format(value)

    def leave(self) -> str:
        return f"goto {self._end};"

    def finish(self) -> None:
        self.line(f"{self._end}:;")
        for result in self._results:
            self.line(result)

    @contextmanager
    def repeated(self, size: str, head: str, tail: str = "}") -> Iterator[None]:
        """A loop spelled by the caller, whose body runs about `size` times."""
        self._open_sizes.append(size)
        self.kernel.loop_sizes.append(tuple(self._open_sizes))
        with self.block(head, tail):
            yield
        self._open_sizes.pop()

    def new_counter(self) -> str:
        return self.variable("ijkl"[len(self._open_sizes) % 4], self.counter)

    @contextmanager
    def loop(self, size: str, start: str = "0", end: str | None = None, down: bool = False,
             step: int = 1) -> Iterator[str]:
        """Runs a new counter over start <= i < end, where the end is `size` unless given."""
        i, end = self.new_counter(), end or size
        up = f"{i}++" if step == 1 else f"{i} += {step}"
        if down:
            spellings = [(f"for ({i} = {end}; {i}-- > {start};)", "}"),
                         (f"for ({i} = {end}; {i} > {start};) {{ {i}--;", "} }")]
            if self.signed:
                spellings += [(f"for ({i} = {end} - 1; {i} >= {start}; {i} -= {step})", "}")] * 3
        else:
            spellings = [(f"for ({i} = {start}; {i} < {end}; {up})", "}")] * 8
            spellings += [
                (f"{i} = {start}; while ({i} < {end})", f"{up}; }}"),
                (f"if (({i} = {start}) < {end}) do", f"}} while (({up}, {i} < {end}));")]
            if self.signed:
                spellings += [(f"for ({i} = {start}; {i} <= {end} - 1; {up})", "}")]
            if step == 1 and start == "0" and not self.signed:
                spellings += [(f"for ({i} = 0; {i} != {end}; {up})", "}")] * 2
            if self.chance(0.02):
                spellings = [(f"{i} = {start}; do", f"}} while (({up}, {i} < {end}));")]
        with self.repeated(size, *self.pick(*spellings)):
            yield i
            self.interlude(i)
