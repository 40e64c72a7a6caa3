"""From a seed to the commands that build and run its program."""

from pathlib import Path
from random import Random

import footprint
from programs import BATCH, REWRITES, aim_of, has_default_settings
from targets import CLANG, FLANG, LLVM, OPT, Command, Target

RUNTIME = Path(__file__).resolve().parent / "runtime"
RUNTIME_SOURCES = sorted(RUNTIME.glob("*.c"))


def _for_llvm(*options: str) -> list[str]:
    return [word for option in options for word in ("-mllvm", option)]


TRAPS = "signed-integer-overflow,shift,integer-divide-by-zero,float-cast-overflow,vla-bound,bounds"
REFERENCE = ["-O0", "-DREFERENCE", f"-fsanitize={TRAPS},kernel-address", "-fsanitize-trap=all",
             "-fno-sanitize-address-use-after-scope",
             *_for_llvm("-asan-instrumentation-with-call-threshold=0", "-asan-stack=0",
                        "-asan-globals=0", "-asan-opt-same-temp=0",
                        "-asan-recover", "-asan-kernel-mem-intrinsic-prefix")]
FORTRAN = [FLANG, "-w", "-ffp-contract=off"]

SSA = "sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>"
ROTATED = f"{SSA},loop-mssa(loop-rotate,licm)"
PREPARATIONS = (
    "function(sroa)",
    f"function({SSA})",
    f"function({ROTATED})",
    f"function({ROTATED},loop(indvars),gvn,simplifycfg)",
    "default<O1>",
)
"""Where in LLVM's pipeline a pass may meet a program."""
FORTRAN_RUNTIME = (("-l:libflang_rt.runtime.a",) if int(LLVM) >= 21
                   else (f"-L/usr/lib/llvm-{LLVM}/lib", "-lFortranRuntime", "-lFortranDecimal"))


def _passes(aim: str, rng: Random) -> str:
    count = f"nestfold-unroll<count={rng.choice([2, 2, 3, 4, 5, 8])}>"
    if aim in ("stencils", "idioms"):
        return rng.choice(["nestfold", "nestfold-schedule"])
    if aim == "lanes":
        return rng.choice(["nestfold", "nestfold-roll-for-vectorizer",
                           "nestfold-roll-for-scheduler,nestfold-schedule"])
    if aim not in REWRITES:
        return rng.choice(["nestfold", "nestfold", "nestfold-schedule", "nestfold-load-pre"])
    if aim == "round-trip":
        return f"{count},nestfold-reroll"
    if aim == "unroll":
        return rng.choice([count, count, "nestfold-unroll<full>"])
    if aim == "roll":
        return rng.choice(["nestfold-roll", "nestfold-roll<source>"])
    alone = {"tile": "nestfold-schedule"}.get(aim, f"nestfold-{aim}")
    if aim == "load-pre" and rng.random() < 0.3:
        alone += "<no-split-backedge-load-pre>"
    return rng.choice([alone, alone, f"require<memoryssa>,{alone}", "nestfold"])


