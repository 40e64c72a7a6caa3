"""What the benchmarks share: running commands, and writing down results."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent

LLVM = os.environ.get("NESTFOLD_LLVM", "22")
CLANG, OPT = f"clang-{LLVM}", f"opt-{LLVM}"
FLANG = "flang-new-19" if LLVM == "19" else f"flang-{LLVM}"


@dataclass
class Settings:
    plugin: Path
    out: Path
    only: re.Pattern[str]
    native: bool
    polly: bool
    rounds: int
    threads: int

    def builds(self) -> dict[str, list[str]]:
        """The compilers to compare, each as the flags that it adds."""
        polly, ours = ["-mllvm", "-polly"], [f"-fpass-plugin={self.plugin}"]
        if self.threads > 1:
            polly += ["-fopenmp", "-mllvm", "-polly-parallel"]
            polly += ["-mllvm", "-polly-omp-backend=LLVM"]
            ours += ["-fopenmp", "-mllvm", "-nestfold-threads"]
        return {"stock": [], **({"Polly": polly} if self.polly else {}), "nestfold": ours}

    def select(self, files: Iterable[Path]) -> list[Path]:
        chosen = sorted(file for file in files if self.only.search(file.stem))
        if not chosen:
            sys.exit(f"no case matches '{self.only.pattern}'")
        return chosen


def run(*words: object, directory: Path | None = None,
        environment: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    command = list(map(str, words))
    done = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{shlex.join(command)}\n{done.stderr}ended with status {done.returncode}")
    return done


def cost_of(command: list[str]) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def machine(threads: int = 1) -> str:
    processor = re.search(r"Model name: +(.*)", run("lscpu", environment={
        **os.environ, "LC_ALL": "C"}).stdout)
    target = re.search(r'"-target-cpu" "(.*?)"',
                       run(CLANG, "-###", "-march=native", "-xc", os.devnull).stderr)
    version = run(CLANG, "-dumpversion").stdout.strip()
    team = f"{threads} threads" if threads > 1 else "one thread"
    return f"{processor and processor[1]} ({target and target[1]}), {team}, clang {version}"


class Table:
    """Prints each row as it is measured, and saves them all as Markdown."""

    def __init__(self, *headings: str, first_width: int = 30) -> None:
        self._widths = [first_width, *(max(len(heading), 8) for heading in headings[1:])]
        self._rows: list[Sequence[str]] = []
        self.add(*headings)
        self._rows.append(["---", *["---:"] * (len(headings) - 1)])

    def add(self, *cells: str, progress: str = "") -> None:
        self._rows.append(cells)
        first, *rest = (cell.strip("*") for cell in cells)
        print(first.ljust(self._widths[0]),
              *(cell.rjust(width) for cell, width in zip(rest, self._widths[1:])),
              progress, sep="  ", flush=True)

    def save(self, path: Path, method: str) -> None:
        rows = "".join(f"| {' | '.join(row)} |\n" for row in self._rows)
        path.write_text(f"{rows}\n{method}\n")
        print(f"{method}\nWrote {path}")
