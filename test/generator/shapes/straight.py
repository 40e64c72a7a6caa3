"""Straight-line code that repeats itself: rows of statements, rounds, sums and chains of tests."""

from collections.abc import Callable
from contextlib import ExitStack

from expressions import U32, U64, U8, U16, formula
from nest import Nest

MISSES = ("another operator", "another array", "another index", "a stray call", "a stray store",
          "a value that escapes", "a jump into the copies", "a missing copy")

Copy = Callable[[int], list[str]]
"""The statements of one copy."""


def _series(nest: Nest, count: int, limit: int, least: int = 0) -> list[int]:
    """Numbers below the limit that follow one of the rules, or none."""
    start, step, rng = nest.rng.randrange(limit), nest.pick(1, 1, 1, 2, 3, 5, -1), nest.rng
    period = [rng.randrange(limit) for _ in range(nest.pick(2, 3, 4))]
    rule: Callable[[int], int] = nest.pick(
        lambda k: k, lambda k: k, lambda k: count - 1 - k, lambda k: start + k * step,
        lambda k: (start + k * step) & 7, lambda k: k // 4 * 8, lambda k: k // 3,
        lambda k: period[k % len(period)], lambda k: rng.randrange(limit))
    return [max(rule(k) % limit, least) for k in range(count)]


