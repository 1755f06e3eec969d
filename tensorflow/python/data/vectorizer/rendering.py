# SPDX-License-Identifier: Apache-2.0
"""Shows a `report.Report` as text, or as HTML in a notebook."""

from collections.abc import Iterable
import html as html_lib
import textwrap
from typing import Any

_WIDTH = 100
_NAME_WIDTH = 24
_BAR_WIDTH = 20
_HEADINGS = ("stage", "status", "rows", "cpu", "waiting", "columns", "share")
# The cells after these are numbers.
_WORDS = 2
_MOST_OPS = 5


def duration(seconds: float) -> str:
  if seconds >= 99.95:
    return f"{seconds:.0f} s"
  return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.1f} ms"


def wrapped(words: str, indent: str = "") -> list[str]:
  return textwrap.wrap(
      words,
      _WIDTH,
      initial_indent=indent,
      subsequent_indent=indent,
      break_on_hyphens=False,
  )


def text(report: Any) -> str:
  """Returns a table and its bottleneck, in at most 100 columns."""
  last = bottleneck(report.bottleneck) if report.bottleneck else []
  return "\n".join(table(report) + last)


def bottleneck(stage: Any) -> list[str]:
  """Returns the lines that name a bottleneck, and what to do about it."""
  heading, code, advice = _verdict(stage)
  return wrapped(heading) + _code(code, "    ") + wrapped(advice)


def table(report: Any) -> list[str]:
  """Returns the lines of a report's stages, and of its totals."""
  widest = _NAME_WIDTH if report.bottleneck else 3 * _NAME_WIDTH
  rows = [_cells(stage) for stage in report.stages]
  for row, stage in zip(rows, report.stages):
    name = "  " * stage.depth + row[0]
    row[0] = name if len(name) <= widest else name[: widest - 3] + "..."
  headings = _headings(report)
  widths = [max(map(len, column)) for column in zip(headings, *rows)]

  def line(cells: Iterable[str]) -> str:
    return "  ".join(
        cell.ljust(width) if i < _WORDS else cell.rjust(width)
        for i, (cell, width) in enumerate(zip(cells, widths))
    )

  lines = [line(headings), line("-" * width for width in widths)]
  bar = min(_BAR_WIDTH, _WIDTH - len(lines[0]) - 1)
  for row, stage in zip(rows, report.stages):
    lines.append(f"{line(row)} {'#' * round(bar * (stage.share or 0))}")
    for note, code in _notes(stage):
      lines += wrapped(note, "  | ") + _code(code, "  |   ")
  if report.bottleneck:
    lines += ["", *wrapped(_totals(report))]
  return [each.rstrip() for each in lines]


def html(report: Any) -> str:
  """Returns the same as markup, with all text escaped."""
  headings = _headings(report)
  left = "text-align:left"
  rows = [
      "".join(
          _element("th", heading, left if i < _WORDS else "")
          for i, heading in enumerate(headings)
      )
  ]
  for stage in report.stages:
    name, status, *numbers = _cells(stage)
    indent = f"{left};padding-left:{0.5 + 1.5 * stage.depth}em"
    cells = [_element("td", name, indent), _element("td", status, left)]
    cells += [_element("td", number) for number in numbers]
    if stage.share is not None:
      bar = f"background:#f57c00;height:1em;width:{10 * stage.share:.2f}em"
      cells.append(f"<td>{_element('div', '', bar)}</td>")
    rows.append("".join(cells))
    rows += [
        f'<td colspan="{len(headings)}" style="{left};padding-left:3em">'
        f"{_element('small', note)} {_element('code', code)}</td>"
        for note, code in _notes(stage)
    ]
  parts = ["<table>", *(f"<tr>{row}</tr>" for row in rows), "</table>"]
  if report.bottleneck:
    heading, code, advice = _verdict(report.bottleneck)
    parts += [
        _element("p", _totals(report)),
        f"<p>{_element('b', heading)}<br>{_element('code', code)}</p>",
        _element("p", advice),
    ]
  return "\n".join(parts)


def _code(code: str, indent: str) -> list[str]:
  line = indent + code
  shown = line if len(line) <= _WIDTH else line[: _WIDTH - 3] + "..."
  return [shown] if code else []


def _element(tag: str, words: str, style: str = "") -> str:
  attribute = f' style="{style}"' if style else ""
  return f"<{tag}{attribute}>{html_lib.escape(words)}</{tag}>"


def _headings(report: Any) -> tuple[str, ...]:
  return _HEADINGS if report.bottleneck else _HEADINGS[:_WORDS]


def _cells(stage: Any) -> list[str]:
  cells = [stage.name, stage.status.value]
  if stage.rows is None:
    return cells
  return [
      *cells,
      f"{stage.rows:,}",
      duration(stage.cpu_seconds),
      duration(stage.wait_seconds),
      f"{stage.column_share:.0%}",
      f"{stage.share:.0%}",
  ]


def _notes(stage: Any) -> list[tuple[str, str]]:
  """Returns a stage's first obstacles and their lines, like ones joined."""
  found = list(dict.fromkeys((o.op, o.advice, o.line) for o in stage.obstacles))
  ops: dict[tuple[str, str], list[str]] = {}
  for op, advice, code in found[:_MOST_OPS]:
    ops.setdefault((advice, code), []).append(op)
  notes = [
      (f"{', '.join(names)}: {advice}", code)
      for (advice, code), names in ops.items()
  ]
  if len(found) > _MOST_OPS:
    notes.append((f"And {len(found) - _MOST_OPS:,} more.", ""))
  if stage.dropped:
    notes.append((f"Errors that it dropped: {stage.dropped:,}.", ""))
  return notes


def _totals(report: Any) -> str:
  share = report.consumer_wait_seconds / (report.seconds or 1)
  return (
      f"{report.elements:,} elements in {duration(report.seconds)}, of which"
      f" the consumer waited {duration(report.consumer_wait_seconds)}"
      f" ({share:.0%})."
  )


def _verdict(stage: Any) -> tuple[str, str, str]:
  return (
      (
          f"Bottleneck: {stage.name}, with {stage.share:.0%} of the time. Its"
          f" costliest op is {'probably ' if stage.guessed else ''}{stage.op}."
      ),
      stage.line,
      stage.advice,
  )
