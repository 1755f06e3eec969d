# SPDX-License-Identifier: Apache-2.0
"""Tests that a checkpoint holds no error of a row that was only read ahead.

A job dies some batches after its checkpoint. Its user mends the cause, and
resumes it.
"""

import pathlib

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import record_files
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_ROWS = 1000
_SAVED_BATCHES = 80  # Of ten rows.
_BAD_ROW = 900


def _rows():
  return Dataset.range(_ROWS)


def _one(x, bad):
  """Is 1, or 0 for the bad row."""
  return tf.cast(x != bad, tf.int64)


def _checked(x, bad):
  return x // _one(x, bad)


def _finished(rows):
  return rows.map(base.increment).batch(10).map(tf.negative).prefetch(1)


class PendingErrorsTest(base.VectorizeTestBase):

  def assertResumesMended(self, broken, mend, prepare=base.unoptimized):
    """`mend` removes the cause of the error, and returns the new pipeline."""
    broken = prepare(_finished(broken))
    failing = iterations.record(broken, _ROWS // 10 + 1)
    with self.assertEngineRuns():
      iterator = iter(vectorize(broken))
      first = iterations.record(iterator, _SAVED_BATCHES)
      row_counts.falls_idle()
      state = iterator._serialize_to_tensors()
      del iterator
    mended = prepare(_finished(mend()))
    expected = iterations.record(mended)
    self.assertNotEqual(failing, expected)
    self.assertEqual({*map(type, expected)}, {outcomes.Dense})
    iterator = iter(vectorize(mended))
    iterator._restore_from_tensors(state)
    iterations.assert_same(expected, first + iterations.record(iterator))

  @parameterized.named_parameters(
      ("Map", lambda bad: _rows().map(lambda x: _checked(x, bad))),
      ("ParallelMap", lambda bad: _rows().map(lambda x: _checked(x, bad), 3)),
      ("UnboundedPool", lambda bad: _rows().map(
          lambda x: _checked(x, bad), 3, use_unbounded_threadpool=True)),
      ("SecondMap", lambda bad: _rows().map(tf.abs).map(
          lambda x: _checked(x, bad))),
      ("CauseInAnEarlierMap", lambda bad: _rows().map(
          lambda x: (x, _one(x, bad))).map(tf.math.floordiv)),
      ("Fused", lambda bad: base.fused(_rows().map(
          lambda x: _checked(x, bad), 2).batch(5)).unbatch()),
      ("Ignored", lambda bad: _rows().map(
          lambda x: _checked(x, bad)).ignore_errors()),
      ("IgnoredLater", lambda bad: _rows().map(
          lambda x: _checked(x, bad)).batch(5).ignore_errors().unbatch()),
      ("LeftToStock", lambda bad: _rows().map(
          lambda x: _checked(x, bad), synchronous=True)),
      ("BeforeStock", lambda bad: _rows().map(
          lambda x: _checked(x, bad)).unique()),
      ("Filter", lambda bad: _rows().filter(lambda x: _checked(x, bad) >= 0)),
      ("TakeWhile", lambda bad: _rows().take_while(
          lambda x: _checked(x, bad) >= 0)),
      ("Scan", lambda bad: _rows().scan(
          np.int64(0), lambda total, x: [total + _checked(x, bad)] * 2)),
      ("Shuffle", lambda bad: _rows().map(lambda x: _checked(x, bad)).shuffle(
          9, 1, False)),
      ("Zip", lambda bad: Dataset.zip(
          _rows(), _rows().map(lambda x: _checked(x, bad))).map(tf.add)),
      ("Windows", lambda bad: _rows().map(lambda x: _checked(x, bad)).window(
          5).flat_map(lambda rows: rows.batch(5)).unbatch()),
      ("FlatMap", lambda bad: _rows().flat_map(
          lambda x: Dataset.from_tensors(_checked(x, bad)))),
      ("InFlatMap", lambda bad: Dataset.range(0, _ROWS, 40).flat_map(
          lambda i: Dataset.range(i, i + 40).map(lambda x: _checked(x, bad)))),
      ("ArgumentInFlatMap", lambda bad: _rows().flat_map(
          lambda x: Dataset.range(x, x + 1, _one(x, bad)))),
      ("Interleave", lambda bad: _rows().interleave(
          lambda x: Dataset.from_tensors(_checked(x, bad)), 3)),
      ("ParallelInterleave", lambda bad: _rows().interleave(
          lambda x: Dataset.from_tensors(_checked(x, bad)), 3, 1, 3)),
      ("InParallelInterleave", lambda bad: Dataset.range(2).interleave(
          lambda i: Dataset.range(i, _ROWS, 2).map(lambda x: _checked(x, bad)),
          2, 1, 2)),
      ("KeyOfAGroup", lambda bad: _rows().group_by_window(
          lambda x: _checked(x, bad) % 2, lambda _, rows: rows, 3)),
      ("SizeOfAGroup", lambda bad: _rows().group_by_window(
          lambda x: x, lambda _, rows: rows,
          window_size_func=lambda key: _one(key, bad))),
      ("ReductionOfAGroup", lambda bad: _rows().group_by_window(
          lambda x: x, lambda key, rows: rows.take(1 // _one(key, bad)), 1)),
      ("PaddedBatch", lambda bad: _rows().map(
          lambda x: tf.fill([2 - _one(x, _BAD_ROW)], x)).padded_batch(
              5, [1 if bad > 0 else 2]).unbatch().map(tf.reduce_max)),
      ("Cardinality", lambda bad: _rows().apply(
          tf.data.experimental.assert_cardinality(bad if bad > 0 else _ROWS))),
      ("Selector", lambda bad: Dataset.choose_from_datasets(
          [_rows()], _rows().map(lambda x: _checked(x, bad) * 0))),
      ("Examples", lambda bad: _rows().map(lambda x: tf.where(
          [x == _BAD_ROW], "", b"\n\x0c\n\n\n\x01a\x12\x05\x1a\x03\n\x01\x07")
       ).apply(tf.data.experimental.parse_example_dataset({
           "a": tf.io.FixedLenFeature([], tf.int64, None if bad > 0 else 0)})
       ).map(lambda example: example["a"][0])),
  )  # fmt: skip
  def testProgramIsMended(self, build):
    self.assertResumesMended(build(_BAD_ROW), lambda: build(-1))

  def testSymbolicCheckpoint(self):
    def build(bad):
      return _rows().map(lambda x: _checked(x, bad), 3)

    self.assertResumesMended(build(_BAD_ROW), lambda: build(-1), base.symbolic)

  @parameterized.product(
      read=[
          lambda paths: tf.data.TextLineDataset(paths),
          lambda paths: tf.data.experimental.CsvDataset(paths, [""]),
          lambda paths: tf.data.FixedLengthRecordDataset(paths, 4),
          lambda paths: tf.data.TextLineDataset(paths, num_parallel_reads=1),
          lambda paths: Dataset.from_tensor_slices(paths)
          .map(lambda path: tf.strings.split(tf.io.read_file(path)), 2)
          .unbatch(),
      ]
  )
  def testMissingFileIsPutBack(self, read):
    folder = pathlib.Path(self.create_tempdir().full_path)
    paths = [folder / str(start) for start in range(0, _ROWS, 10)]
    for path in paths:
      path.write_text(f"{path.name:0>3}\n" * 10)
    missing = folder / str(_BAD_ROW)
    missing.rename(folder / "aside")
    rows = read([*map(str, paths)]).map(base.number)

    def mend():
      (folder / "aside").rename(missing)
      return rows

    self.assertResumesMended(rows, mend)

  @parameterized.parameters("records", "csv")
  def testDamagedFileIsWrittenAgain(self, kind):
    path = pathlib.Path(self.create_tempfile().full_path)
    texts = [b"%03d" % i for i in range(_ROWS)]
    if kind == "records":
      record_files.write(path, texts)
      rows = tf.data.TFRecordDataset(str(path), buffer_size=64)
      rows = rows.map(base.number)
    else:
      path.write_bytes(b"\n".join(texts))
      rows = tf.data.experimental.CsvDataset(str(path), [tf.int64], None, 64)
    whole = path.read_bytes()
    path.write_bytes(whole.replace(texts[_BAD_ROW], b"bad"))

    def mend():
      path.write_bytes(whole)
      return rows

    self.assertResumesMended(rows, mend)


class AfterAnErrorTest(base.VectorizeTestBase):
  """The checkpoint comes just after an error that was given."""

  def _resume_after_an_error(self, broken, mend):
    iterator = iter(broken)
    with self.assertRaises(tf.errors.OpError):
      list(iterator)
    row_counts.falls_idle()
    state = iterator._serialize_to_tensors()
    iterator = iter(mend())
    iterator._restore_from_tensors(state)
    recorded = iterations.record(iterator, 3)
    self.assertNotIn(outcomes.Error, [*map(type, recorded)])
    self.assertNotEmpty(recorded)
    return recorded

  @parameterized.parameters(tf.data.TFRecordDataset, tf.data.TextLineDataset)
  def testFileThatFailsOnEveryRead(self, read):
    def run(finish):
      folder = self.create_tempdir().full_path
      paths = [f"{folder}/first", f"{folder}/late"]
      record_files.write(paths[0], [b"0123456789"] * 20)
      rows = read(paths).map(tf.strings.length).batch(1)
      dataset = finish(base.unoptimized(rows))

      def mend():
        record_files.write(paths[1], [b"0123456789"] * 20)
        return dataset

      return self._resume_after_an_error(dataset, mend)

    self.assertSameOutcome(run)

  @parameterized.named_parameters(
      ("Batch", lambda d: d.map(base.failing_at(2)).batch(16)),
      ("Scan", lambda d: d.scan(0, lambda state, x: (state, x)).map(
          base.failing_at(2)).batch(16)),
      ("SparseBatch", lambda d: d.map(
          lambda x: tf.range(tf.where(x == 2, 9, 1))).sparse_batch(16, [5])),
  )  # fmt: skip
  def testLaterRowsOfABatchThatWasCutShort(self, batch):
    def run(finish):
      def build(bad):
        rows = _rows().map(lambda x: _checked(x, bad))
        return finish(base.unoptimized(batch(rows)))

      return self._resume_after_an_error(build(8), lambda: build(-1))

    self.assertSameOutcome(run)


if __name__ == "__main__":
  tf.test.main()