class Recipe:
    """Builds programs, in the current directory, in the way that the seed's batch calls for.

    A build is named "rewritten" or "stock", and so are its source and its object.
    """

    def __init__(self, seed: int, target: Target, plugin: Path) -> None:
        rng = Random(seed // BATCH)
        self.aim, self.target, self.plugin = aim_of(seed, target), target, plugin
        self.language = {"classes": "cpp", "fortran": "f90"}.get(self.aim, "c")
        self.default = has_default_settings(seed, target)
        self.passes = _passes(self.aim, rng)
        # The last preparation unrolls too, which leaves no one copy to come back to.
        self.preparation = rng.choice(PREPARATIONS[:-1 if self.aim == "round-trip" else None])
        self.through_opt = rng.random() < 0.45 or self.aim in ("unroll", "round-trip")
        self.level = rng.choice(["-O1", "-O2", "-O2", "-O2", "-O3", "-O3", "-Os", "-Oz"])
        if self.aim == "roll":
            self.level = rng.choice(["-Os", "-Oz"])
        # The calls that tracing plants hinder later passes, so half of all runs do without.
        self.traced = rng.random() < 0.5 and self.aim != "round-trip"
        forced = self.traced or rng.random() < 0.8 or self.aim == "round-trip"
        self.options = ["-nestfold-trace"] * self.traced
        dialect = rng.choice(["", "", "", "-fno-strict-aliasing", "-fno-math-errno", "-g"])
        if self.default:
            self.through_opt, self.level, dialect = False, "-O2", ""
        else:
            self.options += ["-nestfold-verify", *["-nestfold-force"] * forced]
        if self.language == "f90":
            self.through_opt, dialect = False, ""
            self.level = self.level if self.level[-1].isdigit() else "-O2"
        self.compiler = [CLANG, *target.flags, "-w", "-ffp-contract=off", f"-I{RUNTIME}"]
        if self.language == "cpp":
            self.compiler += ["-Wno-narrowing", "-fno-rtti",
                              "-fexceptions" if target.is_host else "-fno-exceptions"]
        self.flags = [flag for flag in (rng.choice(target.processors), dialect) if flag]
        if target.has_threads:
            self.flags.append("-fopenmp")
            self.options.append("-nestfold-threads")
        elif not target.emulator and not self.default and rng.random() < 0.5:
            # On a wide processor, nothing else would run the versions for SSE2.
            self.options.append("-nestfold-dispatch=false")

    def reference(self) -> list[Command]:
        """The commands, whose objects are `reference.o` and for Fortran `callers.o`."""
        if self.language == "f90":
            return [[*self.compiler, "-DREFERENCE", "-c", "callers.c"],
                    [*FORTRAN, "-O0", "-c", "reference.f90"]]
        errno = [flag for flag in self.flags if "errno" in flag]
        return [[*self.compiler, *REFERENCE, *errno, "-c", f"rewritten.{self.language}",
                 "-o", "reference.o"]]

    def _compile(self, build: str) -> Command:
        front = FORTRAN if self.language == "f90" else self.compiler
        atomics = ["-DATOMICS"] * (self.aim == "atomics")
        return [*front, *self.flags, *atomics, "-c", f"{build}.{self.language}"]

    def prepare(self, build: str, *flags: str) -> list[Command]:
        raw = ["-O1"] if self.language == "f90" else [
            self.level if self.aim == "roll" else "-O2",
            "-Xclang", "-disable-llvm-passes", "-fno-discard-value-names"]
        return [[*self._compile(build), *flags, *raw, "-emit-llvm", "-o", "raw.bc"],
                [OPT, f"-passes={self.preparation}", "-S", "raw.bc", "-o",
                 "stock.ll" if build == "stock" else "before.ll"]]

    def opt(self, passes: str, output: str, *flags: str) -> Command:
        return [OPT, f"-load-pass-plugin={self.plugin}", *self.options, *flags,
                f"-passes={passes}", "-S", "before.ll", "-o", output]

    def build(self, build: str) -> list[Command]:
        stock, output = build == "stock", [*footprint.FLAGS, "-o", f"{build}.o"]
        if self.through_opt:
            # Optimising afterwards exposes flags and metadata that no longer hold.
            level = "-O2" if self.level in ("-O1", "-O3") or (
                self.aim == "roll" and self.level == "-Os") else "-O0"
            if self.aim == "roll":
                # FastISel calls a routine to divide by two, in the blocks that it happens to take.
                output += ["-mllvm", "-fast-isel=0"]
            ours = [self.opt(self.passes, "after.ll", "-pass-remarks-output=remarks.yaml")]
            return [*self.prepare(build), *([] if stock else ours),
                    [*self.compiler, level, "-c", "stock.ll" if stock else "after.ll", *output]]
        command = [*self._compile(build), self.level]
        if not stock:
            command += [f"-fpass-plugin={self.plugin}", "-foptimization-record-file=remarks.yaml",
                        "-foptimization-record-passes=nestfold", *_for_llvm(*self.options)]
            if LLVM != "22":
                forward = "-Xflang" if self.language == "f90" else "-Xclang"
                command += [forward, "-load", forward, str(self.plugin)]
        if self.language != "f90":
            return [[*command, *output]]
        # flang does not record the sizes of frames.
        return [[*command, "-emit-llvm", "-o", f"{build}.bc"],
                [*self.compiler, self.level, "-Xclang", "-disable-llvm-passes", "-c", f"{build}.bc",
                 *output]]

    def link(self, build: str, runtime: list[Path]) -> Command:
        extra = {"f90": ["callers.o", *FORTRAN_RUNTIME],
                 "cpp": ["-lstdc++"] * self.target.is_host}.get(self.language, [])
        return self.target.link("reference.o", f"{build}.o", *map(str, runtime), *extra,
                                "-Wl,--wrap=hand_over", output=build)
