# SPDX-License-Identifier: Apache-2.0
"""Tests a `map` that stock fuses with its `batch`, after one of its rows fails.

Stock calls the function for no later row of that batch, which shows in the
random numbers and the side effects of all later batches.
"""

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset

# First, last and neighbouring rows of batches, and one after blocks have grown.
_check = base.failing_at(0, 14, 15, 29, 199, 1405, 1498)


def _size(x):
  """It is 2, but not before `x` is known."""
  return tf.stack([2 + tf.cast(x < 0, tf.int32)])


def _by_rule(x):
  return tf.random.uniform(_size(x), seed=1)


def _by_kernel(x):
  return tf.raw_ops.RandomGamma(shape=_size(x), alpha=2.0, seed=1)


def _in_a_branch(x):
  return tf.cond(x % 3 > 0, lambda: _by_rule(x), lambda: _by_kernel(x))


def _in_a_loop(x):
  draws = tf.map_fn(_by_rule, tf.range(x % 2 + 1), tf.float32, 1)
  return draws[-1]


def _before_the_draw(rows, draw):
  return rows.map(lambda x: draw(_check(x)))


def _after_the_draw(rows, draw):
  def function(x):
    drawn = draw(x)
    return drawn, _check(x + tf.cast(drawn[0] > 1e9, tf.int64))

  return rows.map(function)


def _upstream(rows, draw):
  return rows.map(_check).map(draw)


def _upstream_of_an_operator(rows, draw):
  return rows.map(_check).prefetch(3).map(draw)


def _other_shape(rows, draw):
  return rows.map(lambda x: draw(x)[tf.cast(x % 701 == 13, tf.int32) :])


_FAILURES = (
    _before_the_draw,
    _after_the_draw,
    _upstream,
    _upstream_of_an_operator,
    _other_shape,
)


class FailedBatchTest(base.VectorizeTestBase):

  def assertFailsAlike(self, dataset):
    recorded = self.assertEquivalent(lambda: dataset)
    self.assertIn(outcomes.Error, [*map(type, recorded[:-1])])

  def testFusionChangesTheNumbers(self):
    """Otherwise the other tests could not fail."""
    rows = _before_the_draw(Dataset.range(20, 60), _by_rule)
    fused = iterations.record(rows.batch(20))[-1]
    unfused = outcomes.plain(tf.stack(list(rows.ignore_errors())[-20:]))
    self.assertEqual(fused.shape, unfused.shape)
    self.assertNotEqual(fused, unfused)

  @parameterized.product(
      failure=_FAILURES, draw=[_by_rule, _by_kernel], size=[5, 200]
  )
  def testCaught(self, failure, draw, size):
    self.assertFailsAlike(failure(Dataset.range(1700), draw).batch(size))

  @parameterized.parameters(_in_a_branch, _in_a_loop)
  def testControlFlow(self, draw):
    self.assertFailsAlike(_after_the_draw(Dataset.range(300), draw).batch(20))

  @parameterized.product(
      failure=[_after_the_draw, _upstream],
      finish=[
          lambda d: d.batch(7, True).ignore_errors().map(lambda *x: x[0] * 2),
          lambda d: d.batch(100).repeat(2).ignore_errors(),
          lambda d: base.unoptimized(d.batch(7)),
          lambda d: d.padded_batch(7),
      ],
  )
  def testLaterStages(self, failure, finish):
    self.assertEquivalent(
        lambda: finish(failure(Dataset.range(1500), _by_rule))
    )

  @parameterized.parameters(*_FAILURES)
  def testLargeRows(self, failure):
    def draw(x):
      return tf.random.uniform(_size(x) * 20_000, seed=1)

    self.assertFailsAlike(failure(Dataset.range(48), draw).batch(8))

  @parameterized.parameters(*_FAILURES)
  def testSideEffects(self, failure):
    def run(finish):
      calls = tf.Variable(0.0)

      def count(x):
        return calls.assign_add(tf.cast(x, tf.float32)) * tf.ones(_size(x))

      dataset = failure(Dataset.range(210), count).batch(8)
      return iterations.record(finish(dataset)), float(calls)

    self.assertSameOutcome(run)


if __name__ == "__main__":
  tf.test.main()
