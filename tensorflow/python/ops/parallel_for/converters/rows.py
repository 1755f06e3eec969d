# SPDX-License-Identifier: Apache-2.0
"""Shape and index arithmetic on stacked tensors, whose axis 0 holds the rows.

Each function folds to constants where shapes are static. A request that is
invalid for one row stays invalid for the batch: it never reaches axis 0 or a
neighbouring row.
"""

from collections.abc import Callable, Sequence
import itertools
from typing import Any, TypeAlias

import numpy as np

from tensorflow.python.framework import constant_op
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_shape
from tensorflow.python.framework import tensor_util
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import cond_v2
from tensorflow.python.ops import gen_logging_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.util import nest

Tensor: TypeAlias = tensor_lib.Tensor

# How many runs of axes that broadcast alike the element-wise kernels take.
_MAX_RUNS = 5


def checked(t: Tensor, condition: Tensor, message: str) -> Tensor:
  """Returns `t`, or fails at run time unless all of `condition` holds."""
  check = gen_logging_ops._assert(math_ops.reduce_all(condition), [message])  # pylint: disable=protected-access
  with ops.control_dependencies([check]):
    return array_ops.identity(t)


def dim(t: Tensor, axis: int) -> int | Tensor:
  """Returns the length of `axis`, as a Python int if it is static."""
  size = t.shape.as_list()[axis] if t.shape.rank is not None else None
  return array_ops.shape(t)[axis] if size is None else size


def shift_axis(axis: Tensor, t: Tensor, new_axes: int = 0) -> Tensor:
  """Returns the axes of `t` that are `axis` in one of its rows.

  Args:
    axis: One axis or several, possibly negative.
    t: A stacked tensor.
    new_axes: How many axes the op inserts, which `axis` may also refer to.
  """
  value = tensor_util.constant_value(axis)
  if value is not None:
    if t.shape.rank is not None:
      value = np.where(value < 0, value + t.shape.rank - 1 + new_axes, value)
    if np.all(value >= 0):
      return constant_op.constant(value + 1, axis.dtype)
  # A negative axis stays, unless it is too low for a row: it would be axis 0.
  rank = math_ops.cast(array_ops.rank(t), axis.dtype) - 1 + new_axes
  return (
      axis
      + math_ops.cast(axis >= 0, axis.dtype)
      - math_ops.cast(axis < -rank, axis.dtype)
  )


def merge(t: Tensor) -> Tensor:
  """Joins the rows along their first axis: `[n, k, ...]` to `[n * k, ...]`."""
  if t.shape[2:].num_elements():
    return array_ops.reshape(t, [-1] + t.shape[2:].as_list())
  shape = array_ops.shape(t)
  merged = math_ops.reduce_prod(shape[:2], keepdims=True)
  return array_ops.reshape(t, array_ops.concat([merged, shape[2:]], 0))


def split(t: Tensor, like: Tensor) -> Tensor:
  """Undoes `merge(like)` on `t`, a result that was computed from it."""
  row_shape = like.shape[1:2].concatenate(t.shape[1:])
  if row_shape.num_elements():
    return array_ops.reshape(t, [-1] + row_shape.as_list())
  return array_ops.reshape(
      t,
      array_ops.concat([array_ops.shape(like)[:2], array_ops.shape(t)[1:]], 0),
  )


def unflatten(t: Tensor, count: int | Tensor, length: int | Tensor) -> Tensor:
  """Reshapes `[count * length, ...]` to `[count, length, ...]`."""
  if isinstance(length, int) and length and t.shape[1:].num_elements():
    return array_ops.reshape(t, [-1, length] + t.shape[1:].as_list())
  shape = array_ops.shape(t)
  leading = [math_ops.cast(size, shape.dtype) for size in (count, length)]
  return array_ops.reshape(t, array_ops.concat([leading, shape[1:]], 0))


def _row_numbers(t: Tensor, count: int | Tensor, dtype: dtypes.DType) -> Tensor:
  """Returns each row's number, shaped to broadcast against `t`."""
  numbers = math_ops.range(math_ops.cast(count, dtype), dtype=dtype)
  if t.shape.rank is not None:
    return array_ops.reshape(numbers, [-1] + [1] * (t.shape.rank - 1))
  ones = array_ops.ones_like(array_ops.shape(t)[1:])
  return array_ops.reshape(numbers, array_ops.concat([[-1], ones], 0))


def either(
    condition: bool | Tensor,
    if_true: Callable[[], list[Tensor]],
    if_false: Callable[[], list[Tensor]],
) -> list[Tensor]:
  """Chooses between two ways to the same result, now if it can."""
  if isinstance(condition, bool):
    return if_true() if condition else if_false()
  return nest.flatten(cond_v2.cond_v2(condition, if_true, if_false))


