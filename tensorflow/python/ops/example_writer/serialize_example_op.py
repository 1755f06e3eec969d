# SPDX-License-Identifier: Apache-2.0
"""`tf.io.serialize_example` and `tf.io.serialize_single_example`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tensorflow.python.framework import constant_op
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import sparse_tensor
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import gen_example_writer_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.ragged import ragged_tensor
from tensorflow.python.util.tf_export import tf_export

ops.NotDifferentiable("SerializeExampleV1000")

_INTEGERS = "bool int8 uint8 int16 uint16 int32 uint32 int64".split()
_WRITTEN_AS_THEY_ARE = frozenset(
    map(dtypes.as_dtype, [*_INTEGERS, "float32", "string"])
)
_REMEDIES = {
    dtypes.float64: "Round it with `tf.cast(x, tf.float32)`, or keep",
    dtypes.uint64: "If it is below 2**63, use `tf.cast(x, tf.int64)`. Or keep",
}


@tf_export("io.serialize_example")
def serialize_example(
    features: Mapping[str, Any], name: str | None = None
) -> tensor_lib.Tensor:
  """Serializes each row of a batch as a `tf.train.Example`.

  This is the inverse of `tf.io.parse_example`.

  >>> records = tf.io.serialize_example({
  ...     "label": [3, 7],
  ...     "words": tf.ragged.constant([["a", "cat"], []]),
  ... })
  >>> parsed = tf.io.parse_example(records, {
  ...     "label": tf.io.FixedLenFeature([], tf.int64),
  ...     "words": tf.io.RaggedFeature(tf.string),
  ... })
  >>> parsed["label"].numpy().tolist(), parsed["words"].to_list()
  ([3, 7], [[b'a', b'cat'], []])

  Integers and booleans become int64 lists, floats become float lists, and
  strings become bytes lists. A row of several dimensions is flattened, and an
  empty one keeps its kind. Keys are sorted, so the bytes are reproducible.

  Args:
    features: A dict of dense, ragged or sparse tensors, whose first dimensions
      are equal. Only the second dimension may be ragged. A sparse tensor is as
      a `tf.io.VarLenFeature` gives it: a matrix whose rows have no gaps.
    name: (Optional.) A name for the operation.

  Returns:
    A string vector with a serialized Example for each row.

  Raises:
    TypeError: If an Example cannot hold a dtype exactly, as with float64.
    ValueError: If there are no features, or one has ragged rows.
    tf.errors.InvalidArgumentError: If the first dimensions differ, or a sparse
      row has a gap.
  """
  return _serialize(features, 1, name or "SerializeExample")


@tf_export("io.serialize_single_example")
def serialize_single_example(
    features: Mapping[str, Any], name: str | None = None
) -> tensor_lib.Tensor:
  """Serializes some tensors as one `tf.train.Example`.

  This is the inverse of `tf.io.parse_single_example`, and gives the bytes that
  `tf.io.serialize_example` gives for a row.

  >>> record = tf.io.serialize_single_example({"label": 3, "size": [0.5, 2.0]})
  >>> example = tf.train.Example.FromString(record.numpy())
  >>> example.features.feature["size"].float_list.value
  [0.5, 2.0]

  Args:
    features: A dict of dense tensors, or of sparse vectors that have no gaps.
    name: (Optional.) A name for the operation.

  Returns:
    A string scalar.

  Raises:
    TypeError: If an Example cannot hold a dtype exactly, as with float64.
    ValueError: If there are no features, or one is ragged.
    tf.errors.InvalidArgumentError: If a sparse vector has a gap.
  """
  return _serialize(features, 0, name or "SerializeSingleExample")


def _serialize(
    features: Mapping[str, Any], batch_dims: int, name: str
) -> tensor_lib.Tensor:
  """Sorts the features by their kind, as the op takes them."""
  if not isinstance(features, Mapping):
    raise TypeError(
        f"Invalid `features`. Expected a dict, but got {type(features)}."
    )
  if not features:
    raise ValueError("Invalid `features`. Expected at least one feature.")
  dense, ragged, sparse = {}, {}, {}
  with ops.name_scope(name):
    for key, value in features.items():
      if not isinstance(key, str):
        raise TypeError(f"Expected each key to be a `str`, but got {key!r}.")
      value = _convert(key, value, batch_dims)
      if isinstance(value, ragged_tensor.RaggedTensor):
        ragged[key] = value
      elif isinstance(value, sparse_tensor.SparseTensor):
        sparse[key] = value
      else:
        dense[key] = value
    values = dense | {k: v.values for k, v in (ragged | sparse).items()}
    return gen_example_writer_ops.serialize_example_v1000(
        [_exactly(key, value) for key, value in values.items()],
        [math_ops.cast(v.row_splits, dtypes.int64) for v in ragged.values()],
        [v.indices for v in sparse.values()],
        [v.dense_shape for v in sparse.values()],
        keys=list(values),
        batch_dims=batch_dims,
    )


def _convert(key: str, value: Any, batch_dims: int) -> Any:
  """Returns a dense or sparse tensor, or a batch with one ragged dimension."""
  if isinstance(value, tensor_lib.Tensor):
    return value
  if sparse_tensor.is_sparse(value):
    return sparse_tensor.SparseTensor.from_value(value)
  try:
    if isinstance(value, np.ndarray):  # The general way takes twice as long.
      return constant_op.constant(value)
    value = ragged_tensor.convert_to_tensor_or_ragged_tensor(value)
  except (TypeError, ValueError) as error:
    raise ValueError(f"Feature {key!r} is not a tensor: {error}") from None
  if not isinstance(value, ragged_tensor.RaggedTensor):
    return value
  row = value.values if batch_dims else value
  while isinstance(row, ragged_tensor.RaggedTensor):
    if row.uniform_row_length is None:
      raise ValueError(
          f"Feature {key!r} is ragged within one Example, whose flat list would"
          " lose the lengths. Write the values and the row lengths as two"
          " features, and parse them with the `partitions` of a"
          " `tf.io.RaggedFeature`."
      )
    row = row.values
  if not batch_dims:
    return value.flat_values
  return value.merge_dims(1, value.ragged_rank)


def _exactly(key: str, values: tensor_lib.Tensor) -> tensor_lib.Tensor:
  """Returns the same values, in a dtype that the op takes."""
  dtype = values.dtype.base_dtype
  if dtype in _WRITTEN_AS_THEY_ARE:
    return values
  if dtype.is_floating and dtype.size < dtypes.float32.size:
    return math_ops.cast(values, dtypes.float32)
  remedy = _REMEDIES.get(dtype, "Cast it to one of those, or keep")
  raise TypeError(
      f"Feature {key!r} is {dtype.name}, but an Example holds only int64,"
      f" float32 and bytes. {remedy} all its bits with"
      " `tf.io.serialize_tensor`."
  )
