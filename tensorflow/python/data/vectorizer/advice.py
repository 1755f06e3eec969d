# SPDX-License-Identifier: Apache-2.0
"""Says how to make a measured stage faster.

Each kind of advice is a function, which checks that the change is possible, is
not made already, and would gain. It has an example in docs/report.md and a row
in `benchmarks/advice_workloads.py`.
"""

from collections.abc import Sequence
import dataclasses
import os
import re

from tensorflow.python.data.vectorizer import costs as costs_lib
from tensorflow.python.data.vectorizer import outline as outline_lib
from tensorflow.python.data.vectorizer import plan_records
from tensorflow.python.data.vectorizer import report
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor_util

Status = report.Status

# The most nanoseconds for a row at which the call is much of the cost: of a
# function on stock, and of Python.
_CHEAP_FUNCTION = 100_000
_CHEAP_PYTHON = 1_000_000
# A stage with less of the time is not worth a change.
_LEAST_SHARE = 0.1

_READERS = r"(TFRecord|TextLine|CSV|FixedLengthRecord)Dataset"
_PYTHON = r".*PyFunc"
# These may lie between a decoder and a resize.
_PER_PIXEL = (
    "AddV2",
    "Cast",
    "ExpandDims",
    "Identity",
    "Mul",
    "RealDiv",
    "Sub",
)
# These give the same elements in each epoch, if their functions do.
_REPEATABLE = frozenset(
    "assert_cardinality batch concatenate csv filter fixed_length_record"
    " flat_map from_list from_tensor_slices from_tensors ignore_errors"
    " interleave map padded_batch parse_example prefetch range shard skip take"
    " text_line tf_record unbatch zip".split()
)
# These store the elements already, or may stop before a cache is full.
_AGAINST_A_CACHE = frozenset("cache snapshot take take_while zip".split())


@dataclasses.dataclass(frozen=True)
class Case:
  """A measured stage in its pipeline.

  Attributes:
    stage: The stage, with all but its advice.
    outline: The pipeline as written.
    costs: That of each of its lines.
    place: The stage's line with the costliest op.
    op: That op as it was timed.
    origin: The user's op behind `stage.op`, if it is known.
    as_written: Whether the pipeline ran without `vectorize`.
    epochs: How often it was read to its end.
  """

  stage: report.Stage
  outline: outline_lib.Outline
  costs: Sequence[costs_lib.Cost]
  place: int
  op: plan_records.Op
  origin: ops.Operation | None
  as_written: bool
  epochs: int

  @property
  def line(self) -> plan_records.Line:
    return self.outline.lines[self.place]

  @property
  def cost(self) -> costs_lib.Cost:
    return self.costs[self.place]

  @property
  def waits(self) -> bool:
    """Threads that only queue for Python's lock keep one core busy."""
    meter = self.cost.meter
    return 2 * meter.cpu < min(meter.wait, meter.busy)

  @property
  def time_of_a_row(self) -> float:
    rows = max(self.cost.rows, self.rows_into(self.place))
    return self.cost.time / rows if rows else float("inf")

  @property
  def later(self) -> list[str]:
    """The methods that its elements go through, but for `prefetch`."""
    methods = map(self.method, self.outline.downstream(self.place))
    return [method for method in methods if method != "prefetch"]

  def is_op(self, pattern: str) -> bool:
    return bool(re.match(pattern, self.stage.op or ""))

  def method(self, place: int) -> str:
    return plan_records.label(self.outline.lines[place].op)

  def rows_into(self, place: int) -> int:
    """Returns how many elements the last input of a line gave."""
    lines = self.outline.lines
    earlier = reversed(range(lines[place].first, place))
    inputs = (i for i in earlier if lines[i].depth == lines[place].depth)
    return next((self.costs[i].rows for i in inputs), 0)


def advise(case: Case) -> str:
  """Returns what the user can do about a stage, or that nothing is known."""
  if (case.stage.share or 0) < _LEAST_SHARE:
    return "It takes too little of the time for a change to gain much."
  for kind in _KINDS:
    if text := kind(case):
      return text
  if case.as_written:
    return (
        "No change is known to make it faster. Under TF_DATA_VECTORIZE=1 its"
        " ops are timed one by one, which may show one."
    )
  return "No change to the pipeline is known to make this stage faster."


def _read_at_once(case: Case) -> str | None:
  if not (case.waits and case.is_op(_READERS)):
    return None
  nests = case.outline.nests(case.place)
  if (
      not nests
      or case.rows_into(nests[0]) < 2
      or any("Parallel" in case.outline.lines[i].op for i in nests)
  ):
    return None
  return (
      "It waits for one file at a time. Read several at once: pass"
      " `num_parallel_reads`, or use `interleave` with `num_parallel_calls`."
      " That may change the order of the records."
  )


def _wait_at_once(case: Case) -> str | None:
  if not (
      case.waits
      and case.is_op(f"{_PYTHON}|ReadFile")
      and case.method(case.place) == "map"
      and case.place not in case.outline.unbounded
  ):
    return None
  return (
      "It mostly waits. Let many calls wait at once: give the `map`"
      " `num_parallel_calls=32` and `use_unbounded_threadpool=True`. Its side"
      " effects and random numbers may then come in another order."
  )


