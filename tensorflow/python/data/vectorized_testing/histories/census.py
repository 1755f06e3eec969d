# SPDX-License-Identifier: Apache-2.0
"""Finds out which of the engine's operators a history has run.

A checkpoint names each operator that is open. So one that is saved after its
iterator gave an element tells what made that element.
"""

from collections.abc import Iterator
import pathlib
import re
from typing import Any

import tensorflow as tf

from tensorflow.core.framework import dataset_pb2
from tensorflow.core.framework import tensor_pb2
from tensorflow.python.data.vectorized_testing.histories.vocabulary import (
  consumers,
)

_OPERATORS = "core/kernels/vectorized/engine/operators"

_found: set[str] = set()


def all_operators(tensorflow: pathlib.Path) -> set[str]:
  """Returns the name of each `OperatorKind`, given the source tree."""
  directory = tensorflow / _OPERATORS
  sources = "".join(path.read_text() for path in directory.glob("*.cc"))
  names = dict(re.findall(r'OperatorKind (k\w+) = \{\s*"(\w+)"', sources))
  header = (directory.parent / "plan/operator_kinds.h").read_text()
  return {names[kind] for kind in re.findall(r"\bk\w+Operator\b", header)}


def _entries(saved: bytes) -> Iterator[tensor_pb2.VariantTensorDataProto]:
  """Splits a vector of variants, whose content starts with their sizes."""
  vector = tensor_pb2.TensorProto.FromString(saved)
  content, sizes = vector.tensor_content, []
  header = iter(content)
  for _ in range(vector.tensor_shape.dim[0].size):
    size = shift = 0
    for byte in header:
      size, shift = size | (byte & 0x7F) << shift, shift + 7
      if byte < 0x80:
        break
    sizes.append(size)
  start = len(content) - sum(sizes)
  for size in sizes:
    entry = content[start : start + size]
    yield tensor_pb2.VariantTensorDataProto.FromString(entry)
    start += size


def _values(entry: tensor_pb2.VariantTensorDataProto) -> list[tf.Tensor]:
  (compressed,) = entry.tensors
  parts = dataset_pb2.CompressedElement.FromString(
      compressed.variant_val[0].metadata
  ).component_metadata
  return tf.raw_ops.UncompressElement(
      compressed=tf.io.parse_tensor(compressed.SerializeToString(), tf.variant),
      output_types=[part.dtype for part in parts],
      output_shapes=[None] * len(parts),
  )


def _operators_in(saved: bytes) -> Iterator[str]:
  for entry in _entries(saved):
    prefix, *keys = entry.metadata.decode().split("@@")
    if "::Engine" not in prefix or not {"operator", "state"} & set(keys):
      continue
    for key, value in zip(keys, _values(entry)):
      if key == "operator":
        yield value.numpy().decode().split()[0]
      elif key == "state":  # A symbolic one holds all others.
        text = tf.io.serialize_tensor(value).numpy()
        for name in re.findall(rb"([A-Z][A-Za-z]+) \d", text):
          yield name.decode()


class CountingReader(consumers.Reader):
  """Notes the operators in its checkpoints."""

  _has_given = False

  def read(self, count: int, traced: bool = False) -> list[str]:
    seen = super().read(count, traced)
    self._has_given |= any(map(consumers.is_element, seen))
    return seen

  def save(self) -> Any:
    saved = super().save()
    if self._has_given:
      _found.update(_operators_in(saved))
    return saved


def take() -> frozenset[str]:
  """Returns the operators that were noted since the last call."""
  found = frozenset(_found)
  _found.clear()
  return found
