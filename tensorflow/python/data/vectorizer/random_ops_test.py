# SPDX-License-Identifier: Apache-2.0
"""Tests that seeded random ops give stock's numbers."""

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import switches
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize


def _noisy(x):
  return tf.cast(x, tf.float32) + tf.random.uniform([3], seed=1)


def _image(x):
  return tf.cast(x, tf.float32) + tf.reshape(tf.range(147.0), [7, 7, 3])


def _augment(x):
  image = tf.image.random_crop(_image(x), [5, 5, 3])
  image = tf.image.random_flip_left_right(image)
  return tf.image.random_contrast(tf.image.random_brightness(image, 0.2), 1, 2)


def _inner(x):
  return Dataset.range(x % 4 * 5).map(_noisy)


class RandomOpsTest(base.VectorizeTestBase):

  def assertDrawsAlike(self, finish):
    def build():
      tf.random.set_seed(5)
      return base.unoptimized(finish(Dataset.range(150)))

    self.assertEquivalent(build, epochs=2, strict=True)

  @parameterized.named_parameters(
      ("Uniform", lambda x: [tf.random.uniform([n]) for n in (0, 1, 7, 67)]),
      ("Types", lambda x: [
          tf.random.uniform([5], 1, 9, dtype)
          for dtype in ("float16", "float64", "int32", "int64")]),
      ("Normal", lambda x: [
          draw([n], dtype=dtype)
          for draw in (tf.random.normal, tf.random.truncated_normal)
          for n in (1, 13) for dtype in ("float32", "float64")]),
      ("OwnShape", lambda x: tf.random.normal([x % 6])),
      ("OwnLimit", lambda x: tf.random.uniform([2], 0, x % 9, tf.int64)),
      ("Shuffle", lambda x: tf.random.shuffle(tf.range(x % 9))),
      ("LimitThatIsDrawn", lambda x: tf.random.uniform(
          [2], 0, tf.random.uniform([], 1, 99, tf.int64), tf.int64)),
      ("UnreadInOneBranch", lambda x: [
          tf.cond(x % 40 == 0, lambda r=r: r, lambda: tf.zeros([99]))
          for r in [tf.random.normal([99])]]),
      ("Categorical", lambda x: tf.random.categorical([_noisy(x)], 3)),
      ("Gamma", lambda x: tf.random.gamma([2], _noisy(x))),
      ("Dropout", lambda x: tf.nn.dropout(_image(x), 0.3)),
      ("Images", _augment),
      ("NotMarkedStateful", lambda x: tf.nn.fractional_max_pool(
          _image(x)[None], 1.4, seed=1)[0]),
      ("SameSeedTwice", lambda x: (_noisy(x), _noisy(x))),
      ("CalledTwice", lambda x: [f(x) for f in [tf.function(_noisy)] * 2]),
      ("Cond", lambda x: tf.cond(
          x % 3 == 0, lambda: _noisy(x), lambda: tf.random.normal([3]))),
      ("CondWithoutInputs", lambda x: tf.cond(
          tf.random.uniform([]) < 0.3, lambda: tf.random.uniform([]),
          lambda: 0.0)),
      ("Loop", lambda x: tf.map_fn(
          _noisy, tf.range(x % 3 + 1), None, 1,
          fn_output_signature=tf.float32)),
      ("AfterAFailure", lambda x: tf.random.uniform([1 + 1 // (x % 7)])),
      ("BeforeAFailure", lambda x: 1 // tf.cast(_noisy(x * 0) * 9, tf.int32)),
  )  # fmt: skip
  def testFunction(self, function):
    self.assertDrawsAlike(lambda dataset: dataset.map(function))

  def testMapThatStockFusesWithItsBatch(self):
    """It runs on all cores, and its blocks must still draw in order."""

    def build():
      tf.random.set_seed(5)
      rows = Dataset.from_tensor_slices(tf.range(4000)).shuffle(4000)
      return rows.map(lambda x: (_augment(x), _noisy(x))).batch(70)

    self.assertEquivalent(build, epochs=2)

  @parameterized.named_parameters(
      ("Filter", lambda d: d.filter(lambda _: tf.random.uniform([]) < 0.5)),
      ("AfterAFilter", lambda d: d.filter(lambda x: x % 3 > 0).map(_noisy)),
      ("TwoStages", lambda d: d.map(_noisy).map(_noisy).batch(8)),
      ("AfterFailingRows", lambda d: d.map(base.failing_at(3, 70)).map(_noisy)),
      ("Repeat", lambda d: d.map(_noisy).batch(8).repeat(3)),
      ("TakeThenRepeat", lambda d: d.map(_noisy).take(37).repeat(3)),
      ("AfterAParallelMap", lambda d: d.map(tf.abs, 3).map(_noisy).take(37)
          .repeat(3)),
      ("BatchTakeRepeat", lambda d: d.map(_noisy).batch(8).take(5).repeat(3)),
      ("TakeWhileThenRepeat", lambda d: d.map(_noisy).take_while(
          lambda x: x[0] < 37).repeat(3)),
      ("ZipThenRepeat", lambda d: Dataset.zip(
          d.map(_noisy), Dataset.range(37)).repeat(3)),
      ("Skip", lambda d: d.map(_noisy).skip(37).shard(3, 1)),
      ("Shuffle", lambda d: d.map(_noisy).shuffle(20).take(50).repeat(2)),
      ("Cache", lambda d: d.map(_noisy).cache().repeat(2)),
      ("FlatMap", lambda d: d.take(20).flat_map(_inner)),
      ("TakeInFlatMap", lambda d: d.take(20).flat_map(
          lambda x: _inner(x).take(7))),
      ("Interleave", lambda d: d.take(20).interleave(_inner, 3, 2)),
      ("ArgumentOfFlatMap", lambda d: d.take(20).flat_map(
          lambda x: Dataset.from_tensor_slices(_noisy(x))).map(tf.square)),
      ("SampleThenRepeat", lambda d: Dataset.sample_from_datasets(
          [d.map(_noisy), d.take(9).map(_noisy)], None, 1, True).repeat(2)),
  )  # fmt: skip
  def testPipeline(self, finish):
    self.assertDrawsAlike(finish)

  @parameterized.parameters(
      (lambda noisy: Dataset.zip(noisy, noisy),),
      (lambda noisy: noisy.take(9).concatenate(noisy),),
  )
  def testDatasetThatIsReadTwiceKeepsItsOneCounter(self, twice):
    dataset = base.unoptimized(twice(Dataset.range(150).map(_noisy)))
    with self.assertEngineIsIdle():
      actual = iterations.record(vectorize(dataset))
    iterations.assert_same(iterations.record(dataset), actual)

  @parameterized.named_parameters(
      ("Zip", lambda d: Dataset.zip(d, d)),
      ("ZipOfOtherStages", lambda d: Dataset.zip(d.batch(3), d.map(tf.abs))),
      ("Concatenate", lambda d: d.take(9).concatenate(d)),
      ("Sample", lambda d: Dataset.sample_from_datasets([d, d], seed=1)),
      ("Interleave", lambda d: Dataset.range(3).interleave(lambda _: d, 2)),
      ("DatasetsAsElements", lambda d: Dataset.from_tensor_slices(
          [d, d]).interleave(lambda inner: inner, 2, 5)),
  )  # fmt: skip
  def testVectorizedDatasetThatIsReadTwice(self, twice):
    def run(finish):
      dataset = twice(finish(Dataset.range(150).map(_noisy)))
      return iterations.record(base.unoptimized(dataset))

    self.assertSameOutcome(run)

  def testTakeAndRepeatAfterVectorize(self):
    def run(finish):
      dataset = finish(Dataset.range(300).map(_noisy)).take(37).repeat(3)
      return iterations.record(base.unoptimized(dataset))

    self.assertSameOutcome(run)

  @parameterized.parameters(4, tf.data.AUTOTUNE)
  def testParallelMapDrawsInRowOrder(self, calls):
    def build(calls):
      tf.random.set_seed(5)
      return Dataset.range(1000).map(_augment, calls).batch(50).repeat(2)

    expected = iterations.record(base.unoptimized(build(None)))
    with self.assertEngineRuns(2000):
      actual = iterations.record(vectorize(build(calls)))
    iterations.assert_same(expected, actual)

  def testLeavesTheGlobalSeedAlone(self):
    def run(finish):
      tf.random.set_seed(5)
      list(finish(Dataset.range(9).map(_augment)))
      return float(tf.random.uniform([]))

    self.assertSameOutcome(run)

  @parameterized.parameters(
      Dataset.random, lambda: Dataset.range(99).shuffle(99, None, False)
  )
  def testIteratorsShareTheSeedsThatStockChose(self, source):
    tf.random.set_seed(None)

    def first(dataset):
      return next(iter(dataset))

    def run(finish):
      dataset = finish(source().map(tf.abs).batch(20))
      calls = [tf.function(first), first] * 2
      return len({tuple(call(dataset).numpy()) for call in calls})

    self.assertEqual(self.assertSameOutcome(run), 1)
    with switches.set_to("1"), self.assertEngineRuns():
      self.assertEqual(run(lambda dataset: dataset), 1)

  def testEachReduceChoosesNewSeeds(self):
    tf.random.set_seed(None)

    def run(finish):
      dataset = finish(Dataset.random().map(tf.abs).take(20))
      return len({int(dataset.reduce(np.int64(0), tf.add)) for _ in range(3)})

    self.assertEqual(self.assertSameOutcome(run), 3)
    with switches.set_to("1"), self.assertEngineRuns():
      self.assertEqual(run(lambda dataset: dataset), 3)

  def testUnseededRowsAndEpochsDiffer(self):
    tf.random.set_seed(None)
    dataset = Dataset.range(500).map(
        lambda _: tf.random.uniform([], dtype=tf.float64)
    )
    dataset = vectorize(dataset.batch(500))
    with self.assertEngineRuns(1000):
      self.assertLen(np.unique([*dataset, *dataset]), 1000)


if __name__ == "__main__":
  tf.test.main()
