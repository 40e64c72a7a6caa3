"""Runs a check on many batches, and narrows each failure down to its program."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from checks import Check
from programs import SHAPES
from recipes import RUNTIME_SOURCES, Recipe, Target
from workbench import Failure, Verdict, Workbench


@dataclass
class Campaign:
    check: Check
    target: Target
    plugin: Path
    runtime: list[Path]
    failures: Path

    def _attempt(self, bench: Workbench, seeds: list[int], stock: bool = False) -> list[Verdict]:
        recipe = Recipe(seeds[0], self.target, self.plugin)
        return self.check(bench, recipe, seeds, self.runtime, stock)

    def _fails_without_us(self, seed: int) -> bool:
        with TemporaryDirectory() as scratch:
            try:
                self._attempt(Workbench(Path(scratch)), [seed], stock=True)
            except Failure as failure:
                # A program that does not even build is the generator's fault.
                return "./program" in str(failure) or "-O0 prints" in str(failure) or (
                    '"wrong"' in str(failure))
        return False

    def _keep(self, bench: Workbench, seeds: list[int], failure: str) -> Verdict:
        sources = dict(zip(map(str, self.runtime), map(str, RUNTIME_SOURCES)))
        bench.history = [[sources.get(word, word) for word in command] for command in bench.history]
        bench.keep(self.failures / str(seeds[0]), failure)
        return Verdict(seeds[0], Recipe(seeds[0], self.target, self.plugin).aim, failure,
                       in_llvm=len(seeds) == 1 and self._fails_without_us(seeds[0]))

    def run(self, seeds: list[int]) -> list[Verdict]:
        with TemporaryDirectory() as scratch:
            bench = Workbench(Path(scratch))
            try:
                return self._attempt(bench, seeds)
            except Failure as failure:
                if len(seeds) == 1:
                    return [self._keep(bench, seeds, str(failure))]
                verdicts = [verdict for seed in seeds for verdict in self.run([seed])]
                if not any(verdict.failure for verdict in verdicts):
                    verdicts[0] = self._keep(bench, seeds, f"only as a batch: {failure}")
                return verdicts


class Tally:
    def __init__(self) -> None:
        self.verdicts: list[Verdict] = []

    def _count(self, what: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for verdict in self.verdicts:
            ran = what in (verdict.ran or ())
            counts.update(fired=what in verdict.fired, ran=ran)
            if verdict.aim == what:
                counts.update(aimed=1, traced=verdict.ran is not None, hit=ran)
        return counts

    def shortfall(self, what: str) -> str:
        """Why the run says too little about a rewrite, if it does."""
        count = self._count(what)
        if what == "round-trip":
            return "" if count["fired"] else "never fired"
        if not count["ran"]:
            return "never ran"
        if what == "schedule" and 3 * count["hit"] < count["traced"]:
            return "ran in under a third of the programs that aim at it"
        return ""

    def table(self) -> str:
        lines = ["programs     aimed at it  fired   ran  of those aimed and traced"]
        for what in SHAPES:
            count = self._count(what)
            share = f"{count['hit']} of {count['traced']} ran" if count["traced"] else ""
            # Tiling is reported in the remarks of nestfold-schedule.
            fired = "" if what == "tile" else count["fired"]
            lines.append(f"{what:12}{count['aimed']:12}{fired:7}{count['ran']:6}  {share}".rstrip())
        if allocating := self._count("heap")["ran"]:
            lines.append(f"{allocating} programs allocated, and were also run with that failing")
        lines.append(f"inputs: {sum(verdict.compared for verdict in self.verdicts)} compared, "
                     f"{sum(verdict.discarded for verdict in self.verdicts)} discarded")
        return "\n".join(lines)

    def outcomes(self) -> Counter[str]:
        return Counter("failed" if verdict.failure and not verdict.in_llvm
                       else "passed" if verdict.compared else "skipped"
                       for verdict in self.verdicts)
