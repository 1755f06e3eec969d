# SPDX-License-Identifier: Apache-2.0
"""What the tests of `vectorize` share."""

import os
from unittest import mock

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations

VECTORIZED = "vectorized"
PARTLY = "partly vectorized"
NOT = "not vectorized"


def switch(value):
  return mock.patch.dict(os.environ, TF_DATA_VECTORIZE=value)


def static_table(size=50):
  keys = tf.range(size, dtype=tf.int64)
  initializer = tf.lookup.KeyValueTensorInitializer(keys, keys * keys)
  return tf.lookup.StaticHashTable(initializer, -1)


def failing_at(*rows):
  """Returns a function that is the identity, except that it fails on `rows`."""

  def check(x):
    good = tf.reduce_all(x != tf.constant(rows, x.dtype))
    tf.debugging.Assert(good, [x])
    return x

  return check


def statuses(dataset):
  """Returns the status of each `map` and `filter`."""
  stages = tf.data.experimental.explain_vectorization(dataset).stages
  return [
      stage.status.value
      for stage in stages
      if stage.name.startswith(("map", "filter"))
  ]


class VectorizeTestBase(tf.test.TestCase, parameterized.TestCase):
  """Takes the pipeline as it was written for the oracle."""

  def setUp(self):
    super().setUp()
    self.enter_context(switch("0"))

  def assertEquivalent(
      self, build, expected_statuses=None, epochs=1, tolerance=0.0, **options
  ):
    """Compares two copies of a pipeline, and returns the last epoch."""
    written = build()
    dataset = tf.data.experimental.vectorize(build(), **options)
    if expected_statuses is not None:
      self.assertEqual(
          statuses(dataset),
          expected_statuses,
          f"\n{tf.data.experimental.explain_vectorization(dataset)}",
      )
    self.assertEqual(dataset.element_spec, written.element_spec)
    self.assertEqual(dataset.cardinality(), written.cardinality())
    for _ in range(epochs):
      expected = iterations.record(written)
      iterations.assert_same(expected, iterations.record(dataset), tolerance)
    self.assertNotEmpty(expected)
    return expected

  def assertRanOnBlocks(self, values, expected):
    """Checks values computed under `iterations.marked_blocks`."""
    marks, values = np.divmod(np.hstack(list(values)), iterations.MARK)
    self.assertAllEqual(values, expected)
    self.assertGreater(np.mean(marks > 0), 0.5)
