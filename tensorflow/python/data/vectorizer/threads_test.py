# SPDX-License-Identifier: Apache-2.0
"""Tests that a pipeline gets the threads that it asks for, and no more."""

from concurrent import futures
import fcntl
import os
import signal
import threading
import time

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorizer import vectorize_test_base as base
from tensorflow.python.eager import cancellation

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_FILES = 24
_POLL_SECONDS = 0.01
# Only a failing test waits this long for reads that should have started.
_PATIENT_POLLS = 1000
# How long more reads have to start. Too short could only miss a fault.
_LINGERING_POLLS = 10


class ReadsTest(base.VectorizeTestBase):

  def setUp(self):
    super().setUp()
    self.addCleanup(
        signal.signal, signal.SIGIO, signal.signal(signal.SIGIO, signal.SIG_IGN)
    )

  def _most_reads_at_once(self, build, expected):
    """Holds up all reads until `expected` of them wait, and counts them."""
    paths = [self.create_tempfile(content="a").full_path for _ in range(_FILES)]
    # To open a file is to wait until the lease on it is given up.
    leases = [os.open(path, os.O_RDWR) for path in paths]
    for lease in leases:
      fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_WRLCK)

    def waiting():
      time.sleep(_POLL_SECONDS)
      return sum(
          fcntl.fcntl(lease, fcntl.F_GETLEASE) != fcntl.F_WRLCK
          for lease in leases
      )

    dataset = vectorize(build(Dataset.from_tensor_slices(paths)))
    with self.assertEngineRuns(_FILES), futures.ThreadPoolExecutor(1) as pool:
      elements = pool.submit(list, dataset)
      any(waiting() >= expected for _ in range(_PATIENT_POLLS))
      most = max(waiting() for _ in range(_LINGERING_POLLS))
      for lease in leases:
        os.close(lease)
      self.assertLen(elements.result(), _FILES)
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
  )  # fmt: skip
  def testReadsAtOnce(self, expected, settings, read):
    most = self._most_reads_at_once(
        lambda files: base.with_options(read(files), **settings), expected
    )
    self.assertEqual(most, expected)

  def testParallelInterleave(self):
    def lines(path):
      return tf.data.TextLineDataset(path).map(tf.strings.length)

    most = self._most_reads_at_once(
        lambda files: files.interleave(lines, 6, num_parallel_calls=6), 6
    )
    # It may also open the files of its next cycles.
    self.assertGreaterEqual(most, 6)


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
      for _ in range(3 * _PATIENT_POLLS):
        if (rows := row_counts.now().rows - before) >= goal:
          break
        time.sleep(_POLL_SECONDS)
      manager.start_cancel()
      self.assertIsInstance(stalled.exception(), tf.errors.CancelledError)
    self.assertGreaterEqual(rows, goal)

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
