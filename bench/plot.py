"""Line charts in SVG, with a logarithmic x axis."""

from collections.abc import Iterator
from math import ceil, log2

Curves = dict[str, list[tuple[int, float]]]

COLOURS = {"nestfold": "#d55e00", "OpenBLAS": "#0072b2", "Polly": "#009e73", "stock": "#666666"}
WIDTH, HEIGHT = 460, 340
LEFT, RIGHT, TOP, BOTTOM = 55, 375, 35, 295


def _text(x: float, y: float, text: object, anchor: str = "middle", colour: str = "#222") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{text}</text>'


def _panel(title: str, curves: Curves, x_label: str) -> Iterator[str]:
    sizes, speeds = zip(*(point for points in curves.values() for point in points))
    low, high = int(log2(min(sizes))), int(log2(max(sizes))) + 1
    step = next(step for step in (1, 2, 5, 10, 20, 50, 100, 1000) if max(speeds) <= 8 * step)
    ticks = ceil(max(speeds) / step)

    def x(size: int) -> float:
        return LEFT + (RIGHT - LEFT) * (log2(size) - low) / (high - low)

    def y(speed: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * speed / int(ticks * step)

    yield _text((LEFT + RIGHT) / 2, TOP - 15, title)
    yield _text((LEFT + RIGHT) / 2, BOTTOM + 36, x_label)
    for speed in range(0, ticks * step + 1, step):
        yield f'<path d="M{LEFT} {y(speed):.1f}H{RIGHT}" stroke="#ddd"/>'
        yield _text(LEFT - 6, y(speed) + 4, speed, "end")
    for power in range(low, high + 1):
        yield _text(x(2 ** power), BOTTOM + 18, 2 ** power)
    label_y = float(HEIGHT)
    for name, points in sorted(curves.items(), key=lambda curve: curve[1][-1][1]):
        line = " ".join(f"{x(size):.1f},{y(speed):.1f}" for size, speed in points)
        yield f'<polyline points="{line}" fill="none" stroke="{COLOURS[name]}" stroke-width="2"/>'
        label_y = min(y(points[-1][1]) + 4, label_y - 14)
        yield _text(RIGHT + 6, label_y, name, "start", COLOURS[name])


def plot(panels: dict[str, Curves], x_label: str, y_label: str) -> str:
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH * len(panels)}" '
             f'height="{HEIGHT}" font-family="sans-serif" font-size="12">',
             '<rect width="100%" height="100%" fill="white"/>']
    for index, (title, curves) in enumerate(panels.items()):
        lines += [f'<g transform="translate({WIDTH * index})">',
                  *_panel(f"{title}, {y_label}", curves, x_label), "</g>"]
    return "\n".join([*lines, "</svg>", ""])
