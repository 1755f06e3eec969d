# SPDX-License-Identifier: Apache-2.0
"""Draws speed ratios as an SVG bar chart on a logarithmic axis."""

from collections.abc import Sequence
import html
import math
from typing import NamedTuple

_WIDTH = 760
_LEFT = 230
_RIGHT = 700
_TOP = 44
_ROW = 26


class Bar(NamedTuple):
  label: str
  ratio: float


def times(ratio: float) -> str:
  """Formats a ratio, with no more digits than a benchmark can tell."""
  return f"{ratio:,.{2 if ratio < 3 else 1 if ratio < 30 else 0}f}×"


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
  return (
      f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">'
      f"{html.escape(text)}</text>"
  )


def _rule(x: float, top: float, bottom: float, colour: str) -> str:
  return f'<path d="M{x:.0f} {top:.0f}V{bottom:.0f}" stroke="{colour}"/>'


def svg(title: str, bars: Sequence[Bar]) -> str:
  """Returns a chart whose bars start at 1×."""
  values = [1.0] + [bar.ratio for bar in bars]
  low, high = min(values) / 1.1, max(values) * 1.1

  def x(ratio: float) -> float:
    return _LEFT + (_RIGHT - _LEFT) * math.log(ratio / low, high / low)

  bottom = _TOP + _ROW * len(bars)
  height = bottom + 48
  parts = [
      f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}"'
      f' width="{_WIDTH}" font-family="sans-serif" font-size="13" fill="#222">',
      f'<rect width="{_WIDTH}" height="{height}" fill="#fff"/>',
      f'<g font-size="15" font-weight="bold">{_text(12, 26, title)}</g>',
  ]
  for tick in (m * 10.0**e for e in range(-3, 5) for m in (1, 2, 5)):
    if low <= tick <= high:
      parts.append(_rule(x(tick), _TOP, bottom, "#ddd"))
      parts.append(_text(x(tick), bottom + 16, f"{tick:g}×", "middle"))
  for i, bar in enumerate(bars):
    top = _TOP + _ROW * i
    start, end = sorted((x(1), x(bar.ratio)))
    parts += [
        _text(_LEFT - 10, top + 17, bar.label, "end"),
        f'<rect x="{start:.0f}" y="{top + 4}" width="{end - start + 1:.0f}"'
        f' height="18" fill="{"#f57c00" if bar.ratio >= 1 else "#90a4ae"}"/>',
        _text(_WIDTH - 8, top + 17, times(bar.ratio), "end"),
    ]
  caption = "Speed relative to the baseline."
  parts += [_text(_LEFT, bottom + 38, caption), "</svg>\n"]
  return "\n".join(parts)
