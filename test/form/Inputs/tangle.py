"""Prints a C program whose loops are entered and left by jumps of every kind.

    tangle.py FIRST-SEED FUNCTIONS
"""

import sys
from random import Random

VARIABLES = "abc"


class Tangle:
    def __init__(self, seed: int) -> None:
        self.rng = Random(seed)
        self.labels = [f"l{index}" for index in range(self.rng.randint(1, 4))]
        self.unplaced = list(self.labels)
        # A jump into a loop, above all, leaves little to unroll.
        self.deepest_label = self.rng.choice([0, 1, 2, 3])
        self.computes_gotos = self.rng.random() < 0.15

    def value(self, depth: int) -> str:
        return self.rng.choice([*VARIABLES, *(f"i{level}" for level in range(depth))])

    def jump(self, depth: int) -> str:
        first, second = self.rng.choices(self.labels, k=2)
        computed = f"goto *(a & 1 ? &&{first} : &&{second});"
        target = self.rng.choice([f"goto {first};", f"goto {second};", "goto done;",
                                  *["break;", "continue;"] * depth,
                                  *[computed] * self.computes_gotos])
        return f"{{ if (--fuel < 0) goto done; {target} }}"

    def loop(self, depth: int) -> str:
        i, body = f"i{depth}", self.block(depth + 1)
        end = self.rng.choice(["1", "2", "3", "4", "n", "n", f"{self.value(depth)} % 4"])
        limit = "" if end.isdigit() or end == "n" else " && fuel-- > 0"
        return self.rng.choice([f"for ({i} = 0; {i} < {end}{limit}; {i}++) {body}",
                                f"{{ {i} = 0; do {body} while (++{i} < {end}{limit}); }}"])

    def statement(self, depth: int) -> str:
        kind, x, y = self.rng.random(), self.value(depth), self.value(depth)
        if kind < 0.3 and depth < 3:
            return self.loop(depth)
        if kind < 0.5:
            return f"if ({x} % 5 == 1) {self.jump(depth)}"
        if kind < 0.58:
            return f"switch ({x} % 7) {{ case 0: case 3: {self.jump(depth)} case 1: b ^= {y}; }}"
        if kind < 0.7:
            return f"seen = seen * 31 + {x};"
        return f"{self.rng.choice(VARIABLES)} = {x} * 3 + {y} + 1;"

    def block(self, depth: int) -> str:
        lines = []
        for _ in range(self.rng.randint(1, 3) if depth else 5):
            if self.unplaced and depth <= self.deepest_label and self.rng.random() < 0.3:
                lines.append(f"{self.unplaced.pop()}:")
            lines.append(self.statement(depth))
        return "{\n" + "\n".join(lines) + "\n}"

    def function(self, name: str) -> str:
        body = self.block(0)
        return f"""unsigned {name}(unsigned n, unsigned a) {{
unsigned b = 1, c = 2, i0 = 0, i1 = 0, i2 = 0;
int fuel = 30;
{body}
{"".join(f"{label}: c += 7; " for label in self.unplaced)}
done: return a + 3 * b + 5 * c + 7 * i0 + 11 * i1 + 13 * i2;
}}"""


def main(first: int, count: int) -> None:
    names = [f"tangle{seed}" for seed in range(first, first + count)]
    print("#include <stdio.h>\nunsigned seen;")
    for seed, name in enumerate(names, first):
        print(Tangle(seed).function(name))
    print(f"""unsigned (*functions[])(unsigned, unsigned) = {{{", ".join(names)}}};
__attribute__((optnone, noinline)) int main(void) {{
  for (int f = 0; f < {count}; f++) {{
    seen = 0;
    for (unsigned input = 0; input < 80; input++) {{
      unsigned result = functions[f](input % 8, input / 8);
      seen = seen * 31 + result;
    }}
    printf("tangle%d %u\\n", {first} + f, seen);
  }}
}}""")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
