# SPDX-License-Identifier: Apache-2.0
"""Tests checkpoints of random ops, and symbolic ones of a `shuffle`."""

import itertools
import time

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

AUTO = tf.data.AUTOTUNE


def _dice(x):
  return x * 1000 + tf.random.uniform([], 0, 1000, tf.int64)


def _crop(x):
  """Its ops have no column rule."""
  begin, _, _ = tf.image.sample_distorted_bounding_box(
      [90, 90, 3],
      tf.zeros([1, 0, 4]),
      seed=1,
      use_image_if_no_bounding_boxes=True,
  )
  return x, begin, tf.random.gamma([2], 0.5), tf.random.poisson([], 9.0)


def _uneven(x):
  numbers = tf.random.shuffle(tf.random.normal([x % 5]))
  return tf.cond(
      x % 3 == 0, lambda: tf.random.uniform([]), lambda: tf.reduce_sum(numbers)
  )


def _fails_at_times(x):
  x = _dice(x)
  return x + 1 // tf.cast(x % 29 != 0, tf.int64)


def _rows(count=600):
  return Dataset.range(count)


def _inner(i):
  return Dataset.range(i, i + 37).map(_dice)


_RANDOM = {
    "Map": lambda: _rows().map(_dice),
    "Fused": lambda: _rows().map(_dice).batch(7),
    "Parallel": lambda: _rows().map(_uneven, AUTO).batch(5).prefetch(2),
    "StocksKernels": lambda: _rows().map(_crop).batch(3),
    "Filter": lambda: _rows().filter(lambda x: _dice(x) % 3 > 0).map(_dice),
    "Loop": lambda: _rows().batch(4).map(lambda x: tf.map_fn(_dice, x)),
    "Repeat": lambda: _rows(50).map(_dice).repeat(),
    "TakeAndRepeat": lambda: _rows().map(_dice).take(31).repeat(),
    "Concatenate": lambda: _inner(0).concatenate(_inner(1)).repeat(),
    "ShorterZip": (
        lambda: Dataset.zip(_rows(9), _rows().map(_dice))
        .map(tf.add)
        .batch(4)
        .repeat()
    ),
    "Shuffles": lambda: _rows().shuffle(20).map(_dice).shuffle(90).repeat(),
    "Unbatch": lambda: _rows().batch(9).map(_dice).unbatch(),
    "FlatMap": lambda: _rows().flat_map(_inner),
    "FunctionOfFlatMap": (
        lambda: _rows().flat_map(
            lambda x: _rows(_dice(x) % 9).map(base.increment)
        )
    ),
    "ParallelInterleave": lambda: _rows().interleave(_inner, 3, 2, AUTO),
    "Scan": (
        lambda: _rows()
        .scan(tf.constant(0, tf.int64), lambda s, x: (_dice(s) % 99, s + x))
        .map(base.increment)
    ),
    "Errors": lambda: _rows().map(_fails_at_times),
    "IgnoredErrors": lambda: _rows().map(_fails_at_times, 4).ignore_errors(),
    "FailedBatchesAfterAFilter": (
        lambda: _rows(2000)
        .filter(lambda x: x % 9 > 0)
        .map(_fails_at_times)
        .batch(6)
    ),
    "FailedBatches": lambda: _rows(2000).map(_fails_at_times).batch(6),
}


# Stock's draws do not race in these.
_ONE_ANSWER = (
    "ShorterZip StocksKernels Concatenate FlatMap FunctionOfFlatMap Scan"
    " FailedBatches FailedBatchesAfterAFilter"
).split()


