# SPDX-License-Identifier: Apache-2.0
"""Tests the engine's own reading of lines and CSV against stock's."""

import gzip
import pathlib
import re
import zlib

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import text_files
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
CsvDataset = tf.data.experimental.CsvDataset
vectorize = tf.data.experimental.vectorize

_COMPRESSORS = {"": bytes, "GZIP": gzip.compress, "ZLIB": zlib.compress}
_NUMBERS = "1|-7||0|12|NA|\"3\"|+4| 5 ".split("|")
_FLOATS = _NUMBERS + "1.5|-0|1e-40|1e40|nan|-inf|.5|0x1p3|16777217.1".split("|")
_TEXTS = 'a||NA|"a,b"|"say ""x"""|"two\r\nlines"|""|é|' + "long" * 9
_ODD = ['"', 'a"b', '"a"b', ",", "\r", "\n", "1x", "9" * 20, "\0", "\ufeff"]
_DEFAULTS = [0, tf.constant(-1, tf.int64), 0.5, tf.float64, "none"]


def _records(rng, count, damaged=0.05):
  """Returns records for `_DEFAULTS`, of which some are damaged."""
  kinds = _NUMBERS, _NUMBERS, _FLOATS, _FLOATS, _TEXTS.split("|")
  records = []
  for _ in range(count):
    fields = [kind[rng.integers(len(kind))] for kind in kinds]
    if rng.random() < damaged:
      fields[rng.integers(5)] = _ODD[rng.integers(len(_ODD))]
    records.append(",".join(fields))
  return records


def _through_engine(dataset):
  return dataset.map(lambda *fields: (fields, 1))


