"""The speed of each program in kernels/, as a ratio to stock clang's."""

import sys
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

from measure import CLANG, FLANG, HERE, LLVM, Settings, Table, machine, run

COMPILERS = {".c": CLANG, ".cpp": f"clang++-{LLVM}", ".f90": FLANG}
CACHED = "stock, in L2"


def _time(source: Path, flags: list[str], settings: Settings) -> dict[str, list[float]]:
    """Runs the builds in turn, so that a busy moment slows them all alike."""
    builds = settings.builds()
    if "SIZE(" in source.read_text():
        builds[CACHED] = ["-DCACHED"]
    seconds: dict[str, list[float]] = {name: [] for name in builds}
    with TemporaryDirectory() as scratch:
        for name, extra in builds.items():
            run(COMPILERS[source.suffix], *flags, *extra, source, "-lm", "-o", name,
                directory=Path(scratch))
        outputs: dict[str, str] = {}
        for _ in range(settings.rounds):
            for name, times in seconds.items():
                done = run(Path(scratch, name))
                if name != CACHED and done.stdout != outputs.setdefault("stock", done.stdout):
                    sys.exit(f"{source.stem}: {name} and stock clang print different results")
                times.append(float(done.stderr.removeprefix("seconds=")))
    return seconds


def measure(settings: Settings) -> None:
    flags = ["-O3", *["-march=native"] * settings.native, "-ffp-contract=off"]
    sources = settings.select(file for file in (HERE / "kernels").iterdir()
                              if file.suffix in COMPILERS)
    rivals = [name for name in settings.builds() if name != "stock"]
    table = Table("kernel", "stock, ms", *rivals, CACHED)
    families: dict[str, list[list[float]]] = {}
    for done, source in enumerate(sources, 1):
        seconds = _time(source, flags, settings)
        ratios = [median(stock / other for stock, other in zip(seconds["stock"], seconds[name]))
                  for name in seconds if name != "stock"]
        families.setdefault(source.stem.split("_")[0], []).append(ratios)
        table.add(source.stem, f"{median(seconds['stock']) * 1000:.0f}",
                  *(f"{ratio:.2f}x" for ratio in ratios), progress=f"[{done}/{len(sources)}]")
    for family, rows in families.items():
        table.add(f"**{family}, geometric mean of {len(rows)}**", "",
                  *(f"**{geometric_mean(column):.2f}x**" for column in zip(*rows)))
    kind = "-portable" * (not settings.native) + "-threads" * (settings.threads > 1)
    table.save(settings.out / f"kernels{kind}.md",
               f"Speed-up over stock clang at `{' '.join(flags)}`: the median of {settings.rounds} "
               f"interleaved rounds, with identical output. {machine(settings.threads)}.")
