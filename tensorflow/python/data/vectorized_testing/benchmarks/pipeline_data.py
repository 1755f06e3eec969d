# SPDX-License-Identifier: Apache-2.0
"""Seeded files for the pipelines that `vectorize` is measured on."""

from collections.abc import Callable, Iterable
import pathlib

import numpy as np
import tensorflow as tf

from . import record_data

Random = np.random.Generator

CIFAR_RECORD_BYTES = 1 + 3 * 32 * 32
VOCABULARY = [f"word{i}" for i in range(1000)]


def _labelled_tensor(rng: Random) -> bytes:
  values = tf.io.serialize_tensor(rng.random((8, 16), np.float32))
  return record_data.example({"x": values.numpy(), "y": rng.integers(10)})


def _jpeg(rng: Random) -> bytes:
  height, width = rng.integers(48, 80, size=2)
  pixels = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
  image = tf.io.encode_jpeg(pixels).numpy()
  return record_data.example({"image": image, "y": rng.integers(10)})


def _history(rng: Random) -> bytes:
  items = rng.integers(1, 9999, size=rng.integers(1, 30))
  dwell = rng.random(rng.integers(1, 9))
  return record_data.example({"items": items, "dwell": dwell})


def _click(rng: Random) -> bytes:
  user = b"u%d" % rng.integers(1 << 40)
  label = np.int64(rng.random() < 0.1)
  return record_data.example({"user": user, "x": rng.random(16), "y": label})


def criteo_line(rng: Random) -> str:
  """Returns a label, 13 counts of which some are missing, and 26 ids."""
  counts = [str(n) if n % 9 else "" for n in rng.integers(5000, size=13)]
  ids = [f"{n:08x}" for n in rng.integers(1 << 30, size=26)]
  return "\t".join([str(rng.integers(2)), *counts, *ids])


def sentence(rng: Random) -> str:
  """Returns up to 39 words, of which a sixth are not in the vocabulary."""
  numbers = rng.integers(1200, size=rng.integers(1, 40))
  return " ".join(f"Word{n}" if n % 7 else f"Word{n}," for n in numbers)


def drawn(count: int, draw: Callable[[Random], object]) -> Iterable:
  rng = np.random.default_rng(0)
  return (draw(rng) for _ in range(count))


def write(data: pathlib.Path) -> None:
  """Writes the files of every pipeline into the directory `data`."""
  for name, count, record in [
      ("tensors", 20_000, _labelled_tensor),
      ("jpegs", 3_000, _jpeg),
      ("histories", 15_000, _history),
      ("impressions", 20_000, _click),
  ]:
    with tf.io.TFRecordWriter(str(data / f"{name}.tfrecord")) as writer:
      for each in drawn(count, record):
        writer.write(each)
  for name, count, line in [
      ("criteo", 15_000, criteo_line),
      ("sentences", 10_000, sentence),
  ]:
    (data / f"{name}.txt").write_text("\n".join([*drawn(count, line), ""]))
  images = np.random.default_rng(0).bytes(8_000 * CIFAR_RECORD_BYTES)
  (data / "cifar.bin").write_bytes(images)
