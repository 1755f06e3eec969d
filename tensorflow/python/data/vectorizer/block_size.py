# SPDX-License-Identifier: Apache-2.0
"""Bounds the intermediate values of a block function.

The kernel sees only a block's inputs and outputs, and bounds those itself.
"""

from collections.abc import Iterable, Iterator
import os
from typing import Any

from tensorflow.python.data.vectorizer import traced_ops
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import gen_logging_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for import graph_copy

MAX_LOOP_BYTES = 16 << 20
# Every core may be at work on a block, and malloc keeps some of what it frees.
_BLOCK_BYTES = max(512 << 10, (8 << 20) // max(4, os.cpu_count() or 1))
_STRING_BYTES = 24  # Of a `tstring`, without the text that does not fit in it.

# Their outputs share the memory of other tensors, or are small.
_NO_ALLOCATION = traced_ops.CALLS | {
    "Bitcast",
    "Const",
    "EnsureShape",
    "ExpandDims",
    "Identity",
    "IdentityN",
    "Placeholder",
    "Reshape",
    "Shape",
    "ShapeN",
    "Squeeze",
    "StopGradient",
}
# Their outputs are no larger than their inputs, or they have a limit.
_BOUNDED = frozenset(
    {"DecodeRaw", "MapRowsV1000", "ParseTensorV1000", "Slice", "StridedSlice"}
)


def _item_bytes(tensor: tensor_lib.Tensor) -> int:
  return _STRING_BYTES if tensor.dtype == dtypes.string else tensor.dtype.size


def _allocated(
    operations: Iterable[ops.Operation],
) -> Iterator[tensor_lib.Tensor]:
  """Yields the new tensors whose size may depend on the number of rows."""
  for op in operations:
    if op.type not in _NO_ALLOCATION:
      for tensor in op.outputs:
        if not tensor.shape.is_fully_defined() and tensor.dtype not in (
            dtypes.variant,
            dtypes.resource,
        ):
          yield tensor


def max_rows(graph: func_graph.FuncGraph) -> int:
  """Returns the most rows for the values of known size, or 0 for no limit."""
  sizes = [
      (tensor.shape[1:].num_elements() or 0) * _item_bytes(tensor)
      for tensor in _allocated(traced_ops.all_ops(graph))
  ]
  # They seldom live all at once, so together they may take twice the room.
  row_bytes = max([sum(sizes) // 2, *sizes])
  return max(1, _BLOCK_BYTES // row_bytes) if row_bytes else 0


def guarded(
    graph: func_graph.FuncGraph, arguments: int
) -> func_graph.FuncGraph:
  """Returns `graph`, made to fail early if values of unknown size are large.

  The rows of a vectorized value have one size, so it measures them on the first
  row. The kernel tries a block that fails again in smaller parts.

  Args:
    graph: A block function.
    arguments: How many of its inputs are blocks.
  """
  outputs = [t.op for t in graph.outputs]
  body = _needed_for([*graph.control_outputs, *outputs], graph)
  unknown = [t for t in _allocated(body) if not t.shape[1:].is_fully_defined()]
  if all(tensor.op.type in _BOUNDED for tensor in unknown):
    return graph

  def on_block(*inputs: tensor_lib.Tensor) -> list[tensor_lib.Tensor]:
    def replayed(
        operations: list[ops.Operation], rows: slice
    ) -> dict[Any, tensor_lib.Tensor]:
      values = [*(t[rows] for t in inputs[:arguments]), *inputs[arguments:]]
      tensors = {old.ref(): new for old, new in zip(graph.inputs, values)}
      graph_copy.replay(operations, tensors)
      return tensors

    first = replayed(_needed_for([t.op for t in unknown], graph), slice(1))
    row_bytes = math_ops.add_n([
        array_ops.size(first[t.ref()], out_type=dtypes.int64) * _item_bytes(t)
        for t in unknown
    ])
    size = row_bytes * array_ops.shape(inputs[0], out_type=dtypes.int64)[0]
    fits = gen_logging_ops._assert(size <= _BLOCK_BYTES, ["Block bytes:", size])
    with ops.control_dependencies([fits]):
      tensors = replayed(body, slice(None))
    return [tensors[t.ref()] for t in graph.outputs]

  signature = [tensor_lib.TensorSpec(t.shape, t.dtype) for t in graph.inputs]
  return func_graph.func_graph_from_py_func(
      graph.name, on_block, None, None, signature
  )


def _needed_for(
    targets: list[ops.Operation], graph: func_graph.FuncGraph
) -> list[ops.Operation]:
  inputs = {t.op for t in graph.inputs}
  needed = graph_copy.in_dependency_order(targets, graph_copy.sources)
  return [op for op in needed if op not in inputs]
