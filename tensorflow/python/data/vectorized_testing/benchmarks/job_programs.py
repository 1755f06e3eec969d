# SPDX-License-Identifier: Apache-2.0
"""Our side of each job: a pipeline written per element, under `vectorize`.

Each function takes the directory that `job_data.write` has filled.
"""

import pathlib
from typing import Any, TypeAlias

import tensorflow as tf

from . import job_inputs

Dataset: TypeAlias = tf.data.Dataset
Path = pathlib.Path

_CLICK_FEATURES = {
    "label": tf.io.FixedLenFeature([], tf.int64),
    **dict.fromkeys(job_inputs.COUNTS, tf.io.FixedLenFeature([], "float32", 0)),
    **dict.fromkeys(job_inputs.IDS, tf.io.FixedLenFeature([], tf.string)),
}


def _batches(rows: Dataset, size: int = job_inputs.BATCH) -> Dataset:
  return tf.data.experimental.vectorize(rows.batch(size))


def _click(fields: dict[str, tf.Tensor]) -> Any:
  counts = tf.stack([fields[key] for key in job_inputs.COUNTS])
  ids = tf.stack([fields[key] for key in job_inputs.IDS])
  buckets = tf.strings.to_hash_bucket_fast(ids, job_inputs.BUCKETS)
  return tf.math.log(counts + 1.0), buckets, fields["label"]


def tsv(data: Path) -> Dataset:
  def parse(line: tf.Tensor) -> Any:
    defaults = [tf.constant(0, tf.int64), *[0.0] * 13, *[""] * 26]
    fields = tf.io.decode_csv(line, defaults, field_delim="\t")
    return _click(dict(zip(_CLICK_FEATURES, fields)))

  return _batches(tf.data.TextLineDataset(data / "job_clicks.tsv").map(parse))


def examples(data: Path) -> Dataset:
  def parse(record: tf.Tensor) -> Any:
    return _click(tf.io.parse_single_example(record, _CLICK_FEATURES))

  records = tf.data.TFRecordDataset(data / "job_clicks.tfrecord")
  return _batches(records.map(parse))


def float_columns(_: Path) -> Dataset:
  columns = job_inputs.columns()

  def scale(row: dict[str, tf.Tensor]) -> tf.Tensor:
    scales = zip(columns, job_inputs.COLUMN_SCALES)
    return tf.stack([row[key] * factor for key, factor in scales])

  rows = Dataset.from_tensor_slices(columns)
  rows = rows.filter(lambda row: row["x0"] > job_inputs.THRESHOLD)
  return _batches(rows.map(scale))


def sentences(data: Path) -> Dataset:
  words, length = job_inputs.VOCABULARY, job_inputs.TOKENS
  ids = job_inputs.FIRST_ID + tf.range(len(words), dtype=tf.int64)
  table = tf.lookup.StaticHashTable(
      tf.lookup.KeyValueTensorInitializer(words, ids), job_inputs.UNKNOWN_ID
  )

  def encode(line: tf.Tensor) -> tf.Tensor:
    line = tf.strings.lower(line)
    line = tf.strings.regex_replace(line, job_inputs.PUNCTUATION, "")
    tokens = table.lookup(tf.strings.split(line))[:length]
    return tf.pad(tokens, [[0, length - tf.shape(tokens)[0]]])

  lines = tf.data.TextLineDataset(data / "job_sentences.txt")
  return _batches(lines.map(encode))


def _normalized(image: tf.Tensor) -> tf.Tensor:
  image = tf.cast(image, tf.float32) / 255.0
  return (image - job_inputs.MEAN) / job_inputs.DEVIATION


def normalize(_: Path) -> Dataset:
  images = Dataset.from_tensor_slices(job_inputs.images("normalize"))
  return _batches(images.map(_normalized))


def augment(_: Path) -> Dataset:
  side, margin = job_inputs.SIDE, job_inputs.MARGIN

  def distort(image: tf.Tensor) -> tf.Tensor:
    image = tf.pad(image, [[margin, margin], [margin, margin], [0, 0]])
    image = tf.image.random_crop(image, [side, side, 3])
    return _normalized(tf.image.random_flip_left_right(image))

  images = Dataset.from_tensor_slices(job_inputs.images("augment"))
  return _batches(images.map(distort))


def windows(_: Path) -> Dataset:
  steps = Dataset.from_tensor_slices(job_inputs.series())
  spans = steps.window(job_inputs.WINDOW, shift=1, drop_remainder=True)
  return _batches(spans.flat_map(lambda span: span.batch(job_inputs.WINDOW)))


def shuffle(_: Path) -> Dataset:
  vectors = job_inputs.vectors()
  return _batches(Dataset.from_tensor_slices(vectors).shuffle(len(vectors)))


def jpeg(data: Path) -> Dataset:
  def load(path: tf.Tensor) -> tf.Tensor:
    image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
    return _normalized(tf.image.resize(image, [job_inputs.JPEG_SIDE] * 2))

  paths = Dataset.from_tensor_slices(job_inputs.jpeg_paths(data))
  return _batches(paths.map(load), job_inputs.JPEG_BATCH)


def small_records(data: Path) -> Dataset:
  records = tf.data.TFRecordDataset(data / "small")
  return _batches(records, job_inputs.SMALL_RECORD_BATCH)


def large_records(data: Path) -> Dataset:
  return tf.data.experimental.vectorize(tf.data.TFRecordDataset(data / "large"))


def gzip_records(data: Path) -> Dataset:
  path = data / "job_clicks.tfrecord.gz"
  return _batches(tf.data.TFRecordDataset(path, "GZIP"))
