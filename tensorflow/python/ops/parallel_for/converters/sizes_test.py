# SPDX-License-Identifier: Apache-2.0
"""Tests the converters that choose between a batched form and a loop."""

import functools
from unittest import mock

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.ops.parallel_for.converters import rules
from tensorflow.python.ops.parallel_for.testing import loop_test_base

_random = np.random.default_rng(0)


def _floats(*shape):
  return tf.constant(_random.random(shape, np.float32))


def _ints(high, *shape):
  return tf.constant(_random.integers(0, high, shape, np.int32))


def _colors(adjust):
  return lambda n: (adjust, _floats(2, n, n, 3), _floats(2))


def _filter_gradient(n):
  def fn(x, dy):
    x = tf.ensure_shape(x, [None, None, None, 2])
    return tf.compat.v1.nn.conv2d_backprop_filter(
        x, [3, 3, 2, 1], dy, [1] * 4, "SAME"
    )

  return fn, _floats(2, 1, n, n, 2), _floats(2, 1, n, n, 1) / n**2


def _segment_max(n):
  ids = tf.sort(_ints(n, n * n))
  return lambda x: tf.math.segment_max(x, ids), _floats(2, n * n, 2)


def _wide_segment_sum(n):
  return lambda x: tf.math.segment_sum(x, [0, 0, 1]), _floats(2, 3, 8 * n * n)


def _matmul(n):
  def fn(x, y):
    return tf.raw_ops.BatchMatMulV3(x=x, y=y, Tout=tf.float32)

  return fn, _floats(2, 2 * n, n), _floats(2, n, 2)


def _slice(n):
  image = _floats(n + 1, n + 1)
  return lambda at: tf.slice(image, at, [n, n]), _ints(2, 2, 2)


def _index(n):
  return lambda x, i: x[..., i], _floats(2, n, n, 3), _ints(3, 2)


def _scatter(scatter):
  return lambda n: (
      functools.partial(scatter, n),
      _ints(n, 2, n * n, 1),
      _ints(9, 2, n * n),
  )


# Each takes the side of a row, and returns a function and its arguments.
_CASES = {
    "contrast": _colors(tf.image.adjust_contrast),
    "hue": _colors(tf.image.adjust_hue),
    "saturation": _colors(tf.image.adjust_saturation),
    "filter_gradient": _filter_gradient,
    "segment_max": _segment_max,
    "wide_segment_sum": _wide_segment_sum,
    "matmul": _matmul,
    "slice": _slice,
    "index": _index,
    "diag": lambda n: (tf.linalg.tensor_diag, _floats(2, 1, n)),
    "scatter_nd": _scatter(lambda n, at, x: tf.scatter_nd(at, x, [n])),
    "tensor_scatter": _scatter(
        lambda n, at, x: tf.tensor_scatter_nd_sub(tf.range(n), at, x)
    ),
    "join": lambda n: (
        lambda x, y: tf.strings.join([x, y]),
        tf.as_string(_ints(9, 2, n * n)),
        tf.constant(["a", "b"]),
    ),
    "random_integers": lambda n: (
        lambda low: tf.random.uniform([n, n], low, low + 1, tf.int32),
        _ints(99, 2),
    ),
}
_SMALL, _LARGE = 4, 80


class SizesTest(loop_test_base.LoopTestCase):

  @parameterized.named_parameters(_CASES.items())
  def testOnlyLargeRowsRunInALoop(self, case):
    for n in _SMALL, _LARGE:
      fn, *args = case(n)
      traced = self.assertMatchesLoop(
          lambda row, fn=fn: fn(*row), tuple(args), fallback=True
      )
      self.assertEqual(loop_test_base.count_loops(traced), n == _LARGE)

  @parameterized.named_parameters(_CASES.items())
  def testSizesThatAreNotStatic(self, case):
    for n in _SMALL, _LARGE:
      fn, *args = case(n)
      self.assertMatchesLoop(
          lambda row, fn=fn: fn(*row),
          tuple(args),
          fallback=True,
          known_dims=slice(1, 1),
      )

  def testChoosesWhenTheGraphRuns(self):
    def marked(pfor_input):
      t = pfor_input.stacked_input(0)
      return rules.stacked([-tf.ones_like(t)])

    fn, *small = _CASES["hue"](_SMALL)
    _, *large = _CASES["hue"](_LARGE)
    with mock.patch.object(rules, "loop", marked):
      traced = loop_test_base.trace(
          lambda row: fn(*row), tuple(small), True, slice(0)
      )
    self.assertAllGreaterEqual(traced(tuple(small)), 0)
    self.assertAllLess(traced(tuple(large)), 0)

  def testNoLoopWithTheFallbackOff(self):
    fn, *args = _CASES["contrast"](_LARGE)
    traced = self.assertMatchesLoop(lambda row: fn(*row), tuple(args))
    self.assertEqual(loop_test_base.count_loops(traced), 0)

  @parameterized.parameters(_SMALL, _LARGE)
  def testGradientOfEitherForm(self, n):
    fn, x, i = _index(n)

    def gradient(mapped, x):
      with tf.GradientTape() as tape:
        tape.watch(x)
        y = mapped(lambda row: fn(*row), (x, i)) ** 2
      return tape.gradient(y, x)

    traced = tf.function(
        functools.partial(gradient, tf.vectorized_map),
        input_signature=[tf.TensorSpec([None] * 4)],
        autograph=False,
    )
    self.assertSame(traced(x), gradient(loop_test_base.plain_loop, x))


if __name__ == "__main__":
  tf.test.main()
