# SPDX-License-Identifier: Apache-2.0
"""Tries absurd sizes, many threads and cancelling, each in a capped process."""

from concurrent import futures
import gc
import gzip
import os
import pathlib
import resource
import struct
import tempfile
import threading
import time

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.core.framework import tensor_pb2
from tensorflow.python.data.vectorized_testing.helpers import jobs
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import record_files
from tensorflow.python.data.vectorized_testing.helpers import wire
from tensorflow.python.eager import cancellation

Dataset = tf.data.Dataset

_HUGE = 1 << 40
_REFUSED = ["InvalidArgumentError", "ResourceExhaustedError"]


def _status_bytes(name):
  status = pathlib.Path("/proc/self/status").read_text("utf-8")
  return int(status.split(f"{name}:")[1].split()[0]) * 1024


def _capped(function, *args):
  """Calls `function` with 8 GiB of address space and 20 s of processor time."""
  tf.config.threading.set_inter_op_parallelism_threads(2)
  tf.config.threading.set_intra_op_parallelism_threads(2)
  tf.constant(0)
  resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
  resource.setrlimit(
      resource.RLIMIT_AS, (_status_bytes("VmSize") + (8 << 30),) * 2
  )
  return function(*args)


def _isolated(function, *args):
  with processes.fork() as process:
    return process.call(_capped, function, *args)


def _pad(element, size, **options):
  dataset = Dataset.from_tensors(element)
  return next(iter(dataset.rebatch(size, batch_mode="pad", **options)))


def _parse_declared(dtype, shape, rows, **options):
  proto = tensor_pb2.TensorProto(
      dtype=dtype.as_datatype_enum,
      tensor_shape={"dim": [{"size": size} for size in shape]},
  )
  serialized = tf.fill(rows, proto.SerializeToString())
  return tf.io.parse_tensor(serialized, dtype, **options)


def _nested_groups():
  start, end = (wire.field(99, t, b"") for t in (3, 4))
  return start * 200_000 + end * 200_000


def _nested_variants():
  """Returns a `TensorProto` that holds one that holds one, and so on."""
  proto = b""
  for _ in range(3000):
    proto = b"\x08\x15" + wire.message(15, wire.message(3, proto))
  return proto


def _parse_example(records, feature):
  return tf.io.parse_example(records, {"a": feature})


def _declares(length, *numbers):
  """Returns the starts of messages in messages, each of that `length`."""
  return b"".join(bytes([n << 3 | 2]) + wire.varint(length) for n in numbers)


_ABSURD = {
    "pad": lambda: _pad([1], _HUGE),
    "pad_overflows": lambda: _pad([[1] * 8], 1 << 62),
    "pad_strings": lambda: _pad(["a"], _HUGE),
    "pad_ragged": lambda: _pad(tf.ragged.constant([[1]]), _HUGE),
    "pad_mask": lambda: _pad(tf.zeros([1, 0]), _HUGE, with_mask=True),
    "tensor": lambda: _parse_declared(tf.int8, [_HUGE], [1]),
    "scalar_tensor": lambda: _parse_declared(tf.int8, [_HUGE], []),
    "string_tensor": lambda: _parse_declared(tf.string, [_HUGE], [1]),
    "many_tensors": lambda: _parse_declared(tf.int8, [1 << 24], [1 << 16]),
    "many_ragged_tensors": lambda: _parse_declared(
        tf.int8, [1 << 24], [1 << 16], ragged=True
    ),
    "ragged_rows_overflow": lambda: _parse_declared(
        tf.int8, [1 << 62, 0], [4], ragged=True
    ),
    "unlike_element_shape": lambda: tf.io.parse_tensor(
        [tf.make_tensor_proto(1, tf.int8, [1 << 31]).SerializeToString()],
        tf.int8,
        element_shape=[4],
    ),
    "tensor_overflows": lambda: _parse_declared(tf.int8, [_HUGE] * 2, [1]),
    "tensor_rank": lambda: _parse_declared(tf.int8, [1] * 300, [1]),
    "batch_rank": lambda: _parse_declared(tf.int8, [1] * 250, [1] * 8),
    "content_length": lambda: tf.io.parse_tensor(
        [b"\x08\x06" + _declares(_HUGE, 4)], tf.int8
    ),
    "tensor_groups": lambda: tf.io.parse_tensor([_nested_groups()], tf.int8),
    "variants": lambda: tf.io.parse_tensor([_nested_variants()], tf.variant),
    "serialize": lambda: tf.io.serialize_tensor(
        np.zeros([_HUGE, 0]), batch_dims=1
    ),
    "example_length": lambda: _parse_example(
        [_declares(1 << 30, 1, 1, 2, 3, 1)], tf.io.VarLenFeature(tf.int64)
    ),
    "example_groups": lambda: _parse_example(
        [_nested_groups()], tf.io.VarLenFeature(tf.int64)
    ),
    "example_shape": lambda: _parse_example(
        [b""], tf.io.FixedLenFeature([_HUGE], tf.int64)
    ),
    "example_shape_overflows": lambda: _parse_example(
        [b""] * 16, tf.io.FixedLenFeature([1 << 61], tf.int64)
    ),
}


