# SPDX-License-Identifier: Apache-2.0
"""Compares random pipelines with themselves under `vectorize`."""

import pathlib

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import random_pipelines
from tensorflow.python.data.vectorizer import vectorize_test_base as base

_SEEDS_IN_A_TEST = 25


class RandomPipelinesTest(base.VectorizeTestBase):

  @parameterized.parameters(range(0, 200, _SEEDS_IN_A_TEST))
  def testEquivalent(self, first):
    directory = pathlib.Path(self.create_tempdir())
    with self.assertEngineRuns():
      for seed in range(first, first + _SEEDS_IN_A_TEST):
        with self.subTest(seed=seed):
          random_pipelines.check(seed, directory)

  def testFindsALostElement(self):
    directory = pathlib.Path(self.create_tempdir())

    def lossy(dataset):
      return dataset.take(1).concatenate(dataset.skip(2))

    with self.assertRaisesRegex(AssertionError, r"(?s)Seed \d+: .*expected"):
      for seed in range(5):
        random_pipelines.check(seed, directory, lossy)


if __name__ == "__main__":
  tf.test.main()
