"""Checks that a program prints the same at -O0 and through nestfold.

    same_output.py PLUGIN DIRECTORY PROGRAM FLAG...

With a `-passes=` flag, the flags go to opt; otherwise to the compiler.
nestfold's remarks go to standard output, for FileCheck.
"""

import difflib
import shlex
import subprocess
import sys
from pathlib import Path

DRIVERS = {".c": "clang", ".ll": "clang", ".cpp": "clang++", ".f90": "flang"}
EXACT = "-ffp-contract=off"
EARLY = "sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>"
SECONDS = 120


def run(directory: Path, *words: object) -> subprocess.CompletedProcess[str]:
    command = list(map(str, words))
    done = subprocess.run(command, cwd=directory, capture_output=True,
                          text=True, timeout=SECONDS)
    if done.returncode:
        sys.exit(f"{shlex.join(command)}\n{done.stderr}"
                 f"ended with status {done.returncode}")
    return done


def early_ir(directory: Path, program: Path) -> Path:
    """The program in SSA form, before any loop pass."""
    if program.suffix == ".ll":
        return program
    raw = (["-O0"] if program.suffix == ".f90"
           else ["-O2", "-Xclang", "-disable-llvm-passes"])
    run(directory, DRIVERS[program.suffix], *raw, EXACT, "-gline-tables-only",
        "-S", "-emit-llvm", program, "-o", "raw.ll")
    run(directory, "opt", f"-passes={EARLY}", "-S", "raw.ll", "-o", "early.ll")
    return directory / "early.ll"


def main(plugin: str, directory: Path, program: Path, flags: list[str]) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    driver = [DRIVERS[program.suffix], EXACT, "-w", "-lm"]
    run(directory, *driver, "-O0", program, "-o", "reference")

    if any(flag.startswith("-passes=") for flag in flags):
        remarks = run(
            directory, "opt", f"-load-pass-plugin={plugin}", "-nestfold-verify",
            "-pass-remarks=nestfold", "-pass-remarks-missed=nestfold", *flags,
            "-S", early_ir(directory, program), "-o", "rewritten.ll").stderr
        run(directory, *driver, "-O0", "rewritten.ll", "-o", "rewritten")
    else:
        verify = [] if program.suffix == ".f90" else [
            f"-fplugin={plugin}", "-mllvm", "-nestfold-verify"]
        remarks = run(
            directory, *driver, f"-fpass-plugin={plugin}", *verify,
            "-Rpass=nestfold", "-Rpass-missed=nestfold", *flags, program,
            "-o", "rewritten").stderr

    expected = run(directory, "./reference").stdout
    actual = run(directory, "./rewritten").stdout
    if not expected:
        sys.exit(f"{program} prints nothing, so there is nothing to compare")
    if actual != expected:
        sys.exit("".join(difflib.unified_diff(
            expected.splitlines(True), actual.splitlines(True), "-O0", "nestfold")))
    print(remarks + "same output")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]).resolve(), sys.argv[4:])
