# SPDX-License-Identifier: Apache-2.0
"""Tests for `tf.io.serialize_tensor` with batch dimensions."""

import math
import random

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import docstrings
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import tensor_protos

_STOCK_CANNOT_WRITE = ("float8", "int4", "uint4", "q")


def _alone(array, dtype):
  """Returns what the stock op, whose kernel is stock's, writes for `array`."""
  tensor = tf.constant(array, dtype)
  return tf.raw_ops.SerializeTensor(tensor=tensor).numpy()


class SerializeTensorTest(tf.test.TestCase, parameterized.TestCase):

  def testDocstring(self):
    self.assertEqual(docstrings.failures(tf.io.serialize_tensor), "")

  @parameterized.parameters(tensor_protos.DTYPES)
  def testEachRowIsAsOnStock(self, dtype):
    rng = random.Random(dtype)
    for _ in range(12):
      shape = [rng.choice([0, 1, 2, 3]) for _ in range(rng.randint(1, 3))]
      shape += rng.choice([[], [], [200]])
      tensor = tf.io.parse_tensor(
          tensor_protos.generate(rng, dtype, shape), dtype
      )
      batch_dims = rng.randint(1, min(len(shape), 2))
      batch, element = shape[:batch_dims], shape[batch_dims:]
      rows = tensor.numpy().reshape([math.prod(batch), *element])
      serialized = tf.io.serialize_tensor(tensor, batch_dims=batch_dims)
      self.assertEqual(serialized.shape, batch)
      if not dtype.startswith(_STOCK_CANNOT_WRITE):
        self.assertEqual(
            serialized.numpy().ravel().tolist(),
            [_alone(rows[i, ...], dtype) for i in range(len(rows))],
        )
      parsed = tf.io.parse_tensor(serialized, dtype, element_shape=element)
      self.assertEqual(outcomes.plain(parsed), outcomes.plain(tensor))

  def testLargeBatch(self):
    rows = np.random.default_rng(0).random((300, 4099), np.float32)
    self.assertEqual(
        tf.io.serialize_tensor(rows, batch_dims=1).numpy().tolist(),
        [_alone(row, tf.float32) for row in rows],
    )

  def testVariants(self):
    rows = tf.ragged.constant([[1, 2], [3]])._to_variant(batched_input=True)
    self.assertAllEqual(
        tf.io.serialize_tensor(rows, batch_dims=1),
        [tf.io.serialize_tensor(row) for row in rows],
    )

  @parameterized.parameters(
      ([None, 5, 5], 1, [None]),
      ([2, 3, 4], 2, [2, 3]),
      ([2], 1, [2]),
      (None, 2, [None, None]),
  )
  def testStaticShape(self, shape, batch_dims, expected):
    with tf.Graph().as_default():
      tensor = tf.compat.v1.placeholder(tf.int32, shape)
      serialized = tf.compat.v1.serialize_tensor(tensor, batch_dims=batch_dims)
    self.assertEqual(serialized.shape.as_list(), expected)

  def testStockCallBuildsStockOp(self):
    with tf.Graph().as_default():
      op = tf.io.serialize_tensor([1], "named").op
    self.assertEqual((op.type, op.name), ("SerializeTensor", "named"))

  @parameterized.parameters(
      (-1, ValueError),
      (1.0, TypeError),
      (None, TypeError),
      (3, tf.errors.InvalidArgumentError),
  )
  def testInvalidBatchDims(self, batch_dims, error):
    with self.assertRaisesRegex(error, "batch_dims"):
      tf.io.serialize_tensor([[1]], batch_dims=batch_dims)


if __name__ == "__main__":
  tf.test.main()
