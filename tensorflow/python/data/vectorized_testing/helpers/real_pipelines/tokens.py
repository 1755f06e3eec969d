# SPDX-License-Identifier: Apache-2.0
"""Pipelines that feed language models with tokens."""

from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  description,
)
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  synthetic,
)

Data: TypeAlias = description.Data
Dataset: TypeAlias = tf.data.Dataset

_AUTO = tf.data.AUTOTUNE
_BATCH = 64
_TOKENS = 30_000
_MASK = 103  # The ids up to this one are special.
_SEQUENCE = 513
_GRAMS_IN_A_BATCH = 1024
# The length of each of BERT's lists of integers, and the bound of its values.
_LISTS = {
    "tokens": (128, _TOKENS),
    "attention": (128, 2),
    "segments": (128, 2),
    "hidden_at": (20, 128),
    "hidden_tokens": (20, _TOKENS),
    "is_next": (1, 2),
}


def _bert_shards(data: Data) -> Dataset:
  def record(rng: synthetic.Random) -> bytes:
    lists = {k: rng.integers(top, size=n) for k, (n, top) in _LISTS.items()}
    return synthetic.example(weights=rng.random(20), **lists)

  files = synthetic.shards(data, "bert", data.count(6000, 200), record)
  return (
      Dataset.from_tensor_slices(files)
      .shuffle(len(files))
      .interleave(tf.data.TFRecordDataset, 4, num_parallel_calls=_AUTO)
      .shuffle(100)
  )


def _bert_inputs(records: tf.Tensor) -> dict[str, tf.Tensor]:
  features = {"weights": tf.io.FixedLenFeature([20], tf.float32)}
  for name, (length, _) in _LISTS.items():
    features[name] = tf.io.FixedLenFeature([length], tf.int64)
  parsed = synthetic.parsed(records, features)
  return parsed | {name: tf.cast(parsed[name], tf.int32) for name in _LISTS}


def bert_records(data: Data) -> Dataset:
  rows = _bert_shards(data).map(_bert_inputs, _AUTO)
  return rows.batch(_BATCH, drop_remainder=True).prefetch(_AUTO)


def _bert_records_by_hand(data: Data) -> Dataset:
  batches = _bert_shards(data).batch(_BATCH, drop_remainder=True)
  return batches.map(_bert_inputs, _AUTO).prefetch(_AUTO)


def _sequences(data: Data) -> Dataset:
  shape = data.count(10_000, 200), 128
  ids = synthetic.seeded().integers(_TOKENS, size=shape, dtype=np.int32)
  return Dataset.from_tensor_slices(ids).shuffle(len(ids))


def _masked(ids: tf.Tensor) -> Any:
  """Hides 15% of the ids: 80% of them by the mask, and 10% by any other."""
  size = tf.shape(ids)
  hidden = tf.logical_and(ids > _MASK, tf.random.uniform(size) < 0.15)
  way = tf.random.uniform(size)
  other = tf.random.uniform(size, _MASK + 1, _TOKENS, tf.int32)
  stand_in = tf.where(way >= 0.9, ids, tf.where(way >= 0.8, other, _MASK))
  return tf.where(hidden, stand_in, ids), tf.where(hidden, ids, -100)


def mlm_masking(data: Data) -> Dataset:
  return _sequences(data).map(_masked, _AUTO).batch(_BATCH).prefetch(_AUTO)


def _mlm_masking_by_hand(data: Data) -> Dataset:
  return _sequences(data).batch(_BATCH).map(_masked, _AUTO).prefetch(_AUTO)


def _documents(data: Data) -> Dataset:
  def record(rng: synthetic.Random) -> bytes:
    return synthetic.example(ids=rng.integers(2, 32_000, rng.integers(50, 700)))

  def ended(document: tf.Tensor) -> tf.Tensor:
    parsed = synthetic.parsed(document, {"ids": tf.io.RaggedFeature(tf.int64)})
    return tf.concat([parsed["ids"], [1]], axis=0)

  files = synthetic.shards(data, "documents", data.count(500, 40), record)
  return tf.data.TFRecordDataset(files).map(ended, _AUTO)


def _inputs_and_targets(ids: tf.Tensor) -> Any:
  return ids[..., :-1], ids[..., 1:]


def lm_packing(data: Data) -> Dataset:
  packed = _documents(data).unbatch().batch(_SEQUENCE, drop_remainder=True)
  pairs = packed.map(_inputs_and_targets, _AUTO)
  return pairs.batch(8, drop_remainder=True).prefetch(_AUTO)


def _lm_packing_by_hand(data: Data) -> Dataset:
  packed = _documents(data).rebatch(_SEQUENCE, drop_remainder=True)
  batches = packed.batch(8, drop_remainder=True)
  return batches.map(_inputs_and_targets).prefetch(_AUTO)


def _skip_grams(data: Data) -> Any:
  rng, count = synthetic.seeded(), data.count(64, 3) * _GRAMS_IN_A_BATCH
  words = rng.integers(4096, size=count), rng.integers(4096, size=(count, 5))
  return words, np.eye(5, dtype=np.int64)[np.zeros(count, int)]


def word2vec(data: Data) -> Dataset:
  grams = Dataset.from_tensor_slices(_skip_grams(data)).shuffle(10_000)
  batches = grams.batch(_GRAMS_IN_A_BATCH, drop_remainder=True)
  return batches.cache().prefetch(_AUTO)


def _word2vec_by_hand(data: Data) -> Dataset:
  grams = _skip_grams(data)
  rows = synthetic.seeded().permutation(len(grams[1]))
  rows = rows.reshape(-1, _GRAMS_IN_A_BATCH)
  batches = tf.nest.map_structure(lambda column: column[rows], grams)
  return Dataset.from_tensor_slices(batches).prefetch(_AUTO)


PIPELINES = [
    description.Pipeline(
        bert_records,
        "BERT's Examples in interleaved shards: parse and cast",
        _bert_records_by_hand,
    ),
    description.Pipeline(
        mlm_masking,
        "128 tokens, of which 15% are masked at random",
        _mlm_masking_by_hand,
        description.Likeness.SHAPES,
        deterministic=False,
    ),
    description.Pipeline(
        lm_packing,
        "documents packed into 513 tokens by `unbatch` and `batch`",
        _lm_packing_by_hand,
    ),
    description.Pipeline(
        word2vec,
        "skip-grams in memory: `shuffle`, `batch`, `cache`",
        _word2vec_by_hand,
        description.Likeness.SHAPES,
    ),
]
