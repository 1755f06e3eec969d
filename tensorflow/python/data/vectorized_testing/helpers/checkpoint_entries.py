# SPDX-License-Identifier: Apache-2.0
"""Lists what a stored iterator checkpoint holds, without restoring it."""

from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from tensorflow.core.framework import dataset_pb2
from tensorflow.core.framework import tensor_pb2

_STATE = "iterator/.ATTRIBUTES/ITERATOR_STATE"
_SYMBOLIC = "tensorflow::vectorized::SymbolicState"


def _contents(variant: tf.Tensor) -> Any:
  """Returns the `VariantTensorDataProto` of a scalar."""
  serialized = tf.io.serialize_tensor(variant).numpy()
  content = tensor_pb2.TensorProto.FromString(serialized).tensor_content
  # It comes after its length, a varint.
  start = next(i for i, byte in enumerate(content, 1) if byte < 0x80)
  return tensor_pb2.VariantTensorDataProto.FromString(content[start:])


def _tensor(proto: Any) -> tf.Tensor:
  return tf.io.parse_tensor(proto.SerializeToString(), proto.dtype)


def _uncompressed(proto: Any) -> list[tf.Tensor]:
  element = dataset_pb2.CompressedElement.FromString(
      proto.variant_val[0].metadata
  )
  types = [tf.as_dtype(each.dtype) for each in element.component_metadata]
  return tf.raw_ops.UncompressElement(
      compressed=_tensor(proto),
      output_types=types,
      output_shapes=[None] * len(types),
  )


def _entries(path: str, value: tf.Tensor) -> Iterator[str]:
  scalar = value.dtype if value.shape.rank == 0 else None
  if scalar is tf.variant and _contents(value).type_name == _SYMBOLIC:
    keys, *values = map(_tensor, _contents(value).tensors)
    for key, inner in zip(keys.numpy(), values, strict=True):
      yield from _entries(f"{path}/{key.decode()}".replace("\n", "/"), inner)
  elif scalar is tf.string:
    yield f"{path}={value.numpy().decode('latin-1')}"
  else:
    yield f"{path}={int(value)}" if scalar is tf.int64 else path


def of_file(prefix: str) -> list[str]:
  """Returns the path of each key, with `=value` for a scalar."""
  (state,) = tf.raw_ops.RestoreV2(
      prefix=prefix,
      tensor_names=[_STATE],
      shape_and_slices=[""],
      dtypes=[tf.variant],
  )
  entries: list[str] = []
  for part in map(_contents, tf.unstack(state)):
    name, *keys = part.metadata.decode().split("@@")
    for key, value in zip(keys, _uncompressed(part.tensors[0]), strict=True):
      entries += _entries(f"{name}/{key}", value)
  return entries
