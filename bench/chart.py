"""Draws a run's speed-ups as an SVG: a bar for each section's geometric mean, and a dot for each case."""

import math
from html import escape

from .results import Comparison

_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 860, 290, 790, 76, 24
_LOWEST, _HIGHEST = 0.25, 16
_STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-size: 15px; font-weight: 600 }
.note { fill: #59636e }
line { stroke: #d1d9e0 }
line.even { stroke: #1f2328 }
.faster { fill: #6cb6ff }
.slower { fill: #f69d50 }
circle { fill: #1f2328; fill-opacity: .55 }
"""
SECTION_NAMES = {"gemm_large": "GEMM, large", "gemm_thin": "GEMM, thin", "conv": "Convolution", "pool": "Pooling"}
_DIRECTION_NAMES = {"weights": "WrW", "data": "backward data", "indices": "forward with indices"}


def operation_name(comparison: Comparison) -> str:
    first = comparison.results[0]
    return f"{SECTION_NAMES[first.section]} {_DIRECTION_NAMES.get(first.direction, first.direction)}".strip()


def _x(ratio: float) -> float:
    return round(
        _LEFT + (_RIGHT - _LEFT) * math.log(min(max(ratio, _LOWEST), _HIGHEST) / _LOWEST, _HIGHEST / _LOWEST), 1
    )


def _text(x: float, y: float, anchor: str, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" class="{style}">{escape(text)}</text>'


def _row(comparison: Comparison, y: int) -> list[str]:
    left, right = sorted((_x(1), _x(comparison.mean)))
    style = "faster" if comparison.mean >= 1 else "slower"
    return [
        _text(_LEFT - 14, y + 4, "end", f"{operation_name(comparison)} {comparison.results[0].layout}"),
        f'<rect x="{left}" y="{y - 8}" width="{right - left:.1f}" height="16" class="{style}"/>',
        *(f'<circle cx="{_x(each.ratios[comparison.against])}" cy="{y}" r="2.5"/>' for each in comparison.results),
        _text(_WIDTH - 16, y + 4, "end", f"{comparison.mean:.2f}x"),
    ]


def draw(title: str, comparisons: list[Comparison]) -> str:
    bottom = _TOP + _ROW * len(comparisons)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 24}" width="{_WIDTH}">',
        f'<style>{_STYLE}</style><rect width="100%" height="100%" fill="#fff"/>',
        _text(16, 26, "start", title, "title"),
        _text(16, 46, "start", "Bars are geometric means and dots are single cases. Right of 1x is faster.", "note"),
    ]
    for tick in (0.25, 0.5, 1, 2, 4, 8, 16):
        style = "even" if tick == 1 else ""
        parts.append(f'<line x1="{_x(tick)}" x2="{_x(tick)}" y1="{_TOP - 14}" y2="{bottom - 8}" class="{style}"/>')
        parts.append(_text(_x(tick), bottom + 10, "middle", f"{tick}x", "note"))
    for index, comparison in enumerate(comparisons):
        parts += _row(comparison, _TOP + _ROW * index)
    return "\n".join([*parts, "</svg>\n"])
