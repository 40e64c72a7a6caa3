"""How lit finds and runs the tests. docs/testing.md lists the substitutions."""

import os
import shlex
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
config.environment["PATH"] = os.pathsep.join([str(llvm), os.environ["PATH"]])
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
if globals()["lit_config"].params.get("slow"):
    config.available_features.add("slow")


def command(*words: object) -> str:
    return shlex.join(map(str, words))


load = f"-fpass-plugin={plugin}"
verify = "-nestfold-verify"
same_output = tests / "support" / "same_output.py"

# lit replaces these in order, and before its own %s and %t.
config.substitutions += [
    ("%same-output",
     command(sys.executable, same_output, plugin) + " %t.same-output"),
    ("%opt", command("opt", f"-load-pass-plugin={plugin}", verify)),
    ("%clangxx", command("clang++", load, "-Xclang", "-mllvm", "-Xclang", verify)),
    ("%clang", command("clang", load, "-Xclang", "-mllvm", "-Xclang", verify)),
    ("%flang", command("flang", load) + " -module-dir $(dirname %t)"),
    ("%lli", "lli"),
    ("%plugin", command(plugin)),
    ("%nestfold", command(build / "bin" / "nestfold")),
    ("%python", command(sys.executable)),
    ("%root", command(tests.parent)),
    ("%build", command(build)),
]
