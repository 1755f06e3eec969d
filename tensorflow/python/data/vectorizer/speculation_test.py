# SPDX-License-Identifier: Apache-2.0
"""Tests that nothing irreversible happens for a row that nobody asked for."""

import os

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.experimental.ops import global_shuffle_op
from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_ENDLESS = 2**62


def _never_ends_from(row):
  def function(x):
    return tf.while_loop(lambda y: y >= row, lambda y: [tf.abs(y)], [x])[0]

  return function


_RESEEDED = {
    "shuffle": lambda: Dataset.range(7).shuffle(7, 3),
    "global": lambda: global_shuffle_op._global_shuffle(Dataset.range(7), 3),
    "random": lambda: Dataset.random(3, True).take(7),
    "behind_stock": lambda: Dataset.range(7).shuffle(7, 3).unique(),
}


def _reopenings(dataset):
  """Opens `dataset` again after it was finished, cut short or passed over."""
  rows = dataset.map(base.increment)
  cut = Dataset.zip(rows.repeat(), Dataset.range(9)).map(lambda x, _: x)
  unread = Dataset.range(3).concatenate(rows).map(base.increment).take(2)
  return rows.repeat(2).concatenate(cut).concatenate(unread).repeat(2)


def _inside(finish, source):
  return Dataset.range(2).flat_map(lambda _: finish(source()))


def _captured(finish, source):
  dataset = source()
  return _inside(finish, lambda: dataset)


_PLACES = {
    "outside": lambda finish, source: finish(source()),
    "inside": _inside,
    "captured": _captured,
    "element": lambda finish, source: Dataset.from_tensors(source()).flat_map(
        finish
    ),
    "interleaved": lambda finish, source: Dataset.range(3).interleave(
        lambda _: finish(source()), 2, num_parallel_calls=2
    ),
}


class SeedTest(base.VectorizeTestBase):

  @parameterized.named_parameters(
      ("Repeat", lambda d: d.repeat().map(tf.square)),
      ("MapsAroundBatch", lambda d: d.repeat().map(tf.square).batch(2)
       .map(base.increment)),
      ("Unfused", lambda d: d.map(tf.square).repeat().map(base.increment)),
      ("TwoShuffles", lambda d: d.map(tf.square).shuffle(3, 2).repeat()),
      ("Concatenate", lambda d: d.concatenate(d).concatenate(d).map(tf.square)),
      ("FlatMap", lambda d: Dataset.range(9).flat_map(lambda _: d)
       .map(tf.square)),
      ("BeforeStock", lambda d: d.repeat().enumerate().map(
          lambda i, x: i * 1000 + x).unique().map(tf.square)),
  )  # fmt: skip
  def testNoSeedIsDrawnForAnEpochThatIsNotReached(self, finish):
    def build():
      dataset = Dataset.from_tensor_slices(np.arange(100)).shuffle(100, seed=1)
      return base.unoptimized(finish(dataset))

    for count in 45, 95:
      self.assertEquivalent(build, epochs=3, limit=count)
    self.assertEquivalent(lambda: build().take(95), epochs=3)

  @parameterized.parameters(1, 11, 15)
  def testFusedShuffleTakesOneRowOfItsFourthEpoch(self, count):
    def build():
      rows = Dataset.range(7).map(base.increment).shuffle(5, seed=3).repeat(2)
      return base.with_options(
          rows.shuffle(200, seed=3).repeat(6),
          experimental_optimization__inject_prefetch=False,
          experimental_optimization__map_parallelization=False,
      )

    self.assertEquivalent(build, epochs=3, limit=count)

  @parameterized.product(source=list(_RESEEDED), place=list(_PLACES))
  def testSeedsOfADatasetThatIsOpenedAgain(self, source, place):
    def build():
      dataset = _PLACES[place](_reopenings, _RESEEDED[source])
      return base.unoptimized(dataset.map(tf.square))

    self.assertEquivalent(build, epochs=2)

  @parameterized.product(
      place=[_inside, _captured],
      cut=[
          lambda d: d.take(9),
          lambda d: Dataset.zip(d, Dataset.range(9)).map(lambda x, _: x),
      ],
  )
  def testCheckpointJustBeforeAnInputIsAbandoned(self, place, cut):
    def reopenings(dataset):
      return cut(dataset.map(base.increment).repeat()).repeat(3)

    def build():
      dataset = place(reopenings, _RESEEDED["shuffle"]).map(tf.square)
      return base.unoptimized(dataset)

    with self.assertEngineRuns():
      iterator = iter(vectorize(build()))
      first = iterations.record(iterator, 9)
      resumed = iter(vectorize(build()))
      resumed._restore_from_tensors(iterator._serialize_to_tensors())
      rest = iterations.record(resumed, 99)
    iterations.assert_same(iterations.record(build(), 99), first + rest)

  def testRerandomizedSource(self):
    def build():
      dataset = Dataset.random(1, True).take(100).repeat().map(tf.square)
      return base.unoptimized(dataset)

    self.assertEquivalent(build, epochs=3, limit=95)


class CacheTest(base.VectorizeTestBase):

  @parameterized.parameters(2, 29, 30)
  def testFileCacheIsNotCompleted(self, count):
    def run(finish):
      directory = self.create_tempdir().full_path
      dataset = Dataset.range(30).cache(os.path.join(directory, "cache"))
      dataset = finish(base.unoptimized(dataset.map(base.increment)))
      recorded = iterations.record(dataset, count)
      return recorded, "cache.index" in os.listdir(directory)

    self.assertSameOutcome(run)

  @parameterized.parameters(95, 99, 100, 101)
  def testMemoryCacheIsNotCompleted(self, count):
    """A cache that is complete would give the first order again."""

    def build():
      dataset = Dataset.range(100).shuffle(100, seed=1).cache()
      return base.unoptimized(dataset.map(base.increment))

    self.assertEquivalent(build, epochs=3, limit=count)


class WaitTest(base.VectorizeTestBase):

  @parameterized.named_parameters(
      ("EmptyInnerDatasets", lambda d: d.flat_map(
          lambda x: Dataset.range(100 - x * 100))),
      ("EmptyInterleaved", lambda d: d.interleave(
          lambda x: Dataset.range(100 - x * 100), 2)),
      ("Filter", lambda d: d.filter(lambda x: x < 100)),
      ("Errors", lambda d: d.map(
          lambda x: x // tf.cast(x < 100, tf.int64)).ignore_errors()),
      ("EmptyBatches", lambda d: d.map(
          lambda x: tf.range(tf.maximum(100 - x * 100, 0))).unbatch()),
      ("Skip", lambda d: d.take(100).concatenate(d.skip(_ENDLESS - 1))),
      ("Unique", lambda d: d.map(lambda x: x % 100).unique()),
      ("Loop", lambda d: d.map(_never_ends_from(100))),
      ("LoopInAnInnerDataset", lambda d: d.flat_map(
          lambda x: Dataset.from_tensors(x).map(_never_ends_from(100)))),
  )  # fmt: skip
  def testRowThatNeverComesIsNotWaitedFor(self, start):
    dataset = start(Dataset.range(_ENDLESS)).map(base.increment)
    self.assertEquivalent(lambda: base.unoptimized(dataset.take(100)))
    # Here the iterator cannot know of the end, and is dropped.
    self.assertEquivalent(lambda: base.unoptimized(dataset), limit=100)
    self.assertEquivalent(lambda: base.unoptimized(dataset.batch(10)), limit=10)


if __name__ == "__main__":
  tf.test.main()
