"""Arrays of several dimensions, in each layout that people write."""

from collections.abc import Sequence
from math import prod

from expressions import Element
from kernel import Draw
from nest import Nest

Extent = Sequence[str]
"""Sizes and constants whose sum is the length of one dimension."""


class Matrix:
    def __init__(self, nest: Nest, extents: Sequence[Extent], element: Element | None = None):
        self.element = element or nest.element
        self.rank = len(extents)
        self._nest, self._extents = nest, extents
        layouts = ["stride"] * 4 + ["dense"] * 3 + ["vla", "table"] * (self.rank == 2)
        self._layout = nest.pick(*layouts) if self.rank > 1 else "dense"
        self._strides = []
        if self._layout != "dense":
            self._strides = [self._stride(level) for level in range(1, self.rank)]
        self._base = (nest.row_table(self.element, self._strides[0]) if self._layout == "table"
                      else nest.array(self.element))

    @property
    def table(self) -> str | None:
        """Its table of rows, if it has one."""
        return self._base if self._layout == "table" else None

    def _stride(self, level: int) -> str:
        inner = self._extents[level:]
        natural: Draw = lambda given: prod(  # noqa: E731
            sum(given[size] for size in extent) for extent in inner)
        return self._nest.stride(natural, padded=0.4 if level == 1 else 0,
                                 positive=self._layout == "vla")

    def __getitem__(self, subscripts: Sequence[str]) -> str:
        if self._layout == "table":
            return f"{self._base}[{subscripts[0]}][{subscripts[1]}]"
        if self._layout == "vla":
            rows = f"(({self.element.name} (*)[{self._strides[0]}]){self._base})"
            return f"{rows}[{subscripts[0]}][{subscripts[1]}]"
        if self._layout == "stride":
            terms = [f"{_group(i)} * {stride}" for i, stride in zip(subscripts, self._strides)]
            return f"{self._base}[{' + '.join([*terms, subscripts[-1]])}]"
        flat = subscripts[0]
        for subscript, extent in zip(subscripts[1:], self._extents[1:]):
            flat = f"{_group(flat)} * {_group(' + '.join(extent))} + {subscript}"
        return f"{self._base}[{flat}]"


def _group(expression: str) -> str:
    return f"({expression})" if " " in expression else expression
