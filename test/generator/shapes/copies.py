"""Loops that only move elements, so signalling NaNs and subnormals must keep every bit."""

from dataclasses import replace

from expressions import shifted
from matrix import Matrix
from nest import Nest
from shapes.records import struct

MISSES = ("a condition", "one array", "a call that reads", "a call that writes", "a memcpy")


def _moves(nest: Nest, miss: str, places: list[str], outputs: list[str], counter: str) -> None:
    """Takes values from the places, and puts them back elsewhere and into the outputs."""
    held = nest.variable("held", nest.element.name, "{}")
    lines = [f"{output} = {nest.pick(held, *places)};" for output in outputs]
    for _ in range(nest.pick(1, 2, 3) if len(places) > 1 else 0):
        source, target = sorted(nest.rng.sample(places, 2), key=places.index,
                                reverse=nest.chance(0.2))
        lines.append(f"{target} = {nest.pick(source, held)};")
    nest.rng.shuffle(lines)
    if miss == "a condition":
        lines[0] = f"if ({counter} % 5 != 2) {lines[0]}"
    place = nest.pick(*places)
    lines.insert(nest.rng.randint(0, len(lines)), {
        "a call that reads": f"watch(&{place});",
        "a call that writes": f"if (({counter} & 15) == 3) poke(&{place});",
        "a memcpy": f"copy(&{outputs[0]}, &{place}, sizeof {place});"}.get(miss, ""))
    lines.insert(nest.pick(0, 0, 0, len(lines)), f"{held} = {places[0]};")
    for line in filter(None, lines):
        nest.line(line)


def _delay_line(nest: Nest, miss: str) -> None:
    line = nest.array()
    out = line if miss == "one array" else nest.array()
    with nest.loop(nest.size(), down=nest.chance(0.15)) as i:
        places = [f"{line}[{shifted(i, tap)}]" for tap in range(nest.pick(2, 3, 4, 4))]
        _moves(nest, miss, places, [f"{out}[{i}]"], i)


def _planes(nest: Nest, miss: str) -> None:
    """Copies and transposes."""
    rows, columns = nest.size(), nest.size()
    order = nest.pick(1, -1)
    source = Matrix(nest, [[rows], [columns]])
    target = source if miss == "one array" else Matrix(nest, [[rows], [columns]][::order])
    sizes = [rows, columns][::(walk := nest.pick(1, -1))]
    with nest.loop(sizes[0]) as outer, nest.loop(sizes[1]) as inner:
        i, j = [outer, inner][::walk]
        places = [source[[i, shifted(j, tap)]] for tap in range(nest.pick(1, 1, 1, 2))]
        _moves(nest, miss, places, [target[[i, j][::order]]], inner)


def _unrolled(nest: Nest, miss: str) -> None:
    source, factor = nest.array(), nest.pick(2, 3, 4, 8)
    target = source if miss == "one array" else nest.array()
    distance = nest.pick(0, 0, 1)
    with nest.loop(nest.size(), step=factor) as i:
        for copy in range(factor):
            to, start = f"{target}[{shifted(i, copy + distance)}]", f"{source}[{shifted(i, copy)}]"
            if copy == 1 and miss not in ("", "one array"):
                _moves(nest, miss, [start], [to], i)
            else:
                nest.line(f"{to} = {start};")


def write(nest: Nest) -> None:
    fragile = [replace(real, contents="FRAGILE") for real in nest.target.copied]
    nest.element = struct(nest).element if nest.chance(0.25) else nest.pick(
        *fragile * 6, *nest.target.odd)
    miss = nest.near_miss(f"copies of {nest.element.name}", MISSES)
    nest.pick(_delay_line, _delay_line, _planes, _planes, _unrolled)(nest, miss)
