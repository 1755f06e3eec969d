# SPDX-License-Identifier: Apache-2.0
"""Pipelines that tokenize sentences and batch those of similar length."""

from collections.abc import Callable
import functools

import numpy as np
import tensorflow as tf

from . import common
from .common import AUTO
from .common import Data
from .common import Dataset
from .common import Features
from .common import Pipeline

_LONGEST = 64
_TOKENS_IN_A_BATCH = 4096
# Marks a token that is joined to its neighbor.
_JOINER = "￭"


def _bucket_limits() -> np.ndarray:
  """Returns lengths that grow by a tenth. The last is above `_LONGEST`."""
  limits = [8]
  while limits[-1] <= _LONGEST:
    limits.append(max(limits[-1] + 1, int(limits[-1] * 1.1)))
  return np.array(limits, np.int32)


def tokenizer_buckets(data: Data) -> Dataset:
  """A mutable table stands for a tokenizer's op: both only read a resource."""
  sides, limits = ("source", "target"), _bucket_limits()
  tokenizer = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, 1)
  tokenizer.insert(common.WORDS, 2 + tf.range(len(common.WORDS)))

  def record(rng: common.Random) -> bytes:
    texts = {s: common.sentence(rng, range(3, 70)).encode() for s in sides}
    return common.example(**texts)

  def ids(text: tf.Tensor) -> tf.Tensor:
    words = tf.compat.v1.string_split(text[None]).values
    return tf.ensure_shape(tokenizer.lookup(words), [None])

  def longer(pair: Features) -> tf.Tensor:
    return tf.maximum(*(tf.shape(pair[side])[0] for side in sides))

  def batch_size(bucket: tf.Tensor) -> tf.Tensor:
    return tf.gather(_TOKENS_IN_A_BATCH // limits.astype(np.int64), bucket)

  paths = common.shards(data, "parallel_text", data.count(2500, 24), record)
  parse = common.parser(dict.fromkeys(sides, common.scalar(tf.string)))
  texts = tf.data.TFRecordDataset(paths).shuffle(100).map(parse, AUTO)
  pairs = texts.map(lambda pair: tf.nest.map_structure(ids, pair), AUTO)
  pairs = pairs.filter(lambda pair: longer(pair) <= _LONGEST)
  return pairs.group_by_window(
      lambda pair: tf.reduce_min(tf.where(limits > longer(pair))),
      lambda bucket, window: window.padded_batch(batch_size(bucket)),
      window_size_func=batch_size,
  ).prefetch(AUTO)


def _uniform_for_each(words: tf.Tensor) -> tf.Tensor:
  return tf.random.uniform([tf.shape(words)[0]])


def _with_omissions(words: tf.Tensor) -> tf.Tensor:
  kept = tf.reshape(tf.where(_uniform_for_each(words) >= 0.1), [-1])
  first = tf.constant([0], tf.int64)
  rows = tf.cond(tf.size(kept) > 0, lambda: kept, lambda: first)
  return tf.gather(words, rows)


def _with_unknowns(words: tf.Tensor) -> tf.Tensor:
  replaced = tf.expand_dims(_uniform_for_each(words) < 0.1, 1)
  return tf.where(replaced, "<unk>", words)


def _locally_permuted(words: tf.Tensor) -> tf.Tensor:
  offsets = tf.cast(4 * _uniform_for_each(words), tf.int32)
  return tf.gather(words, tf.argsort(offsets + tf.range(tf.size(offsets))))


def _unless_empty(
    words: tf.Tensor, noise: Callable[[tf.Tensor], tf.Tensor]
) -> tf.Tensor:
  return tf.cond(tf.shape(words)[0] > 0, lambda: noise(words), lambda: words)


def _noisy(tokens: tf.Tensor) -> tf.Tensor:
  """Groups tokens into words, which the noise treats as wholes."""
  joins_previous = tf.strings.regex_full_match(tokens, f"{_JOINER}.*")
  joins_next = tf.strings.regex_full_match(tokens, f".*{_JOINER}")
  begins_word = ~(joins_previous | tf.roll(joins_next, 1, 0))
  starts = tf.squeeze(tf.where(begins_word), 1)
  words = tf.RaggedTensor.from_row_starts(tokens, starts).to_tensor()
  noises = _with_omissions, _with_unknowns, _locally_permuted
  words = functools.reduce(_unless_empty, noises, words)
  return tf.RaggedTensor.from_tensor(words, padding="").values


def word_noise(data: Data) -> Dataset:
  count, table = data.count(1200, 16), common.vocabulary(common.WORDS)

  def write(folder: common.Path, rng: common.Random) -> None:
    lines = (f"{common.sentence(rng, range(5, 45))}\n" for _ in range(count))
    (folder / "text").write_text("".join(lines), "utf-8")

  def features(line: tf.Tensor) -> Features:
    # The noise is written for a batch, and gets one of a single sentence.
    batch = tf.strings.split(line[None])
    spec = tf.RaggedTensorSpec([None], tf.string, ragged_rank=0)
    tokens = tf.map_fn(_noisy, batch, fn_output_signature=spec).to_tensor()[0]
    return {
        "tokens": tokens,
        "ids": table.lookup(tokens),
        "labels": table.lookup(batch.flat_values),
    }

  lines = tf.data.TextLineDataset(common.files(data.folder("lines", write)))
  rows = lines.shuffle(count).map(features)
  rows = rows.filter(lambda row: tf.shape(row["ids"])[0] <= 100)
  return rows.group_by_window(
      lambda row: tf.shape(row["labels"], tf.int64)[0] // 2,
      lambda _, window: window.padded_batch(64),
      window_size=64,
  ).prefetch(AUTO)


PIPELINES = [
    Pipeline(
        tokenizer_buckets,
        "a tokenizer that is a resource, then batches of 4,096 tokens",
    ),
    Pipeline(
        word_noise, "words dropped, replaced and permuted in a ragged `map_fn`"
    ),
]
