# SPDX-License-Identifier: Apache-2.0
"""Pipelines that turn tokenized documents into a language model's inputs."""

from typing import Any

import numpy as np
import tensorflow as tf

from . import common
from .common import AUTO
from .common import Data
from .common import Dataset
from .common import Features
from .common import Pipeline

_VOCABULARY_SIZE = 32_000
_END_ID = 1
# Corruption turns so many tokens into inputs and targets of the next lengths.
_CHUNK, _INPUTS, _TARGETS = 568, 512, 114
_NOISE_DENSITY, _MEAN_SPAN = 0.15, 3.0
_PACKED = 256
_BERT_LENGTH = 512


def _documents(data: Data, name: str, lengths: np.ndarray) -> Dataset:
  """Returns a vector of int32 ids for each of `lengths`. No id is 0."""

  def write(folder: common.Path, rng: common.Random) -> None:
    ids = (rng.integers(2, _VOCABULARY_SIZE, length) for length in lengths)
    common.write_shards(folder, (common.example(ids=each) for each in ids))

  parse = common.parser({"ids": common.sequence(tf.int64)})
  records = common.interleaved(common.files(data.folder(name, write)), 16)
  return records.map(lambda r: tf.cast(parse(r)["ids"], tf.int32), AUTO)


def _with_length(ids: tf.Tensor, length: int) -> tf.Tensor:
  kept = ids[:length]
  padded = tf.pad(kept, [[0, length - tf.shape(kept)[0]]])
  return tf.ensure_shape(padded, [length])


def _shifted_right(values: tf.Tensor) -> tf.Tensor:
  return tf.pad(values, [[1, 0]])[:-1]


def _concatenated(padded: tf.Tensor) -> tf.Tensor:
  ids = tf.reshape(padded, [-1])
  return tf.boolean_mask(ids, tf.cast(ids, tf.bool))


def _chunks(ids: tf.Tensor) -> Dataset:
  """Returns a dataset of padded chunks, each with its true length."""
  total = tf.size(ids)
  padded = tf.pad(ids, [[0, -total % _CHUNK]])
  lengths = tf.minimum(total - tf.range(0, total, _CHUNK), _CHUNK)
  parts = tf.reshape(padded, [-1, _CHUNK]), lengths
  return Dataset.zip(*map(Dataset.from_tensor_slices, parts))


def _span_lengths(tokens: tf.Tensor, spans: tf.Tensor, seed: Any) -> tf.Tensor:
  """Returns `spans` random positive lengths that add up to `tokens`."""
  cuts = tf.cast(tf.range(tokens - 1) < spans - 1, tf.int32)
  order = tf.argsort(tf.random.stateless_uniform(tf.shape(cuts), seed))
  span_ids = tf.cumsum(tf.concat([[0], tf.gather(cuts, order)], 0))
  return tf.math.segment_sum(tf.ones_like(span_ids), span_ids)


