# SPDX-License-Identifier: Apache-2.0
"""The pipelines, as written, whose checkpoints of format 1 are kept as files.

Never change one: nothing can write its checkpoints again. File names get into
checkpoints, so they are relative to the working directory.
"""

from collections.abc import Callable
import dataclasses
import gzip
import pathlib
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import record_files

Dataset: TypeAlias = tf.data.Dataset

_ROWS = 2600
_BATCH = 20
_FILE_ROWS = (70, 0, 130, 2100, 45, 300)
_RECORD_BYTES = 4


@dataclasses.dataclass(frozen=True)
class Pipeline:
  """A pipeline, and how its checkpoints were made.

  Attributes:
    build: Takes an int64 variable, which is saved beside the iterator.
    position: How many elements and errors came before the checkpoint.
    symbolic: Whether it could be saved symbolically as well.
    switch: Whether `TF_DATA_VECTORIZE=1` took the place of `vectorize`.
    graph: Whether its graph is kept too.
  """

  build: Callable[[tf.Variable], Dataset]
  position: int = 7
  symbolic: bool = True
  switch: bool = False
  graph: bool = False


def _names(extension: str) -> list[str]:
  return [f"part{i}.{extension}" for i in range(len(_FILE_ROWS))]


def write_files() -> None:
  """Writes the files that the pipelines read into the working directory."""
  for i, count in enumerate(_FILE_ROWS):
    stem = pathlib.Path(f"part{i}")
    rows = [b"%04d" % (sum(_FILE_ROWS[:i]) + n) for n in range(count)]
    records = pathlib.Path(record_files.write(stem.with_suffix(".rec"), rows))
    stem.with_suffix(".gz").write_bytes(gzip.compress(records.read_bytes()))
    stem.with_suffix(".txt").write_bytes(b"".join(r + b"\n" for r in rows))
    stem.with_suffix(".bin").write_bytes(b"".join([b"head", *rows, b"ft"]))


def _range() -> Dataset:
  return Dataset.range(_ROWS)


def _slices(count: int = _ROWS) -> Dataset:
  n = np.arange(count)
  pairs = np.stack([n % 7, n % 11], 1).astype(np.float32)
  return Dataset.from_tensor_slices({"n": n, "x": pairs, "s": n.astype(str)})


def _records() -> Dataset:
  return tf.data.TFRecordDataset(_names("rec"))


def _lines() -> Dataset:
  return tf.data.TextLineDataset(_names("txt"))


def _fixed() -> Dataset:
  return tf.data.FixedLengthRecordDataset(_names("bin"), _RECORD_BYTES, 4, 2)


def _affine(n: tf.Tensor) -> tf.Tensor:
  return 3 * n + 1


def _is_kept(n: tf.Tensor) -> tf.Tensor:
  return n % 5 != 2


def _columns(row: dict[str, tf.Tensor]) -> Any:
  return row["n"] + 1, row["x"] * 0.5, row["s"] + "!"


def _number(text: tf.Tensor) -> tf.Tensor:
  return tf.strings.to_number(text, tf.int64)


def _failing(n: tf.Tensor) -> tf.Tensor:
  return n + 1000 // ((n + 10) % 53)


def _varying(n: tf.Tensor) -> tf.Tensor:
  return tf.range(n % 4) + n


def _ragged(n: tf.Tensor) -> tf.RaggedTensor:
  return tf.RaggedTensor.from_row_lengths(_varying(n), [0, n % 4])


def _looped(n: tf.Tensor) -> tf.Tensor:
  return tf.while_loop(
      lambda i, _: i > 0, lambda i, total: (i - 1, total + i), (n % 9, n)
  )[1]


