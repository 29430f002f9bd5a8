"""A line chart as SVG text, so that a report needs no plotting library."""

import math
from html import escape
from itertools import cycle

Curves = dict[str, list[tuple[float, float]]]
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7"]
LEFT, RIGHT, TOP, BOTTOM = 50, 450, 35, 235


def axis_end(value: float) -> float:
    """A little more than the value, with a round number at each quarter."""
    unit = 10 ** math.floor(math.log10(max(value, 4) / 4))
    return next(4 * unit * step for step in (1, 2, 3, 4, 5, 6, 8, 10) if 4 * unit * step >= value)


def line_chart(title: str, x_label: str, curves: Curves) -> str:
    """Both axes start at 0."""
    xs, ys = zip(*(point for points in curves.values() for point in points), strict=True)
    widest, highest = axis_end(max(xs)), axis_end(max(ys))

    def text(x: float, y: float, content: str, anchor: str = "start", colour: str = "#000") -> str:
        return (
            f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(content)}</text>'
        )

    shapes = [text(LEFT, 18, title), text((LEFT + RIGHT) / 2, BOTTOM + 36, x_label, "middle")]
    for share in (0, 0.25, 0.5, 0.75, 1):
        x, y = LEFT + share * (RIGHT - LEFT), BOTTOM - share * (BOTTOM - TOP)
        shapes.append(f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#ddd"/>')
        shapes.append(text(LEFT - 6, y + 4, f"{share * highest:,.0f}", "end"))
        shapes.append(text(x, BOTTOM + 18, f"{share * widest:,.0f}", "middle"))
    for row, ((name, points), colour) in enumerate(zip(curves.items(), cycle(COLOURS))):
        places = [
            f"{LEFT + x / widest * (RIGHT - LEFT):.1f} {BOTTOM - y / highest * (BOTTOM - TOP):.1f}"
            for x, y in points
        ]
        pen = f'fill="none" stroke="{colour}" stroke-linecap="round"'
        shapes.append(f'<path d="M{"L".join(places)}" {pen} stroke-width="1.5"/>')
        if len(points) <= 20:  # a dot on each
            shapes.append(f'<path d="M{"h0M".join(places)}h0" {pen} stroke-width="6"/>')
        shapes.append(text(LEFT, BOTTOM + 54 + 16 * row, f"━ {name}", colour=colour))
    height = BOTTOM + 50 + 16 * len(curves)
    return f'<svg viewBox="0 0 480 {height}" font-size="13" role="img">{"".join(shapes)}</svg>\n'
