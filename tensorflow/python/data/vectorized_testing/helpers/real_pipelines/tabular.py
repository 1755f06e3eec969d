# SPDX-License-Identifier: Apache-2.0
"""Pipelines over CSV files and click logs."""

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
_CSV_BATCH = 128
_CLICK_BATCH = 256
_BUFFER = 2000
_ITEMS = [f"sku{n}" for n in range(2000)]
_CLICK = {
    "user": tf.io.FixedLenFeature([], tf.string),
    "item": tf.io.FixedLenFeature([], tf.string),
    "counts": tf.io.FixedLenFeature([13], tf.float32),
    "clicked": tf.io.FixedLenFeature([], tf.int64),
}
_CLICK_WITH_LISTS = {
    **_CLICK,
    "seen": tf.io.RaggedFeature(tf.string, row_splits_dtype=tf.int64),
    "tags": tf.io.VarLenFeature(tf.int64),
}

AMOUNTS = 10
CATEGORIES = 4
BUCKETS = 1000


def _write_csv(path: pathlib.Path, data: Data, rng: synthetic.Random) -> None:
  with open(path, "w", encoding="utf-8") as file:
    names = (f"column{i}" for i in range(AMOUNTS + CATEGORIES))
    print("y", *names, sep=",", file=file)
    for _ in range(data.count(6000, 300)):
      amounts = map("{:.3f}".format, rng.gamma(2, 20, AMOUNTS))
      groups = map("group{}".format, rng.integers(50, size=CATEGORIES))
      print(rng.integers(2), *amounts, *groups, sep=",", file=file)


def _csv_file(data: Data) -> str:
  def write(folder: pathlib.Path, rng: synthetic.Random) -> None:
    _write_csv(folder / "rows.csv", data, rng)

  return str(data.folder("csv", write) / "rows.csv")


def _model_inputs(columns: list[tf.Tensor]) -> dict[str, tf.Tensor]:
  amounts = tf.stack(columns[:AMOUNTS], axis=-1)
  groups = tf.stack(columns[AMOUNTS:], axis=-1)
  return {
      "amounts": (amounts - 40.0) / 28.0,
      "groups": tf.strings.to_hash_bucket_fast(groups, BUCKETS),
  }


def _decoded(lines: tf.Tensor) -> Any:
  defaults = [0, *[0.0] * AMOUNTS, *[""] * CATEGORIES]
  label, *columns = tf.io.decode_csv(lines, defaults)
  return _model_inputs(columns), label


def _csv_lines(data: Data) -> Dataset:
  return tf.data.TextLineDataset(_csv_file(data)).skip(1)


def csv_make_dataset(data: Data) -> Dataset:
  batches = tf.data.experimental.make_csv_dataset(
      _csv_file(data),
      _CSV_BATCH,
      label_name="y",
      num_epochs=1,
      shuffle_buffer_size=_BUFFER,
  )
  return batches.map(
      lambda columns, y: (_model_inputs(list(columns.values())), y), _AUTO
  ).prefetch(_AUTO)


def csv_text_lines(data: Data) -> Dataset:
  rows = _csv_lines(data).map(_decoded, _AUTO).shuffle(_BUFFER)
  return rows.batch(_CSV_BATCH).prefetch(_AUTO)


def csv_shards(data: Data) -> Dataset:
  """`csv_text_lines` over several files, which are read side by side."""

  def write(folder: pathlib.Path, rng: synthetic.Random) -> None:
    for shard in range(8):
      _write_csv(folder / f"{shard}.csv", data, rng)

  def decoded(path: tf.Tensor) -> Dataset:
    return tf.data.TextLineDataset(path).skip(1).map(_decoded)

  files = Dataset.from_tensor_slices(
      synthetic.files(data.folder("csv_shards", write))
  )
  rows = files.interleave(decoded, 4, num_parallel_calls=_AUTO)
  return rows.shuffle(_BUFFER).batch(_CSV_BATCH).prefetch(_AUTO)


def _csv_by_hand(data: Data) -> Dataset:
  batches = _csv_lines(data).shuffle(_BUFFER).batch(_CSV_BATCH)
  return batches.map(_decoded, _AUTO).prefetch(_AUTO)


def _click(rng: synthetic.Random) -> bytes:
  numbers = rng.integers(len(_ITEMS), size=rng.integers(2, 31))
  item, *seen = (_ITEMS[n].encode() for n in numbers)
  return synthetic.example(
      user=b"visitor%d" % rng.integers(1_000_000),
      item=item,
      seen=seen,
      counts=rng.exponential(9, 13),
      tags=rng.integers(500, size=rng.integers(1, 6)),
      clicked=rng.integers(2),
  )


def _clicks(data: Data, compression: str, readers: int | None) -> Dataset:
  count, name = data.count(6000, 600), f"clicks{compression}"
  files = synthetic.shards(data, name, count, _click, compression)
  records = tf.data.TFRecordDataset(files, compression, None, readers)
  return records.shuffle(_BUFFER)


def _click_inputs(records: tf.Tensor, features: Any = None) -> Any:
  inputs = synthetic.parsed(records, features or _CLICK)
  inputs["user"] = tf.strings.to_hash_bucket_fast(inputs["user"], 100_000)
  inputs["counts"] = tf.math.log1p(inputs["counts"])
  clicked = inputs.pop("clicked")
  return inputs, clicked


def _looked_up(dataset: Dataset) -> Dataset:
  table = synthetic.vocabulary(_ITEMS)

  def with_ids(records: tf.Tensor) -> Any:
    inputs, clicked = _click_inputs(records, _CLICK_WITH_LISTS)
    ids = {name: table.lookup(inputs[name]) for name in ("item", "seen")}
    return inputs | ids, clicked

  return dataset.map(with_ids, _AUTO)


def click_logs(data: Data) -> Dataset:
  rows = _looked_up(_clicks(data, "", None))
  return rows.ragged_batch(_CLICK_BATCH).prefetch(_AUTO)


def _click_logs_by_hand(data: Data) -> Dataset:
  return _looked_up(_clicks(data, "", None).batch(_CLICK_BATCH)).prefetch(_AUTO)


def gzip_shards(data: Data) -> Dataset:
  rows = _clicks(data, "GZIP", 4).map(_click_inputs, _AUTO)
  return rows.batch(_CLICK_BATCH).prefetch(_AUTO)


def _gzip_shards_by_hand(data: Data) -> Dataset:
  batches = _clicks(data, "GZIP", 4).batch(_CLICK_BATCH)
  return batches.map(_click_inputs, _AUTO).prefetch(_AUTO)


PIPELINES = [
    description.Pipeline(
        csv_make_dataset,
        "15 columns through `make_csv_dataset`",
        _csv_by_hand,
        description.Likeness.SHAPES,
    ),
    description.Pipeline(
        csv_text_lines,
        "15 columns: `decode_csv` of each line, then `shuffle`",
        _csv_by_hand,
    ),
    description.Pipeline(
        click_logs,
        "clicks with ragged and sparse features: look up and hash",
        _click_logs_by_hand,
        description.Likeness.ROUNDED,
    ),
    description.Pipeline(
        gzip_shards,
        "clicks in GZIP shards, with `num_parallel_reads`",
        _gzip_shards_by_hand,
        description.Likeness.ROUNDED,
    ),
]
