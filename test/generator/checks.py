"""What is checked of a batch of programs.

A check returns their verdicts, or raises Failure if it cannot tell which one is at fault.
"""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from footprint import OPENMP, CallGraph, Footprint, listing
from programs import program
from recipes import Recipe
from workbench import Failure, Verdict, Workbench

Check = Callable[[Workbench, Recipe, list[int], list[Path]], list[Verdict]]

PASSED = re.compile(r"^--- !Passed\nPass: +nestfold-(\S+)\n(?:.*\n)*?Function: +(\S+)", re.M)


def _fired(bench: Workbench, function: str) -> set[str]:
    return {name for name, where in PASSED.findall(bench.read("remarks.yaml"))
            if re.fullmatch(function, where)}


def _stores(module: str, seed: int) -> int:
    return module.split(f"@kernel_{seed}(")[1].split("\n}")[0].count(" store ")


def _write(bench: Workbench, recipe: Recipe, seeds: list[int], build: str = "rewritten") -> None:
    programs = [program(seed, recipe.target) for seed in seeds]
    if recipe.language != "f90":
        bench.write(f"{build}.{recipe.language}",
                    "\n".join(each.source + each.caller for each in programs))
        return
    source = "\n".join(each.source for each in programs)
    bench.write(f"{build}.f90", source)
    if build == "rewritten":
        bench.write("reference.f90", source.replace("kernel_", "reference_"))
        bench.write("callers.c", "\n".join(each.caller for each in programs))


def _footprints(bench: Workbench, build: str, seeds: list[int]) -> dict[int, Footprint]:
    # LLVM 19 puts warnings about sections in the middle of the JSON.
    graph = CallGraph(bench.run(listing(f"{build}.o"), warnings=False))
    return {seed: graph.footprint(f"kernel_{seed}") for seed in seeds}


def _rows(bench: Workbench, recipe: Recipe, build: str, seeds: list[int],
          runtime: list[Path]) -> dict[int, Any]:
    """What runtime/compare.c says of each program."""
    bench.run(recipe.link(build, runtime))
    printed = bench.run([*recipe.target.emulator, f"./{build}", *map(str, seeds)], tolerated=1)
    rows = {row["seed"]: row for row in map(json.loads, re.findall(r"^\{.*", printed, re.M))}
    if len(rows) < len(seeds):
        raise Failure(f"{printed}./{build} ended early")
    return rows


def _verdict(bench: Workbench, recipe: Recipe, row: Any) -> Verdict:
    seed = row["seed"]
    fired = _fired(bench, rf".*_{seed}(_.*)?")
    verdict = Verdict(seed, recipe.aim, row.get("wrong", ""), default=recipe.default, fired=fired,
                      compared=row["compared"], discarded=row["discarded"],
                      ran=set(row["ran"]) if recipe.traced else None)
    if recipe.aim == "round-trip" and fired == {"unroll"}:
        raise Failure(f"kernel_{seed} was unrolled, but not rerolled")
    if recipe.aim == "round-trip" and fired >= {"unroll", "reroll"} and (
            _stores(bench.read("after.ll"), seed) == _stores(bench.read("before.ll"), seed)):
        fired.add("round-trip")
    return verdict


def results(bench: Workbench, recipe: Recipe, seeds: list[int],
            runtime: list[Path]) -> list[Verdict]:
    """Each program does what it does at -O0, and raises and needs no more than stock's build."""
    _write(bench, recipe, seeds)
    bench.run(*recipe.reference(), *recipe.build("rewritten"))
    needs = _footprints(bench, "rewritten", seeds)
    if recipe.target.has_threads:
        needs = {seed: replace(each, symbols=each.symbols - OPENMP) for seed, each in needs.items()}
    rows = _rows(bench, recipe, "rewritten", seeds, runtime)
    verdicts = {seed: _verdict(bench, recipe, rows[seed]) for seed in seeds}

    # Most programs are within the limits whatever stock does, and are spared that build.
    to_run = [seed for seed in seeds if rows[seed]["raised"] or verdicts[seed].failure]
    in_doubt = [seed for seed in seeds if seed in to_run or needs[seed].beyond(Footprint())]
    if in_doubt:
        _write(bench, recipe, in_doubt, "stock")
        bench.run(*recipe.build("stock"))
        stock_needs = _footprints(bench, "stock", in_doubt)
        stock_rows = _rows(bench, recipe, "stock", to_run, runtime) if to_run else {}
        for seed in in_doubt:
            verdict, stock = verdicts[seed], stock_rows.get(seed, {"raised": []})
            faults = [needs[seed].beyond(stock_needs[seed])]
            if "wrong" not in stock:
                # LLVM's own vector code raises flags, and a rewrite changes which inputs reach it.
                excused = {flag.split()[0] for flag in stock["raised"]}
                flags = [flag for flag in rows[seed]["raised"] if flag.split()[0] not in excused]
                faults = [verdict.failure, *faults, *(f"raises {flag}" for flag in flags[:1])]
            verdict.in_llvm = bool(verdict.failure) and not any(faults)
            verdict.failure = "; ".join(filter(None, faults)) or verdict.failure
    return list(verdicts.values())


def invariants(bench: Workbench, recipe: Recipe, seeds: list[int],
               runtime: list[Path]) -> list[Verdict]:
    """The code is the same from run to run and with and without -g, and keeps its locations."""
    _write(bench, recipe, seeds)
    passes = f"function({recipe.passes})"
    bench.run(*recipe.prepare("rewritten", "-g"),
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
    return [Verdict(seed, recipe.aim, compared=1, fired=_fired(bench, rf".*_{seed}(_.*)?"))
            for seed in seeds]


def csmith(bench: Workbench, recipe: Recipe, seeds: list[int],
           runtime: list[Path]) -> list[Verdict]:
    """Csmith's program for the seed prints the same as at -O0."""
    [seed] = seeds
    recipe.language = "c"
    recipe.compiler.append("-I/usr/include/csmith")
    recipe.options = ["-nestfold-verify", "-nestfold-force"]
    emulator, link = recipe.target.emulator, recipe.target.link

    def output(build: str) -> str:
        bench.run(*recipe.build(build), link(f"{build}.o", output=build))
        return bench.run([*emulator, f"./{build}"], seconds=10)

    bench.run(["csmith", "--seed", str(seed), "--max-funcs", "4", "--no-packed-struct",
               "--output", "rewritten.c"],
              ["cp", "rewritten.c", "stock.c"],
              [*recipe.compiler, "-O0", "-c", "stock.c", "-o", "reference.o"],
              link("reference.o", output="reference"))
    try:
        expected = bench.run([*emulator, "./reference"], seconds=1)
    except Failure:
        return [Verdict(seed, "csmith", discarded=1)]
    if (printed := output("rewritten")) != expected:
        return [Verdict(seed, "csmith", f"-O0 prints {expected.strip()}, not {printed.strip()}",
                        in_llvm=output("stock") != expected)]
    return [Verdict(seed, "csmith", compared=1, fired=_fired(bench, ".*"))]


CHECKS: dict[str, Check] = {"results": results, "invariants": invariants, "csmith": csmith}
