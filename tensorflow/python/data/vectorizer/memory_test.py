# SPDX-License-Identifier: Apache-2.0
"""Tests that a whole pipeline stays within its budget of bytes."""

import functools
import os
import resource
import zlib

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import indexed_files
from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import record_files
from tensorflow.python.data.vectorized_testing.helpers import row_counts

Dataset = tf.data.Dataset

_MEGABYTE = 1 << 20


def _large_results():
  return Dataset.range(150).map(lambda x: tf.fill([_MEGABYTE // 4], x))


def _large_inputs():
  text = tf.constant(b"x" * 2 * _MEGABYTE)
  return Dataset.from_tensors(text).repeat(150).map(tf.strings.length)


def _large_intermediates():
  def function(x):
    return tf.reduce_max(x + tf.range(_MEGABYTE // 8, dtype=tf.int64))

  return Dataset.range(400).map(function)


def _two_large_intermediates():
  def function(x):
    first = x + tf.ones([_MEGABYTE // 16], tf.int64)
    return tf.reduce_max(first[::-1]) + tf.reduce_min(first)

  return Dataset.range(600).map(function)


def _large_intermediates_of_unknown_size():
  def function(text):
    codes = tf.io.decode_raw(text, tf.uint8)
    return tf.reduce_sum(tf.one_hot(codes, 256), 0)

  return Dataset.from_tensors(b"x" * 1024).repeat(400).map(function)


def _rows_that_become_large():
  def function(x):
    return tf.fill([tf.where(x < 3000, 1, _MEGABYTE // 8)], x)

  return Dataset.range(3300).map(function)


def _decompressed():
  records = [zlib.compress(b"a")] * 500 + [zlib.compress(b"a" * 2**19)] * 300
  return Dataset.from_tensor_slices(records).map(
      lambda record: tf.strings.length(tf.io.decode_compressed(record, "ZLIB"))
  )


def _gathered_strings():
  texts = tf.constant([b"a", b"a" * _MEGABYTE])
  return Dataset.range(1400).map(
      lambda x: tf.strings.length(tf.gather(texts, x // 1100))
  )


def _resized_frames():
  return Dataset.from_tensor_slices(np.ones([60, 128, 4, 4, 3], np.uint8)).map(
      lambda clip: tf.reduce_max(tf.image.resize(clip, [48, 48]))
  )


def _unknown_size_in_a_branch():
  def function(text):
    x = tf.io.decode_raw(text, tf.float32)
    return tf.cond(
        x[0] > 0, lambda: tf.reduce_max(x[:, None] - x[None, :]), lambda: 0.0
    )

  rows = np.repeat(np.float32([[0] * 700, [1] * 700]), [500, 100], axis=0)
  return Dataset.from_tensor_slices(list(map(bytes, rows))).map(function)


def _large_results_of_a_loop():
  def function(x):
    size = tf.where(x < 500, 1, _MEGABYTE // 8)
    return tf.reduce_max(tf.map_fn(lambda y: tf.fill([size], y), x[None]))

  return Dataset.range(700).map(function)


def _many_inner_datasets():
  def inner(x):
    return Dataset.range(25).map(lambda y: tf.fill([_MEGABYTE // 32], x + y))

  return Dataset.range(32).interleave(inner, 32).map(tf.reduce_max)


def _held_rows():
  """Each row that is held is a small part of a large one."""
  dataset = Dataset.range(3000).map(lambda x: tf.fill([2**13], x))
  dataset = dataset.filter(lambda x: x[0] % 8 == 0).map(lambda x: x + 1)
  return dataset.cache().shuffle(400, seed=1)


def _windows_far_apart():
  rows = Dataset.range(40_000).map(lambda x: tf.fill([1024], x))
  windows = rows.window(2, shift=2000).flat_map(lambda w: w.batch(2))
  return windows.batch(20).map(tf.reduce_max)


def _few_strings_of_many():
  """Short strings share buffers, of which a held row must not keep one."""
  rows = Dataset.range(100_000).map(
      lambda x: (x, tf.strings.upper(tf.as_string(x, width=1000)))
  )
  return rows.shard(20, 0).cache().batch(1000)


def _frames(count=1500):
  return Dataset.range(count).map(lambda x: tf.fill([_MEGABYTE // 64], x))


def _windows_as_elements():
  windows = _frames().window(8).map(lambda window: window.take(8))
  return windows.flat_map(lambda window: window.batch(8)).map(tf.reduce_max)


def _datasets_as_elements():
  def dataset(x):
    return Dataset.from_tensors(tf.fill([_MEGABYTE // 8], x))

  return Dataset.range(200).map(dataset).flat_map(lambda inner: inner)


def _cache_of_a_few_rows():
  def few(x):
    return Dataset.range(4096).map(lambda y: tf.fill([128], x + y)).skip(4090)

  return Dataset.range(300).flat_map(few).cache()


# Each operator, on large rows.
_OPERATORS = {
    "slicing": lambda rows: rows.skip(3).shard(2, 1).take(700).repeat(2),
    "concatenate": lambda rows: rows.concatenate(rows),
    "zip": lambda rows: Dataset.zip(rows, rows.skip(1), rows.skip(2)),
    "prefetch": lambda rows: rows.prefetch(3).map(tf.abs).prefetch(3),
    "take_while": lambda rows: rows.take_while(lambda x: x[0] < 1400),
    "scan": lambda rows: rows.scan(0, lambda count, x: (count + 1, x)),
    "shuffle": lambda rows: rows.shuffle(50, seed=1).repeat(2),
    "padded_batch": lambda rows: rows.padded_batch(4),
    "sparse_batch": lambda rows: rows.take(600).sparse_batch(2, [None]),
    "rebatch": lambda rows: rows.batch(6).rebatch(4).unbatch(),
    "group": lambda rows: rows.group_by_window(
        lambda x: x[0] % 5, lambda _, group: group.batch(3), 3
    ),
    "interleave": lambda rows: rows.interleave(
        lambda x: Dataset.from_tensors(x).repeat(2).map(tf.abs), 8, 1, 8
    ),
    "sample": lambda rows: Dataset.sample_from_datasets(
        [rows.take(200)] * 8, seed=1
    ),
}


def _operator(name):
  return _OPERATORS[name](_frames()).map(lambda *row: 0)


def _record(n):
  length = tf.cast(40_000 + n * 7919 % 80_000, tf.int32)
  return tf.strings.substr(b"x" * 120_000, 0, length)


def _shuffled_large_rows():
  """The buffer's rows are allocated and freed many times over."""
  rows = Dataset.range(30_000).map(_record, tf.data.AUTOTUNE)
  return rows.shuffle(2000, seed=1).map(tf.strings.length, 2).batch(32)


def _shuffled_records():
  records = [b"x" * (40_000 + 800 * n) for n in range(99)]
  path = os.path.join(tf.compat.v1.test.get_temp_dir(), "records")
  record_files.write(path, records)
  rows = tf.data.TFRecordDataset(path).repeat(300).shuffle(2000, seed=1)
  return rows.map(tf.strings.length, tf.data.AUTOTUNE).batch(32)


def _epochs_of_large_intermediates():
  def function(x):
    wide = tf.fill([3 * _MEGABYTE + x % 9 * 10**5], tf.cast(x, tf.float32))
    return tf.reduce_max(wide[::-1] + wide)

  def epoch(_):
    return Dataset.range(8).map(function, tf.data.AUTOTUNE).prefetch(1)

  return Dataset.range(12).flat_map(epoch)


def _large_batches():
  rows = Dataset.range(600).map(lambda x: tf.fill([_MEGABYTE // 32], x))
  return rows.batch(100)


def _row_larger_than_the_budget():
  return Dataset.range(5).map(
      lambda x: tf.reduce_max(tf.fill([10 * _MEGABYTE], x))
  )


def _run(build, vectorized):
  """Returns the elements, the engine's rows, and the most megabytes so far."""
  os.environ.pop("TF_DATA_VECTORIZE", None)
  # The budget grows with the cores.
  os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
  dataset = build()
  if vectorized:
    dataset = tf.data.experimental.vectorize(dataset)
  with row_counts.counting() as counts:
    count = sum(1 for _ in dataset)
  peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
  return count, counts.rows, peak


def _shuffle_indexed(path):
  """Returns the records that are seen, and the most bytes so far."""
  records = indexed_files.dataset([path])
  batches = records.shuffle(len(records)).batch(1024)
  count = sum(map(len, tf.data.experimental.vectorize(batches)))
  return count, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


class MemoryTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.parameters(
      (_large_results,),
      (_large_inputs,),
      (_large_intermediates,),
      (_two_large_intermediates,),
      (_large_intermediates_of_unknown_size,),
      (_rows_that_become_large,),
      (_decompressed,),
      (_gathered_strings,),
      (_resized_frames,),
      (_unknown_size_in_a_branch,),
      (_large_results_of_a_loop,),
      (_many_inner_datasets,),
      (_held_rows,),
      (_windows_far_apart,),
      (_few_strings_of_many,),
      (_windows_as_elements,),
      (_datasets_as_elements,),
      (_cache_of_a_few_rows,),
      *((functools.partial(_operator, name),) for name in _OPERATORS),
      (_shuffled_large_rows,),
      (_shuffled_records,),
      (_epochs_of_large_intermediates,),
      (_large_batches,),
      (_row_larger_than_the_budget,),
  )
  def testAtMost64MegabytesMore(self, build):
    # Stock's allocator keeps what it once took, so each gets its own process.
    with processes.fork() as process:
      expected_count, _, written = process.call(_run, build, False)
    with processes.fork() as process:
      count, rows, vectorized = process.call(_run, build, True)
    self.assertEqual(count, expected_count)
    self.assertGreaterEqual(rows, count)
    self.assertLessEqual(vectorized - written, 64)

  def testWholeShuffleOfIndexedFilesTakes32BytesARecord(self):
    few, many = 50_000, 1_100_000
    files = ([b"x" * 40] * count for count in (few, many))
    # A process that is forked later would reuse the memory that this frees.
    with processes.fork() as process:
      folder = self.create_tempdir().full_path
      paths = process.call(indexed_files.write, folder, *files)
    peaks = {}
    for path in paths:
      with processes.fork() as process:
        count, peaks[count] = process.call(_shuffle_indexed, path)
    self.assertLessEqual((peaks[many] - peaks[few]) / (many - few), 32)


if __name__ == "__main__":
  tf.test.main()
