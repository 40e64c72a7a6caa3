"""What a compiled kernel needs in order to run: symbols from outside, and stack."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass

from targets import LLVM, Command

STACK_ALLOWANCE = 64 << 10
"""A rewrite may add so many bytes of stack, and a quarter of what stock needs."""
ALWAYS_THERE = re.compile(r"(__aeabi_)?mem(cpy|move|set|clr)[48]?|_GLOBAL_OFFSET_TABLE_"
                          r"|__nestfold_trace|note|note_real|watch|poke|leave_if|scramble"
                          r"|lend|release")
"""What a rewrite may call, and the functions of the runtime."""
CALLBACK = re.compile(r"link_(half|log|scaled|store)")
OPENMP = {"__kmpc_fork_call", "omp_get_level", "omp_get_max_threads", "omp_get_num_threads",
          "omp_get_thread_num", "__errno_location"}
"""What it may call when threads were asked for."""
FLAGS = ("-ffunction-sections", "-fstack-size-section")


@dataclass(frozen=True)
class Footprint:
    symbols: frozenset[str] = frozenset()
    stack: int = 0
    """The frames of the deepest chain of calls, in bytes."""
    dynamic: bool = False
    """Whether the size of some frame is known only at run time."""

    def beyond(self, stock: "Footprint") -> str:
        """What this needs that stock does not allow for."""
        faults = []
        if new := self.symbols - stock.symbols:
            faults.append(f"new symbols: {', '.join(sorted(new))}")
        if self.dynamic and not stock.dynamic:
            faults.append("the stack grows by an amount that has no static bound")
        if not stock.dynamic and self.stack > stock.stack + stock.stack // 4 + STACK_ALLOWANCE:
            faults.append(f"the stack grows from {stock.stack} to {self.stack} bytes")
        return "; ".join(faults)


def listing(object_file: str) -> Command:
    return [f"llvm-readobj-{LLVM}", "--elf-output-style=JSON", "--sections", "--symbols",
            "--relocations", "--stack-sizes", object_file]


class CallGraph:
    """Read from the `listing` of an object that was built with FLAGS. A node is a section."""

    def __init__(self, printed: str) -> None:
        [file] = json.loads(printed)
        symbols = [entry["Symbol"] for entry in file["Symbols"]]
        self._home = {symbol["Name"]["Name"]: symbol["Section"]["Value"] for symbol in symbols
                      if symbol["Type"]["Name"] == "Function"}
        self._frames = {self._home[name]: entry["Entry"]["Size"] for entry in file["StackSizes"]
                        for name in entry["Entry"]["Functions"]}
        self._callees: dict[int, set[int]] = defaultdict(set)
        self._undefined: dict[int, set[str]] = defaultdict(set)
        # A guard may name the callbacks that the program calls through a pointer.
        code = {section for name, section in self._home.items() if not CALLBACK.search(name)}
        for table in file["Relocations"]:
            caller = file["Sections"][table["SectionIndex"]]["Section"]["Info"]
            for entry in table["Relocs"] if caller in code else ():
                symbol = symbols[entry["Relocation"]["Symbol"]["Value"]]
                name, section = symbol["Name"]["Name"], symbol["Section"]["Value"]
                if section in code:
                    self._callees[caller].add(section)
                elif not section and name and not ALWAYS_THERE.fullmatch(name):
                    self._undefined[caller].add(name)

    def _from(self, section: int, callers: frozenset[int]) -> Footprint:
        callers |= {section}
        below = [self._from(callee, callers) for callee in self._callees[section] - callers]
        return Footprint(
            frozenset(self._undefined[section]).union(*(callee.symbols for callee in below)),
            self._frames.get(section, 0) + max((callee.stack for callee in below), default=0),
            section not in self._frames or any(callee.dynamic for callee in below))

    def footprint(self, function: str) -> Footprint:
        return self._from(self._home[function], frozenset())
