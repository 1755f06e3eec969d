# SPDX-License-Identifier: Apache-2.0
"""Tests batches of large rows, which are copied as seldom as can be."""

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_MEAN = [0.4, 0.5, 0.6]


def _images(side):
  rng = np.random.default_rng(0)
  images = rng.integers(256, size=(230, side, side, 3), dtype=np.uint8)
  return Dataset.from_tensor_slices((images, np.arange(230)))


def _scaled(image):
  return (tf.cast(image, tf.float32) / 255.0 - _MEAN) / 0.3


_FUNCTIONS = {
    "Chain": lambda x, i: (_scaled(x), i),
    "ReadAgain": lambda x, i: (y := _scaled(x), y, y + 1.0, tf.reduce_max(y)),
    "Resized": lambda x, i: _scaled(tf.image.resize(x, [80, 72])),
    "Viewed": lambda x, i: tf.reshape(tf.image.resize(x, [80, 72]), [-1]),
    "ByRow": lambda x, i: tf.nn.softmax(_scaled(x)),
    "Branches": lambda x, i: tf.cond(
        i % 3 == 0, lambda: _scaled(x), lambda: _scaled(x)[::-1]
    ),
    "Failing": lambda x, i: (_scaled(x), base.failing_at(5, 6, 99, 170)(i)),
    "Shared": lambda x, i: (tf.ones([64, 64, 9]), x),
}


class LargeRowsTest(base.VectorizeTestBase):

  # Rows of 63 pixels a side are not aligned within a batch.
  @parameterized.product(name=list(_FUNCTIONS), side=[63, 64])
  def testSameBatches(self, name, side):
    rows = _images(side).map(_FUNCTIONS[name])
    self.assertEquivalent(lambda: rows.batch(50))

  @parameterized.parameters(
      (lambda rows: rows.batch(50, drop_remainder=True),),
      (lambda rows: base.unoptimized(rows.batch(70)),),
      (lambda rows: rows.padded_batch(50),),
      (lambda rows: rows.padded_batch(50, ([65, 64, 3], [])),),
      (lambda rows: rows.map(lambda x, i: x * 2.0).batch(50).repeat(2),),
  )
  def testOtherBatching(self, finish):
    self.assertEquivalent(lambda: finish(_images(64).map(_FUNCTIONS["Chain"])))

  @parameterized.product(
      calls=[None, 3],
      damage=[
          lambda rows: rows,
          lambda rows: rows.map(lambda x, i: (x, base.failing_at(7, 26)(i))),
          lambda rows: rows.map(lambda x, i: (x[tf.sign(i % 17) ^ 1 :], i)),
      ],
  )
  def testFunctionOfLargeBatches(self, calls, damage):
    def function(x, i):
      # The first op writes over the batch before the last one fails.
      x = tf.roll(x * 0.5 + 0.25, 1, 0)
      return x, base.failing_at(1)(tf.cast(x[0, 0], tf.int64) + i[0] % 3)

    values = np.random.default_rng(0).random((43, 80_000), np.float32)
    rows = Dataset.from_tensor_slices((values, np.arange(43)))
    rows = damage(rows.shuffle(9, seed=1, reshuffle_each_iteration=False))
    batches = rows.batch(4).map(function, calls)
    self.assertEquivalent(lambda: batches)
    self.assertResumesEvery(3, batches)

  def testBatchesThatAreHeldNeverChange(self):
    dataset = _images(64).map(_FUNCTIONS["Failing"]).batch(50).ignore_errors()
    with self.assertEngineRuns():
      held = list(vectorize(dataset.repeat(2)))
    self.assertEqual(outcomes.plain(held), iterations.record(dataset) * 2)

  # An error does not move a symbolic checkpoint on.
  @parameterized.parameters(("Failing", False), ("Chain", True))
  def testResumesAfterEachBatch(self, name, symbolic):
    dataset = _images(64).map(_FUNCTIONS[name]).batch(50)
    dataset = base.symbolic(dataset) if symbolic else dataset
    self.assertResumesEvery(1, base.unoptimized(dataset))

  def testRepeatedArrayLeavesRoomForManyRows(self):
    series = tf.data.Dataset.from_tensors(tf.range(500_000)).repeat()
    rows = tf.data.Dataset.zip(series, tf.data.Dataset.range(3000))
    with self.assertRunsByColumn(3000) as counts:
      self.assertEquivalent(lambda: rows.map(lambda x, i: tf.abs(x[i])))
    self.assertLess(counts.by_row, 1000)


if __name__ == "__main__":
  tf.test.main()