def _decoded(n: tf.Tensor) -> tf.Tensor:
  """Has a result of one shape, from values of many."""
  return tf.reduce_sum(tf.unique(_varying(n) // 2).y) * 2


def _growing(n: tf.Tensor) -> tf.Tensor:
  """Becomes so large that a block is left half done."""
  return tf.fill([n // 150 * 3000 + 1], n)


def _text(n: tf.Tensor) -> tf.Tensor:
  return tf.as_string(n * 10 ** (n % 3))


def _codes(text: tf.Tensor) -> tf.Tensor:
  return tf.io.decode_raw(text, tf.uint8)


def _looked_up() -> Dataset:
  keys = [f"{n:04d}" for n in range(0, _ROWS, 17)]
  values = tf.range(len(keys), dtype=tf.int64)
  initializer = tf.lookup.KeyValueTensorInitializer(keys, values)
  table = tf.lookup.StaticHashTable(initializer, -1)
  return _lines().map(lambda line: (line, table.lookup(line)))


def _interleaved(parallel: int | None) -> Dataset:
  files = Dataset.from_tensor_slices(_names("rec"))
  return files.interleave(tf.data.TFRecordDataset, 3, 2, parallel).map(_number)


def _optimized(dataset: Dataset, **settings: bool) -> Dataset:
  options = tf.data.Options()
  for name, value in settings.items():
    setattr(options.experimental_optimization, name, value)
  return dataset.with_options(options)


def _with_state(dataset: Dataset) -> Dataset:
  """Lets it be saved, and keeps its variable in step with its consumer."""
  options = tf.data.Options()
  policy = tf.data.experimental.ExternalStatePolicy.IGNORE
  options.experimental_external_state_policy = policy
  dataset = dataset.batch(_BATCH).with_options(options)
  return _optimized(
      dataset, apply_default_optimizations=False, inject_prefetch=False
  )


def _counting(calls: tf.Variable) -> Callable[[tf.Tensor], tf.Tensor]:
  return lambda n: n + 10_000 * calls.assign_add(1)


def _batched(build: Callable[[], Dataset], **fields: Any) -> Pipeline:
  return Pipeline(lambda _: build().batch(_BATCH), **fields)


def _plain(build: Callable[[], Dataset], **fields: Any) -> Pipeline:
  return Pipeline(lambda _: build(), **fields)


_SOURCES = {
    "range": _batched(lambda: _range().map(_affine), graph=True),
    "range_alone": _batched(lambda: Dataset.range(4000, 5, -3)),
    "slices": _batched(lambda: _slices().map(_columns)),
    "slices_alone": _batched(_slices),
    "shuffled": _batched(lambda: _slices().shuffle(100, 1).map(_columns)),
    "shuffled_alone": _batched(lambda: _slices().shuffle(_ROWS, 2)),
    "shuffled_repeated": _batched(
        lambda: _slices(110).shuffle(40, 3).repeat(24).map(_columns)
    ),
    "shuffled_once_repeated": _batched(
        lambda: _slices(110).shuffle(40, 4, False).repeat(9).map(_columns)
    ),
    "shuffled_epochs": _plain(
        lambda: _slices(300).shuffle(64, 5).map(_columns).batch(32).repeat(3),
        position=13,
    ),
    "records": _batched(lambda: _records().map(_number), graph=True),
    "records_alone": _batched(_records),
    "records_gzip": _batched(
        lambda: tf.data.TFRecordDataset(_names("gz"), "GZIP").map(_number)
    ),
    "lines": _batched(lambda: _lines().map(_number)),
    "lines_alone": _batched(_lines),
    "fixed": _batched(lambda: _fixed().map(_number), symbolic=False),
    "fixed_alone": _batched(_fixed, symbolic=False),
    "zip": _batched(
        lambda: Dataset.zip(_range().filter(_is_kept), _lines().map(_number))
    ),
    "zip_then_map": _batched(
        lambda: Dataset.zip(_range().map(_affine), _range()).map(tf.add)
    ),
    "concatenate_in_first": _batched(
        lambda: _range().map(_affine).concatenate(_lines().map(_number))
    ),
    "concatenate_in_second": _batched(
        lambda: Dataset.range(50).map(_affine).concatenate(_range()).map(tf.abs)
    ),
}

_STAGES = {
    "varying_shapes": _plain(
        lambda: _range().map(_affine).map(_varying).padded_batch(_BATCH),
        graph=True,
    ),
    "varying_inputs": _batched(
        lambda: _range().map(_varying).prefetch(2).map(tf.reduce_sum)
    ),
    "ragged": _batched(lambda: Dataset.range(400).map(_affine).map(_ragged)),
    "sparse": _batched(
        lambda: Dataset.range(400)
        .map(_affine)
        .map(lambda n: _ragged(n).to_sparse())
    ),
    "partly_per_row": _batched(lambda: _range().map(_decoded), graph=True),
    "loop": _batched(lambda: Dataset.range(600).map(_looped)),
    "outgrown": _plain(
        lambda: Dataset.range(250).map(_growing).map(lambda x: tf.tile(x, [2])),
        position=145,
    ),
    "never_alike": _plain(
        lambda: Dataset.range(900).map(_text).map(_codes).padded_batch(_BATCH)
    ),
    "filter": _batched(
        lambda: _range().filter(_is_kept).map(_affine).filter(_is_kept)
    ),
    "parallel": _plain(
        lambda: _range().map(_affine, 3).batch(_BATCH, True, 2)
    ),
    "ignore_errors": _batched(lambda: _range().map(_failing).ignore_errors()),
    "error_in_flight": _batched(lambda: _range().map(_failing)),
    # A symbolic checkpoint, stock's too, would stand before the error.
    "error_just_caught": _plain(
        lambda: Dataset.range(900).map(_failing), position=150, symbolic=False
    ),
    "error_comes_next": _plain(
        lambda: Dataset.range(900).map(_failing), position=149
    ),
    "unbatched": _plain(lambda: _slices(600).map(_columns), position=145),
    "around_batch": _plain(
        lambda: _range().map(_affine).batch(4).map(tf.cumsum), position=75
    ),
    "batched_twice": _batched(
        lambda: _range().map(_affine).batch(3).map(tf.reduce_sum), position=5
    ),
    "table": _batched(_looked_up),
    "state_upstream": Pipeline(
        lambda calls: _with_state(_range().map(_counting(calls)).map(_affine))
    ),
    "state_downstream": Pipeline(
        lambda calls: _with_state(_range().map(_affine).map(_counting(calls)))
    ),
}

_AROUND_STOCK = {
    "after_shuffle": _batched(
        lambda: _lines().shuffle(50, 6).map(_number), graph=True
    ),
    "around_shuffle": _batched(
        lambda: Dataset.range(110)
        .map(_affine)
        .shuffle(30, 7)
        .repeat(8)
        .filter(_is_kept)
    ),
    "after_interleave": _batched(lambda: _interleaved(None)),
    # Stock hangs when it resumes this one from a symbolic checkpoint.
    "after_parallel_interleave": _batched(
        lambda: _interleaved(2), symbolic=False
    ),
    "after_parallel_ranges": _batched(
        lambda: Dataset.range(3)
        .interleave(lambda i: Dataset.range(i, _ROWS, 3), 3, 2, 2)
        .map(_affine)
    ),
    "prefetch": _plain(
        lambda: _range()
        .map(_affine)
        .prefetch(9)
        .filter(_is_kept)
        .batch(_BATCH)
        .prefetch(2)
    ),
    "cache_filling": _batched(
        lambda: Dataset.range(700).map(_affine).cache().map(_affine),
        symbolic=False,
    ),
    "cache_filled": _batched(
        lambda: Dataset.range(90).map(_affine).cache().repeat(9).map(_affine),
        symbolic=False,
    ),
    "take_and_skip": _batched(
        lambda: _range().skip(13).map(_affine).take(2400).skip(5).map(_affine)
    ),
    "map_fusion": _batched(
        lambda: _optimized(
            _range().map(_affine, -1).map(tf.square, -1), map_fusion=True
        )
    ),
    "unoptimized": _batched(
        lambda: _optimized(
            _range().map(_affine).filter(_is_kept),
            apply_default_optimizations=False,
            inject_prefetch=False,
        )
    ),
}

_MOMENTS = {
    "before_the_start": _batched(lambda: _range().map(_affine), position=0),
    "near_the_end": _batched(lambda: _lines().map(_number), position=128),
    "at_the_end": _batched(lambda: _range().map(_affine), position=130),
    "after_the_end": _batched(lambda: _lines().map(_number), position=1000),
    "switch": _batched(
        lambda: _records().map(_number).filter(_is_kept), switch=True
    ),
}

PIPELINES = {**_SOURCES, **_STAGES, **_AROUND_STOCK, **_MOMENTS}
