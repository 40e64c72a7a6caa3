"""Prints what each innermost loop of an IR file does to memory.

    loops.py FILE   =>   smooth: loads=1 stores=1

The blocks that hold a call, and those that the pass adds for reloads, are the
rare paths and do not count. A guarded loop comes before its fallback.
"""

import re
import subprocess
import sys


def main(path: str) -> None:
    done = subprocess.run(["opt", "-passes=instnamer,print<loops>", "-S", path],
                          capture_output=True, text=True, check=True)
    for name, report in re.findall(r"function '(.*)':\n((?:.*Loop at.*\n)*)", done.stderr):
        code = re.findall(rf"^define [^\n]*@{name}\(.*?^}}", done.stdout, re.M | re.S)[0]
        blocks = dict(re.findall(r"^([\w.]+):.*\n((?:  .*\n)+)", code, re.M))
        loops = [re.findall(r"%([\w.]+)", line) for line in report.splitlines()]
        innermost = [loop for loop in loops if not any({*other} < {*loop} for other in loops)]
        for loop in sorted(innermost, key=lambda loop: [*blocks].index(loop[0])):
            hot = "".join(blocks[block] for block in loop
                          if not re.match("reloading|lost", block)
                          and not re.search(r"(call|invoke) [^@]*@(?!llvm)", blocks[block]))
            print(f"{name}: loads={hot.count(' = load ')} stores={hot.count('  store ')}")


if __name__ == "__main__":
    main(sys.argv[1])
