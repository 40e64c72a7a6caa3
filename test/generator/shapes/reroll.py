"""Loops that were unrolled in the source, and loops that only look so."""

from contextlib import ExitStack

from expressions import REALS, condition, formula, reduction, shifted
from nest import Nest

MISSES = (
    "a stray use of the counter", "a stray use of the next counter", "a stray call",
    "a stray store", "a stray update", "an odd formula", "an odd subscript", "an odd array",
    "an odd condition", "an odd cast", "a missing copy", "a repeated copy", "a longer step",
    "an odd remainder", "a value from one copy", "an exit between copies", "a volatile copy",
    "accumulators seen apart", "an odd exit",
)
SPELLINGS = ("step", "step", "step", "scaled", "bump", "block", "down", "fields", "rows", "inner")
BODIES = ("store", "store", "store", "update", "condition", "call", "chain", "one sum", "split",
          "recurrence", "shared sum", "search")


class Unrolled:
    def __init__(self, nest: Nest) -> None:
        self.nest = nest
        self.miss = nest.near_miss("an unrolled loop", MISSES)
        self.factor = nest.pick(2, 2, 3, 4, 4, 4, 4, 5, 6, 8, 8)
        if nest.chance(0.04):
            self.factor = nest.pick(16, 17, 32, 64)
        self.step = self.factor + (self.miss == "a longer step")
        self.odd = nest.rng.randrange(self.factor)
        self.spelling = nest.pick(*SPELLINGS)
        self.body = {"accumulators seen apart": "split", "an odd exit": "search",
                     "an odd condition": "condition"}.get(self.miss) or nest.pick(*BODIES)
        self.size = nest.size()
        # Sums of whole numbers are exact, so they may be given leave to be reordered.
        self.reorders = nest.element in REALS and self.body == "split" and not self.miss
        # Two structs of one type overlap exactly or not at all.
        self.arrays = [nest.array(apart=self.spelling == "fields", whole=self.reorders)
                       for _ in range(nest.pick(2, 2, 3))]
        self.bases = self.arrays
        if self.spelling in ("bump", "block"):
            self.bases = [nest.variable("p", f"{nest.element.name} *", a) for a in self.arrays]
        if self.spelling == "rows":
            self.pitch = nest.stride(lambda given: given[self.size], padded=0.3)
        if self.spelling == "fields":
            self.struct = f"struct {nest.kernel.fresh('pixel')}"
            members = ", ".join(f"f{copy}" for copy in range(self.step + 1))
            members = members if "subscript" in self.miss else members.rpartition(",")[0]
            nest.kernel.declarations.append(f"{self.struct} {{ {nest.element.name} {members}; }};")
        self.distance = nest.pick(0, 0, 0, 1, 2) if self.spelling != "fields" else 0
        operands = len(self.arrays) - 1 + (self.body in ("update", "recurrence", "shared sum"))
        self.formula = formula(nest.rng, nest.element, operands)
        self.other_formula = formula(nest.rng, nest.element, operands)
        self.commute = nest.rng if nest.chance(0.3) else None
        self.test = condition(nest.rng, nest.element)
        self.fold = "{0} += {1};" if self.reorders else reduction(nest.rng, nest.element)
        self.total = nest.result("sum")
        self.rare = condition(nest.rng, nest.element, rare=True)
        self.found = nest.pick("", "{0} = {1};", "{0} = (u8)({2});", "{0} = 1;")
        self.leave = nest.leave()
        self.parts = [nest.variable("part", nest.element.name)
                      for _ in range(self.factor if self.body == "split" else 0)]

    def _element(self, array: int, i: str, copy: int, spelling: str) -> str:
        base = self.bases[array]
        if spelling == "fields":
            return f"(({self.struct} *){base})[{i}].f{copy}"
        if spelling == "rows":
            return f"{base}[{copy} * {self.pitch} + {i}]"
        subscripts = {"scaled": shifted(f"{self.step} * {i}", copy), "bump": "0",
                      "block": str(copy), "down": shifted(i, -1 - copy)}
        return f"{base}[{subscripts.get(spelling, shifted(i, copy))}]"

    def _copy(self, i: str, copy: int, spelling: str, miss: str) -> tuple[str, str]:
        """The statement of one copy that loads, and its other statements."""
        nest, name = self.nest, self.nest.element.name
        target, *operands = [self._element(a, i, copy, spelling) for a in range(len(self.bases))]
        if miss == "an odd subscript":
            operands[0] = self._element(1, i, copy + 1, spelling)
        elif miss == "an odd array":
            operands[0] = target
        elif miss == "an odd cast":
            operands[0] = f"({name})({'float' if nest.element.real else 'i8'}){operands[0]}"
        elif miss == "a volatile copy":
            operands[0] = f"(*(volatile {name} *)&{operands[0]})"
        if self.body == "update":
            operands.append(self._element(0, i, copy + self.distance, spelling))
        elif self.body == "shared sum":
            operands.append(f"({self.arrays[1]}[0] + {self.total})")
        elif self.body == "recurrence":
            operands.append(self.total)
        odd = miss in ("an odd formula", "an odd remainder")
        chosen = self.other_formula if odd else self.formula
        value = nest.variable("x", name)
        computed = " * ".join(operands) if self.reorders else chosen.on(operands, self.commute)
        test = (nest.test("{0}") if miss == "an odd condition" else self.test).format(operands[0])
        found = self.found.format(self.total, value, shifted(i, copy))
        uses = [{
            "condition": f"if ({test}) {target} = {value};",
            "call": nest.note(value),
            "chain": self.fold.format(self.total, value),
            "one sum": f"{self.total} += {value};",
            "split": self.fold.format(self.parts[copy] if self.parts else "", value),
            "recurrence": f"{target} = {self.total} = {value};",
            "search": f"if ({self.rare.format(value)}) {{ {found} {self.leave} }} "
                      f"{target} = {value};",
        }.get(self.body, f"{target} = {value};")]
        uses += {
            "a stray use of the counter": [f"{self.total} += {i};"],
            "a stray use of the next counter": [f"{self.total} = (u8)({i} + {self.step});"],
            "a stray call": [nest.pick("note(1);", f"watch({self.arrays[0]});")],
            "a stray store": [f"{nest.pick(*self.arrays)}[{nest.pick('0', '3', i)}] = 1;"],
            "a stray update": [f"{self.total} += 1;"],
            "an exit between copies": [f"if ({nest.test(value, rare=True)}) {nest.leave()}"],
            "an odd exit": [f"if ({i} == 9) {{ {self.total} = 2; {nest.leave()} }}"],
        }.get(miss, [])
        if miss == "a value from one copy":
            nest.keep(value, nest.element.real)
        if spelling == "bump":
            uses += [f"{base}++;" for base in self.bases]
        return f"{value} = {computed};", " ".join(uses)

    def _copies(self, i: str) -> None:
        nest = self.nest
        order = list(range(self.factor))
        if self.miss == "a missing copy":
            order.remove(self.odd)
        elif self.miss == "a repeated copy":
            order[self.odd - 1] = self.odd
        if nest.chance(0.2):
            nest.rng.shuffle(order)
        miss = "" if self.miss == "an odd remainder" else self.miss
        copies = [self._copy(i, copy, self.spelling, miss if copy == self.odd else "")
                  for copy in order]
        loads, uses = zip(*copies)
        lines = [f"{load} {use}" for load, use in copies]
        if self.spelling != "bump" and self.body == "one sum" and not miss:
            lines = [*loads, f"{self.total} += {' + '.join(load.split()[0] for load in loads)};"]
        elif self.spelling != "bump" and nest.chance(0.3):
            lines = [*loads, *uses]
        for line in lines:
            nest.line(line)
        if self.spelling == "block":
            nest.line(" ".join(f"{base} += {self.step};" for base in self.bases))

    def _single(self, i: str) -> str:
        spelling = {"block": "bump", "scaled": "step"}.get(self.spelling, self.spelling)
        statements = self._copy(i, 0, spelling, self.miss if "remainder" in self.miss else "")
        return " ".join([*statements, f"{i}{'--' if spelling == 'down' else '++'};"])

    def _remainder(self, i: str, kind: str, pending: str) -> None:
        nest = self.nest
        if kind == "loop" or self.factor > 8:
            with nest.repeated("1", f"while ({pending})"):
                nest.line(self._single(i))
        elif kind == "blocks":
            for _ in range(self.step - 1):
                nest.line(f"if ({pending}) {{ {self._single(i)} }}")
        else:
            with nest.block(f"switch ({self.size} % {self.step})"):
                for left in range(self.step - 1, 0, -1):
                    nest.line(f"case {left}: {self._single(i)}")

    def _counted(self) -> None:
        """The spellings whose counter steps by one."""
        nest = self.nest
        with nest.loop(self.size, down=self.spelling != "inner" and nest.chance(0.1)) as i:
            if self.spelling != "inner":
                self._copies(i)
                return
            with nest.loop(str(self.factor)) as k:
                nest.line(" ".join(self._copy(f"{i} * {self.step} + {k}", 0, "step", self.miss)))

    def _stepped(self) -> None:
        nest, n, step = self.nest, self.size, self.step
        i, down = nest.new_counter(), self.spelling == "down"
        kinds = ["loop", "loop", "blocks", "switch"] + [""] * (2 * ("remainder" not in self.miss))
        remainder, first = nest.pick(*kinds), not down and nest.chance(0.2)
        nest.line(f"{i} = {n if down else 0};")
        if remainder and first:
            self._remainder(i, remainder, f"{i} < {n} % {step}")
        heads = [f"for (; {i} + {step} <= {n}; {i} += {step})",
                 f"for (; {i} < {n} / {step} * {step}; {i} += {step})",
                 f"for (; {n} - {i} >= {step}; {i} += {step})",
                 f"for ({nest.index} left = {n} / {step}; left > 0; left--, {i} += {step})"]
        if first or not remainder:
            heads.append(f"for (; {i} < {n}; {i} += {step})")
        if nest.signed:
            heads.append(f"for (; {i} < {n} - {step - 1}; {i} += {step})")
        if down:
            heads = [f"for (; {i} >= {step}; {i} -= {step})"]
        with nest.repeated(n, nest.pick(*heads)):
            self._copies(i)
        if remainder and not first:
            self._remainder(i, remainder, f"{i} > 0" if down else f"{i} < {n}")
        if nest.chance(0.15):
            nest.keep(i)

    def write(self) -> None:
        nest = self.nest
        with nest.block(""), ExitStack() as outer:
            if self.reorders:
                nest.line("#pragma clang fp reassociate(on)")
            if nest.chance(0.15):
                outer.enter_context(nest.loop(nest.size()))
            if self.spelling in ("scaled", "fields", "rows", "inner"):
                self._counted()
            else:
                self._stepped()
            for part in self.parts[self.reorders:]:
                if self.miss == "accumulators seen apart":
                    nest.keep(part, nest.element.real)
                else:
                    into = self.parts[0] if self.reorders else self.total
                    nest.line(self.fold.format(into, part))
        # The total is no whole number, so it must stay out of the pragma's reach.
        if self.reorders:
            nest.line(self.fold.format(self.total, self.parts[0]))


def write(nest: Nest) -> None:
    Unrolled(nest).write()
