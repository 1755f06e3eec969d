# SPDX-License-Identifier: Apache-2.0
"""pfor converters for ops that move or reinterpret elements."""

from tensorflow.python.ops import array_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters import rows
from tensorflow.python.ops.parallel_for.converters import rules

_MAX_MIRROR_PAD_RANK = 5

registry.register("Bitcast", "Snapshot")(rules.leading_axes)


@registry.register("MirrorPad", "MirrorPadGrad")
def _mirror_pad(pfor_input: rules.Input) -> rules.Outputs:
  """Pads all axes but the first."""
  paddings = pfor_input.unstacked_input(1)
  t = pfor_input.stacked_input(0)
  rank = pfor_input.output(0).shape.rank
  if rank is None or rank >= _MAX_MIRROR_PAD_RANK:
    raise pfor.ConversionNotImplementedError(
        f"{pfor_input.op_type} needs a rank known to be below "
        f"{_MAX_MIRROR_PAD_RANK}."
    )
  rules.require_rows(pfor_input)  # The kernels refuse an empty axis.
  paddings = array_ops.concat([[[0, 0]], paddings], 0)
  return rules.stacked(rules.emit(pfor_input, [t, paddings]))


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
