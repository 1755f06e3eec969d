# SPDX-License-Identifier: Apache-2.0
"""Turns figures into lines for the terminal, and tables and charts for docs."""

from collections.abc import Mapping, Sequence
import dataclasses
import json
import pathlib
import re
import statistics
from typing import NamedTuple

from . import chart
from . import measure
from . import workload

# The page says which tables it shows, and where.
_PLACE = re.compile(
    r"(?s)(<!-- ci/benchmark.sh: (\w+) -->\n).*?(<!-- end -->)"
)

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


def _mean(rows: Sequence[workload.Workload], figures: Figures) -> float | None:
  """Returns the geometric mean of the ratios, if all rows have figures."""
  if rows and all(row.name in figures for row in rows):
    return statistics.geometric_mean(figures[row.name].ratio for row in rows)
  return None


def _own_rows(table: workload.Table) -> list[workload.Workload]:
  return [row for row in table.workloads if not row.beside]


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
  if table.mean_floor and (mean := _mean(_own_rows(table), figures)):
    result.append(_verdict("geometric mean", "", mean, table.mean_floor))
  if share := _mean_share(table, figures):
    result.append(_verdict(_OF_IDEAL, "", share, table.ideal_floor))
  return result


def _bold(ratio: float | None) -> str:
  return f"**{chart.times(ratio)}**" if ratio else ""


def _markdown(table: workload.Table, figures: Figures) -> str:
  """Returns a table of the rows that have figures."""
  measured = [row for row in table.workloads if row.name in figures]
  rows = [row for row in measured if not row.beside]
  others = {row.beside: row for row in measured if row.beside}
  baselines = {row.against for row in rows}
  shares = _shares(table, figures)
  lines = []
  for row in rows:
    figure = figures[row.name]
    size = f" ({figure.data_bytes / 1e6:.3g} MB)" if figure.data_bytes else ""
    line = {"name": f"`{row.name}`", "workload": row.title + size}
    if len(baselines) > 1:
      line["against"] = row.against
    baseline = "baseline" if len(baselines) > 1 else row.against
    line["time"], line[baseline] = _costs(figure)
    line["speed"] = _bold(figure.ratio)
    if row.name in shares:
      line["of the ideal"] = f"{shares[row.name]:.0%}"
    if other := others.get(row.name):
      line[f"speed over {other.against}"] = _bold(figures[other.name].ratio)
    lines.append(line)
  means = {}
  if table.mean_floor and (mean := _mean(_own_rows(table), figures)):
    means["speed"] = _bold(mean)
    besides = [row for row in table.workloads if row.beside]
    if mean := _mean(besides, figures):
      means[f"speed over {besides[0].against}"] = _bold(mean)
  if share := _mean_share(table, figures):
    means["of the ideal"] = f"{share:.0%}"
  if means:
    lines.append({"workload": "geometric mean", **means})
  columns = list(dict.fromkeys(column for line in lines for column in line))
  text = ("name", "workload", "against")
  cells = [
      columns,
      ["---" if column in text else "---:" for column in columns],
      *([line.get(column, "") for column in columns] for line in lines),
  ]
  return "".join(f"| {' | '.join(line)} |\n" for line in cells if lines)


def write(
    docs: pathlib.Path, tables: Sequence[workload.Table], new: Figures
) -> None:
  """Updates `docs` with `new`. Other workloads keep the figures they have."""
  store, page = docs / "charts" / "figures.json", docs / "benchmarks.md"
  stored = json.loads(store.read_text("utf-8"))
  figures = {name: measure.Figure(**fields) for name, fields in stored.items()}
  figures.update(new)
  text = page.read_text("utf-8")
  places = {name for _, name, _ in _PLACE.findall(text)}
  shown = [table for table in tables if table.name in places]
  names = [row.name for table in shown for row in table.workloads]
  kept = {name: figures[name] for name in names if name in figures}
  machines = dict.fromkeys(figure.machine for figure in kept.values())
  contents = {table.name: _markdown(table, kept) for table in shown}
  contents["machine"] = f"Measured on {' and on '.join(machines)}.\n"
  text = _PLACE.sub(lambda m: f"{m[1]}\n{contents[m[2]]}\n{m[3]}", text)
  page.write_text(text, "utf-8")
  for table in shown:
    if f"charts/{table.name}.svg" in text:
      rows = [row for row in _own_rows(table) if row.name in kept]
      bars = [chart.Bar(row.name, kept[row.name].ratio) for row in rows]
      svg = chart.svg(table.title, bars)
      store.with_name(f"{table.name}.svg").write_text(svg, "utf-8")
  fields = {name: dataclasses.asdict(figure) for name, figure in kept.items()}
  store.write_text(json.dumps(fields, indent=1) + "\n", "utf-8")
