# SPDX-License-Identifier: Apache-2.0
"""Tests how `tf.vectorized_map` reads inputs whose length is not static."""

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.ops.parallel_for.testing import loop_test_base


def _product(row):
  return row[0] * row[1]


def _floats(rows):
  return tf.reshape(tf.range(rows * 2.0) + 1, [rows, 2])


class InputRowsTest(loop_test_base.LoopTestCase):

  @parameterized.parameters(1, 2)
  def testRowsAreNotGathered(self, count):
    function = self.assertMatchesLoop(tf.add_n, (_floats(3),) * count)
    self.assertNotIn("GatherV2", loop_test_base.op_types(function))

  @parameterized.parameters((1, 3), (3, 1), (3, 3), (1, 1))
  def testOneRowIsBroadcast(self, *lengths):
    elems = tuple(map(_floats, lengths))
    found = []
    for f in loop_test_base.trace(_product, elems), _product:
      with tf.GradientTape() as tape:
        tape.watch(elems)
        y = f(elems)
      found.append([y, *tape.gradient(y, elems)])
    self.assertSame(*found)

  @parameterized.parameters((2, 3), (0, 1), (3, 0))
  def testOtherLengthsFail(self, *lengths):
    elems = tuple(map(_floats, lengths))
    with self.assertRaises(tf.errors.InvalidArgumentError):
      loop_test_base.trace(_product, elems)(elems)

  def testEachTypeIsBroadcast(self):
    types = [tf.bool, tf.bfloat16, tf.half, tf.double, tf.complex64, tf.int8]
    types += [tf.int16, tf.uint8, tf.uint16, tf.uint32, tf.uint64]
    ones = [tf.cast([1], dtype) for dtype in types]
    ones += [tf.constant(["a"]), tf.bitcast(np.int8([1]), tf.qint8)]
    elems = (tf.zeros(3), *ones)
    results = loop_test_base.trace(lambda row: row[1:], elems)(elems)
    for result, one in zip(results, ones, strict=True):
      self.assertEqual(result.numpy().tolist(), one.numpy().tolist() * 3)


if __name__ == "__main__":
  tf.test.main()
