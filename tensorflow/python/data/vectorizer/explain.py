# SPDX-License-Identifier: Apache-2.0
"""Asks the kernel's planner for its report, and adds the user's lines."""

import re
from typing import Any

from tensorflow.core.framework import graph_pb2
from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.data.vectorizer import report
from tensorflow.python.eager import context
from tensorflow.python.framework import constant_op
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import gen_vectorized_dataset_ops

# The ops that are not named after the method that makes them.
_METHODS = {
    "FilterDatasetV1000": "filter_rows",
    "ListDataset": "from_list",
    "TensorDataset": "from_tensors",
    "TensorSliceDataset": "from_tensor_slices",
}


def report_of(dataset: dataset_ops.DatasetV2) -> report.Report:
  """Returns what becomes of each stage of `dataset`."""
  graphs = _function_graphs(dataset)
  stages: list[tuple[str, report.Status, list[report.Obstacle]]] = []
  for op, name, status, obstacle, advice, function, node in _plan(dataset):
    if op:
      stages.append((_label(op, name), report.Status(status), []))
    if obstacle:
      origin = _find_op(graphs.get(function), node)
      stages[-1][2].append(report.Obstacle(obstacle, advice, origin))
  return report.Report(tuple(report.Stage(*stage) for stage in stages))


def _plan(dataset: dataset_ops.DatasetV2) -> list[list[str]]:
  """Returns the table of `ExplainVectorizationV1000`."""
  variant = dataset._variant_tensor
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
  with ops.init_scope(), context.eager_mode(), ops.device("CPU"):
    table = gen_vectorized_dataset_ops.explain_vectorization_v1000(
        graph_def.SerializeToString(),
        name,
        constant_op.constant(list(feeds), dtypes.string),
        list(feeds.values()),
    )
    return [[cell.decode() for cell in row] for row in table.numpy()]


def _eager_value(tensor: tensor_lib.Tensor) -> tensor_lib.Tensor | None:
  """Returns the handle or dataset behind a capture, if it exists already."""
  if isinstance(tensor, ops.EagerTensor):
    is_handle = tensor.dtype in (dtypes.resource, dtypes.variant)
    return tensor if is_handle and "CPU" in tensor.device else None
  for outer, inner in getattr(tensor.graph, "captures", ()):
    if inner is tensor:
      return _eager_value(outer)
  return None


def _label(op: str, name: str) -> str:
  """Returns "map" for `ParallelMapDatasetV2`, and so on."""
  words = re.sub(r"^Parallel|(?<=.)Dataset(V\d+)?$", "", op)
  method = _METHODS.get(op) or re.sub(r"(?<=.)(?=[A-Z][a-z])", "_", words)
  # A dataset that the user did not name has one like "MapDataset:7".
  return f"{method.lower()} ({name})" if name.isidentifier() else method.lower()


def _function_graphs(dataset: Any) -> dict[str, func_graph.FuncGraph]:
  """Returns the graphs of a pipeline's functions and of those they call."""
  functions, datasets, seen = [], [dataset], set()
  while datasets:
    if id(stage := datasets.pop()) not in seen:
      seen.add(id(stage))
      functions += [wrapper.function for wrapper in stage._functions()]
      datasets += stage._inputs()
  graphs: dict[str, func_graph.FuncGraph] = {}
  while functions:
    function = functions.pop()
    graph = getattr(function, "graph", None)
    if isinstance(graph, func_graph.FuncGraph) and graph not in graphs.values():
      graphs[function.name.decode()] = graph
      functions += graph._functions.values()
  return graphs


def _find_op(
    graph: func_graph.FuncGraph | None, name: str
) -> ops.Operation | None:
  """Returns the op of that name, or else the one for the function's result."""
  if graph is None:
    return None
  by_name = {op.name: op for op in graph.get_operations()}
  # What was inlined has the name of its call, and then its own.
  while name and name not in by_name:
    name = name.rpartition("/")[0]
  return by_name.get(name) or next((t.op for t in graph.outputs), None)
