# SPDX-License-Identifier: Apache-2.0
"""Seeded images and records for the reading workloads."""

from collections.abc import Callable, Iterable, Mapping
import functools
import pathlib

import numpy as np
import tensorflow as tf

IMAGE_SHAPE = (406, 528)
IMAGE_COUNT = 192

# Half are single ids; the rest are counters, short lists and short strings.
CLICK_FEATURES = {
    **{f"id_{i}": tf.io.FixedLenFeature([], tf.int64) for i in range(20)},
    **{f"count_{i}": tf.io.FixedLenFeature([], tf.float32) for i in range(10)},
    **{f"recent_{i}": tf.io.FixedLenFeature([4], tf.int64) for i in range(5)},
    **{f"tag_{i}": tf.io.FixedLenFeature([], tf.string) for i in range(5)},
}


def example(features: Mapping[str, np.ndarray | np.generic | bytes]) -> bytes:
  proto = tf.train.Example()
  for key, value in features.items():
    feature = proto.features.feature[key]
    if isinstance(value, bytes):
      feature.bytes_list.value.append(value)
    elif value.dtype.kind == "f":
      feature.float_list.value.extend(value.ravel().tolist())
    else:
      feature.int64_list.value.extend(value.ravel().tolist())
  return proto.SerializeToString(deterministic=True)


@functools.cache
def _image(index: int) -> np.ndarray:
  """Returns a grey image that is, like a photograph, smooth with some grain."""
  rng = np.random.default_rng(index)
  coarse = rng.uniform(0, 255, (16, 20, 1))
  smooth = tf.image.resize(coarse, IMAGE_SHAPE).numpy()[..., 0]
  return np.clip(smooth + rng.normal(0, 6, IMAGE_SHAPE), 0, 255).astype("u1")


@functools.cache
def _png(index: int) -> bytes:
  return tf.io.encode_png(_image(index)[..., None]).numpy()


_ENCODINGS: dict[str, Callable[[int], np.ndarray | bytes]] = {
    "int64_list": _image,
    "raw_bytes": lambda i: _image(i).tobytes(),
    "serialized_tensor": lambda i: tf.io.serialize_tensor(_image(i)).numpy(),
    "png": _png,
}


def _images(encoding: str) -> list[bytes]:
  encode = _ENCODINGS[encoding]
  return [example({"image": encode(i)}) for i in range(IMAGE_COUNT)]


def _pixels() -> list[bytes]:
  return [example({"image": _image(i)}) for i in range(8)]


def _clicks() -> list[bytes]:
  rng = np.random.default_rng(0)

  def value(feature: tf.io.FixedLenFeature) -> np.ndarray | bytes:
    if feature.dtype == tf.string:
      return b"%08x" % int(rng.integers(1 << 32))
    if feature.dtype == tf.float32:
      return rng.random(feature.shape)
    return rng.integers(1 << 20, size=feature.shape)

  return [
      example({key: value(feature) for key, feature in CLICK_FEATURES.items()})
      for _ in range(256)
  ]


def _random_bytes(count: int, size: int) -> list[bytes]:
  content = np.random.default_rng(0).bytes(count * size)
  return [content[i : i + size] for i in range(0, len(content), size)]


RECORDS: dict[str, Callable[[], list[bytes]]] = {
    "large": functools.partial(_random_bytes, 500, 300_000),
    "small": functools.partial(_random_bytes, 500_000, 100),
    "pixels": _pixels,
    "clicks": _clicks,
    **{name: functools.partial(_images, name) for name in _ENCODINGS},
}


def write_records(names: Iterable[str], data: pathlib.Path) -> None:
  """Writes each of the `RECORDS` named to a TFRecord file of that name."""
  for name in names:
    if not (data / name).exists():
      with tf.io.TFRecordWriter(str(data / name)) as writer:
        for record in RECORDS[name]():
          writer.write(record)
