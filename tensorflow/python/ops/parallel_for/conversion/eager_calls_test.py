# SPDX-License-Identifier: Apache-2.0
"""Tests for calls of `tf.vectorized_map` and `jacobian` outside a function."""

import gc
from unittest import mock
import weakref

import tensorflow as tf

from tensorflow.python.eager.polymorphic_function import polymorphic_function
from tensorflow.python.ops.parallel_for.conversion import loop_body


class EagerCallsTest(tf.test.TestCase):

  def testFunctionIsConvertedOnceForAShape(self):
    scale = tf.Variable(1.0)
    fn = tf.function(lambda x: x * scale)
    with mock.patch.object(
        loop_body, "convert", wraps=loop_body.convert
    ) as convert:
      for rows in 2, 2, 3, 2:
        scale.assign_add(1)
        x = tf.range(rows, dtype=tf.float32) + scale
        self.assertAllEqual(tf.vectorized_map(fn, x), x * scale)
    self.assertEqual(convert.call_count, 2)

  def testPlainFunctionSeesPythonState(self):
    state = []

    def fn(x):
      return x + len(state)

    for count in range(2):
      self.assertAllEqual(tf.vectorized_map(fn, tf.zeros([2])), [count] * 2)
      state.append(None)

  def testOptionsAreNotMixedUp(self):
    fn = tf.function(lambda n: tf.reduce_sum(tf.range(n)))
    self.assertAllEqual(tf.vectorized_map(fn, tf.constant([2, 4])), [1, 6])
    with self.assertRaisesRegex(ValueError, "fallback_to_while_loop"):
      tf.vectorized_map(fn, tf.constant([2, 4]), fallback_to_while_loop=False)

  def testFunctionIsNotKeptAlive(self):
    fn = tf.function(lambda x: x + 1)
    tf.vectorized_map(fn, tf.zeros([2]))
    reference = weakref.ref(fn)
    del fn
    gc.collect()
    self.assertIsNone(reference())

  def testJacobiansDoNotWarnOfRetracing(self):
    x = tf.ones([2])
    with mock.patch.object(polymorphic_function.logging, "warning") as warning:
      for _ in range(6):
        with tf.GradientTape() as tape:
          tape.watch(x)
          y = 2 * x
        self.assertAllEqual(tape.jacobian(y, x), 2 * tf.eye(2))
    self.assertNotIn("retracing", str(warning.call_args_list))

  def testGradientOfOneRowIsDense(self):
    x = tf.constant([4.0])
    with tf.GradientTape() as tape:
      tape.watch(x)
      y = tf.vectorized_map(tf.square, x)
    self.assertAllEqual(x - tape.gradient(y, x), [-4])


if __name__ == "__main__":
  tf.test.main()