def _constants(nest: Nest, count: int) -> list[str]:
    if nest.element.real:
        return [f"({nest.element.name}){value / 8}" for value in _series(nest, count, 16)]
    bits = min(nest.element.bits, 8 if nest.element.overflows else 64)
    shift = nest.pick(0, 0, bits // 2)
    values = nest.pick(
        [1 << k % bits for k in range(count)], [1 << bits - 1 >> k for k in range(count)],
        [-value for value in _series(nest, count, 100)],
        [value << shift for value in _series(nest, count, 200)],
        [nest.rng.getrandbits(bits) for _ in range(count)])
    return [f"({nest.element.name}){value % 2**64}ull" for value in values]


def _cells(nest: Nest, count: int, volatile: bool = False) -> list[str]:
    array = nest.pick(*nest.arrays) if nest.arrays and nest.chance(0.25) else nest.array()
    if volatile:
        array = f"((volatile {nest.element.name} *){array})"
    base = ""
    if nest.chance(0.2):
        base = nest.number("at", lambda given: given.rng.randrange(9)) + " + "
    return [f"{array}[{base}{index}]" for index in _series(nest, count, 40)]


def _rows(nest: Nest, count: int) -> Copy:
    volatile = nest.chance(0.3)
    out, source = _cells(nest, count, volatile), _cells(nest, count, volatile and nest.chance(0.3))
    constants, compute = _constants(nest, count), formula(nest.rng, nest.element, 3)
    held, commute = nest.result("held"), nest.rng if nest.chance(0.3) else None
    third = nest.pick(out, [held] * count)
    extra = nest.pick("", "", f"{held} = {{0}};", nest.note("{1}"), "poke((void *)&{0});")
    return lambda k: [f"{out[k]} = {compute.on([source[k], constants[k], third[k]], commute)};",
                      extra.format(source[k], constants[k])]


def _interleaved(nest: Nest, count: int) -> Copy:
    """All loads come first, so the copies part only if the arrays do not overlap."""
    out, source = _cells(nest, count), _cells(nest, count)
    compute, constants = formula(nest.rng, nest.element, 2), _constants(nest, count)
    held = [nest.variable("held", nest.element.name) for _ in range(count)]
    for name, cell in zip(held, source):
        nest.line(f"{name} = {cell};")
    return lambda k: [f"{out[k]} = {compute.on([held[k], constants[k]])};"]


def _rounds(nest: Nest, count: int) -> Copy:
    nest.element = nest.pick(U32, U32, U64)
    bits, roles = nest.element.bits, nest.pick(1, 2, 3, 4, 5, 8)
    state = [nest.result("role") for _ in range(roles)]
    for name, cell in zip(state, _cells(nest, roles)):
        nest.line(f"{name} = {cell};")
    words, constants = _cells(nest, count), _constants(nest, count)
    turns = nest.pick([7] * count, _series(nest, count, bits, least=1))
    compute, second = formula(nest.rng, nest.element, roles + 2), nest.rng.randrange(roles)
    update = nest.pick("", "{0} += {1};", "{0} = {0} >> 1 ^ (0x82f63b78u & -({1} & 1));")

    def copy(k: int) -> list[str]:
        now = [state[(role - k) % roles] for role in range(roles)]
        return [f"{now[0]} = {compute.on([*now, words[k], constants[k]])};",
                f"{now[0]} = {now[0]} << {turns[k]} | {now[0]} >> {bits - turns[k]};",
                update.format(now[second], now[0])]

    return copy


def _limbs(nest: Nest, count: int) -> Copy:
    """Words in variables of their own, which only an array lets a loop reach."""
    nest.element = nest.pick(U8, U32, U32, U64, U64)
    name, bits, size = nest.element.name, nest.element.bits, nest.pick(4, 5, 10, 16, 24)
    limbs = [nest.result("limb") for _ in range(size)]
    fixed = [nest.variable("fixed", name) for _ in range(size)]
    for names in (limbs, fixed):
        for own, cell in zip(names, _cells(nest, size)):
            nest.line(f"{own} = {cell};")
    first, second, third = (_series(nest, count, size) for _ in range(3))
    terms = [nest.variable("term", name) for _ in range(count)]
    factors, is_early = nest.pick(fixed, fixed, limbs), nest.chance(0.4)
    products = [f"{terms[k]} = (u64){factors[second[k]]} * {fixed[third[k]]};"
                for k in range(count)]
    for product in products * is_early:
        nest.line(product)
    compute = formula(nest.rng, nest.element, 3)
    amounts = nest.pick([3] * count, _series(nest, count, bits))
    shift = nest.pick("{} >> {}", "(u64){} << {}", "(long long){} >> {}")

    def copy(k: int) -> list[str]:
        own, other = limbs[first[k]], limbs[third[k]]
        return [*[products[k]] * (not is_early),
                f"{own} += {compute.on([limbs[second[k]], other, terms[k]])};",
                f"{other} ^= {shift.format(own, amounts[k])};"]

    return copy


def _carries(nest: Nest, count: int) -> Copy:
    """Multi-word sums, and the columns of a product."""
    nest.element = nest.pick(U8, U16, U32, U32)
    out, left, right = (_cells(nest, count) for _ in range(3))
    carry, join = nest.result("carry", U64), nest.pick("+", "-", "*")
    ends = nest.pick([True] * count, [nest.chance(0.35) for _ in range(count)])
    return lambda k: [f"{carry} += (u64){left[k]} {join} {right[k]};",
                      f"{out[k]} = {carry}; {carry} >>= {nest.element.bits};" * ends[k]]


def _products(nest: Nest, count: int) -> Copy:
    """Each copy holds a sum of its own, and so a second level."""
    if nest.element.signed and not nest.element.real or nest.element.bits == 16:
        nest.element = U32
    out, left, right = nest.array(), nest.array(), nest.array()
    side, join = nest.pick(2, 3, 4, 6), nest.pick("+", "+", "+" if nest.element.real else "^")
    return lambda k: [f"{out}[{k}] = " + f" {join} ".join(
        f"{left}[{k // side * side + term}] * {right}[{term * side + k % side}]"
        for term in range(side)) + ";"]


def _tests(nest: Nest, count: int) -> Copy:
    cells, out, constants = _cells(nest, count), _cells(nest, count), _constants(nest, count)
    found, leaves = nest.result("found"), nest.chance(0.5)
    test = nest.test("{0}", rare=leaves)
    action = nest.pick(f"{found} = {{2}};", f"{found} = {{0}};", "{1} = {2};", nest.note("{2}"))
    form = nest.pick(
        f"if ({test}) {{{{ {action} {nest.leave() * leaves} }}}}",
        f"if ({test}) {{{{ {action} {nest.leave() * leaves} }}}} else {{1}} = {found};",
        f"switch ((int){{0}} & 7) {{{{ case 1: case {{3}}: {action} {nest.leave() * leaves} "
        f"case 4: {{1}} = {found}; }}}}",
        f"for (int k = 0; k < {{3}} && {test}; k++) {action}")
    labels = nest.pick([2] * count, [nest.pick(2, 2, 2, 3) for _ in range(count)])
    return lambda k: [form.format(cells[k], out[k], constants[k], labels[k])]


def _calls(nest: Nest, count: int) -> Copy:
    cells, constants = _cells(nest, count), _constants(nest, count)
    callees = [nest.pick("watch", "poke") for _ in range(count)]
    return nest.pick(lambda k: [nest.note(constants[k])],
                     lambda k: [f"{callees[k]}(&{cells[k]});"],
                     lambda k: [f"leave_if({cells[k]} == 3);", nest.note(constants[k])])


def _spoil(nest: Nest, miss: str, copies: list[list[str]]) -> None:
    odd = nest.pick(copies[0], copies[-1], *copies)
    array = nest.arrays[0]
    if miss == "another operator":
        odd[0] = odd[0].replace(" + ", " - ", 1).replace(" ^ ", " | ", 1)
    elif miss == "another array":
        odd[0] = odd[0].replace(f"{array}[", f"{nest.array()}[", 1)
    elif miss == "another index":
        odd[0] = odd[0].replace("[", "[1 + ", 1)
    elif miss == "a stray call":
        odd.insert(nest.rng.randint(0, len(odd)), f"poke(&{array}[1]);")
    elif miss == "a stray store":
        odd.insert(nest.rng.randint(0, len(odd)), f"{array}[2] = 1;")
    elif miss == "a value that escapes":
        value = nest.pick(*[line.split()[1] for line in nest.kernel.declarations[-4:]
                            if line.startswith(nest.element.name)], f"{array}[0]")
        odd.append(f"{nest.result('seen')} = {value};")
    elif miss == "a jump into the copies":
        label = nest.kernel.fresh("inside")
        nest.line(f"if ({nest.test(f'{array}[3]')}) goto {label};")
        odd.insert(nest.rng.randint(0, len(odd)), f"{label}:;")
    elif miss == "a missing copy":
        odd.clear()


def write(nest: Nest) -> None:
    shape = nest.pick(_rows, _rows, _interleaved, _rounds, _rounds, _limbs, _limbs, _carries,
                      _products, _tests, _tests, _calls)
    miss = nest.near_miss(f"straight {shape.__name__[1:]}", MISSES)
    count = nest.pick(2, 3, 4, 6, 8, 9, 12, 16, 16, 20, 40)
    with ExitStack() as around:
        if nest.chance(0.2):
            around.enter_context(nest.loop("2", end=nest.number("passes", lambda given: 2)))
        copy = shape(nest, count)
        copies = [copy(k) for k in range(count)]
        _spoil(nest, miss, copies)
        wrap = nest.pick("{}", "{}", "do {{ {} }} while (0);")
        for lines in copies:
            nest.line(wrap.format(" ".join(lines)))
