"""Measures nestfold. Prints a table as it goes, and saves it as Markdown."""

import argparse
import os
import re
from pathlib import Path

import code_size
import compile_cost
import cost_model
import gemm_speed
import kernel_speed
import scaling
from measure import Settings

BENCHMARKS = {"kernels": kernel_speed.measure, "gemm": gemm_speed.measure,
              "scaling": scaling.measure, "size": code_size.measure,
              "compile": compile_cost.measure, "model": cost_model.measure}


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    add = parser.add_argument
    add("benchmark", choices=BENCHMARKS)
    add("--only", type=pattern, default="", metavar="REGEX", help="the cases whose names match")
    add("--portable", action="store_true", help="build the kernels without -march=native")
    add("--no-polly", action="store_true")
    add("--rounds", type=int, default=5)
    add("--threads", type=int, default=1, help="for kernels and gemm")
    add("--plugin", type=Path, default=Path("build/lib/libnestfold.so"))
    add("--out", type=Path, default=Path("build/bench"), help="where tables and plots go")
    options = parser.parse_args()
    if options.rounds < 1 or options.threads < 1:
        parser.error("--rounds and --threads must be at least 1")
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    if not options.plugin.is_file():
        parser.error(f"there is no plugin at {options.plugin}")
    options.out.mkdir(parents=True, exist_ok=True)
    BENCHMARKS[options.benchmark](Settings(
        options.plugin.resolve(), options.out, options.only, not options.portable,
        not options.no_polly, options.rounds, options.threads))


if __name__ == "__main__":
    main()
