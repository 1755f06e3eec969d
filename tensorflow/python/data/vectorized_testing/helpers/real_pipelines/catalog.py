# SPDX-License-Identifier: Apache-2.0
"""Input pipelines as people write them, by name."""

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  arrays,
)
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  description,
)
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  photographs,
)
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  sentences,
)
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  series,
)
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  small_images,
)
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  tabular,
)
from tensorflow.python.data.vectorized_testing.helpers.real_pipelines import (
  tokens,
)

_TOPICS = small_images, photographs, sentences, tokens, tabular, series, arrays

PIPELINES: dict[str, description.Pipeline] = {
    pipeline.written.__name__: pipeline
    for topic in _TOPICS
    for pipeline in topic.PIPELINES
}


def build(
    name: str, data: description.Data, by_hand: bool = False
) -> tf.data.Dataset:
  """Builds either form of a pipeline, with the same seeds in every process."""
  form = PIPELINES[name].by_hand if by_hand else PIPELINES[name].written
  if form is None:
    raise ValueError(f"{name} has no form that is batched by hand.")
  tf.keras.utils.set_random_seed(0)
  return form(data)
