# SPDX-License-Identifier: Apache-2.0
"""Tests for `next()` on an eager iterator."""

import collections
from concurrent import futures
import gc
import os
from unittest import mock
import weakref

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.iteration import eager_next
from tensorflow.python.data.util import nest
from tensorflow.python.data.vectorized_testing.helpers import element_kinds
from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import stock
from tensorflow.python.eager import context
from tensorflow.python.eager import executor
from tensorflow.python.ops import gen_dataset_ops

Point = collections.namedtuple("Point", "y x")


class AsOnStockTest(tf.test.TestCase, parameterized.TestCase):

  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    cls.stock = processes.start(stock.environment())
    cls.addClassCleanup(cls.stock.kill)

  @parameterized.product(name=list(element_kinds.DATASETS), numpy=[False, True])
  def testElementsAndErrors(self, name, numpy):
    expected = self.stock.call(element_kinds.outcomes, name, numpy)
    self.assertIn(expected[-1][0], ("StopIteration", "refused"))
    self.assertEqual(element_kinds.outcomes(name, numpy), expected)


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

  def testRunsNoFinalizerThatCouldSwallowASignal(self):
    iterator = iter(tf.data.Dataset.range(3))
    with mock.patch.object(executor.Executor, "__del__") as finalizer:
      self.assertEqual([int(next(iterator)) for _ in range(3)], [0, 1, 2])
    finalizer.assert_not_called()

  @parameterized.parameters(("0", 1), ("1", 0))
  def testDispatchesTheOpOnlyWithoutFastKernels(self, value, calls):
    self.enter_context(mock.patch.dict(os.environ, TF_DATA_FAST_KERNELS=value))
    with mock.patch.object(
        gen_dataset_ops,
        "iterator_get_next",
        wraps=gen_dataset_ops.iterator_get_next,
    ) as op:
      self.assertEqual(int(next(iter(tf.data.Dataset.range(7, 9)))), 7)
    self.assertEqual(op.call_count, calls)

  @parameterized.parameters(
      "wide_dict", "named", "ordered", "composites", "ragged_static_batches"
  )
  def testCommonElementsSkipTheGeneralCode(self, name):
    dataset = element_kinds.DATASETS[name]()
    iterators = iter(dataset), dataset.as_numpy_iterator()
    for owner, method in (
        (nest, "pack_sequence_as"),
        (nest, "map_structure"),
        (tf.RaggedTensor, "__init__"),
        (tf.RaggedTensor, "numpy"),
        (tf.SparseTensor, "__init__"),
        (tf.SparseTensor, "_numpy"),
    ):
      self.enter_context(
          mock.patch.object(owner, method, side_effect=AssertionError)
      )
    for iterator in iterators:
      self.assertLen(list(iterator), len(dataset))

  def testNumpyIteratorReadsNothingAhead(self):
    dataset = tf.data.Dataset.range(5).map(lambda x: {"x": x})
    iterator, other = dataset.as_numpy_iterator(), dataset.as_numpy_iterator()
    self.assertEqual([next(iterator), next(other)], [{"x": 0}] * 2)
    self.assertEqual(next(iterator), {"x": 1})
    other.restore(iterator.save())
    self.assertEqual([element["x"] for element in other], [2, 3, 4])

  def testNumpyIteratorUnderAsynchronousExecution(self):
    iterator = tf.data.Dataset.range(3).as_numpy_iterator()
    self.assertEqual(next(iterator), 0)
    with context.execution_mode(context.ASYNC):
      self.assertEqual(list(iterator), [1, 2])
      self.assertAllEqual(tf.constant(1) + 1, 2)

  def testIteratorsAreFreedAtOnce(self):
    dataset = element_kinds.DATASETS["composites"]()
    gc.disable()
    self.addCleanup(gc.enable)
    for make in (dataset.__iter__, dataset.as_numpy_iterator):
      iterator = make()
      next(iterator)
      reference = weakref.ref(iterator)
      del iterator
      self.assertIsNone(reference())

  def testDispatchesNoOp(self):
    iterator = iter(tf.data.Dataset.range(3))
    with mock.patch.object(gen_dataset_ops, "iterator_get_next") as op:
      self.assertEqual(list(iterator), [0, 1, 2])
    op.assert_not_called()

  def testOutlivesTheCacheOfKernels(self):
    self.addCleanup(tf.random.set_seed, None)
    for i, x in enumerate(tf.data.Dataset.range(30).map(tf.square)):
      tf.random.set_seed(i)
      self.assertAllEqual(tf.fill([i], x), [i * i] * i)

  def testThreadsShareAnIterator(self):
    def rows():
      yield from range(400)

    iterator = iter(tf.data.Dataset.from_generator(rows, tf.int64))
    with futures.ThreadPoolExecutor(4) as pool:
      parts = list(pool.map(list, [iterator] * 4))
    self.assertCountEqual([int(x) for part in parts for x in part], range(400))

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
