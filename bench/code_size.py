"""The size of manually unrolled loops at -Oz for Cortex-M3."""

import sys
from pathlib import Path
from statistics import geometric_mean
from tempfile import NamedTemporaryFile

from measure import CLANG, HERE, LLVM, Settings, Table, run

FLAGS = ("--target=thumbv7m-none-eabi", "-Oz")


def _bytes(source: Path, extra: list[str]) -> int:
    with NamedTemporaryFile(suffix=".o") as compiled:
        run(CLANG, *FLAGS, *extra, "-c", source, "-o", compiled.name)
        sections = map(str.split, run(f"llvm-size-{LLVM}", "-A", compiled.name).stdout.splitlines())
        return next(int(fields[1]) for fields in sections if fields[:1] == [".text"])


def measure(settings: Settings) -> None:
    table = Table("bytes of code", "stock", "nestfold", "ratio")
    ratios = []
    for source in settings.select((HERE / "unrolled").glob("*.c")):
        before, after = _bytes(source, []), _bytes(source, settings.builds()["nestfold"])
        ratios.append(after / before)
        table.add(source.stem, str(before), str(after), f"{ratios[-1]:.2f}")
    table.add("**geometric mean**", "", "", f"**{geometric_mean(ratios):.2f}**")
    table.save(settings.out / "size.md", f"The `.text` section at `{' '.join(FLAGS)}`.")
    if max(ratios) > 1:
        sys.exit("A file grew.")
