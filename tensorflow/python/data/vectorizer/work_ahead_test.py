# SPDX-License-Identifier: Apache-2.0
"""Tests when the engine starts to work ahead, and what bounds that work."""

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import leases
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_MEGABYTE = 1 << 20


def _computed(parallel_calls=None):
  return Dataset.range(10**9).map(base.increment, parallel_calls)


class TakeTest(base.VectorizeTestBase):

  # The most rows: those that stock computes once its buffers are full.
  @parameterized.named_parameters(
      ("Alone", 300, lambda: _computed().take(300)),
      ("Parallel", 304, lambda: _computed(4).take(300)),
      ("Prefetch", 305, lambda: _computed().prefetch(5).take(300)),
      ("Batches", 300, lambda: _computed().batch(30).take(10)),
      ("PaddedBatches", 300, lambda: _computed().padded_batch(30).take(10)),
      ("Repeat", 900, lambda: _computed().take(300).repeat(3).batch(7)),
      ("OfARepeat", 300, lambda: _computed().take(200).repeat().take(300)),
      ("Skip", 350, lambda: _computed().skip(50).take(300)),
      ("Shard", 900, lambda: _computed().shard(3, 2).take(300)),
      ("Shuffle", 350, lambda: _computed().shuffle(50, 1).take(300)),
      ("Zip", 600, lambda: Dataset.zip(_computed(), _computed()).take(300)),
      ("Concatenate", 300, lambda: Dataset.range(50).concatenate(
          _computed()).take(350)),
      ("IgnoreErrors", 300, lambda: _computed().ignore_errors().take(300)),
      ("Cache", 300, lambda: _computed().cache().take(300)),
      ("InFlatMap", 900, lambda: Dataset.range(3).flat_map(
          lambda _: _computed().take(300))),
      ("OfAFlatMap", 300, lambda: Dataset.range(3).flat_map(
          lambda _: _computed()).take(300)),
      # With the rows of the maps that `unbatch` and sampling add.
      ("Unbatch", 330, lambda: _computed().batch(10).unbatch().take(300)),
      ("Windows", 304, lambda: _computed().window(4, 1).flat_map(
          lambda window: window.batch(4)).take(300)),
      # These cannot know how many rows each input gives.
      ("Interleave", 330, lambda: Dataset.range(3).interleave(
          lambda _: _computed(), 3).take(300)),
      ("Sample", 700, lambda: Dataset.sample_from_datasets(
          [_computed()] * 3, seed=1).take(300)),
  )  # fmt: skip
  def testBoundsTheRowsThatAreComputed(self, most, build):
    with row_counts.counting() as counts:
      self.assertEquivalent(lambda: base.unoptimized(build()))
    self.assertBetween(counts.rows, 300, most)


class RamBudgetTest(base.VectorizeTestBase):

  def _start(self, budget):
    """Takes four rows of a megabyte each, and keeps their iterator."""
    rows = Dataset.range(10**6).map(
        lambda x: tf.fill([_MEGABYTE // 8], x), tf.data.AUTOTUNE
    )
    dataset = base.with_options(
        rows.prefetch(tf.data.AUTOTUNE),
        autotune__ram_budget=budget * _MEGABYTE,
        autotune__cpu_budget=16,
        threading__private_threadpool_size=16,
    )
    self._iterator = iter(vectorize(dataset))
    self.addCleanup(delattr, self, "_iterator")
    self.assertEqual([next(self._iterator)[-1] for _ in range(4)], [0, 1, 2, 3])

  def testSmallBudgetBoundsTheRowsAhead(self):
    with self.assertEngineRuns(4) as counts:
      self._start(2)
      self.assertTrue(row_counts.falls_idle(0.1))
    # Each of the two stages may always hold one row.
    self.assertLessEqual(counts.rows, 4 + 2 + 2)

  def testLargeBudgetLetsEachThreadHaveARow(self):
    before = row_counts.now().rows
    self._start(100)
    self.assertTrue(row_counts.reaches(before + 4 + 16))


class WarmStartTest(base.VectorizeTestBase):

  @parameterized.product(
      read=[
          lambda d: d.map(tf.io.read_file).prefetch(1),
          lambda d: d.map(tf.io.read_file, 2),
          lambda d: d.map(tf.io.read_file, 2).batch(2),
          lambda d: d.interleave(tf.data.TextLineDataset, 2, 1, 2),
          lambda d: tf.data.TextLineDataset(d).batch(2).prefetch(2),
      ],
      warm=[False, True],
  )
  def testReadsBeforeTheFirstCall(self, read, warm):
    paths = self.write_numbers(6)

    def run(finish):
      rows = read(Dataset.from_tensor_slices(paths)).map(base.number)
      dataset = base.with_options(
          base.fused(rows), experimental_warm_start=warm
      )
      with leases.Leases(paths[:1]) as held:
        iterator = iter(finish(dataset))
        waiting = held.count_waiting(int(warm))
      return waiting, len(list(iterator))

    self.assertEqual(self.assertSameOutcome(run)[0], int(warm))


if __name__ == "__main__":
  tf.test.main()
