# SPDX-License-Identifier: Apache-2.0
"""Tests custom gradients of shared weights: their values, and their memory."""

import os

# Without oneDNN, the default allocator keeps no count of its memory.
os.environ["TF_CPU_ALLOCATOR_USE_BFC"] = "true"

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.ops.parallel_for.testing import loop_test_base

_in_loop = loop_test_base.once_or_twice
_vectorized = loop_test_base.vectorized
_ROWS, _WIDTH = 64, 64
_matvec = tf.linalg.matvec


def _floats(*shape):
  return tf.constant(np.random.default_rng(0).normal(size=shape), tf.float32)


def _function(f, **options):
  return tf.function(f, autograph=False, **options)


def _called(f):
  """Returns `f` as a `tf.function`, but not to the plain loop."""
  return f if tf.executing_eagerly() else _function(f)


@tf.custom_gradient
def _squashed(w):
  return tf.sin(w) / 4, tf.tanh


def _layer(x, w):
  return tf.tanh(_matvec(_squashed(w), x))


def _reads_variable(x, w):
  @tf.custom_gradient
  def scaled(scale):
    return w * scale, lambda dy, variables: (None, [tf.tanh(dy) * w])

  return _matvec(scaled(tf.constant(0.25)), x)


def _checked(x, w):
  tf.debugging.assert_less(x, 99.0)
  return _layer(x, w)


def _twice(x, w):
  shared = _squashed(w)
  return _matvec(shared, tf.tanh(_matvec(shared, x)))


def _inner_map(x, w):
  mapped = loop_test_base.plain_loop if tf.executing_eagerly() else _vectorized
  return mapped(lambda y: _layer(y, w), tf.stack([x, -x]))[1]


_SMOOTH = {
    "plain": _layer,
    "read_twice": _twice,
    "returned_by_call": lambda x, w: _matvec(_called(_squashed)(w), x),
    "in_call_with_assert": lambda x, w: _called(lambda x: _checked(x, w))(x),
    "in_inner_map": _inner_map,
}
_BODIES = _SMOOTH | {
    "in_cond": lambda x, w: tf.cond(x[0] > 0, lambda: _layer(x, w), lambda: x),
    "gathered_in_call": lambda x, w: _called(
        lambda x: _layer(x, tf.gather(w, tf.range(x.shape[0])[::-1]))
    )(x),
    "gradient_reads_variable": _reads_variable,
    "in_while": lambda x, w: _in_loop(lambda y: _reads_variable(y, w), x),
}


def _gradients(f, x, w, order=1):
  with tf.GradientTape() as tape:
    tape.watch(x)
    results = [f(x)] if order == 1 else _gradients(f, x, w, order - 1)
    loss = tf.add_n([tf.reduce_sum(tf.sin(t)) for t in results])
  return list(map(tf.convert_to_tensor, tape.gradient(loss, [x, w])))


def _peak_bytes(f, x):
  tf.config.experimental.reset_memory_stats("CPU:0")
  before = tf.config.experimental.get_memory_info("CPU:0")["current"]
  f(x)
  return tf.config.experimental.get_memory_info("CPU:0")["peak"] - before


class SecondPassTest(loop_test_base.LoopTestCase):

  def _maps(self, body, width):
    """Returns rows, a weight, and the vectorized and the plain map."""
    w = tf.Variable(_floats(width, width))
    return (
        _floats(_ROWS if width == _WIDTH else 4, width),
        w,
        lambda x: _vectorized(lambda row: body(row, w), x),
        lambda x: loop_test_base.plain_loop(lambda row: body(row, w), x),
    )

  @parameterized.named_parameters(_BODIES.items())
  def testResultsNeedNoCopies(self, body):
    x, w, vectorized, _ = self._maps(body, _WIDTH)
    f = _function(vectorized, input_signature=[tf.TensorSpec([None, _WIDTH])])
    copies = _ROWS * w.numpy().nbytes
    self.assertLess(_peak_bytes(f, x), copies / 4)
    differentiating = _peak_bytes(lambda x: _gradients(f, x, w), x)
    self.assertGreater(differentiating, copies / 4)
    self.assertLess(_peak_bytes(f, x), copies / 4)

  @parameterized.named_parameters(_BODIES.items())
  def testGradientsEqualLoop(self, body):
    x, w, vectorized, looped = self._maps(body, 3)
    expected = _gradients(looped, x, w)
    self.assertSame(_gradients(vectorized, x, w), expected)
    traced = _function(
        lambda x: _gradients(vectorized, x, w),
        input_signature=[tf.TensorSpec([None, 3])],
    )
    self.assertSame(traced(x), expected)

  @parameterized.named_parameters(_SMOOTH.items())
  def testSecondOrderOfFunctionThatWasTracedBefore(self, body):
    x, w, vectorized, looped = self._maps(body, 3)
    f = _function(vectorized).get_concrete_function(x)
    self.assertSame(_gradients(f, x, w, 2), _gradients(looped, x, w, 2))

  @parameterized.parameters(_layer, _reads_variable)
  def testSavedModel(self, body):
    x, w, vectorized, looped = self._maps(body, 3)
    module = tf.Module()
    module.w = w
    module.f = _function(vectorized, input_signature=[tf.TensorSpec(x.shape)])
    path = self.create_tempdir().full_path
    tf.saved_model.save(module, path)
    loaded = tf.saved_model.load(path)
    self.assertSame(_gradients(loaded.f, x, loaded.w), _gradients(looped, x, w))

  @parameterized.parameters(lambda f: f, _function)
  def testGradientSeesTheRandomNumbersOfTheResults(self, wrap):
    w = tf.Variable([1.0, 2.0])
    noisy = wrap(lambda x: _squashed(w) * tf.random.uniform([2], 1, 2) * x)
    with tf.GradientTape() as tape:
      y = _vectorized(noisy, tf.ones([5, 2]))
    noise = y / _squashed(w)
    self.assertSame(tape.gradient(y, w), tf.reduce_sum(tf.tanh(noise), 0))

  @parameterized.parameters(lambda f: f, _function)
  def testSideEffectsHappenOnce(self, wrap):
    def gradients(mapped, wrap):
      w, count = tf.Variable([1.0, 2.0]), tf.Variable(0.0)
      body = wrap(lambda x: _squashed(w) * count.assign_add(1.0) * x)
      found = _gradients(lambda x: mapped(body, x), tf.ones([3, 2]), w)
      return [*found, count.read_value()]

    self.assertSame(
        gradients(_vectorized, wrap),
        gradients(loop_test_base.plain_loop, lambda f: f),
    )


if __name__ == "__main__":
  tf.test.main()
