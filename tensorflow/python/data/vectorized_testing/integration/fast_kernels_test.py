# SPDX-License-Identifier: Apache-2.0
"""Compares the file readers and the `Example` decoder with stock's."""

import collections
import dataclasses
import os
import pathlib
import random
import sys
import tempfile
import unittest

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import examples
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import record_files
from tensorflow.python.data.vectorized_testing.helpers import stock
from tensorflow.python.data.vectorized_testing.helpers import text_files

# Set these to look further than the quick pass does.
_SEED = int(os.environ.get("FAST_KERNELS_TEST_SEED", "0"))
_SCALE = int(os.environ.get("FAST_KERNELS_TEST_SCALE", "1"))

# This process is "best": it runs AVX2 if the processor has that.
_SETTINGS = {
    "portable": {"TF_DATA_MAX_ISA": "portable"},
    "off": {"TF_DATA_FAST_KERNELS": "0"},
}
_PROCESSES = {}


def setUpModule():
  for name, environment in {**_SETTINGS, "stock": stock.environment()}.items():
    _PROCESSES[name] = processes.start(environment)
    unittest.addModuleCleanup(_PROCESSES[name].kill)


def _call(setting, function, *args):
  if setting == "best":
    return function(*args)
  return _PROCESSES[setting].call(function, *args)


def _kinds(results):
  """Counts the errors among `results` by type, and the rest as "good"."""
  return collections.Counter(getattr(r, "type", "good") for r in results)


class ReaderTest(tf.test.TestCase, parameterized.TestCase):

  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    directory = tempfile.TemporaryDirectory()
    cls.addClassCleanup(directory.cleanup)
    cls.directory = pathlib.Path(directory.name)
    rng = random.Random(_SEED)
    cls.readings = [
        record_files.generate(rng, cls.directory / str(i), rng.choice([0, 0.5]))
        for i in range(160 * _SCALE)
    ]
    cls.expected = _call("stock", record_files.read_all, cls.readings)

  def testCasesHoldRecordsAndErrors(self):
    kinds = _kinds(outcome for case in self.expected for outcome in case)
    self.assertGreater(kinds["good"], 300)
    self.assertGreater(kinds["DataLossError"], 15)

  @parameterized.parameters("best", *_SETTINGS)
  def testReadsAsStock(self, setting):
    actual = _call(setting, record_files.read_all, self.readings)
    for reading, ours, stocks in zip(self.readings, actual, self.expected):
      self.assertTrue(ours == stocks, (reading, _kinds(ours), _kinds(stocks)))

  @parameterized.parameters(("stock", "best"), ("best", "stock"))
  def testCheckpointsCrossOver(self, writer, reader):
    rng = random.Random(_SEED)
    stops, rests = [], []
    for i in range(60 * _SCALE):
      reading, expected = self.readings[i], self.expected[i]
      # A parallel reader's checkpoint holds what it has read ahead.
      if not reading.parallel_reads and set(_kinds(expected)) <= {"good"}:
        # Past the end, stock cannot restore its own symbolic checkpoint.
        past_end = not (reading.symbolic and reader == "stock")
        position = rng.randint(0, len(expected) + past_end)
        stops.append((reading, position, str(self.directory / f"{writer}{i}")))
        rests.append(expected[position:])
    self.assertGreater(len(stops), 20)
    _call(writer, record_files.save_all, stops)
    actual = _call(reader, record_files.resume_all, stops)
    for stop, ours, stocks in zip(stops, actual, rests):
      self.assertTrue(ours == stocks, stop)

  def testEveryTruncationAndEveryChangedByte(self):
    records = [b"first", b"", b"the third record"]
    path = pathlib.Path(record_files.write(self.directory / "whole", records))
    content, readings = path.read_bytes(), []
    for at, byte in enumerate(content):
      changed = content[:at] + bytes([byte ^ 1]) + content[at + 1 :]
      for kind, damaged in (("cut", content[:at]), ("changed", changed)):
        (self.directory / f"{kind}{at}").write_bytes(damaged)
        paths = [str(self.directory / f"{kind}{at}"), str(path)]
        readings.append(record_files.Reading(paths))
    actual = record_files.read_all(readings)
    self.assertEqual(
        actual, _call("stock", record_files.read_all, readings)
    )
    for changed in actual[1::2]:
      self.assertEqual(_kinds(changed)["DataLossError"], 1)

  @parameterized.parameters(-1, -6, -10)
  def testErrorNamesFileAndOffset(self, end):
    path = pathlib.Path(self.directory / "données.tfrecord")
    record_files.write(path, [b"x" * 1218, b"second"])
    path.write_bytes(path.read_bytes()[:end])
    good, error = outcomes.of_dataset(tf.data.TFRecordDataset(str(path)))
    self.assertEqual(good.content, [b"x" * 1218])
    self.assertEqual(error.type, "DataLossError")
    self.assertIn(str(path), error.message)
    self.assertRegex(error.message, r"\b1234\b")

  def testOtherFileSystem(self):
    records = [b"a", b"b" * 700_000, b"c"]
    path = record_files.write("ram://fast_kernels_test", records)
    self.assertEqual(
        list(tf.data.TFRecordDataset(path).as_numpy_iterator()), records
    )

  def testUnreadableFilesAsOnStock(self):
    path = record_files.write(self.directory / "readable", [b""])
    whole = record_files.Reading([path])
    readings = [
        record_files.Reading([str(self.directory / "missing"), *whole.paths]),
        record_files.Reading([str(self.directory), *whole.paths]),
        record_files.Reading(["unknown://file"]),
        dataclasses.replace(whole, compression="GZIP"),
        dataclasses.replace(whole, compression="unknown"),
        dataclasses.replace(whole, byte_offsets=[-1]),
    ]
    self.assertEqual(
        record_files.read_all(readings),
        _call("stock", record_files.read_all, readings),
    )


class TextFilesTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.product(compression=["", "GZIP"], buffer_size=[7, 256 << 10])
  def testBlocksOfLinesAreAsOnStock(self, compression, buffer_size):
    directory = pathlib.Path(self.create_tempdir().full_path)
    args = (text_files.write(directory, compression), compression, buffer_size)
    expected = _call("stock", text_files.read, *args, False)
    self.assertEqual(_kinds(expected), {"good": 31})
    self.assertEqual(text_files.read(*args, True), expected)


class DecoderTest(tf.test.TestCase, parameterized.TestCase):

  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    rng = random.Random(_SEED)
    cls.parsings = [
        *(examples.generate(rng) for _ in range(900 * _SCALE)),
        *(examples.generate_long_list(rng) for _ in range(120 * _SCALE)),
        # Enough for several threads.
        *(examples.generate(rng, rows=600) for _ in range(3 * _SCALE)),
    ]
    cls.expected = _call("stock", examples.parse_all, cls.parsings)

  def testCasesHoldValuesAndErrors(self):
    kinds = _kinds(self.expected)
    self.assertGreater(kinds["good"], 500)
    self.assertGreater(kinds["InvalidArgumentError"], 100)

  @parameterized.parameters("best", *_SETTINGS)
  def testParsesAsStock(self, setting):
    # The kernels log each damaged record.
    with self.captureWritesToStream(sys.stderr):
      actual = _call(setting, examples.parse_all, self.parsings)
    for parsing, ours, stocks in zip(self.parsings, actual, self.expected):
      self.assertEqual(ours, stocks, parsing)
      if isinstance(stocks, outcomes.Error):
        self.assertEqual(ours.message, stocks.message, parsing)

  def testEveryKindOfFeatureInAPipeline(self):
    records = [
        tf.train.Example(
            features={"feature": {"a": {"int64_list": {"value": values}}}}
        ).SerializeToString()
        for values in ([300, -1], [], [7])
    ]
    for feature, convert, expected in (
        (tf.io.RaggedFeature(tf.int64), tf.identity, [[300, -1], [], [7]]),
        (
            tf.io.VarLenFeature(tf.int64),
            tf.RaggedTensor.from_sparse,
            [[300, -1], [], [7]],
        ),
        (
            tf.io.FixedLenSequenceFeature([], tf.int64, True, 9),
            tf.identity,
            [[300, -1], [9, 9], [7, 9]],
        ),
    ):
      features = {"a": feature, "b": tf.io.FixedLenFeature([], tf.string, "-")}
      (parsed,) = tf.data.Dataset.from_tensors(records).map(
          lambda batch, features=features: tf.io.parse_example(batch, features)
      )
      self.assertAllEqual(convert(parsed["a"]), expected)
      self.assertAllEqual(parsed["b"], [b"-"] * 3)


class SettingsTest(tf.test.TestCase):

  def testOffIsStocksReader(self):
    reading = record_files.Reading([__file__])
    messages = {
        setting: _call(setting, record_files.read_all, [reading])[0][0].message
        for setting in ("best", "off", "stock")
    }
    self.assertEqual(messages["off"], messages["stock"])
    self.assertNotEqual(messages["best"], messages["stock"])

  # This also shows that each of these ops runs our kernel.
  def testOtherValueIsAnError(self):
    pattern = "TF_DATA_MAX_ISA.*mmx"
    features = [examples.Feature("a", "int64", "dense", (), True)]
    parsings = [
        examples.Parsing("ParseExampleV2", features, [b""]),
        examples.Parsing("ParseExample", features, [b""]),
        examples.Parsing("ParseSingleExample", features, b""),
    ]
    with processes.start({"TF_DATA_MAX_ISA": "mmx"}) as process:
      for error in process.call(examples.parse_all, parsings):
        self.assertRegex(error.message, pattern)
      for offsets in (None, [0]):
        reading = record_files.Reading([os.devnull], byte_offsets=offsets)
        with self.assertRaisesRegex(ChildProcessError, pattern):
          process.call(record_files.read_all, [reading])


if __name__ == "__main__":
  tf.test.main()
