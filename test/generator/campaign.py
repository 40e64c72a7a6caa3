"""Runs a check on many batches, and narrows each failure down to its program."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from checks import Check
from programs import AIMS, REWRITES
from recipes import RUNTIME_SOURCES, Recipe
from targets import Target
from workbench import Failure, Verdict, Workbench

TRACES = ("pool", "dispatch", "threads", "unswitch")
ROWS = (*AIMS, "defaults", *TRACES)
"""What a run counts. For a rewrite that is its own path, and for the others any path."""


@dataclass
class Campaign:
    check: Check
    target: Target
    plugin: Path
    runtime: list[Path]
    failures: Path

    def _keep(self, bench: Workbench, verdict: Verdict) -> None:
        sources = dict(zip(map(str, self.runtime), map(str, RUNTIME_SOURCES)))
        bench.history = [[sources.get(word, word) for word in command] for command in bench.history]
        bench.keep(self.failures / str(verdict.seed), verdict.failure)

    def _narrow(self, bench: Workbench, verdict: Verdict) -> Verdict:
        """Fails a program alone, so that only its own files are kept."""
        [alone] = self.run([verdict.seed])
        if alone.failure:
            return alone
        verdict.failure = f"only as a batch: {verdict.failure}"
        self._keep(bench, verdict)
        return verdict

    def run(self, seeds: list[int]) -> list[Verdict]:
        recipe = Recipe(seeds[0], self.target, self.plugin)
        with TemporaryDirectory() as scratch:
            bench = Workbench(Path(scratch))
            try:
                verdicts = self.check(bench, recipe, seeds, self.runtime)
            except Failure as failure:
                verdicts = [Verdict(seeds[0], recipe.aim, str(failure))]
                if len(seeds) > 1:
                    alone = [verdict for seed in seeds for verdict in self.run([seed])]
                    if not any(verdict.failure for verdict in alone):
                        alone[0].failure = f"only as a batch: {failure}"
                        self._keep(bench, alone[0])
                    return alone
            if len(seeds) > 1:
                return [self._narrow(bench, verdict) if verdict.failure and not verdict.in_llvm
                        else verdict for verdict in verdicts]
            if verdicts[0].failure:
                self._keep(bench, verdicts[0])
            return verdicts


class Tally:
    def __init__(self) -> None:
        self.verdicts: list[Verdict] = []

    def _count(self, what: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for verdict in self.verdicts:
            aimed = verdict.default if what == "defaults" else verdict.aim == what
            if what not in (*REWRITES, *TRACES):
                fired, ran = aimed and bool(verdict.fired), aimed and bool(verdict.ran)
            else:
                fired, ran = what in verdict.fired, what in (verdict.ran or ())
            counts.update(fired=fired, ran=ran)
            if aimed:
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
        for what in ROWS:
            count = self._count(what)
            share = f"{count['hit']} of {count['traced']} ran" if count["traced"] else ""
            # These are reported in the remarks of nestfold-schedule.
            fired = "" if what in ("tile", "pool", "dispatch", "threads") else count["fired"]
            lines.append(f"{what:12}{count['aimed']:12}{fired:7}{count['ran']:6}  {share}".rstrip())
        lines.append(f"inputs: {sum(verdict.compared for verdict in self.verdicts)} compared, "
                     f"{sum(verdict.discarded for verdict in self.verdicts)} discarded")
        return "\n".join(lines)

    def outcomes(self) -> Counter[str]:
        return Counter("failed" if verdict.failure and not verdict.in_llvm
                       else "passed" if verdict.compared and not verdict.failure else "skipped"
                       for verdict in self.verdicts)
