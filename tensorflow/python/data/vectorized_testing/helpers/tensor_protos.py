# SPDX-License-Identifier: Apache-2.0
"""Seeded `TensorProto`s in every encoding, and what they parse to."""

from collections.abc import Sequence
import math
import random
from typing import Any

from google.protobuf import message
import tensorflow as tf

from tensorflow.core.framework import tensor_pb2
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import wire

# The typed field of each dtype: its name, wire type and items for one value.
_TYPED_FIELDS = {
    "float32": ("float_val", wire.FIXED32, 1),
    "float64": ("double_val", wire.FIXED64, 1),
    "complex64": ("scomplex_val", wire.FIXED32, 2),
    "complex128": ("dcomplex_val", wire.FIXED64, 2),
    "float16": ("half_val", wire.VARINT, 1),
    "bfloat16": ("half_val", wire.VARINT, 1),
    "int64": ("int64_val", wire.VARINT, 1),
    "uint32": ("uint32_val", wire.VARINT, 1),
    "uint64": ("uint64_val", wire.VARINT, 1),
    "bool": ("bool_val", wire.VARINT, 1),
    "string": ("string_val", wire.DELIMITED, 1),
    "float8_e5m2": ("float8_val", wire.DELIMITED, 1),
    "float8_e4m3fn": ("float8_val", wire.DELIMITED, 1),
    **dict.fromkeys(
        "int32 int16 int8 uint16 uint8 int4 uint4 qint8 quint8 qint16 quint16"
        " qint32".split(),
        ("int_val", wire.VARINT, 1),
    ),
}
DTYPES = list(_TYPED_FIELDS)


def _number(name: str) -> int:
  return tensor_pb2.TensorProto.DESCRIPTOR.fields_by_name[name].number


def _content(rng: random.Random, dtype: str, count: int) -> bytes:
  """Returns `count` values as the field `tensor_content` holds them."""
  if dtype == "string":
    strings = [rng.randbytes(rng.choice([0, 3, 40])) for _ in range(count)]
    return b"".join([*(wire.varint(len(s)) for s in strings), *strings])
  if dtype in ("bool", "int4", "uint4"):
    return bytes(rng.randrange(2) for _ in range(count))
  return rng.randbytes(count * tf.as_dtype(dtype).size)


def _typed(rng: random.Random, dtype: str, count: int) -> list[bytes]:
  """Returns the typed fields for `count` values."""
  name, wire_type, width = _TYPED_FIELDS[dtype]
  if name == "float8_val":
    return [wire.message(_number(name), rng.randbytes(count))]
  if name == "string_val":
    return [wire.message(_number(name), rng.randbytes(3)) for _ in range(count)]

  def item() -> bytes:
    if wire_type == wire.VARINT:
      return wire.varint(rng.getrandbits(rng.choice([1, 7, 15, 31, 64])))
    return rng.randbytes(4 if wire_type == wire.FIXED32 else 8)

  items = [item() for _ in range(count * width)]
  return wire.repeated(rng, _number(name), wire_type, items)


def _shape(rng: random.Random, shape: Sequence[int]) -> list[bytes]:
  """Returns the fields of a shape. Two messages merge into one."""
  dims = [
      wire.message(
          2,
          wire.field(1, wire.VARINT, wire.varint(size, rng.choice([1, 1, 3]))),
          wire.message(2, b"name") if rng.random() < 0.1 else b"",
      )
      for size in shape
  ]
  parts = [dims[:1], dims[1:]] if rng.random() < 0.1 else [dims]
  return [wire.message(_number("tensor_shape"), *part) for part in parts]


def generate(rng: random.Random, dtype: str, shape: Sequence[int]) -> bytes:
  """Returns a valid proto, in an encoding chosen at random."""
  count = math.prod(shape)
  enum = wire.varint(tf.as_dtype(dtype).as_datatype_enum)
  groups = [[wire.field(_number("dtype"), wire.VARINT, enum)]]
  if rng.random() < 0.1:  # The last of two values counts.
    groups[0].insert(0, wire.field(_number("dtype"), wire.VARINT, b"\x01"))
  groups.append(_shape(rng, shape))
  raw = rng.random() < 0.6
  if raw:
    groups.append([
        wire.message(_number("tensor_content"), _content(rng, dtype, count))
        for _ in range(rng.choice([1, 1, 1, 2]))
    ])
  if not raw or rng.random() < 0.1:
    # With too few values the last is repeated.
    written = rng.choice([count, count, count // 2, 1, 0, count + 1])
    groups.append(_typed(rng, dtype, written))
  if rng.random() < 0.15:
    groups.append([wire.unknown_field(rng)])
  if rng.random() < 0.3:
    rng.shuffle(groups)
  return b"".join(field for group in groups for field in group)


def is_small(serialized: bytes) -> bool:
  """Returns False if damage has made a proto declare a large tensor."""
  try:
    dims = tensor_pb2.TensorProto.FromString(serialized).tensor_shape.dim
  except message.DecodeError:
    return True
  return math.prod(dim.size for dim in dims) < 10_000


def parse_each(batches: Sequence[tuple[str, list[bytes]]]) -> list[list[Any]]:
  """Returns the outcome of parsing each row alone, for (dtype, rows) pairs."""
  return [
      [outcomes.of_call(tf.io.parse_tensor, row, dtype) for row in rows]
      for dtype, rows in batches
  ]
