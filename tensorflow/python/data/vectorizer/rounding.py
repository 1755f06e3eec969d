# SPDX-License-Identifier: Apache-2.0
"""Finds the ops that stay per row when every bit must be the same.

An op's own kernel may round differently on a block. Besides, the graph
optimizer fuses and regroups float ops by their neighbors and shapes, so such an
op gives the same bits only among the same float ops as before.
"""

import collections

from tensorflow.python.data.vectorizer import traced_ops
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops.parallel_for.converters import trusted

_SUMS = frozenset({"Add", "AddN", "AddV2"})
_PRODUCTS = frozenset({"Div", "Mul", "RealDiv"})
# The optimizer removes these, or may.
_TRANSPARENT = frozenset(
    {"Cast", "Identity", "Reshape", "Snapshot", "StopGradient"}
)


def _is_float(tensor: tensor_lib.Tensor) -> bool:
  return tensor.dtype.is_floating or tensor.dtype.is_complex


def _float_parents(op: ops.Operation) -> list[ops.Operation]:
  """Returns the ops that compute an input of `op` from other floats."""
  return [
      tensor.op
      for tensor in op.inputs
      if _is_float(tensor)
      and (
          tensor.op.type in traced_ops.CALLS
          or any(map(_is_float, tensor.op.inputs))
      )
  ]


def _producer_type(tensor: tensor_lib.Tensor) -> str:
  while tensor.op.type in _TRANSPARENT:
    tensor = tensor.op.inputs[0]
  return tensor.op.type


def _may_be_regrouped(op: ops.Operation) -> bool:
  """Whether `op` ends `(a + b) + c`, `(a * b) * c` or `a * x + b * x`."""
  if not op.inputs or not _is_float(op.inputs[0]):
    return False
  producers = set(map(_producer_type, op.inputs))
  if op.type in _SUMS:
    return bool(producers & _SUMS) or producers <= _PRODUCTS
  if op.type == "Mul":
    return "Mul" in producers
  return op.type in _PRODUCTS and "Sqrt" in producers


def rounds_differently(op: ops.Operation) -> bool:
  """Whether `op` itself may give other bits on a block."""
  return _may_be_regrouped(op) or (
      trusted.is_trusted(op, False) and not trusted.is_trusted(op, True)
  )


def sensitive_ops(graph: ops.Graph) -> set[ops.Operation]:
  """Returns the ops that round differently, and the float ops around them."""
  neighbors = collections.defaultdict(list)
  for op in graph.get_operations():
    for parent in _float_parents(op):
      neighbors[op].append(parent)
      neighbors[parent].append(op)

  def is_cause(op: ops.Operation) -> bool:
    if op.type in traced_ops.CALLS:  # It will be inlined among its neighbors.
      return any(other.type != "Identity" for other in neighbors[op])
    return any(map(_is_float, op.inputs)) and (
        _may_be_regrouped(op) or not trusted.is_trusted(op, True)
    )

  waiting = list(filter(is_cause, graph.get_operations()))
  found = set(waiting)
  while waiting:
    fresh = set(neighbors[waiting.pop()]) - found
    found |= fresh
    waiting += fresh
  return found
