# SPDX-License-Identifier: Apache-2.0
"""Tests when and how much the TFRecord reader reads, and what it allocates."""

import gzip
import os
import pathlib
import struct
import unittest

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import reader_costs
from tensorflow.python.data.vectorized_testing.helpers import record_files

_KIB, _MIB, _GIB = 1 << 10, 1 << 20, 1 << 30
# Stock's kernel takes the tests too, which shows that they ask no more of ours.
_KERNELS = {"ours": "1", "stock": "0"}
_PROCESSES = {}


def setUpModule():
  for kernel, value in _KERNELS.items():
    _PROCESSES[kernel] = processes.start({"TF_DATA_FAST_KERNELS": value})
    unittest.addModuleCleanup(_PROCESSES[kernel].kill)


def _header(length):
  """Returns a record's length with its masked CRC-32C."""
  content, crc = struct.pack("<Q", length), 0xFFFFFFFF
  for byte in content:
    crc ^= byte
    for _ in range(8):
      crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
  crc ^= 0xFFFFFFFF
  masked = (crc >> 15 | crc << 17) + 0xA282EAD8
  return content + struct.pack("<I", masked & 0xFFFFFFFF)


class ReaderCostsTest(tf.test.TestCase, parameterized.TestCase):

  def setUp(self):
    super().setUp()
    self.path = self.create_tempfile().full_path

  def _reads(self, kernel, sizes, buffer_size):
    record_files.write(self.path, map(bytes, sizes))
    reading = record_files.Reading([self.path], buffer_size=buffer_size)
    reads = _PROCESSES[kernel].call(reader_costs.reads, reading)
    self.assertEqual(reads.records, len(sizes))
    return reads

  # On a mounted network file system, each read is a request.
  @parameterized.product(
      kernel=list(_KERNELS),
      sizes=[(32 * _KIB,), (100, 150_000), (_MIB + 1,)],
      buffer_size=[4 * _MIB, 16 * _MIB],
  )
  def testBufferSizeBoundsTheReads(self, kernel, sizes, buffer_size):
    reads = self._reads(kernel, sizes * (24 * _MIB // sum(sizes)), buffer_size)
    fills = os.path.getsize(self.path) // buffer_size + 1
    # It takes a call or two more to find the end.
    self.assertBetween(reads.calls, 1, fills + 3)

  # A look ahead shows as bytes that are read twice. An object store would
  # download its window again for them.
  @parameterized.product(
      kernel=list(_KERNELS), buffer_size=[0, 256 * _KIB, 4 * _MIB]
  )
  def testNoByteOfALargeRecordIsReadTwice(self, kernel, buffer_size):
    sizes = [3 * _MIB, 10, _MIB + 1, 9 * _MIB, 2 * _MIB]
    reads = self._reads(kernel, sizes, buffer_size)
    self.assertEqual(reads.bytes, os.path.getsize(self.path))

  @parameterized.product(
      kernel=list(_KERNELS), size=[0, 5, 40 * _KIB, 2 * _MIB]
  )
  def testUnbufferedReaderFollowsAGrowingFile(self, kernel, size):
    records = [b"a" * size, b"b", b"c" * size, b"d" * size]
    seen = _PROCESSES[kernel].call(reader_costs.follow, self.path, records)
    matches = [actual == record for actual, record in zip(seen, records)]
    self.assertEqual(matches, [True] * len(records))

  @parameterized.product(
      compression=["", "GZIP"],
      buffer_size=[0, 256 * _KIB],
      present=[10, 3 * _MIB],
  )
  def testFalseLengthIsNotAllocated(self, compression, buffer_size, present):
    path = pathlib.Path(record_files.write(self.path, [b"whole"]))
    whole = path.read_bytes()
    self.assertStartsWith(whole, _header(len(b"whole")))
    reading = record_files.Reading([self.path], compression, buffer_size)

    def read(kernel, claimed):
      content = whole + _header(claimed) + bytes(present)
      path.write_bytes(gzip.compress(content) if compression else content)
      return _PROCESSES[kernel].call(reader_costs.outcomes_and_growth, reading)

    # Stock allocates what is claimed, so it gets a length that it can afford.
    expected, _ = read("stock", 64 * _MIB)
    self.assertEqual(expected[0].content, [b"whole"])
    self.assertEqual(expected[1].type, "DataLossError")
    truncated = f"truncated record at {len(whole)}"
    self.assertIn(truncated, expected[1].message)
    for claimed in (3 * _GIB, 12 * _GIB, 1 << 50):
      actual, growth = read("ours", claimed)
      self.assertEqual(actual, expected)
      self.assertIn(truncated, actual[1].message)
      self.assertLess(growth, _GIB)


if __name__ == "__main__":
  tf.test.main()
