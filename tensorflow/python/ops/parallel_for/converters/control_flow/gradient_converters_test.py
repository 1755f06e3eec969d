# SPDX-License-Identifier: Apache-2.0
"""Tests gradients that are Python code, with the tape outside the map."""

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.ops.parallel_for.testing import loop_test_base

_in_loop = loop_test_base.once_or_twice
_vectorized = loop_test_base.vectorized
_X = np.float32([[0.5, -1.0], [2.0, 0.25], [-0.5, 1.5]])
_W = np.float32([2.2, -0.7])


def _custom(forward, backward):
  return tf.custom_gradient(
      lambda x: (tf.identity(forward(x)), lambda dy: backward(dy, x))
  )


def _numpy(f, *args):
  return tf.numpy_function(f, args, tf.float32)


def _picked(x, is_last):
  index = tf.cast([is_last], tf.int32)
  return _custom(
      lambda x: tf.gather(x, index),
      lambda dy, x: tf.IndexedSlices(2 * dy, index, tf.shape(x)),
  )(x)


_tripled = _custom(tf.sin, lambda dy, _: 3 * tf.convert_to_tensor(dy))
_scaled = _custom(tf.sin, lambda dy, x: dy * x)
_clipped = _custom(tf.identity, lambda dy, _: tf.clip_by_value(dy, -1, 1))
_squared = _custom(
    lambda x: _numpy(np.square, x), lambda dy, x: _numpy(np.multiply, dy, x)
)

_FUNCTIONS = {
    "row": lambda x, w: _scaled(x) * w,
    "shared_in_call": lambda x, w: tf.function(
        lambda x: x * tf.grad_pass_through(tf.round)(w)
    )(x),
    "shared_and_not_linear": lambda x, w: x * _clipped(w),
    "shared_and_reads_row": lambda x, w: _custom(tf.sin, lambda d, _: d * x)(w),
    "in_cond": lambda x, w: tf.cond(x[0] > 0, lambda: _scaled(x), lambda: w),
    "in_while": lambda x, w: _in_loop(_scaled, x * w),
    "numpy_function": lambda x, w: _squared(x * w),
    "cond_in_row_loop": lambda x, w: tf.cond(
        x[0] > 0, lambda: _squared(x), lambda: _scaled(w)
    ),
    "py_function": lambda x, w: tf.py_function(tf.multiply, [x, w], tf.float32),
    "recomputed": lambda x, w: tf.recompute_grad(tf.multiply)(x, w),
    "sparse_for_row": lambda x, w: _picked(x * w, x[0] > 0),
    "sparse_for_shared": lambda x, w: _picked(w, x[0] > 0) * x,
    "sparse_upstream": lambda x, w: x * tf.gather(_tripled(w), [1, 1]),
    "shared_matrix": lambda x, w: tf.recompute_grad(tf.matmul)(
        x[None], w[:, None]
    ),
}


def _gradients(mapped, fn, x, w):
  with tf.GradientTape() as tape:
    tape.watch([x, w])
    loss = tf.reduce_sum(mapped(lambda row: fn(row, w), x) ** 2)
  found = tape.gradient(loss, [x, w], unconnected_gradients="zero")
  return list(map(tf.convert_to_tensor, found))


