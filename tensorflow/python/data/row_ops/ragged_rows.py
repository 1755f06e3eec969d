# SPDX-License-Identifier: Apache-2.0
"""Makes ragged components dense, so that `padded_batch` can take them."""

from collections.abc import Callable
from typing import Any

from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.data.ops import map_op
from tensorflow.python.data.util import nest
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops.ragged import ragged_tensor


def as_dense(
    dataset: dataset_ops.DatasetV2,
    padding_values: Any,
    to_scalar: Callable[[Any, dtypes.DType], tensor_lib.Tensor],
) -> dataset_ops.DatasetV2:
  """Pads each ragged component of each element to its own bounding shape.

  Args:
    dataset: Any dataset. One without ragged components is returned as it is.
    padding_values: The argument of `padded_batch`.
    to_scalar: Checks and converts a padding value for a component's type.

  Returns:
    A dataset with a `tf.TensorSpec` in place of each `tf.RaggedTensorSpec`.
  """
  element_spec = dataset.element_spec
  specs = nest.flatten(element_spec)
  if not any(isinstance(s, ragged_tensor.RaggedTensorSpec) for s in specs):
    return dataset
  subtrees = nest.flatten_up_to(padding_values, element_spec)
  paddings = [
      padding
      for padding, subtree in zip(nest.flatten(padding_values), subtrees)
      for _ in nest.flatten(subtree)
  ]

  def dense(value: Any, spec: Any, padding: Any) -> Any:
    # A row with no ragged dimension of its own comes as a dense tensor.
    if not isinstance(value, ragged_tensor.RaggedTensor):
      return value
    if padding is not None:
      padding = to_scalar(padding, spec.dtype)
    return value.to_tensor(padding, shape=spec.shape)

  def dense_element(*element: Any) -> Any:
    values = map(dense, nest.flatten(element), specs, paddings)
    return nest.pack_sequence_as(element_spec, list(values))

  return map_op._map_v2(dataset, dense_element)
