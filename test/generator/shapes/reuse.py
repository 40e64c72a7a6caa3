"""Loops that load a value again, and loops in which it may have changed."""

from collections.abc import Callable
from contextlib import ExitStack

from expressions import INTEGERS, U8, reduction, shifted
from nest import Nest

MISSES = (
    "a store of another width", "a store into the window", "a rare store into the window",
    "a store to an unknown place", "a volatile load", "an atomic store", "a call that writes",
    "a call that reads", "a call that leaves", "an exit", "a load on one path",
    "a store on one path", "an inner loop that writes",
)

Element = Callable[[int], str]


def _interfere(nest: Nest, miss: str, at: Element, span: int) -> None:
    near, other = at(nest.rng.randint(0, span)), at(nest.rng.randint(0, span))
    rarely = f"if ({nest.test(other, rare=True)})"
    if miss == "a store of another width" and not nest.element.real:
        narrow = nest.pick("u8", "any16") if nest.element.bits > 16 else "u8"
        nest.line(f"(({narrow} *)&{near})[{nest.pick(0, int(nest.element.bits > 8))}] = 0;")
    elif miss == "a store to an unknown place":
        nest.line(f"(&{near})[{nest.array(U8)}[0] & 3] = {nest.mix(other)};")
    elif miss == "an atomic store" and nest.element in INTEGERS and nest.element.bits <= 32:
        nest.line(f"__atomic_store_n(&{near}, 1, __ATOMIC_SEQ_CST);")
    elif miss == "an inner loop that writes":
        with nest.loop("3", end=f"({nest.array(U8)}[0] & 3)") as k:
            nest.line(f"(&{near})[{k}] = {nest.mix(other)};")
    elif statement := {
        "a store into the window": f"{near} = {nest.mix(other)};",
        "a rare store into the window": f"{rarely} {near} = 1;",
        "a call that writes": f"{nest.pick('', rarely)} poke(&{near});",
        "a call that reads": f"watch(&{near});",
        "a call that leaves": f"leave_if({nest.test(at(0), rare=True)});",
        "an exit": f"if ({nest.test(at(0), rare=True)}) break;",
    }.get(miss):
        nest.line(statement)


def _load(nest: Nest, miss: str, elements: list[str], at: Element, span: int) -> list[str]:
    """Loads the elements one by one, with the near miss somewhere among them."""
    name, values = nest.element.name, []
    odd, place = nest.rng.randrange(len(elements)), nest.rng.randint(0, len(elements))
    for index, element in enumerate(elements):
        if index == place:
            _interfere(nest, miss, at, span)
        if index == odd and miss == "a volatile load":
            element = f"*(volatile {name} *)&{element}"
        if index == odd and miss == "a load on one path":
            element = f"{nest.test(at(0))} ? {element} : 1"
        values.append(nest.variable("x", name))
        nest.line(f"{values[-1]} = {element};")
    if place == len(elements):
        _interfere(nest, miss, at, span)
    return values


def _window(nest: Nest, miss: str) -> None:
    """Filters, recurrences and dynamic programs."""
    size, source = nest.size(), nest.array()
    target = source if nest.chance(0.45) else nest.array()
    span = nest.pick(1, 1, 2, 2, 3, 4, 7, 8, 9)
    scale, down = nest.pick(1, 1, 1, 2), nest.chance(0.2)
    taps = sorted({0, span, *(nest.rng.randint(0, span) for _ in range(nest.pick(0, 1, 3)))})
    weights = nest.array() if nest.chance(0.3) else None
    with ExitStack() as outer:
        row = above = ""
        if nest.chance(0.3):
            pitch = nest.stride(lambda given: given[size] * scale + span, padded=0.3)
            r = outer.enter_context(nest.loop(nest.size()))
            above, row = f"{r} * {pitch} + ", f"({r} + 1) * {pitch} + "
        with nest.loop(size, down=down) as i:
            column = i if scale == 1 else f"{scale} * {i}"

            def at(offset: int) -> str:
                return f"{source}[{row}{shifted(column, offset)}]"

            stored = nest.pick(0 if down else span, 0 if down else span, nest.pick(*taps))
            loaded = [at(tap) for tap in taps if target != source or tap != stored]
            if row and nest.chance(0.6):
                loaded += [f"{source}[{above}{shifted(column, tap)}]" for tap in (0, 1)]
            if weights:
                loaded += [f"{weights}[{tap}]" for tap in range(nest.pick(1, 2, 3))]
            if nest.chance(0.3):
                nest.rng.shuffle(loaded)
            values = _load(nest, miss, loaded, at, span)
            test = f"if ({nest.test(values[0])}) " if miss == "a store on one path" else ""
            nest.line(f"{test}{target}[{row}{shifted(column, stored)}] = {nest.mix(*values)};")
            if nest.chance(0.2):
                nest.keep(nest.pick(*values), nest.element.real)


