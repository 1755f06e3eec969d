# SPDX-License-Identifier: Apache-2.0
"""Tests for `next()` on an eager iterator."""

import collections

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.iteration import eager_next
from tensorflow.python.eager import context

Point = collections.namedtuple("Point", "y x")


class EagerNextTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.parameters(
      (lambda x: x,),
      (lambda x: (x,),),
      (lambda x: {"b": x, "a": (x + 1, {"d": x + 2, "c": x + 3}, ())},),
      (lambda x: (Point(x, {"k": x + 1}), None, x + 2),),
      (lambda x: collections.OrderedDict(b=x, a=x + 1),),
      (lambda x: tf.ragged.range([x, 2]),),
      (lambda x: {"r": tf.ragged.range([x, 1]), "a": x, "z": x + 1},),
  )
  def testElementsAreThoseOfTheGeneralPath(self, function):
    dataset = tf.data.Dataset.range(3).map(function)
    self.assertTrue(eager_next.is_plain())
    actual = list(dataset)
    with context.execution_mode(context.ASYNC):
      self.assertFalse(eager_next.is_plain())
      expected = list(dataset)
      # The end of the sequence has left no error in the executor.
      self.assertAllEqual(tf.constant(1) + 1, 2)
    self.assertLen(actual, 3)
    self.assertEqual(repr(actual), repr(expected))

  def testShapesAreStillChecked(self):
    variant = tf.data.experimental.to_variant(tf.data.Dataset.range(3))
    spec = tf.TensorSpec([2], tf.int64)
    with self.assertRaises(tf.errors.InvalidArgumentError):
      next(iter(tf.data.experimental.from_variant(variant, spec)))

  def testGraphsTakeTheGeneralPath(self):
    iterator = iter(tf.data.Dataset.range(3))
    self.assertEqual(next(iterator), 0)
    self.assertEqual(tf.function(lambda: next(iterator))(), 1)


if __name__ == "__main__":
  tf.test.main()
