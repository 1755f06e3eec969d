# SPDX-License-Identifier: Apache-2.0
"""The values and files that random pipelines read."""

from collections.abc import Callable
import functools
import gzip
import itertools
import os
import pathlib
import tempfile
from typing import Any
import zlib

import numpy as np
import tensorflow as tf

from tensorflow.python.data.experimental.ops import global_shuffle_op

TEXTS = [
    *b"7|12|the cat  sat|Hello, World!| |-0|nan|1e-42|a,b,,c|\0".split(b"|"),
    *(text.encode() for text in ("", "Straße İ", "日本 語", "😀", "\ufeffq")),
    *(b"\xff\xfea\0", b"caf\xe9", b"\xe6\x97", b"\xed\xa0\x80 x"),
]
CSV_ENDS = [b',"a,""b"\n', b",\r\n", b',"two\nlines"\n', b",\xff\n"]
FLOATS = np.concatenate(
    [
        np.float32(np.arange(-19, 20) * 0.37),
        np.float32([-0.0, np.inf, -np.inf, 3e38, 1.2e-38]),
        # Denormals, and NaNs with payloads.
        np.uint32([1, 0x80400000, 0x7FC00000, 0xFFC00123]).view(np.float32),
    ]
)


def cycled(values: Any, n: tf.Tensor) -> tf.Tensor:
  return tf.gather(tf.constant(values), n % len(values))


def odd_texts(n: tf.Tensor) -> tf.Tensor:
  return cycled(TEXTS, n)


def odd_floats(n: tf.Tensor) -> tf.Tensor:
  return cycled(FLOATS, n)


def pictures(n: tf.Tensor) -> tf.Tensor:
  return cycled(np.random.RandomState(0).randint(0, 256, (9, 6, 7, 3), "B"), n)


@functools.cache
def weights() -> tf.Tensor:
  with tf.init_scope():
    return tf.reshape(tf.sin(tf.range(200.0)), [40, 5])


@functools.cache
def unchanged() -> tf.Variable:
  with tf.init_scope():
    return tf.Variable(3, dtype=tf.int64)


@functools.cache
def table() -> tf.lookup.StaticHashTable:
  with tf.init_scope():
    keys = ["", "the", *map(str, range(0, 56, 2))]
    values = tf.range(30, dtype=tf.int64) * 7
    initializer = tf.lookup.KeyValueTensorInitializer(keys, values)
    return tf.lookup.StaticHashTable(initializer, -1)


def columns(size: int) -> dict[str, Any]:
  n = np.arange(size) * 7 % 101
  text = tf.constant(n.astype(str).tolist(), tf.string)
  return {"n": n, "s": text, "v": np.stack([n, n % 5, n * n], 1)}


def globally_shuffled(dataset: Any, reshuffle: bool) -> Any:
  return global_shuffle_op._global_shuffle(dataset, 3, reshuffle)


@functools.cache
def example(n: int) -> bytes:
  """Returns an Example. Some lack features, and a few are damaged."""
  message = tf.train.Example()
  feature = message.features.feature
  feature["ids"].int64_list.value.extend(i * -(99**i) for i in range(n % 6))
  feature["words"].bytes_list.value.extend(TEXTS[n % 19 :][: n % 4])
  feature["five"].float_list.value.extend(FLOATS[n * 2 % 45 :][:5])
  if n % 7 != 6:
    feature["id"].int64_list.value.append(n)
    feature["text"].bytes_list.value.append(TEXTS[n % 19])
  serialized = message.SerializeToString(deterministic=True)
  return serialized[:-3] if n % 23 == 11 else serialized


def examples(n: tf.Tensor) -> tf.Tensor:
  return cycled([example(i) for i in range(23)], n)


@functools.cache
def sequence_example(n: int) -> bytes:
  message = tf.train.SequenceExample()
  lists = message.feature_lists.feature_list
  for i in range(n % 5 + (n < 15)):
    lists["reals"].feature.add().float_list.value.append(FLOATS[3 * n - i])
    lists["words"].feature.add().bytes_list.value.extend(TEXTS[n:][:i])
    lists["ids"].feature.add().int64_list.value.extend(range(n - i, n))
  return message.SerializeToString(deterministic=True)


