"""The shapes of the transformations, with odd element types or with atomics in their loops."""

from expressions import U32
from nest import Nest
from shapes import contraction, flatten, reroll, reuse, schedule


def write_odd_types(nest: Nest) -> None:
    nest.element = nest.pick(*nest.target.odd)
    nest.kernel.notes.append(f"elements of {nest.element.name}")
    nest.pick(flatten, reroll, reuse, reuse, schedule, contraction).write(nest)


def write_atomics(nest: Nest) -> None:
    """Now and then a loop lends its arrays and sizes to another thread, or almost does."""
    miss = nest.near_miss("a hand-over", (
        "a relaxed call", "a counter", "a fence", "an acquiring load", "every iteration"))
    nest.restrict = False
    turn, count = nest.variable("turn", "int"), nest.array(U32, apart=True)
    nest.arrays.clear()
    placed = False

    def interlude(i: str) -> None:
        nonlocal placed
        if placed and nest.chance(0.8):
            return
        placed = True
        action = {"a relaxed call": f"tick({count});",
                  "a counter": f"__atomic_fetch_add({count}, 1, __ATOMIC_ACQ_REL);",
                  "a fence": "__atomic_thread_fence(__ATOMIC_SEQ_CST);",
                  "an acquiring load": f"if (!__atomic_load_n({count}, __ATOMIC_ACQUIRE)) note(3);",
                  }.get(miss, f"hand_over(&{turn}, {i});")
        rarely = f"if (__builtin_expect(({i} & {nest.pick(3, 15)}) == 1, 0)) "
        nest.line(action if miss == "every iteration" else rarely + action)

    nest.interlude = interlude
    nest.pick(reuse, reuse, reuse, reuse, flatten, schedule, contraction).write(nest)
    lent = [(array, f"sizeof *{array}") for array in nest.arrays]
    if nest.home != "arguments" and nest.chance(0.5):
        lent += [(f"&{size}", "0") for size in list(nest.kernel.sizes)[-1:]]
    nest.kernel.declarations += [f"lend(&{turn}, {first}, {step});" for first, step in lent]
