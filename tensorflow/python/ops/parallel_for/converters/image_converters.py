# SPDX-License-Identifier: Apache-2.0
"""pfor converters for image ops."""

from tensorflow.python.ops import array_ops
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters import rows
from tensorflow.python.ops.parallel_for.converters import rules

registry.register(
    "ExtractImagePatches",
    "ResizeArea",
    "ResizeBicubic",
    "ResizeBilinear",
    "ResizeNearestNeighbor",
    "ResizeNearestNeighborGrad",
    "ScaleAndTranslate",
)(rules.batch_axis)
registry.register("HSVToRGB", "RGBToHSV")(rules.leading_axes)


@registry.register(
    "ResizeBicubicGrad", "ResizeBilinearGrad", "ScaleAndTranslateGrad"
)
def _resize_grad(pfor_input: rules.Input) -> rules.Outputs:
  return rules.batch_axis(pfor_input, count=2)


@registry.register("CropAndResize")
def _crop_and_resize(pfor_input: rules.Input) -> rules.Outputs:
  """Points each row's boxes at that row's images."""
  size = pfor_input.unstacked_input(3)
  pfor_input.stack_inputs([1, 2])
  images, boxes, indices = (t.t for t in pfor_input.inputs[:3])
  if pfor_input.input(0).is_stacked:
    indices = rows.merged_indices(indices, rows.dim(images, 1))
    images = rows.merge(images)
  (crops,) = rules.emit(
      pfor_input, [images, rows.merge(boxes), rows.merge(indices), size]
  )
  return rules.stacked([rows.split(crops, boxes)])


@registry.register("ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
def _projective_transform(pfor_input: rules.Input) -> rules.Outputs:
  """Gives every image its own transform, where a row may share one."""
  rest = rules.invariant_inputs(pfor_input, 2)
  pfor_input.stack_inputs([0, 1])
  images, transforms = (t.t for t in pfor_input.inputs[:2])
  transforms = array_ops.broadcast_to(
      transforms,
      [rows.dim(images, 0), rows.dim(images, 1), rows.dim(transforms, 2)],
  )
  (output,) = rules.emit(
      pfor_input, [rows.merge(images), rows.merge(transforms), *rest]
  )
  return rules.stacked([rows.split(output, images)])
