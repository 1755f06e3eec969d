# SPDX-License-Identifier: Apache-2.0
"""Tests that a signal reaches the consumer, and that the epoch then goes on."""

from concurrent import futures
import gc
import signal
import sys
import threading
import time

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import leases
from tensorflow.python.data.vectorized_testing.helpers import switches
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_ROWS = 48
_BATCHES = [[*range(i, i + 4)] for i in range(1, _ROWS, 4)]
_EXCEPTIONS = {signal.SIGINT: KeyboardInterrupt, signal.SIGTERM: SystemExit}


def _signalling(number, row, seconds=0):
  """Returns an identity function in Python that raises a signal at `row`."""

  def load(x):
    if x == row:
      signal.raise_signal(number)
      time.sleep(seconds)
    return x

  return load


def _batches(rows):
  """Nothing is read before the first call, which then waits for rows 0 to 3.

  Between calls a signal may come in a finalizer, which drops its exception.
  """
  batches = base.unoptimized(rows.map(base.increment).batch(4))
  return base.with_options(batches, experimental_warm_start=False)


class SignalsTest(base.VectorizeTestBase):

  def setUp(self):
    super().setUp()
    for number, handler in (
        (signal.SIGINT, signal.default_int_handler),
        (signal.SIGTERM, lambda *_: sys.exit("Preempted.")),
    ):
      self.addCleanup(signal.signal, number, signal.signal(number, handler))
    gc.disable()
    self.addCleanup(gc.enable)

  def assertGoesOn(self, iterator, number):
    """Reads until the handler raises, and then reads the rest."""
    before = []
    with self.assertEngineRuns():
      with self.assertRaises(_EXCEPTIONS[number]):
        for _ in _BATCHES:
          before.append(next(iterator))
      after = list(iterator)
    before, after = ([[*map(int, x)] for x in part] for part in (before, after))
    self.assertEqual(before, _BATCHES[: len(before)])
    # As on stock, the interrupted call may have taken its batch.
    self.assertIn(after, [_BATCHES[len(before) + lost :] for lost in (0, 1)])

  @parameterized.named_parameters(
      ("Map", lambda d, f: d.map(f)),
      ("ParallelMap", lambda d, f: d.map(f, 2)),
      ("UnboundedPool", lambda d, f: d.map(
          f, 2, use_unbounded_threadpool=True)),
      ("Filter", lambda d, f: d.filter(lambda x: f(x) >= 0)),
      ("Scan", lambda d, f: d.scan(0, lambda state, x: (state, f(x)))),
      ("FlatMap", lambda d, f: d.flat_map(
          lambda x: Dataset.from_tensors(f(x)))),
      ("InInterleave", lambda d, f: d.interleave(
          lambda x: Dataset.from_tensors(x).map(f), 2)),
  )  # fmt: skip
  def testIsNoErrorOfARow(self, stage):
    for number in _EXCEPTIONS:
      load = base.in_python(_signalling(number, 2))
      rows = stage(Dataset.range(_ROWS), load).ignore_errors()
      self.assertGoesOn(iter(vectorize(_batches(rows))), number)

  @parameterized.product(number=list(_EXCEPTIONS), row=[0, 9])
  def testInAGenerator(self, number, row):
    rows = Dataset.from_generator(
        lambda: map(_signalling(number, row), range(_ROWS)),
        output_signature=tf.TensorSpec([], tf.int64),
    )
    with switches.set_to("1"):
      self.assertGoesOn(iter(_batches(rows)), number)

  @parameterized.parameters(iter, Dataset.as_numpy_iterator)
  def testInASlowCall(self, start):
    load = base.in_python(_signalling(signal.SIGINT, 2, 0.8))
    dataset = _batches(Dataset.range(_ROWS).map(load)).prefetch(1)
    self.assertGoesOn(start(vectorize(dataset)), signal.SIGINT)

  @parameterized.named_parameters(
      ("Map", lambda files: files.map(tf.io.read_file)),
      ("ParallelMap", lambda files: files.map(tf.io.read_file, 2)),
      ("Prefetch", lambda files: tf.data.TextLineDataset(files).prefetch(1)),
      ("ParallelInterleave", lambda files: files.interleave(
          tf.data.TextLineDataset, 2, num_parallel_calls=2)),
  )  # fmt: skip
  def testWhileAFileOpens(self, read):
    """A system call that the signal cuts short would be its row's error."""
    paths = self.write_numbers(_ROWS)
    rows = read(Dataset.from_tensor_slices(paths)).map(base.number)
    dataset = vectorize(_batches(rows.ignore_errors()))

    def interrupt():
      held.count_waiting(1)
      signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
      held.count_waiting(0)
      held.release()

    with futures.ThreadPoolExecutor(1) as pool:
      with leases.Leases(paths[2:3]) as held:
        interrupted = pool.submit(interrupt)
        self.assertGoesOn(iter(dataset), signal.SIGINT)
        interrupted.result()


if __name__ == "__main__":
  tf.test.main()
