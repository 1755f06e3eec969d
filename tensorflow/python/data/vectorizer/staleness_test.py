# SPDX-License-Identifier: Apache-2.0
"""Tests that variables, tables and files are no staler than stock's buffers."""

import itertools
import os
import pathlib

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import record_files
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

# After so many elements, the engine's blocks have grown and it reads far ahead.
_WARM_ELEMENTS = 60


def _replace(path, write):
  write(f"{path}.new")
  os.replace(f"{path}.new", path)


def _write_text(path, text):
  _replace(path, lambda new: pathlib.Path(new).write_text(text, "ascii"))


def _variable(_):
  """Returns a function that reads the state, and one that sets it to 1."""
  variable = tf.Variable(0, dtype=tf.int64)
  return lambda x: variable + 0 * x, lambda: variable.assign(1)


def _table(_):
  table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 0)
  return lambda x: table[0 * x], lambda: table.insert(np.int64(0), np.int64(1))


def _file(folder):
  def read(x):
    return base.number(tf.io.read_file(f"{folder}/" + tf.as_string(0 * x)))

  _write_text(f"{folder}/0", "0")
  return read, lambda: _write_text(f"{folder}/0", "1")


def _listing(folder):
  def read(x):
    paths = tf.io.matching_files(f"{folder}/*" + tf.as_string(0 * x))
    return tf.size(paths, tf.int64)

  return read, lambda: _write_text(f"{folder}/0", "")


def _python(_):
  values = [np.int64(0)]
  read = base.in_python(lambda _: values[-1])
  return read, lambda: values.append(np.int64(1))


def _plain(x):
  return x * 1


def _interleaved(rows, read):
  """Stock has two datasets in its cycle, four more, and three rows of each."""
  rows = rows.interleave(lambda _: Dataset.range(50).map(read), 2, 1, 2)
  return rows.batch(4)


# The most rows that stock's buffers hold, and the stages.
_PIPELINES = (
    ("Sequential", 0, lambda d, f: d.map(f).batch(4).map(_plain)),
    ("Prefetch", 8, lambda d, f: d.map(f).batch(4).map(_plain).prefetch(2)),
    ("Parallel", 3, lambda d, f: d.map(f, 3).map(_plain).batch(4)),
    ("BeforeParallel", 3, lambda d, f: d.map(f).map(_plain, 3).batch(4)),
    ("AfterPrefetch", 0, lambda d, f: d.prefetch(50).map(f).batch(4)),
    ("UnboundedPool", 3, lambda d, f: d.map(
        f, 3, use_unbounded_threadpool=True).batch(4).map(_plain)),
    # Stock adds batches, up to 16, whenever its consumer has to wait.
    ("Fused", 64, lambda d, f: base.fused(d.map(f, 2).batch(4).map(_plain))),
    ("Filter", 4, lambda d, f: d.map(f).filter(
        lambda x: x >= 0).padded_batch(4, []).prefetch(1)),
    ("Scan", 4, lambda d, f: d.scan(
        0, lambda state, x: (state, f(x))).map(_plain).batch(4).prefetch(1)),
    ("Zip", 4, lambda d, f: Dataset.zip(d.map(f), d).map(
        lambda x, _: x * 1).batch(4).prefetch(1)),
    ("FlatMap", 4, lambda d, f: d.flat_map(
        lambda x: Dataset.from_tensors(f(x))).map(_plain).batch(4).prefetch(1)),
    ("InFlatMap", 4, lambda d, f: d.flat_map(
        lambda _: Dataset.range(50).map(f)).batch(4).prefetch(1)),
    ("InInterleave", 4, lambda d, f: d.interleave(
        lambda _: Dataset.range(50).map(f), 3).batch(4).prefetch(1)),
    ("InParallelInterleave", 18, _interleaved),
    ("Groups", 4, lambda d, f: d.map(f).group_by_window(
        lambda x: x * 0, lambda _, rows: rows.batch(4), 4).prefetch(1)),
    ("Windows", 4, lambda d, f: d.map(f).window(4).flat_map(
        lambda rows: rows.batch(4)).prefetch(1)),
    ("Unbatch", 8, lambda d, f: d.map(f).batch(8).unbatch().map(
        _plain).batch(4).prefetch(1)),
    ("Choose", 4, lambda d, f: Dataset.choose_from_datasets(
        [d.map(f), d.map(f)], Dataset.range(2).repeat()).batch(4).prefetch(1)),
)  # fmt: skip


