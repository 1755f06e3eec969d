# SPDX-License-Identifier: Apache-2.0
"""pfor converters for convolutions, and for the gradients of their filters."""

from collections.abc import Iterator
import itertools
from typing import Any

from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters import rows
from tensorflow.python.ops.parallel_for.converters import rules
from tensorflow.python.ops.parallel_for.converters import sizes
from tensorflow.python.util import _pywrap_util_port

# A larger filter would cost more in ops than a loop over the rows does.
_MAX_TAPS = 128
# A row copies the channels of a pixel for each tap. So many channels take as
# long as one more copy does.
_CHANNELS = 16
# A stride copies them one by one, and takes this many more to find the pixel.
_STRIDE_COPIES = 4
# For more copies the kernel in a loop is faster. oneDNN's is slow to start.
_MAX_COPIES = 512
_MAX_COPIES_WITH_ONEDNN = 10240


@registry.extend("Conv2D", "DepthwiseConv2dNative")
def _convolve(pfor_input: rules.Input) -> rules.Outputs | None:
  """Convolves the images of all rows with one filter."""
  kernel, is_stacked, _ = pfor_input.input(1)
  if is_stacked:
    return None
  if pfor_input.output(0).shape.is_fully_defined():
    return rules.batch_axis(pfor_input)
  # oneDNN gives an empty batch the shape of its input, so add an image to it.
  batches = pfor_input.stacked_input(0)
  images = rows.merge(batches)
  count = rows.dim(images, 0)
  missing = math_ops.cast(math_ops.equal(count, 0), dtypes.int32)
  images = array_ops.pad(images, [[0, missing], [0, 0], [0, 0], [0, 0]])
  (output,) = rules.emit(pfor_input, [images, kernel])
  return rules.stacked([rows.split(output[:count], batches)])


@registry.extend("Conv2DBackpropFilter")
def _filter_gradient(pfor_input: rules.Input) -> rules.Outputs | None:
  shape = pfor_input.output(0).shape
  if not (pfor_input.input(0).is_stacked and shape.is_fully_defined()):
    return None
  height, width, inputs, _ = shape.as_list()
  is_first = pfor_input.get_attr("data_format") == b"NCHW"
  channels = pfor_input.op.inputs[0].shape.with_rank(4).as_list()
  is_grouped = channels[1 if is_first else 3] != inputs
  if is_grouped or height * width > _MAX_TAPS or not shape.num_elements():
    return None
  is_strided = max(pfor_input.get_attr("strides")) > 1
  if height * width == 1 and not is_strided:
    return _by_taps(pfor_input)
  axes = 0, *_spatial(pfor_input, [0, 1, 2, 3])
  pixels = [sizes.row_dim(pfor_input, 2, axis) for axis in axes]
  each = _STRIDE_COPIES + inputs if is_strided else 1 + inputs // _CHANNELS
  has_onednn = _pywrap_util_port.IsMklEnabled()
  return sizes.batched_up_to(
      _MAX_COPIES_WITH_ONEDNN if has_onednn else _MAX_COPIES,
      sizes.product([height, width, each, *pixels]),
      _by_taps,
      pfor_input,
      loops_on_stock=True,
  )


def _by_taps(pfor_input: rules.Input) -> rules.Outputs:
  """Multiplies what each tap of the filter saw by the output's gradient."""
  shape = pfor_input.output(0).shape
  height, width, inputs, outputs = shape.as_list()
  is_first = pfor_input.get_attr("data_format") == b"NCHW"
  pfor_input.stack_inputs([2])
  images, gradients = (rows.merge(pfor_input.stacked_input(i)) for i in (0, 2))
  if is_first:
    images, gradients = (rows.move_axis(t, 1, 3) for t in (images, gradients))
  batches = pfor_input.stacked_input(2)
  leading = [
      rows.dim(batches, 0),
      rows.dim(batches, 1) * rows.dim(gradients, 1) * rows.dim(gradients, 2),
  ]
  seen = _taps(pfor_input, images, gradients, (height, width))
  right = array_ops.reshape(gradients, [*leading, outputs])
  # A few taps at a time, so that they take no more memory than the gradient.
  step = max(1, outputs // inputs)
  parts: list[rules.Tensor] = []
  for _ in range(0, height * width, step):
    with ops.control_dependencies(parts[-1:]):
      group = list(itertools.islice(seen, step))
    left = array_ops.reshape(
        array_ops.concat(group, 3), [*leading, len(group) * inputs]
    )
    parts.append(math_ops.matmul(left, right, transpose_a=True))
  result = array_ops.concat(parts, 1)
  return rules.stacked([array_ops.reshape(result, [-1, *shape.as_list()])])


def _spatial(pfor_input: rules.Input, values: list[Any]) -> list[Any]:
  is_first = pfor_input.get_attr("data_format") == b"NCHW"
  return values[2:] if is_first else values[1:3]


def _taps(
    pfor_input: rules.Input,
    images: rules.Tensor,
    outputs: rules.Tensor,
    window: tuple[int, int],
) -> Iterator[rules.Tensor]:
  """Yields for each tap of a filter the pixels that it meets, channels last."""
  strides = _spatial(pfor_input, pfor_input.get_attr("strides"))
  dilations = _spatial(pfor_input, pfor_input.get_attr("dilations"))
  padding = pfor_input.get_attr("padding")
  explicit = pfor_input.get_attr("explicit_paddings")
  amounts = _spatial(pfor_input, list(zip(explicit[::2], explicit[1::2])))
  ranges = []
  for axis, size, stride, dilation in zip((1, 2), window, strides, dilations):
    span = (rows.dim(outputs, axis) - 1) * stride + 1
    starts = range(0, size * dilation, dilation)
    ranges.append([slice(start, start + span, stride) for start in starts])
    if padding == b"SAME":
      short = starts[-1] + span - rows.dim(images, axis)
      short = (short + abs(short)) // 2
      amounts.append((short // 2, short - short // 2))
  if amounts:
    images = array_ops.pad(images, [(0, 0), *amounts, (0, 0)])
  for down, across in itertools.product(*ranges):
    yield images[:, down, across]
