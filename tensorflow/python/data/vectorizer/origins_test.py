# SPDX-License-Identifier: Apache-2.0
"""Tests that the error of a row says where that row came from."""

import os
import pathlib
import sys

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_FILES, _ROWS = 3, 400
_BAD_FILE, _BAD_ROW = 1, 237
_BAD = _BAD_FILE * _ROWS + _BAD_ROW
_SPEC = {"ids": tf.io.FixedLenFeature([80], tf.int64)}


def _text(number):
  return b"bad!" if number == _BAD else b"%04d" % number


def _example(number):
  example = tf.train.Example()
  ids = [1] * (76 if number == _BAD else 80)
  example.features.feature["ids"].int64_list.value.extend(ids)
  return example.SerializeToString()


def _errors(iterator):
  """Returns the messages of all errors."""
  messages = []
  while True:
    try:
      next(iterator)
    except StopIteration:
      return messages
    except tf.errors.OpError as error:
      messages.append(error.message)


def _others():
  return Dataset.from_tensor_slices([b"1"] * 500)


_WAYS = {
    "Plain": lambda d: d,
    "Shuffle": lambda d: d.shuffle(300),
    "TwoShuffles": lambda d: d.shuffle(2000).map(tf.strings.strip).shuffle(7),
    "Filter": lambda d: d.filter(lambda x: tf.strings.substr(x, 3, 1) != "5"),
    "Zip": lambda d: d.enumerate().map(lambda _, x: x),
    "Cache": lambda d: d.cache().shuffle(50),
    "Unbatch": lambda d: d.batch(7).map(tf.strings.strip).unbatch(),
    "LargeUnbatch": lambda d: d.batch(100).shuffle(3).unbatch(),
    "UnevenUnbatch": (
        lambda d: d.batch(7)
        .map(lambda x: tf.boolean_mask(x, x != ""))
        .unbatch()
    ),
    "Rebatch": lambda d: d.batch(100).rebatch(30).unbatch(),
    "FlatMap": lambda d: d.batch(9).flat_map(Dataset.from_tensor_slices),
    "Sample": lambda d: Dataset.sample_from_datasets([d, _others()]),
    "Concatenate": lambda d: _others().concatenate(d).skip(3).prefetch(9),
    "Scan": lambda d: d.scan(0, lambda count, x: (count + 1, x)),
    "Group": lambda d: d.group_by_window(
        lambda x: tf.strings.to_hash_bucket_fast(x, 3), lambda _, w: w, 20
    ),
}


