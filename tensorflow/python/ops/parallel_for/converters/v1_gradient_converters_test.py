# SPDX-License-Identifier: Apache-2.0
"""Tests custom gradients in a body that has TensorFlow 1's control flow."""

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.ops.parallel_for.testing import loop_test_base

v1 = tf.compat.v1
_X = np.float32([[0.5, -1.0], [2.0, 0.25], [-0.5, 1.5]])
_W = np.float32([2.2, -0.7])


def _custom(backward):
  return tf.custom_gradient(lambda x: (tf.sin(x), backward))


def _in_loop(f, x):
  _, y = tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, f(y)), (0, x))
  return y


def _doubled(x):
  return _in_loop(lambda y: 2 * y, x)


_squashed = _custom(tf.tanh)
_KEPT = {
    "row": lambda x, w: _in_loop(_squashed, x * w),
    "shared_and_linear": lambda x, w: _doubled(x * _custom(tf.negative)(w)),
    "linear_in_shared_loop": lambda x, w: x * _in_loop(_custom(tf.negative), w),
}
_REFUSED = {
    "shared": lambda x, w: _doubled(x * _squashed(w)),
    "in_shared_loop": lambda x, w: x * _in_loop(_squashed, w),
    "in_shared_call": lambda x, w: _doubled(x * tf.function(_squashed)(w)),
    "shared_and_reads_row": lambda x, w: _doubled(_custom(lambda d: d * x)(w)),
    "reads_outside": lambda x, w: _in_loop(_custom(lambda d: d * x), x * w),
}


class V1GradientConvertersTest(loop_test_base.LoopTestCase):

  def _expected(self, fn):
    x, w = tf.constant(_X), tf.constant(_W)
    with tf.GradientTape() as tape:
      tape.watch([x, w])
      y = loop_test_base.plain_loop(lambda row: fn(row, w), x)
    gradients = tape.gradient(y, [x, w], unconnected_gradients="zero")
    return [t.numpy() for t in (y, *gradients)]

  def _vectorized(self, fn):
    """Enters a session. Returns it, the results, and the two inputs."""
    self.addCleanup(v1.enable_control_flow_v2)
    v1.disable_control_flow_v2()
    session = self.enter_context(v1.Session(graph=tf.Graph()))
    x, w = tf.constant(_X), tf.constant(_W)
    return session, tf.vectorized_map(lambda row: fn(row, w), x), [x, w]

  @parameterized.named_parameters(_KEPT.items())
  def testEqualsLoop(self, fn):
    expected = self._expected(fn)
    session, y, inputs = self._vectorized(fn)
    actual = session.run([y, *tf.gradients(y, inputs)])
    self.assertAllClose(actual, expected, atol=1e-5)

  @parameterized.named_parameters(_REFUSED.items())
  def testOnlyTheGradientIsAnError(self, fn):
    expected = self._expected(fn)[0]
    session, y, inputs = self._vectorized(fn)
    self.assertAllClose(session.run(y), expected, atol=1e-5)
    with self.assertRaisesRegex(LookupError, "TensorFlow 1's control flow"):
      tf.gradients(y, inputs)


if __name__ == "__main__":
  tf.test.main()
