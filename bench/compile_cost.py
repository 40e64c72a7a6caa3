"""What the plugin adds to the time and memory of compiling ordinary code."""

import os

from measure import CLANG, HERE, Settings, Table, cost_of, machine

FLAGS = ("-O2", "-march=native")


def measure(settings: Settings) -> None:
    table = Table("source", "stock, s", "time", "stock, MB", "memory")
    for source in settings.select((HERE.parent / "test" / "libraries").glob("*.c*")):
        stock = [CLANG, *FLAGS, "-w", "-c", str(source), "-o", os.devnull]
        ours = [*stock, *settings.builds()["nestfold"]]
        rounds = [(cost_of(stock), cost_of(ours)) for _ in range(settings.rounds)]
        seconds, memory = min(cost for cost, _ in rounds)
        our_seconds, our_memory = min(cost for _, cost in rounds)
        table.add(source.stem, f"{seconds:.2f}", f"{our_seconds / seconds:.3f}x",
                  f"{memory:.0f}", f"{our_memory / memory:.3f}x")
    table.save(settings.out / "compile.md",
               f"clang's processor time and peak memory at `{' '.join(FLAGS)}`: the best of "
               f"{settings.rounds} interleaved runs. {machine()}.")
