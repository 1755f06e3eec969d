# SPDX-License-Identifier: Apache-2.0
"""Compares seeded random pipelines with themselves under `vectorize`.

  ci/dev.py run path/to/random_pipelines.py --first 0 --count 20000
"""

import argparse
import collections
from collections.abc import Callable, Sequence
import functools
import pathlib
import random
import sys
import tempfile
from typing import Any, TypeAlias

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import random_recipes

Dataset: TypeAlias = tf.data.Dataset
Build = Callable[[], Dataset]

_MAX_OUTCOMES = 70
_EPOCH_ENDS = "the end of an epoch"
# How often stock must repeat an outcome before a difference from it counts.
_CONFIRMATIONS = 4


def _vectorized(dataset: Dataset) -> Dataset:
  return tf.data.experimental.vectorize(dataset, exact=True)


def _epochs(count: int, build: Build) -> list[Any]:
  """Returns a dataset's properties, and the outcomes of some epochs."""
  dataset = build()
  seen = [dataset.element_spec, int(dataset.cardinality())]
  for _ in range(count):
    epoch = iterations.record(dataset, _MAX_OUTCOMES)
    seen += [*epoch, _EPOCH_ENDS]
    if len(epoch) == _MAX_OUTCOMES:  # Its state depends on prefetching.
      break
  return seen


def _resumed(stops: Sequence[int], build: Build) -> list[Any]:
  """Returns an epoch's outcomes, with a new iterator after each of `stops`."""
  dataset = build()
  iterator, seen = iter(dataset), []
  for stop in stops:
    seen += iterations.record(iterator, stop - len(seen))
    try:
      state = iterator._serialize_to_tensors()
      if (fresh := build()) is not dataset:
        iterator = iter(fresh)
      # This makes a new iterator behind the handle.
      iterator._restore_from_tensors(state)
    except tf.errors.OpError as error:
      return [*seen, outcomes.Error("in a checkpoint", error.message)]
  return seen + iterations.record(iterator, _MAX_OUTCOMES - len(seen))


def check(
    seed: int,
    directory: pathlib.Path,
    transform: Callable[[Dataset], Dataset] = _vectorized,
) -> list[str]:
  """Checks that `vectorize` changes no bit of the pipeline of `seed`.

  Args:
    seed: Chooses the pipeline.
    directory: Where files are kept from one call to the next.
    transform: What to try in place of `vectorize`.

  Returns:
    What was compared, and what was not because stock itself falls short.

  Raises:
    AssertionError: If the pipeline changes. The message shows it.
  """
  chain = random_recipes.pipeline(seed, directory)
  # A dataset without state serves for any number of iterators.
  reused: Any = (lambda build: build) if chain.has_state else functools.cache
  written = reused(chain.builder())
  changed = reused(lambda: transform(written()))

  def compare(what: str, expected: list[Any], run: Any, at: str = "") -> str:
    try:
      iterations.assert_same(expected, run(changed))
    except (AssertionError, tf.errors.OpError) as error:
      if any(run(written) != expected for _ in range(_CONFIRMATIONS)):
        return f"{what}: not on stock"
      raise AssertionError(
          f"Seed {seed}: {what}{at} of\n  {chain}\n{error}"
      ) from error
    return f"{what}: the same"

  # Without state, the run with checkpoints is the second epoch.
  epochs = functools.partial(_epochs, 2 if chain.has_state else 1)
  expected = epochs(written)
  verdicts = [compare("epochs", expected, epochs)]
  if not chain.has_effects:
    first = expected[2 : expected.index(_EPOCH_ENDS)]
    stops = sorted(random.Random(seed).choices(range(len(first) + 1), k=2))
    what = f"{'symbolic' if chain.symbolic else 'explicit'} checkpoints"
    resumed = functools.partial(_resumed, stops)
    verdicts.append(compare(what, first, resumed, f" at {stops}"))
  return verdicts


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
  parser.add_argument("--first", type=int, default=0, help="the first seed")
  parser.add_argument("--count", type=int, default=1000, help="how many seeds")
  parser.add_argument(
      "--as-written",
      action="store_true",
      help="leave out `vectorize`, to see whether stock is deterministic",
  )
  arguments = parser.parse_args()
  transform = (lambda dataset: dataset) if arguments.as_written else _vectorized
  seeds = range(arguments.first, arguments.first + arguments.count)
  verdicts: collections.Counter[str] = collections.Counter()
  failures = 0
  with tempfile.TemporaryDirectory() as directory:
    for seed in seeds:
      try:
        verdicts.update(check(seed, pathlib.Path(directory), transform))
      except AssertionError as error:
        failures += 1
        print(error, flush=True)
  for verdict, count in sorted(verdicts.items()):
    print(f"{count:>7} {verdict}")
  print(f"Seeds {seeds.start} to {seeds.stop - 1}: {failures} differ.")
  sys.exit(failures > 0)


if __name__ == "__main__":
  main()