def parsed(serialized: tf.Tensor, **features: Any) -> dict[str, Any]:
  return tf.io.parse_single_example(serialized, features)


def parsed_list(n: tf.Tensor, key: str, feature: Any) -> Any:
  serialized = cycled([sequence_example(i) for i in range(16)], n)
  _, lists = tf.io.parse_single_sequence_example(serialized, {}, {key: feature})
  return lists[key]


def folder() -> str:
  path = os.path.join(tempfile.gettempdir(), "histories")
  os.makedirs(path, exist_ok=True)
  return path


def written(kind: str, size: int, compression: str, cut: bool = False) -> str:
  """Returns a file of `size` rows, of which a few are odd."""
  path = pathlib.Path(folder(), f"{kind}_{size}{compression}{'_cut' * cut}")
  if path.exists():
    return str(path)
  rows = [b"%03d" % n if n % 41 != 40 else b"b\xe4d" for n in range(size)]
  if kind in ("records", "lines"):
    rows[5::6] = [TEXTS[n % len(TEXTS)] for n in range(size // 6)]
  if kind in ("records", "examples"):
    with tf.io.TFRecordWriter(str(path)) as writer:
      for n, row in enumerate(rows):
        writer.write(row if kind == "records" else example(n))
    content = path.read_bytes()
  else:
    ends = {
        "lines": [b"\n", b"\n", b"\r\n"],
        "csv": CSV_ENDS,
        "fixed": [b""],
    }[kind]
    content = b"".join(row + ends[n % len(ends)] for n, row in enumerate(rows))
  content = content[:-2] if cut else content
  if compression:
    content = (gzip if compression == "GZIP" else zlib).compress(content)
  path.write_bytes(content)
  return str(path)


def indexed(paths: list[str], buffer_size: int | None) -> tf.data.Dataset:
  """Reads records with indexes. Stock has none, and is told their number."""
  if not hasattr(tf.io, "index_tfrecord"):
    count = sum(len([*tf.compat.v1.io.tf_record_iterator(p)]) for p in paths)
    records = tf.data.TFRecordDataset(paths, buffer_size=buffer_size)
    return records.apply(tf.data.experimental.assert_cardinality(count))
  indexes = [f"{path}.idx" for path in paths]
  for path, index in zip(paths, indexes):
    if not os.path.exists(index):
      with tf.init_scope():
        tf.io.index_tfrecord(path, index)
  return tf.data.TFRecordDataset(paths, None, buffer_size, index_files=indexes)


def within_a_csv_row(path: str, byte: int) -> int:
  """Returns where a read of a CSV file from `written` is to fail.

  Stock loses the row in which a read fails. We give the error and then that
  row, which is what stock does if the read fails just before it.
  """
  is_within = os.path.exists(path) and byte < os.path.getsize(path)
  if hasattr(tf.data.experimental, "vectorize") or not is_within:
    return byte
  sizes = itertools.cycle(3 + len(end) for end in CSV_ENDS)
  starts = itertools.accumulate(sizes, initial=0)
  return max(itertools.takewhile(lambda start: start <= byte, starts))


def cached(size: int) -> tf.data.Dataset:
  """Returns the numbers of `columns`, from a cache whose file is complete."""
  path = os.path.join(folder(), f"cached_{size}")
  numbers = {key: columns(size)[key] for key in "nv"}
  if not os.path.exists(f"{path}.index"):
    with tf.init_scope():
      list(tf.data.Dataset.from_tensor_slices(numbers).cache(path))
  return tf.data.Dataset.from_tensor_slices(numbers).cache(path)


def skip_passes(names: str) -> None:
  os.environ["TF_DATA_VECTORIZE_SKIP_PASSES"] = names


def stored(make: Callable[[int], Any], size: int) -> str:
  """Returns the path of a saved dataset."""
  path = os.path.join(folder(), f"stored_{size}")
  if not os.path.exists(path):
    with tf.init_scope():
      tf.data.Dataset.from_tensor_slices(make(size)).save(path)
  return path
