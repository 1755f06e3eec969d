# SPDX-License-Identifier: Apache-2.0
"""The implementation of `tf.io.parse_tensor`."""

from typing import Any

from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_shape
from tensorflow.python.ops import gen_batched_tensor_ops
from tensorflow.python.ops import gen_parsing_ops
from tensorflow.python.ops.ragged import ragged_tensor
from tensorflow.python.util import deprecation
from tensorflow.python.util import dispatch
from tensorflow.python.util.tf_export import tf_export

ops.NotDifferentiable("ParseRaggedTensorV1000")
ops.NotDifferentiable("ParseTensorV1000")


@tf_export("io.parse_tensor", v1=["io.parse_tensor", "parse_tensor"])
@dispatch.add_dispatch_support
@deprecation.deprecated_endpoints("parse_tensor")
def parse_tensor(
    serialized: Any,
    out_type: Any,
    name: str | None = None,
    *,
    element_shape: Any = None,
    ragged: bool = False,
) -> tensor_lib.Tensor | ragged_tensor.RaggedTensor:
  """Parses a serialized `TensorProto`, or a whole batch of them.

  This is the inverse of `tf.io.serialize_tensor`. The result's shape is that of
  `serialized` followed by that of the elements, which must all be alike.

  >>> rows = tf.io.serialize_tensor([[1, 2], [3, 4], [5, 6]], batch_dims=1)
  >>> tf.io.parse_tensor(rows[0], tf.int32).numpy().tolist()
  [1, 2]
  >>> tf.io.parse_tensor(rows, tf.int32).numpy().tolist()
  [[1, 2], [3, 4], [5, 6]]

  In a graph, the result has a static shape only if `element_shape` is given.

  >>> batches = tf.data.Dataset.from_tensor_slices(rows).batch(2)
  >>> batches.map(
  ...     lambda s: tf.io.parse_tensor(s, tf.int32, element_shape=[2])
  ... ).element_spec.shape
  TensorShape([None, 2])

  With `ragged=True`, the elements may differ in their first dimension.

  >>> rows = [tf.io.serialize_tensor(row) for row in ([1, 2, 3], [4])]
  >>> tf.io.parse_tensor(rows, tf.int32, ragged=True)
  <tf.RaggedTensor [[1, 2, 3], [4]]>

  Args:
    serialized: A string `Tensor` of any rank, or a vector if `ragged` is set.
    out_type: The `tf.DType` of the serialized tensors. Nothing is converted.
    name: A name for the operation (optional).
    element_shape: (Optional.) The shape of each serialized tensor, whole or
      partial. It is checked at run time. The elements of an empty batch have
      this shape, with 0 for unknown dimensions, and are scalars without it.
    ragged: (Optional.) Whether to return a `tf.RaggedTensor` with a row for
      each element.

  Returns:
    A `Tensor` or `tf.RaggedTensor` of type `out_type`.

  Raises:
    ValueError: If `ragged` is set and `element_shape` is that of a scalar.
    tf.errors.InvalidArgumentError: If an element is damaged, or has another
      type or shape. The message gives its index in the flattened batch.
  """
  if element_shape is None and not ragged:
    return gen_parsing_ops.parse_tensor(serialized, out_type, name)
  element_shape = tensor_shape.as_shape(element_shape)
  if not ragged:
    return gen_batched_tensor_ops.parse_tensor_v1000(
        serialized, out_type, element_shape, name
    )
  if element_shape.rank == 0:
    raise ValueError(
        "Invalid `element_shape`. With `ragged=True` the elements must have at"
        " least one dimension, but `element_shape` is that of a scalar."
    )
  values, row_splits = gen_batched_tensor_ops.parse_ragged_tensor_v1000(
      serialized, out_type, element_shape, name
  )
  return ragged_tensor.RaggedTensor.from_row_splits(
      values, row_splits, validate=False
  )
