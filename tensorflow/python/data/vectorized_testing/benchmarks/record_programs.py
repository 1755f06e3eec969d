# SPDX-License-Identifier: Apache-2.0
"""Programs that read and decode the files of `record_data`."""

from collections.abc import Callable
import functools
import pathlib
from typing import Any

import tensorflow as tf

from . import record_data

# How often one graph parses a batch, so that calling it is a small part.
_PARSES = {"pixels": 10, "clicks": 100}

_PIXEL_LIST = {
    "image": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True)
}
_FEATURES = {"pixels": _PIXEL_LIST, "clicks": record_data.CLICK_FEATURES}


def read(name: str, batch: int | None, data: pathlib.Path) -> tf.data.Dataset:
  records = tf.data.TFRecordDataset(str(data / name))
  return records.batch(batch) if batch else records


def _all_records(name: str, data: pathlib.Path) -> tf.Tensor:
  return tf.stack(list(read(name, None, data)))


def parse(name: str, data: pathlib.Path) -> Callable[[], Any]:
  """Parses a file's records as one batch, `_PARSES[name]` times in a graph."""

  @tf.function
  def parse_repeatedly(records: tf.Tensor) -> dict[str, tf.Tensor]:
    parsed = tf.io.parse_example(records, _FEATURES[name])
    for _ in tf.range(_PARSES[name] - 1):
      tf.autograph.experimental.set_loop_options(parallel_iterations=1)
      parsed = tf.io.parse_example(records, _FEATURES[name])
    return parsed

  return functools.partial(parse_repeatedly, _all_records(name, data))


def _decode(encoding: str, record: tf.Tensor) -> tf.Tensor:
  """Returns the image that `record` holds in `encoding`."""
  if encoding == "int64_list":
    pixels = tf.io.parse_single_example(record, _PIXEL_LIST)["image"]
    return tf.cast(pixels, tf.uint8)
  features = {"image": tf.io.FixedLenFeature([], tf.string)}
  content = tf.io.parse_single_example(record, features)["image"]
  if encoding == "raw_bytes":
    return tf.io.decode_raw(content, tf.uint8)
  if encoding == "serialized_tensor":
    return tf.io.parse_tensor(content, tf.uint8)
  return tf.io.decode_png(content)


def images(encoding: str, data: pathlib.Path) -> tf.data.Dataset:
  def load(record: tf.Tensor) -> tf.Tensor:
    return tf.reshape(_decode(encoding, record), record_data.IMAGE_SHAPE)

  return read(encoding, None, data).map(load).batch(8)
