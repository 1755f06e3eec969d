# SPDX-License-Identifier: Apache-2.0
"""Puts what the kernels have measured into a report."""

import collections
from collections.abc import Sequence
import dataclasses

from tensorflow.python.data.vectorizer import advice
from tensorflow.python.data.vectorizer import outline as outline_lib
from tensorflow.python.data.vectorizer import plan_records
from tensorflow.python.data.vectorizer import report

Line = plan_records.Line
Meter = plan_records.Meter
Op = plan_records.Op

_SECOND = 1e9
# A stage that one thread keeps busy for this share of the time bounds the
# speed, however much other stages do on other cores.
_SATURATED = 0.8


def keys(lines: Sequence[Line]) -> list[tuple[str, str]]:
  """Returns what stock's optimizations leave the same of each line."""
  return [(plan_records.label(line.op), line.function) for line in lines]


def measured(
    outline: outline_lib.Outline, runs: Sequence[plan_records.Run]
) -> report.Report:
  """Returns the report on one or more runs of the pipeline of `outline`."""
  ran, rows = _assign(outline.lines, runs)
  elements = sum(run.elements for run in runs)
  elapsed = sum(run.elapsed for run in runs)
  as_written = all(run.as_written for run in runs) and not any(
      line.op_times for each in ran for line in each
  )
  lines = [
      [line for i in group.parts for line in ran[i]] for group in outline.groups
  ]
  meters = [_total(each) for each in lines]
  costs = [_cost(meter) for meter in meters]
  last = max(i for i, stage in enumerate(outline.stages) if stage.depth == 0)
  stages = []
  for i, (stage, group) in enumerate(zip(outline.stages, outline.groups)):
    meter = meters[i]
    op = _costliest(lines[i], [outline.lines[j] for j in group.parts])
    obstacle = outline.obstacle(op)
    # The user has not written the op that a rewrite puts in another's place.
    written = obstacle.origin if op.type.startswith("_") else None
    stage = dataclasses.replace(
        stage,
        rows=elements if i == last else sum(rows[j] for j in group.results),
        dropped=meter.dropped,
        cpu_seconds=meter.cpu / _SECOND,
        wait_seconds=meter.wait / _SECOND,
        serial_seconds=meter.serial / _SECOND,
        column_share=0.0 if as_written else _column_share(meter, lines[i]),
        share=costs[i] / (sum(costs) or 1),
        op=written.type if written else op.type,
        line=obstacle.line or stage.line,
    )
    # Two threads that share Python's lock wait for as long as they work.
    waits = meter.wait > 2 * meter.cpu
    text = advice.advise(stage, op.advice, waits, as_written)
    stages.append(dataclasses.replace(stage, advice=text))
  saturated = [
      i
      for i, meter in enumerate(meters)
      if meter.busy >= _SATURATED * elapsed and 2 * meter.serial > meter.cpu
  ]
  slowest = max(saturated or range(len(stages)), key=costs.__getitem__)
  return report.Report(
      tuple(stages),
      stages[slowest],
      elements,
      elapsed / _SECOND,
      sum(run.waited for run in runs) / _SECOND,
  )


def _assign(
    written: Sequence[Line], runs: Sequence[plan_records.Run]
) -> tuple[list[list[Line]], list[int]]:
  """Returns what ran for each line as it was written, and the rows it gave."""
  ran: list[list[Line]] = [[] for _ in written]
  rows: dict[int, int] = collections.Counter()
  for plan in (plan for run in runs for plan in run.plans):
    places, place = plan_records.align(keys(plan), keys(written)), 0
    for i, line in enumerate(plan):
      if i in places:
        place = places[i]
        rows[place] += line.rows
      # What stock has added counts for the line before.
      ran[place].append(line)
  # What it has removed or fused gives the rows that it gets.
  last_at_depth: dict[int, int] = {}
  for i, line in enumerate(written):
    rows[i] = rows.get(i, last_at_depth.get(line.depth, 0))
    last_at_depth[line.depth] = rows[i]
  return ran, [rows[i] for i in range(len(written))]


def _total(lines: Sequence[Line]) -> Meter:
  return Meter(*map(sum, zip(*(line.meter for line in lines))))


def _cost(meter: Meter) -> float:
  """Threads that wait at the same time cost no more than one."""
  overlap = meter.busy / (meter.cpu + meter.wait or 1)
  return meter.cpu + meter.wait * min(max(overlap, 0), 1)


def _column_share(meter: Meter, lines: Sequence[Line]) -> float:
  if results := meter.by_column + meter.by_row:
    return meter.by_column / results
  return float(all(line.in_blocks for line in lines if line.meter.cpu))


def _costliest(ran: Sequence[Line], written: Sequence[Line]) -> Op:
  """Returns the op of a stage, or of its function, that took the most time."""
  times: dict[Op, int] = collections.Counter()
  for line in ran:
    for op, time in line.op_times:
      times[op] += time
    if not line.op_times:
      times[_stand_in(line, written)] += line.meter.cpu + line.meter.wait
  return max(times, key=times.__getitem__, default=Op(written[-1].op))


def _stand_in(line: Line, written: Sequence[Line]) -> Op:
  """Returns the likeliest op of a line whose own ops were not timed."""
  for each in written:
    if line.function and each.function == line.function:
      inner = (other for other in written if other.depth > line.depth)
      op = Op(next(inner, each).op)
      return each.obstacles[0] if each.obstacles else op
  return Op(line.op)
