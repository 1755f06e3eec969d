# SPDX-License-Identifier: Apache-2.0
"""A random pipeline while it grows, with what keeps stock deterministic."""

from collections.abc import Callable, Mapping, Sequence
import pathlib
import random
from typing import Any, TypeVar

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import random_functions
from tensorflow.python.data.vectorized_testing.helpers import shared_traces

Call = tuple[random_functions.Step, int]
Stage = Callable[[Any], Any]
T = TypeVar("T")

# Seeds that are this close draw their functions from one small pool.
_SEEDS_PER_POOL = 250
_FUNCTIONS_PER_POOL = 3
_NEVER_SYMBOLIC = {"cache", "ignore_errors", "rebatch", "window"}


def shown(*calls: Call) -> str:
  return " ".join(f"{step.name}:{k}" for step, k in calls)


class Chain:
  """The stages of a pipeline, of which each build has state of its own.

  Attributes:
    directory: Where its files lie.
    keys: The keys of its elements so far: see `random_functions`.
    has_state: Whether a second iteration may differ from the first.
    counts_rows: Whether that state depends on how many rows were read.
    may_end_early: Whether a later stage may leave rows unread. Not once a stage
      reads ahead of such state, for stock's threads then decide what it is.
    has_effects: Whether it has state that a checkpoint does not hold.
    fails_for_ever: Whether it may never get past an error.
    shuffles: Whether it has a `shuffle`.
    symbolic: Whether its checkpoints are symbolic, which stock must allow.
  """

  def __init__(self, seed: int, directory: pathlib.Path):
    self._random = random.Random(seed)
    self._pool = seed // _SEEDS_PER_POOL
    self._stages: list[Stage] = []
    self._words: list[str] = []
    self.directory = directory
    self.keys: list[str] = []
    self.has_state = False
    self.counts_rows = False
    self.may_end_early = True
    self.has_effects = False
    self.fails_for_ever = False
    self.shuffles = False
    self.symbolic = self.chance(0.7)

  def __str__(self) -> str:
    return "\n  .".join(self._words)

  def builder(self) -> Callable[[], tf.data.Dataset]:
    """Returns a function that builds the stages that there are now."""
    stages = list(self._stages)

    def build() -> tf.data.Dataset:
      dataset = None
      with shared_traces.sharing():
        for stage in stages:
          dataset = stage(dataset)
      return dataset

    return build

  def chance(self, probability: float) -> bool:
    return self._random.random() < probability

  def pick(self, *choices: T) -> T:
    return self._random.choice(choices)

  def grow(self, weights: Mapping[Callable[["Chain"], None], float]) -> None:
    """Calls one of the functions, each of which adds some stages."""
    self._random.choices(list(weights), list(weights.values()))[0](self)

  def add(self, words: str, stage: Stage, reads_ahead: bool = True) -> None:
    """Adds a stage. Stock may let any that has a function read ahead."""
    self._words.append(words)
    self._stages.append(stage)
    self.may_end_early &= not (reads_ahead and self.counts_rows)

  def call(self, method: str, *args: Any, **kwargs: Any) -> None:
    """Adds a method of `Dataset` whose arguments are plain values."""
    self.symbolic &= method not in _NEVER_SYMBOLIC
    # Stock may crash when it resumes this symbolically.
    self.symbolic &= not (self.shuffles and method == "unbatch")
    words = [*map(str, args), *(f"{k}={v}" for k, v in kwargs.items())]
    self.add(
        f"{method}({', '.join(words)})",
        lambda dataset: getattr(dataset, method)(*args, **kwargs),
        reads_ahead=method == "prefetch" or "num_parallel_calls" in kwargs,
    )

  def map(self, function: Callable[..., Any], *args: Any) -> None:
    """Adds a map of `function`, with `args` before the element."""
    words = ", ".join([function.__name__.lstrip("_"), *map(str, args)])
    bound = shared_traces.bound(function, *args)
    self.add(f"map({words})", lambda dataset: dataset.map(bound))

  def note_effect(self) -> None:
    self.has_state = self.counts_rows = self.has_effects = True

  def holds(self, keys: str) -> bool:
    """Returns whether the elements have any of `keys`."""
    return not set(keys).isdisjoint(self.keys)

  def pooled_random(self, *purpose: Any) -> random.Random:
    """Returns the generator of one of the pool's functions for these keys."""
    number = self._random.randrange(_FUNCTIONS_PER_POOL)
    return random.Random(f"{self._pool} {self.keys} {number} {purpose}")

  def draw(
      self, steps: Sequence[random_functions.Step], rng: random.Random
  ) -> Call:
    usable = [step for step in steps if set(step.reads) <= set(self.keys)]
    (step,) = rng.choices(usable, [step.weight for step in usable])
    return step, rng.randint(2, 9)