class GradientConvertersTest(loop_test_base.LoopTestCase):

  @parameterized.named_parameters(_FUNCTIONS.items())
  def testEqualsLoop(self, fn):
    x, w = tf.constant(_X), tf.constant(_W)
    expected = _gradients(loop_test_base.plain_loop, fn, x, w)
    self.assertSame(_gradients(_vectorized, fn, x, w), expected)
    traced = tf.function(
        lambda x, w: _gradients(_vectorized, fn, x, w),
        input_signature=[tf.TensorSpec([None, 2]), tf.TensorSpec([2])],
        autograph=False,
    )
    self.assertSame(traced(x, w), expected)

  def testVariablesOfRecomputedLayerInCond(self):
    kernel = tf.Variable([[1.0, 2.0], [-0.5, 0.25]])
    layer = tf.recompute_grad(lambda x: tf.tanh(x[None] @ kernel)[0])

    def gradient(mapped):
      with tf.GradientTape() as tape:
        y = mapped(
            lambda x: tf.cond(x[0] > 0, lambda: layer(x), lambda: x),
            tf.constant(_X),
        )
      return tape.gradient(y, kernel)

    self.assertSame(gradient(_vectorized), gradient(loop_test_base.plain_loop))

  @parameterized.product(
      layer=[
          lambda x, w: tf.sin(x * w),
          lambda x, w: x * _clipped(w),
          lambda x, w: tf.recompute_grad(lambda x: tf.sin(x * w))(x),
      ],
      make=[tf.Variable, tf.constant],
  )
  def testWeightThatOnlyACallCaptures(self, layer, make):
    x, w = tf.constant(_X), make(_W)

    def gradients(mapped, wrap):
      call = wrap(lambda x: layer(x, w))
      return _gradients(mapped, lambda x, _: call(x), x, w)

    self.assertSame(
        tf.function(gradients, autograph=False)(_vectorized, tf.function),
        gradients(loop_test_base.plain_loop, lambda f: f),
    )

  def testGradientThatThisProcessLacksIsAnError(self):
    def fn(x, _=None):  # As in a model that was saved without its gradients.
      graph = tf.compat.v1.get_default_graph()
      with graph.gradient_override_map({"IdentityN": "NotSaved"}):
        return tf.identity_n([tf.sin(x), x])[0]

    self.assertMatchesLoop(fn, _X)
    with self.assertRaisesRegex(LookupError, "cannot keep.*NotSaved"):
      _gradients(_vectorized, fn, *map(tf.constant, (_X, _W)))

  def testPerExampleGradientOfPyFunction(self):
    def fn(x):
      with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.py_function(tf.square, [x], tf.float32)
        y = tf.sin(tf.ensure_shape(y, [2]))
      return tape.gradient(y, x)

    self.assertMatchesLoop(fn, _X, fallback=True)

  def testLinearGradientKeepsWeightShared(self):
    def fn(x):
      return tf.reduce_sum(x * tf.grad_pass_through(tf.round)(_W))

    found = loop_test_base.op_types(loop_test_base.trace(fn, tf.constant(_X)))
    self.assertNotIn("Tile", found)

  def testGradientThatRaisesMattersOnlyIfTaken(self):
    def refuse(*_):
      raise NotImplementedError("No gradient.")

    fn = _custom(tf.sin, refuse)
    self.assertMatchesLoop(fn, _X)
    with self.assertRaisesRegex(NotImplementedError, "No gradient"):
      _gradients(_vectorized, lambda x, _: fn(x), *map(tf.constant, (_X, _W)))

  def testGradientWithItsOwnTapeStillWorksOutside(self):
    @tf.function
    @tf.custom_gradient
    def fn(x):
      with tf.GradientTape() as inner:
        inner.watch(x)
        y = tf.sin(x)
      return y, lambda dy: 2 * inner.gradient(y, x, dy)

    tf.vectorized_map(fn, tf.constant([0.0, 1.0]))
    x = tf.constant(1.0)
    with tf.GradientTape() as tape:
      tape.watch(x)
      y = fn(x)
    self.assertAllClose(tape.gradient(y, x), 2 * tf.cos(x))

  def testSavedModelKeepsGradient(self):
    module = tf.Module()
    module.f = tf.function(lambda x: _vectorized(_scaled, x))
    x = tf.constant(_X)
    module.f(x)
    path = self.create_tempdir().full_path
    tf.saved_model.save(module, path)
    loaded = tf.saved_model.load(path)
    with tf.GradientTape() as tape:
      tape.watch(x)
      y = loaded.f(x)
    self.assertSame(tape.gradient(y, x), x)


if __name__ == "__main__":
  tf.test.main()
