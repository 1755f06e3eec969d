# SPDX-License-Identifier: Apache-2.0
"""Compares seeded random pipelines with themselves under `vectorize`.

  ci/dev.py run path/to/random_pipelines.py \
      --first 0 --count 20000
"""

import argparse
from collections.abc import Callable, Sequence
import functools
import pathlib
import random
import sys
import tempfile
from typing import Any, TypeAlias
from unittest import mock

import numpy as np
import tensorflow as tf

from tensorflow.python.data.ops import structured_function
from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import random_functions

Dataset: TypeAlias = tf.data.Dataset
Element = random_functions.Element
Call = tuple[random_functions.Step, int]

_SIZES = (0, 1, 2, 7, 20, 33, 40, 64, 65, 100, 130, 300)
_BATCH_SIZES = (1, 2, 3, 7, 16, 32, 50, 256)
_MAX_OUTCOMES = 70
_TOLERANCE = 1e-4
_RECORD_BYTES = 3
# Seeds that are this close draw their functions from one small pool.
_SEEDS_PER_POOL = 250
_FUNCTIONS_PER_POOL = 6
_MAX_TRACES = 1000


def _run_steps(
    calls: Sequence[Call], keys: Sequence[str], element: Any
) -> Element:
  if not isinstance(element, dict):  # It comes straight from a source.
    if element.dtype == tf.string:
      number = tf.strings.to_hash_bucket_fast(element, 997)
      element = {"s": element, "n": number}
    else:
      element = {"n": element}
  element = dict(element)
  for step, k in calls:
    element[str(step.writes)] = step(k, element)
  return {key: element[key] for key in keys}


def _run_predicate(call: Call, element: Element) -> tf.Tensor:
  step, k = call
  return step(k, element)


def _add_position(element: Element, position: tf.Tensor) -> Element:
  return {**element, "n": element["n"] + position}


def _is_not_a_third(n: tf.Tensor) -> tf.Tensor:
  return n % 3 != 1


@functools.cache
def _function(function: Callable[..., Any], *args: Any) -> Callable[..., Any]:
  """Binds arguments. Equal ones give the same object, which is traced once."""
  return tf.autograph.experimental.do_not_convert(
      lambda *element: function(*args, *element)
  )


class _TracedOnce(structured_function.StructuredFunctionWrapper):
  """Shares traces between pipelines, which halves the time of a long run."""

  _traces: dict[Any, dict[str, Any]] = {}

  def __init__(self, function: Any, name: str, dataset: Any, **kwargs: Any):
    key = function, name, repr(dataset.element_spec)
    if key in self._traces:
      vars(self).update(self._traces[key])
      return
    super().__init__(function, name, dataset, **kwargs)
    if len(self._traces) >= _MAX_TRACES:
      self._traces.clear()
    self._traces[key] = vars(self)


@functools.cache
def _write(directory: pathlib.Path, kind: str, size: int) -> str:
  """Returns a file of `size` numbers, of which a few are no numbers."""
  path = directory / f"{kind}_{size}"
  records = [b"%03d" % n if n % 41 != 40 else b"bad" for n in range(size)]
  if kind.endswith("records"):
    with tf.io.TFRecordWriter(str(path)) as writer:
      for record in records:
        writer.write(record)
    if kind == "cut_records":
      path.write_bytes(path.read_bytes()[:-2])
  else:
    end = b"\n" if kind == "lines" else b""
    path.write_bytes(b"".join(record + end for record in records))
  return str(path)


