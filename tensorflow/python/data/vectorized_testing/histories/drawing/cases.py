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
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  changing_stages,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import choices
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  dataset_options,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  effect_stages,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  function_stages,
)
from tensorflow.python.data.vectorized_testing.histories.drawing import (
  heavy_stages,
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

_SOURCES = {**source_stages.SOURCES, **changing_stages.SOURCES}
_MIDDLE = {
    **function_stages.STAGES,
    **slicing_stages.STAGES,
    **slicing_stages.STAGES_FOR_ROWS,
    **merging_stages.STAGES,
    **batching_stages.STAGES,
    **effect_stages.STAGES,
    **changing_stages.STAGES,
    **heavy_stages.STAGES,
}
_LAST = {**slicing_stages.STAGES, merging_stages.add_labels: 4.0}

# Successive pipelines each hold the next of these, so that a short search
# draws the rare ones too. oneDNN is on in every second lap through them, and in
# every third the theme has no other stage before the batch.
THEMES = (*_SOURCES, *_MIDDLE)


class Program(NamedTuple):
  """Definitions, which use the names of `vocabulary/`.

  Attributes:
    pipeline: Those of some functions, and last of `pipeline()`.
    lives: One of `life(seen, saved)` for each process that takes a turn.
    has_state: Whether each history needs a dataset of its own.
    has_fixed_epochs: Whether what an iterator gives depends only on how many
      were made before it.
    symbolic: Whether its checkpoints are symbolic.
    intervenes: Whether it changes, mends or interrupts the pipeline. Stock must
      then play it as it is written, with real iterators and checkpoints.
    onednn: Whether TensorFlow uses oneDNN.
  """

  pipeline: tuple[str, ...]
  lives: tuple[str, ...]
  has_state: bool = False
  has_fixed_epochs: bool = False
  symbolic: bool = False
  intervenes: bool = False
  onednn: bool = False

  @property
  def has_checkpoints(self) -> bool:
    return any(".save()" in life for life in self.lives)

  def __str__(self) -> str:
    return "\n\n\n".join([*self.pipeline, *self.lives])


class Case(NamedTuple):
  """The draws of a pipeline and of a history. Any may be left out."""

  options: Draws
  source: Draws
  stages: Draws
  beginning: Draws
  actions: Draws
  onednn: bool

  def program(self) -> Program:
    chain = _chain(self.options, self.source, self.stages)
    history = actions.History(chain)
    history.follow(self.beginning or [choices.Draw(actions.begin, ())])
    history.follow(self.actions)
    lines = [f"skip_passes({chain.skipped!r})", *chain.lines, "return ds"]
    if chain.options:
      lines[-1:] = [
          "options = tf.data.Options()",
          *(f"options.{setting}" for setting in chain.options),
          "return ds.with_options(options)",
      ]
    parameters = "mended=False" * (chain.mends == "function")
    return Program(
        (*chain.functions, chain_lib.definition("pipeline", parameters, lines)),
        tuple(
            chain_lib.definition(f"life_{number}", "seen, saved", life)
            for number, life in enumerate(history.lives)
        ),
        chain.has_state,
        history.has_fixed_epochs,
        history.symbolic,
        history.intervenes,
        self.onednn,
    )


@functools.lru_cache(8)
def _chain(options: Draws, source: Draws, stages: Draws) -> chain_lib.Chain:
  chain = chain_lib.Chain()
  chain.follow(options)
  chain.follow(source)
  if not chain.lines:
    chain.follow([choices.Draw(source_stages.SIMPLEST, (0.8,))])
  chain.follow(stages)
  chain.note_reading_ahead()  # Stock may append a `prefetch`.
  return chain


def _draw_around(
    rng: random.Random, theme: choices.Grower, alone: bool
) -> tuple[Draws, Draws, Draws]:
  sources = {source_stages.SIMPLEST: 1.0} if alone else _SOURCES
  tables = [_MIDDLE] * (0 if alone else rng.choice([0, 0, 1, 1, 1, 2, 2, 3, 4]))
  if theme in _SOURCES:
    sources = {theme: 1.0}
  else:
    tables.insert(rng.randint(0, len(tables)), {theme: 1.0})
  tables += [{batching_stages.add_batch: 1.0}] * (rng.random() < 0.6)
  tables += [_LAST] * rng.choice([0, 0, 0, 1, 1, 2])
  return (
      (choices.draw(rng, {dataset_options.set_options: 1.0}),),
      (choices.draw(rng, sources),),
      tuple(choices.draw(rng, table) for table in tables),
  )


@functools.lru_cache(8)
def _draw_pipeline(number: int) -> tuple[Draws, Draws, Draws]:
  """Draws until the pipeline has its theme, which fits only some."""
  rng = random.Random(f"pipeline {number}")
  lap, place = divmod(number, len(THEMES))
  theme = THEMES[place]
  while True:
    pipeline = _draw_around(rng, theme, alone=lap % 3 == 0)
    if theme in _chain(*pipeline).grown:
      return pipeline


def draw(pipeline: int, history: int) -> Case:
  """Returns a history of a pipeline. Any two numbers give one."""
  rng = random.Random(f"history {history} of {pipeline}")
  tables = [actions.ACTIONS] * rng.choice([1, 2, 2, 3, 3, 4, 6])
  if history == 0:  # Its checkpoint shows which operators run: see `census`.
    tables[0] = {actions.read_and_resume: 1.0}
  for place in 0, rng.randint(1, len(tables)), len(tables):
    tables.insert(place, {actions.intervene: 1.0})
  return Case(
      *_draw_pipeline(pipeline),
      (choices.draw(rng, {actions.begin: 1.0}),),
      tuple(choices.draw(rng, table) for table in tables),
      onednn=pipeline // len(THEMES) % 2 == 1,
  )
