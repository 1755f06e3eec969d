# SPDX-License-Identifier: Apache-2.0
"""Workloads for what it gains to follow each kind of the report's advice."""

from collections.abc import Callable, Iterator
import functools
import pathlib
import time
from typing import TypeAlias

import numpy as np
import tensorflow as tf

from . import real_programs
from . import workload

Dataset: TypeAlias = tf.data.Dataset
Same: TypeAlias = workload.Same
# Takes whether to follow the advice, and the data directory.
Build: TypeAlias = Callable[[bool, pathlib.Path], Dataset]

_BATCH = 64
_FILES = 8
_READ_MS = 10


def _files(follow: bool, data: pathlib.Path) -> Dataset:
  urls = [real_programs.slow_url(data / "advice_records", _READ_MS)] * _FILES
  return tf.data.TFRecordDataset(
      urls, num_parallel_reads=_FILES if follow else None
  ).batch(_BATCH)


def _fetch(key: np.int64) -> np.int64:
  time.sleep(0.002)
  return key


def _requests(follow: bool, _: pathlib.Path) -> Dataset:
  return (
      Dataset.range(128)
      .map(
          lambda key: tf.numpy_function(_fetch, [key], tf.int64),
          num_parallel_calls=32 if follow else tf.data.AUTOTUNE,
          use_unbounded_threadpool=follow,
      )
      .batch(_BATCH)
  )


def _generator(follow: bool, _: pathlib.Path) -> Dataset:
  rows = np.arange(2048 * 8, dtype=np.float32).reshape(-1, 8)
  elements = rows.reshape(-1, _BATCH, 8) if follow else rows

  def generate() -> Iterator[np.ndarray]:
    yield from elements

  spec = tf.TensorSpec(elements.shape[1:])
  dataset = Dataset.from_generator(generate, output_signature=spec)
  return (dataset.unbatch() if follow else dataset).batch(_BATCH)


def _square_in_python(x: tf.Tensor) -> tf.Tensor:
  return tf.numpy_function(np.square, [x], tf.int64)


def _python(follow: bool, _: pathlib.Path) -> Dataset:
  square = tf.square if follow else _square_in_python
  return Dataset.range(4096).map(square).batch(_BATCH)


def _python_on_batches(follow: bool, _: pathlib.Path) -> Dataset:
  rows = Dataset.range(4096)
  if follow:
    return rows.batch(_BATCH).map(_square_in_python)
  return rows.map(_square_in_python).batch(_BATCH)


def _jpegs(height: int, width: int) -> Dataset:
  coarse = np.random.default_rng(0).integers(256, size=(48, 64, 3))
  pixels = tf.cast(tf.image.resize(coarse, [height, width]), tf.uint8)
  return Dataset.from_tensor_slices([tf.io.encode_jpeg(pixels)] * _BATCH)


def _thumbnails(follow: bool, _: pathlib.Path) -> Dataset:
  def prepare(contents: tf.Tensor) -> tf.Tensor:
    image = tf.io.decode_jpeg(contents, 3, ratio=4 if follow else 1)
    return tf.image.resize(image, [96, 128])

  return _jpegs(768, 1024).map(prepare, tf.data.AUTOTUNE).batch(16)


def _epochs(follow: bool, _: pathlib.Path) -> Dataset:
  images = _jpegs(256, 256).map(tf.io.decode_jpeg, tf.data.AUTOTUNE)
  return (images.cache() if follow else images).batch(16)


def _synchronous(follow: bool, _: pathlib.Path) -> Dataset:
  rows = Dataset.range(16384).map(tf.square, synchronous=not follow)
  return rows.shuffle(1024, seed=0).batch(_BATCH)


def _small_rows(follow: bool, _: pathlib.Path) -> Dataset:
  dataset = Dataset.range(16384).map(tf.square).batch(_BATCH)
  return tf.data.experimental.vectorize(dataset) if follow else dataset


def _prepare(
    build: Build, advice: str, follow: bool, data: pathlib.Path
) -> Dataset:
  """Returns a pipeline, which must get `advice` unless it has followed it."""
  dataset = build(follow, data)
  report = tf.data.experimental.explain_vectorization(dataset, measure=10**6)
  if (advice in report.bottleneck.advice) == follow:
    raise AssertionError(
        f"Expected {advice!r} only before it is followed, got:\n{report}"
    )
  return tf.data.experimental.vectorize(dataset)


def _row(
    name: str,
    title: str,
    against: str,
    prepare: Callable[..., Dataset],
    same: Same = Same.ELEMENTS,
) -> workload.Workload:
  after, before = (
      workload.Program(functools.partial(prepare, follow))
      for follow in (True, False)
  )
  return workload.Workload(
      f"advice_{name}", title, against, after, before, 1.2, same
  )


def _given(advice: str, build: Build) -> Callable[..., Dataset]:
  return functools.partial(_prepare, build, advice)


def _write(data: pathlib.Path) -> None:
  with tf.io.TFRecordWriter(str(data / "advice_records")) as writer:
    for _ in range(_BATCH):
      writer.write(bytes(100))


TABLES = [
    workload.Table(
        "advice",
        "Following the report's advice",
        [
            _row(
                "vectorize",
                "`vectorize` on small rows",
                "as written",
                _small_rows,
            ),
            _row(
                "obstacle",
                "a `map` of small rows",
                "with `synchronous=True`",
                _given("Let it be vectorized", _synchronous),
            ),
            _row(
                "ops",
                "`tf.square`",
                "`np.square` in a `numpy_function`",
                _given("Use TensorFlow ops", _python),
            ),
            _row(
                "python_batches",
                "that `numpy_function` after `batch`",
                "before it",
                _given("once for each batch", _python_on_batches),
            ),
            _row(
                "generator",
                "a generator of batches, and `unbatch`",
                "a generator of rows",
                _given("Yield whole batches", _generator),
            ),
            _row(
                "calls",
                "Python that waits 2 ms, with 32 calls on unbounded threads",
                "under `AUTOTUNE`",
                _given("many calls wait at once", _requests),
            ),
            _row(
                "files",
                "8 files whose reads wait 10 ms, with `num_parallel_reads=8`",
                "one at a time",
                _given("Read several at once", _files),
            ),
            _row(
                "ratio",
                "JPEGs of 1,024 by 768 for a resize to 128 by 96, at `ratio=4`",
                "decoded whole",
                _given("`ratio=4`", _thumbnails),
                same=Same.SHAPES,
            ),
            _row(
                "cache",
                "a later epoch of decoded JPEGs, from a `cache`",
                "decoded again",
                _given("`cache()`", _epochs),
            ),
        ],
        _write,
        most_samples=5,
    )
]
