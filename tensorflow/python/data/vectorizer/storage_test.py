# SPDX-License-Identifier: Apache-2.0
"""Tests the readers on a store whose reads are short, or fail."""

import gzip
import pathlib

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import mock_storage
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import record_files
from tensorflow.python.data.vectorizer import vectorize_test_base as base

vectorize = tf.data.experimental.vectorize

_ROWS = 300
_TEXTS = [b"%07d" % i for i in range(_ROWS)]

_READERS = {
    "records": tf.data.TFRecordDataset,
    "lines": tf.data.TextLineDataset,
    "csv": lambda paths, **options: tf.data.experimental.CsvDataset(
        paths, [""], **options
    ),
    "fixed": lambda paths, **options: tf.data.FixedLengthRecordDataset(
        paths, 8, **options
    ),
}


def _numbers(recorded):
  """Returns the rows of a record, with the type of each error."""
  return [
      x.type
      if isinstance(x, outcomes.Error)
      else int.from_bytes(x.content, "little")
      for x in recorded
  ]


class StorageTest(base.VectorizeTestBase):

  def _write(self, kind, compression=""):
    path = pathlib.Path(self.create_tempfile().full_path)
    if kind == "records":
      record_files.write(path, _TEXTS)
    else:
      path.write_bytes(b"\n".join([*_TEXTS, b""]))
    if compression:
      path.write_bytes(gzip.compress(path.read_bytes()))
    return path

  @parameterized.product(
      kind=list(_READERS), compression=["", "GZIP"], buffer_size=[64, 1 << 18]
  )
  def testShortReads(self, kind, compression, buffer_size):
    url = mock_storage.url(self._write(kind, compression), most_bytes=37)
    rows = _READERS[kind](
        [url, url], compression_type=compression, buffer_size=buffer_size
    ).map(base.number)
    recorded = self.assertEquivalent(lambda: rows, limit=700)
    self.assertEqual(_numbers(recorded), [*range(_ROWS)] * 2)

  def _failing(self, kind, compression="", **faults):
    """Returns the rows of a file with those faults, and of one without."""
    path = self._write(kind, compression)
    urls = [mock_storage.url(path, **faults), mock_storage.url(path)]
    rows = _READERS[kind](urls, compression_type=compression, buffer_size=64)
    return rows.map(base.number)

  @parameterized.parameters(
      ("records", "", 403),
      ("lines", "", 403),
      ("lines", "GZIP", 403),
      ("csv", "", 0),
      ("csv", "", 400),
      ("csv", "GZIP", 0),
      ("fixed", "", 400),
  )
  def testFailedRead(self, kind, compression, byte):
    rows = self._failing(kind, compression, failing_byte=byte, failures=2)
    recorded = self.assertEquivalent(lambda: rows, limit=700)
    self.assertIn("UnavailableError", _numbers(recorded))

  @parameterized.product(compression=["", "GZIP"], failures=[1, 3])
  def testCsvKeepsTheRowInWhichAReadFailed(self, compression, failures):
    """Stock loses that row, or gives a part of it."""
    rows = self._failing(
        "csv", compression, failing_byte=403, failures=failures
    )
    with self.assertEngineRuns(2 * _ROWS):
      numbers = _numbers(iterations.record(vectorize(rows), 700))
    self.assertEqual(numbers.count("UnavailableError"), failures)
    self.assertEqual(
        [x for x in numbers if x != "UnavailableError"], [*range(_ROWS)] * 2
    )

  @parameterized.named_parameters(
      ("Ignored", lambda d: d.ignore_errors()),
      ("Batches", lambda d: d.batch(16).ignore_errors()),
      ("Prefetch", lambda d: d.prefetch(2).ignore_errors()),
      ("Repeat", lambda d: d.ignore_errors().repeat(2)),
  )
  def testLaterStagesOfAFailedCsvRead(self, finish):
    rows = self._failing("csv", failing_read=3)
    self.assertEquivalent(lambda: finish(rows))

  @parameterized.parameters("records", "lines", "csv")
  def testResumesAmongShortReads(self, kind):
    self.assertResumesEvery(170, self._failing(kind, most_bytes=37))

  @parameterized.product(
      buffer_size=[0, 64, 1 << 18], parallel_reads=[None, 2], size=[7, 300_000]
  )
  def testRecordsWithoutVectorize(self, buffer_size, parallel_reads, size):
    records = [bytes([i]) * size for i in range(9)]
    path = record_files.write(self.create_tempfile().full_path, records)
    url = mock_storage.url(path, most_bytes=size // 2 + 10)
    dataset = tf.data.TFRecordDataset(url, None, buffer_size, parallel_reads)
    self.assertTrue(list(dataset.skip(2).as_numpy_iterator()) == records[2:])


if __name__ == "__main__":
  tf.test.main()
