"""From a seed to a C program."""

from collections.abc import Callable
from contextlib import ExitStack

from kernel import Kernel
from nest import Nest
from shapes import contraction, flatten, reroll, reuse, schedule, unroll

SHAPES: dict[str, Callable[[Nest], None]] = {
    "flatten": flatten.write,
    "reroll": reroll.write,
    "load-pre": reuse.write,
    "schedule": schedule.write,
    "tile": contraction.write,
    "unroll": unroll.write,
    "round-trip": unroll.write_plain,
}

BATCH = 10
"""So many seeds in a row have one aim and one recipe, and share a compiler run."""
ROTATION = ("flatten", "schedule", "reroll", "tile", "load-pre", "unroll",
            "flatten", "schedule", "reroll", "tile", "load-pre", "round-trip")


def aim_of(seed: int) -> str:
    return ROTATION[seed // BATCH % len(ROTATION)]


def program(seed: int) -> str:
    aim = aim_of(seed)
    kernel = Kernel(seed, large_inputs=seed % 2 if aim in ("schedule", "tile") else 0)
    rng, shapes = kernel.rng, [aim]
    # A second nest meets the analyses as the first rewrite left them.
    if aim != "round-trip" and rng.random() < 0.3:
        shapes.insert(rng.randrange(2), rng.choice([aim, aim, rng.choice(ROTATION)]))
    with ExitStack() as around:
        if aim != "round-trip" and rng.random() < 0.08:
            outer = Nest(kernel)
            around.enter_context(outer.loop("2", end=outer.number("passes", lambda given: 2)))
        for shape in shapes:
            nest = Nest(kernel)
            SHAPES[shape](nest)
            nest.finish()
    return kernel.source()
