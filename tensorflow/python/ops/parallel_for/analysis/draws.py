# SPDX-License-Identifier: Apache-2.0
"""Finds where each row's draws lie in the stream of a `tf.random.Generator`."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_util
from tensorflow.python.ops.parallel_for.analysis import graphs

DRAW = "RngReadAndSkip"
_PHILOX = 1


class Place(NamedTuple):
  """How many numbers a row draws before one of its draws, and in all."""

  before: int
  total: int


def _constant(t: tensor_lib.Tensor) -> int | None:
  """Returns the value of `t` if nothing but constants goes into it."""
  needed = graphs.in_dependency_order([t.op], graphs.sources)
  if not all(op.inputs or op.type == "Const" for op in needed):
    return None
  value = tensor_util.try_evaluate_constant(t)
  return None if value is None else int(value)


def is_philox(algorithm: tensor_lib.Tensor) -> bool:
  return tensor_util.constant_value(algorithm) == _PHILOX


def only_draws(op: ops.Operation) -> bool:
  """Whether `op` is a draw, or holds no other change of a resource."""
  if op.type == DRAW:
    return is_philox(op.inputs[1])
  inner = graphs.inner_operations(op)
  return bool(inner) and all(
      only_draws(x) or x.type in ("Identity", "ReadVariableOp")
      for x in inner
      if any(t.dtype == dtypes.resource for t in x.inputs)
  )


def places(
    users: Sequence[ops.Operation], effects: Collection[ops.Operation]
) -> dict[ops.Operation, Place | None] | None:
  """Places the draws from one generator, if they need no loop to keep order.

  Args:
    users: The ops that use a resource, in the order of the program.
    effects: All the ops of the body that have side effects.

  Returns:
    A place for each of `users`, which a single draw does not need, or None.
  """
  if not all(op.type == DRAW and only_draws(op) for op in users):
    return None
  if len(users) == 1:
    return {users[0]: None}
  # A draw that waited for another kind of op could be drawn into its loop.
  awaited = [*effects, *(c for op in users for c in op.control_inputs)]
  counts = [_constant(op.inputs[2]) for op in users]
  sizes = [count for count in counts if count is not None]
  if len(sizes) < len(users) or any(op.type != DRAW for op in awaited):
    return None
  return {op: Place(sum(sizes[:i]), sum(sizes)) for i, op in enumerate(users)}