class OriginsTest(base.VectorizeTestBase):

  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(self.create_tempdir().full_path)
    self.paths = [str(self.folder / f"part{i}") for i in range(_FILES)]

  def _records(self, record=_text):
    """Returns the records, and the origin of the bad one."""
    for i, path in enumerate(self.paths):
      with tf.io.TFRecordWriter(path, index_path=f"{path}.idx") as writer:
        for row in range(_ROWS):
          writer.write(record(i * _ROWS + row))
    records = Dataset.from_tensor_slices(self.paths).interleave(
        tf.data.TFRecordDataset, 2, num_parallel_calls=2
    )
    offset = _BAD_ROW * (16 + len(record(0)))
    path = self.paths[_BAD_FILE]
    return records, f'record {_BAD_ROW} at offset {offset} of "{path}"'

  def _write(self, end, start=b""):
    for i, path in enumerate(self.paths):
      rows = (_text(i * _ROWS + row) + end for row in range(_ROWS))
      pathlib.Path(path).write_bytes(start + b"".join(rows))

  def _error(self, dataset):
    with self.assertEngineRuns():
      (message,) = _errors(iter(vectorize(dataset)))
    return message

  def assertNames(self, origin, dataset):
    """Also resumes every few rows, so that the bad one is in a checkpoint."""
    self.assertIn(f"came from {origin}", self._error(dataset))
    dataset, messages = vectorize(dataset), []
    iterator = iter(dataset)
    while not messages:
      try:
        for _ in range(130):
          next(iterator)
      except tf.errors.OpError as error:
        messages.append(error.message)
      iterator = self.resumed(iterator, dataset)
    self.assertIn(f"came from {origin}", messages[0])

  @parameterized.parameters(*_WAYS)
  def testRecord(self, way):
    records, origin = self._records()
    self.assertNames(origin, _WAYS[way](records).map(base.number))

  def testSymbolicCheckpoints(self):
    records, origin = self._records()
    dataset = records.shuffle(900).map(base.number)
    self.assertNames(origin, base.symbolic(dataset))

  def testKeepsStocksText(self):
    dataset = self._records()[0].map(base.number)
    (written,) = _errors(iter(dataset))
    words = "StringToNumberOp could not correctly convert string: bad!"
    self.assertIn(words, written)
    self.assertIn(words, self._error(dataset))

  @parameterized.parameters(1, 5000)
  def testIndexedRecord(self, buffer_size):
    _, origin = self._records()
    indexes = [f"{path}.idx" for path in self.paths]
    records = tf.data.TFRecordDataset(self.paths, index_files=indexes)
    if buffer_size > 1:
      records = records.shuffle(buffer_size)
    self.assertNames(origin, records.map(base.number))

  def testLine(self):
    self._write(b"\r\n")
    lines = tf.data.TextLineDataset(self.paths).shuffle(100)
    origin = f'line {_BAD_ROW + 1} of "{self.paths[_BAD_FILE]}"'
    self.assertNames(origin, lines.map(base.number))

  @parameterized.parameters(tf.string, tf.int64)
  def testCsvLine(self, dtype):
    self._write(b',"two\nlines"\n', start=b"number,text\n")
    rows = tf.data.experimental.CsvDataset(self.paths, [dtype, ""], header=True)
    origin = f'line {2 * _BAD_ROW + 2} of "{self.paths[_BAD_FILE]}"'
    use = base.number if dtype == tf.string else base.increment
    self.assertNames(origin, rows.map(lambda number, _: use(number)))

  def testFixedLengthRecord(self):
    self._write(b"", start=b"header")
    rows = tf.data.FixedLengthRecordDataset(self.paths, 4, header_bytes=6)
    origin = f"record {_BAD_ROW} at offset {6 + 4 * _BAD_ROW} of"
    self.assertNames(origin, rows.map(base.number))

  @parameterized.parameters("Plain", "Shuffle", "Cache", "Unbatch")
  def testIndex(self, way):
    rows = Dataset.from_tensor_slices([_text(i) for i in range(1000)])
    origin = f"index {_BAD} of from_tensor_slices"
    self.assertNames(origin, _WAYS[way](rows).map(base.number))

  def testBothSidesOfAZip(self):
    records, origin = self._records()
    labels = Dataset.from_tensor_slices(np.arange(_FILES * _ROWS))
    pairs = Dataset.zip(records, labels).shuffle(99)
    message = self._error(pairs.map(lambda x, y: base.number(x) + y))
    self.assertIn(f"{origin}; index {2 * _BAD_ROW + 1} of", message)

  def testCacheOfAnotherPipeline(self):
    records, origin = self._records()
    cached = records.cache()
    _errors(iter(vectorize(cached.map(base.number, 2))))
    self.assertIn(origin, self._error(cached.map(base.number)))

  @parameterized.parameters(
      (b"photo", "photo"),
      ("it's é".encode(), "it's é"),
      (b"caf\xe9\n{{node x}}", r"caf\xe9\x0a{\x7bnode x}}"),
  )
  def testFileThatWasRead(self, name, shown):
    stem = os.path.join(os.fsencode(self.folder), name)
    for i in range(20):
      with open(stem + b"%d" % i, "wb") as file:
        file.write(b"bad" if i == 13 else b"7")

    def read(i):
      return tf.io.read_file(stem + tf.as_string(i))

    def parse(i):
      return base.number(read(i))

    numbers = Dataset.range(20)
    for dataset in (
        numbers.map(parse, tf.data.AUTOTUNE).batch(4),
        numbers.map(read).shuffle(9).cache().map(base.number),
        numbers.filter(lambda i: i > 0)
        .batch(10)
        .map(lambda batch: tf.map_fn(parse, batch), tf.data.AUTOTUNE),
        numbers.flat_map(lambda i: Dataset.from_tensors(read(i))).map(
            base.number
        ),
    ):
      origin = f'came from the file "{self.folder}/{shown}13"'
      self.assertIn(origin, self._error(dataset))

  def testRowOfABatchThatTheOpNames(self):
    records, origin = self._records(_example)
    batches = records.batch(50).map(lambda x: tf.io.parse_example(x, _SPEC))
    self.assertIn(f"came from {origin}.", self._error(batches))
    records, origin = self._records()
    batches = records.batch(50).map(lambda x: tf.io.decode_csv(x, [[0]]))
    self.assertIn(f"came from {origin}.", self._error(batches))

  def testFirstRowsOfABatch(self):
    rows = Dataset.from_tensor_slices([_text(i) for i in range(1000)])
    self.assertRegex(
        self._error(rows.batch(100).map(base.number)),
        r"a batch of 100 that starts with \(index 600 .*601 .*602 \w+ \w+\)",
    )

  def testRowThatDoesNotFitItsBatch(self):
    rows = Dataset.from_tensor_slices([2, 2, 2, 2, 2, 2, 3, 2]).map(tf.range)
    for dataset in rows.batch(4), rows.padded_batch(4, [2]):
      self.assertIn("The input came from index 6 of", self._error(dataset))

  @parameterized.parameters(
      (lambda x: tf.io.parse_single_example(x, _SPEC),),
      (lambda x: tf.io.parse_single_sequence_example(x, _SPEC)[0],),
  )
  def testBothLengthsOfAFeature(self, parse):
    records, origin = self._records(_example)
    message = self._error(records.map(parse).batch(8))
    self.assertIn('"ids" has 76 values, and should have 80', message)
    self.assertIn(origin, message)

  def testIgnoredErrorsAreLoggedAndCounted(self):
    records, origin = self._records()
    dataset = records.map(base.number).ignore_errors(log_warning=True)
    with self.captureWritesToStream(sys.stderr) as log:
      report = tf.data.experimental.explain_vectorization(dataset, measure=9999)
    self.assertIn(origin, log.contents())
    self.assertEqual(report.stages[-1].dropped, 1)
    self.assertIn("Errors that it dropped: 1.", str(report))


if __name__ == "__main__":
  tf.test.main()
