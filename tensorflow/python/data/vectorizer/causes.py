# SPDX-License-Identifier: Apache-2.0
"""Names the user's op behind the time of a stage."""

import collections
from collections.abc import Iterable, Sequence
import re
from typing import NamedTuple

from tensorflow.python.data.vectorizer import call_sites
from tensorflow.python.data.vectorizer import costs
from tensorflow.python.data.vectorizer import outline as outline_lib
from tensorflow.python.data.vectorizer import plan_records
from tensorflow.python.data.vectorizer import traced_functions
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops

_READS_A_DATASET = r"ReduceDataset|DatasetToSingleElement|IteratorGetNext"


class Cause(NamedTuple):
  """An op's type, where it was traced, and whether it was timed on its own."""

  op: str
  origin: ops.Operation | None = None
  guessed: bool = False

  @property
  def line(self) -> str:
    return call_sites.users_line(self.origin.traceback) if self.origin else ""


def costliest(
    outline: outline_lib.Outline,
    line_costs: Sequence[costs.Cost],
    places: Sequence[int],
) -> tuple[int, plan_records.Op]:
  """Returns the line that has the costliest op of some lines, and that op.

  A loop in Python makes an op anew in each turn. So the ops of one type from
  one line of the user's code count as one.
  """
  alike = collections.defaultdict(list)
  for place in places:
    for op, time in line_costs[place].times.items():
      code = Cause(op.type, outline.functions.origin(op)).line
      alike[place, op.type, code].append((time, place, op))
  if not alike:
    return places[-1], plan_records.Op("")
  most = max(alike.values(), key=lambda group: sum(each[0] for each in group))
  return max(most)[1:]


def behind(
    outline: outline_lib.Outline,
    cost: costs.Cost,
    place: int,
    op: plan_records.Op,
) -> Cause:
  """Returns the cause of the time of `op`, the costliest of a line."""
  inner = [outline.lines[i].op for i in outline.inner(place)]
  if "GeneratorDataset" in inner:
    return Cause("GeneratorDataset")
  if likely := traced_functions.likeliest(_untimed(outline, cost, place, op)):
    return Cause(likely.type, likely, guessed=True)
  if op.function:
    origin = outline.functions.origin(op)
    # The user has not written the op that a rewrite puts in another's place.
    rewritten = op.type.startswith("_")
    return Cause(origin.type if origin and rewritten else op.type, origin)
  if inner and cost.on_stock:
    return Cause(inner[0], guessed=len(inner) > 1)
  return Cause(outline.lines[place].op)


def _untimed(
    outline: outline_lib.Outline,
    cost: costs.Cost,
    place: int,
    op: plan_records.Op,
) -> Iterable[ops.Operation]:
  """Yields the ops that may have run within the time of `op` or its line."""
  lines, functions = outline.lines, outline.functions
  if re.match(_READS_A_DATASET, op.type):
    yield from functions.in_datasets(op.function)
  if cost.on_stock:
    # Inside a function, stock's iterator is timed together with its inputs.
    first = lines[place].first if lines[place].depth else place
    names = (line.function for line in lines[first : place + 1])
    yield from functions.operations(*names)
  nests = outline.nests(place)
  graph = functions.graph(lines[nests[0]].function) if nests else None
  in_ops = sum(time for each, time in cost.times.items() if each.function)
  if (
      graph is not None
      and any(each.dtype == dtypes.variant for each in graph.inputs)
      and 2 * in_ops <= cost.meter.cpu + cost.meter.wait
  ):
    # It reads datasets that earlier functions have made.
    earlier = lines[lines[nests[0]].first : nests[0]]
    shown = [] if cost.on_stock else outline.inner(nests[0])
    timed = set(functions.operations(*(lines[i].function for i in shown)))
    for each in functions.in_datasets(*(line.function for line in earlier)):
      if each not in timed:
        yield each
