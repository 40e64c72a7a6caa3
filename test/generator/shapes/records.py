"""Arrays of structs with mixed fields, updated field by field and copied whole."""

from contextlib import ExitStack
from dataclasses import dataclass

from expressions import DOUBLE, FLOAT, U8, U16, U32, U64, Element, combine, shifted
from matrix import Matrix
from nest import Nest

MISSES = ("one array", "a neighbour", "a condition", "a part copied", "a byte stored",
          "a row cleared", "a call that reads")


@dataclass(frozen=True)
class Struct:
    element: Element
    computed: dict[str, Element]
    """The fields that arithmetic may use. The others hold fragile bits, and are only copied."""


def _letter(field: Element) -> str:
    """See `fields` in runtime/prelude.h."""
    return field.name[0] if field.real else str(field.bits // 8)


def struct(nest: Nest) -> Struct:
    """Declares a struct. Its gaps are fields too, since a copy need not keep padding."""
    common = nest.pick(*nest.target.reals, U32)
    types = [common] + [nest.pick(common, common, U32, U32, FLOAT, DOUBLE, U8, U16, U64)
                        for _ in range(nest.pick(1, 1, 1, 2, 3))]
    if nest.chance(0.3):
        nest.rng.shuffle(types)
    members: list[str] = []
    computed: dict[str, Element] = {}
    letters, offset = "", 0
    for field in [*types, None]:
        size = (field or max(types, key=lambda each: each.bits)).bits // 8
        if gap := -offset % size:
            members.append(f"u8 gap{offset}[{gap}];")
        letters += "1" * gap
        offset += gap
        if field:
            name = f"f{offset}"
            members.append(f"{field.name} {name};")
            if field == common or not field.real or (
                    field in nest.target.reals and nest.chance(0.5)):
                computed[name] = field
            letters += _letter(field) if name in computed else str(size)
            offset += size
    name = nest.kernel.define("item", " ".join(members))
    return Struct(Element(name, 8 * offset, contents="RECORD", fields=letters), computed)


def _grid(nest: Nest) -> None:
    miss = nest.near_miss("a grid of structs", MISSES)
    item, sizes = struct(nest), [nest.size(), nest.size()]
    extents = [[sizes[0]], [sizes[1], "1"] if miss == "a neighbour" else [sizes[1]]]
    main = nest.pick(*item.computed.values())
    nest.restrict = nest.chance(0.3)
    target = Matrix(nest, extents, item.element)
    source = target if miss == "one array" else Matrix(nest, extents, item.element)
    plain = Matrix(nest, extents, main)
    size = f"sizeof({item.element.name})"
    by_rows = nest.chance(0.45) or miss == "a row cleared"

    def statement(i: str, j: str) -> str:
        here, there, number = target[[i, j]], source[[i, j]], plain[[i, j]]
        name = nest.pick(*(name for name, field in item.computed.items()
                           if field == main or nest.chance(0.2)))
        field = item.computed[name]
        alike = [other for other in item.computed if item.computed[other] == field]
        places = [here, here, here, there]
        if miss == "a neighbour":
            places += [target[[i, shifted(j, nest.pick(-1, 1) if nest.signed else 1)]]] * 4
        operand = nest.pick(*(f"{place}.{nest.pick(*alike)}" for place in places),
                            *[number] * 2 * (field == main))
        update = f"{here}.{name} = {combine(nest.rng, field, [f'{here}.{name}', operand])};"
        through = f"{{ {item.element.name} t = {there}; t.{name} += {operand}; {here} = t; }}"
        return nest.pick(*[update] * 4, *[f"{here}.{name} += {operand};"] * 3,
                         *[f"{number} = {combine(nest.rng, main, [number])};"] * 2,
                         f"{here} = {there};", through)

    with nest.loop(sizes[not by_rows]) as outer:
        if by_rows and miss == "a row cleared":
            nest.line(f"if ({sizes[1]} > 0) clear(&{target[[outer, '0']]}, {sizes[1]} * {size});")
        elif by_rows and source is not target and nest.chance(0.7):
            nest.line(f"if ({sizes[1]} > 0) copy(&{target[[outer, '0']]}, "
                      f"&{source[[outer, '0']]}, {sizes[1]} * {size});")
        with nest.loop(sizes[by_rows]) as inner:
            i, j = (outer, inner) if by_rows else (inner, outer)
            here, name = target[[i, j]], nest.pick(*item.computed)
            lines = [statement(i, j) for _ in range(nest.pick(1, 2, 3, 3, 4))]
            if by_rows and nest.chance(0.5):
                lines[0] = f"{target[[i, f'{j} + 1']]}.{name} += {here}.{name} / 2;"
            elif nest.chance(0.4):
                # A field is read back after a store that might have changed it.
                first, second = (nest.pick(*(name for name, field in item.computed.items()
                                             if field == main)) for _ in range(2))
                number = plain[[i, j]]
                lines = [f"{here}.{first} += {number};",
                         f"{number} = {combine(nest.rng, main, [number])};",
                         f"{here}.{second} += {here}.{first};", *lines[3:]]
            if miss == "a condition":
                lines[-1] = f"if ({here}.{name} > 0) {lines[-1]}"
            lines.insert(nest.rng.randint(0, len(lines)), {
                "a part copied": f"copy(&{here}.{name}, &{source[[i, j]]}.{name}, "
                                 f"sizeof {here}.{name});",
                "a byte stored": f"*(u8 *)&{here}.{name} = 1;",
                "a call that reads": f"watch(&{here});"}.get(miss, ""))
            for line in filter(None, lines):
                nest.line(line)


def _headed_rows(nest: Nest) -> None:
    """Each row has a field next to its cells, from which a running value starts."""
    miss = nest.near_miss("rows with a header", (
        "a field between", "a header after the cells", "a cell stored", "a header stored"))
    element, length = nest.element, nest.pick(8, 33, 64, 128)
    cell = nest.kernel.define("cell", f"{element.name} value;")
    wrapped, nest.restrict = nest.chance(0.7), nest.chance(0.7)
    members = [f"{element.name} head;", f"{cell if wrapped else element.name} cells[{length}];"]
    if miss == "a field between":
        members.insert(1, f"{element.name} between;")
    elif miss == "a header after the cells":
        members.reverse()
    count = length + len(members) - 1
    rows = nest.array(Element(nest.kernel.define("row", " ".join(members)), count * element.bits,
                              contents="RECORD", fields=_letter(element) * count))
    out, height = nest.array(), nest.pick(nest.size(), "40", "128")
    before, now, total = (nest.variable(stem, element.name) for stem in ("before", "now", "sum"))
    chosen, level = nest.pick(0, 5), nest.variable("level", element.name, "1")
    with ExitStack() as sweeps:
        if repeats := nest.chance(0.8):
            sweeps.enter_context(nest.loop("3", end=nest.number("sweeps", lambda given: 3)))
            nest.line(f"{rows}[{chosen}].head = {level};")
        with nest.loop(height) as i:
            nest.line(f"{before} = {rows}[{i}].head; {total} = 0;")
            with nest.loop(str(length), down=nest.chance(0.15)) as j:
                value = f"{rows}[{i}].cells[{j}]{'.value' * wrapped}"
                nest.line(f"{now} = {value};")
                nest.line(f"{total} += {nest.mix(before, now)}; {before} = {now};")
                if miss == "a cell stored":
                    nest.line(f"{value} = {nest.mix(now)};")
            nest.line(f"{out}[{i}] = {total};")
            if miss == "a header stored":
                nest.line(f"{rows}[{i} + 1].head = {now};")
        if repeats:
            nest.line(f"{level} = {nest.mix(level, f'{out}[{chosen}]')};")
            if nest.chance(0.6):
                nest.line(f"if ({nest.test(level, rare=True)}) break;")


def write(nest: Nest) -> None:
    nest.element = nest.pick(*nest.target.reals, U32)
    nest.pick(_grid, _grid, _grid, _headed_rows)(nest)
