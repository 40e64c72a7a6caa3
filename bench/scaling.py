"""Whether compile time and memory grow in step with the input.

Each file in scaling_cases/ defines CASES, a list of `Case`.
"""

import runpy
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import CLANG, HERE, OPT, Settings, Table, cost_of, machine, run

LIMIT = 2.5
"""How many times faster than the input the time may grow. Larger inputs miss the cache more."""
NOISE = 0.02


@dataclass
class Case:
    title: str
    passes: str
    sizes: tuple[int, int]
    source: Callable[[int], str]
    """Gives a C file of a size."""
    preparation: str = "sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>"
    rival: str = ""
    """LLVM's passes for the same job."""
    options: tuple[str, ...] = ()


def _measure(case: Case, size: int, settings: Settings) -> tuple[float, list[str]]:
    with TemporaryDirectory() as directory:
        scratch = Path(directory)
        (scratch / "case.c").write_text(case.source(size))
        run(CLANG, "-O2", "-Xclang", "-disable-llvm-passes", "-c", "-emit-llvm", "case.c",
            directory=scratch)
        run(OPT, f"-passes={case.preparation}", "case.bc", "-o", "in.bc", directory=scratch)
        opt = [OPT, f"-load-pass-plugin={settings.plugin}", "-disable-output",
               "-disable-verify", *case.options, str(scratch / "in.bc")]

        def cost(passes: str) -> tuple[float, float]:
            return min(cost_of([*opt, f"-passes={passes}"]) for _ in range(settings.rounds))

        remarks = run(*opt, f"-passes={case.passes}", "-pass-remarks=nestfold").stderr
        (idle, idle_memory), (seconds, memory) = cost("no-op-module"), cost(case.passes)
        rival = f"{max(cost(case.rival)[0] - idle, 0) * 1000:.0f}" if case.rival else ""
    seconds = max(seconds - idle, 0)
    return seconds, [str(size), str(remarks.count("remark:")), f"{seconds * 1000:.0f}",
                     f"{max(memory - idle_memory, 0):.0f}", rival]


def measure(settings: Settings) -> None:
    table = Table("case", "size", "rewrites", "ms", "MB", "LLVM's, ms", first_width=44)
    too_steep = []
    for file in settings.select((HERE / "scaling_cases").glob("*.py")):
        for case in runpy.run_path(str(file))["CASES"]:
            seconds = []
            for size in case.sizes:
                taken, cells = _measure(case, size, settings)
                seconds.append(taken)
                table.add(case.title, *cells)
            if seconds[1] > LIMIT * max(seconds[0], NOISE) * case.sizes[1] / case.sizes[0]:
                too_steep.append(case.title)
    table.save(settings.out / "scaling.md",
               "What the passes and their analyses add to `opt`'s processor time and peak memory: "
               f"the best of {settings.rounds} runs. {machine()}.")
    if too_steep:
        sys.exit(f"Time grows faster than the input: {'; '.join(too_steep)}")
