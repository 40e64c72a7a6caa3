"""Tests nestfold on generated programs. docs/testing.md describes the method."""

import argparse
import itertools
import os
import re
import sys
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory

from campaign import ROWS, Campaign, Tally
from checks import CHECKS
from programs import AIMS, BATCH, aim_of, has_default_settings, program
from recipes import RUNTIME_SOURCES
from targets import CLANG, TARGETS
from workbench import Verdict, Workbench


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="test/generator", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0, help="the first seed (default: 0)")
    add("--count", type=int, help="stop after so many programs (default: 1, without --seconds)")
    add("--seconds", type=float, help="start no batch after this time")
    add("--aim", choices=AIMS, action="append", help="take only the seeds that aim at this")
    add("--defaults", action="store_true", help="take only the seeds with default settings")
    add("--check", choices=CHECKS, default="results")
    add("--target", choices=TARGETS, default="host")
    add("--require", choices=ROWS, nargs="*", default=[], metavar="PATH",
        help=f"fail unless these paths ran: {', '.join(ROWS)}")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    add("--plugin", type=Path, default=Path("build/lib/libnestfold.so"))
    add("--failures", type=Path, default=Path("build/failures"), help="where failures are kept")
    add("--print", action="store_true", help="print the first seed's program, and stop")
    options = parser.parse_args()
    if options.seed < 0 or options.jobs < 1 or (options.count is not None and options.count < 1):
        parser.error("--seed must be at least 0, and --count and --jobs at least 1")
    if options.aim and not any(
            aim_of(seed, TARGETS[options.target]) in options.aim
            and (not options.defaults or has_default_settings(seed, TARGETS[options.target]))
            for seed in range(0, 10_000, BATCH)):
        parser.error("no seed has such an aim with this target and these settings")
    if not options.print and not options.plugin.is_file():
        parser.error(f"there is no plugin at {options.plugin}")
    return options


def batches(options: argparse.Namespace) -> Iterator[list[int]]:
    deadline = time.monotonic() + (options.seconds or float("inf"))
    target = TARGETS[options.target]
    seeds = (seed for seed in itertools.count(options.seed)
             if (not options.aim or aim_of(seed, target) in options.aim)
             and (not options.defaults or has_default_settings(seed, target)))
    chosen: Iterator[int] = itertools.islice(
        seeds, options.count or (None if options.seconds else 1))
    size: int = 1 if options.check == "csmith" else BATCH
    for _, batch in itertools.groupby(chosen, lambda seed: seed // size):
        if time.monotonic() > deadline:
            return
        yield list(batch)


def verdicts(campaign: Campaign, options: argparse.Namespace) -> Iterator[Verdict]:
    waiting = batches(options)
    with ThreadPoolExecutor(options.jobs) as pool:
        running: set[Future[list[Verdict]]] = set()
        while running := running | {pool.submit(campaign.run, batch) for batch in
                                    itertools.islice(waiting, options.jobs - len(running))}:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for future in done:
                yield from future.result()


def describe(verdict: Verdict, failures: Path) -> str:
    telling = re.search(r"(Assertion|error|ERROR|WARNING).*", verdict.failure)
    cause = telling[0] if telling else verdict.failure.splitlines()[0]
    name = f"seed {verdict.seed} ({verdict.aim}{', default settings' * verdict.default})"
    if verdict.in_llvm:
        return f"{name} fails without nestfold too: {cause[:200]}"
    return f"{name} FAILED: {cause[:200]}\n  {failures / str(verdict.seed) / 'repeat.sh'}"


def main() -> int:
    options = parse_arguments()
    target, tally = TARGETS[options.target], Tally()
    if options.print:
        chosen = program(options.seed, target)
        print(chosen.source + chosen.caller, end="")
        return 0
    with TemporaryDirectory() as scratch:
        Workbench(Path(scratch)).run(
            [CLANG, *target.flags, "-O2", "-c", *map(str, RUNTIME_SOURCES)])
        runtime = [Path(scratch, source.with_suffix(".o").name) for source in RUNTIME_SOURCES]
        campaign = Campaign(CHECKS[options.check], target, options.plugin.resolve(), runtime,
                            options.failures)
        for verdict in verdicts(campaign, options):
            tally.verdicts.append(verdict)
            if verdict.failure:
                print(describe(verdict, options.failures), flush=True)
            if len(tally.verdicts) % 500 == 0:
                print(f"{len(tally.verdicts)} programs so far", flush=True)
    print(tally.table())
    idle = [what for what in options.require if tally.shortfall(what)]
    for what in idle:
        print(f"FAILED: {what} {tally.shortfall(what)}")
    outcomes = tally.outcomes()
    print(f"{options.check}-{options.target}: {outcomes['passed']} passed, "
          f"{outcomes['failed']} failed, {outcomes['skipped']} skipped")
    return int(bool(idle or outcomes["failed"] or not outcomes["passed"]))


if __name__ == "__main__":
    sys.exit(main())
