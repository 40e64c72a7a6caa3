"""Charts in SVG, with a logarithmic x axis."""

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


def _document(width: int, height: int, parts: list[str]) -> str:
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" '
                      f'height="{height}" font-family="sans-serif" font-size="12">',
                      '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>", ""])


def plot(panels: dict[str, Curves], x_label: str, y_label: str) -> str:
    lines = []
    for index, (title, curves) in enumerate(panels.items()):
        lines += [f'<g transform="translate({WIDTH * index})">',
                  *_panel(f"{title}, {y_label}", curves, x_label), "</g>"]
    return _document(WIDTH * len(panels), HEIGHT, lines)


def scatter(series: dict[str, list[tuple[float, float]]], x_label: str, y_label: str) -> str:
    """Ratios on two logarithmic axes, with the line on which they are equal."""
    side, low = 400, -1
    high = ceil(log2(max((max(point) for points in series.values() for point in points),
                         default=2)))

    def x(ratio: float) -> float:
        return LEFT + side * (log2(ratio) - low) / (high - low)

    def y(ratio: float) -> float:
        return TOP + side + LEFT - x(ratio)

    parts = [_text(LEFT + side / 2, TOP + side + 36, x_label),
             _text(LEFT, TOP - 15, y_label, "start"),
             f'<path d="M{LEFT} {TOP + side}l{side} -{side}" stroke="#888"/>']
    for ratio in (2.0 ** power for power in range(low, high + 1)):
        parts += [f'<path d="M{LEFT} {y(ratio):.1f}h{side}M{x(ratio):.1f} {TOP}v{side}" '
                  f'stroke="{"#222" if ratio == 1 else "#ddd"}"/>',
                  _text(LEFT - 6, y(ratio) + 4, f"{ratio:g}x", "end"),
                  _text(x(ratio), TOP + side + 18, f"{ratio:g}x")]
    for index, (name, points) in enumerate(series.items()):
        colour = f"hsl({360 * index // len(series)} 70% 40%)"
        dots = "".join(f"M{x(across):.0f} {y(up):.0f}h0" for across, up in points)
        parts += [f'<path d="{dots}" stroke="{colour}" stroke-width="4" stroke-linecap="round"/>',
                  _text(LEFT + side + 12, TOP + 16 * index + 10, name, "start", colour)]
    return _document(LEFT + side + 160, TOP + side + 50, parts)