def _rarely_changed(nest: Nest, miss: str) -> None:
    """A value that stays in place, unless a rare path or another pointer changes it."""
    size, data, state, total = nest.size(), nest.array(), nest.array(), nest.result("sum")
    with nest.loop(size) as i:
        def change() -> None:
            action = nest.pick(f"poke({state});", "note(1);", f"{state}[0] = {data}[{i}];",
                               f"{data}[{i} / 2] = 1;", f"{state}[{i} & 1] = 2;")
            nest.line(f"if ({nest.test(f'{data}[{i}]', rare=nest.chance(0.7))}) {action}")

        if nest.chance(0.3):
            change()
        values = _load(nest, miss, [f"{state}[0]", f"{data}[{i}]"],
                       lambda offset: nest.pick(f"{state}[{offset}]", f"{data}[{i}]"), 1)
        nest.line(nest.pick(reduction(nest.rng, nest.element).format(total, nest.mix(*values)),
                            f"{data}[{i}] = {nest.mix(*values)};",
                            f"{state}[0] = {nest.mix(*values)}; {data}[{i}] = {values[0]};"))
        for _ in range(nest.pick(0, 1, 1, 2)):
            change()
        if nest.chance(0.2):
            nest.line(f"if ({nest.test(values[1], rare=True)}) break;")


def _state(nest: Nest, miss: str) -> None:
    """Cells that every iteration updates, and that other code reads or writes now and then."""
    size, data, state = nest.size(), nest.array(), nest.array()
    cells = [f"{state}[{index}]" for index in range(nest.pick(1, 1, 2, 3))]
    places, table = nest.array(U8), nest.pick(state, data, nest.array())
    with nest.loop(size) as i:
        here, anywhere = f"{data}[{i}]", f"{table}[{places}[{i}] & 3]"

        def intrude() -> None:
            cell, rarely = nest.pick(*cells), f"if ({nest.test(here, rare=True)})"
            nest.line(nest.pick(
                f"{anywhere} = {nest.mix(here)};", f"{anywhere} = {nest.mix(cell)};",
                f"{here} = {nest.mix(cell)};", f"{rarely} {here} = {anywhere};",
                f"{rarely} watch(&{cell});", f"{rarely} poke(&{cell});",
                f"{rarely} {cell} = 1;", f"{rarely} leave_if({nest.test(cell)});",
                f"{rarely} break;"))

        for _ in range(nest.pick(0, 1)):
            intrude()
        values = _load(nest, miss, [*cells, here], lambda _: nest.pick(*cells), 0)
        for cell in cells:
            nest.line(f"{cell} = {nest.mix(values.pop(0), values[0])};")
        for _ in range(nest.pick(0, 1, 1, 2)):
            intrude()


def write(nest: Nest) -> None:
    if nest.chance(0.55):
        _window(nest, nest.near_miss("a sliding window", MISSES))
    elif nest.chance(0.5):
        _state(nest, nest.near_miss("state kept in memory", MISSES))
    else:
        _rarely_changed(nest, nest.near_miss("a value that rarely changes", MISSES))
