# SPDX-License-Identifier: Apache-2.0
"""Tests that an explicit checkpoint leaves out rows that it can read again."""

import itertools
import os
import time

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import record_files
from tensorflow.python.data.vectorized_testing.helpers import row_counts

Dataset = tf.data.Dataset


def _noise(n):
  """Returns a row of 4 KiB that cannot be compressed."""
  return tf.random.stateless_uniform([1024], tf.stack([n, n]))


def _of_text(text):
  return _noise(tf.strings.to_number(text, tf.int64))


def _numbers():
  return Dataset.range(10**6)


def _few(n):
  return Dataset.range(n, n + n % 7)


def _running_sum(total, n):
  return total + n, total


_PIPELINES = {
    "range": lambda files: _numbers().map(_noise),
    "parallel_map": lambda files: _numbers().map(_noise, 2),
    "two_runs": lambda files: _numbers().map(_noise).take(10**5).map(tf.abs),
    "skip_and_shard": lambda files: _numbers().skip(3).shard(3, 1).map(_noise),
    "repeat": lambda files: Dataset.range(300).repeat().map(_noise),
    "zip": lambda files: Dataset.zip(_numbers().map(_noise), _numbers()),
    "shuffled_slices": lambda files: (
        Dataset.from_tensor_slices(tf.range(9000))
        .shuffle(9000, 1, reshuffle_each_iteration=False)
        .map(_noise)
    ),
    "records": lambda files: tf.data.TFRecordDataset(files[0]).map(_of_text),
    "lines": lambda files: tf.data.TextLineDataset(files[1]).map(_of_text),
    "interleave": lambda files: (
        Dataset.from_tensor_slices([files[0]] * 4)
        .interleave(tf.data.TFRecordDataset, 2, 1, 2)
        .map(_of_text)
    ),
    "shuffled_lines": lambda files: (
        tf.data.TextLineDataset(files[1]).shuffle(50, 1, False).map(_of_text)
    ),
    "shuffle_after_its_input_ends": lambda files: (
        Dataset.range(1700).shuffle(50, 1, False).repeat().map(_noise)
    ),
    "shuffled_results": lambda files: (
        _numbers().map(_noise).shuffle(20, 1, False)
    ),
    "filter": lambda files: _numbers().map(_noise).filter(lambda x: x[0] < 0.7),
    "unbatch": lambda files: _numbers().batch(30).unbatch().map(_noise),
    "flat_map": lambda files: _numbers().flat_map(_few).map(_noise),
    "short_datasets": lambda files: _numbers().interleave(_few, 3).map(_noise),
    "scan": lambda files: (
        _numbers().scan(tf.constant(0, tf.int64), _running_sum).map(_noise)
    ),
    "windows": lambda files: (
        _numbers()
        .window(3, 2)
        .flat_map(lambda window: window.batch(3))
        .map(lambda window: _noise(window[2]))
    ),
    "groups": lambda files: (
        _numbers()
        .group_by_window(lambda n: n % 3, lambda _, group: group, 5)
        .map(_noise)
    ),
    "sample": lambda files: Dataset.sample_from_datasets(
        [_numbers().map(_noise), _numbers().skip(9).map(_noise)], seed=1
    ),
}


def _size(state):
  return sum(len(tf.io.serialize_tensor(x).numpy()) for x in state.values())


class CheckpointSizeTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.parameters(*_PIPELINES)
  def testAtMostTwiceStocksAnd256KiB(self, name):
    rows = [b"%d" % n for n in range(9000)]
    files = (
        record_files.write(os.path.join(self.get_temp_dir(), "rec"), rows),
        self.create_tempfile(content=b"\n".join(rows)).full_path,
    )
    # Stock's own buffer grows while its input is fast.
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    dataset = _PIPELINES[name](files).batch(8).with_options(options)
    written = iter(dataset)
    with row_counts.counting() as counts:
      iterator = iter(tf.data.experimental.vectorize(dataset))
      for each in (written, iterator):
        self.assertLen(list(itertools.islice(each, 200)), 200)
      time.sleep(0.2)  # For it to read ahead.
    self.assertGreaterEqual(counts.rows, 1600)
    state = iterator._serialize_to_tensors()
    limit = 2 * _size(written._serialize_to_tensors()) + (256 << 10)
    self.assertLessEqual(_size(state), limit)
    resumed = iter(tf.data.experimental.vectorize(dataset))
    resumed._restore_from_tensors(state)
    iterations.assert_same(
        iterations.record(written, 50), iterations.record(resumed, 50)
    )


if __name__ == "__main__":
  tf.test.main()