class TextFilesTest(base.VectorizeTestBase):

  def _write(self, content):
    return self.create_tempfile(content=content, mode="wb").full_path

  def _csv_files(self, compression=""):
    rng, paths = np.random.default_rng(0), []
    for end in "\n", "\r\n", "\r", "\n\n":
      text = end.join(_records(rng, 60)) + end * rng.integers(2)
      paths.append(self._write(_COMPRESSORS[compression](text.encode())))
    return paths

  def assertSameWithMessages(self, dataset, limit=10_000):
    expected = self.assertEquivalent(lambda: dataset, limit=limit)
    actual = iterations.record(vectorize(dataset), limit)
    for theirs, ours in zip(expected, actual):
      if hasattr(theirs, "message"):
        # The rest names the op that was called, and stock's iterators.
        start = r"^.*?}} (Error in user.*?Iterator::\S*: )?"
        cause = re.sub(start, "", theirs.message)
        self.assertIn(re.split(r"\n\t| \[Op:", cause)[0], ours.message)

  @parameterized.parameters(
      {},
      {"buffer_size": 1},
      {"buffer_size": 7, "header": True},
      {"compression_type": "GZIP", "buffer_size": 50},
      {"compression_type": "ZLIB"},
      {"use_quote_delim": False},
      {"na_value": "NA"},
      {"field_delim": '"', "record_defaults": [""]},
      {"select_cols": [1, 4], "record_defaults": [0, ""]},
      {"select_cols": [0, 5], "record_defaults": ["", ""]},
      {"exclude_cols": [0, 2, 3], "record_defaults": [0, tf.string]},
  )
  def testCsvDataset(self, **options):
    paths = self._csv_files(options.get("compression_type", ""))
    dataset = CsvDataset(paths, **{"record_defaults": _DEFAULTS, **options})
    self.assertSameWithMessages(_through_engine(dataset))

  @parameterized.product(header=[False, True], compression=["", "GZIP"])
  def testCsvAsOtherSystemsWriteIt(self, header, compression):
    directory = pathlib.Path(self.create_tempdir())
    for path in text_files.write(directory, compression):
      dataset = CsvDataset([path] * 2, ["", 0], compression, header=header)
      expected = iterations.record(dataset, 50)
      actual = iterations.record(vectorize(dataset), 50)
      with self.subTest(path):
        iterations.assert_same(expected, actual)
    report = tf.data.experimental.explain_vectorization(dataset)
    self.assertEqual(report.stages[0].status.value, "gives blocks")

  @parameterized.parameters(
      {},
      {"na_value": "NA"},
      {"use_quote_delim": False},
      {"select_cols": [1, 4], "record_defaults": [0, ""]},
  )
  def testDecodeCsv(self, **options):
    defaults = [*_DEFAULTS[:3], tf.constant(2, tf.float64), _DEFAULTS[4]]
    options = {"record_defaults": defaults, **options}

    def decoded(records):
      return Dataset.from_tensor_slices(records).map(
          lambda record: tuple(tf.io.decode_csv(record, **options))
      )

    rng = np.random.default_rng(0)
    self.assertSameWithMessages(decoded(_records(rng, 600)))
    records = _records(rng, 900, damaged=0)
    results = iterations.record(decoded(records))
    good = [r for r, x in zip(records, results) if not hasattr(x, "message")]
    with self.assertRunsByColumn():
      self.assertEquivalent(lambda: decoded(good))

  @parameterized.parameters("lines", "csv")
  def testFileThatCannotBeRead(self, kind):
    good = self._write(gzip.compress(b"1\n2\n"))
    whole = gzip.compress(b"".join(b"%d\n" % i for i in range(300)))
    plain, cut = self._write(b"plain\n"), self._write(whole[:-99])
    for bad in good + ".missing", plain, cut:
      if kind == "lines":
        dataset = tf.data.TextLineDataset([good, bad, good], "GZIP", 64)
      else:
        dataset = CsvDataset([good, bad, good], [0], "GZIP", 64)
      with self.subTest(bad):
        self.assertEquivalent(lambda d=dataset: _through_engine(d), limit=300)

  @parameterized.product(compression=["GZIP", "ZLIB"], size=[64, 1 << 18])
  def testOddCompressedFiles(self, compression, size):
    compress = _COMPRESSORS[compression]
    whole = compress(b"".join(b"%d\n" % i for i in range(200)))
    for name, content in {
        "joined": whole + whole,
        "empty part": whole + compress(b"") + whole,
        "garbage": whole + b"garbage" * 20,
        "middle": whole[:150] + b"\xff" * 9 + whole[159:],
        "checksum": whole[:-4] + b"1234",
    }.items():
      paths = [self._write(compress(b"first")), self._write(content)]
      dataset = tf.data.TextLineDataset(paths, compression, size)
      with self.subTest(name):
        self.assertEquivalent(lambda: _through_engine(dataset), limit=450)

  def testDamageToCompressedCsvInsideAField(self):
    """Stock's reader never returns from that field."""
    path = self._write(gzip.compress(b"1\n" + b"2" * 99)[:-4] + b"1234")
    dataset = CsvDataset(path, [""], "GZIP", 64)
    iterator = iter(vectorize(_through_engine(dataset)))
    self.assertEqual(next(iterator)[0][0], b"1")
    with self.assertRaisesRegex(tf.errors.DataLossError, "length check"):
      next(iterator)

  @parameterized.product(kind=["lines", "csv"], compression=["", "GZIP"])
  def testResumesAnywhere(self, kind, compression):
    paths = self._csv_files(compression)
    if kind == "lines":
      dataset = tf.data.TextLineDataset(paths, compression)
    else:
      dataset = CsvDataset(paths, _DEFAULTS, compression, header=True)
    self.assertResumesEvery(29, _through_engine(dataset))

  def testResumesAfterAHeaderWithNoOtherStage(self):
    """Stock's own checkpoint loses the rest of the file."""
    path = self._write(b"number\n1\n2\n3\n4\n")
    dataset = base.unoptimized(CsvDataset(path, [0], header=True))
    iterator = iter(vectorize(dataset))
    first = iterations.record(iterator, 1)
    rest = iterations.record(self.resumed(iterator, vectorize(dataset)))
    iterations.assert_same(iterations.record(dataset), first + rest)


if __name__ == "__main__":
  tf.test.main()
