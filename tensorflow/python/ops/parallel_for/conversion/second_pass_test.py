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


def _in_python(f, *args):
  if tf.executing_eagerly():
    return f(*args)  # An eager py_function has its gradient only once.
  return tf.reshape(tf.py_function(f, args, tf.float32), tf.shape(args[0]))


def _noisy(x):
  """Needs a random number, which has no effect on the result."""
  return x * tf.floor(tf.random.uniform([], 1.0, 1.5))


def _around_python(x, w):
  shared = _squashed(w)
  y = _matvec(shared, x)
  return _matvec(shared, _in_python(tf.sin, y)) + y


def _given_to_python(x, w):
  shared = _squashed(w)
  return _matvec(shared, _in_python(lambda x, w: _matvec(w, x), x, shared))


def _passed_in(apply):
  """The custom gradient is outside control flow, with readers on both sides."""

  def body(x, w):
    shared = _squashed(w)
    y = apply(lambda y: tf.tanh(_noisy(_matvec(shared, y))), x)
    return _matvec(shared, y)

  return body


def _in_cond(f, x):
  return tf.cond(x[0] > 0, lambda: f(x), lambda: x)


def _returned_by_noisy_call(x, w):
  shared, y = _called(lambda x: (_squashed(w), _noisy(x)))(x)
  return _matvec(shared, _in_python(tf.sin, _matvec(shared, y)))


def _in_array(x, w):
  array = tf.TensorArray(tf.float32, 1, element_shape=x.shape)
  return _in_python(tf.sin, array.write(0, _layer(x, w)).read(0))


_CONTROL_FLOW = {
    "call": lambda f, x: _called(f)(x),
    "cond": _in_cond,
    "while": _in_loop,
    "shared_while": lambda f, x: tf.while_loop(
        lambda i, _: i < 2, lambda i, y: (i + 1, f(y)), (0, x)
    )[1],
    "cond_in_call": lambda f, x: _called(lambda x: _in_cond(f, x))(x),
}
# These have ops that cannot run twice.
_BODIES |= {
    "before_python": lambda x, w: _in_python(tf.sin, _layer(x, w)),
    "around_python": _around_python,
    "given_to_python": _given_to_python,
    "returned_by_noisy_call": _returned_by_noisy_call,
    "in_array": _in_array,
}
for _name, _apply in _CONTROL_FLOW.items():
  _BODIES[f"passed_to_noisy_{_name}"] = _passed_in(_apply)
  _BODIES[f"in_noisy_{_name}"] = lambda x, w, apply=_apply: apply(
      lambda y: _noisy(_layer(y, w)), x
  )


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

  @parameterized.parameters(
      "around_python", "given_to_python", "passed_to_noisy_call"
  )
  def testSecondOrderInPieces(self, name):
    x, w, vectorized, looped = self._maps(_BODIES[name], 3)
    expected = _gradients(looped, x, w, 2)
    self.assertSame(_gradients(vectorized, x, w, 2), expected)

  @parameterized.parameters("around_python", "given_to_python")
  def testPiecesInInnerMap(self, name):
    def body(x, w):
      eager = tf.executing_eagerly()
      mapped = loop_test_base.plain_loop if eager else _vectorized
      return mapped(lambda y: _BODIES[name](y, w), tf.stack([x, -x]))[1]

    x, w, vectorized, looped = self._maps(body, 3)
    self.assertSame(_gradients(vectorized, x, w), _gradients(looped, x, w))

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

  def testChangedVariableNeedsNoCopies(self):
    w, count = tf.Variable(_floats(_WIDTH, _WIDTH)), tf.Variable(0.0)
    body = _function(lambda x: _layer(x, w) * count.assign_add(1.0))
    f, x = _function(lambda x: _vectorized(body, x)), _floats(_ROWS, _WIDTH)
    self.assertLess(_peak_bytes(f, x), _ROWS * w.numpy().nbytes / 4)
    self.assertEqual(float(count), _ROWS)


if __name__ == "__main__":
  tf.test.main()
