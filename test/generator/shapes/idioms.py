"""Loops as real programs have them: with calls, searches, switches and tables of indices."""

from contextlib import ExitStack

from expressions import DOUBLE, Element, reduction, shifted
from matrix import Matrix
from nest import Nest

INDICES = (Element("i32", 32, contents="INDICES"), Element("i64", 64, contents="INDICES"),
           Element("u16", 16, signed=False, contents="INDICES"))


def _indexed(nest: Nest) -> None:
    miss = nest.near_miss("reads through tables", (
        "an update in place", "a store through a table", "a condition on the data",
        "a table that changes", "a condition on the index"))
    rows, columns = nest.size(), nest.size()
    extents = [[rows, "2"], [columns, "2"]]
    source = Matrix(nest, extents)
    target = source if miss == "an update in place" else Matrix(nest, extents)
    index = nest.pick(*INDICES)
    above, left, right = (nest.array(index) for _ in range(3))
    by_columns = nest.chance(0.3)
    with (nest.loop(columns if by_columns else rows) as outer,
          nest.loop(rows if by_columns else columns) as inner):
        r, c = (inner, outer) if by_columns else (outer, inner)
        taps = [source[[nest.pick(r, f"{above}[{r}]"),
                        nest.pick(c, f"{left}[{c}]", f"{right}[{c}]")]]
                for _ in range(nest.pick(1, 2, 4))]
        cell = target[[r, f"{left}[{c}]" if miss == "a store through a table" else c]]
        guard = {"a condition on the data": f"if ({nest.test(source[[r, c]])}) ",
                 "a condition on the index": f"if ({left}[{c}] > 2) "}.get(miss, "")
        nest.line(f"{guard}{cell} = {nest.mix(source[[r, c]], *taps)};")
        if miss == "a table that changes":
            nest.line(f"{right}[{c}] = {left}[{c}];")


def _call(nest: Nest, value: str) -> str:
    """A call that may set errno, to either error."""
    return f"__builtin_{nest.pick('log', 'sqrt', 'acos', 'exp')}({nest.pick('2', '900')} * {value})"


def _after_each_row(nest: Nest) -> None:
    nest.element = DOUBLE
    miss = nest.near_miss("a call after each row", ("a pointer to the results", "two calls"))
    rows, columns = nest.size(), nest.size()
    weights, given, results = Matrix(nest, [[rows], [columns]]), nest.array(), nest.array()
    context = results if miss == "a pointer to the results" else nest.pick(given, nest.array())
    which = nest.number("link", lambda drawn: drawn.rng.randrange(4))
    link = nest.pick(nest.variable("link", "Link", f"links[{which} & 3]"), "link_scaled", "")
    total = nest.variable("total", "double")
    with nest.loop(rows) as i:
        nest.line(f"{total} = 0;")
        with nest.loop(columns) as j:
            nest.line(f"{total} += {weights[[i, j]]} * {given}[{j}];")
        if miss == "two calls":
            nest.line(f"{total} = {_call(nest, total)};")
        result = f"{link}({context}, {total})" if link else _call(nest, total)
        nest.line(f"{results}[{i}] = {result};")


def _mixed_loop(nest: Nest) -> None:
    """One loop, in which a call or a recurrence stands beside work for vectors."""
    calls = nest.chance(0.5)
    if calls or not nest.element.real:
        nest.element = nest.pick(*nest.target.reals)
    miss = nest.near_miss("a loop of mixed work", ("a read of an earlier result", "a condition"))
    x, y, first, second = (nest.array() for _ in range(4))
    term, total = nest.variable("term", nest.element.name), nest.result("sum")
    with nest.loop(nest.size()) as i:
        other = first if miss == "a read of an earlier result" else y
        nest.line(f"{term} = {nest.mix(f'{x}[{i}]', f'{other}[{i}]')} / (2 + {y}[{i}] * {y}[{i}]);")
        nest.line(f"{first}[{shifted(i, nest.pick(0, 1))}] = {nest.mix(term, f'{x}[{i}]')};")
        with nest.block(f"if ({nest.test(term)})" if miss == "a condition" else ""):
            for _ in range(nest.pick(1, 2) * calls):
                nest.line(f"{term} = {_call(nest, term)};")
            if not calls or nest.chance(0.3):
                nest.line(reduction(nest.rng, nest.element).format(total, term))
        nest.line(f"{second}[{i}] = {nest.mix(nest.pick(term, total), f'{y}[{i}]')};")


