# SPDX-License-Identifier: Apache-2.0
"""Tests the converters of random ops that have state."""

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.ops.parallel_for.testing import loop_test_base

_LIMITS = [3, 1000, 7]
_DRAWS = {
    "uniform": lambda g, _: g.uniform([2, 3]),
    "normal": lambda g, _: g.normal([5], dtype=tf.float64),
    "limit_for_each_row": lambda g, n: g.uniform([5], -2, n, tf.int32),
    "full_range": lambda g, _: g.uniform_full_int([3], tf.int64),
    "several": lambda g, _: (g.normal([3]), g.uniform([], 0, 9, tf.int64)),
    "in_call": lambda g, _: tf.function(lambda: g.uniform([2]))(),
}


def _generator():
  # The low half of the counter overflows in the second row.
  return tf.random.Generator.from_state([-300, 5, 77], "philox")


class RandomConvertersTest(loop_test_base.LoopTestCase):

  @parameterized.named_parameters(_DRAWS.items())
  def testGeneratorDrawsAsInALoop(self, draw):
    ours, theirs, limits = _generator(), _generator(), tf.constant(_LIMITS)
    function = loop_test_base.trace(lambda n: draw(ours, n), limits)
    self.assertEqual(loop_test_base.count_loops(function), 0)
    self.assertSame(
        function(limits),
        loop_test_base.plain_loop(lambda n: draw(theirs, n), limits),
    )
    self.assertAllEqual(ours.state, theirs.state)

  def testDrawsInBranches(self):
    def draw(g):
      return lambda n: tf.cond(
          n > 5, lambda: g.uniform([]), lambda: g.uniform([])
      )

    limits = tf.constant(_LIMITS)
    expected = loop_test_base.plain_loop(draw(_generator()), limits)
    self.assertSame(tf.vectorized_map(draw(_generator()), limits), expected)
    reordered = tf.vectorized_map(draw(_generator()), limits, False)
    self.assertAllClose(np.sort(reordered), np.sort(expected))

  @parameterized.parameters(tf.int32, tf.int64)
  def testIntegersWithLimitsForEachRow(self, dtype):
    def draw(low):
      return tf.random.uniform([200], low, low + 3, dtype, seed=1)

    tf.random.set_seed(0)
    lows = [dtype.min, -1, dtype.max - 3]
    drawn = tf.vectorized_map(draw, tf.constant(lows, dtype), False)
    for low, row in zip(lows, drawn.numpy()):
      self.assertEqual(set(row), {low, low + 1, low + 2})

  def testEmptyRangeInOneRowFails(self):
    def draw(high):
      return tf.random.uniform([], 0, high, tf.int32)

    with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "minval"):
      tf.vectorized_map(draw, tf.constant([1, 0]), False)


if __name__ == "__main__":
  tf.test.main()
