# SPDX-License-Identifier: Apache-2.0
"""Tests that a pipeline gets the threads that it asks for, and no more."""

from concurrent import futures
import os
import threading

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import leases
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorizer import vectorize_test_base as base
from tensorflow.python.eager import cancellation

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

# More than the cores, and so than any quota of them.
_LARGE_POOL = os.cpu_count() + 6


class ReadsTest(base.VectorizeTestBase):

  def _most_reads_at_once(self, build, expected):
    """Holds up all reads until `expected` of them wait, and counts them."""
    paths = self.write_numbers(expected + 8)
    dataset = vectorize(build(Dataset.from_tensor_slices(paths)))
    with self.assertEngineRuns(len(paths)):
      with futures.ThreadPoolExecutor(1) as pool, leases.Leases(paths) as held:
        elements = pool.submit(list, dataset)
        most = held.count_waiting(expected)
    self.assertLen(elements.result(), len(paths))
    return most

  @parameterized.named_parameters(
      ("UnboundedPool", 16, {}, lambda d: d.map(
          tf.io.read_file, 16, use_unbounded_threadpool=True)),
      ("LargePrivatePool", 8, {"threading__private_threadpool_size": 8},
       lambda d: d.map(tf.io.read_file, 8)),
      ("SmallPrivatePool", 1, {"threading__private_threadpool_size": 1},
       lambda d: d.map(tf.io.read_file, 8)),
      ("FewerCallsThanThreads", 3, {"threading__private_threadpool_size": 8},
       lambda d: d.map(tf.io.read_file, 3)),
      ("OneCall", 1, {"autotune__cpu_budget": 1},
       lambda d: d.map(tf.io.read_file, 1)),
      ("CpuBudget", 1, {"autotune__cpu_budget": 1},
       lambda d: d.map(tf.io.read_file)),
      ("AutotuneFillsThePool", _LARGE_POOL,
       {"threading__private_threadpool_size": _LARGE_POOL},
       lambda d: d.map(tf.io.read_file, tf.data.AUTOTUNE)),
      ("MinParallelism", 5,
       {"threading__private_threadpool_size": 8, "autotune__cpu_budget": 1,
        "autotune__min_parallelism": 5},
       lambda d: d.map(tf.io.read_file, tf.data.AUTOTUNE)),
  )  # fmt: skip
  def testReadsAtOnce(self, expected, settings, read):
    most = self._most_reads_at_once(
        lambda files: base.with_options(read(files), **settings), expected
    )
    self.assertEqual(most, expected)

  @parameterized.named_parameters(
      ("TwoCyclesAhead", 12, lambda d, read: d.interleave(read, 4, 1, 4)),
      ("Autotune", 3 * _LARGE_POOL, lambda d, read: d.interleave(
          read, _LARGE_POOL, 1, tf.data.AUTOTUNE)),
      ("AnyOrder", 12, lambda d, read: d.interleave(read, 4, 1, 4, False)),
      ("NamedNumberAhead", 7, lambda d, read: d.apply(
          tf.data.experimental.parallel_interleave(
              read, 4, prefetch_input_elements=3))),
      ("Sequential", 1, lambda d, read: d.interleave(read, 4)),
  )  # fmt: skip
  def testFilesThatAnInterleaveOpens(self, expected, interleave):
    def lines(path):
      return tf.data.TextLineDataset(path).map(tf.strings.length)

    most = self._most_reads_at_once(
        lambda files: interleave(files, lines), expected
    )
    self.assertEqual(most, expected)


class BlocksTest(base.VectorizeTestBase):

  def testOneSlowBlockLeavesOtherThreadsWorking(self):
    def stall_once(x):
      return tf.while_loop(lambda y: y == 2000, lambda y: [tf.abs(y)], [x])[0]

    dataset = base.with_options(
        Dataset.range(10**6).map(stall_once).batch(100),
        threading__private_threadpool_size=2,
        autotune__cpu_budget=2,
    )
    # The usual twelve blocks hold fewer, since each has at most 4,096 rows.
    goal, before = 2000 + 13 * 4096, row_counts.now().rows
    iterator = iter(vectorize(dataset))
    manager = cancellation.CancellationManager()
    count = tf.function(lambda: sum(next(iterator)[0] for _ in range(21)))
    with futures.ThreadPoolExecutor(1) as pool:
      stalled = pool.submit(
          manager.get_cancelable_function(count.get_concrete_function())
      )
      reached = row_counts.reaches(before + goal)
      manager.start_cancel()
      self.assertIsInstance(stalled.exception(), tf.errors.CancelledError)
    self.assertTrue(reached)

  def testLaterEpochsStartWithFullBlocks(self):
    dataset = vectorize(Dataset.range(5000).map(base.increment).batch(50))
    by_row = []
    for _ in range(2):
      with self.assertRunsByColumn(5000) as counts:
        self.assertLen(list(dataset), 100)
      by_row.append(counts.by_row)
    self.assertLess(by_row[1], by_row[0])


class PythonTest(base.VectorizeTestBase):

  @parameterized.parameters(False, True)
  def testParallelPyFunctionKeepsItsParallelism(self, batched):
    barrier = threading.Barrier(4, timeout=base.PATIENCE_SECONDS / 8)

    def meet(x):
      barrier.wait()
      return x

    dataset = Dataset.range(40).map(
        lambda x: tf.numpy_function(meet, [x], tf.int64) + 1, 4
    )
    dataset = dataset.batch(8).unbatch() if batched else dataset
    dataset = base.with_options(dataset, threading__private_threadpool_size=4)
    self.assertLen(self.assertEquivalent(lambda: dataset), 40)
    self.assertFalse(barrier.broken)

  def testManyThreadsShareAnIterator(self):
    dataset = Dataset.range(4000).map(base.increment, 2).batch(4)
    with self.assertRunsByColumn(4000), futures.ThreadPoolExecutor(4) as pool:
      iterator = iter(vectorize(dataset))
      parts = pool.map(lambda _: [int(x[0]) for x in iterator], range(4))
      firsts = sorted(x for part in parts for x in part)
    self.assertEqual(firsts, list(range(1, 4001, 4)))


if __name__ == "__main__":
  tf.test.main()
