# SPDX-License-Identifier: Apache-2.0
"""Turns figures into lines for the terminal, and tables and charts for docs."""

from collections.abc import Mapping, Sequence
import dataclasses
import json
import pathlib
import statistics
from typing import NamedTuple

from . import chart
from . import measure
from . import workload

MARKER = "<!-- ci/benchmark.sh writes everything below this line. -->\n"

_OF_IDEAL = "geometric mean, of the ideal"

Figures = Mapping[str, measure.Figure]


class Verdict(NamedTuple):
  """A ratio beside its floor."""

  line: str
  below_floor: bool


def _duration(seconds: float) -> str:
  for unit, scale in (("s", 1), ("ms", 1e3), ("µs", 1e6)):
    if seconds * scale >= 0.9995:
      return f"{seconds * scale:.3g} {unit}"
  return f"{seconds * 1e9:.3g} ns"


def _costs(figure: measure.Figure) -> list[str]:
  """Returns what the program and its baseline take, in time and memory."""
  costs = [_duration(figure.seconds), _duration(figure.baseline_seconds)]
  if not figure.peak_bytes:
    return costs
  return [f"{c}, {b / 1e6:.0f} MB" for c, b in zip(costs, figure.peak_bytes)]


def _mean(table: workload.Table, figures: Figures) -> float | None:
  """Returns the geometric mean, if it has a floor and all rows have figures."""
  if table.mean_floor and all(row.name in figures for row in table.workloads):
    return statistics.geometric_mean(
        figures[row.name].ratio for row in table.workloads
    )
  return None


def _shares(table: workload.Table, figures: Figures) -> dict[str, float]:
  """Returns the share of its ideal speed that each measured row has."""
  return {
      # More than all of it is work from before the timed span.
      row.name: min(row.ideal_seconds / figures[row.name].seconds, 1)
      for row in table.workloads
      if row.ideal_seconds and row.name in figures
  }


def _mean_share(table: workload.Table, figures: Figures) -> float | None:
  """Returns their geometric mean, if all rows have one."""
  shares = _shares(table, figures)
  if len(shares) < len(table.workloads):
    return None
  return statistics.geometric_mean(shares.values())


def _verdict(
    name: str, durations: str, ratio: float, floor: float | None
) -> Verdict:
  line = f"  {name:<32}{durations:>26}{chart.times(ratio):>9}"
  if floor is None:
    return Verdict(line, False)
  below = ratio < floor
  word = "BELOW" if below else "floor"
  return Verdict(f"{line}  {word} {floor:.3g}×", below)


def verdicts(table: workload.Table, figures: Figures) -> list[Verdict]:
  """Returns a verdict for each figure of `table`."""
  result, shares = [], _shares(table, figures)
  for row in table.workloads:
    if figure := figures.get(row.name):
      durations = "{} against {:>7}".format(*_costs(figure))
      if row.name in shares:
        durations = f"{shares[row.name]:.0%} of ideal, {durations}"
      result.append(_verdict(row.name, durations, figure.ratio, row.floor))
  if mean := _mean(table, figures):
    result.append(_verdict("geometric mean", "", mean, table.mean_floor))
  if share := _mean_share(table, figures):
    result.append(_verdict(_OF_IDEAL, "", share, table.ideal_floor))
  return result


def _ratio_cells(ratio: float, floor: float | None) -> list[str]:
  missed = " (missed)" if floor and ratio < floor else ""
  least = f"{floor:.3g}×{missed}" if floor else ""
  return [f"**{chart.times(ratio)}**", least]


def _section(
    table: workload.Table, rows: Sequence[workload.Workload], figures: Figures
) -> str:
  """Returns the Markdown for `rows`, those of `table` that have figures."""
  cells = [
      ["name", "workload", "against", "time", "baseline", "speed", "floor"],
      ["---"] * 3 + ["---:"] * 4,
  ]
  shares = _shares(table, figures)
  for row in rows:
    figure = figures[row.name]
    costs = _costs(figure)
    if row.name in shares:
      costs[0] += f", {shares[row.name]:.0%} of ideal"
    size = f" ({figure.data_bytes / 1e6:.3g} MB)" if figure.data_bytes else ""
    cells.append([
        f"`{row.name}`",
        row.title + size,
        row.against,
        *costs,
        *_ratio_cells(figure.ratio, row.floor),
    ])
  if mean := _mean(table, figures):
    ratio = _ratio_cells(mean, table.mean_floor)
    cells.append(["", "geometric mean", "", "", "", *ratio])
  if share := _mean_share(table, figures):
    ratio = _ratio_cells(share, table.ideal_floor)
    cells.append(["", _OF_IDEAL, "", "", "", *ratio])
  machines = dict.fromkeys(figures[row.name].machine for row in rows)
  return "\n".join([
      f"\n## {table.title}\n",
      f"![{table.title}](charts/{table.name}.svg)\n",
      *(f"| {' | '.join(line)} |" for line in cells),
      f"\n`ci/benchmark.sh {table.name}`, on {' and on '.join(machines)}.\n",
  ])


def write(
    docs: pathlib.Path, tables: Sequence[workload.Table], new: Figures
) -> None:
  """Updates `docs` with `new`. Other workloads keep the figures they have."""
  store, page = docs / "charts" / "figures.json", docs / "benchmarks.md"
  stored = json.loads(store.read_text("utf-8"))
  figures = {name: measure.Figure(**fields) for name, fields in stored.items()}
  figures.update(new)
  text = page.read_text("utf-8").partition(MARKER)[0] + MARKER
  kept = {}
  for table in tables:
    rows = [row for row in table.workloads if row.name in figures]
    if not rows:
      continue
    kept.update({r.name: dataclasses.asdict(figures[r.name]) for r in rows})
    text += _section(table, rows, figures)
    bars = [chart.Bar(r.name, figures[r.name].ratio, r.floor) for r in rows]
    store.with_name(f"{table.name}.svg").write_text(
        chart.svg(table.title, bars), "utf-8"
    )
  page.write_text(text, "utf-8")
  store.write_text(json.dumps(kept, indent=1) + "\n", "utf-8")
