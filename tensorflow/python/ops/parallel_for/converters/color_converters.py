# SPDX-License-Identifier: Apache-2.0
"""pfor converters for changes of colour by another amount in each row.

The kernels take one amount, so these do their arithmetic with other ops.
"""

from collections.abc import Callable
import functools

from tensorflow.python.framework import constant_op
from tensorflow.python.framework import dtypes
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import array_ops_stack
from tensorflow.python.ops import clip_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters import rows
from tensorflow.python.ops.parallel_for.converters import rules
from tensorflow.python.ops.parallel_for.converters import sizes

# Takes `[rows, images, height, width, channels]`, and an amount for each row.
_Adjust = Callable[[rules.Tensor, rules.Tensor], rules.Tensor]

# For a row of more values, the kernel in a loop is faster.
_MAX_CONTRAST_VALUES = 16384
_MAX_HUE_VALUES = 1024
_MAX_SATURATION_VALUES = 8192


def _by_amount(limit: int) -> Callable[[_Adjust], registry.Converter]:
  """Returns a decorator that makes a converter for rows up to `limit`."""

  def convert(adjust: _Adjust, pfor_input: rules.Input) -> rules.Outputs | None:
    if not pfor_input.input(1).is_stacked:
      return None
    if pfor_input.op.inputs[1].shape.rank not in (0, None):
      raise pfor.ConversionNotImplementedError("its amount is not a scalar.")
    batched = functools.partial(_batched, adjust)
    size = sizes.row_size(pfor_input, 0)
    return sizes.batched_up_to(limit, size, batched, pfor_input)

  return lambda adjust: functools.partial(convert, adjust)


def _batched(adjust: _Adjust, pfor_input: rules.Input) -> rules.Outputs:
  pfor_input.stack_inputs([0])
  images, amounts = map(pfor_input.stacked_input, (0, 1))
  shape, count = array_ops.shape(images), rows.dim(images, 0)
  pixels = array_ops.reshape(
      math_ops.cast(images, dtypes.float32),
      [
          count,
          math_ops.reduce_prod(shape[1:-3]),
          *(rows.dim(images, axis) for axis in (-3, -2, -1)),
      ],
  )
  result = adjust(pixels, array_ops.reshape(amounts, [count, 1, 1, 1, 1]))
  result = array_ops.reshape(math_ops.cast(result, images.dtype), shape)
  return rules.stacked([result])


def _rgb(pixels: rules.Tensor) -> tuple[list[rules.Tensor], ...]:
  """Returns the three channels, and their least and greatest value."""
  red, green, blue = (
      t[..., None] for t in array_ops_stack.unstack(pixels, 3, axis=4)
  )
  low = math_ops.minimum(math_ops.minimum(red, green), blue)
  high = math_ops.maximum(math_ops.maximum(red, green), blue)
  return [red, green, blue], [low, high]


@registry.extend("AdjustContrastv2")
@_by_amount(_MAX_CONTRAST_VALUES)
def _contrast(pixels: rules.Tensor, factors: rules.Tensor) -> rules.Tensor:
  """Works on whole lines, since kernels are slow along a short last axis."""
  columns = math_ops.reduce_mean(pixels, 2, keepdims=True)
  offsets = math_ops.reduce_mean(columns, 3, keepdims=True) * (1 - factors)
  line = array_ops.tile(offsets, [1, 1, 1, rows.dim(pixels, 3), 1])
  return pixels * factors + line


@registry.extend("AdjustSaturation")
@_by_amount(_MAX_SATURATION_VALUES)
def _saturation(pixels: rules.Tensor, scales: rules.Tensor) -> rules.Tensor:
  """Moves each channel to or from the greatest, which stays."""
  _, (low, high) = _rgb(pixels)
  spread = high - low
  saturation = math_ops.div_no_nan(spread, math_ops.maximum(high, 0.0))
  wanted = clip_ops.clip_by_value(saturation * scales, 0.0, 1.0) * high
  return high - wanted * math_ops.div_no_nan(high - pixels, spread)


@registry.extend("AdjustHue")
@_by_amount(_MAX_HUE_VALUES)
def _hue(pixels: rules.Tensor, deltas: rules.Tensor) -> rules.Tensor:
  """Turns the hue, which is counted here in sixths of a circle from red."""
  (red, green, blue), (low, high) = _rgb(pixels)
  spread = high - low
  hue = array_ops.where_v2(
      math_ops.equal(high, red),
      green - blue,
      array_ops.where_v2(
          math_ops.equal(high, green),
          blue - red + 2 * spread,
          red - green + 4 * spread,
      ),
  )
  hue = math_ops.div_no_nan(hue, spread) + 6 * deltas
  # A channel is greatest within one sixth of its own hue, and least beyond two.
  distance = abs((hue - constant_op.constant([0.0, 2.0, 4.0]) + 3) % 6 - 3)
  return high - spread * clip_ops.clip_by_value(distance - 1, 0.0, 1.0)
