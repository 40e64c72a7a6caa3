"""From a seed to a program."""

from collections.abc import Callable
from contextlib import ExitStack
from random import Random

from kernel import Kernel, Program
from nest import Nest
from shapes import (classes, contraction, copies, elimination, flatten, fortran, idioms, lanes,
                    records, reroll, reuse, schedule, stencils, storage, straight, unroll, variants)
from targets import Target

REWRITES: dict[str, Callable[[Nest], None]] = {
    "flatten": flatten.write,
    "reroll": reroll.write,
    "roll": straight.write,
    "load-pre": reuse.write,
    "schedule": schedule.write,
    "tile": contraction.write,
    "delay": elimination.write,
    "unroll": unroll.write,
    "round-trip": unroll.write_plain,
}
"""Shapes that aim at one rewrite."""
HAZARDS: dict[str, Callable[[Nest], None]] = {
    "records": records.write,
    "copies": copies.write,
    "retyping": storage.write_retyped,
    "scratch": storage.write_scratch,
    "odd-types": variants.write_odd_types,
    "atomics": variants.write_atomics,
    "classes": classes.write,
    "stencils": stencils.write,
    "idioms": idioms.write,
    "lanes": lanes.write,
}
"""Shapes that aim at a kind of program, which every rewrite must respect."""
SHAPES = REWRITES | HAZARDS
AIMS = (*SHAPES, "fortran")

BATCH = 10
"""So many seeds in a row have one aim and one recipe, and share a compiler run."""
ROTATION = ("flatten", "schedule", "reroll", "tile", "load-pre", "unroll",
            "records", "copies", "retyping", "scratch",
            "flatten", "schedule", "reroll", "tile", "load-pre", "round-trip",
            "odd-types", "atomics", "classes", "fortran", "roll", "stencils", "idioms", "lanes",
            "delay")


def aim_of(seed: int, target: Target) -> str:
    aim = ROTATION[seed // BATCH % len(ROTATION)]
    # Debian has Fortran's library for the host alone.
    return "records" if aim == "fortran" and not target.is_host else aim


def has_default_settings(seed: int, target: Target) -> bool:
    """Whether the seed is built as a user would: at -O2, with the cost model and its guards."""
    return (aim_of(seed, target) not in ("unroll", "round-trip", "roll")
            and Random(f"settings {seed // BATCH}").random() < 0.35)


def program(seed: int, target: Target) -> Program:
    aim = aim_of(seed, target)
    large = 3 if aim in ("retyping", "idioms", "delay") else int(
        has_default_settings(seed, target)
        or (aim in ("schedule", "tile", "stencils") and seed % 2 == 1))
    kernel = Kernel(seed, target, large_inputs=large, is_method=aim == "classes")
    if aim == "fortran":
        return fortran.program(kernel)
    rng, shapes = kernel.rng, [aim]
    plain = aim in REWRITES and aim != "round-trip"
    # A second nest meets the analyses as the first rewrite left them.
    if plain and rng.random() < 0.3:
        shapes.insert(rng.randrange(2), rng.choice([aim, aim, rng.choice(list(REWRITES))]))
    with ExitStack() as around:
        if plain and rng.random() < 0.08:
            outer = Nest(kernel)
            around.enter_context(outer.loop("2", end=outer.number("passes", lambda given: 2)))
        for shape in shapes:
            nest = Nest(kernel)
            SHAPES[shape](nest)
            nest.finish()
    return Program(kernel.source(), kernel.caller())