def _arms(nest: Nest) -> None:
    miss = nest.near_miss("arms that feed each other", ("a cycle", "a test of a result"))
    sign, level, carry, gain = (nest.array() for _ in range(4))
    with nest.loop(nest.size()) as i:
        tested = carry if miss == "a test of a result" else sign
        arms = [f"{carry}[{i} + 1] = {nest.mix(f'{level}[{i}]', f'{gain}[{i}]')};",
                f"{level}[{shifted(i, int(miss == 'a cycle'))}] = "
                f"{nest.mix(f'{carry}[{i}]', f'{gain}[{i}]')};"]
        nest.rng.shuffle(arms)
        nest.line(f"if ({nest.test(f'{tested}[{i}]')}) {arms[0]} else {arms[1]}")


def _search(nest: Nest) -> None:
    miss = nest.near_miss("a search", ("a count", "a decay", "a second array"))
    values, others = nest.array(), nest.array()
    best, place = nest.result("best"), nest.variable("place", nest.index)
    nest.keep(place)
    with nest.loop(nest.size(), down=nest.chance(0.2)) as i:
        cell = f"{values}[{i}]"
        value = nest.pick(cell, f"({cell} < 0 ? -{cell} : {cell})",
                          nest.mix(cell, f"{others}[{i}]"))
        with nest.block(f"if ({value} {nest.pick('>', '>', '<', '>=')} {best})"):
            nest.line(f"{best} = {f'{others}[{i}]' if miss == 'a second array' else value};")
            nest.line(f"{place}++;" if miss == "a count" else nest.pick(f"{place} = {i};", ""))
        if nest.chance(0.4):
            nest.line(f"{nest.array()}[{i}] = {nest.mix(nest.pick(cell, cell, best))};")
        if miss == "a decay":
            nest.line(f"{best} -= {best} / 64;")


def _two_nests(nest: Nest) -> None:
    miss = nest.near_miss("a choice of nests", ("a choice by the row", "a choice that changes"))
    mode = nest.variable("mode", "int", nest.number("mode", lambda drawn: drawn.rng.randrange(2)))
    rows, columns, depth = nest.size(), nest.size(), nest.size()
    left, right = Matrix(nest, [[rows], [depth]]), Matrix(nest, [[depth], [columns]])
    target = Matrix(nest, [[rows], [columns]])
    with nest.loop(rows) as i:
        for head in (f"if ({f'{i} % 2' if miss == 'a choice by the row' else mode})", "else"):
            with nest.block(head), nest.loop(columns) as j:
                with nest.loop(depth, end=nest.pick(None, f"MIN({j}, {depth})")) as k:
                    term = nest.mix(left[[i, k]], right[[k, j]])
                    nest.line(f"{target[[i, j]]} = {nest.mix(target[[i, j]], term)};")
        if miss == "a choice that changes":
            nest.line(f"{mode} = {nest.test(target[[i, '0']])};")


def _switch(nest: Nest) -> None:
    miss = nest.near_miss("a switch", ("a case that falls through", "a case from the counter"))
    mode = nest.number("mode", lambda drawn: drawn.rng.randrange(6))
    sizes = [nest.size() for _ in range(nest.pick(1, 2))]
    source, target = (Matrix(nest, [[size] for size in sizes]) for _ in range(2))
    value = nest.variable("value", nest.element.name)
    with ExitStack() as loops:
        at = [loops.enter_context(nest.loop(size)) for size in reversed(sizes)][::-1]
        nest.line(f"{value} = {source[at]};")
        with nest.block(f"switch ({at[0] if miss == 'a case from the counter' else mode})"):
            for label in [*nest.rng.sample(["case 0", "case 1", "case 2", "case 4"], 3), "default"]:
                work = nest.pick(*[f"{value} = {nest.mix(value, target[at])};"] * 3,
                                 nest.note(value))
                falls = miss == "a case that falls through" and nest.chance(0.5)
                nest.line(f"{label}: {work}{'' if falls else ' break;'}")
        nest.line(f"{target[at]} = {value};")


def _bumped(nest: Nest) -> None:
    """A pointer goes through an image, past loops that may not run."""
    miss = nest.near_miss("a pointer that is bumped", ("a gap after each row",))
    sizes = [nest.size() for _ in range(nest.pick(2, 3, 3, 4))]
    order = nest.rng.sample(range(len(sizes)), len(sizes))
    target = Matrix(nest, [[sizes[axis]] for axis in order])
    source = nest.variable("next", f"{nest.element.name} *", nest.array())
    with ExitStack() as loops:
        at = [loops.enter_context(nest.loop(size)) for size in sizes[:-1]]
        with nest.loop(sizes[-1]) as last:
            cell = target[[[*at, last][axis] for axis in order]]
            nest.line(f"{cell} = {nest.mix(f'*{source}')};")
            nest.line(f"{source}++;")
        if miss:
            nest.line(f"{source} += 2;")


