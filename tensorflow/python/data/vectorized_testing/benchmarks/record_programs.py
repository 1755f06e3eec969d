# SPDX-License-Identifier: Apache-2.0
"""Programs that read and decode the files of `record_data`."""

from collections.abc import Callable
import functools
import pathlib
from typing import Any

import numpy as np
import tensorflow as tf

from . import record_data

# How often one graph parses a batch, so that calling it is a small part.
PARSES = {"pixels": 10, "clicks": 100}

_PIXEL_LIST = {
    "image": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True)
}
_FEATURES = {"pixels": _PIXEL_LIST, "clicks": record_data.CLICK_FEATURES}


def read(name: str, batch: int | None, data: pathlib.Path) -> tf.data.Dataset:
  records = tf.data.TFRecordDataset(str(data / name))
  return records.batch(batch) if batch else records


def plain_read(name: str, data: pathlib.Path) -> Callable[[], int]:
  """Reads a file into one small buffer, and checks nothing."""
  buffer = bytearray(256 << 10)

  def read_file() -> int:
    with open(data / name, "rb", buffering=0) as file:
      return sum(iter(lambda: file.readinto(buffer), 0))

  return read_file


def _all_records(name: str, data: pathlib.Path) -> tf.Tensor:
  return tf.stack(list(read(name, None, data)))


def parse(name: str, data: pathlib.Path) -> Callable[[], Any]:
  """Parses a file's records as one batch, `PARSES[name]` times in a graph."""

  @tf.function
  def parse_repeatedly(records: tf.Tensor) -> dict[str, tf.Tensor]:
    parsed = tf.io.parse_example(records, _FEATURES[name])
    for _ in tf.range(PARSES[name] - 1):
      tf.autograph.experimental.set_loop_options(parallel_iterations=1)
      parsed = tf.io.parse_example(records, _FEATURES[name])
    return parsed

  return functools.partial(parse_repeatedly, _all_records(name, data))


def plain_copy(
    name: str, decoded: bool, data: pathlib.Path
) -> Callable[[], np.ndarray]:
  """Copies what `parse` reads, or what it writes, as often as it does."""
  records = _all_records(name, data)
  if decoded:
    source = tf.io.parse_example(records, _FEATURES[name])["image"].numpy()
  else:
    source = np.frombuffer(b"".join(records.numpy()), np.uint8)
  target = np.empty_like(source)

  def copy() -> np.ndarray:
    for _ in range(PARSES[name]):
      np.copyto(target, source)
    return target

  return copy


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


def images(
    encoding: str, parallel: bool, data: pathlib.Path
) -> tf.data.Dataset:
  """Batches of images, from a TFRecord file or, for `png_files`, by name."""
  if encoding == "png_files":
    source = tf.data.TextLineDataset(str(data / "png_names"))
  else:
    source = read(encoding, None, data)

  def load(element: tf.Tensor) -> tf.Tensor:
    if encoding == "png_files":
      image = tf.io.decode_png(tf.io.read_file(element))
    else:
      image = _decode(encoding, element)
    return tf.reshape(image, record_data.IMAGE_SHAPE)

  calls = tf.data.AUTOTUNE if parallel else None
  return source.map(load, num_parallel_calls=calls).batch(8)
