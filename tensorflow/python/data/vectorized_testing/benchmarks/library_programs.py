# SPDX-License-Identifier: Apache-2.0
"""The pipelines in the shapes that libraries give them, as programs."""

import pathlib

import tensorflow as tf

from .library_pipelines import classification
from .library_pipelines import common
from .library_pipelines import detection
from .library_pipelines import graphs
from .library_pipelines import nested
from .library_pipelines import pretraining
from .library_pipelines import recordings
from .library_pipelines import stored
from .library_pipelines import tables
from .library_pipelines import translation


def _by_name(*lists: list[common.Pipeline]) -> dict[str, common.Pipeline]:
  return {each.written.__name__: each for group in lists for each in group}


TEXT_AND_TABLES = _by_name(
    pretraining.PIPELINES,
    translation.PIPELINES,
    tables.PIPELINES,
    graphs.PIPELINES,
)
NESTED_AND_STORED = _by_name(nested.PIPELINES, stored.PIPELINES)
MEDIA = _by_name(
    classification.PIPELINES, detection.PIPELINES, recordings.PIPELINES
)
PIPELINES = (
    TEXT_AND_TABLES | NESTED_AND_STORED | MEDIA | _by_name(stored.SHUFFLES)
)


def written(
    name: str, data: pathlib.Path, tiny: bool = False
) -> tf.data.Dataset:
  """Builds a pipeline, with the same seeds in every process."""
  tf.keras.utils.set_random_seed(0)
  # Other tables write into `data` too, under names of their own choice.
  directory = data / "library_pipelines"
  directory.mkdir(exist_ok=True)
  return PIPELINES[name].written(common.Data(directory, tiny))


def vectorized(name: str, data: pathlib.Path) -> tf.data.Dataset:
  return tf.data.experimental.vectorize(written(name, data))