def _scattered(nest: Nest) -> None:
    miss = nest.near_miss("sums that are scattered", ("a read of the results", "another stride"))
    signal, taps, results = nest.array(), nest.array(), nest.array()
    with nest.loop(nest.size()) as i, nest.loop(nest.size()) as j:
        cell = f"{results}[{'2 * ' * (miss == 'another stride')}{i} + {j}]"
        source = results if miss == "a read of the results" else signal
        nest.line(f"{cell} += {nest.mix(f'{source}[{i}]', f'{taps}[{j}]')};")


def _pairs(nest: Nest) -> None:
    miss = nest.near_miss("all pairs but the diagonal", ("another diagonal", "an update in place"))
    count, places = nest.size(), nest.array()
    forces = places if miss == "an update in place" else nest.array()
    total = nest.variable("total", nest.element.name)
    with nest.loop(count) as i:
        nest.line(f"{total} = 0;")
        with nest.loop(nest.pick(count, nest.size())) as j:
            term = nest.mix(f"{places}[{i}]", f"{places}[{j}]")
            if nest.element.real:
                term += f" / (2 + {places}[{j}] * {places}[{j}])"
            nest.line(f"if ({j} != {shifted(i, 3 * (miss == 'another diagonal'))}) "
                      f"{total} = {nest.mix(total, f'({term})')};")
        nest.line(f"{forces}[{i}] = {total};")


def _spans(nest: Nest) -> None:
    """Each row knows its own end, as a vector does."""
    miss = nest.near_miss("rows with their own ends", ("a short row", "an end that moves"))
    rows, columns = nest.size(), nest.size()
    cells, given, results = nest.array(), nest.array(), nest.array()
    odd = nest.number("odd", lambda drawn: drawn.rng.randrange(9))
    total = nest.variable("total", nest.element.name)
    with nest.block(f"if ({rows} > 0 && {rows} < 5000 && {columns} > 0)"):
        nest.line(f"struct {{ {nest.element.name} *begin, *end; }} spans[{rows} + 1];")
        with nest.loop(rows) as i:
            nest.line(f"spans[{i}].begin = {cells} + {i} * {columns};")
            short = f" - ({i} == {odd})" if miss == "a short row" else ""
            nest.line(f"spans[{i}].end = spans[{i}].begin + {columns}{short};")
        with nest.loop(rows) as i:
            nest.line(f"{total} = 0;")
            with nest.loop(columns, end=f"({nest.index})(spans[{i}].end - spans[{i}].begin)") as j:
                term = nest.mix(f"spans[{i}].begin[{j}]", f"{given}[{j}]")
                nest.line(f"{total} = {nest.mix(total, f'({term})')};")
            nest.line(f"{results}[{i}] = {total};")
            if miss == "an end that moves":
                nest.line(f"if ({i} + 1 < {rows}) spans[{i} + 1].end -= {i} == {odd};")


def _blocks(nest: Nest) -> None:
    """One scale for each block of weights. Rows need not hold whole blocks."""
    miss = nest.near_miss("weights in blocks", ("a remainder too", "a second product"))
    rows, columns = nest.size(), nest.size()
    block = nest.number("block", lambda drawn: drawn.rng.choice((1, 2, 3, 4, 8, 16)))
    weights, scales, given, results, others = (nest.array() for _ in range(5))
    total = nest.variable("total", nest.element.name)
    with nest.loop(rows) as i:
        nest.line(f"{total} = 0;")
        with nest.loop(columns) as j:
            flat = f"({i} * {columns} + {j})"
            at = f"{flat} % {block}" if miss == "a remainder too" else j
            term = nest.mix(f"{weights}[{flat}]", f"{scales}[{flat} / {block}]", f"{given}[{at}]")
            nest.line(f"{total} = {nest.mix(total, term)};")
            if miss == "a second product":
                nest.line(f"{others}[{j}] = {nest.mix(f'{others}[{j}]', f'{weights}[{flat}]')};")
        nest.line(f"{results}[{i}] = {total};")


def write(nest: Nest) -> None:
    nest.pick(_indexed, _indexed, _after_each_row, _mixed_loop, _mixed_loop, _arms, _search,
              _two_nests, _switch, _bumped, _scattered, _pairs, _spans,
              _blocks)(nest)