def _sometimes_failing(rows):
  return rows.map(lambda x: x + 1 // tf.cast(x % 41 != 7, tf.int64))


_SHUFFLED = {
    "Plain": lambda: _rows(9000).map(base.increment).shuffle(300),
    "Whole": lambda: _rows().map(base.increment).shuffle(_rows().cardinality()),
    "AndRepeat": lambda: _rows(40).map(base.increment).shuffle(90).repeat(),
    "LongEpochs": lambda: _rows(130).map(base.increment).shuffle(50).repeat(9),
    "Twice": (
        lambda: _rows(70).shuffle(9).repeat().map(base.increment).shuffle(99)
    ),
    "Filter": (
        lambda: _rows(9000)
        .filter(lambda x: x % 3 > 0)
        .prefetch(3)
        .map(base.increment)
        .shuffle(99)
    ),
    "Errors": lambda: _sometimes_failing(_rows(9000)).shuffle(60),
    "Interleave": (
        lambda: _rows()
        .interleave(lambda i: _rows(i % 50), 4, 2, 2)
        .map(base.increment)
        .shuffle(70)
    ),
}


def _read(iterator, count):
  """Goes on past errors, since a symbolic checkpoint is of the last element."""
  seen = iterations.record(iterator, count)
  while seen and isinstance(seen[-1], outcomes.Error):
    more = iterations.record(iterator, 1)
    seen += more
    if not more:
      break
  return seen


class ResumingTest(base.VectorizeTestBase):

  def _save(self, iterator):
    state = tf.raw_ops.SerializeIterator(
        resource_handle=iterator._iterator_resource, external_state_policy=2
    )
    return tf.io.serialize_tensor(state).numpy()

  def _restore(self, dataset, saved):
    iterator = iter(dataset)
    state = tf.io.parse_tensor(saved, tf.variant)
    iterator._restore_from_tensors({"_STATE": state})
    return iterator

  def assertResumesAsWritten(self, make, symbolic, rows):
    """Restores into a new pipeline a few times, and compares with stock."""

    def build():
      tf.random.set_seed(1)
      return base.with_options(
          make().take(rows), experimental_symbolic_checkpoint=symbolic
      )

    expected, actual = iterations.record(build()), []
    iterator = iter(vectorize(build()))
    with self.assertEngineRuns():
      while more := _read(iterator, rows // 4 + 1):
        actual += more
        iterator = self._restore(vectorize(build()), self._save(iterator))
    iterations.assert_same(expected, actual)

  def assertGoesOnAlike(self, dataset, steps):
    """Compares each restored iterator with the one that was never stopped."""
    dataset = vectorize(dataset)
    iterator, stretches = iter(dataset), []
    with self.assertEngineRuns():
      for count in steps:
        stretches.append((self._save(iterator), _read(iterator, count)))
        time.sleep(0.002)  # For it to read ahead.
    del iterator
    for (saved, first), (_, second) in zip(stretches, stretches[1:]):
      restored = self._restore(dataset, saved)
      iterations.assert_same(first, iterations.record(restored, len(first)))
      restored = self._restore(dataset, self._save(restored))
      iterations.assert_same(second, iterations.record(restored, len(second)))

  @parameterized.parameters(
      itertools.product(_RANDOM, (None, 1), (False, True))
  )
  def testRandomOps(self, name, seed, symbolic):
    tf.random.set_seed(seed)
    dataset = _RANDOM[name]()
    # Stock's `prefetch` may draw the seeds of an epoch that is never read.
    dataset = base.with_options(
        dataset, experimental_optimization__inject_prefetch=False
    )
    self.assertGoesOnAlike(
        base.symbolic(dataset) if symbolic else dataset, (1, 36, 3, 34, 19)
    )

  @parameterized.parameters(itertools.product(_ONE_ANSWER, (False, True)))
  def testSeededNumbersAreStocks(self, name, symbolic):
    self.assertResumesAsWritten(_RANDOM[name], symbolic, 100)

  def testAfterEachOfManyFailedBatches(self):
    def fail_often(x):
      return x + 1 // tf.cast(_dice(x) % 4 != 0, tf.int64)

    tf.random.set_seed(1)
    dataset = _rows(240).map(fail_often).batch(3).unbatch().batch(2)
    self.assertResumesEvery(2, base.fused(dataset))

  def testUnseededEpochsAndDatasetsDiffer(self):
    inner = _rows(3).interleave(lambda _: _inner(0), 3, 37, AUTO).repeat(2)
    with self.assertEngineRuns():
      batches = list(vectorize(inner).repeat(2).batch(37).as_numpy_iterator())
    self.assertLen({batch.tobytes() for batch in batches}, 12)

  def testExplicitCheckpointHasNoRowsThatWereReadAhead(self):
    rows = _rows(10**6).map(lambda _: tf.random.normal([2000])).batch(4)
    iterator = iter(vectorize(base.fused(rows)))
    with self.assertEngineRuns():
      iterations.record(iterator, 300)
    self.assertLess(len(self._save(iterator)), 8000)

  def testOtherStateIsRefused(self):
    calls = tf.Variable(0, dtype=tf.int64)
    for dataset in (
        _rows().map(_dice).map(lambda x: x + calls.assign_add(1)),
        Dataset.from_generator(lambda: range(9), tf.int64, []).map(_dice),
    ):
      iterator = iter(vectorize(dataset))
      next(iterator)
      with self.assertRaises(
          (tf.errors.FailedPreconditionError, tf.errors.UnimplementedError)
      ):
        self._save(iterator)

  @parameterized.parameters(*_SHUFFLED)
  def testSymbolicShuffle(self, name):
    dataset = base.symbolic(base.unoptimized(_SHUFFLED[name]()))
    self.assertGoesOnAlike(dataset, (1, 45, 2300, 170, 1100, 9))

  @parameterized.parameters("AndRepeat", "LongEpochs", "Twice", "Errors")
  def testSymbolicShuffleHasStocksOrder(self, name):
    self.assertResumesAsWritten(_SHUFFLED[name], True, 900)

  def testFullBufferIsComputedAgain(self):
    size = 100_000
    rows = _rows(10**7).map(lambda x: tf.fill([8], x)).shuffle(size)
    # The count includes later rows that are read ahead, which this bounds.
    options = tf.data.Options()
    options.autotune.ram_budget = 1 << 20
    rows = rows.with_options(options)
    dataset = vectorize(base.symbolic(base.unoptimized(rows.batch(size // 2))))
    iterator = iter(dataset)
    iterations.record(iterator, 40)
    saved = self._save(iterator)
    self.assertLess(len(saved), 16 << 10)
    expected = iterations.record(iterator, 2)
    del iterator
    with row_counts.counting() as counts:
      restored = self._restore(dataset, saved)
    self.assertBetween(counts.rows, size - 1, 1.5 * size)
    iterations.assert_same(expected, iterations.record(restored, 2))


if __name__ == "__main__":
  tf.test.main()
