# SPDX-License-Identifier: Apache-2.0
"""Puts what the kernels have measured into a report."""

import collections
from collections.abc import Sequence
import dataclasses

from tensorflow.python.data.vectorizer import advice
from tensorflow.python.data.vectorizer import causes
from tensorflow.python.data.vectorizer import costs as costs_lib
from tensorflow.python.data.vectorizer import outline as outline_lib
from tensorflow.python.data.vectorizer import plan_records
from tensorflow.python.data.vectorizer import report

_SECOND = 1e9
# A stage that one thread keeps busy for this share of the time bounds the
# speed, however much other stages do on other cores.
_SATURATED = 0.8
# An op that could have run on columns is listed if it takes this share of its
# stage's time.
_NOTABLE = 0.1
_ROW_BY_ROW = "it ran for each row, as it does on rows that are large or unlike"


def measured(
    outline: outline_lib.Outline, runs: Sequence[plan_records.Run]
) -> report.Report:
  """Returns the report on one or more runs of the pipeline of `outline`."""
  costs = costs_lib.of_lines(outline, runs)
  elements = sum(run.elements for run in runs)
  elapsed = sum(run.elapsed for run in runs)
  as_written = all(run.as_written for run in runs) and not any(
      cost.has_timed_ops for cost in costs
  )
  totals = [
      costs_lib.total(costs[i] for i in group.parts) for group in outline.groups
  ]
  whole = sum(total.time for total in totals) or 1
  last = max(i for i, stage in enumerate(outline.stages) if stage.depth == 0)
  stages = []
  for i, (stage, group) in enumerate(zip(outline.stages, outline.groups)):
    meter = totals[i].meter
    place, op = causes.costliest(outline, costs, group.parts)
    cause = causes.behind(outline, costs[place], place, op)
    rows = sum(costs[j].rows for j in group.results)
    stage = dataclasses.replace(
        stage,
        obstacles=_obstacles(outline, stage, place, totals[i]),
        rows=elements if i == last else rows,
        dropped=meter.dropped,
        cpu_seconds=meter.cpu / _SECOND,
        wait_seconds=meter.wait / _SECOND,
        serial_seconds=meter.serial / _SECOND,
        column_share=0.0 if as_written else totals[i].column_share,
        share=totals[i].time / whole,
        op=cause.op,
        guessed=cause.guessed,
        line=cause.line or stage.line,
    )
    case = advice.Case(
        stage,
        outline,
        costs,
        place,
        op,
        cause.origin,
        as_written,
        sum(run.epochs for run in runs),
    )
    stages.append(dataclasses.replace(stage, advice=advice.advise(case)))
  saturated = [
      i
      for i, total in enumerate(totals)
      if total.meter.busy >= _SATURATED * elapsed
      and 2 * total.meter.serial > total.meter.cpu
  ]
  slowest = max(saturated or range(len(stages)), key=lambda i: totals[i].time)
  return report.Report(
      tuple(stages),
      stages[slowest],
      elements,
      elapsed / _SECOND,
      sum(run.waited for run in runs) / _SECOND,
  )


def _obstacles(
    outline: outline_lib.Outline,
    stage: report.Stage,
    place: int,
    cost: costs_lib.Cost,
) -> list[report.Obstacle]:
  """Returns the ops of a stage that ran for each row, the costliest first."""
  planned = dict.fromkeys(stage.obstacles)
  times: collections.Counter[tuple[str, str]] = collections.Counter()
  least = _NOTABLE * sum(cost.times.values())
  for op, time in cost.times.most_common():
    obstacle = outline.obstacle(op)
    if (
        not op.advice
        and time >= least
        and 2 * cost.by_row[op].rows > cost.rows
        and not outline.lines[place].batched
    ):
      obstacle = dataclasses.replace(obstacle, advice=_ROW_BY_ROW)
      planned[obstacle] = None
    times[obstacle.op, obstacle.line] += time
  return sorted(planned, key=lambda each: -times[each.op, each.line])
