# SPDX-License-Identifier: Apache-2.0
"""Tests that a generator's elements convert as the general code has it."""

import contextlib
import itertools
import random
from unittest import mock

import numpy as np
import tensorflow as tf

from tensorflow.python.data.iteration import generator_elements
from tensorflow.python.data.util import nest
from tensorflow.python.data.vectorized_testing.helpers import outcomes

Spec = tf.TensorSpec

_LEAVES = [
    *(Spec([], dtype) for dtype in ("bool", "uint8", "int64", "float32")),
    Spec([], tf.string),
    Spec([2], tf.float32),
    Spec([None], tf.int32),
    Spec(None, tf.float64),
]
_VALUES = [
    *(True, 1, -1, 2**40, 2**70, 1.5, "é", b"a", None, [1, 2], (1, 2)),
    *(np.int64(3), np.float64(0.1), np.array([1, 2]), np.array([0.5, 1, 2])),
    *(np.ones([2, 2], "f"), np.array(["a"]), np.array([], "i4")),
]


def _outcome(element, signature):
  """Returns what `from_generator` makes of `element`, or that it fails."""
  dataset = tf.data.Dataset.from_generator(
      lambda: iter([element]), output_signature=signature
  )
  try:
    return outcomes.plain(next(iter(dataset)))
  except tf.errors.OpError as error:
    return type(error)


class GeneratorElementsTest(tf.test.TestCase):

  def testGivesWhatTheGeneralCodeGives(self):
    shapes = [
        lambda x: x,
        lambda x: (x, x),
        lambda x: {"b": x, "a": (x,)},
        lambda x: [x, x],
        lambda x: {"b": x, "c": (x,)},
    ]
    cases = list(itertools.product(_LEAVES, shapes[:3], _VALUES, shapes))
    taken = []
    for spec, declare, value, give in cases:
      with contextlib.suppress(OverflowError):
        if generator_elements.converter(declare(spec))(give(value)):
          taken.append((give(value), declare(spec)))
    self.assertGreater(len(taken), 80)
    for case in random.Random(0).sample(taken, 80):
      with mock.patch.object(
          generator_elements, "converter", lambda _: lambda _: None
      ):
        expected = _outcome(*case)
      self.assertEqual(_outcome(*case), expected, case)

  def testPlainElementsSkipTheGeneralCode(self):
    signature = (Spec([2], tf.int32), {"a": Spec([], tf.string)})
    dataset = tf.data.Dataset.from_generator(
        lambda: iter([([1, 2], {"a": "b"})]), output_signature=signature
    )
    iterator = iter(dataset)
    with mock.patch.object(nest, "flatten_up_to", side_effect=AssertionError):
      self.assertAllEqual(next(iterator)[0], [1, 2])

  def testOtherElementsAndErrorsAreStocks(self):
    signature = (Spec([2], tf.int32), Spec([], tf.string))
    elements = [(np.array([1, 2]), "a"), ([3, 4], b"b"), (np.ones(3, "i"), "c")]
    dataset = tf.data.Dataset.from_generator(
        lambda: iter(elements), output_signature=signature
    )
    iterator = dataset.as_numpy_iterator()
    self.assertAllEqual(next(iterator)[0], [1, 2])
    self.assertEqual(next(iterator)[1], b"b")
    with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "was expected"):
      next(iterator)


if __name__ == "__main__":
  tf.test.main()
