# SPDX-License-Identifier: Apache-2.0
"""Tests that blocks are bounded in bytes."""

import os
import resource

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import processes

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


def _peak_megabytes(build, vectorized):
  os.environ.pop("TF_DATA_VECTORIZE", None)
  dataset = build()
  if vectorized:
    dataset = tf.data.experimental.vectorize(dataset)
  count = sum(1 for _ in dataset)
  return count, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


class MemoryTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.parameters(
      (_large_results,),
      (_large_inputs,),
      (_large_intermediates,),
      (_two_large_intermediates,),
      (_large_intermediates_of_unknown_size,),
      (_rows_that_become_large,),
  )
  def testAtMost64MegabytesMore(self, build):
    with processes.fork() as process:
      expected_count, written = process.call(_peak_megabytes, build, False)
      count, vectorized = process.call(_peak_megabytes, build, True)
    self.assertEqual(count, expected_count)
    self.assertLessEqual(vectorized - written, 64)


if __name__ == "__main__":
  tf.test.main()
