"""Statements that store side by side, as the lanes of a vector would."""

from contextlib import ExitStack

from expressions import formula
from nest import Nest

MISSES = ("a neighbour that was just stored", "a stray store", "a stray call", "a load that leads",
          "a value that escapes", "another index")


def write(nest: Nest) -> None:
    accumulates = nest.chance(0.35)
    miss = nest.near_miss("a row of sums" if accumulates else "rows side by side", MISSES)
    count = nest.pick(4, 8, 8, 8, 10, 12, 16, 16, 16, 24, 32)
    outs = [nest.array() for _ in range(nest.pick(1, 1, 1, 2))]
    arrays = [nest.array(), nest.pick(*outs, nest.array())]
    with ExitStack() as around:
        out_row = in_row = factor = "0"
        if accumulates or nest.chance(0.5):
            if accumulates and nest.chance(0.6):
                out_row = f"{around.enter_context(nest.loop(nest.size()))} * {count}"
            factor = around.enter_context(nest.loop(nest.size()))
            in_row = f"{factor} * {nest.stride(lambda given: count, padded=0.6)}"
            out_row = out_row if accumulates else nest.pick(in_row, f"{factor} * {count}")
        places = nest.pick(*[["{k}"] * 2] * 4, ["{k}", "{k} + 1"], ["{k}", f"{count} - {{k}}"],
                           ["{k} + 3", "{k}"], ["{k}", "2"])
        sources = [f"{array}[{in_row} + {place}]" for array, place in zip(arrays, places)]
        sources.append(nest.pick(f"{nest.array()}[{factor}]", f"({nest.element.name})({{k}} + 1)"))
        if miss == "a neighbour that was just stored":
            sources[0] = f"{outs[0]}[{out_row} + {{k}}]"
        formulas = [formula(nest.rng, nest.element, 3) for _ in outs]
        commute = nest.rng if nest.chance(0.2) else None
        copies = [[f"{out}[{out_row} + {k + 1}] {'+' * accumulates}= "
                   f"{compute.on([source.format(k=k) for source in sources], commute)};"
                   for out, compute in zip(outs, formulas)] for k in range(count)]
        if nest.chance(0.15):
            copies.reverse()
        _spoil(nest, miss, copies, sources[1])
        for lines in copies:
            nest.line(" ".join(lines))


def _spoil(nest: Nest, miss: str, copies: list[list[str]], source: str) -> None:
    k = nest.rng.randrange(len(copies))
    odd, cell = copies[k], source.format(k=k)
    if miss == "a stray store":
        odd.append(f"{nest.pick(*nest.arrays)}[2] = 1;")
    elif miss == "a stray call":
        odd.append(f"poke(&{nest.arrays[0]}[1]);")
    elif miss == "a load that leads":
        early = nest.variable("early", nest.element.name)
        nest.line(f"{early} = {cell};")
        odd[0] = odd[0].replace(cell, early)
    elif miss == "a value that escapes":
        odd.insert(nest.rng.randint(0, 1), f"{nest.result('seen')} = {cell};")
    elif miss == "another index":
        odd[0] = odd[0].replace("[", "[1 + ", 1)
