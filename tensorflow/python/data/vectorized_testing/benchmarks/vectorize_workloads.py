# SPDX-License-Identifier: Apache-2.0
"""Workloads for `tf.data.experimental.vectorize`."""

from collections.abc import Callable
import functools
import pathlib

import tensorflow as tf

from . import pipeline_data
from . import pipeline_programs
from . import workload

Pipeline = Callable[[pathlib.Path], tf.data.Dataset]

_TITLES = {
    "odd_numbers": "`range(200_000).filter(odd).batch(256)`",
    "small_tensors": "100,000 serialized 5×5 tensors, `map(parse).batch(1024)`",
    "serialized_tensor": "Examples that hold a serialized 8×16 tensor",
    "criteo_csv": "40 columns of text: decode, `log` and hash",
    "cifar_binary": "binary 32×32 images: transpose and standardize",
    "mnist_slices": "shuffled 28×28 images in memory: scale, `one_hot`",
    "rebalance_filter": "Examples: parse, drop most negatives, project",
    "jpeg_resize": "Examples that hold a JPEG: decode and resize",
    "text_tokens": "sentences: clean, split, look up and pad",
    "varlen_history": "Examples with lists of varying length, `padded_batch`",
    "varlen_bytes": "lines of varying length as bytes, `padded_batch`",
}
_TWINNED = (
    "serialized_tensor",
    "criteo_csv",
    "cifar_binary",
    "mnist_slices",
    "rebalance_filter",
)
_PER_ROW = ("jpeg_resize", "text_tokens", "varlen_history", "varlen_bytes")
# Stock rounds differently on a batch than on its rows.
_TOLERANCE = 1e-5


def _vectorized(pipeline: Pipeline, data: pathlib.Path) -> tf.data.Dataset:
  return tf.data.experimental.vectorize(pipeline(data))


@functools.cache
def _program(name: str) -> workload.Program:
  pipeline = getattr(pipeline_programs, name)
  return workload.Program(functools.partial(_vectorized, pipeline))


def _row(name: str, floor: float | None, by_hand: bool) -> workload.Workload:
  baseline = f"{name}_by_hand" if by_hand else name
  return workload.Workload(
      f"{name}_to_hand" if by_hand else name,
      _TITLES[name],
      "batched by hand on stock" if by_hand else "the same on stock",
      _program(name),
      workload.Program(getattr(pipeline_programs, baseline), workload.STOCK),
      floor,
      tolerance=_TOLERANCE if by_hand else 0.0,
  )


TABLES = [
    workload.Table(
        "vectorize",
        "Pipelines written per element, under `vectorize`",
        [
            _row("odd_numbers", 100, by_hand=False),
            _row("small_tensors", 75, by_hand=False),
            *(_row(name, None, by_hand=False) for name in _TWINNED),
            *(_row(name, 0.9, by_hand=False) for name in _PER_ROW),
        ],
        pipeline_data.write,
    ),
    workload.Table(
        "vectorize_by_hand",
        "`vectorize` against batching by hand",
        [_row(name, 0.9, by_hand=True) for name in _TWINNED],
        pipeline_data.write,
        mean_floor=1.5,
    ),
]
