"""C++: the kernel is a member function, with views, lambdas and objects that end."""

from contextlib import ExitStack

from expressions import I16, reduction
from nest import Nest
from shapes import contraction, flatten, reuse, schedule


def _views(nest: Nest) -> None:
    """Matrices behind a class, as libraries have them."""
    miss = nest.near_miss("views", (
        "a virtual call", "a destructor in the loop", "a checked subscript", "a shrinking view"))
    name, rows, columns = nest.element.name, nest.size(), nest.size()
    check = "if (j >= columns + 1) leave_if(1); " * (miss == "a checked subscript")
    view = nest.kernel.define("view", (
        f"{name} *data; {nest.index} rows, columns; "
        f"{name} &operator()({nest.index} i, {nest.index} j) const "
        f"{{ {check}return data[i * columns + j]; }}"))
    a, b, c = (nest.variable("m", view, f"{{{nest.array()}, {rows}, {columns}}}") for _ in "abc")
    if miss == "a virtual call":
        base = nest.kernel.define("hook", "virtual void see(const void *at) { watch(at); }")
        hook = nest.variable("hook", f"{base} *volatile", f"&{nest.variable('h', base, '{}')}")
    body = nest.kernel.fresh("body")
    kind = nest.pick("map", "map", "stencil", "product")
    with nest.block(f"auto {body} = [&]({nest.index} i, {nest.index} j)", "};"):
        if miss == "a destructor in the loop":
            nest.line(f"struct Guard {{ {name} &cell; ~Guard() {{ cell = {nest.mix('cell')}; }} }} "
                      f"guard{{{a}(i, j)}};")
            nest.line(f"if ({nest.test(f'{b}(i, j)', rare=True)}) note(1);")
        if kind == "product":
            nest.kernel.loop_sizes.append((rows, columns, columns))
            with nest.loop(columns, end=f"{b}.columns") as k:
                nest.line(f"{a}(i, j) += {nest.mix(f'{b}(i, {k})', f'{c}({k}, j)')};")
        else:
            other = nest.pick(f"{b}(i, j + 1)", f"{a}(i + 1, j)") if kind == "stencil" else (
                f"{c}(i, j)")
            nest.line(f"{a}(i, j) = {nest.mix(f'{b}(i, j)', other)};")
        if miss == "a virtual call":
            nest.line(f"{hook}->see(&{a}(i, j));")
        elif miss == "a shrinking view":
            nest.line(f"if (i == 2 && j == 3) {a}.rows--;")
    axes = [(rows, f"{a}.rows"), (columns, f"{a}.columns")][::(order := nest.pick(1, -1))]
    with ExitStack() as loops:
        counters = [loops.enter_context(nest.loop(size, end=end)) for size, end in axes]
        nest.line(f"{body}({', '.join(counters[::order])});")


def _ending(nest: Nest) -> None:
    """The object may delete itself. Its members are read only while it is there."""
    miss = nest.near_miss("an object that ends", (
        "an end inside the loop", "an end after the loop", "a member stored"))
    nest.home = "arguments"
    sizes = [nest.size() for _ in range(nest.pick(1, 1, 2))]
    ends = nest.number("ends", lambda given: int(given.hostile))
    floor = nest.number("floor", lambda given: 40_000 if given.hostile else 0)
    weights, marks, rare = nest.array(I16, apart=True), nest.array(I16), nest.array()
    nest.home = "memory"
    member = nest.number("scale", lambda given: given.rng.randint(1, 9))
    nest.keep_apart()
    total, end = nest.result("sum"), f"if ({ends}) delete this;"
    if "an end" not in miss:
        nest.line(end)
    with ExitStack() as loops:
        counters = [loops.enter_context(nest.loop(size)) for size in sizes]
        at = f" * {sizes[-1]} + ".join(counters)
        with nest.block(f"if (__builtin_expect({weights}[{at}] + 30000 > (int){floor} * 2, 1))"):
            nest.line(reduction(nest.rng, nest.element).format(total, f"(i8){member}"))
            nest.line(f"{marks}[{at}] = 1;")
            if miss == "a member stored":
                nest.line(f"{member} ^= 1;")
        with nest.block(f"if (__builtin_expect(({weights}[{at}] & 7) == 3, 0))"):
            nest.line(f"{rare}[{at}] = {nest.pick('1', total)};")
            nest.line(nest.pick("", f"((u8 *){rare})[0] = 0;", "note(1);"))
        if miss == "an end inside the loop":
            nest.line(f"if (__builtin_expect({at} == 2, 0)) {{ {end} }}")
    if miss == "an end after the loop":
        nest.line(end)


def write(nest: Nest) -> None:
    nest.home = nest.pick("struct", "struct", "memory")
    nest.pick(_views, _views, _views, _ending, _ending, flatten.write, reuse.write, schedule.write,
              contraction.write)(nest)
