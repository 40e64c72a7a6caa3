"""How lit finds and runs the tests. docs/testing.md lists the substitutions."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import lit.formats

config = globals()["config"]

tests = Path(__file__).resolve().parent
build = Path(config.build_root)
llvm = Path(config.llvm_tools)
plugin = build / "lib" / "libnestfold.so"

config.name = "nestfold"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".ll", ".c", ".cpp", ".f90", ".test"]
config.excludes = ["Inputs", "unit", "generator"]
config.test_source_root = str(tests)
config.test_exec_root = str(build / "test")
# conda-forge keeps FileCheck and its like in libexec.
tools = [str(llvm), str(llvm.parent / "libexec" / "llvm"), str(build / "test" / "bin")]
config.environment["PATH"] = os.pathsep.join([*tools, os.environ["PATH"]])
config.available_features.update(
    f"llvm-{major}-or-later" for major in range(20, config.llvm_version + 1))
config.environment["NESTFOLD_LLVM"] = str(config.llvm_version)
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
if globals()["lit_config"].params.get("slow"):
    config.available_features.add("slow")


def output_of(*words: object) -> str:
    """What a tool prints, or nothing if it is missing or fails."""
    try:
        return subprocess.check_output(
            list(map(str, words)), text=True, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return ""


# The tests run the toolchain itself, since rustup needs the user's home.
version = re.search(r"version (\d+\.\d+\.)", output_of(llvm / "opt", "--version"))
if version and f"LLVM version: {version[1]}" in output_of("rustc", "-vV"):
    rust = Path(output_of("rustc", "--print", "sysroot").strip(), "bin")
    config.environment["PATH"] = os.pathsep.join([*tools, str(rust), os.environ["PATH"]])
    config.available_features.add("rust")
if shutil.which("flang", path=os.pathsep.join(tools)):
    config.available_features.add("flang")
if output_of("perf", "record", "-N", "-e", "cpu-clock:u", "-o", os.devnull, "echo"):
    config.available_features.add("perf")
# Plans differ between processors, so a test that expects one names its target.
if "__AVX2__" in output_of(llvm / "clang", "-march=native", "-dM", "-E", "-xc", os.devnull):
    config.available_features.add("avx2")


def command(*words: object) -> str:
    return shlex.join(map(str, words))


def load(forward: str) -> list[str]:
    """Before LLVM 22, a compiler knows the plugin's options only after -load."""
    early = [forward, "-load", forward, str(plugin)] if config.llvm_version < 22 else []
    return [f"-fpass-plugin={plugin}", *early]


package = f"nestfold-{config.llvm_version}".removesuffix("-22")
verify = "-nestfold-verify"
same_output = tests / "support" / "same_output.py"

# lit replaces these in order, and before its own %s and %t.
config.substitutions += [
    ("%same-output",
     command(sys.executable, same_output, plugin) + " %t.same-output"),
    ("%opt", command("opt", f"-load-pass-plugin={plugin}", verify)),
    ("%clangxx", command("clang++", *load("-Xclang"), "-Xclang", "-mllvm", "-Xclang", verify)),
    ("%clang", command("clang", *load("-Xclang"), "-Xclang", "-mllvm", "-Xclang", verify)),
    ("%flang", command("flang", *load("-Xflang")) + " -module-dir $(dirname %t)"),
    ("%lli", "lli"),
    ("%package", package),
    ("%home", "." if package == "nestfold" else f"lib/{package}"),
    ("%major", str(config.llvm_version)),
    ("%plugin", command(plugin)),
    ("%nestfold", command(build / "bin" / "nestfold")),
    ("%python", command(sys.executable)),
    ("%root", command(tests.parent)),
    ("%build", command(build)),
]
