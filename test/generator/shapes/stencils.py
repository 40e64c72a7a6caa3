"""Stencils that step in time, with each way to hold their levels."""

from contextlib import ExitStack

from expressions import shifted
from matrix import Matrix
from nest import Nest


def _sweep(nest: Nest, sizes: list[str], grids: tuple[Matrix, Matrix], miss: str) -> None:
    target, source = grids
    reach = 2 if miss == "a longer reach" else 1
    clamps = miss == "clamped borders" and nest.signed
    wraps = miss == "a wrap into the next row"
    order = list(range(len(sizes)))[::nest.pick(1, 1, -1)]
    with ExitStack() as stack:
        counters = {axis: stack.enter_context(nest.loop(
            sizes[axis], "0" if clamps or wraps and axis else str(reach),
            f"{sizes[axis]} - 1" if nest.signed and not clamps else None,
            down=miss == "a backward sweep" and nest.chance(0.5))) for axis in order}

        def neighbour() -> str:
            subscripts = []
            for axis, size in enumerate(sizes):
                offset = nest.rng.randint(-reach, reach)
                moved = shifted(counters[axis], offset)
                subscripts.append(f"CLAMP({moved}, 0, {size} - 1)" if clamps and offset else moved)
            return source[subscripts]

        value = nest.mix(*(neighbour() for _ in range(nest.pick(2, 3, 4, 5))))
        centre = target[[counters[axis] for axis in range(len(sizes))]]
        nest.line(f"{centre} = {value};")
        if miss == "a residual":
            total = nest.result("sum")
            nest.line(nest.pick(f"{total} += {centre};",
                                f"if ({centre} > {total}) {total} = {centre};"))


def _walls(nest: Nest, sizes: list[str], grid: Matrix) -> None:
    """Sets both ends of each axis in turn, from the cells next to them or from the far end."""
    for axis in nest.rng.sample(range(len(sizes)), len(sizes)):
        last = f"{sizes[axis]} - 1"
        with nest.block(f"if ({sizes[axis]} > 2)"), ExitStack() as others:
            at = ["" if each == axis else others.enter_context(nest.loop(size))
                  for each, size in enumerate(sizes)]
            for wall, inner in (("0", nest.pick("1", "1", last)), (last, f"{last} - 1")):
                nest.line(f"{grid[[i or wall for i in at]]} = {grid[[i or inner for i in at]]};")


def _sweeps_in_time(nest: Nest) -> None:
    miss = nest.near_miss("a stencil in time", (
        "a longer reach", "clamped borders", "a backward sweep", "a residual",
        "a border set at each step", "a wrap into the next row", "a call at each step",
        "a row cleared between sweeps"))
    sizes = [nest.size() for _ in range(nest.pick(1, 2, 2, 2, 3))]
    extents = [[size] if nest.signed else [size, "1"] for size in sizes]
    first = Matrix(nest, extents)
    second = first if nest.chance(0.4) else Matrix(nest, extents)
    corner = ["1"] * len(sizes)
    with ExitStack() as time:
        if nest.chance(0.8):
            time.enter_context(nest.loop(nest.size()))
        if miss == "a border set at each step":
            nest.line(f"{first[['0'] * len(sizes)]} = {second[corner]};")
        if nest.chance(0.25):
            _walls(nest, sizes, first)
        _sweep(nest, sizes, (second, first), miss)
        if miss == "a row cleared between sweeps":
            size = f"{sizes[-1]} * sizeof({nest.element.name})"
            nest.line(f"if ({sizes[-1]} > 0) clear(&{second[['0'] * len(sizes)]}, {size});")
        if second is not first and len(sizes) == 1 and nest.chance(0.3):
            size = f"{sizes[0]} * sizeof({nest.element.name})"
            nest.line(f"if ({sizes[0]} > 0) copy(&{first[['0']]}, &{second[['0']]}, {size});")
        elif second is not first:
            _sweep(nest, sizes, (first, second), miss)
        if miss == "a call at each step":
            nest.line(f"watch(&{first[corner]});")