def merged_indices(
    indices: Tensor,
    limit: int | Tensor,
    count: int | Tensor | None = None,
    are_inside: bool = False,
    drops_negative: bool = False,
) -> Tensor:
  """Returns indices into rows of length `limit` that were `merge`d.

  An index that is out of range for its row is out of range on the same side
  for the whole, so that the kernel rejects or drops it as it would in the row.

  Args:
    indices: Stacked indices, each relative to its own row.
    limit: The length of one row.
    count: The number of rows, if `indices` may have just one for them all.
    are_inside: Whether no index can be out of range without an error anyway.
    drops_negative: Whether negative indices are valid, and so may be common.
  """
  count = dim(indices, 0) if count is None else count
  total = math_ops.cast(count, dtypes.int64)
  total *= math_ops.cast(limit, dtypes.int64)
  known = [tensor_util.constant_value(x) for x in (count, limit)]
  is_known = all(x is not None for x in known)
  is_wide = is_known and int(known[0]) * int(known[1]) > dtypes.int32.max
  dtype = dtypes.int64
  if indices.dtype != dtypes.int64 and not is_wide:
    dtype = dtypes.int32
    if not is_known:
      message = "The rows have too many entries in all for int32 indices."
      total = checked(total, total <= dtype.max, message)
  with ops.control_dependencies([total]):
    starts = _row_numbers(indices, count, dtype) * math_ops.cast(limit, dtype)
  indices = math_ops.cast(indices, dtype)
  if is_known:  # Each branch below then has its own constants.
    limit, total = int(known[1]), int(known[0]) * int(known[1])
  else:
    limit, total = (math_ops.cast(t, dtype) for t in (limit, total))

  def any_indices() -> list[Tensor]:
    beyond = ops.convert_to_tensor(total, dtype)
    upper = array_ops.where_v2(indices < limit, indices + starts, beyond)
    return [array_ops.where_v2(indices < 0, indices, upper)]

  def low_enough() -> list[Tensor]:
    moved = indices + starts
    if not drops_negative:
      return [moved]
    # The first version of the op is faster, but does not broadcast.
    is_whole = indices.shape.rank and indices.shape.as_list()[0] != 1
    select = array_ops.where if is_whole else array_ops.where_v2
    return [select(indices >= 0, moved, indices)]

  if are_inside:
    return indices + starts
  if graphs.under_xla():
    return any_indices()[0]
  # Finding the extremes is several times faster than selecting.
  fits = math_ops.reduce_max(indices) < limit
  if not drops_negative:
    fits &= math_ops.reduce_min(indices) >= 0
  return either(fits, low_enough, any_indices)[0]


def nd_indices(indices: Tensor) -> Tensor:
  """Prefixes stacked `[n, ..., depth]` coordinates with their row's number."""
  if indices.dtype != dtypes.int64:
    indices = math_ops.cast(indices, dtypes.int32)  # int16 has too few rows.
  shape = array_ops.concat([array_ops.shape(indices)[:-1], [1]], 0)
  numbers = _row_numbers(indices, dim(indices, 0), indices.dtype)
  return array_ops.concat([array_ops.broadcast_to(numbers, shape), indices], -1)


def squeeze(t: Tensor) -> Tensor:
  """Removes every axis of length 1 from each row."""
  if t.shape[1:].is_fully_defined():
    axes = [i for i, size in enumerate(t.shape.as_list()) if i and size == 1]
    return array_ops.squeeze(t, axes) if axes else array_ops.identity(t)
  shape = array_ops.shape(t)
  kept = array_ops.boolean_mask(shape[1:], math_ops.not_equal(shape[1:], 1))
  return array_ops.reshape(t, array_ops.concat([shape[:1], kept], 0))


def move_axis(t: Tensor, source: int, destination: int) -> Tensor:
  """Moves one axis of `t`, as `numpy.moveaxis` does for axes from 0 up."""
  if source == destination:
    return t
  count = max(source, destination) + 1
  order = [axis for axis in range(count) if axis != source]
  order.insert(destination, source)
  if t.shape.rank is not None:
    return array_ops.transpose(t, order + list(range(count, t.shape.rank)))
  rest = math_ops.range(count, array_ops.rank(t))
  return array_ops.transpose(t, array_ops.concat([order, rest], 0))


def always_broadcast(
    a: tensor_shape.TensorShape, b: tensor_shape.TensorShape
) -> bool:
  """Whether all shapes compatible with `a` and `b` broadcast together."""
  if a.rank is None or b.rank is None:
    return 0 in (a.rank, b.rank)
  return all(
      1 in (i, j) or (i is not None and i == j)
      for i, j in zip(a.as_list()[::-1], b.as_list()[::-1])
  )


def with_few_runs(op: ops.Operation, inputs: list[Any]) -> list[Any]:
  """Expands the leading axes of two inputs until a kernel can broadcast them.

  Args:
    op: An op that broadcasts its inputs.
    inputs: Wrapped tensors, with their axes aligned from the end.

  Returns:
    What to give the op in their place.
  """
  ranks = [value.t.shape.rank for value in inputs]
  if len(ranks) != 2 or None in ranks or max(ranks) <= _MAX_RUNS:
    return inputs
  attrs = op.node_def.attr
  tolerant = "incompatible_shape_error" in attrs
  tolerant = tolerant and not attrs["incompatible_shape_error"].b
  if "MatMul" in op.type or (
      tolerant and not always_broadcast(*(t.shape for t in op.inputs))
  ):
    return inputs
  rank = max(ranks)
  sizes = [[1] * (rank - x.t.shape.rank) + x.t.shape.as_list() for x in inputs]
  axes = list(zip(*sizes))
  if _most_runs(axes) <= _MAX_RUNS:
    return inputs
  end = next(i for i in range(2, rank) if _most_runs(axes[i:]) < _MAX_RUNS)
  tensors = [x.t[(None,) * (rank - x.t.shape.rank) + (...,)] for x in inputs]
  shapes = list(map(array_ops.shape, tensors))
  leading = array_ops.broadcast_dynamic_shape(*(s[:end] for s in shapes))
  return [
      value._replace(
          t=array_ops.broadcast_to(
              t, array_ops.concat([leading, shape[end:]], 0)
          ),
          is_stacked=True,
      )
      for value, t, shape in zip(inputs, tensors, shapes)
  ]


def _most_runs(axes: Sequence[tuple[int | None, ...]]) -> int:
  """Returns how many runs axes of these sizes may form."""
  kinds = [
      # Sizes that are not static may be of any kind.
      i if None in sizes and 1 not in sizes else [size == 1 for size in sizes]
      for i, sizes in enumerate(axes)
      if sizes != (1, 1)
  ]
  return len(list(itertools.groupby(kinds)))
