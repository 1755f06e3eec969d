# SPDX-License-Identifier: Apache-2.0
"""Pipelines that turn text into tokens."""

import pathlib
from typing import Any, TypeAlias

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
_START, _END = 1, 2
_LONGEST = 50
_BOUNDARIES = [20, 35]


def _reviews(data: Data) -> Dataset:
  rng, count = synthetic.seeded(), data.count(4000, 150)
  texts = [synthetic.sentence(rng, range(8, 50)) for _ in range(count)]
  labels = rng.integers(2, size=count)
  return Dataset.from_tensor_slices((texts, labels)).shuffle(count)


def _encoded(dataset: Dataset) -> Dataset:
  layer = tf.keras.layers.TextVectorization(
      output_sequence_length=64, vocabulary=synthetic.WORDS
  )
  return dataset.map(lambda text, label: (layer(text), label), _AUTO)


def text_vectorization(data: Data) -> Dataset:
  return _encoded(_reviews(data)).batch(_BATCH).prefetch(_AUTO)


def text_shards(data: Data) -> Dataset:
  """`text_vectorization` of the lines of several files, one for each label."""

  def write(folder: pathlib.Path, rng: synthetic.Random) -> None:
    for label in range(4):
      count = data.count(4000, 150)
      texts = (synthetic.sentence(rng, range(8, 50)) for _ in range(count))
      (folder / f"{label}.txt").write_text("\n".join(texts), "utf-8")

  def labelled(label: tf.Tensor, path: tf.Tensor) -> Dataset:
    return tf.data.TextLineDataset(path).map(lambda text: (text, label))

  files = Dataset.from_tensor_slices(
      synthetic.files(data.folder("text_shards", write))
  )
  rows = files.enumerate().interleave(labelled, 4, num_parallel_calls=_AUTO)
  return _encoded(rows.shuffle(4000)).batch(_BATCH).prefetch(_AUTO)


def _text_vectorization_by_hand(data: Data) -> Dataset:
  return _encoded(_reviews(data).batch(_BATCH)).prefetch(_AUTO)


def _pairs(data: Data) -> Dataset:
  def write(folder: pathlib.Path, rng: synthetic.Random) -> None:
    with open(folder / "pairs.tsv", "w", encoding="utf-8") as file:
      for _ in range(data.count(2500, 300)):
        pair = (synthetic.sentence(rng, range(3, 60)) for _ in range(2))
        print(*pair, sep="\t", file=file)

  files = synthetic.files(data.folder("pairs", write))
  return tf.data.TextLineDataset(files).shuffle(1000)


def _ids(table: Any, text: tf.Tensor) -> Any:
  return table.lookup(tf.strings.split(tf.strings.lower(text)))


def translation(data: Data) -> Dataset:
  table = synthetic.vocabulary(synthetic.WORDS)

  def tokens(line: tf.Tensor) -> Any:
    texts = tf.strings.split(line, "\t")
    source, target = _ids(table, texts[0]), _ids(table, texts[1])
    return tuple(tf.concat([[_START], x, [_END]], 0) for x in (source, target))

  def longer(source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    return tf.maximum(tf.size(source), tf.size(target))

  return (
      _pairs(data)
      .map(tokens, _AUTO)
      .filter(lambda *pair: longer(*pair) <= _LONGEST)
      .bucket_by_sequence_length(longer, _BOUNDARIES, [_BATCH] * 3)
      .prefetch(_AUTO)
  )


def _translation_by_hand(data: Data) -> Dataset:
  table = synthetic.vocabulary(synthetic.WORDS)

  def padded_tokens(lines: tf.Tensor) -> Any:
    texts = tf.strings.split(lines, "\t").to_tensor()
    ones = tf.ones_like(lines, tf.int64)[:, None]
    sides = [
        tf.concat([_START * ones, _ids(table, texts[:, i]), _END * ones], 1)
        for i in (0, 1)
    ]
    lengths = tf.stack([side.row_lengths() for side in sides], 1)
    dense = [side.to_tensor(shape=[None, _LONGEST]) for side in sides]
    longer = tf.reduce_max(lengths, 1)
    buckets = tf.math.count_nonzero(longer[:, None] >= _BOUNDARIES, 1)
    rows = tf.where(longer <= _LONGEST)[:, 0]
    return tuple(tf.gather(x, rows) for x in (buckets, lengths, *dense))

  def trimmed(_: Any, lengths: tf.Tensor, source: Any, target: Any) -> Any:
    widths = tf.reduce_max(lengths, 0)
    return source[:, : widths[0]], target[:, : widths[1]]

  rows = _pairs(data).batch(256).map(padded_tokens, _AUTO).unbatch()
  batches = rows.group_by_window(
      lambda bucket, *_: bucket, lambda _, group: group.batch(_BATCH), _BATCH
  )
  return batches.map(trimmed).prefetch(_AUTO)


PIPELINES = [
    description.Pipeline(
        text_vectorization,
        "sentences through Keras's `TextVectorization`",
        _text_vectorization_by_hand,
    ),
    description.Pipeline(
        translation,
        "sentence pairs: split, look up, `bucket_by_sequence_length`",
        _translation_by_hand,
    ),
]
