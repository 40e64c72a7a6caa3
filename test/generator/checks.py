"""What is checked of a batch of programs. A check raises Failure, or returns its verdicts."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from programs import program
from recipes import Recipe
from workbench import Failure, Verdict, Workbench

Check = Callable[[Workbench, Recipe, list[int], list[Path], bool], list[Verdict]]

PASSED = re.compile(r"^--- !Passed\nPass: +nestfold-(\S+)\n(?:.*\n)*?Function: +(\S+)", re.M)


def _fired(bench: Workbench, function: str) -> set[str]:
    return {name for name, where in PASSED.findall(bench.read("remarks.yaml"))
            if re.fullmatch(function, where)}


def _stores(module: str, seed: int) -> int:
    return module.split(f"@kernel_{seed}(")[1].split("\n}")[0].count(" store ")


def _write(bench: Workbench, seeds: list[int]) -> None:
    bench.write("all.c", "\n".join(map(program, seeds)))


def results(bench: Workbench, recipe: Recipe, seeds: list[int], runtime: list[Path],
            stock: bool) -> list[Verdict]:
    """Each program leaves the same memory and makes the same calls as at -O0."""
    _write(bench, seeds)
    printed = bench.run(recipe.reference(), *recipe.rewrite(stock), *recipe.run(runtime))
    verdicts = []
    for row in [] if stock else map(json.loads, printed.splitlines()):
        seed = row["seed"]
        fired = _fired(bench, f"kernel_{seed}")
        if recipe.aim == "round-trip" and fired == {"unroll"}:
            raise Failure(f"kernel_{seed} was unrolled, but not rerolled")
        if recipe.aim == "round-trip" and fired >= {"unroll", "reroll"} and (
                _stores(bench.read("after.ll"), seed) == _stores(bench.read("before.ll"), seed)):
            fired.add("round-trip")
        verdicts.append(Verdict(seed, recipe.aim, compared=row["compared"], fired=fired,
                                discarded=row["discarded"],
                                ran=set(row["ran"]) if recipe.traced else None))
    return verdicts


def invariants(bench: Workbench, recipe: Recipe, seeds: list[int], runtime: list[Path],
               stock: bool) -> list[Verdict]:
    """The code is the same from run to run and with and without -g, and keeps its locations."""
    _write(bench, seeds)
    passes = f"function({'verify' if stock else recipe.passes})"
    bench.run(*recipe.prepare("-g"),
              recipe.opt(passes, "after.ll", "-pass-remarks-output=remarks.yaml"),
              recipe.opt(passes, "again.ll"),
              ["cmp", "after.ll", "again.ll"],
              recipe.opt(f"{passes},strip", "with-g.ll"),
              recipe.opt(f"strip,{passes},strip", "without-g.ll"),
              ["diff", "with-g.ll", "without-g.ll"])
    report = bench.run(recipe.opt(f"strip,debugify,{passes},check-debugify", "debugified.ll"))
    # Arithmetic may be hoisted or shared, and then has no one line.
    lost = re.findall(r"^.*empty DebugLoc.*-- +(?:store|%\S+ = load|(?:%\S+ = )?call)\b.*$",
                      report, re.M)
    lost = [line for line in lost if not re.search(r"@llvm\.|@__nestfold_trace", line)]
    if lost or "CheckModuleDebugify: PASS" not in report:
        raise Failure("\n".join(lost) or report)
    return [Verdict(seed, recipe.aim, compared=1, fired=_fired(bench, f"kernel_{seed}"))
            for seed in seeds]


def csmith(bench: Workbench, recipe: Recipe, seeds: list[int], runtime: list[Path],
           stock: bool) -> list[Verdict]:
    """Csmith's program for the seed prints the same as at -O0."""
    [seed] = seeds
    recipe.compiler.append("-I/usr/include/csmith")
    recipe.options = ["-nestfold-verify", "-nestfold-force"]
    emulator, link = recipe.target.emulator, recipe.target.link
    bench.run(["csmith", "--seed", str(seed), "--max-funcs", "4", "--no-packed-struct",
               "--output", "all.c"],
              [*recipe.compiler, "-O0", "-c", "all.c", "-o", "reference.o"],
              link("reference.o", output="reference"), *recipe.rewrite(stock),
              link("rewritten.o", output="program"))
    try:
        expected = bench.run([*emulator, "./reference"], seconds=1)
    except Failure:
        return [Verdict(seed, "csmith", discarded=1)]
    if (printed := bench.run([*emulator, "./program"], seconds=10)) != expected:
        raise Failure(f"-O0 prints {expected}but nestfold's build prints {printed}")
    return [Verdict(seed, "csmith", compared=1, fired=set() if stock else _fired(bench, ".*"))]


CHECKS: dict[str, Check] = {"results": results, "invariants": invariants, "csmith": csmith}
