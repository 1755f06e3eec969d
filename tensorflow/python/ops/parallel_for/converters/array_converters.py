# SPDX-License-Identifier: Apache-2.0
"""pfor converters for ops that move or reinterpret elements."""

from tensorflow.python.ops import array_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.converters import indexing
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters import rows
from tensorflow.python.ops.parallel_for.converters import rules
from tensorflow.python.ops.parallel_for.converters import sizes

# pylint: disable=protected-access

# The highest ranks that the kernels take.
_MAX_BROADCAST_RANK = 5
_MAX_MIRROR_PAD_RANK = 5
_MAX_PAD_RANK = 6
# For a row of more, the kernel in a loop is faster.
_MAX_DIAGONAL = 48
_MAX_GATHERED_PIECES = 512
_MAX_SCATTER_INDICES = 1024

registry.register("Bitcast", "Snapshot")(rules.leading_axes)


@registry.register("MirrorPad", "MirrorPadGrad")
def _mirror_pad(pfor_input: rules.Input) -> rules.Outputs:
  """Pads all axes but the first."""
  paddings = pfor_input.unstacked_input(1)
  t = pfor_input.stacked_input(0)
  rank = pfor_input.output(0).shape.rank
  if rank is None:
    raise pfor.ConversionNotImplementedError(
        f"{pfor_input.op_type} needs a known rank."
    )
  rules.require_rows(pfor_input)  # The kernels refuse an empty axis.
  if rank >= _MAX_MIRROR_PAD_RANK:
    return _pad_twice(pfor_input)
  paddings = array_ops.concat([[[0, 0]], paddings], 0)
  return rules.stacked(rules.emit(pfor_input, [t, paddings]))


@registry.extend("Pad", "PadV2")
def _pad(pfor_input: rules.Input) -> rules.Outputs | None:
  rank = pfor_input.op.inputs[0].shape.rank or 0
  return _pad_twice(pfor_input) if rank >= _MAX_PAD_RANK else None


def _pad_twice(pfor_input: rules.Input) -> rules.Outputs:
  """Pads a row's later axes and then its first, with no more axes than it."""
  paddings, *rest = rules.invariant_inputs(pfor_input, 1)
  t = pfor_input.stacked_input(0)
  none = array_ops.zeros([1, 2], paddings.dtype)
  later = array_ops.concat([none, paddings[1:]], 0)
  t = rows.split(rules.emit(pfor_input, [rows.merge(t), later, *rest])[0], t)
  shape = array_ops.shape(t)
  flat = array_ops.reshape(
      t, [shape[0], shape[1], math_ops.reduce_prod(shape[2:])]
  )
  first = array_ops.concat([none, paddings[:1], none], 0)
  (flat,) = rules.emit(pfor_input, [flat, first, *rest])
  shape = array_ops.concat([array_ops.shape(flat)[:2], shape[2:]], 0)
  return rules.stacked([array_ops.reshape(flat, shape)])


@registry.extend("BroadcastTo")
def _broadcast_twice(pfor_input: rules.Input) -> rules.Outputs | None:
  """Broadcasts the leading axes first, if the batch has too many at once."""
  rank = pfor_input.output(0).shape.rank
  given = pfor_input.op.inputs[0].shape.rank
  if given is None or (rank or 0) < _MAX_BROADCAST_RANK:
    return None
  row_shape = pfor_input.unstacked_input(1)
  t = pfor_input.stacked_input(0)[(slice(None), *[None] * (rank - given))]
  own = array_ops.shape(t, out_type=row_shape.dtype)
  shape = array_ops.concat([own[:1], row_shape], 0)
  last = _MAX_BROADCAST_RANK - 1
  t = array_ops.broadcast_to(
      t, array_ops.concat([shape[:-last], own[-last:]], 0)
  )
  return rules.stacked([array_ops.broadcast_to(t, shape)])


@registry.extend("Diag")
def _diag(pfor_input: rules.Input) -> rules.Outputs | None:
  if pfor_input.op.inputs[0].shape.rank == 1:
    return None
  size = sizes.row_size(pfor_input, 0)
  return sizes.batched_up_to(
      _MAX_DIAGONAL,
      size,
      lambda own: [pfor._convert_diag(own)],
      pfor_input,
      loops_on_stock=True,
  )


