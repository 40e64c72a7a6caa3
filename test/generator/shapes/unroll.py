"""Loops with every kind of trip count and exit, and plain ones for the round trip."""

from contextlib import AbstractContextManager

from expressions import reduction
from nest import Nest


def _wrapping(nest: Nest, size: str) -> tuple[AbstractContextManager[None], str]:
    """A counter that passes the end of its type. With eight bits, it may run 256 times."""
    ctype, top = nest.pick(("u8", 2**8), ("u8", 2**8), ("u16", 2**16), ("u32", 2**32), ("u64", 0))
    i = nest.variable("w", ctype)
    back = nest.number("back", lambda given: given.rng.choice([0, 1, 2, 5, 40]))
    start = f"({ctype})({top}ull - {back})"
    end = f"({ctype})({start} + MAX({size}, 0))"
    if ctype == "u8":
        loop = nest.repeated("256", f"{i} = {start}; do", f"}} while (++{i} != {end});")
    else:
        loop = nest.repeated(size, f"for ({i} = {start}; {i} != {end}; {i}++)")
    return loop, f"({ctype})({i} - {start})"


def _statement(nest: Nest, arrays: list[str], total: str, counters: list[str]) -> None:
    def element() -> str:
        chosen = nest.rng.sample(counters, min(2, len(counters)))
        return f"{nest.pick(*arrays)}[{' + '.join(chosen)}]"

    store = f"{element()} = {nest.mix(element(), nest.pick(total, element()))};"
    nest.line(nest.pick(
        store, store, reduction(nest.rng, nest.element).format(total, element()),
        f"if ({nest.test(element())}) {store} else {total} = {element()};",
        f"if ({nest.test(element(), rare=True)}) break;",
        f"if ({nest.test(element(), rare=True)}) {{ {total} = {element()}; {nest.leave()} }}",
        f"switch ({counters[-1]} & 3) {{ case 0: {store} case 2: note(2); break; }}",
        nest.note(total)))


def _loop(nest: Nest, arrays: list[str], total: str, counters: list[str]) -> None:
    size = nest.pick("1", "2", "3", "4", "5", "8") if nest.chance(0.5) else nest.size()

    def body(i: str) -> None:
        inside = [*counters, i]
        for _ in range(nest.pick(1, 2, 2, 3)):
            if len(inside) < 3 and len(nest.kernel.loop_sizes) < 4 and nest.chance(0.3):
                _loop(nest, arrays, total, inside)
            else:
                _statement(nest, arrays, total, inside)

    if not counters and nest.chance(0.25):
        loop, count = _wrapping(nest, size)
        with loop:
            body(count)
        nest.keep(count)
        return
    with nest.loop(size, nest.pick("0", "0", "1"), down=nest.chance(0.2),
                   step=nest.pick(1, 1, 1, 2, 3)) as i:
        body(i)
    if nest.chance(0.4):
        nest.keep(i)


def write(nest: Nest) -> None:
    nest.kernel.notes.append("loops to unroll")
    _loop(nest, [nest.array(), nest.array()], nest.result("sum"), [])


def write_plain(nest: Nest) -> None:
    """A loop with one store, so that copies of its body can be counted."""
    nest.kernel.notes.append("a loop to unroll and reroll")
    target, *sources = [nest.array() for _ in range(nest.pick(2, 3))]
    size = nest.pick(nest.size(), nest.size(), "24", "35")
    with nest.loop(size, down=nest.chance(0.2)) as i:
        operands = [f"{array}[{nest.pick(i, i, f'{i} + 1', f'2 * {i}')}]" for array in sources]
        if nest.chance(0.3):
            operands.append(nest.result("sum"))
            nest.line(reduction(nest.rng, nest.element).format(operands[-1], operands[0]))
        test = f"if ({nest.test(operands[0])}) " if nest.chance(0.2) else ""
        nest.line(f"{test}{target}[{i}] = {nest.mix(*operands)};")
