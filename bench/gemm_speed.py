"""A plain matrix product beside OpenBLAS, from tiny sizes to large ones."""

import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measure import CLANG, HERE, Settings, Table, machine, run
from plot import Curves, plot

SIZES = (4, 6, 8, 12, 16, 24, 32, 48, 64, 100, 128, 200, 256, 384, 512, 700, 1000, 1024, 1500, 2000)
ROUTINES = {"dgemm": "double", "sgemm": "float"}
CORES = {"avx2": ("Haswell", "Zen"), "avx512f": ("SkylakeX",)}
SECONDS_FOR_A_CALL = 2
# Aligned alike, equal code takes equal time on the smallest sizes.
FLAGS = ("-O3", "-march=native", "-falign-functions=64")


def _build(routine: str, settings: Settings, scratch: Path) -> Path:
    real, builds = f"-DREAL={ROUTINES[routine]}", settings.builds()
    for name, extra in builds.items():
        print(f"(compiling {routine}: {name})", file=sys.stderr)
        run(CLANG, *FLAGS, *extra, real, f"-DNAME={name}", "-c", HERE / "gemm" / "gemm.c",
            "-o", scratch / f"{name}.o")
    run(CLANG, "-O2", real, f"-DCBLAS=cblas_{routine}", f"-DBUILDS={','.join(builds)}",
        HERE / "gemm" / "timer.c", *(scratch / f"{name}.o" for name in builds), "-lopenblas",
        *["-fopenmp", "-DTHREADS"] * (settings.threads > 1), "-o", scratch / routine)
    return scratch / routine


def _time(timer: Path, core: str, n: int, rounds: int, rows: list[int]) -> tuple[str, list[float]]:
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith("OPENBLAS_")}
    environment |= {"OPENBLAS_CORETYPE": core} if core else {}
    used, *lines = run(timer, n, rounds, *rows, environment=environment).stdout.splitlines()
    return used, [median(map(float, column)) for column in zip(*map(str.split, lines))]


def _best_core(timer: Path, builds: int) -> str:
    """OpenBLAS falls back to a slow kernel on a processor that is newer than itself."""
    features = Path("/proc/cpuinfo").read_text().split()
    cores = ["", *(core for feature in CORES if feature in features for core in CORES[feature])]
    trials = [_time(timer, core, 512, 9, [512] + [1] * builds) for core in cores]
    return max(trials, key=lambda trial: trial[1][0])[0]


def _sweep(routine: str, settings: Settings, table: Table) -> tuple[str, Curves]:
    names = ["OpenBLAS", *settings.builds()]
    curves: Curves = {name: [] for name in names}
    with TemporaryDirectory() as scratch:
        timer = _build(routine, settings, Path(scratch))
        core = _best_core(timer, len(names) - 1)
        speeds = [1.0] * len(names)
        for n in (n for n in SIZES if settings.only.search(f"{routine}_{n}")):
            # Stock code takes as long for each row, so a part of them tells its speed.
            rows = [n // 20 if name == "stock" and 2e-9 * n ** 3 / speed > SECONDS_FOR_A_CALL else n
                    for name, speed in zip(names, speeds)]
            _, speeds = _time(timer, core, n, settings.rounds, rows)
            for name, speed in zip(names, speeds):
                curves[name].append((n, speed))
            table.add(f"{routine} {n}",
                      *(f"{speed:.1f}{'†' * (part < n)}" for speed, part in zip(speeds, rows)),
                      f"{speeds[-1] / speeds[0]:.2f}", f"{speeds[-1] / speeds[1]:.2f}x")
    return core, curves


def measure(settings: Settings) -> None:
    routines = [routine for routine in ROUTINES
                if any(settings.only.search(f"{routine}_{n}") for n in SIZES)]
    if not routines:
        sys.exit(f"no case matches '{settings.only.pattern}'; they have names such as dgemm_256")
    table = Table("GFLOP/s at n", "OpenBLAS", *settings.builds(), "of OpenBLAS", "over stock",
                  first_width=12)
    sweeps = {routine: _sweep(routine, settings, table) for routine in routines}
    cores = " and ".join(sorted({core for core, _ in sweeps.values()}))
    (settings.out / "gemm.svg").write_text(
        plot({routine: curves for routine, (_, curves) in sweeps.items()}, "n", "GFLOP/s"))
    table.save(settings.out / "gemm.md",
               f"`bench/gemm/gemm.c` at `{' '.join(FLAGS)}`, with fused multiply-add: "
               f"the median of {settings.rounds} interleaved rounds, with identical results. "
               f"OpenBLAS runs the fastest of its kernels here, {cores}. "
               f"† Timed on a twentieth of the rows. {machine(settings.threads)}.")
