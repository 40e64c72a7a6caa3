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
    body = module.nest.pick(module.statements, module.loops, module.columns)()
    lines = [*(f"! {note}" for note in kernel.notes),
             f"module kernel_{kernel.seed}_parts", "contains", *module.procedures,
             f"subroutine kernel_{kernel.seed}(n, m, shift, a, b, c) bind(c)",
             "  integer(4), value :: n, m, shift",
             f"  {module.type}, target, dimension(n + 2, m + 2) :: a, b, c",
             f"  {module.type}, pointer, contiguous :: p(:, :), q(:, :)",
             *(f"  {line}" for line in body), "end subroutine", "end module", ""]
    return Program("\n".join(lines), kernel.caller())
