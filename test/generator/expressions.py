"""Element types, and random arithmetic on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Element:
    name: str
    bits: int
    real: bool = False
    signed: bool = True
    contents: str = ""
    """See `enum Contents` in runtime/prelude.h. By default it follows from the type."""
    fields: str = ""
    """The layout of a struct."""

    @property
    def overflows(self) -> bool:
        """Whether sums and products of these can be undefined."""
        return self.signed and not self.real and self.bits >= 32

    def constant(self, rng: Random) -> str:
        if self.real:
            return rng.choice(["0.25", "0.3", "0.5", "0.7", "1.0"]) + "f" * (self.bits <= 32)
        return str(rng.choice([1, 2, 3, 5, 7]))


I8, U8 = Element("i8", 8), Element("u8", 8, signed=False)
I16, U16 = Element("i16", 16), Element("u16", 16, signed=False)
I32, U32 = Element("i32", 32), Element("u32", 32, signed=False)
I64, U64 = Element("i64", 64), Element("u64", 64, signed=False)
FLOAT, DOUBLE = Element("float", 32, real=True), Element("double", 64, real=True)

INTEGERS = (I8, U8, U8, I16, U16, I32, I32, U32, U32, U32, I64, U64)
REALS = (FLOAT, FLOAT, DOUBLE)

BOOL, CHAR = Element("_Bool", 1, signed=False), Element("char", 8)
BIT_PRECISE = (*(Element(f"unsigned _BitInt({bits})", bits, signed=False) for bits in (7, 24, 33)),
               Element("_BitInt(40)", 40))
VERY_WIDE = (Element("__int128", 128), Element("unsigned __int128", 128, signed=False),
             Element("unsigned _BitInt(100)", 100, signed=False))
HALF = Element("_Float16", 16, real=True, contents="HALF")
BFLOAT = Element("__bf16", 16, real=True, contents="BRAIN")
LONG_DOUBLE = Element("long double", 80, real=True)


def wider(element: Element, reals: Sequence[Element]) -> Element:
    if element.real:
        return reals[-1]
    if element.bits < 32:
        return I32 if element.signed and element.bits == 8 else U32
    return I64 if element.signed else U64


@dataclass(frozen=True)
class Formula:
    """A computation whose operands are filled in later, so that it can be copied."""

    pattern: str
    parts: tuple["Formula", ...] = ()
    operand: int = 0
    commutes: bool = False

    def on(self, operands: Sequence[str], commute: Random | None = None) -> str:
        if not self.parts:
            return operands[self.operand]
        parts = [part.on(operands, commute) for part in self.parts]
        if self.commutes and commute and commute.random() < 0.5:
            parts.reverse()
        return self.pattern.format(*parts)


def _join(rng: Random, element: Element, left: Formula, right: Formula) -> Formula:
    patterns = ["({0} + {1})"] * 4 + ["({0} - {1})"] * 2
    simple = not left.parts and not right.parts
    if simple:
        patterns += ["MIN({0}, {1})", "MAX({0}, {1})"]
    if not element.real:
        patterns += ["({0} ^ {1})", "({0} ^ {1})", "({0} | {1})"]
    if not element.real and element.bits < 32:
        patterns += ["((u32){0} * (u32){1})"] * 2
    elif simple or not element.overflows:
        patterns += ["({0} * {1})"] * 2
    pattern = rng.choice(patterns)
    return Formula(pattern, (left, right), commutes=not set(pattern) & set("-M"))


def _adjust(rng: Random, element: Element, inner: Formula) -> Formula:
    constant = element.constant(rng)
    patterns = [f"({{0}} + {constant})"]
    if element.real:
        patterns += [f"({{0}} * {constant})"] * 3 + ["({0} / 3)"]
    else:
        patterns += ["({0} >> 1)", f"({{0}} ^ {constant})", f"({{0}} / {constant})"]
    if not element.signed:
        patterns += [f"({{0}} * {constant}u)"]
    return Formula(rng.choice(patterns), (inner,))


def formula(rng: Random, element: Element, operands: int) -> Formula:
    """Uses each operand once. The result stays bounded when it is fed back in."""
    terms = [Formula("", operand=index) for index in range(operands)]
    while len(terms) > 1:
        left = terms.pop(rng.randrange(len(terms)))
        joined = _join(rng, element, left, terms.pop(rng.randrange(len(terms))))
        terms.append(_adjust(rng, element, joined) if rng.random() < 0.15 else joined)
    if operands == 1 or rng.random() < 0.2:
        terms[0] = _adjust(rng, element, terms[0])
    if operands > 1 and element.real:
        return Formula(f"({{0}} * ({element.name}){1 / operands:.2})", (terms[0],))
    if operands > 1 and element.overflows:
        return Formula("({0} % 1000)" if rng.random() < 0.3 else "(i8){0}", (terms[0],))
    return terms[0]


def combine(rng: Random, element: Element, operands: Sequence[str]) -> str:
    return formula(rng, element, len(operands)).on(operands)


def condition(rng: Random, element: Element, rare: bool = False) -> str:
    """A test of the value that stands for {0}."""
    if element.real:
        return "{0} > 0.9f" if rare else rng.choice(["{0} > 0", "{0} < 0.5f"])
    return "({0} & 15) == 3" if rare else rng.choice(["{0} & 1", "{0} > 3", "{0} != 0"])


def reduction(rng: Random, element: Element) -> str:
    """Folds the value {1} into the accumulator {0}. Some of these depend on the order."""
    patterns = ["{0} += {1};"] * 5 + ["{0} -= {1};", "{0} = MIN({0}, {1});", "{0} = MAX({0}, {1});"]
    if element.real:
        patterns += ["{0} = {0} * 0.5f + {1};"]
    else:
        patterns += ["{0} ^= {1};", "{0} = {1} - {0};"]
    if not element.signed:
        patterns += ["{0} = {0} * 31u + {1};"]
    return rng.choice(patterns)


def shifted(index: str, offset: int) -> str:
    if offset == 0:
        return index
    return f"{index} + {offset}" if offset > 0 else f"{index} - {-offset}"
