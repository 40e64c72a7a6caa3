"""From a seed to the commands that build and run its program."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

from programs import BATCH, aim_of

Command = list[str]

RUNTIME = Path(__file__).resolve().parent / "runtime"
RUNTIME_SOURCES = sorted(RUNTIME.glob("*.c"))
WRAP_HEAP = "-Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=free"


@dataclass(frozen=True)
class Target:
    flags: tuple[str, ...]
    processors: tuple[str, ...]
    emulator: tuple[str, ...] = ()

    def link(self, *inputs: str, output: str) -> Command:
        static = ["-static"] if self.emulator else []
        return ["clang-22", *self.flags, *static, "-fuse-ld=lld", *inputs, "-lm", "-o", output]


TARGETS = {
    "host": Target((), ("", "-march=x86-64-v3", "-march=native")),
    "aarch64": Target(("--target=aarch64-linux-gnu",), ("", "-mcpu=cortex-a72"), ("qemu-aarch64",)),
    "arm": Target(("--target=armv7-linux-gnueabihf",), ("", "-mfpu=neon", "-mthumb"),
                  ("qemu-arm",)),
}

TRAPS = "signed-integer-overflow,shift,integer-divide-by-zero,float-cast-overflow,vla-bound,bounds"
REFERENCE = ["-O0", "-DREFERENCE", f"-fsanitize={TRAPS}", "-fsanitize-trap=all",
             "-fsanitize-coverage=func,trace-pc,trace-loads,trace-stores"]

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


def _passes(aim: str, rng: Random) -> str:
    count = f"nestfold-unroll<count={rng.choice([2, 2, 3, 4, 5, 8])}>"
    if aim == "round-trip":
        return f"{count},nestfold-reroll"
    if aim == "unroll":
        return rng.choice([count, count, "nestfold-unroll<full>"])
    alone = {"tile": "nestfold-schedule"}.get(aim, f"nestfold-{aim}")
    if aim == "load-pre" and rng.random() < 0.3:
        alone += "<no-split-backedge-load-pre>"
    return rng.choice([alone, alone, f"require<memoryssa>,{alone}", "nestfold"])


class Recipe:
    """Builds `all.c`, in the current directory, in the way that the seed's batch calls for."""

    def __init__(self, seed: int, target: Target, plugin: Path) -> None:
        rng = Random(seed // BATCH)
        self.aim, self.target, self.plugin = aim_of(seed), target, plugin
        self.passes = _passes(self.aim, rng)
        # The last preparation unrolls too, which leaves no one copy to come back to.
        self.preparation = rng.choice(PREPARATIONS[:-1 if self.aim == "round-trip" else None])
        self.through_opt = rng.random() < 0.35 or self.aim in ("unroll", "round-trip")
        self.level = rng.choice(["-O1", "-O2", "-O2", "-O2", "-O2", "-O3", "-O3", "-Os", "-Oz"])
        # The calls that tracing plants hinder later passes, so half of all runs do without.
        self.traced = rng.random() < 0.5 and self.aim != "round-trip"
        self.options = ["-nestfold-verify", *["-nestfold-trace"] * self.traced,
                        *["-nestfold-force"] * (self.traced or rng.random() < 0.7
                                                or self.aim == "round-trip")]
        language = rng.choice(["", "", "", "-fno-strict-aliasing", "-fno-math-errno", "-g"])
        self.compiler = ["clang-22", *target.flags, "-w", "-ffp-contract=off", f"-I{RUNTIME}"]
        self.flags = [flag for flag in (rng.choice(target.processors), language) if flag]

    def reference(self) -> Command:
        errno = [flag for flag in self.flags if "errno" in flag]
        return [*self.compiler, *REFERENCE, *errno, "-c", "all.c", "-o", "reference.o"]

    def prepare(self, *flags: str) -> list[Command]:
        return [[*self.compiler, *self.flags, *flags, "-O2", "-Xclang", "-disable-llvm-passes",
                 "-fno-discard-value-names", "-c", "-emit-llvm", "all.c", "-o", "raw.bc"],
                ["opt-22", f"-passes={self.preparation}", "-S", "raw.bc", "-o", "before.ll"]]

    def opt(self, passes: str, output: str, *flags: str) -> Command:
        return ["opt-22", f"-load-pass-plugin={self.plugin}", *self.options, *flags,
                f"-passes={passes}", "-S", "before.ll", "-o", output]

    def rewrite(self, stock: bool = False) -> list[Command]:
        """With `stock`, the same steps without nestfold."""
        if not self.through_opt:
            ours = [f"-fpass-plugin={self.plugin}", "-foptimization-record-file=remarks.yaml",
                    "-foptimization-record-passes=nestfold"]
            ours += [word for option in self.options for word in ("-mllvm", option)]
            return [[*self.compiler, *self.flags, self.level, *([] if stock else ours),
                     "-c", "all.c", "-o", "rewritten.o"]]
        # Optimising afterwards exposes flags and metadata that no longer hold.
        level = "-O2" if self.level in ("-O1", "-O3") else "-O0"
        return [*self.prepare(),
                self.opt("verify" if stock else self.passes, "after.ll",
                         "-pass-remarks-output=remarks.yaml"),
                [*self.compiler, level, "-c", "after.ll", "-o", "rewritten.o"]]

    def run(self, runtime: list[Path]) -> list[Command]:
        objects = ["reference.o", "rewritten.o", *map(str, runtime), WRAP_HEAP]
        return [self.target.link(*objects, output="program"), [*self.target.emulator, "./program"]]
