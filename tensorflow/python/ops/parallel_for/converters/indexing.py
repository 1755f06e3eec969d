# SPDX-License-Identifier: Apache-2.0
"""Slices whose position differs between rows, as batched gathers."""

from typing import TypeAlias

from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_util
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for.converters import rows

Tensor: TypeAlias = tensor_lib.Tensor


def has_one_size(op: ops.Operation) -> bool:
  """Whether a Slice has a known rank and no open end whose start may vary."""
  if not op.outputs[0].shape.rank:
    return False
  size = tensor_util.constant_value(op.inputs[2], partial=True)
  begin = tensor_util.constant_value(op.inputs[1], partial=True)
  return size is None or all(
      length != -1 or (begin is not None and begin[axis] is not None)
      for axis, length in enumerate(size)
  )


def windows(
    op: ops.Operation, t: Tensor, is_stacked: bool, begin: Tensor, size: Tensor
) -> Tensor:
  """Slices `t`, or each of its rows, from each row of `begin`.

  Args:
    op: A Slice that `has_one_size`.
    t: What to slice.
    is_stacked: Whether `t` is stacked.
    begin: Stacked offsets.
    size: The length of the window on each axis of a row.
  """
  shape = array_ops.shape(t, out_type=size.dtype)[int(is_stacked) :]
  known = tensor_util.constant_value(op.inputs[2])
  if known is None or -1 in known:
    first = tensor_util.constant_value(op.inputs[1], partial=True)
    # Rows that start later than others on an open axis fail the check below.
    start = math_ops.minimum(math_ops.reduce_min(begin, 0), shape)
    if first is not None:
      start = [start[i] if at is None else at for i, at in enumerate(first)]
    size = array_ops.where_v2(math_ops.equal(size, -1), shape - start, size)
  t = rows.checked(
      t,
      (begin >= 0) & (size >= 0) & (begin <= shape - size),
      "Slice is out of a row's bounds, or its size differs between rows.",
  )
  sizes = op.outputs[0].shape.as_list()
  whole = op.inputs[0].shape.with_rank(len(sizes)).as_list()
  # Not `begin[:, axis, None]`: Grappler drops that new axis after a Pack.
  indices = {
      axis: array_ops.gather(begin, [axis], axis=1) + math_ops.range(size[axis])
      for axis, length in enumerate(sizes)
      if length is None or length != whole[axis]
  }
  if not indices:
    if is_stacked:
      return t
    shape = array_ops.concat([array_ops.shape(begin)[:1], sizes], 0)
    return array_ops.broadcast_to(t, shape)
  t.set_shape([None] * is_stacked + whole)
  return _gather(t, is_stacked, indices)


def indexed_axes(op: ops.Operation) -> dict[int, int] | None:
  """Reads a StridedSlice like `x[i]` or `x[..., i, :]`, which only indexes.

  Args:
    op: A StridedSlice.

  Returns:
    For each axis that is indexed, the index's position in `begin`. None if the
    op also takes ranges, or if that cannot be told.
  """
  strides = tensor_util.constant_value(op.inputs[3])
  rank = op.inputs[0].shape.rank
  if strides is None or rank is None or op.get_attr("new_axis_mask"):
    return None
  whole = op.get_attr("begin_mask") & op.get_attr("end_mask")
  axes, skipped = {}, 0
  for position, stride in enumerate(strides):
    bit = 1 << position
    if op.get_attr("ellipsis_mask") & bit:
      skipped = rank - len(strides)
    elif stride != 1:
      return None
    elif op.get_attr("shrink_axis_mask") & bit:
      axes[position + skipped] = position
    elif not whole & bit:
      return None
  return axes or None


def index(
    op: ops.Operation,
    t: Tensor,
    is_stacked: bool,
    begin: Tensor,
    axes: dict[int, int],
) -> Tensor:
  """Indexes `t`, or each of its rows, by each row of `begin`.

  Args:
    op: A StridedSlice.
    t: What to index.
    is_stacked: Whether `t` is stacked.
    begin: Stacked indices, possibly negative.
    axes: What `indexed_axes` returned.
  """
  t.set_shape([None] * is_stacked + op.inputs[0].shape.as_list())
  indices, inside = {}, []
  for axis, position in axes.items():
    at = array_ops.gather(begin, [position], axis=1)
    length = math_ops.cast(rows.dim(t, axis + is_stacked), at.dtype)
    indices[axis] = array_ops.where_v2(at < 0, at + length, at)
    inside.append((at >= -length) & (at < length))
  if len(axes) > 1:  # Otherwise the gather checks it.
    t = rows.checked(t, inside, "An index is out of a row's bounds.")
  picked = _gather(t, is_stacked, indices)
  return array_ops.squeeze(picked, [axis + 1 for axis in axes])


def _gather(t: Tensor, is_stacked: bool, indices: dict[int, Tensor]) -> Tensor:
  """Gathers along several axes at once, which copies only what is wanted.

  Args:
    t: A tensor of known rank.
    is_stacked: Whether `t` is stacked.
    indices: For some axes of a row, `[rows, count]` positions on them.

  Returns:
    The stacked result, in which each of those axes has length `count`.
  """
  first, last = min(indices), max(indices)
  sizes = [rows.dim(t, axis) for axis in range(t.shape.rank)]
  start, end = first + is_stacked, last + 1 + is_stacked
  span = t.shape[start:end].num_elements()
  dtype = dtypes.int32 if span and span < 2**31 else dtypes.int64
  flat = math_ops.cast(indices[first], dtype)
  for axis in range(first + 1, last + 1):
    length = math_ops.cast(sizes[axis + is_stacked], dtype)
    along = indices.get(axis)
    along = math_ops.range(length)[None] if along is None else along
    along = array_ops.expand_dims(math_ops.cast(along, dtype), 1)
    flat = array_ops.expand_dims(flat * length, 2) + along
    flat = array_ops.reshape(
        flat, [rows.dim(flat, 0), rows.dim(flat, 1) * rows.dim(flat, 2)]
    )
  shape = array_ops.shape(t, out_type=dtypes.int64)
  merged = math_ops.reduce_prod(shape[start:end], keepdims=True)
  t = array_ops.reshape(
      t, array_ops.concat([shape[:start], merged, shape[end:]], 0)
  )
  if is_stacked:
    picked = array_ops.gather(t, flat, axis=start, batch_dims=1)
  else:
    picked = rows.move_axis(array_ops.gather(t, flat, axis=start), start, 0)
  counts = [
      rows.dim(indices[axis], 1) if axis in indices else size
      for axis, size in enumerate(sizes[is_stacked:])
  ]
  return array_ops.reshape(picked, [rows.dim(flat, 0), *counts])
