# SPDX-License-Identifier: Apache-2.0
"""Workloads for pipelines in the shapes that libraries give them."""

from collections.abc import Callable
import functools
from typing import Any

from . import library_programs
from . import workload

Same = workload.Same

_PIPELINES = library_programs.PIPELINES
# The rows whose floor is not their table's.
_FLOORS = {
    "episode_transitions": 25.0,
    "keras_timeseries": 30.0,
    "named_windows": 10.0,
    "load_saved": 10.0,
    "rand_augment": 2.5,
    "anchor_targets": 2.5,
    "keras_random_layers": 4.0,
}


def _program(prepare: Callable[..., Any], name: str) -> workload.Program:
  return workload.Program(functools.partial(prepare, name), times_iter=False)


def _to_written(name: str, floor: float) -> workload.Workload:
  return workload.Workload(
      name,
      _PIPELINES[name].title,
      "as written on stock",
      _program(library_programs.vectorized, name),
      _program(library_programs.written, name).on_stock(),
      _FLOORS.get(name, floor),
      Same.ELEMENTS if _PIPELINES[name].deterministic else Same.SHAPES,
  )


_SHUFFLE_ORDER = workload.Workload(
    "shuffle_wide_rows",
    _PIPELINES["shuffle_wide_rows"].title,
    f"{_PIPELINES['shuffle_narrow_rows'].title}, under `vectorize` too",
    _program(library_programs.vectorized, "shuffle_wide_rows"),
    _program(library_programs.vectorized, "shuffle_narrow_rows"),
    floor=0.5,
)

TABLES = [
    workload.Table(
        "libraries",
        "Libraries' text, table and graph pipelines",
        [_to_written(name, 2.5) for name in library_programs.TEXT_AND_TABLES],
        mean_floor=8,
    ),
    workload.Table(
        "nested_and_stored",
        "Nested datasets and stored rows",
        [
            *(_to_written(n, 0.9) for n in library_programs.NESTED_AND_STORED),
            _SHUFFLE_ORDER,
        ],
    ),
    workload.Table(
        "media",
        "Libraries' image, audio and video pipelines",
        [_to_written(name, 1.5) for name in library_programs.MEDIA],
        mean_floor=3.5,
    ),
]
