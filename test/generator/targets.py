"""The machines that programs are built for, and the element types that each has."""

import os
from dataclasses import dataclass, replace

from expressions import (BFLOAT, BIT_PRECISE, BOOL, CHAR, DOUBLE, FLOAT, HALF, LONG_DOUBLE, REALS,
                         VERY_WIDE, Element)

Command = list[str]

LLVM = os.environ.get("NESTFOLD_LLVM", "22")
CLANG, OPT = f"clang-{LLVM}", f"opt-{LLVM}"
FLANG = "flang-new-19" if LLVM == "19" else f"flang-{LLVM}"

ODD_INTEGERS = (BOOL, CHAR, *BIT_PRECISE)
ODD_REALS = (HALF, BFLOAT, LONG_DOUBLE)
# Debian's libgcc cannot round to __bf16, and its compiler-rt can only on the host.
BUILTINS = ("--rtlib=compiler-rt", "--unwindlib=libgcc")


@dataclass(frozen=True)
class Target:
    flags: tuple[str, ...]
    processors: tuple[str, ...]
    odd: tuple[Element, ...]
    """The unusual types that it computes with."""
    reals: tuple[Element, ...] = REALS
    copied: tuple[Element, ...] = (FLOAT, DOUBLE, HALF, BFLOAT)
    """The real types whose every bit survives an assignment."""
    emulator: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()

    @property
    def has_threads(self) -> bool:
        return "-fopenmp" in self.libraries

    @property
    def is_host(self) -> bool:
        return not self.flags

    def link(self, *inputs: str, output: str) -> Command:
        static = [] if self.is_host else ["-static"]
        return [CLANG, *self.flags, *static, "-fuse-ld=lld", *inputs, *self.libraries, "-lm",
                "-o", output]


TARGETS = {
    "host": Target((), ("", "-march=x86-64-v3", "-march=native"),
                   (*ODD_INTEGERS, *VERY_WIDE, *ODD_REALS, *ODD_REALS), libraries=BUILTINS),
    "i386": Target(("--target=i686-linux-gnu", "-msse2"), ("", "", "-mavx2"),
                   (*ODD_INTEGERS, HALF, LONG_DOUBLE), copied=(FLOAT, DOUBLE, HALF)),
    # The runtime has the x87 round each result as a float, so that spills change nothing.
    "x87": Target(("--target=i686-linux-gnu", "-mno-sse"), ("",), ODD_INTEGERS, (FLOAT,), ()),
    "aarch64": Target(("--target=aarch64-linux-gnu",), ("", "-mcpu=cortex-a72"),
                      (*ODD_INTEGERS, *VERY_WIDE, HALF, LONG_DOUBLE), emulator=("qemu-aarch64",)),
    "arm": Target(("--target=armv7-linux-gnueabihf",), ("", "-mfpu=neon", "-mthumb"), ODD_INTEGERS,
                  copied=(FLOAT, DOUBLE), emulator=("qemu-arm",)),
}
TARGETS |= {cpu.lower(): replace(TARGETS["host"], processors=("",),
                                 emulator=("qemu-x86_64", "-cpu", cpu))
            for cpu in ("qemu64", "Haswell")}
# Threads that spin while they wait would use up a run's time.
TARGETS |= {f"threads-{count}": replace(
    TARGETS["host"], libraries=(*BUILTINS, "-fopenmp"),
    emulator=("env", f"OMP_NUM_THREADS={count}", "KMP_BLOCKTIME=0")) for count in (1, 2, 7)}
