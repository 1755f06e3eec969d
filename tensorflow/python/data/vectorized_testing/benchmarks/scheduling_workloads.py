# SPDX-License-Identifier: Apache-2.0
"""Workloads for what many open datasets cost, and what a checkpoint costs."""

from collections.abc import Callable
import functools
import itertools
import pathlib
import time
from typing import Any, TypeAlias

import tensorflow as tf

from . import steady_state
from . import workload

Dataset: TypeAlias = tf.data.Dataset

_BATCH = 256
_BATCHES_BEFORE_A_CHECKPOINT = 100
_SECONDS_TO_FILL_BUFFERS = 0.3


def _finished(dataset: Dataset, vectorize: bool) -> Dataset:
  return tf.data.experimental.vectorize(dataset) if vectorize else dataset


def _cycle(length: int, vectorize: bool, _: pathlib.Path) -> Callable[[], Any]:
  def inner(offset: tf.Tensor) -> Dataset:
    return Dataset.range(10**9).map(lambda x: x + offset)

  rows = Dataset.range(length).interleave(inner, length, 1, min(length, 64))
  return steady_state.timer(_finished(rows.batch(_BATCH), vectorize))


def _checkpoint(vectorize: bool, data: pathlib.Path) -> Callable[[], Any]:
  def words(path: tf.Tensor) -> Dataset:
    return tf.data.TextLineDataset(path).map(tf.strings.split)

  files = Dataset.from_tensor_slices([str(data / "checkpointed_text")] * 16)
  rows = files.interleave(words, 16, num_parallel_calls=tf.data.AUTOTUNE)
  dataset = _finished(rows.padded_batch(32).prefetch(2), vectorize)
  prefix = str(data / f"checkpoint_{vectorize}")

  def run() -> workload.Seconds:
    iterator = iter(dataset)
    list(itertools.islice(iterator, _BATCHES_BEFORE_A_CHECKPOINT))
    time.sleep(_SECONDS_TO_FILL_BUFFERS)
    checkpoint, start = tf.train.Checkpoint(it=iterator), time.perf_counter()
    checkpoint.write(prefix)
    return workload.Seconds(time.perf_counter() - start)

  return run


def _write(data: pathlib.Path) -> None:
  lines = ("word " * (1 + i % 9) + "\n" for i in range(100_000))
  (data / "checkpointed_text").write_text("".join(lines), "utf-8")


def _program(prepare: Callable[..., Any], *args: Any) -> workload.Program:
  return workload.Program(functools.partial(prepare, *args))


TABLES = [
    workload.Table(
        "open_datasets",
        "Many open datasets, in time a row",
        [
            workload.Workload(
                "cycle_2048",
                "a parallel `interleave` of 2,048 mapped datasets",
                "as written on stock",
                _program(_cycle, 2048, True),
                _program(_cycle, 2048, False).on_stock(),
                floor=5,
                rows=_BATCH,
            ),
            workload.Workload(
                "cycle_1024_to_16",
                "the same of 1,024",
                "of 16, under `vectorize`",
                _program(_cycle, 1024, True),
                _program(_cycle, 16, True),
                floor=0.5,
                same=workload.Same.SHAPES,
                rows=_BATCH,
            ),
        ],
        most_samples=1,
    ),
    workload.Table(
        "checkpoints",
        "Writing an explicit checkpoint",
        [
            workload.Workload(
                "checkpoint_words",
                "16 interleaved text files: `split` and `padded_batch`",
                "as written on stock",
                _program(_checkpoint, True),
                _program(_checkpoint, False).on_stock(),
                floor=0.5,
                same=workload.Same.SHAPES,
            )
        ],
        _write,
        most_samples=7,
    ),
]
