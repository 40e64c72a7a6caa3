"""Fortran: array statements, nests over dummy arguments, and procedures that are inlined."""

from expressions import DOUBLE, FLOAT, I32, shifted
from kernel import Kernel, Program
from nest import Nest

TYPES = {FLOAT: "real(4)", DOUBLE: "real(8)", I32: "integer(4)"}


class Module:
    """Its kernel takes n, m and `shift`, and three arrays of n + 2 by m + 2 elements."""

    def __init__(self, kernel: Kernel) -> None:
        self.nest = nest = Nest(kernel)
        nest.home, nest.counter, nest.element = "arguments", "int", nest.pick(*TYPES)
        self.type = TYPES[nest.element]
        self.sizes = nest.size(), nest.size()
        kernel.loop_sizes.append(self.sizes)
        nest.number("shift", lambda given: given.rng.choice([1, 1, 2]))
        # Nothing reports the accesses of Fortran's library, so the caller claims whole arrays.
        count = " * ".join(f"MAX(v[{slot}] + 2, 0)" for slot in (0, 1))
        for index in range(3):
            nest.array(apart=True)
            kernel.prologue.append(f"claim(p[{index}], {count} * {nest.element.bits // 8});")
        self.procedures: list[str] = []

    def _mix(self, *operands: str) -> str:
        """The result stays bounded when it is fed back in."""
        patterns = ["max({}, {})", "min({}, {})", "({} + {}) / 2", "({} - {}) / 2"]
        patterns.append("{} * {}" if self.nest.element.real else "ieor({}, {})")
        value = operands[0] if len(operands) > 1 else f"(1 - {operands[0]}) / 2"
        for operand in operands[1:]:
            value = f"({self.nest.pick(*patterns).format(value, operand)})"
        return value

    def _procedure(self, dummies: str, lines: list[str]) -> str:
        name = self.nest.kernel.fresh("part")
        self.procedures += [f"subroutine {name}({dummies})", *(f"  {line}" for line in lines),
                            "end subroutine"]
        return name

    def _section(self, array: str, moves: bool) -> str:
        row, column = (self.nest.pick(0, 1, 2) * moves for _ in range(2))
        return f"{array}({1 + row}:{shifted('n', row)}, {1 + column}:{shifted('m', column)})"

    def statements(self) -> list[str]:
        nest, lines = self.nest, []
        miss = nest.near_miss("array statements", (
            "sections that overlap", "a mask", "a reversed section", "a transpose"))
        for _ in range(nest.pick(1, 2, 2, 3)):
            target, *others = nest.rng.sample("abc", 3)
            if miss == "sections that overlap":
                others[0] = target
            operands = [self._section(array, nest.chance(0.6)) for array in others]
            if miss == "a reversed section":
                operands[0] = f"{nest.pick(target, others[0])}(n:1:-1, 1:m)"
            line = f"{self._section(target, nest.chance(0.3))} = {self._mix(*operands)}"
            if miss == "a transpose":
                square = "(1:min(n, m), 1:min(n, m))"
                line = f"{target}{square} = transpose({nest.pick(target, others[0])}{square})"
            lines.append(f"where ({operands[0]} > 0) {line}" if miss == "a mask" else line)
        return lines

    def _over_dummies(self, lines: list[str]) -> list[str]:
        """Runs the lines on x, y and z, which have k by l elements, in one of many spellings."""
        nest = self.nest
        spelling = nest.pick("explicit", "assumed", "strided", "pointer", "allocatable")
        shape = {"explicit": "dimension(k, l)", "pointer": "pointer, dimension(:, :)",
                 "allocatable": "allocatable, dimension(:, :)"}.get(spelling, "dimension(:, :)")
        part = self._procedure("x, y, z, k, l, shift", [
            "integer, value :: k, l, shift", f"{self.type}, {shape} :: x, y, z",
            f"{self.type}, allocatable :: w(:, :)", "integer :: h", "h = min(shift, k / 2, l / 2)",
            "if (min(k, l) < 1) return", *lines])
        sizes = "size(a, 1), size(a, 2), shift"
        if spelling == "allocatable":
            return ["u = a", "v = b", "w = c", f"call {part}(u, v, w, {sizes})",
                    "a = u", "b = v", "c = w"]
        if spelling == "pointer":
            return ["p1 => a", f"p2 => {nest.pick('b', 'a', 'a(:, m + 2:1:-1)')}", "p3 => c",
                    f"if (min(n, m) >= 0) call {part}(p1, p2, p3, {sizes})"]
        if spelling == "strided":
            first = nest.pick("(::2, :)", "(2 * ((n + 3) / 2) - 1:1:-2, :)")
            return [f"if (n >= 0) call {part}(a{first}, b(::2, :), c(::2, :), (n + 3) / 2, "
                    "size(a, 2), shift)"]
        return [f"call {part}(a, b, c, {sizes})"]

    def copies(self) -> list[str]:
        nest = self.nest
        miss = nest.near_miss("one section assigned to another", (
            "sections that overlap", "a reflection", "unequal strides", "crossing lines"))
        axes = {"sections that overlap": [("1 + h:@", "1:@ - h"), ("1:@ - h", "1 + h:@")],
                "a reflection": [("1:h", "2 * h:h + 1:-1"), (":", "@:1:-1"), ("@:1:-1", ":")],
                "unequal strides": [("1:@ / 2", "2:@:2"), ("2:@:2", "1:@ / 2")]}.get(
                    miss, [("1:h", "@ - h + 1:@"), ("@ - h + 1:@", "1:h"), ("max(h, 1)", "@")])
        lines = []
        for _ in range(nest.pick(1, 2, 3)):
            rows, columns = nest.rng.sample([nest.pick(*axes), nest.pick((":", ":"), *axes)], 2)
            target, source = (f"({row.replace('@', 'k')}, {column.replace('@', 'l')})"
                              for row, column in zip(rows, columns))
            if miss == "crossing lines":
                target, source = nest.rng.sample(["(1:min(k, l), l)", "(1, 1:min(k, l))"], 2)
            lines.append(f"x{target} = {nest.pick('x', 'x', 'y')}{source}")
        return self._over_dummies(lines)

    def spreads(self) -> list[str]:
        nest = self.nest
        miss = nest.near_miss("a spread", (
            "its source assigned", "a reversed source", "a whole result", "a shifted result",
            "a spread of a spread", "no copies"))
        array = "x" if miss == "its source assigned" else "y"
        rows = "k:1:-1" if miss == "a reversed source" else ":"
        down = f"spread({nest.pick(f'{array}({rows}, l)', f'maxval({array}, 2)')}, 2, l)"
        across = f"spread({array}(1, :), 1, k)"
        if miss == "a shifted result":
            down = f"cshift({down}, shift, {nest.pick(1, 2)})"
        if miss == "a spread of a spread":
            across = f"spread(spread({array}(k, 1), 1, k), 2, l)"
        if miss == "no copies":
            return self._over_dummies(["x(:, 1:1 - shift) = spread(y(:, 1), 2, 1 - shift) / 2",
                                       "w = spread(y(:, 1), 2, 1 - shift)", "x(1, 1) = size(w)"])
        if miss == "a whole result":
            return self._over_dummies([f"w = {down}", f"x = {across}", "z = w"])
        line = nest.pick(f"x = {self._mix(down, across, *['x'] * nest.chance(0.5))}",
                         f"z(:, 1) = maxval({self._mix(down, across)}, 2)",
                         self._cube())
        return self._over_dummies([line])

    def _cube(self) -> str:
        axis = self.nest.pick(1, 2, 3)
        operands = (f"spread({array}, {axis}, 1 + shift)" for array in "yz")
        return f"x = minval({self._mix(*operands)}, {axis})"

    def _constant_shifts(self) -> list[str]:
        """flang keeps temporaries of constant shape on the stack."""
        nest = self.nest
        rows = nest.pick(5, 48, 53)
        terms = [f"{nest.pick('cshift', 'eoshift')}({nest.pick('s', 's', 't')}, "
                 f"{nest.pick(1, -1, 3, 0, -rows, 'shift')}, dim={nest.pick(1, 1, 2)})"
                 for _ in range(nest.pick(1, 2, 3))]
        return self._over_dummies([
            "block", f"{self.type} :: s({rows}, 3), t({rows}, 3)", "integer :: i, j",
            f"s = reshape([(y(1 + mod(i, k), 1 + mod(i, l)), i = 1, {3 * rows})], shape(s))",
            "t = s(:, 3:1:-1)", "do j = 1, 1 + shift", f"  t = {self._mix(*terms)}", "  s = t",
            "end do", f"h = min(k, {rows})", f"x(:h, 1) = t({rows}:{rows + 1} - h:-1, 2)",
            "z(:h, 1) = t(:h, 3)", "end block"])

    def shifts(self) -> list[str]:
        nest = self.nest
        miss = nest.near_miss("shifted arrays", (
            "their source assigned", "a shift of a shift", "a shifted expression", "a reduction"))

        def shift(array: str, axis: int) -> str:
            by = nest.pick("1", "-1", "shift", "-shift", "shift - 1", "k", "k + shift", "k / 2")
            return nest.pick(*[f"cshift({array}, {by}, {axis})"] * 2,
                             f"eoshift({array}, {by}, dim={axis})",
                             f"eoshift({array}, {by}, z(1, 1), {axis})")

        source = {"their source assigned": "x", "a shift of a shift": shift("y", nest.pick(1, 2)),
                  "a shifted expression": self._mix("y", "z")}.get(miss, "y")
        if not miss and nest.chance(0.4):
            return self._constant_shifts()
        if nest.chance(0.25) and len(source) == 1:
            terms = [shift(f"{source}(:, l)", 1) for _ in range(nest.pick(1, 2))]
            return self._over_dummies([f"x(:, 1) = {self._mix(*terms, 'z(:, 1)')}"])
        value = self._mix(shift(source, 1), *(
            nest.pick(shift("y", 1), shift("z", 1), shift("y", 2), "z", "x")
            for _ in range(nest.pick(0, 1, 2, 3))))
        return self._over_dummies(
            [f"x(1, :) = maxval({value}, 1)" if miss == "a reduction" else f"x = {value}"])

    def allocatables(self) -> list[str]:
        nest = self.nest
        miss = nest.near_miss("an allocatable target", (
            "no memory yet", "another shape", "other bounds", "a reversed read of it",
            "its neighbours read", "a pointer to it", "a reduction over it"))
        own = {"a reversed read of it": "w(k:1:-1, :)", "its neighbours read": "cshift(w, 1, 2)",
               "a pointer to it": nest.pick("r", "r(:, l:1:-1)"), "no memory yet": "z",
               "another shape": "z", "a reduction over it": "spread(maxval(w, 1), 1, k)"}.get(
                   miss, nest.pick("w", "w", "z"))
        start: dict[str, list[str]] = {
            "no memory yet": [], "another shape": ["allocate(w(l + shift - 1, k))"],
            "other bounds": ["allocate(w(0:k - 1, shift:l + shift - 1))", "w = x"]}
        before = start.get(miss, ["w = x", "r => w"])
        operands = nest.rng.sample([own, "y"], 2)
        return self._over_dummies([
            "block", f"{self.type}, allocatable, target :: w(:, :)",
            f"{self.type}, pointer :: r(:, :)", *before,
            f"w = {self._mix(*operands)}", f"w = {self._mix('w', 'y')}", "x = w",
            "z(1, 1) = lbound(w, 1) + 2 * ubound(w, 2)", "end block"])

    def loops(self) -> list[str]:
        nest = self.nest
        miss = nest.near_miss("a nest over dummy arguments", (
            "a recurrence", "a condition", "every other row", "a concurrent loop"))
        heads = ["do j = 1, size(x, 2) - 1", "do i = 1, size(x, 1) - 1"]
        value = self._mix("y(i, j)", "x(i + 1, j)" if miss == "a recurrence" else "z(i, j + 1)")
        line = f"x(i, {nest.pick('j', 'j + 1')}) = {value}"
        if miss != "a concurrent loop" and nest.chance(0.5):
            nest.kernel.loop_sizes.append((*self.sizes, self.sizes[0]))
            heads.append("do k = 1, min(size(y, 2), size(z, 1))")
            term = "y(i, k) * z(k, j) / 64" if nest.element.real else "iand(y(i, k), z(k, j))"
            line = f"x(i, j) = x(i, j) + {term}" if nest.element.real else (
                f"x(i, j) = ieor(x(i, j), {term})")
        nest.rng.shuffle(heads)
        if miss == "a concurrent loop":
            heads = ["do concurrent (i = 1:size(x, 1) - 1, j = 1:size(x, 2) - 1)"]
        part = self._procedure("x, y, z", [
            f"{self.type}{nest.pick('', ', contiguous')} :: x(:, :), y(:, :), z(:, :)",
            "integer :: i, j, k", *heads,
            f"  {'if (y(i, j) > 0) ' * (miss == 'a condition')}{line}", *["end do"] * len(heads)])
        section = "(::2, :)" if miss == "every other row" else ""
        return [f"call {part}({', '.join(array + section for array in nest.rng.sample('abc', 3))})"]

    def columns(self) -> list[str]:
        """Two dummy arguments are apart in each call, but a call reads what another wrote."""
        nest = self.nest
        miss = nest.near_miss("a call for each column", (
            "two arrays", "a backward sweep", "a read ahead", "an array statement"))
        operands = ["source(i)", *["dest(i)"] * nest.chance(0.3)]
        body = ["do i = 1, k", f"  dest(i) = {self._mix(*operands)}", "end do"]
        if miss == "an array statement":
            body = [f"dest = {self._mix('source')}"]
        column = self._procedure("source, dest, k", [
            "integer, intent(in) :: k", f"{self.type}, intent(in) :: source(k)",
            f"{self.type}, intent(inout) :: dest(k)", "integer :: i", *body])
        sweep = self._procedure("x, y, k, count", [
            "integer, intent(in) :: k, count",
            f"{self.type}, pointer, contiguous :: x(:, :), y(:, :)", "integer :: j",
            "do j = count, 1, -1" if miss == "a backward sweep" else "do j = 1, count",
            f"  call {column}(x(:, j), y(:, j), k)", "end do"])
        pointers = "q, p" if miss == "a read ahead" else "p, q"
        return ["p => a(:, 1:m)", f"q => {'b' if miss == 'two arrays' else 'a'}(:, 1 + shift:)",
                f"call {sweep}({pointers}, n + {nest.pick(2, 2, 0)}, m)"]


def program(kernel: Kernel) -> Program:
    module = Module(kernel)
    body = module.nest.pick(module.statements, module.loops, module.columns, module.copies,
                            module.spreads, module.shifts, module.allocatables)()
    lines = [*(f"! {note}" for note in kernel.notes),
             f"module kernel_{kernel.seed}_parts", "contains", *module.procedures,
             f"subroutine kernel_{kernel.seed}(n, m, shift, a, b, c) bind(c)",
             "  integer(4), value :: n, m, shift",
             f"  {module.type}, target, dimension(n + 2, m + 2) :: a, b, c",
             f"  {module.type}, pointer, contiguous :: p(:, :), q(:, :)",
             f"  {module.type}, pointer :: p1(:, :), p2(:, :), p3(:, :)",
             f"  {module.type}, allocatable :: u(:, :), v(:, :), w(:, :)",
             *(f"  {line}" for line in body), "end subroutine", "end module", ""]
    return Program("\n".join(lines), kernel.caller())
