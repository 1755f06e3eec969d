# SPDX-License-Identifier: Apache-2.0
"""Workloads for the engine's serial work, and what measuring it costs."""

from collections.abc import Callable
import functools
import pathlib
from typing import Any

import tensorflow as tf

from . import real_programs
from . import workload

_PIPELINES = (
    "imagenet",
    "bert_records",
    "gzip_shards",
    "csv_shards",
    "text_shards",
    "cifar_random",
)
_EPOCHS = 4


def _processor_time(
    part: str, name: str, data: pathlib.Path
) -> Callable[[], workload.Seconds]:
  dataset = real_programs.written(name, data).repeat(_EPOCHS)

  def run() -> workload.Seconds:
    report = tf.data.experimental.explain_vectorization(dataset, measure=10**9)
    consumer = report.seconds - report.consumer_wait_seconds
    stages = sum(getattr(stage, part) for stage in report.stages)
    return workload.Seconds((consumer + stages) / _EPOCHS)

  return run


def _epoch(switch: str, name: str, data: pathlib.Path) -> Callable[[], int]:
  dataset = real_programs.vectorized(name, data)

  def run() -> int:
    with real_programs.switches.set_to(switch, "TF_DATA_VECTORIZE_REPORT"):
      return sum(1 for _ in dataset)

  return run


def _rows(
    kind: str,
    titles: tuple[str, str],
    prepares: tuple[Any, Any],
    floor: float,
    jpeg_floor: float | None = None,
) -> list[workload.Workload]:
  return [
      workload.Workload(
          f"{kind}_{name}",
          f"`{name}` {titles[0]}",
          titles[1],
          workload.Program(functools.partial(prepares[0], name)),
          workload.Program(functools.partial(prepares[1], name)),
          jpeg_floor if jpeg_floor and name == "imagenet" else floor,
          workload.Same.SHAPES,
      )
      for name in _PIPELINES
  ]


TABLES = [
    workload.Table(
        "serial",
        "Serial processor time against all of it",
        _rows(
            "serial",
            ("in its serial parts", "all its processor time"),
            (
                functools.partial(_processor_time, "serial_seconds"),
                functools.partial(_processor_time, "cpu_seconds"),
            ),
            floor=10,
            jpeg_floor=50,
        ),
    ),
    workload.Table(
        "measuring",
        "What measuring costs",
        _rows(
            "measuring",
            ("under `TF_DATA_VECTORIZE_REPORT=1`", "not measured"),
            (functools.partial(_epoch, "1"), functools.partial(_epoch, "0")),
            floor=0.9,
        ),
    ),
]
