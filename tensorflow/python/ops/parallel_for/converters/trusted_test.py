# SPDX-License-Identifier: Apache-2.0
"""Checks which ops are trusted, and that exact ones keep every bit."""

import contextlib
import itertools

import numpy as np
import tensorflow as tf

from tensorflow.python.framework import op_def_registry
from tensorflow.python.ops.parallel_for.converters import trusted
from tensorflow.python.ops.parallel_for.converters.testing import cases
from tensorflow.python.ops.parallel_for.converters.testing import op_table
from tensorflow.python.ops.parallel_for.converters.testing import oracle

_DTYPES = (
    *(tf.bool, tf.uint8, tf.int32, tf.uint32, tf.int64, tf.uint64),
    *(tf.half, tf.float32, tf.float64),
)
_SPECIALS = [0, -0.0, 0.5, -0.5, 2.5, -1, 1e-40, 3e38, np.inf, -np.inf, np.nan]


def _values(dtype, seed):
  """Returns rows too short for vector code, in a batch long enough for it."""
  rng = np.random.default_rng(seed)
  shape = (96, 1)
  if dtype.is_bool:
    return tf.constant(rng.random(shape) < 0.5)
  if dtype.is_integer:
    values = rng.integers(dtype.min, dtype.max, shape, dtype.as_numpy_dtype)
    return tf.constant(values | 1)  # Never a divisor of zero.
  values = rng.normal(size=shape) * 10.0 ** rng.integers(-3, 9, shape)
  special = rng.random(shape) < 0.6
  return tf.cast(np.where(special, rng.choice(_SPECIALS, shape), values), dtype)


def _last_op(fn, *dtypes):
  with tf.Graph().as_default() as graph:
    fn(*(tf.compat.v1.placeholder(dtype, []) for dtype in dtypes))
  return graph.get_operations()[-1]


class TrustedTest(tf.test.TestCase):

  def assertKeepsBits(self, fn, *args):
    rows = [fn(*row) for row in zip(*map(tf.unstack, args))]
    oracle.assert_same(fn(*args), tf.stack(rows), exact=True)

  def testExactElementwiseOpsKeepBits(self):
    checked = set()
    for op_type in sorted(trusted.OP_TYPES - trusted.INEXACT):
      inputs = [arg.name for arg in op_def_registry.get(op_type).input_arg]
      if inputs not in (["x"], ["x", "y"], ["features"]):
        continue
      for dtype in tf.int32, tf.int64, tf.half, tf.float32, tf.float64:
        fn = cases.call(op_type)
        args = [_values(dtype, seed) for seed in range(len(inputs))]
        with self.subTest(f"{op_type} {dtype.name}"):
          # Not every op takes every dtype, or these values.
          with contextlib.suppress(TypeError, ValueError, tf.errors.OpError):
            op = _last_op(fn, *[dtype] * len(inputs))
            if trusted.is_trusted(op, exact=True):
              self.assertKeepsBits(fn, *args)
              checked.add(op_type)
    self.assertContainsSubset(trusted.EXACT_FOR_REALS - {"BiasAdd"}, checked)

  def testExactCastsKeepBits(self):
    checked = set()
    for source, result in itertools.permutations(_DTYPES, 2):
      fn = cases.call("Cast", DstT=result)
      if trusted.is_trusted(_last_op(fn, source), exact=True):
        with self.subTest(f"{source.name} to {result.name}"):
          self.assertKeepsBits(fn, _values(source, 0))
        checked.add((source, result))
    self.assertIn((tf.uint8, tf.float32), checked)
    self.assertNotIn((tf.float32, tf.int32), checked)

  def testExactnessDependsOnDtype(self):
    for fn, dtype, exact in [
        (tf.math.log, tf.float32, False),
        (lambda x: tf.maximum(x, x), tf.float32, False),
        (lambda x: tf.maximum(x, x), tf.int32, True),
        (lambda x: x * x, tf.float32, True),
        (lambda x: x * x, tf.complex64, False),
        (tf.reduce_sum, tf.float32, False),
        (tf.reduce_sum, tf.int64, True),
    ]:
      op = _last_op(fn, dtype)
      self.assertTrue(trusted.is_trusted(op))
      self.assertEqual(trusted.is_trusted(op, exact=True), exact, op)

  def testOnlyFixedLengthFeaturesAreTrusted(self):
    for spec in [
        tf.io.FixedLenFeature([2], tf.int64),
        tf.io.FixedLenSequenceFeature([], tf.int64, True),
        tf.io.RaggedFeature(tf.int64),
        tf.io.VarLenFeature(tf.int64),
    ]:
      op = _last_op(lambda s: tf.io.parse_example(s, {"v": spec}), tf.string)
      self.assertEqual(op.type, "ParseExampleV2")
      self.assertEqual(
          trusted.is_trusted(op), isinstance(spec, tf.io.FixedLenFeature)
      )

  def testStatefulRandomOpsAreNotTrusted(self):
    op = _last_op(cases.call("RandomUniform", shape=[1], dtype=tf.float32))
    self.assertFalse(trusted.is_trusted(op))

  def testManualListsTheConverters(self):
    page = op_table.PAGE.read_text("utf-8")
    self.assertEqual(page, op_table.updated(page), "Run testing/op_table.py.")


if __name__ == "__main__":
  tf.test.main()
