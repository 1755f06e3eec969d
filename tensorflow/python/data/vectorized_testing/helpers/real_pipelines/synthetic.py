# SPDX-License-Identifier: Apache-2.0
"""Seeded stand-ins for photographs, sentences and record files."""

from collections.abc import Callable, Iterable, Sequence
import contextlib
import pathlib
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  description,
)

Random: TypeAlias = np.random.Generator

WORDS = [f"t{n}" for n in range(5000)]
_SHARDS = 4


def seeded() -> Random:
  return np.random.default_rng(0)


def feature(values: Any) -> tf.train.Feature:
  """Returns the feature of a number, a string, or an array or list of them."""
  flat = np.ravel(np.array(values, object)).tolist()
  if isinstance(flat[0], bytes):
    return tf.train.Feature(bytes_list={"value": flat})
  if isinstance(flat[0], float):
    return tf.train.Feature(float_list={"value": flat})
  return tf.train.Feature(int64_list={"value": map(int, flat)})


def example(**columns: Any) -> bytes:
  features = {name: feature(values) for name, values in columns.items()}
  proto = tf.train.Example(features={"feature": features})
  return proto.SerializeToString(deterministic=True)


def write_shards(
    folder: pathlib.Path, records: Iterable[bytes], compression: str = ""
) -> None:
  """Deals `records` out to four TFRecord files."""
  with contextlib.ExitStack() as stack:
    writers = [
        stack.enter_context(tf.io.TFRecordWriter(f"{folder}/{i}", compression))
        for i in range(_SHARDS)
    ]
    for i, record in enumerate(records):
      writers[i % _SHARDS].write(record)


def shards(
    data: description.Data,
    name: str,
    count: int,
    record: Callable[[Random], bytes],
    compression: str = "",
) -> list[str]:
  """Returns four TFRecord files that hold `count` records between them."""

  def write(folder: pathlib.Path, rng: Random) -> None:
    write_shards(folder, (record(rng) for _ in range(count)), compression)

  return files(data.folder(name, write))


def parsed(records: tf.Tensor, features: Any) -> dict[str, Any]:
  """Parses one Example or a batch of them, each with the usual call."""
  if records.shape.rank:
    return tf.io.parse_example(records, features)
  return tf.io.parse_single_example(records, features)


def files(folder: pathlib.Path) -> list[str]:
  return sorted(map(str, folder.iterdir()))


def jpegs(
    rng: Random, count: int, heights: range, widths: range
) -> Sequence[bytes]:
  """Returns JPEGs of flat patches with grain. At most 32 of them differ."""
  distinct = []
  for _ in range(min(count, 32)):
    size = rng.choice(heights), rng.choice(widths)
    patches = rng.integers(236, size=(size[0] // 16, size[1] // 16, 3))
    pixels = tf.image.resize(patches, size, "nearest").numpy()
    pixels = pixels + rng.integers(20, size=pixels.shape)
    distinct.append(tf.io.encode_jpeg(pixels.astype("u1"), quality=85).numpy())
  return [distinct[i % len(distinct)] for i in range(count)]


def sentence(rng: Random, lengths: range) -> str:
  """Returns words whose frequencies follow Zipf's law."""
  ranks = rng.zipf(1.3, rng.choice(lengths)) % len(WORDS)
  return f"{' '.join(WORDS[rank] for rank in ranks)}.".capitalize()


def vocabulary(keys: Sequence[str]) -> tf.lookup.StaticVocabularyTable:
  ids = np.arange(len(keys))
  initializer = tf.lookup.KeyValueTensorInitializer(keys, ids)
  return tf.lookup.StaticVocabularyTable(initializer, 1)