def _levels(nest: Nest) -> None:
    """Two or three flat grids take turns, by pointers or by the parity of the step."""
    miss = nest.near_miss("levels that take turns", (
        "a swap on a condition", "a read of the new level", "a level used afterwards",
        "a pointer that moves", "a source term", "a clock that the sweep reads"))
    sizes = [nest.size() for _ in range(nest.pick(1, 2, 2, 3))]
    kind, count = nest.element.name, nest.pick(2, 2, 3)
    grids = [nest.array() for _ in range(count)]
    how = nest.pick("pointers", "pointers", "pointers", "table", "table", "planes", "copy")
    by_parity = how in ("table", "planes")
    turn = nest.variable("turn", "int", nest.pick("0", "1")) if nest.chance(0.5) else ""
    cells = " * ".join(f"({size} + 1)" for size in sizes)
    clock = nest.result("clock")
    names = [nest.variable("level", f"{kind} *", grid) for grid in grids]
    table = nest.kernel.fresh("levels")
    if how == "table":
        nest.kernel.declarations.append(f"{kind} *{table}[] = {{{', '.join(grids)}}};")
    with nest.loop(nest.size()) as step:
        if by_parity:
            for number, name in enumerate(names):
                phase = (f"({turn or step} + {number}) % {count}" if count > 2 or not turn
                         else nest.pick(f"(1 - {turn})", f"({turn} ^ 1)") if number else turn)
                nest.line(f"{name} = {table}[{phase}];" if how == "table"
                          else f"{name} = {grids[0]} + {phase} * {cells};")
        with ExitStack() as axes:
            counters = [axes.enter_context(nest.loop(size, "1")) for size in sizes]

            def cell(name: str, reach: int) -> str:
                flat = ""
                for counter, size in zip(counters, sizes):
                    moved = shifted(counter, nest.rng.randint(-reach, reach))
                    flat = f"({flat}) * ({size} + 1) + {moved}" if flat else moved
                return f"{name}[{flat}]"

            sources = names if miss == "a read of the new level" else names[:-1]
            taps = [cell(nest.pick(*sources), 1) for _ in range(nest.pick(2, 3, 5))]
            taps += [clock] * (miss == "a clock that the sweep reads")
            nest.line(f"{cell(names[-1], 0)} = {nest.mix(*taps)};")
        if miss == "a source term":
            strength = nest.variable("strength", kind)
            nest.line(f"{strength} = {nest.mix(f'{nest.array()}[{step}]')};")
            for place in nest.pick("1", "12"):
                nest.line(f"{names[-1]}[{place}] = {nest.mix(f'{names[-1]}[1]', strength)};")
        if nest.chance(0.4):
            nest.line(f"{clock} = {nest.mix(clock)};")
        if by_parity and turn:
            flips = [f"1 - {turn}", f"!{turn}"] * (count == 2)
            head = f"if ({step} != 2) " * (miss == "a swap on a condition")
            nest.line(f"{head}{turn} = {nest.pick(f'({turn} + 1) % {count}', *flips)};")
        if how == "copy":
            nest.line(f"if ({' && '.join(f'{size} > 0' for size in sizes)}) "
                      f"copy({names[0]}, {names[-1]}, sizeof({kind}) * {cells});")
        elif not by_parity:
            head = f"if ({step} != 2)" if miss == "a swap on a condition" else ""
            with nest.block(head):
                nest.line(f"{kind} *oldest = {names[0]};")
                moves = " + 1" * (miss == "a pointer that moves")
                for name, later in zip(names, [*names[1:], f"oldest{moves}"]):
                    nest.line(f"{name} = {later};")
    if miss == "a level used afterwards":
        nest.line(nest.note(f"{names[0]}[0]"))


def _tables(nest: Nest) -> None:
    """Two or three tables of rows take turns."""
    miss = nest.near_miss("tables that take turns", (
        "a read of the new level", "a sweep that shrinks", "a late start", "a row that is swapped"))
    rows, columns = nest.size(), nest.size()
    pitch = nest.stride(lambda given: given[columns] + 1, padded=0.4)
    kind = f"{nest.element.name} **"
    names = [nest.variable("level", kind, nest.row_table(nest.element, pitch))
             for _ in range(nest.pick(2, 2, 3))]
    with nest.loop(nest.size()) as step:
        with (nest.block(f"if ({step} > 1)" if miss == "a late start" else ""),
              nest.loop(rows, f"{step} + 1" if miss == "a sweep that shrinks" else "1") as r,
              nest.loop(columns, "1") as c):
            sources = names if miss == "a read of the new level" else names[:-1]
            taps = [f"{nest.pick(*sources)}[{shifted(r, nest.pick(-1, 0, 1))}]"
                    f"[{shifted(c, nest.pick(-1, 0, 1))}]" for _ in range(nest.pick(2, 3, 5))]
            nest.line(f"{names[-1]}[{r}][{c}] = {nest.mix(*taps)};")
        if miss == "a row that is swapped":
            nest.line(f"if ({rows} > 1) {{ {nest.element.name} *row = {names[0]}[0]; "
                      f"{names[0]}[0] = {names[0]}[1]; {names[0]}[1] = row; }}")
        with nest.block(""):
            nest.line(f"{kind} oldest = {names[0]};")
            for name, later in zip(names, [*names[1:], "oldest"]):
                nest.line(f"{name} = {later};")


def _red_black(nest: Nest) -> None:
    miss = nest.near_miss("a sweep by colours", ("a diagonal neighbour", "a step of three"))
    rows, columns = nest.size(), nest.size()
    grid = Matrix(nest, [[rows, "1"], [columns, "1"]])
    taps = [(-1, 0), (1, 0), (0, -1), (0, 1), *[(1, 1), (-1, 1)] * (miss == "a diagonal neighbour")]
    with nest.loop(nest.size()), nest.loop("2") as colour, nest.loop(rows, "1") as r:
        first = nest.pick(f"1 + ({r} + {colour}) % 2", f"1 + (({r} + {colour}) & 1)",
                          f"(({r} & 1) == {colour} ? 2 : 1)")
        step = 3 if miss == "a step of three" else 2
        tests = nest.chance(0.4)
        with (nest.loop(columns, "1" if tests else first, step=1 if tests else step) as c,
              nest.block(f"if (({r} + {c}) % {step} == {colour})" if tests else "")):
            near = [grid[[shifted(r, y), shifted(c, x)]] for y, x in taps]
            nest.line(f"{grid[[r, c]]} = {nest.mix(grid[[r, c]], *near)};")


def write(nest: Nest) -> None:
    nest.pick(_sweeps_in_time, _sweeps_in_time, _levels, _levels, _tables, _red_black)(nest)
