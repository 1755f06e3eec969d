# SPDX-License-Identifier: Apache-2.0
"""Compares random pipelines with themselves under `vectorize`."""

import pathlib

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import random_pipelines
from tensorflow.python.data.vectorizer import vectorize_test_base as base


class RandomPipelinesTest(base.VectorizeTestBase):

  def testEquivalent(self):
    directory = pathlib.Path(self.create_tempdir())
    for seed in range(250):
      with self.subTest(seed=seed):
        random_pipelines.check(seed, directory)

  def testFindsAWrongBlockFunction(self):
    directory = pathlib.Path(self.create_tempdir())
    with iterations.marked_blocks():
      with self.assertRaisesRegex(AssertionError, r"(?s)Seed \d+: .*expected"):
        # Far from the other test's seeds, whose functions are converted.
        for seed in range(10**6, 10**6 + 5):
          random_pipelines.check(seed, directory)


if __name__ == "__main__":
  tf.test.main()
