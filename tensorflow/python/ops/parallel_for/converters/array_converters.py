# SPDX-License-Identifier: Apache-2.0
"""pfor converters for ops that move or reinterpret elements."""

from tensorflow.python.ops import array_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters import rows
from tensorflow.python.ops.parallel_for.converters import rules

# The highest ranks that the kernels take.
_MAX_BROADCAST_RANK = 5
_MAX_MIRROR_PAD_RANK = 5
_MAX_PAD_RANK = 6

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


@registry.register("ScatterNd")
def _scatter_nd(pfor_input: rules.Input) -> rules.Outputs:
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
  indices, updates = _scatter_inputs(pfor_input, 1)
  pfor_input.stack_inputs([0])
  t = pfor_input.stacked_input(0)
  return rules.stacked(rules.emit(pfor_input, [t, indices, updates]))


def _scatter_inputs(
    pfor_input: rules.Input, first: int
) -> tuple[rules.Tensor, rules.Tensor]:
  """Returns the batch's indices and updates, inputs `first` and the next."""
  if (pfor_input.op.inputs[first].shape.rank or 0) < 2:
    # The kernels read a vector of indices in more than one way.
    raise pfor.ConversionNotImplementedError(
        f"{pfor_input.op_type} needs indices of a rank known to be 2 or more."
    )
  pfor_input.stack_inputs([first, first + 1])
  indices = rows.nd_indices(pfor_input.stacked_input(first))
  return indices, pfor_input.stacked_input(first + 1)
