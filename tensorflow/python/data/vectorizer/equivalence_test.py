# SPDX-License-Identifier: Apache-2.0
"""Tests that a vectorized pipeline behaves as the one that was written."""

import os
import threading

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize


def _unoptimized(dataset):
  options = tf.data.Options()
  options.experimental_optimization.apply_default_optimizations = False
  return dataset.with_options(options)


class ElementsTest(base.VectorizeTestBase):

  def testOptions(self):
    options = tf.data.Options()
    options.threading.private_threadpool_size = 1
    options.experimental_optimization.map_fusion = True
    options.experimental_optimization.map_and_filter_fusion = True

    def build():
      dataset = Dataset.range(99).with_options(options).map(lambda x: x + 1)
      return dataset.map(lambda x: x * 3).filter(lambda x: x % 2 == 0).batch(4)

    self.assertEqual(vectorize(build()).options(), build().options())
    self.assertEquivalent(build)

  def testRandomAccess(self):
    dataset = vectorize(Dataset.range(50).batch(4).map(lambda x: x * x))
    self.assertLen(dataset, 13)
    self.assertAllEqual(tf.data.experimental.at(dataset, 12), [48**2, 49**2])
    with self.assertRaises(tf.errors.OutOfRangeError):
      tf.data.experimental.at(dataset, 13)

  @parameterized.product(
      seed=[None, 7], reshuffle=[False, True], shuffle_first=[False, True]
  )
  def testShufflesEpochAfterEpoch(self, seed, reshuffle, shuffle_first):
    self.addCleanup(tf.random.set_seed, None)

    def build():
      tf.random.set_seed(3)
      dataset = Dataset.from_tensor_slices(np.arange(200))
      if not shuffle_first:
        dataset = dataset.map(lambda x: x + 1)
      dataset = dataset.shuffle(50, seed, reshuffle)
      return dataset.map(lambda x: x * 2).batch(32).repeat(2)

    self.assertEquivalent(build, epochs=3)

  def testSharesTheStateOfItsInput(self):
    written, shared = (
        Dataset.range(50).shuffle(50, 1).map(tf.square).batch(50)
        for _ in range(2)
    )
    for dataset in shared, vectorize(shared), shared, vectorize(shared):
      self.assertAllEqual(list(dataset), list(written))

  def testCacheIsFilledOnce(self):
    calls = tf.Variable(0, dtype=tf.int64)
    dataset = Dataset.range(40).map(lambda x: x + calls.assign_add(1)).cache()
    dataset = vectorize(dataset.map(lambda x: x + 1).batch(40))
    for _ in range(2):
      self.assertAllEqual(list(dataset), [np.arange(40) * 2 + 2])
    self.assertEqual(calls, 40)

  def testSnapshotIsFoundAgain(self):
    path = self.create_tempdir().full_path
    self.assertEquivalent(
        lambda: Dataset.range(40).map(tf.square).snapshot(path).batch(8)
    )
    self.assertLen(os.listdir(path), 1)


