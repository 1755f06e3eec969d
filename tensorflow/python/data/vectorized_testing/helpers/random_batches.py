# SPDX-License-Identifier: Apache-2.0
"""Seeded datasets of batches, with every kind of component."""

from collections.abc import Callable
import functools
import random
from typing import Any

import tensorflow as tf


def _ragged(ids: tf.Tensor) -> tf.RaggedTensor:
  return tf.ragged.range(ids, ids + ids % 3)


def _sparse(ids: tf.Tensor) -> tf.SparseTensor:
  cells = ids[:, None] + tf.range(4, dtype=tf.int64)
  return tf.sparse.from_dense(cells * (cells % 5 // 3) * (ids[:, None] % 3))


def _nested_ragged(ids: tf.Tensor) -> tf.RaggedTensor:
  outer = _ragged(ids).with_row_splits_dtype(tf.int32)
  inner = _ragged(outer.values).with_row_splits_dtype(tf.int32)
  words = tf.strings.as_string(inner.values[:, None] + [0, 100])
  return outer.with_values(inner.with_values(words))


# Each makes a batch from the ids of its rows. Their sizes make for aligned and
# unaligned slices.
COMPONENTS: dict[str, Callable[[tf.Tensor], Any]] = {
    "bool": lambda ids: ids % 3 == 0,
    "bytes": lambda ids: tf.cast(ids[:, None] + [1, 2, 3], tf.uint8),
    "half": lambda ids: tf.cast(ids, tf.float16),
    "floats": lambda ids: tf.cast(ids[:, None], tf.float32) + tf.range(16.0),
    "complex": lambda ids: tf.cast(ids[:, None, None] + [[1]], tf.complex128),
    "hollow": lambda ids: tf.zeros([tf.size(ids), 0, 2]),
    "strings": lambda ids: tf.as_string(ids[:, None] + [0, 7], width=30),
    "ragged": _ragged,
    "nested_ragged": _nested_ragged,
    "sparse": _sparse,
}


@functools.cache
def _traced(kind: str) -> Callable[[tf.Tensor], Any]:
  signature = [tf.TensorSpec([None], tf.int64)]
  return tf.function(COMPONENTS[kind], signature, autograph=False)


def batches(sizes: list[int], kinds: list[str]) -> tf.data.Dataset:
  """Returns batches of `sizes`, with consecutive "ids" and `kinds`."""

  def make(ids: tf.Tensor) -> dict[str, Any]:
    return {"ids": ids, **{kind: _traced(kind)(ids) for kind in kinds}}

  lengths = tf.constant(sizes, tf.int64)
  ends = tf.cumsum(lengths)
  bounds = tf.data.Dataset.from_tensor_slices((ends - lengths, ends))
  return bounds.map(
      tf.autograph.experimental.do_not_convert(lambda *b: make(tf.range(*b)))
  )


def generate(rng: random.Random) -> tf.data.Dataset:
  """Returns `batches`, encoded as a function or as `batch` encodes them."""
  sizes = [rng.choice([0, 1, 2, 3, 8, 17]) for _ in range(rng.randrange(7))]
  dataset = batches(sizes, rng.sample(list(COMPONENTS), rng.randint(1, 3)))
  if rng.random() < 0.4:
    dataset = dataset.unbatch().batch(rng.randint(1, 9), rng.random() < 0.3)
  return dataset
