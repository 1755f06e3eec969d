# SPDX-License-Identifier: Apache-2.0
"""Gives the times of the plans that ran to the lines that the user wrote."""

import collections
from collections.abc import Iterable, Sequence
import dataclasses

from tensorflow.python.data.vectorizer import matching
from tensorflow.python.data.vectorizer import outline as outline_lib
from tensorflow.python.data.vectorizer import plan_records

Line = plan_records.Line
Meter = plan_records.Meter
Op = plan_records.Op
RowByRow = plan_records.RowByRow


@dataclasses.dataclass
class Cost:
  """What has been measured of one or more lines.

  Attributes:
    rows: How many elements they gave.
    meter: The sum of their meters.
    times: The time of each op. A dataset's own op has no function.
    by_row: What each op took one row at a time.
    on_stock: Whether stock's iterator did some of the work.
  """

  rows: int = 0
  meter: Meter = Meter()
  times: collections.Counter[Op] = dataclasses.field(
      default_factory=collections.Counter
  )
  by_row: dict[Op, RowByRow] = dataclasses.field(
      default_factory=lambda: collections.defaultdict(RowByRow)
  )
  on_stock: bool = False

  def add(self, other: "Cost") -> None:
    self.rows += other.rows
    self.meter = Meter(*map(sum, zip(self.meter, other.meter)))
    self.times.update(other.times)
    for op, counts in other.by_row.items():
      self.by_row[op] = RowByRow(*map(sum, zip(self.by_row[op], counts)))
    self.on_stock |= other.on_stock

  @property
  def time(self) -> float:
    """Threads that wait at the same time cost no more than one."""
    overlap = self.meter.busy / (self.meter.cpu + self.meter.wait or 1)
    return self.meter.cpu + self.meter.wait * min(max(overlap, 0), 1)

  @property
  def column_share(self) -> float:
    if results := self.meter.by_column + self.meter.by_row:
      return self.meter.by_column / results
    return float(not self.on_stock)

  @property
  def has_timed_ops(self) -> bool:
    return any(op.function for op in self.times)


def total(costs: Iterable[Cost]) -> Cost:
  result = Cost()
  for cost in costs:
    result.add(cost)
  return result


def of_lines(
    outline: outline_lib.Outline, runs: Sequence[plan_records.Run]
) -> list[Cost]:
  """Returns the cost of each line of `outline`."""
  costs, counted = [Cost() for _ in outline.lines], set()
  for plan in (plan for run in runs for plan in run.plans):
    matches = matching.match(plan, outline.lines)
    last_at_depth: dict[int, int] = {}
    for i, line in enumerate(plan):
      if places := matches.get(i):
        last_at_depth = {
            d: p for d, p in last_at_depth.items() if d < line.depth
        }
        last_at_depth[line.depth] = places[-1]
        costs[places[-1]].rows += line.rows
        counted.add(places[-1])
      else:  # What stock has added counts for the line before or around it.
        depth = max((d for d in last_at_depth if d <= line.depth), default=0)
        places = [last_at_depth.get(depth, 0)]
      for place, part in zip(places, _divide(outline, line, places)):
        costs[place].add(part)
  # What it has removed or fused gives the rows that it gets.
  rows_at_depth: dict[int, int] = {}
  for i, line in enumerate(outline.lines):
    if i not in counted:
      costs[i].rows = rows_at_depth.get(line.depth, 0)
    rows_at_depth[line.depth] = costs[i].rows
  return costs


def _divide(
    outline: outline_lib.Outline, line: Line, places: Sequence[int]
) -> list[Cost]:
  """Returns the part of a line's cost for each that was fused into it."""
  functions = [outline.lines[i].function for i in places]
  on_stock = bool(line.meter.cpu) and not line.in_blocks
  parts = [Cost(on_stock=on_stock) for _ in places]
  for op, time in line.op_times:
    i, written = 0, op
    if functions != [line.function]:
      i, written = outline.functions.unfuse(op, functions)
    parts[i].times[written] += time
    if op in line.by_row:
      parts[i].by_row[written] = line.by_row[op]
  weights = [max(sum(part.times.values()), 0) for part in parts]
  if not any(weights):
    weights[outline.functions.likeliest_of(functions)] = 1
  for part, weight in zip(parts, weights):
    share = weight / sum(weights)
    part.meter = Meter(*(round(value * share) for value in line.meter))
    # Beside its ops, a `map` does no more than call them.
    if not (part.times and plan_records.label(line.op) in ("map", "filter")):
      own = part.meter.cpu + part.meter.wait - sum(part.times.values())
      part.times[Op(line.op)] = own
  # These are the size of the last one's results.
  for part in parts:
    size = line.meter.bytes if part is parts[-1] else 0
    part.meter = part.meter._replace(bytes=size)
  return parts
