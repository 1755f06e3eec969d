# SPDX-License-Identifier: Apache-2.0
"""Tests the column rule of `tf.io.serialize_single_example`."""

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset


def _record(n, step=1):
  """Has stacked, shared, uneven and sparse features."""
  ids = tf.range(n % 5) * -n
  places = tf.range(n % 5)[:, None] * step
  return tf.io.serialize_single_example({
      "n": n,
      "flags": [n > 7, n % 2 == 0],
      "shared": ["a", "b" * 200],
      "ids": tf.cast(ids, tf.int8),
      "half": tf.cast(ids, tf.float32) / 2,
      "words": tf.as_string(ids),
      "sparse": tf.SparseTensor(places, ids, [20]),
  })  # fmt: skip


class SerializingTest(base.VectorizeTestBase):

  def testSameBytesByColumn(self):
    with self.assertRunsByColumn(500):
      self.assertEquivalent(
          lambda: Dataset.range(500).map(_record).batch(50), [base.VECTORIZED]
      )

  def testOnlyRowsWithGapsFail(self):
    def record(n):
      return _record(n, 1 + tf.cast(n % 100 == 43, tf.int64))

    recorded = self.assertEquivalent(lambda: Dataset.range(200).map(record))
    self.assertEqual(
        [i for i, x in enumerate(recorded) if isinstance(x, outcomes.Error)],
        [43, 143],
    )

  def testLargeRowsAndBatches(self):
    def large(n):
      return tf.io.serialize_single_example({"n": n, "x": "x" * 300_000})

    self.assertEquivalent(lambda: Dataset.range(60).map(large))
    self.assertEquivalent(
        lambda: (
            Dataset.range(99)
            .batch(4)
            .map(lambda n: tf.io.serialize_example({"n": n}))
        )
    )


if __name__ == "__main__":
  tf.test.main()