class ExactTest(base.VectorizeTestBase):

  @parameterized.named_parameters(
      ("Log", lambda x: tf.math.log(tf.abs(x) + 1.0)),
      ("Exp", lambda x: tf.exp(x) - 1.0),
      ("Swish", lambda x: x * tf.sigmoid(x)),
      ("Cube", lambda x: x**3.0),
      ("Root", lambda x: tf.abs(x) ** -0.5),
      ("Gelu", tf.nn.gelu),
      ("Leaky", lambda x: tf.maximum(x, 0.2 * x)),
      ("Unary", lambda x: tf.tanh(tf.sin(tf.exp(x)))),
      ("Monotonic", lambda x: tf.reduce_max(tf.exp(x))),
      ("Joined", lambda x: tf.concat([tf.exp(x), tf.exp(x[::-1])], 0)),
      ("Standard", lambda x: tf.image.per_image_standardization([[x]])),
      ("Biased", lambda x: tf.nn.bias_add(x[None] @ tf.eye(11), x) * 0.3),
      ("Power", lambda x: tf.abs(x) ** 1.7),
      ("Normalized", lambda x: x / tf.sqrt(tf.reduce_sum(x * x))),
      ("Quotient", lambda x: x / 255.0),
      ("QuotientOfLog", lambda x: tf.math.log(tf.abs(x)) / 255.0),
      ("Sums", lambda x: x + x[0] + x[::-1] + 0.1),
      ("Products", lambda x: x * x[0] * 0.3 * x[::-1]),
      ("CommonFactor", lambda x: x * 0.3 + x * x[::-1]),
      ("Called", lambda x: tf.function(lambda y: y + 0.1)(x + x[1]) + x[2]),
      ("Dense", lambda x: tf.nn.relu(x[None] @ tf.ones([11, 3]) + 0.1)),
      ("OutOfRange", lambda x: tf.cast(x * 1e10, tf.uint8)),
      ("SignedZero", lambda x: tf.maximum(x * 0.0, 0.0)),
      ("MatMul", lambda x: tf.linalg.matvec(tf.stack([x, x[::-1]]), x)),
      ("Softmax", tf.nn.softmax),
      ("Tanh", tf.tanh),
  )
  def testEveryBitIsTheSame(self, function):
    rows = np.random.default_rng(0).normal(size=(300, 11)).astype(np.float32)
    source = Dataset.from_tensor_slices((rows, np.arange(300)))
    # The integers give the function a part that can run on blocks.
    self.assertEquivalent(
        lambda: source.map(lambda x, n: (function(x), n + 1)).batch(64),
        exact=True,
    )

  def testOnlyTheOpsThatWouldDifferStayPerRow(self):
    def function(x):
      return tf.math.log(tf.cast(x + 1, tf.float32)), tf.as_string(x)

    def build():
      return Dataset.range(99).map(function).map(lambda f, s: f * 2 + 1)

    self.assertEquivalent(build, [base.PARTLY, base.VECTORIZED], exact=True)
    self.assertEquivalent(build, [base.VECTORIZED] * 2, tolerance=1e-6)


