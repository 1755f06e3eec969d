# SPDX-License-Identifier: Apache-2.0
"""The pipelines, as written, whose checkpoints of format 2 are kept as files.

Never change one: nothing can write its checkpoints again.
"""

from collections.abc import Callable
import dataclasses
from typing import Any, TypeAlias

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import format1_pipelines
from tensorflow.python.data.vectorized_testing.helpers import (
    frozen_parts as parts,
)

Dataset: TypeAlias = tf.data.Dataset

_ROWS = 1200
_ROWS_AHEAD = r"(held|pending_\d+/rows)/block_\d+/"


def _mapped(count: int = _ROWS) -> Dataset:
  return Dataset.range(count).map(parts.affine)


def _paired(n: tf.Tensor, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
  return parts.affine(n), text


def _csv() -> Dataset:
  return tf.data.experimental.CsvDataset(parts.names("txt"), [tf.int64])


def _failing_inner(i: tf.Tensor) -> Dataset:
  """Cannot be made for 1."""
  return Dataset.range(1000 * i, 1000 * i + 500 + 1 // (i - 1)).map(tf.square)


def _failing_interleave(block_length: int) -> Dataset:
  return Dataset.range(4).interleave(_failing_inner, 3, block_length, 2)


def _short_range(i: tf.Tensor) -> Dataset:
  return Dataset.range(100 * i, 100 * i + 20 * (i % 4)).map(parts.affine)


def _files(deterministic: bool) -> Dataset:
  files = Dataset.from_tensor_slices(parts.names("rec"))
  records = files.interleave(tf.data.TFRecordDataset, 3, 2, 2, deterministic)
  return records.map(parts.number)


def _chosen() -> Dataset:
  inputs = [_mapped(9), _mapped(), Dataset.range(0, -_ROWS, -1)]
  return Dataset.choose_from_datasets(inputs, Dataset.range(3).repeat(), False)


def _outgrowing(n: tf.Tensor) -> tf.Tensor:
  """Needs so much memory for later rows that a block is left half done."""
  return tf.reduce_sum(tf.fill([n // 450 * 100_000 + 1], n))


def _zipped_with_itself(dataset: Dataset) -> Dataset:
  return Dataset.zip(dataset, dataset)


def _between_maps(function: Callable[[tf.Tensor], tf.Tensor]) -> Dataset:
  return _mapped().map(function).map(parts.affine)


def _file_length(n: tf.Tensor, path: Any) -> tf.Tensor:
  return n + tf.cast(tf.strings.length(tf.io.read_file(path)), tf.int64)


def _added_in_place(n: tf.Tensor) -> tf.Tensor:
  pair = n * tf.constant([2, 3], tf.int64)
  return tf.raw_ops.InplaceAdd(x=pair, i=[1], v=[n])


def _looked_up_by_index() -> Dataset:
  table = Dataset.range(100, 150)
  return _between_maps(lambda n: n + tf.data.experimental.at(table, n % 50))


def _with_noise(n: tf.Tensor) -> tf.Tensor:
  """Returns `n` whatever it draws, since a restore starts the stream anew."""
  noise = tf.random.uniform([], 0, 8, tf.int64, seed=1)
  return (8 * n + noise) // 8


def _ignoring_state(dataset: Dataset) -> Dataset:
  options = tf.data.Options()
  policy = tf.data.experimental.ExternalStatePolicy.IGNORE
  options.experimental_external_state_policy = policy
  return dataset.with_options(options)


def _reading(variable: tf.Variable) -> Dataset:
  variable.assign(5)
  rows = _between_maps(lambda n: n + variable)
  return _ignoring_state(rows.batch(parts.BATCH))


_SOURCES = {
    "range": parts.batched(_mapped),
    "slices": parts.batched(lambda: parts.slices(_ROWS).map(parts.columns)),
    "shuffled_slices": parts.batched(
        lambda: parts.slices(_ROWS).shuffle(100, 1).map(parts.columns)
    ),
    "shuffled_repeated_slices": parts.batched(
        lambda: parts.slices(50).shuffle(20, 2).repeat(24).map(parts.columns)
    ),
    "random": parts.batched(
        lambda: Dataset.random(3).take(_ROWS).map(parts.affine)
    ),
    "random_epochs": parts.batched(
        lambda: Dataset.random(4, True).take(90).repeat(9).map(parts.affine)
    ),
    "tensor": parts.batched(
        lambda: Dataset.from_tensors(tf.range(900, dtype=tf.int64))
        .unbatch()
        .concatenate(_mapped())
    ),
    "repeated_tensor": parts.plain(
        lambda: Dataset.from_tensors("x")
        .repeat(_ROWS)
        .enumerate()
        .map(_paired),
        position=140,
        holds={"explicit": _ROWS_AHEAD + "component_./shared"},
    ),
    "lines": parts.batched(lambda: parts.lines().map(parts.number)),
    "csv": parts.batched(lambda: _csv().map(parts.affine).batch(3).unbatch()),
    "records": parts.batched(lambda: parts.records().map(parts.number)),
}

_STAGES = {
    "inner_stage": parts.plain(
        lambda: _mapped(400).map(_outgrowing).map(parts.affine),
        position=140,
        holds={"explicit": r"pending_\d+/stage=[12]$"},
    ),
    "filter": parts.batched(
        lambda: _mapped().filter(parts.is_kept).map(parts.affine, 2)
    ),
    "strings": parts.plain(
        lambda: _mapped().map(lambda n: (tf.as_string(n), "same")),
        position=140,
        holds={"explicit": _ROWS_AHEAD + "component_1/shared"},
    ),
    "ragged": parts.plain(
        lambda: _mapped(400).map(parts.ragged),
        position=20,
        holds={"explicit": _ROWS_AHEAD + "component_0/row_1"},
    ),
    "sparse": parts.plain(
        lambda: _mapped(400).map(lambda n: parts.ragged(n).to_sparse()),
        position=20,
    ),
    "errors_ahead": parts.plain(
        lambda: Dataset.range(900).map(parts.failing),
        position=140,
        holds={"explicit": _ROWS_AHEAD + "error_code"},
    ),
    # A symbolic checkpoint, stock's too, would stand before the last error.
    "errors_ahead_of_batch": parts.batched(
        lambda: _mapped().map(parts.failing).filter(parts.is_kept),
        symbolic=False,
        holds={"explicit": _ROWS_AHEAD + "error_code"},
    ),
    "ignore_errors": parts.batched(
        lambda: _mapped().map(parts.failing).ignore_errors()
    ),
    "take_while": parts.batched(
        lambda: _mapped().take_while(lambda n: n < 3000)
    ),
    "prefetch": parts.batched(lambda: _mapped().prefetch(9).map(parts.affine)),
    "scan": parts.batched(
        lambda: _mapped().scan(
            tf.constant(0, tf.int64), lambda total, n: (total + n, total)
        )
    ),
}

_ROW_OPERATORS = {
    "take_skip_shard": parts.batched(
        lambda: _mapped(4000).skip(13).shard(3, 1).take(1100).map(parts.affine)
    ),
    "assert_cardinality": parts.batched(
        lambda: _mapped()
        .filter(parts.is_kept)
        .apply(tf.data.experimental.assert_cardinality(960))
    ),
    "repeat": parts.batched(lambda: _mapped(90).repeat(12)),
    "concatenate_before_shuffle": parts.batched(
        lambda: _mapped(600).concatenate(_mapped(200).shuffle(30, 5)),
        holds=dict.fromkeys(["explicit", "symbolic"], "state/draws_0"),
    ),
    "concatenate_in_second": parts.batched(
        lambda: _mapped(50).concatenate(_mapped())
    ),
    "zip": parts.batched(
        lambda: Dataset.zip(_mapped().filter(parts.is_kept), parts.lines())
    ),
    "shuffle": parts.batched(
        lambda: _mapped().shuffle(50, 6), holds={"explicit": "buffer_0/block_0"}
    ),
    "shuffle_of_all": parts.batched(
        lambda: _mapped(900).shuffle(900, 7).map(parts.affine),
        holds={"explicit": "input/closed=1"},
    ),
    "shuffle_and_repeat": parts.batched(
        lambda: _mapped(50).shuffle(20, 8).repeat(24).map(parts.affine)
    ),
    "shuffled_epochs": parts.plain(
        lambda: _mapped(12).shuffle(5, 9).repeat(90).batch(50).unbatch(),
        position=140,
        holds={"symbolic": "epoch_seeds"},
    ),
    "cache_filling": parts.batched(
        lambda: _mapped().cache().map(parts.affine), symbolic=False
    ),
    "cache_filled": parts.batched(
        lambda: _mapped(90).cache().repeat(12).map(parts.affine),
        symbolic=False,
        holds={"explicit": "complete=1"},
    ),
}

_REGROUPING = {
    "padded_batch": parts.plain(
        lambda: _mapped(600).map(parts.varying).padded_batch(8)
    ),
    "sparse_batch": parts.plain(
        lambda: _mapped(600).map(parts.varying).sparse_batch(8, [4]),
        symbolic=False,
    ),
    "unbatch": parts.batched(lambda: _mapped().batch(33).unbatch()),
    "rebatch": parts.plain(
        lambda: _mapped().batch(33).rebatch([7, 12]), symbolic=False
    ),
    "windows": parts.plain(
        lambda: _mapped().window(4, 6).flat_map(lambda w: w.batch(4)),
        position=25,
    ),
    "group_by_window": parts.plain(
        lambda: _mapped().group_by_window(
            lambda n: n % 5, lambda _, rows: rows.batch(4), 12
        ),
        symbolic=False,
        holds={"explicit": "group_0/block_0"},
    ),
}

_NESTING = {
    "flat_map": parts.batched(lambda: Dataset.range(40).flat_map(_short_range)),
    "flat_map_of_large_rows": parts.batched(
        lambda: Dataset.range(6)
        .map(lambda n: tf.range(400 * n, 400 * n + 400))
        .flat_map(Dataset.from_tensor_slices)
        .map(parts.affine),
        holds={"symbolic": "inner/origin/"},
    ),
    "interleave": parts.batched(
        lambda: Dataset.range(40).interleave(_short_range, 3, 7)
    ),
    "parallel_interleave": parts.batched(
        lambda: Dataset.range(40).interleave(_short_range, 3, 7, 2)
    ),
    "failure_waits_for_its_turn": parts.plain(
        lambda: _failing_interleave(450),
        holds=dict.fromkeys(["explicit", "symbolic"], "failure_1/"),
    ),
    "failure_comes_next": parts.plain(
        lambda: _failing_interleave(30),
        position=30,
        holds={"explicit": "failure_1/"},
    ),
    "choose": parts.batched(_chosen, holds={"explicit": "input_1/closed=1"}),
}

_PARALLEL_FILES = parts.plain(lambda: _files(True), position=45)

# A plan of level 3 takes these for ordinary stages, though their ops are not
# pure, or their order or parallelism matters.
_SPECIAL = {
    "read_file_of_each_row": parts.batched(
        lambda: _between_maps(
            lambda n: _file_length(n, tf.gather(parts.names("txt"), n % 5))
        )
    ),
    "read_one_file": parts.batched(
        lambda: _between_maps(lambda n: _file_length(n, "part0.txt"))
    ),
    "inplace_add": parts.batched(lambda: _between_maps(_added_in_place)),
    "at": parts.batched(lambda: _ignoring_state(_looked_up_by_index())),
    "variable_read": parts.Pipeline(_reading),
    "random_fused_with_batch": parts.plain(
        lambda: _ignoring_state(
            _mapped(3000).map(_with_noise, 2).batch(parts.BATCH)
        )
    ),
    "zip_with_itself": parts.batched(lambda: _zipped_with_itself(_mapped())),
    "parallel_files": _PARALLEL_FILES,
    "parallel_files_in_any_order": parts.plain(
        lambda: _files(False), position=45, unordered=_PARALLEL_FILES
    ),
    "switch": parts.batched(
        lambda: parts.records().map(parts.number).filter(parts.is_kept),
        switch=True,
    ),
}

LEVEL3 = {
    **_SOURCES,
    **_STAGES,
    **_ROW_OPERATORS,
    **_REGROUPING,
    **_NESTING,
    **_SPECIAL,
}

# Each of these was restored from format 1, read on a little, and saved again.
LEVEL1 = {
    name: dataclasses.replace(pipeline, position=pipeline.position + 2)
    for name, pipeline in format1_pipelines.PIPELINES.items()
    if name
    in (
        "after_shuffle",
        "around_shuffle",
        "batched_twice",
        "filter",
        "fixed",
        "ignore_errors",
        "lines",
        "range",
        "records",
        "shuffled",
        "shuffled_repeated",
        "slices",
        "switch",
        "zip",
    )
}