class StateTest(base.VectorizeTestBase):

  def _stale_rows(self, state, build, finish):
    """Changes the state from 0 to 1, and counts the rows that still have 0."""
    read, change = state(self.create_tempdir().full_path)
    rows = build(Dataset.range(10**9), read)
    iterator = iter(finish(base.unoptimized(rows)))
    self.assertAllEqual(
        list(itertools.islice(iterator, _WARM_ELEMENTS)),
        np.zeros([_WARM_ELEMENTS, 4]),
    )
    row_counts.falls_idle()
    change()
    return np.sum(np.equal(list(itertools.islice(iterator, 60)), 0))

  def assertIsFresh(self, state, most, build):
    self.assertLessEqual(self._stale_rows(state, build, lambda d: d), most)
    with self.assertEngineRuns():
      self.assertLessEqual(self._stale_rows(state, build, vectorize), most)

  @parameterized.named_parameters(*_PIPELINES)
  def testVariable(self, most, build):
    self.assertIsFresh(_variable, most, build)

  @parameterized.product(
      state=[_table, _file, _listing, _python], pipeline=_PIPELINES[1:3]
  )
  def testOtherState(self, state, pipeline):
    self.assertIsFresh(state, *pipeline[1:])

  def testDatasetsThatAreOpenedAhead(self):
    self.assertIsFresh(_listing, 18, _interleaved)


def _write_lines(path, value):
  _write_text(path, f"{value}\n" * 12)


def _write_records(path, value):
  _replace(path, lambda new: record_files.write(new, [b"%d" % value] * 12))


def _again(path):
  return Dataset.from_tensors(path).repeat()


class RewrittenFileTest(base.VectorizeTestBase):

  def _ages(self, write, read, finish):
    """Returns how many epochs old the rows of each epoch are."""
    path = os.path.join(self.create_tempdir(), "labels")
    write(path, 0)
    rows = read(path).map(base.number).batch(4)
    iterator, ages = iter(finish(base.unoptimized(rows))), []
    iterations.record(iterator, _WARM_ELEMENTS)
    for epoch in range(1, 9):
      row_counts.falls_idle(0.005)
      write(path, epoch)
      ages.append(epoch - np.min(list(itertools.islice(iterator, 3))))
    return ages

  @parameterized.named_parameters(
      ("Records", 0, _write_records,
       lambda p: tf.data.TFRecordDataset(p).repeat()),
      ("Lines", 0, _write_lines, lambda p: tf.data.TextLineDataset(p).repeat()),
      ("Csv", 0, _write_lines, lambda p: tf.data.experimental.CsvDataset(
          p, [""]).repeat()),
      ("CsvNamedManyTimes", 0, _write_lines,
       lambda p: tf.data.experimental.CsvDataset([p] * 99, [""])),
      ("FixedLength", 0, _write_lines,
       lambda p: tf.data.FixedLengthRecordDataset(p, 2).repeat()),
      ("FlatMap", 0, _write_lines,
       lambda p: _again(p).flat_map(tf.data.TextLineDataset)),
      ("ReadInFlatMap", 0, _write_lines, lambda p: _again(p).flat_map(
          lambda p: Dataset.from_tensor_slices(
              tf.strings.split(tf.io.read_file(p))))),
      ("Prefetch", 1, _write_records,
       lambda p: tf.data.TFRecordDataset(p).repeat().prefetch(5)),
      ("Shuffle", 0, _write_records,
       lambda p: tf.data.TFRecordDataset(p).shuffle(5).repeat()),
      ("Interleave", 1, _write_lines,
       lambda p: _again(p).interleave(tf.data.TextLineDataset, 2)),
      # It opens two more cycles ahead.
      ("ParallelInterleave", 6, _write_records,
       lambda p: _again(p).interleave(tf.data.TFRecordDataset, 2, 1, 2)),
  )  # fmt: skip
  def testEpochsBehind(self, most, write, read):
    with self.assertEngineRuns():
      for finish in lambda dataset: dataset, vectorize:
        self.assertLessEqual(max(self._ages(write, read, finish)), most, finish)


if __name__ == "__main__":
  tf.test.main()
