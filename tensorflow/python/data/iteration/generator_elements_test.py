# SPDX-License-Identifier: Apache-2.0
"""Tests that a generator's elements convert as the general code has it."""

import itertools

import numpy as np
import tensorflow as tf

from tensorflow.python.data.iteration import generator_elements
from tensorflow.python.data.util import structure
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


def _general(element, signature):
  """Returns the tensors that stock's code makes, or `None` for its error."""
  try:
    values = structure.normalize_element(element, signature)
  except (OverflowError, TypeError, ValueError):
    return None
  spec = structure.type_spec_from_value(values)
  if not structure.are_compatible(spec, signature):
    return None
  return outcomes.plain(structure.to_tensor_list(signature, values))


class GeneratorElementsTest(tf.test.TestCase):

  def testGivesTheGeneralResultOrNone(self):
    shapes = [
        lambda x: x,
        lambda x: (x, x),
        lambda x: [x, x],
        lambda x: {"b": x, "a": (x,)},
        lambda x: {"b": x, "c": (x,)},
    ]
    converted = 0
    for spec, declare in itertools.product(_LEAVES, shapes[:2] + shapes[3:]):
      convert = generator_elements.converter(declare(spec))
      for value, give in itertools.product(_VALUES, shapes):
        if (tensors := convert(give(value))) is not None:
          converted += 1
          expected = _general(give(value), declare(spec))
          self.assertEqual(outcomes.plain(tensors), expected, (spec, value))
    self.assertGreater(converted, 80)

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
