"""One generated function, with its parameters and the inputs that it is run on."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import prod
from random import Random

from targets import Target

INPUTS = 16
ITERATIONS = 24_000
LARGE_ITERATIONS = (300_000,) * 7 + (2_500_000,)
LARGE_ELEMENTS = 300_000
# Either side of each vector and tile size, and primes.
SHORT = (1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9)
MEDIUM = (11, 12, 13, 15, 16, 17, 19, 23, 24, 25, 31, 32, 33, 37, 47, 48, 49, 63, 64, 65, 67, 70)
LONG = (95, 96, 97, 127, 128, 129, 131, 191, 192, 193, 255, 256, 257, 383, 384, 385, 511, 512, 513,
        601, 1023, 1024, 1025)
# Longer than the strips in which loops are fused.
VERY_LONG = (1500, 2047, 2049, 4099)


@dataclass
class Input:
    rng: Random
    hostile: bool
    """Whether this input tries to fail the guards."""
    large: bool
    """Whether it tries to fill several cache tiles, and temporaries that need the pool."""
    values: dict[str, int] = field(default_factory=dict)

    def __getitem__(self, spelling: str) -> int:
        return int(spelling) if spelling.isdigit() else self.values[spelling]


Draw = Callable[[Input], int]


@dataclass
class Buffer:
    """See `struct Buffer` in runtime/prelude.h."""

    name: str
    element: str
    contents: str
    overlap: int
    value: str | None = None
    target: int = 0
    width: int = 0
    fields: str = ""


@dataclass
class Record:
    """A struct that the kernel takes by pointer."""

    name: str
    members: list[tuple[str, str]] = field(default_factory=list)
    """Each one's declaration, and its initialiser in the caller."""
    buffer: Buffer | None = None
    """Set if the struct lies where an array may overwrite it."""


@dataclass
class Program:
    source: str
    caller: str
    """Code in C that holds the inputs, and passes one to either build of the source."""


