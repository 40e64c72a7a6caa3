"""The scheduler's estimates beside measured times, over many shapes of each kernel."""

import itertools
import tempfile
from dataclasses import dataclass
from math import exp, log, prod
from pathlib import Path
from statistics import geometric_mean, median

from measure import CLANG, HERE, Settings, Table, machine, run
from plot import scatter

SIZES = {2: (1, 2, 3, 5, 8, 13, 24, 40, 100, 256, 700, 2000, 20000),
         3: (1, 3, 8, 24, 100, 256, 900)}
MOST_CELLS, MOST_WORK = 4_100_000, 20_000_000
# A guard takes about this many cycles, whatever the size.
GUARD = 10


@dataclass
class Shape:
    """In cycles: those of the stock build, and those of ours."""

    name: str
    version: int
    estimated: tuple[float, float]
    measured: tuple[float, float]

    def gain(self, times: tuple[float, float]) -> float:
        return (times[0] + GUARD) / (times[1] + GUARD)


def shapes_of(source: Path) -> list[str]:
    dimensions = 3 if "DIMS = 3" in source.read_text() else 2
    every = ((*sizes, 1)[:3] for sizes in itertools.product(SIZES[dimensions], repeat=dimensions))
    return ["x".join(map(str, sizes)) for sizes in every
            if prod(sizes) <= MOST_WORK
            and all((a + 4) * (b + 4) <= MOST_CELLS for a, b in itertools.combinations(sizes, 2))]


def sweep(settings: Settings, source: Path) -> list[Shape]:
    """Empty if the kernel is left alone."""
    names = shapes_of(source)
    flags = ["-O3", "-march=native"] if settings.native else ["-O2"]
    compiler = [CLANG, *flags, "-ffp-contract=off", "-falign-functions=64", "-c", source]
    with tempfile.TemporaryDirectory() as scratch:
        here = Path(scratch)
        run(*compiler, "-Dkernel=stock", "-o", here / "stock.o")
        printed = run(*compiler, "-Dkernel=ours", f"-fpass-plugin={settings.plugin}",
                      f"-fplugin={settings.plugin}",
                      "-mllvm", f"-nestfold-print-estimates={','.join(names)}",
                      "-o", here / "ours.o").stderr
        if not printed:
            return []
        run(CLANG, "-O1", "-w", "-include", source, HERE / "model/timer.c",
            here / "stock.o", here / "ours.o", "-lm", "-o", here / "timer")
        timed = run(here / "timer", *names).stdout
    found = []
    for estimates, times in zip(printed.splitlines(), timed.splitlines()):
        _, name, original, version, *versions = estimates.split()
        _, stock, ours = times.split()
        found.append(Shape(name, int(version),
                           (float(original), float([original, *versions][int(version)])),
                           (float(stock), float(ours))))
    return found


def error(pairs: list[tuple[float, float]]) -> str:
    """The median factor by which an estimate is off, either way."""
    if not pairs:
        return ""
    return f"{exp(median(abs(log((a + GUARD) / (b + GUARD))) for a, b in pairs)):.2f}x"


def measure(settings: Settings) -> None:
    table = Table("kernel", "shapes", "rewritten", "error, stock", "error, ours",
                  "estimated gain", "measured gain", "worst")
    rows, points = ["kernel\tshape\tversion\testimated stock\tours\tmeasured stock\tours"], {}
    for source in settings.select((HERE / "shapes").glob("*.c")):
        shapes = sweep(settings, source)
        taken = [shape for shape in shapes if shape.version]
        if not taken:
            table.add(source.stem, str(len(shapes_of(source))), "0", "", "", "", "", "")
            continue
        points[source.stem] = [(s.gain(s.estimated), s.gain(s.measured)) for s in taken]
        table.add(source.stem, str(len(shapes)), str(len(taken)),
                  error([(s.estimated[0], s.measured[0]) for s in shapes]),
                  error([(s.estimated[1], s.measured[1]) for s in taken]),
                  *(f"{geometric_mean(gains):.2f}x" for gains in zip(*points[source.stem])),
                  f"{min(s.gain(s.measured) for s in shapes):.2f}x")
        rows += ["\t".join(map(str, (source.stem, s.name, s.version,
                                     *(round(cycles) for cycles in s.estimated + s.measured))))
                 for s in shapes]
    (settings.out / "model.tsv").write_text("\n".join(rows) + "\n")
    (settings.out / "model.svg").write_text(
        scatter(points, "estimated speed-up", "measured speed-up"))
    table.save(settings.out / "model.md",
               f"{machine()}. An error is the median factor between estimated and measured "
               "cycles. Gains are geometric means over the shapes that take a fast version; "
               "the worst is over all shapes. model.tsv has each shape, and model.svg plots them.")