@registry.extend("Slice")
def _slice(pfor_input: rules.Input) -> rules.Outputs | None:
  """Slices a shared tensor from each row's own start."""
  op = pfor_input.op
  if pfor_input.input(0).is_stacked or not indexing.has_one_size(op):
    return None
  size, shape = pfor_input.unstacked_input(2), op.outputs[0].shape.as_list()
  whole = op.inputs[0].shape.with_rank(len(shape)).as_list()
  # The axes at the end that are taken whole stay in one piece.
  while shape and shape[-1] is not None and shape[-1] == whole[len(shape) - 1]:
    shape.pop()
  pieces = sizes.product(
      array_ops.where_v2(
          size[axis] < 0,
          math_ops.cast(sizes.row_dim(pfor_input, 0, axis), size.dtype),
          size[axis],
      )
      if length is None
      else length
      for axis, length in enumerate(shape)
  )
  return _gathered(pieces, pfor._convert_slice, pfor_input)


@registry.extend("StridedSlice")
def _index(pfor_input: rules.Input) -> rules.Outputs | None:
  """Converts `x[..., i]` with an index for each row."""
  axes = pfor_input.input(1).is_stacked and indexing.indexed_axes(pfor_input.op)
  if not axes:
    return None
  pieces = sizes.product(
      sizes.row_dim(pfor_input, 0, axis)
      for axis in range(max(axes))
      if axis not in axes
  )
  return _gathered(pieces, pfor._convert_strided_slice, pfor_input)


def _gathered(
    pieces: sizes.Count, convert: registry.Converter, pfor_input: rules.Input
) -> rules.Outputs:
  """A gather copies a row piece by piece, which a slice does much faster."""
  return sizes.batched_up_to(
      _MAX_GATHERED_PIECES, pieces, lambda own: [convert(own)], pfor_input
  )


@registry.register("ScatterNd")
def _scatter_nd(pfor_input: rules.Input) -> rules.Outputs:
  pfor_input.unstacked_input(2)  # Declines a shape that differs between rows.
  return _scattered(0, _batched_scatter_nd, pfor_input)


def _batched_scatter_nd(pfor_input: rules.Input) -> rules.Outputs:
  shape = pfor_input.unstacked_input(2)
  indices, updates = _scatter_inputs(pfor_input, 0)
  count = math_ops.cast(pfor_input.pfor.loop_len_vector, indices.dtype)
  shape = array_ops.concat([count, math_ops.cast(shape, indices.dtype)], 0)
  return rules.stacked(rules.emit(pfor_input, [indices, updates, shape]))


@registry.register(
    "TensorScatterAdd",
    "TensorScatterMax",
    "TensorScatterMin",
    "TensorScatterSub",
)
def _tensor_scatter(pfor_input: rules.Input) -> rules.Outputs:
  return _scattered(1, _batched_tensor_scatter, pfor_input)


def _batched_tensor_scatter(pfor_input: rules.Input) -> rules.Outputs:
  indices, updates = _scatter_inputs(pfor_input, 1)
  pfor_input.stack_inputs([0])
  t = pfor_input.stacked_input(0)
  return rules.stacked(rules.emit(pfor_input, [t, indices, updates]))


def _scattered(
    first: int, batched: registry.Converter, pfor_input: rules.Input
) -> rules.Outputs:
  """Converts an op whose input `first` holds its indices."""
  if (pfor_input.op.inputs[first].shape.rank or 0) < 2:
    # The kernels read a vector of indices in more than one way.
    raise pfor.ConversionNotImplementedError(
        f"{pfor_input.op_type} needs indices of a rank known to be 2 or more."
    )
  size = sizes.row_size(pfor_input, first)
  return sizes.batched_up_to(_MAX_SCATTER_INDICES, size, batched, pfor_input)


def _scatter_inputs(
    pfor_input: rules.Input, first: int
) -> tuple[rules.Tensor, rules.Tensor]:
  """Returns the batch's indices and updates, inputs `first` and the next."""
  pfor_input.stack_inputs([first, first + 1])
  indices = rows.nd_indices(pfor_input.stacked_input(first))
  return indices, pfor_input.stacked_input(first + 1)