class Pipeline:
  """A random pipeline. `build` makes a new copy of it, with new state."""

  def __init__(self, seed: int, directory: pathlib.Path):
    self._random = random.Random(seed)
    self._pool = seed // _SEEDS_PER_POOL
    self._file = functools.partial(_write, directory)
    self._keys: list[str] = []
    self._stages: list[Callable[[Any], Any]] = []
    self._words: list[str] = []
    # Whether a second iteration may differ from the first.
    self.has_state = False
    # A text or fixed-length reader never gets past a missing file.
    self._fails_for_ever = False
    self._counts_calls = False
    self.exact = self._chance(0.4)
    self._add_source()
    for _ in range(self._random.randint(0, 4)):
      self._add_middle()
    self._add_end()

  def __str__(self) -> str:
    return ".".join(self._words) + f", exact={self.exact}"

  def build(self) -> Dataset:
    dataset = None
    with mock.patch.object(
        structured_function, "StructuredFunctionWrapper", _TracedOnce
    ):
      for stage in self._stages:
        dataset = stage(dataset)
    return dataset

  def _chance(self, probability: float) -> bool:
    return self._random.random() < probability

  def _add(self, words: str, stage: Callable[[Any], Any]) -> None:
    self._words.append(words)
    self._stages.append(stage)

  def _call(self, method: str, *args: Any, **kwargs: Any) -> None:
    shown = [*map(str, args), *(f"{k}={v}" for k, v in kwargs.items())]
    self._add(
        f"{method}({', '.join(shown)})",
        lambda dataset: getattr(dataset, method)(*args, **kwargs),
    )

  def _add_source(self) -> None:
    size = self._random.choice(_SIZES)
    kind = self._random.choice(["range", "slices", "slices", "files", "files"])
    if kind == "range":
      bounds = self._random.choice([(size,), (5, 3 * size, 3), (size, 0, -1)])
      self._add(f"range{bounds}", lambda _: Dataset.range(*bounds))
      self._add_map(["n"])
    elif kind == "slices":
      n = np.arange(size) * 7 % 101
      columns = {"n": n, "v": np.stack([n, n % 5, n * n], 1)}
      columns["s"] = tf.constant(n.astype(str).tolist(), tf.string)
      self._keys = list(columns)
      self._add(
          f"slices({size})", lambda _: Dataset.from_tensor_slices(columns)
      )
      if self._chance(0.4):
        self._add_shuffle()
    else:
      self._add_files(size)
      self._add_map(["n", "s"])

  def _add_files(self, size: int) -> None:
    kind = self._random.choice(["records", "lines", "fixed"])
    files = [self._file(kind, n) for n in (size // 2, 0, size)]
    files = files[self._random.randrange(3) :]
    if self._chance(0.15):
      bad = self._file("cut_records", 9) if kind == "records" else "missing"
      self._fails_for_ever = bad == "missing"
      files.insert(self._random.randint(0, len(files)), bad)
    reader = {
        "records": tf.data.TFRecordDataset,
        "lines": tf.data.TextLineDataset,
        "fixed": lambda f: tf.data.FixedLengthRecordDataset(f, _RECORD_BYTES),
    }[kind]
    names = [pathlib.Path(file).name for file in files]
    self._add(f"read({names})", lambda _: reader(files))

  def _pooled_random(self) -> random.Random:
    """Returns the generator of one of the pool's functions for these keys."""
    number = self._random.randrange(_FUNCTIONS_PER_POOL)
    return random.Random(f"{self._pool} {self._keys} {number}")

  def _draw(
      self, steps: Sequence[random_functions.Step], rng: random.Random
  ) -> Call:
    usable = [step for step in steps if set(step.reads) <= set(self._keys)]
    (step,) = rng.choices(usable, [step.weight for step in usable])
    return step, rng.randint(2, 9)

  def _add_map(self, keys: list[str] | None = None) -> None:
    self._keys = keys or self._keys
    rng, calls = self._pooled_random(), []
    for _ in range(rng.randint(1, 4)):
      calls.append(self._draw(random_functions.MAP_STEPS, rng))
      self._keys = sorted({*self._keys, str(calls[-1][0].writes)})
    self._keys = [k for k in self._keys if k == "n" or rng.random() < 0.75]
    function = _function(_run_steps, tuple(calls), tuple(self._keys))
    parallel = self._random.choice([None, None, None, 2, tf.data.AUTOTUNE])
    shown = " ".join(f"{step.name}:{k}" for step, k in calls)
    self._add(
        f"map({shown} -> {''.join(self._keys)}, {parallel})",
        lambda dataset: dataset.map(function, parallel),
    )

  def _add_filter(self) -> None:
    step, k = self._draw(random_functions.PREDICATES, self._pooled_random())
    predicate = _function(_run_predicate, (step, k))
    self._add(f"filter({step.name}:{k})", lambda d: d.filter(predicate))

  def _add_ignore_errors(self) -> None:
    if not self._fails_for_ever:
      self._call("ignore_errors")

  def _add_shuffle(self) -> None:
    again = self._chance(0.5)
    self.has_state |= again
    size = self._random.choice([1, 5, 64, 1000])
    self._call("shuffle", size, seed=3, reshuffle_each_iteration=again)

  def _add_stateful_map(self) -> None:
    self.has_state = self._counts_calls = True

    def stage(dataset: Dataset) -> Dataset:
      calls = tf.Variable(0, dtype=tf.int64)
      return dataset.map(
          lambda element: _add_position(element, calls.assign_add(1))
      )

    self._add("map(count calls)", stage)

  def _add_zip(self) -> None:
    def stage(dataset: Dataset) -> Dataset:
      other = Dataset.range(500).filter(_function(_is_not_a_third))
      return Dataset.zip(dataset, other).map(_function(_add_position))

    self._add("zip(range.filter).map(add)", stage)

  def _add_concatenate(self, count: int) -> None:
    self._add(
        f"concatenate(itself.take({count}))",
        lambda dataset: dataset.concatenate(dataset.take(count)),
    )

  def _add_middle(self) -> None:
    number = self._random.choice([1, 3, 10, 70])
    # These leave a count of calls wherever a stage that reads ahead took it.
    early_ends = [
        (0.5, self._add_zip),
        (0.5, lambda: self._call("take", number)),
    ]
    choices: list[tuple[float, Callable[[], None]]] = [
        (8, self._add_map),
        (6, self._add_filter),
        (3, self._add_ignore_errors),
        (1, self._add_shuffle),
        (0.5, self._add_stateful_map),
        *([] if self._counts_calls else early_ends),
        (0.5, lambda: self._call("skip", number)),
        (0.5, lambda: self._call("shard", 3, 1)),
        (0.5, lambda: self._call("repeat", 2)),
        (0.5, lambda: self._call("prefetch", number)),
    ]
    if not self.has_state:  # Or the two halves would race for it.
      choices.append((0.5, lambda: self._add_concatenate(number)))
    weights, adders = zip(*choices)
    self._random.choices(adders, weights)[0]()

  def _add_end(self) -> None:
    size, drop = self._random.choice(_BATCH_SIZES), self._chance(0.3)
    if "u" in self._keys and "r" not in self._keys and self._chance(0.7):
      self._call("padded_batch", size, drop_remainder=drop)
    elif self._chance(0.8):
      parallel = 2 if self._chance(0.1) else None
      self._call("batch", size, drop, parallel)
    if self._chance(0.1):
      self._add_ignore_errors()
    for method, args in [("cache", ()), ("repeat", (2,)), ("prefetch", (2,))]:
      if self._chance(0.1):
        self.has_state |= method == "cache"
        self._call(method, *args)
    if self._chance(0.2):
      options = tf.data.Options()
      options.experimental_optimization.apply_default_optimizations = False
      self._add("unoptimized", lambda dataset: dataset.with_options(options))


def _resumed(dataset: Dataset, position: int) -> list[Any]:
  """Returns the outcomes of two iterators, one resuming where one stopped."""
  first, second = iter(dataset), iter(dataset)
  before = iterations.record(first, position)
  state = first._serialize_to_tensors()
  second._restore_from_tensors(state)
  return before + iterations.record(second, _MAX_OUTCOMES - len(before))


def check(seed: int, directory: pathlib.Path) -> None:
  """Raises `AssertionError` if `vectorize` changes the pipeline of `seed`."""
  pipeline = Pipeline(seed, directory)
  written = pipeline.build()
  dataset = tf.data.experimental.vectorize(
      pipeline.build() if pipeline.has_state else written, exact=pipeline.exact
  )
  tolerance = 0.0 if pipeline.exact else _TOLERANCE
  try:
    assert dataset.element_spec == written.element_spec
    assert dataset.cardinality() == written.cardinality()
    for _ in range(2 if pipeline.has_state else 1):
      expected = iterations.record(written, _MAX_OUTCOMES)
      actual = iterations.record(dataset, _MAX_OUTCOMES)
      iterations.assert_same(expected, actual, tolerance)
      if len(expected) == _MAX_OUTCOMES:  # Its state depends on prefetching.
        break
    if not pipeline.has_state and seed % 3 == 0:
      position = random.Random(seed).randint(0, len(expected))
      iterations.assert_same(expected, _resumed(dataset, position), tolerance)
  except (AssertionError, tf.errors.OpError) as error:
    raise AssertionError(f"Seed {seed}: {pipeline}\n{error}") from error


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
  parser.add_argument("--first", type=int, default=0, help="the first seed")
  parser.add_argument("--count", type=int, default=1000, help="how many seeds")
  arguments = parser.parse_args()
  seeds = range(arguments.first, arguments.first + arguments.count)
  failures = 0
  with tempfile.TemporaryDirectory() as directory:
    for seed in seeds:
      try:
        check(seed, pathlib.Path(directory))
      except AssertionError as error:
        failures += 1
        print(error, flush=True)
  print(f"Seeds {seeds.start} to {seeds.stop - 1}: {failures} differ.")
  sys.exit(failures > 0)


if __name__ == "__main__":
  main()
