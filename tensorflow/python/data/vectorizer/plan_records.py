# SPDX-License-Identifier: Apache-2.0
"""Asks the kernels what they have planned and measured.

`engine/ops/report_ops.cc` writes these records. Times are in nanoseconds.
"""

from collections.abc import Iterator, Sequence
import contextlib
import dataclasses
import re
from typing import NamedTuple

from tensorflow.core.framework import graph_pb2
from tensorflow.python.eager import context
from tensorflow.python.framework import constant_op
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import gen_vectorized_dataset_ops

# The ops that are not named after the method that makes them.
_METHODS = {
    "List": "from_list",
    "Tensor": "from_tensors",
    "TensorSlice": "from_tensor_slices",
}


class Op(NamedTuple):
  """An op of a stage's function. It has advice if it runs for each row."""

  type: str
  advice: str = ""
  function: str = ""
  node: str = ""


class Meter(NamedTuple):
  """See `engine/measure/meter.h`."""

  cpu: int = 0
  wait: int = 0
  busy: int = 0
  serial: int = 0
  by_column: int = 0
  by_row: int = 0
  dropped: int = 0
  bytes: int = 0


class RowByRow(NamedTuple):
  """The rows that an op's kernel took one by one, and its results' size."""

  rows: int = 0
  bytes: int = 0


@dataclasses.dataclass
class Line:
  """A dataset op of a plan, after its inputs and before its inner datasets.

  See `ReportLine` in `engine/plan/verdicts.h`.
  """

  op: str
  name: str
  function: str
  status: str
  depth: int
  first: int
  rows: int
  in_blocks: bool
  batched: bool
  effects: bool
  obstacles: list[Op] = dataclasses.field(default_factory=list)
  meter: Meter = Meter()
  op_times: list[tuple[Op, int]] = dataclasses.field(default_factory=list)
  by_row: dict[Op, RowByRow] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass
class Run:
  """What has been measured of a pipeline."""

  key: str
  as_written: bool
  elements: int
  waited: int
  elapsed: int
  started: int = 0  # By `time.monotonic_ns`.
  epochs: int = 0
  plans: list[list[Line]] = dataclasses.field(default_factory=list)


def outermost(lines: Sequence[Line], places: range) -> dict[int, range]:
  """Returns the outermost lines among `places`, each with those inside it."""
  own = [i for i in places if lines[i].depth == lines[places[0]].depth]
  return {i: range(i + 1, end) for i, end in zip(own, [*own[1:], places.stop])}


def label(name: str) -> str:
  """Returns "map" for `ParallelMapDatasetV2` or `_MapDataset`, and so on."""
  noise = (
      r"^_|Legacy|Parallel|And(Batch|Repeat)|(?<=.)Dataset(V\d+)?$|(_v|V)\d$"
  )
  words = re.sub(noise, "", name)
  return (
      _METHODS.get(words) or re.sub(r"(?<=.)(?=[A-Z][a-z])", "_", words).lower()
  )


@contextlib.contextmanager
def eagerly() -> Iterator[None]:
  with ops.init_scope(), context.eager_mode(), ops.device("CPU"):
    yield


def plan_of(variant: tensor_lib.Tensor) -> list[Line]:
  """Returns the plan of a dataset, of which nothing is read."""
  if isinstance(variant, ops.EagerTensor):
    name, feeds = "dataset", {"dataset": variant}
    graph_def = graph_pb2.GraphDef(node=[{"name": name, "op": "Placeholder"}])
  else:
    name, graph_def = variant.name, variant.graph.as_graph_def()
    feeds = {
        inner.op.name: value
        for _, inner in getattr(variant.graph, "captures", ())
        if (value := _eager_value(inner)) is not None
    }
  with eagerly():
    records = gen_vectorized_dataset_ops.explain_vectorization_v1000(
        graph_def.SerializeToString(),
        name,
        constant_op.constant(list(feeds), dtypes.string),
        list(feeds.values()),
    )
    return _parse(records, [Run("", False, 0, 0, 0)])[0].plans[0]


def take_runs(prefix: str) -> list[Run]:
  """Returns the measurements whose keys start so. The kernels forget them."""
  with eagerly():
    records = gen_vectorized_dataset_ops.take_measurements_v1000(prefix)
    return _parse(records, [])


def _parse(records: tensor_lib.Tensor, runs: list[Run]) -> list[Run]:
  for record in records.numpy():
    kind, *fields = record.decode(errors="replace").split("\x1f")
    if kind == "pipeline":
      as_written, elements, waited, elapsed, started, epochs = map(
          int, fields[1:]
      )
      runs.append(
          Run(
              fields[0],
              bool(as_written),
              elements,
              waited,
              elapsed,
              started,
              epochs,
          )
      )
    elif kind == "plan":
      runs[-1].plans.append([])
    elif kind == "stage":
      op, name, function, status = fields[:4]
      depth, first, rows = map(int, fields[4:7])
      in_blocks, batched, effects = (field == "1" for field in fields[7:])
      line = Line(
          op,
          name,
          function,
          status,
          depth,
          first,
          rows,
          in_blocks,
          batched,
          effects,
      )
      runs[-1].plans[-1].append(line)
    elif kind == "obstacle":
      line.obstacles.append(Op(*fields))
    elif kind == "meter":
      line.meter = Meter(*map(int, fields))
    else:
      step, (time, rows, size) = Op(*fields[:4]), map(int, fields[4:])
      line.op_times.append((step, time))
      if rows:
        line.by_row[step] = RowByRow(rows, size)
  return runs


def _eager_value(tensor: tensor_lib.Tensor) -> tensor_lib.Tensor | None:
  """Returns the handle or dataset behind a capture, if it exists already."""
  if isinstance(tensor, ops.EagerTensor):
    is_handle = tensor.dtype in (dtypes.resource, dtypes.variant)
    return tensor if is_handle and "CPU" in tensor.device else None
  for outer, inner in getattr(tensor.graph, "captures", ()):
    if inner is tensor:
      return _eager_value(outer)
  return None
