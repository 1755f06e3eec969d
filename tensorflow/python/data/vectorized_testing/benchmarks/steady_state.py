# SPDX-License-Identifier: Apache-2.0
"""Times a long pipeline once its buffers and stock's autotuner have settled."""

from collections.abc import Callable, Iterator
import functools
import itertools
import time
from typing import Any

import tensorflow as tf

from . import workload

_SETTLING_SECONDS = 0.6
# Batches come in bursts, which a short span would take for speed.
_TIMED_SECONDS = 2.5
_COMPARED_BATCHES = 2


def _seconds_a_batch(
    iterator: Iterator[Any], seconds: float, step_seconds: float
) -> workload.Seconds:
  batches, start = 0, time.perf_counter()
  while (elapsed := time.perf_counter() - start) < seconds:
    next(iterator)
    batches += 1
    if step_seconds:
      time.sleep(step_seconds)
  return workload.Seconds(elapsed / batches)


def _sample(dataset: tf.data.Dataset, step_seconds: float) -> workload.Seconds:
  # No iterator outlives its sample, to work while another program is timed.
  iterator = iter(dataset)
  next(iterator)
  _seconds_a_batch(iterator, _SETTLING_SECONDS, step_seconds)
  return _seconds_a_batch(iterator, _TIMED_SECONDS, step_seconds)


def timer(
    dataset: tf.data.Dataset, step_seconds: float = 0
) -> Callable[[], Any]:
  """Returns a program's function.

  Args:
    dataset: It must not end within a sample.
    step_seconds: How long the consumer is busy with each batch.

  Returns:
    A function that first gives some batches, to compare with the baseline's,
    and from then on the `Seconds` that a batch takes.
  """

  def results() -> Iterator[Any]:
    yield list(itertools.islice(dataset, _COMPARED_BATCHES))
    while True:
      yield _sample(dataset, step_seconds)

  return functools.partial(next, results())
