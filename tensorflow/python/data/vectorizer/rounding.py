# SPDX-License-Identifier: Apache-2.0
"""Finds float ops whose bits depend on the graph around them.

The graph optimizer fuses and regroups the float ops of a dataset's function: it
turns `log(x + 1)` into `log1p(x)`, for example. It decides by shapes and
constants, so it treats a block function, and the loops in it, differently. On
some processors it also gives ops oneDNN's kernels, but not inside such a loop.
Only the function itself gives the same bits.
"""

from tensorflow.python.data.vectorizer import traced_ops
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import op_def_registry
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops.parallel_for.converters import trusted

_SUMS = frozenset({"Add", "AddV2"})
_PRODUCTS = frozenset({"Div", "Mul", "RealDiv"})
# The optimizer removes these, or may.
_TRANSPARENT = frozenset(
    {"Cast", "Identity", "Reshape", "Snapshot", "StopGradient"}
)
# It fuses these with nothing.
_INERT = _TRANSPARENT.union(
    """
    DecodeCSV EnsureShape Equal ExpandDims GatherV2 Greater GreaterEqual Less
    LessEqual Pack ParseExampleV2 ReverseV2 Shape Size Slice Squeeze
    StridedSlice Unpack
    """.split()
)


def _is_float(tensor: tensor_lib.Tensor) -> bool:
  return tensor.dtype.is_floating or tensor.dtype.is_complex


def _computes(op: ops.Operation) -> bool:
  return op.type in traced_ops.CALLS or (
      op.type not in _INERT and any(map(_is_float, op.inputs))
  )


def _is_delicate(op: ops.Operation) -> bool:
  # A call is inlined, so its first and last ops meet its neighbors.
  return op.type in traced_ops.CALLS or not trusted.is_trusted(op, exact=True)


def _may_use_onednn(op: ops.Operation) -> bool:
  # Whether oneDNN is on here does not count: a service's worker may differ.
  return _is_delicate(op) and any(
      op_def_registry.get(prefix + op.type) for prefix in ("_Mkl", "_MklNative")
  )


def _producer(tensor: tensor_lib.Tensor) -> ops.Operation:
  while tensor.op.type in _TRANSPARENT:
    tensor = tensor.op.inputs[0]
  return tensor.op


def _may_be_rewritten(op: ops.Operation) -> bool:
  producers = [_producer(tensor) for tensor in op.inputs if _is_float(tensor)]
  if not producers or not _computes(op):
    return False
  types = {producer.type for producer in producers}
  return (
      op.type in ("AddN", "Pow")
      or _may_use_onednn(op)
      # (a + b) + c, a * x + b * x and (a * b) * c.
      or (op.type in _SUMS and bool(types & _SUMS or types <= _PRODUCTS))
      or (op.type == "Mul" and "Mul" in types)
      or any(
          _computes(producer) and (_is_delicate(producer) or _is_delicate(op))
          for producer in producers
      )
  )


def rewritable_ops(graph: func_graph.FuncGraph) -> list[ops.Operation]:
  """Returns the ops that the optimizer may replace, or merge with others."""
  return list(filter(_may_be_rewritten, traced_ops.all_ops(graph)))
