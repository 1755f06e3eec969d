# SPDX-License-Identifier: Apache-2.0
"""Workloads for pipelines as people write them, under `vectorize`."""

import functools
from typing import Any

from . import real_programs
from . import workload

Same = workload.Same

_PIPELINES = real_programs.PIPELINES
_FLOOR = 0.95
_FLOORS = {
    "generator": 3.0,
    "imagenet": 1.5,
    "detection": 1.5,
    "keras_image_directory": 2.0,
}
# By hand, these call Python once for a batch, which is another function.
_IN_PYTHON = ("generator", "py_function")
_BATCHED_BY_HAND = [
    name
    for name, pipeline in _PIPELINES.items()
    if pipeline.by_hand and name not in _IN_PYTHON
]
_ROUNDING = 1e-6


def _program(prepare: Any, *args: Any) -> workload.Program:
  return workload.Program(functools.partial(prepare, *args))


@functools.cache
def _epoch(prepare: Any, name: str) -> workload.Program:
  return workload.Program(functools.partial(prepare, name), times_iter=False)


def _to_written(name: str) -> workload.Workload:
  return workload.Workload(
      name,
      _PIPELINES[name].title,
      "as written on stock",
      _epoch(real_programs.vectorized, name),
      _epoch(real_programs.written, name).on_stock(),
      _FLOORS.get(name, _FLOOR),
      Same.ELEMENTS if _PIPELINES[name].deterministic else Same.SHAPES,
  )


def _to_hand(name: str) -> workload.Workload:
  likeness = _PIPELINES[name].likeness
  return workload.Workload(
      f"{name}_to_hand",
      _PIPELINES[name].title,
      "batched by hand on stock",
      _epoch(real_programs.vectorized, name),
      _epoch(real_programs.by_hand, name).on_stock(),
      1.0,
      Same.SHAPES if likeness is likeness.SHAPES else Same.ELEMENTS,
      _ROUNDING if likeness is likeness.ROUNDED else 0.0,
      beside=name,
  )


def _fit(name: str) -> workload.Workload:
  return workload.Workload(
      f"fit_{name}",
      f"an epoch of a small model on `{name}`, under `TF_DATA_VECTORIZE=1`",
      "the same on stock",
      _program(real_programs.fit, name, True),
      _program(real_programs.fit, name, False).on_stock(),
  )


TABLES = [
    workload.Table(
        "real",
        "Real pipelines under `vectorize`",
        [*map(_to_written, _PIPELINES), *map(_to_hand, _BATCHED_BY_HAND)],
        mean_floor=14,
    ),
    workload.Table(
        "fit", "Keras `fit`", [_fit(name) for name in real_programs.MODELS]
    ),
]
