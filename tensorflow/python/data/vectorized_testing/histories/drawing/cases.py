# SPDX-License-Identifier: Apache-2.0
"""Draws a pipeline and a history, and writes them as Python."""

import functools
import random
from typing import NamedTuple, TypeAlias

from tensorflow.python.data.vectorized_testing.histories.drawing import actions
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  batching_stages,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  chain as chain_lib,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import choices
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  dataset_options,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  function_stages,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  merging_stages,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  slicing_stages,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  source_stages,
)

Draws: TypeAlias = tuple[choices.Draw, ...]

# To trace and plan a pipeline costs more than a history, so successive seeds
# share one. Fewer do if it has state, for then each history builds it anew.
_SEEDS_PER_PIPELINE = 50
_SEEDS_PER_PIPELINE_WITH_STATE = 10
_SEEDS_PER_BLOCK = 1000

_MIDDLE = {
    **function_stages.STAGES,
    **slicing_stages.STAGES,
    **slicing_stages.STAGES_FOR_ROWS,
    **merging_stages.STAGES,
    **batching_stages.STAGES,
}
_LAST = {**slicing_stages.STAGES, merging_stages.add_labels: 4.0}


class Program(NamedTuple):
  """Definitions, which use the names of `vocabulary/`.

  Attributes:
    pipeline: Those of some functions, and last of `pipeline()`.
    lives: One of `life(seen, saved)` for each process that takes a turn.
    has_state: Whether each history needs a dataset of its own.
    has_fixed_epochs: Whether what an iterator gives depends only on how many
      were made before it.
    symbolic: Whether its checkpoints are symbolic.
  """

  pipeline: tuple[str, ...]
  lives: tuple[str, ...]
  has_state: bool = False
  has_fixed_epochs: bool = False
  symbolic: bool = False

  def __str__(self) -> str:
    return "\n\n\n".join([*self.pipeline, *self.lives])


class Case(NamedTuple):
  """The draws of a pipeline and of a history. Any may be left out."""

  options: Draws
  source: Draws
  stages: Draws
  beginning: Draws
  actions: Draws

  def program(self) -> Program:
    chain = _chain(self.options, self.source, self.stages)
    history = actions.History(chain)
    history.follow(self.beginning or [choices.Draw(actions.begin, ())])
    history.follow(self.actions)
    lines = [*chain.lines, "return ds"]
    if chain.options:
      lines[-1:] = [
          "options = tf.data.Options()",
          *(f"options.{setting}" for setting in chain.options),
          "return ds.with_options(options)",
      ]
    return Program(
        (*chain.functions, chain_lib.definition("pipeline", "", lines)),
        tuple(
            chain_lib.definition(f"life_{number}", "seen, saved", life)
            for number, life in enumerate(history.lives)
        ),
        chain.has_state,
        history.has_fixed_epochs,
        history.symbolic,
    )


@functools.lru_cache(1)
def _chain(options: Draws, source: Draws, stages: Draws) -> chain_lib.Chain:
  chain = chain_lib.Chain()
  chain.follow(options)
  chain.follow(source or [choices.Draw(source_stages.SIMPLEST, (0.8,))])
  chain.follow(stages)
  chain.note_reading_ahead()  # Stock may append a `prefetch`.
  return chain


def _draw_pipeline(rng: random.Random) -> tuple[Draws, Draws, Draws]:
  tables = [_MIDDLE] * rng.choice([0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 5])
  tables += [{batching_stages.add_batch: 1.0}] * (rng.random() < 0.6)
  tables += [_LAST] * rng.choice([0, 0, 0, 1, 1, 2])
  return (
      (choices.draw(rng, {dataset_options.set_options: 1.0}),),
      (choices.draw(rng, source_stages.SOURCES),),
      tuple(choices.draw(rng, table) for table in tables),
  )


@functools.lru_cache(1)
def _pipelines(block: int) -> list[tuple[Draws, Draws, Draws]]:
  """Returns the pipeline of each seed of a block."""
  rng = random.Random(f"pipelines {block}")
  pipelines: list[tuple[Draws, Draws, Draws]] = []
  while len(pipelines) < _SEEDS_PER_BLOCK:
    pipeline = _draw_pipeline(rng)
    if _chain(*pipeline).has_state:
      pipelines += [pipeline] * _SEEDS_PER_PIPELINE_WITH_STATE
    else:
      pipelines += [pipeline] * _SEEDS_PER_PIPELINE
  return pipelines


def draw(seed: int) -> Case:
  rng = random.Random(f"history {seed}")
  count = rng.choice([1, 2, 2, 3, 3, 4, 6])
  block, index = divmod(seed, _SEEDS_PER_BLOCK)
  return Case(
      *_pipelines(block)[index],
      (choices.draw(rng, {actions.begin: 1.0}),),
      tuple(choices.draw(rng, actions.ACTIONS) for _ in range(count)),
  )