def _noise_mask(length: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
  def rounded(value: tf.Tensor) -> tf.Tensor:
    return tf.maximum(1, tf.cast(tf.round(value), tf.int32))

  noisy = rounded(tf.cast(length, tf.float32) * _NOISE_DENSITY)
  spans = rounded(tf.cast(noisy, tf.float32) / _MEAN_SPAN)
  seeds = tf.random.split(seed)
  clean_lengths = _span_lengths(length - noisy, spans, seeds[0])
  noise_lengths = _span_lengths(noisy, spans, seeds[1])
  alternating = tf.reshape(tf.stack([clean_lengths, noise_lengths], 1), [-1])
  edges = tf.cumsum(alternating)[:-1]
  is_edge = tf.math.unsorted_segment_sum(tf.ones_like(edges), edges, length)
  return tf.equal(tf.cumsum(is_edge) % 2, 1)


def _with_sentinels(ids: tf.Tensor, masked: tf.Tensor) -> tf.Tensor:
  """Replaces each run of masked ids by one sentinel, and ends the text."""
  follows_masked = _shifted_right(masked)
  begins_run = masked & ~follows_masked
  sentinels = _VOCABULARY_SIZE + 100 - tf.cumsum(tf.cast(begins_run, tf.int32))
  ids = tf.where(begins_run, sentinels, ids)
  kept = tf.boolean_mask(ids, ~(masked & follows_masked))
  return tf.concat([kept, [_END_ID]], 0)


def span_corruption(data: Data) -> Dataset:
  def corrupted(ids: tf.Tensor, seed: Any) -> Any:
    noise = _noise_mask(tf.size(ids), tf.stack(seed))
    return _with_sentinels(ids, noise), _with_sentinels(ids, ~noise)

  def model_inputs(inputs: tf.Tensor, targets: tf.Tensor) -> Features:
    tf.debugging.assert_less_equal(tf.size(inputs), _INPUTS)
    targets = _with_length(targets, _TARGETS)
    return {
        "encoder_inputs": _with_length(inputs, _INPUTS),
        "decoder_inputs": _shifted_right(targets),
        "decoder_targets": targets,
        "loss_weights": tf.cast(targets != 0, tf.int32),
    }

  lengths = 8 + common.seeded().lognormal(5.9, 0.7, data.count(1500, 16))
  documents = _documents(data, "documents", lengths.astype(int))
  texts = documents.padded_batch(128).map(_concatenated, AUTO)
  chunks = texts.map(_chunks, AUTO).flat_map(lambda chunks: chunks)
  chunks = chunks.map(lambda ids, length: ids[:length], AUTO)
  chunks = chunks.filter(lambda ids: tf.size(ids) >= 2)
  seeds = Dataset.zip(Dataset.random(1), Dataset.random(2))
  pairs = Dataset.zip(chunks, seeds).map(corrupted, AUTO).shuffle(1000)
  rows = pairs.map(model_inputs, AUTO)
  return rows.batch(data.count(32, 4), drop_remainder=True).prefetch(AUTO)


def _packed(batch: Features) -> Features:
  """Packs padded examples into rows, and starts a row when one does not fit."""
  keys = [*batch, *(f"{side}_positions" for side in batch)]
  blank = {key: tf.zeros([0], tf.int32) for key in keys}

  def closed(row: Features, rows: Features) -> Features:
    return {
        key: rows[key].write(rows[key].size(), _with_length(row[key], _PACKED))
        for key in keys
    }

  def add_example(index: tf.Tensor, row: Features, rows: Features) -> Any:
    added, fits = {}, tf.constant(True)
    for side, padded in batch.items():
      length = tf.math.count_nonzero(padded[index], dtype=tf.int32)
      added[side] = padded[index][:length]
      added[f"{side}_positions"] = tf.range(length)
      fits &= tf.size(row[side]) + length <= _PACKED
    start, rows = tf.cond(
        fits, lambda: (row, rows), lambda: (blank, closed(row, rows))
    )
    longer = {key: tf.concat([start[key], added[key]], 0) for key in keys}
    return index + 1, longer, rows

  arrays = {
      key: tf.TensorArray(tf.int32, 0, True, element_shape=[_PACKED])
      for key in keys
  }
  count = tf.shape(batch["inputs"])[0]
  _, last, arrays = tf.while_loop(
      lambda index, *_: index < count,
      add_example,
      (0, blank, arrays),
      shape_invariants=(
          tf.TensorShape([]),
          dict.fromkeys(keys, tf.TensorShape([None])),
          dict.fromkeys(keys, tf.TensorShape(None)),
      ),
  )
  packed = {key: rows.stack() for key, rows in closed(last, arrays).items()}
  for side in batch:
    begins = tf.cast(packed[f"{side}_positions"] == 0, tf.int32)
    used = tf.cast(packed[side] != 0, tf.int32)
    packed[f"{side}_segments"] = used * tf.cumsum(begins, axis=1)
  return packed


def greedy_packing(data: Data) -> Dataset:
  def pair(ids: tf.Tensor) -> Features:
    return {"inputs": ids, "targets": tf.reverse(ids[:-2], [0])}

  lengths = common.seeded().integers(8, 60, data.count(4000, 64))
  pairs = _documents(data, "short_texts", lengths).map(pair, AUTO).shuffle(1000)
  rows = pairs.padded_batch(_PACKED).map(_packed, AUTO).unbatch()
  return rows.batch(data.count(32, 4), drop_remainder=True).prefetch(AUTO)


def _masked_text(rng: common.Random) -> bytes:
  length = int(rng.integers(30, _BERT_LENGTH))
  predictions, place = length * 15 // 100, np.arange(_BERT_LENGTH)
  used = (place < length).astype(int)
  return common.example(
      input_ids=used * rng.integers(1, _VOCABULARY_SIZE, _BERT_LENGTH),
      input_mask=used,
      segment_ids=used * (place >= length // 2),
      masked_positions=rng.integers(length, size=predictions),
      masked_ids=rng.integers(1, _VOCABULARY_SIZE, predictions),
      masked_weights=np.ones(predictions),
  )


def varlen_pretraining(data: Data) -> Dataset:
  padded = "input_ids", "input_mask", "segment_ids"
  integers = *padded, "masked_positions", "masked_ids"
  parse = common.parser({
      **dict.fromkeys(integers, tf.io.VarLenFeature(tf.int64)),
      "masked_weights": tf.io.VarLenFeature(tf.float32),
  })

  def unpadded(record: tf.Tensor) -> Features:
    row = tf.nest.map_structure(tf.sparse.to_dense, parse(record))
    before_padding = tf.cumsum(row["input_ids"], reverse=True) != 0
    for name in padded:
      row[name] = tf.boolean_mask(row[name], before_padding)
    labels = row["masked_ids"]
    row["masked_ids"] = tf.where(labels == 0, -tf.ones_like(labels), labels)
    return common.narrowed(row)

  paths = common.shards(data, "masked", data.count(2500, 24), _masked_text)
  rows = common.interleaved(paths).shuffle(100).map(unpadded, AUTO)
  boundaries = [length + 1 for length in range(128, _BERT_LENGTH + 1, 128)]
  return rows.bucket_by_sequence_length(
      lambda row: tf.shape(row["input_ids"])[0],
      boundaries,
      [32] * (len(boundaries) + 1),
      pad_to_bucket_boundary=True,
  ).prefetch(AUTO)


PIPELINES = [
    Pipeline(
        span_corruption,
        "documents cut into 568 tokens, with random spans replaced",
    ),
    Pipeline(
        greedy_packing, "pairs packed into rows of 256 by a `while_loop`"
    ),
    Pipeline(
        varlen_pretraining,
        "six `VarLenFeature`s of up to 512 values, unpadded and bucketed",
    ),
]
