# SPDX-License-Identifier: Apache-2.0
"""Tests for `vectorize` as a function, and for the dataset that it returns."""

import gc
import os
import weakref

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.experimental.ops import testing
from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize


def _doubles(size=600):
  return Dataset.range(size).map(lambda x: x * 2)


class CallTest(base.VectorizeTestBase):

  def testApply(self):
    with self.assertRunsByColumn(600):
      self.assertAllEqual(list(_doubles().apply(vectorize)), range(0, 1200, 2))

  def testTwiceIsOnce(self):
    once = vectorize(_doubles())
    self.assertIs(vectorize(once), once)

  def testEveryBitIsTheSame(self):
    rows = np.random.default_rng(0).gamma(1, 9, (500, 13)).astype(np.float32)
    dataset = Dataset.from_tensor_slices(rows).map(tf.math.log1p).batch(100)
    with self.assertRunsByColumn(500):
      self.assertEquivalent(lambda: dataset, [base.VECTORIZED])

  def testStagesAfterAVectorizedPipeline(self):
    self.assertEquivalent(
        lambda: vectorize(_doubles()).map(base.increment).batch(7),
        [base.VECTORIZED] * 2,
    )

  def testNotADataset(self):
    for function in vectorize, tf.data.experimental.explain_vectorization:
      with self.assertRaisesRegex(TypeError, "tf.data.Dataset`, got list"):
        function([1, 2])

  @parameterized.parameters("FilterDataset", "_MapDataset", "BatchDataset")
  def testOwnDatasetClassMayHaveAnyName(self, name):
    members = {
        "element_spec": tf.TensorSpec([], tf.int64),
        "_inputs": lambda _: [inner],
    }
    inner = _doubles(9)
    own = type(name, (Dataset,), members)(inner._variant_tensor)
    self.assertEquivalent(lambda: own, [base.VECTORIZED], strict=True)

  def testPythonIsCalledOnce(self):
    calls = []
    dataset = Dataset.range(9).map(lambda x: calls.append(x) or x + 1)
    self.assertEquivalent(lambda: dataset)
    self.assertLen(calls, 1)

  def testInsideAFunction(self):
    @tf.function
    def multiples(size, factor):
      dataset = Dataset.range(size).map(lambda x: x * factor).batch(size)
      return next(iter(vectorize(dataset, strict=True)))

    for size, factor in (500, 2), (700, 3):
      with self.assertRunsByColumn(size):
        values = multiples(*tf.constant([size, factor], tf.int64))
      self.assertAllEqual(values, np.arange(size) * factor)

  def testInASession(self):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
      table = base.static_table(600)
      dataset = tf.compat.v1.data.Dataset.range(600).map(table.lookup)
      dataset = vectorize(dataset.batch(600), strict=True)
      iterator = dataset.make_initializable_iterator()
      session.run(tf.compat.v1.tables_initializer())
      with self.assertRunsByColumn(600):
        session.run(iterator.initializer)
        values = session.run(iterator.get_next())
    self.assertAllEqual(values, np.arange(600) ** 2)


class LifetimeTest(base.VectorizeTestBase):

  def testOnePlanForAllEpochs(self):
    dataset = _doubles(9)
    self.assertIs(*(vectorize(dataset)._variant_tensor for _ in range(2)))

  def testKeepsNoDatasetAlive(self):
    self.addCleanup(gc.enable)
    gc.disable()
    dataset = _doubles(9).batch(2)
    with self.assertEngineRuns(9):
      self.assertLen(list(vectorize(dataset)), 5)
    reference = weakref.ref(dataset)
    del dataset
    self.assertIsNone(reference())

  def testIteratorOutlivesThePipeline(self):
    iterator = iter(vectorize(_doubles().filter(lambda x: x % 4 == 0)))
    gc.collect()
    with self.assertRunsByColumn(600):
      self.assertAllEqual(list(iterator), range(0, 1200, 4))

  def testIteratorsAreIndependent(self):
    dataset = vectorize(_doubles())
    with self.assertRunsByColumn(1200):
      pairs = list(zip(dataset, dataset))
    self.assertAllEqual(pairs, [(x, x) for x in range(0, 1200, 2)])


class DatasetTest(base.VectorizeTestBase):

  def testRandomAccess(self):
    dataset = vectorize(Dataset.range(50).batch(4).map(lambda x: x * x))
    self.assertLen(dataset, 13)
    self.assertAllEqual(tf.data.experimental.at(dataset, 12), [48**2, 49**2])
    with self.assertRaises(tf.errors.OutOfRangeError):
      tf.data.experimental.at(dataset, 13)

  def testSharesTheStateOfItsInput(self):
    written, shared = (
        Dataset.range(50).shuffle(50, 1).map(tf.square).batch(50)
        for _ in range(2)
    )
    with self.assertEngineRuns(100):
      for dataset in shared, vectorize(shared), shared, vectorize(shared):
        self.assertAllEqual(list(dataset), list(written))

  def testSnapshotIsFoundAgain(self):
    path = self.create_tempdir().full_path
    self.assertEquivalent(
        lambda: _doubles(40).snapshot(path).map(base.increment).batch(8)
    )
    self.assertLen(os.listdir(path), 1)

  @parameterized.parameters(
      {"experimental_optimization__filter_parallelization": True},
      {"experimental_optimization__filter_fusion": True},
      {"experimental_optimization__map_fusion": True},
      {"experimental_optimization__map_and_filter_fusion": True},
      {"experimental_optimization__parallel_batch": True},
      {"experimental_optimization__apply_default_optimizations": False},
      {"experimental_slack": True},
      {"experimental_warm_start": False},
      {"autotune__enabled": False},
      {"threading__private_threadpool_size": 1},
      {"threading__max_intra_op_parallelism": 1},
      {
          "experimental_optimization__filter_parallelization": True,
          "experimental_optimization__filter_fusion": True,
          "experimental_optimization__map_fusion": True,
          "experimental_slack": True,
      },
  )
  def testOptions(self, **settings):
    dataset = Dataset.range(600).map(base.increment, tf.data.AUTOTUNE)
    dataset = dataset.map(lambda x: x * 3, tf.data.AUTOTUNE)
    dataset = dataset.filter(lambda x: x % 2 == 0).filter(lambda x: x % 5 > 0)
    dataset = dataset.batch(16).prefetch(2)
    before = base.with_options(dataset, **settings)
    self.assertEqual(vectorize(before).options(), before.options())
    expected = iterations.record(before)
    after = base.with_options(vectorize(dataset), **settings)
    for each in vectorize(before, strict=True), after:
      with self.assertRunsByColumn(2 * 600):
        iterations.assert_same(expected, iterations.record(each))

  def testAssertionOnStocksIteratorsStillHolds(self):
    dataset = Dataset.range(9).apply(testing.assert_next(["MapAndBatch"]))
    dataset = dataset.map(base.increment).batch(9)
    with self.assertEngineIsIdle():
      self.assertAllEqual(list(vectorize(dataset)), [range(1, 10)])
    self.assertEqual(base.statuses(dataset), [base.NOT])


if __name__ == "__main__":
  tf.test.main()