def _try_absurd(name):
  outcome = outcomes.of_call(_ABSURD[name])
  return outcome, _status_bytes("VmHWM")


def _huge_batch_sizes():
  rows = Dataset.range(5).map(lambda x: x + 1)
  return [
      jobs.lists(rows.batch(2).rebatch(1 << 62, batch_mode="keep")),
      jobs.lists(rows.batch(2).rebatch(_HUGE, batch_mode="drop")),
      jobs.lists(tf.data.experimental.vectorize(rows.batch(_HUGE))),
  ]


def _read_false_length(length, compression):
  """Reads a good record, then a header whose checksum fits a false length."""
  with tempfile.TemporaryDirectory() as directory:
    path = pathlib.Path(directory, "file")
    # A header has the form of eight bytes of data with their checksum.
    record_files.write(path, [struct.pack("<Q", length)])
    header = path.read_bytes()[12:]
    record_files.write(path, [b"good"])
    content = path.read_bytes() + header + b"a few bytes"
    path.write_bytes(gzip.compress(content) if compression else content)
    dataset = tf.data.TFRecordDataset(str(path), compression)
    return outcomes.of_dataset(dataset), outcomes.of_dataset(dataset.skip(3))


class LimitsTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.parameters(*_ABSURD)
  def testIsRefused(self, name):
    outcome, peak_bytes = _isolated(_try_absurd, name)
    self.assertIsInstance(outcome, outcomes.Error)
    self.assertIn(outcome.type, _REFUSED, outcome)
    self.assertLess(peak_bytes, 1 << 30)

  def testHugeBatchSizeCostsOnlyItsRows(self):
    batches = [[1, 2, 3, 4, 5]]
    self.assertEqual(_isolated(_huge_batch_sizes), [batches, [], batches])

  @parameterized.product(
      length=[20 << 30, 1 << 62], compression=["", "GZIP"]
  )
  def testFalseLength(self, length, compression):
    read, skipped = _isolated(_read_false_length, length, compression)
    error = outcomes.Error("DataLossError")
    self.assertEqual(read, [outcomes.Dense("string", (), [b"good"]), error])
    self.assertEqual(skipped, [error])


_SIZES = [400, 0, 250, 600]


def _share_iterators(files):
  """Returns the batches that eight threads take from one iterator."""
  taken = {}
  with futures.ThreadPoolExecutor(8) as pool:
    for name in jobs.NAMES:
      iterator = iter(jobs.pipeline(name, files))
      taken[name] = sum(pool.map(jobs.lists, [iterator] * 8), [])
  return taken


def _drop_iterators(files):
  """Returns the open files, threads and bytes that dropped iterators leave."""

  def drop(count):
    for name in ["vectorize", "row_filter", "pad"] * count:
      next(iter(jobs.pipeline(name, files)))
    gc.collect()
    opened, threads = (os.listdir(f"/proc/self/{d}") for d in ("fd", "task"))
    return np.array([len(opened), len(threads), _status_bytes("VmRSS")])

  before = drop(3)
  return drop(12) - before


def _endless(name):
  """Returns a dataset whose second element never comes."""
  numbers = Dataset.range(1 << 62)
  if name == "row_filter":
    return numbers.batch(64).filter(lambda x: x < 1)
  if name == "rebatch":
    empty = Dataset.from_tensors(np.zeros([0], np.int64)).repeat()
    first = Dataset.from_tensors(np.zeros([1], np.int64))
    return first.concatenate(empty).rebatch(1, batch_mode="keep")
  rows = numbers.filter(lambda x: x < 1).map(lambda x: x + 1)
  return tf.data.experimental.vectorize(rows.batch(1))


def _cancel_then_drop(name):
  iterator = iter(_endless(name))
  next(iterator)
  manager = cancellation.CancellationManager()
  get_next = manager.get_cancelable_function(
      tf.function(iterator.get_next, autograph=False).get_concrete_function()
  )
  threading.Timer(0.1, manager.start_cancel).start()
  outcome = outcomes.of_call(get_next)
  # Here another thread is in the middle of the search.
  iterator = iter(_endless(name).prefetch(2))
  next(iterator)
  time.sleep(0.05)
  del iterator
  return outcome


class ThreadsTest(tf.test.TestCase, parameterized.TestCase):

  def _files(self):
    return _isolated(jobs.write_files, self.create_tempdir().full_path, _SIZES)

  def testManyThreadsOnOneIterator(self):
    for name, batches in _isolated(_share_iterators, self._files()).items():
      expected = jobs.expected(name, _SIZES)
      # Which rows share a batch may depend on the threads, as it does on stock.
      self.assertCountEqual(jobs.rows(batches), jobs.rows(expected), name)

  def testDroppedIteratorsLeaveNothing(self):
    opened, threads, resident = _isolated(_drop_iterators, self._files())
    self.assertEqual(opened, 0)
    self.assertLess(threads, 6)
    self.assertLess(resident, 20 << 20)

  @parameterized.parameters("row_filter", "rebatch", "vectorize")
  def testCancelling(self, name):
    self.assertEqual(
        _isolated(_cancel_then_drop, name), outcomes.Error("CancelledError")
    )


if __name__ == "__main__":
  tf.test.main()
