"""Draws the ratio table as an SVG bar chart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

LABEL_WIDTH = 290
PLOT_WIDTH = 440
TOP = 44
BAR = 11
COLOURS = ("#2a6fbb", "#9cc3ea", "#e08a1e")


@dataclass(frozen=True)
class Group:
    label: str
    target: float
    ratios: Sequence[float]  # One for each series.


def _text(x: float, y: float, words: str, anchor: str = "start", size: int = 12) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-size="{size}">{words}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height}" fill="{colour}"/>'


def bar_chart(series: Sequence[str], groups: Sequence[Group]) -> str:
    limit = 2 * math.ceil(max(max(group.target, *group.ratios) for group in groups) / 2)
    scale = PLOT_WIDTH / limit
    pitch = BAR * len(series) + 10
    bottom = TOP + pitch * len(groups)
    width, height = LABEL_WIDTH + PLOT_WIDTH + 50, bottom + 44

    shapes = [_box(0, 0, width, height, "#fff")]
    for index, (name, colour) in enumerate(
        [*zip(series, COLOURS, strict=False), ("Target", "#000")]
    ):
        left = 150 + 160 * index
        shapes += [_box(left, 14, BAR if index < len(series) else 2, BAR, colour)]
        shapes += [_text(left + 16, 24, name)]
    for tick in range(0, limit + 1, 2):
        shapes += [_box(LABEL_WIDTH + tick * scale, TOP - 6, 1, bottom - TOP + 4, "#ddd")]
        shapes += [_text(LABEL_WIDTH + tick * scale, bottom + 14, str(tick), "middle")]
    shapes += [_text(LABEL_WIDTH + PLOT_WIDTH / 2, bottom + 34, "Times the peer's speed", "middle")]

    for row, group in enumerate(groups):
        top = TOP + pitch * row
        shapes += [_text(LABEL_WIDTH - 8, top + pitch / 2 - 1, group.label, "end")]
        for index, ratio in enumerate(group.ratios):
            y = top + BAR * index
            shapes += [_box(LABEL_WIDTH, y, ratio * scale, BAR - 1, COLOURS[index])]
            shapes += [_text(LABEL_WIDTH + ratio * scale + 5, y + 9, f"{ratio:.1f}", size=10)]
        shapes += [_box(LABEL_WIDTH + group.target * scale - 1, top - 2, 2, pitch - 7, "#000")]

    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" fill="#222">'
    )
    return "\n".join([opening, *shapes, "</svg>", ""])
