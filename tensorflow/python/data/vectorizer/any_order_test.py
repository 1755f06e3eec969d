# SPDX-License-Identifier: Apache-2.0
"""Tests that `deterministic=False` goes past a slow row, and loses none."""

from concurrent import futures
import itertools

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import leases
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_FILES = 100
_LINES = 4


def _lines(path):
  return tf.data.TextLineDataset(path).map(base.number)


def _whole_file(path):
  return base.number(tf.strings.split(tf.io.read_file(path)))


def _in_any_order(dataset):
  return base.with_options(dataset, deterministic=False)


_READERS = (
    ("Interleave", lambda d: d.interleave(_lines, 3, 1, 3, False)),
    ("InterleaveInBlocks", lambda d: d.interleave(_lines, 3, 2, 2, False)),
    ("InterleaveByTheOption", lambda d: _in_any_order(
        d.interleave(_lines, 3, num_parallel_calls=tf.data.AUTOTUNE))),
    ("Sloppy", lambda d: d.apply(
        tf.data.experimental.parallel_interleave(_lines, 3, sloppy=True))),
    ("Map", lambda d: d.map(_whole_file, 3, False).unbatch()),
    ("MapByTheOption", lambda d: _in_any_order(
        d.map(_whole_file, tf.data.AUTOTUNE).unbatch())),
    ("UnboundedPool", lambda d: d.map(
        _whole_file, 3, False, use_unbounded_threadpool=True).unbatch()),
)  # fmt: skip


def _take(iterator, count=None):
  return [int(x) for b in itertools.islice(iterator, count) for x in b.numpy()]


class AnyOrderTest(base.VectorizeTestBase):

  def _start(self, read, paths):
    rows = read(Dataset.from_tensor_slices(paths)).map(tf.abs).batch(4)
    return vectorize(
        base.with_options(rows, threading__private_threadpool_size=4)
    )

  def _past_a_stalled_file(self, dataset, path):
    """Returns an iterator, and the half of all rows that it has given."""
    with futures.ThreadPoolExecutor(1) as pool, leases.Leases([path]):
      iterator = iter(dataset)
      rows = pool.submit(_take, iterator, _FILES * _LINES // 8)
      return iterator, rows.result(base.PATIENCE_SECONDS / 8)

  @parameterized.product(read=[read for _, read in _READERS], stalled=[0, 9])
  def testGoesPastAStalledFile(self, read, stalled):
    paths = self.write_numbers(_FILES, _LINES)
    dataset = self._start(read, paths)
    with self.assertEngineRuns(_FILES * _LINES):
      iterator, first = self._past_a_stalled_file(dataset, paths[stalled])
      resumed = self.resumed(iterator, dataset)
      for rest in iterator, resumed:
        self.assertCountEqual(first + _take(rest), range(_FILES * _LINES))
    self.assertNotIn(stalled * _LINES, first)

  @parameterized.named_parameters(*_READERS)
  def testSymbolicCheckpointLosesNoRow(self, read):
    paths = self.write_numbers(_FILES, _LINES)
    dataset = vectorize(
        base.symbolic(read(Dataset.from_tensor_slices(paths)).batch(4))
    )
    with self.assertEngineRuns():
      iterator = iter(dataset)
      rows = _take(iterator, 9) + _take(self.resumed(iterator, dataset))
    self.assertCountEqual(rows, range(_FILES * _LINES))

  @parameterized.parameters(0, 3, 5000)
  def testGoesPastARowThatNeverEnds(self, row):
    def stall_once(x):
      return tf.while_loop(lambda y: y == row, lambda y: [tf.abs(y)], [x])[0]

    # Fused with its batch, a map keeps its order, as on stock.
    rows = Dataset.range(10**6).map(stall_once, 2, False).batch(1000)
    rows = base.with_options(
        base.unoptimized(rows), threading__private_threadpool_size=2
    )
    with self.assertEngineRuns(20_000):
      self.assertLen(np.unique(_take(vectorize(rows), 20)), 20_000)

  @parameterized.parameters(
      (lambda rows: rows.take(9),),
      (lambda rows: rows.repeat(2),),
      (lambda rows: Dataset.zip(rows, Dataset.range(9)).map(lambda x, _: x),),
      (lambda rows: Dataset.range(2).flat_map(lambda _: rows),),
  )
  def testEndsAnInnerDatasetThatDrawsSeeds(self, finish):
    def inner(x):
      return finish(Dataset.range(9 * x, 9 * x + 9).shuffle(5, 1))

    dataset = Dataset.range(6).interleave(inner, 2, 1, 2, False)
    dataset = dataset.map(tf.abs).batch(4)
    with self.assertEngineRuns():
      self.assertCountEqual(_take(vectorize(dataset)), _take(dataset))

  def testArgumentOverridesTheOption(self):
    paths = self.write_numbers(_FILES, _LINES)
    files = Dataset.from_tensor_slices(paths)
    dataset = _in_any_order(files.interleave(_lines, 3, 1, 3, True).batch(4))
    expected = _take(dataset)
    with self.assertEngineRuns(), futures.ThreadPoolExecutor(1) as pool:
      with leases.Leases(paths[:1]) as held:
        rows = pool.submit(_take, vectorize(dataset))
        held.count_waiting(1)
      self.assertEqual(rows.result(), expected)


if __name__ == "__main__":
  tf.test.main()