class ErrorsTest(base.VectorizeTestBase):

  @parameterized.named_parameters(
      ("Alone", lambda d: d),
      ("FusedWithBatch", lambda d: d.batch(8)),
      ("Unfused", lambda d: _unoptimized(d.batch(8))),
      ("PaddedBatch", lambda d: d.padded_batch(8)),
      ("Filtered", lambda d: d.filter(lambda x: x % 3 > 0).batch(8, True)),
      ("Shuffled", lambda d: d.shuffle(9, seed=1)),
      ("Zipped", lambda d: Dataset.zip(d, d.skip(1))),
  )
  def testSameErrorsInTheSamePlaces(self, finish):
    fail = base.failing_at(0, 13, 14, 255, 256, 299)
    recorded = self.assertEquivalent(
        lambda: finish(Dataset.range(300).map(fail))
    )
    self.assertIn(outcomes.Error("InvalidArgumentError"), recorded)

  def testIgnoreErrors(self):
    fail = base.failing_at(0, 13, 14, 299)
    recorded = self.assertEquivalent(
        lambda: Dataset.range(300).map(fail).ignore_errors().batch(8),
        [base.VECTORIZED],
    )
    self.assertLen(recorded, 296 // 8)

  def testTheFirstFailureOfARowGivesTheType(self):
    def function(x):
      path = tf.where(x % 7 == 3, "/no/such/file", __file__)
      return base.failing_at(5)(x), tf.strings.length(tf.io.read_file(path))

    recorded = self.assertEquivalent(lambda: Dataset.range(20).map(function))
    self.assertEqual(recorded[3], outcomes.Error("NotFoundError"))
    self.assertEqual(recorded[5], outcomes.Error("InvalidArgumentError"))

  def testDroppedRowsCauseNone(self):
    recorded = self.assertEquivalent(
        lambda: Dataset.range(300)
        .filter(lambda x: x % 5 != 0)
        .map(lambda x: 100 // (x % 5))
        .batch(240),
        [base.VECTORIZED] * 2,
    )
    self.assertEqual([batch.shape for batch in recorded], [(240,)])

  def testRowsThatAreNeverReadCauseNone(self):
    dataset = Dataset.range(99).map(base.failing_at(6)).take(6)
    self.assertAllEqual(list(vectorize(dataset)), range(6))

  def testPredicateThatIsNoScalar(self):
    def predicate(x):
      unknown = tf.compat.v1.placeholder_with_default([x, x], shape=None)
      return unknown > 3

    self.assertEquivalent(lambda: Dataset.range(9).filter(predicate))

  def testRowsOfDifferentShapes(self):
    texts = ["ab"] * 40 + ["abc"] + ["ab"] * 40
    recorded = self.assertEquivalent(
        lambda: Dataset.from_tensor_slices(texts)
        .map(lambda text: tf.io.decode_raw(text, tf.uint8))
        .batch(16)
    )
    self.assertEqual(recorded[2], outcomes.Error("InvalidArgumentError"))


class StateTest(base.VectorizeTestBase):

  def testSideEffectsHappenOnceAndInOrder(self):
    def run(finish):
      seen = []

      def note(x):
        seen.append(int(x))
        return x

      dataset = Dataset.range(60).filter(lambda x: x % 4 != 0)
      dataset = dataset.map(
          lambda x: tf.numpy_function(note, [x], tf.int64, stateful=False)
      )
      dataset = dataset.map(base.failing_at(9)).batch(8)
      iterations.record(finish(_unoptimized(dataset)))
      return seen

    self.assertEqual(run(vectorize), [x for x in range(60) if x % 4])

  @parameterized.parameters(False, True)
  def testVariablesAreReadAtEachElement(self, nested):
    offset = tf.Variable(0, dtype=tf.int64)

    def add(x):
      if nested:
        return tf.cond(x >= 0, tf.function(lambda: x + offset), lambda: x)
      return x + offset

    dataset = Dataset.range(40).map(add).map(lambda x: x * 2)
    dataset = vectorize(_unoptimized(dataset))
    self.assertEqual(base.statuses(dataset), [base.NOT] * 2)
    for i, value in enumerate(dataset):
      self.assertEqual(value, 22 * i)
      offset.assign_add(10)

  @parameterized.parameters(False, True)
  def testMutableTablesAreReadAtEachElement(self, anonymous):
    table = tf.lookup.experimental.MutableHashTable(
        tf.int64, tf.int64, 0, "hash_table", experimental_is_anonymous=anonymous
    )
    static = base.static_table()
    dataset = Dataset.range(40).map(lambda x: table[x] + static[x])
    dataset = vectorize(_unoptimized(dataset))
    self.assertEqual(base.statuses(dataset), [base.NOT])
    for i, value in enumerate(dataset):
      self.assertEqual(value, i + i * i)
      table.insert(np.int64(i + 1), np.int64(i + 1))

  @parameterized.named_parameters(
      ("Uniform", lambda x: x + tf.random.uniform([], seed=1)),
      ("Unseeded", lambda x: tf.random.shuffle(x + tf.range(9.0))),
      ("NotMarkedStateful", lambda x: tf.nn.fractional_max_pool(
          x + tf.reshape(tf.range(49.0), [1, 7, 7, 1]), 1.4, seed=1)[0]),
  )  # fmt: skip
  def testRandomNumbers(self, draw):
    self.addCleanup(tf.random.set_seed, None)

    def run(finish):
      tf.random.set_seed(5)
      dataset = Dataset.range(40).map(lambda x: tf.cast(x, tf.float32))
      dataset = finish(_unoptimized(dataset.map(draw).batch(8)))
      self.assertEqual(base.statuses(dataset), [base.VECTORIZED, base.NOT])
      epochs = [iterations.record(dataset) for _ in range(2)]
      return epochs, float(tf.random.uniform([]))

    self.assertEqual(run(vectorize), run(lambda dataset: dataset))

  @parameterized.named_parameters(
      ("Directly", lambda d: d),
      ("ThroughZip", lambda d: Dataset.zip(Dataset.range(999), d)),
      ("ThroughFlatMap", lambda d: Dataset.range(1).flat_map(lambda _: d)),
  )
  def testGeneratorIsReadNoFurtherAhead(self, middle):
    asked = threading.Semaphore(0)
    early = []

    def generate():
      for i in range(30):
        if not asked.acquire(blocking=False):
          early.append(i)
        yield i

    spec = tf.TensorSpec([], tf.int64)
    dataset = middle(Dataset.from_generator(generate, output_signature=spec))
    dataset = dataset.map(lambda *x: x[-1] * 2).batch(3)
    iterator = iter(vectorize(_unoptimized(dataset)))
    for i in range(10):
      asked.release(3)
      self.assertAllEqual(next(iterator), np.arange(3 * i, 3 * i + 3) * 2)
    self.assertEmpty(early)


if __name__ == "__main__":
  tf.test.main()
