# SPDX-License-Identifier: Apache-2.0
"""The pipelines, as written, whose checkpoints of format 1 are kept as files.

Never change one: nothing can write its checkpoints again.
"""

from collections.abc import Callable
from typing import TypeAlias

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import (
    frozen_parts as parts,
)

Dataset: TypeAlias = tf.data.Dataset

_RECORD_BYTES = 4


def _range() -> Dataset:
  return Dataset.range(parts.ROWS)


def _fixed() -> Dataset:
  return tf.data.FixedLengthRecordDataset(
      parts.names("bin"), _RECORD_BYTES, 4, 2
  )


def _looped(n: tf.Tensor) -> tf.Tensor:
  return tf.while_loop(
      lambda i, _: i > 0, lambda i, total: (i - 1, total + i), (n % 9, n)
  )[1]


def _decoded(n: tf.Tensor) -> tf.Tensor:
  """Has a result of one shape, from values of many."""
  return tf.reduce_sum(tf.unique(parts.varying(n) // 2).y) * 2


def _growing(n: tf.Tensor) -> tf.Tensor:
  """Becomes so large that a block is left half done."""
  return tf.fill([n // 150 * 3000 + 1], n)


def _text(n: tf.Tensor) -> tf.Tensor:
  return tf.as_string(n * 10 ** (n % 3))


def _codes(text: tf.Tensor) -> tf.Tensor:
  return tf.io.decode_raw(text, tf.uint8)


def _looked_up() -> Dataset:
  keys = [f"{n:04d}" for n in range(0, parts.ROWS, 17)]
  values = tf.range(len(keys), dtype=tf.int64)
  initializer = tf.lookup.KeyValueTensorInitializer(keys, values)
  table = tf.lookup.StaticHashTable(initializer, -1)
  return parts.lines().map(lambda line: (line, table.lookup(line)))


def _interleaved(parallel: int | None) -> Dataset:
  files = Dataset.from_tensor_slices(parts.names("rec"))
  return files.interleave(tf.data.TFRecordDataset, 3, 2, parallel).map(
      parts.number
  )


def _with_state(dataset: Dataset) -> Dataset:
  """Lets it be saved, and keeps its variable in step with its consumer."""
  options = tf.data.Options()
  policy = tf.data.experimental.ExternalStatePolicy.IGNORE
  options.experimental_external_state_policy = policy
  dataset = dataset.batch(parts.BATCH).with_options(options)
  return parts.optimized(
      dataset, apply_default_optimizations=False, inject_prefetch=False
  )


def _counting(calls: tf.Variable) -> Callable[[tf.Tensor], tf.Tensor]:
  return lambda n: n + 10_000 * calls.assign_add(1)


_SOURCES = {
    "range": parts.batched(lambda: _range().map(parts.affine), graph=True),
    "range_alone": parts.batched(lambda: Dataset.range(4000, 5, -3)),
    "slices": parts.batched(lambda: parts.slices().map(parts.columns)),
    "slices_alone": parts.batched(parts.slices),
    "shuffled": parts.batched(
        lambda: parts.slices().shuffle(100, 1).map(parts.columns)
    ),
    "shuffled_alone": parts.batched(
        lambda: parts.slices().shuffle(parts.ROWS, 2)
    ),
    "shuffled_repeated": parts.batched(
        lambda: parts.slices(110).shuffle(40, 3).repeat(24).map(parts.columns)
    ),
    "shuffled_once_repeated": parts.batched(
        lambda: parts.slices(110)
        .shuffle(40, 4, False)
        .repeat(9)
        .map(parts.columns)
    ),
    "shuffled_epochs": parts.plain(
        lambda: parts.slices(300)
        .shuffle(64, 5)
        .map(parts.columns)
        .batch(32)
        .repeat(3),
        position=13,
    ),
    "records": parts.batched(
        lambda: parts.records().map(parts.number), graph=True
    ),
    "records_alone": parts.batched(parts.records),
    "records_gzip": parts.batched(
        lambda: tf.data.TFRecordDataset(parts.names("gz"), "GZIP").map(
            parts.number
        )
    ),
    "lines": parts.batched(lambda: parts.lines().map(parts.number)),
    "lines_alone": parts.batched(parts.lines),
    "fixed": parts.batched(lambda: _fixed().map(parts.number), symbolic=False),
    "fixed_alone": parts.batched(_fixed, symbolic=False),
    "zip": parts.batched(
        lambda: Dataset.zip(
            _range().filter(parts.is_kept), parts.lines().map(parts.number)
        )
    ),
    "zip_then_map": parts.batched(
        lambda: Dataset.zip(_range().map(parts.affine), _range()).map(tf.add)
    ),
    "concatenate_in_first": parts.batched(
        lambda: _range()
        .map(parts.affine)
        .concatenate(parts.lines().map(parts.number))
    ),
    "concatenate_in_second": parts.batched(
        lambda: Dataset.range(50)
        .map(parts.affine)
        .concatenate(_range())
        .map(tf.abs)
    ),
}

_STAGES = {
    "varying_shapes": parts.plain(
        lambda: _range()
        .map(parts.affine)
        .map(parts.varying)
        .padded_batch(parts.BATCH),
        graph=True,
    ),
    "varying_inputs": parts.batched(
        lambda: _range().map(parts.varying).prefetch(2).map(tf.reduce_sum)
    ),
    "ragged": parts.batched(
        lambda: Dataset.range(400).map(parts.affine).map(parts.ragged)
    ),
    "sparse": parts.batched(
        lambda: Dataset.range(400)
        .map(parts.affine)
        .map(lambda n: parts.ragged(n).to_sparse())
    ),
    "partly_per_row": parts.batched(lambda: _range().map(_decoded), graph=True),
    "loop": parts.batched(lambda: Dataset.range(600).map(_looped)),
    "outgrown": parts.plain(
        lambda: Dataset.range(250).map(_growing).map(lambda x: tf.tile(x, [2])),
        position=145,
    ),
    "never_alike": parts.plain(
        lambda: Dataset.range(900)
        .map(_text)
        .map(_codes)
        .padded_batch(parts.BATCH)
    ),
    "filter": parts.batched(
        lambda: _range()
        .filter(parts.is_kept)
        .map(parts.affine)
        .filter(parts.is_kept)
    ),
    "parallel": parts.plain(
        lambda: _range().map(parts.affine, 3).batch(parts.BATCH, True, 2)
    ),
    "ignore_errors": parts.batched(
        lambda: _range().map(parts.failing).ignore_errors()
    ),
    "error_in_flight": parts.batched(lambda: _range().map(parts.failing)),
    # A symbolic checkpoint, stock's too, would stand before the error.
    "error_just_caught": parts.plain(
        lambda: Dataset.range(900).map(parts.failing),
        position=150,
        symbolic=False,
    ),
    "error_comes_next": parts.plain(
        lambda: Dataset.range(900).map(parts.failing), position=149
    ),
    "unbatched": parts.plain(
        lambda: parts.slices(600).map(parts.columns), position=145
    ),
    "around_batch": parts.plain(
        lambda: _range().map(parts.affine).batch(4).map(tf.cumsum), position=75
    ),
    "batched_twice": parts.batched(
        lambda: _range().map(parts.affine).batch(3).map(tf.reduce_sum),
        position=5,
    ),
    "table": parts.batched(_looked_up),
    "state_upstream": parts.Pipeline(
        lambda calls: _with_state(
            _range().map(_counting(calls)).map(parts.affine)
        )
    ),
    "state_downstream": parts.Pipeline(
        lambda calls: _with_state(
            _range().map(parts.affine).map(_counting(calls))
        )
    ),
}

_AROUND_STOCK = {
    "after_shuffle": parts.batched(
        lambda: parts.lines().shuffle(50, 6).map(parts.number), graph=True
    ),
    "around_shuffle": parts.batched(
        lambda: Dataset.range(110)
        .map(parts.affine)
        .shuffle(30, 7)
        .repeat(8)
        .filter(parts.is_kept)
    ),
    "after_interleave": parts.batched(lambda: _interleaved(None)),
    # Stock hangs when it resumes this one from a symbolic checkpoint.
    "after_parallel_interleave": parts.batched(
        lambda: _interleaved(2), symbolic=False
    ),
    "after_parallel_ranges": parts.batched(
        lambda: Dataset.range(3)
        .interleave(lambda i: Dataset.range(i, parts.ROWS, 3), 3, 2, 2)
        .map(parts.affine)
    ),
    "prefetch": parts.plain(
        lambda: _range()
        .map(parts.affine)
        .prefetch(9)
        .filter(parts.is_kept)
        .batch(parts.BATCH)
        .prefetch(2)
    ),
    "cache_filling": parts.batched(
        lambda: Dataset.range(700).map(parts.affine).cache().map(parts.affine),
        symbolic=False,
    ),
    "cache_filled": parts.batched(
        lambda: Dataset.range(90)
        .map(parts.affine)
        .cache()
        .repeat(9)
        .map(parts.affine),
        symbolic=False,
    ),
    "take_and_skip": parts.batched(
        lambda: _range()
        .skip(13)
        .map(parts.affine)
        .take(2400)
        .skip(5)
        .map(parts.affine)
    ),
    "map_fusion": parts.batched(
        lambda: parts.optimized(
            _range().map(parts.affine, -1).map(tf.square, -1), map_fusion=True
        )
    ),
    "unoptimized": parts.batched(
        lambda: parts.optimized(
            _range().map(parts.affine).filter(parts.is_kept),
            apply_default_optimizations=False,
            inject_prefetch=False,
        )
    ),
}

_MOMENTS = {
    "before_the_start": parts.batched(
        lambda: _range().map(parts.affine), position=0
    ),
    "near_the_end": parts.batched(
        lambda: parts.lines().map(parts.number), position=128
    ),
    "at_the_end": parts.batched(
        lambda: _range().map(parts.affine), position=130
    ),
    "after_the_end": parts.batched(
        lambda: parts.lines().map(parts.number), position=1000
    ),
    "switch": parts.batched(
        lambda: parts.records().map(parts.number).filter(parts.is_kept),
        switch=True,
    ),
}

PIPELINES = {**_SOURCES, **_STAGES, **_AROUND_STOCK, **_MOMENTS}