def _yield_batches(case: Case) -> str | None:
  if (
      not case.is_op("GeneratorDataset")
      or case.waits
      or case.time_of_a_row > _CHEAP_PYTHON
      or "unbatch" in case.later
      or "batch" not in case.later
      or case.place not in case.outline.element_bytes
  ):
    return None
  return (
      "Python is called for each element. Yield whole batches, and `unbatch`"
      " them."
  )


def _leave_python(case: Case) -> str | None:
  if not case.is_op(_PYTHON) or case.waits or case.line.batched:
    return None
  text = (
      "Python is called for each element. Use TensorFlow ops, which need no"
      " lock and can run on whole blocks."
  )
  if _could_follow_batch(case) and case.time_of_a_row < _CHEAP_PYTHON:
    text += " Or call it once for each batch, in a `map` after `batch`."
  return text


def _decode_fewer_pixels(case: Case) -> str | None:
  decoded, origin = case.cost.by_row.get(case.op), case.origin
  if not (origin and origin.type == "DecodeJpeg" and decoded and decoded.rows):
    return None
  kept = _pixels_after_resize(origin)
  if not kept or origin.get_attr("ratio") != 1:
    return None
  times = (
      decoded.bytes / decoded.rows / (origin.get_attr("channels") or 3) / kept
  )
  # Half of them are a margin for images of other sizes and shapes.
  ratio = next((r for r in (8, 4, 2) if 2 * r * r <= times), None)
  if ratio is None:
    return None
  return (
      f"Decode fewer pixels: the images have {times:.0f} times as many as the"
      f" resize keeps, so pass `ratio={ratio}` to `decode_jpeg`. That changes"
      " their values a little."
  )


def _remove_obstacle(case: Case) -> str | None:
  if (
      case.stage.status is not Status.NOT_VECTORIZED
      # Stock may have fused it into a dataset that is vectorized.
      or not case.cost.on_stock
      or case.as_written
      or case.line.effects
      or case.time_of_a_row > _CHEAP_FUNCTION
  ):
    return None
  obstacle = case.stage.obstacles[0]
  # The planner puts its remedy, if it has one, after a colon.
  if ": " not in obstacle.advice or obstacle.op == "function":
    return None
  return f"Let it be vectorized. {obstacle.op}: {obstacle.advice}."


def _vectorize(case: Case) -> str | None:
  gains = (Status.VECTORIZED.value, Status.PARTLY.value)
  if (
      not case.as_written
      or case.waits
      or case.line.batched
      or case.stage.status is Status.NOT_VECTORIZED
      or case.time_of_a_row > _CHEAP_FUNCTION
      or not any(line.status in gains for line in case.outline.lines)
  ):
    return None
  return (
      "It ran one small element at a time. Set TF_DATA_VECTORIZE=1, or end the"
      " pipeline with `tf.data.experimental.vectorize`."
  )


def _cache(case: Case) -> str | None:
  upstream = case.outline.upstream(case.place)
  time = sum(case.costs[i].time for i in upstream)
  share = time / (sum(cost.time for cost in case.costs) or 1)
  if (
      case.method(case.place) != "map"
      or case.line.depth > 0
      or case.line.effects
      or share < 0.5
      or time < _CHEAP_FUNCTION * case.cost.rows
      or not _REPEATABLE.issuperset(map(case.method, upstream))
      or not _AGAINST_A_CACHE.isdisjoint(case.later)
  ):
    return None
  size = _bytes_of_an_epoch(case)
  memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
  if not 0 < size < memory / 4:
    return None
  return (
      "Its results are the same in each epoch, and take about"
      f" {max(size / 1e6, 1):,.0f} MB. Add `cache()` after it, which saves"
      f" later epochs {share:.0%} of their work."
  )


# The first that applies is given.
_KINDS = (
    _read_at_once,
    _wait_at_once,
    _yield_batches,
    _leave_python,
    _decode_fewer_pixels,
    _remove_obstacle,
    _vectorize,
    _cache,
)


def _could_follow_batch(case: Case) -> bool:
  """Whether `batch` comes next, and could stack what the costliest op takes."""
  return (
      case.method(case.place) == "map"
      and case.later[:1] == ["batch"]
      and not case.line.batched
      and case.origin is not None
      and case.origin.graph is case.outline.functions.graph(case.line.function)
      and all(each.shape.is_fully_defined() for each in case.origin.inputs)
  )


def _pixels_after_resize(op: ops.Operation) -> int | None:
  """Returns the size to which an image goes, if nothing else looks at it."""
  while len(readers := op.outputs[0].consumers()) == 1:
    op = readers[0]
    if op.type.startswith("Resize"):
      size = tensor_util.constant_value(op.inputs[1])
      return None if size is None else int(size.prod())
    if op.type not in _PER_PIXEL:
      break
  return None


def _bytes_of_an_epoch(case: Case) -> float:
  """Returns the size of a `map`'s results, or a number below 1 if unknown."""
  rows, dataset = case.cost.rows, case.outline.dataset(case.place)
  measured = case.cost.meter.bytes / rows if rows else 0
  each = measured or case.outline.element_bytes.get(case.place, 0)
  if case.epochs and "repeat" not in case.later:
    return each * rows / case.epochs
  if dataset is None or not isinstance(
      dataset._variant_tensor, ops.EagerTensor
  ):
    return 0
  with plan_records.eagerly():
    return each * int(dataset.cardinality())