class Kernel:
    def __init__(self, seed: int, target: Target, large_inputs: int, is_method: bool) -> None:
        self.seed, self.target = seed, target
        self._is_method = is_method
        """Whether the body is a C++ member function of its first struct."""
        self._large_inputs = large_inputs
        self.rng = Random(seed)
        self.parameters: list[tuple[str, str]] = []
        self.records: list[Record] = []
        self.buffers: list[Buffer] = []
        self.sizes: dict[str, bool] = {}
        """Whether each size may be negative."""
        self.draws: dict[str, Draw] = {}
        self.slots: list[str] = []
        self.loop_sizes: list[tuple[str, ...]] = []
        """For each loop, the sizes whose product is how often its body runs."""
        self.notes: list[str] = []
        self.declarations: list[str] = []
        self.prologue: list[str] = []
        """What the caller does first."""
        self._types: list[str] = []
        self._lines: list[str] = []
        self._depth = 1
        self._names: Counter[str] = Counter()

    def fresh(self, stem: str) -> str:
        self._names[stem] += 1
        return f"{stem}{self._names[stem]}"

    def define(self, stem: str, members: str) -> str:
        """Declares a struct outside the function, and returns its type."""
        name = f"struct {self.fresh(stem)}_{self.seed}_"
        self._types.append(f"{name} {{ {members} }};")
        return name

    def share_block(self) -> None:
        """Makes the last two buffers start at one address. The last one fills it."""
        self.buffers[-1].overlap, self.buffers[-1].target = -1, len(self.buffers) - 2

    def line(self, text: str) -> None:
        self._lines.append("  " * self._depth + text)

    @contextmanager
    def block(self, head: str, tail: str = "}") -> Iterator[None]:
        self.line(f"{head} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.line(tail)

    def _draw_sizes(self, given: Input) -> None:
        rng = given.rng
        for size, signed in self.sizes.items():
            empty = (0, 0, -1, -3) if signed else (0,)
            weights = (0, 10, 25, 45, 20) if given.large else (
                12 if given.hostile else 2, 32, 60, 4, 0)
            [values] = rng.choices((empty, SHORT, MEDIUM, LONG, VERY_LONG), weights)
            given.values[size] = rng.choice(values)
        most = rng.choice(LARGE_ITERATIONS) if given.large else ITERATIONS
        for sizes in self.loop_sizes:
            limit = most if len(sizes) > 2 else min(most, LARGE_ELEMENTS)
            while prod(max(given[size], 1) for size in sizes) > limit:
                free = [size for size in sizes if size in self.sizes and given[size] > 1]
                if not free:
                    break
                size = rng.choice(free)
                smaller = [value for value in SHORT + MEDIUM + LONG if value < given[size]]
                given.values[size] = rng.choice(smaller[-4 if given.large else -12:])

    def _input(self, index: int) -> str:
        large = index >= INPUTS - self._large_inputs
        given = Input(self.rng, index % 2 == 1 and not large, large)
        self._draw_sizes(given)
        for spelling, draw in self.draws.items():
            given.values[spelling] = draw(given)
        values = ", ".join(str(given[spelling]) for spelling in self.slots)
        return f"  /* {index:2} */ {{{int(given.hostile)}, {{{values}}}, {int(large)}}},"

    def _buffer(self, buffer: Buffer) -> str:
        value = self.slots.index(buffer.value) if buffer.value else 0
        return (f'  {{"{buffer.name}", sizeof({buffer.element}), {buffer.contents}, '
                f'{buffer.overlap}, {value}, {buffer.target}, {buffer.width}, "{buffer.fields}"}},')

    def _type(self, record: Record) -> str:
        return f"struct {record.name}_{self.seed}_"

    def _used_records(self) -> list[Record]:
        return [record for record in self.records if record.members]

    def _signature(self, records: list[Record]) -> list[str]:
        return [*(declaration for declaration, _ in self.parameters),
                *(f"{self._type(record)} *{record.name}" for record in records)]

    def caller(self) -> str:
        seed, records = self.seed, self._used_records()
        arguments, setup = [argument for _, argument in self.parameters], []
        for record in records:
            if record.buffer:
                arguments.append(f"({self._type(record)} *)p[{self.buffers.index(record.buffer)}]")
                if self._is_method:
                    # Any member of a live object may be read, whether the program does or not.
                    setup.append(f"claim({arguments[-1]}, sizeof({self._type(record)}));")
            else:
                values = ", ".join(value for _, value in record.members)
                setup.append(f"{self._type(record)} {record.name} = {{{values}}};")
                arguments.append(f"&{record.name}")
        return "\n".join([
            '#include "prelude.h"',
            "#ifdef REFERENCE",
            f"DECLARE({seed}, {', '.join(self._signature(records))});",
            f"static void call_{seed}(int rewritten, const i64 *v, void *const *p) {{",
            *(f"  {line}" for line in setup + self.prologue),
            f"  (rewritten ? kernel_{seed} : reference_{seed})({', '.join(arguments)});",
            "}",
            f"static const struct Buffer buffers_{seed}[] = {{",
            *map(self._buffer, self.buffers),
            "};",
            f"// hostile, {{{', '.join(self.slots)}}}, large",
            f"static const struct Input inputs_{seed}[] = {{",
            *map(self._input, range(INPUTS)),
            "};",
            f"REGISTER({seed});",
            "#endif",
            "",
        ])

    def source(self) -> str:
        records = self._used_records()
        owner = records[0] if self._is_method and records else None
        body = [*(f"  {declaration}" for declaration in self.declarations), *self._lines]
        lines = [*(f"// {note}" for note in self.notes), '#include "prelude.h"', *self._types]
        for record in records:
            members = " ".join(f"{declaration};" for declaration, _ in record.members)
            if record is not owner:
                lines.append(f"{self._type(record)} {{ {members} }};")
                continue
            parameters = self._signature(records[1:])
            names = [parameter.split()[-1].lstrip("*") for parameter in parameters]
            attribute = self.rng.choice(["", "__attribute__((noinline)) "])
            lines += [f"{self._type(record)} {{ {members}",
                      "static void operator delete(void *object) { release(object); }",
                      f"{attribute}void run({', '.join(parameters)}) {{",
                      f"  auto *const {record.name} = this;", *body, "} };"]
            body = [f"  {record.name}->run({', '.join(names)});"]
        if self._is_method:
            # Both builds are linked into one program, and must not share inline functions.
            lines.insert(len(self.notes) + 1, "namespace {")
            lines.append("}")
        lines.append(f"KERNEL({self.seed})({', '.join(self._signature(records))}) {{")
        return "\n".join([*lines, *body, "}", ""])
