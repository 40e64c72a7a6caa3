"""Nests in stages, whose storage changes its type or lives for one stage only."""

from contextlib import ExitStack

from expressions import I16, U8, U16, U32, U64, Element, combine
from nest import Nest


def _converted(value: str, source: Element, target: Element) -> str:
    if source.real == target.real:
        return f"({target.name}){value}"
    return f"({target.name})(i8){value} / 128" if target.real else f"({target.name})({value} > 0)"


def write_retyped(nest: Nest) -> None:
    """A block is read with one type, and only then written with another, as C allows."""
    miss = nest.near_miss("storage that changes type", (
        "a third stage", "a transposed stage", "a backward stage", "two blocks"))
    by_rows = nest.chance(0.6)
    types = list(dict.fromkeys([I16, U32, U64, *nest.target.reals]))
    old, new = nest.rng.sample(types, 2)
    # Rows that are converted one by one lie at the same bytes under both types.
    spread = {each: max(old.bits, new.bits) // each.bits if by_rows else 1 for each in (old, new)}
    rows, columns = nest.size(), nest.size()
    nest.restrict = nest.chance(0.6)
    middle = nest.array(new, apart=True)
    nest.restrict = False
    after = nest.array(new, apart=True)
    before = nest.array(old, apart=True)
    if miss != "two blocks":
        nest.kernel.share_block()
    stages = [(middle, before, old), (after, middle, new)]
    if miss == "a third stage":
        stages.append((middle, after, new))
    by_columns = nest.chance(0.3) and not by_rows
    with ExitStack() as shared:
        row = shared.enter_context(nest.loop(rows)) if by_rows else ""
        for stage, (target, source, element) in enumerate(stages):
            turned = by_columns != (stage == 1 and miss == "a transposed stage" and not by_rows)
            with ExitStack() as loops:
                outer = row or loops.enter_context(nest.loop(columns if turned else rows))
                inner = loops.enter_context(nest.loop(
                    rows if turned else columns, down=stage == 1 and miss == "a backward stage"))
                i, j = (inner, outer) if turned else (outer, inner)
                read, written = (f"{i} * {columns} * {spread[each]} + {j}"
                                 for each in (element, new))
                value = _converted(f"{source}[{read}]", element, new)
                nest.line(f"{target}[{written}] = {combine(nest.rng, new, [f'({value})'])};")


def write_scratch(nest: Nest) -> None:
    """Each stage has an array in a scope of its own, so all can share one piece of the frame."""
    miss = nest.near_miss("scoped scratch arrays", (
        "an array around the stage", "an array that escapes", "an initialiser", "a break",
        "a variable length"))
    nest.element = element = nest.pick(*nest.target.reals * 2, U8, U16, U32)
    # No store may change the size, which keeps the arrays in bounds.
    nest.home = nest.pick("arguments", "arguments", "struct")
    n, planes, weights = nest.size(), [nest.array(), nest.array()], nest.array()
    length = str(nest.pick(8 << 10, 128 << 10, 256 << 10) * 8 // element.bits)
    length = {"an initialiser": "1100", "a variable length": f"MAX({n}, 1)"}.get(miss, length)
    for stage in range(nest.pick(2, 2, 3)):
        source, target = planes[stage % 2], planes[1 - stage % 2]
        row, total = nest.kernel.fresh("row"), nest.variable("sum", element.name)
        declaration = f"{element.name} {row}[{length}]{' = {1}' * (miss == 'an initialiser')};"
        kind = nest.pick("product", "product", "columns", "rows")
        with nest.block(""):
            if miss == "an array around the stage":
                nest.line(declaration)
            with nest.loop(n) as i:
                if miss != "an array around the stage":
                    nest.line(declaration)
                cell = f"{{}}[{{}} * {n} + {i}]" if kind == "columns" else f"{{}}[{i} * {n} + {{}}]"
                with nest.loop(n) as j:
                    if kind == "product":
                        nest.line(f"{total} = 0;")
                        with nest.loop(n) as k:
                            nest.line(f"{total} += {cell.format(source, k)} * "
                                      f"({element.name if element.real else 'u32'})"
                                      f"{weights}[{k} * {n} + {j}];")
                    else:
                        nest.line(f"{total} = {nest.mix(cell.format(source, j), total)};")
                    nest.line(f"{row}[{j}] = {total};")
                if miss == "an array that escapes":
                    nest.line(f"if ({n} > 0) watch({row});")
                elif miss == "a break":
                    nest.line(f"if ({nest.test(total, rare=True)}) break;")
                with nest.loop(n, down=nest.chance(0.2)) as j:
                    nest.line(f"{cell.format(target, j)} = {nest.mix(f'{row}[{j}]')};")
