# SPDX-License-Identifier: Apache-2.0
"""Tests for checkpoints of vectorized pipelines."""

import os

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.kernel_tests import checkpoint_test_base
from tensorflow.python.data.kernel_tests import test_base
from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorizer import vectorize_test_base as base
from tensorflow.python.framework import combinations

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize


def _odd_squares(dataset):
  return dataset.filter(lambda x: tf.equal(x % 2, 1)).map(tf.square)


def _batches(size=3000):
  return _odd_squares(Dataset.range(size)).batch(100)


def _symbolic(dataset):
  options = tf.data.Options()
  options.experimental_symbolic_checkpoint = True
  return dataset.with_options(options)


class HarnessTest(
    checkpoint_test_base.CheckpointTestBase, parameterized.TestCase
):

  @combinations.generate(
      combinations.times(
          test_base.v2_only_combinations(),
          checkpoint_test_base.default_test_combinations(),
      )
  )
  def test(self, verify_fn):
    verify_fn(self, lambda: vectorize(_batches(1300)), num_outputs=7)


class PositionTest(base.VectorizeTestBase):

  def assertResumesAnywhere(self, build):
    """Saves after each element or error, and resumes in another copy."""
    expected = iterations.record(build())
    iterator, other = iter(vectorize(build())), vectorize(build())
    for position in range(len(expected) + 1):
      resumed = iter(other)
      resumed._restore_from_tensors(iterator._serialize_to_tensors())
      iterations.assert_same(expected[position:], iterations.record(resumed))
      iterations.assert_same(
          expected[position : position + 1], iterations.record(iterator, 1)
      )

  @parameterized.named_parameters(
      ("Elements", lambda: _odd_squares(Dataset.range(40))),
      ("Batches", _batches),
      ("Symbolic", lambda: _symbolic(_odd_squares(Dataset.range(99)).batch(4))),
      ("Errors", lambda: Dataset.range(20).map(base.failing_at(0, 7, 8, 19))),
      ("Fused", lambda: Dataset.range(40).map(base.failing_at(7)).batch(4)),
      ("Ignored", lambda: Dataset.range(20).map(base.failing_at(7))
       .ignore_errors().batch(3).repeat(2)),
      ("Varying", lambda: Dataset.range(30).map(tf.range).padded_batch(4)),
      ("Ragged", lambda: Dataset.range(9).map(lambda x: tf.ragged.range([x]))),
      ("Shuffled", lambda: Dataset.from_tensor_slices(np.arange(50))
       .shuffle(16, seed=1).map(tf.square).batch(8).repeat(2)),
      ("Zipped", lambda: Dataset.zip(
          _odd_squares(Dataset.range(30)), Dataset.range(99).batch(2))),
  )  # fmt: skip
  def testResumesAnywhere(self, build):
    self.assertResumesAnywhere(build)

  def testFiles(self):
    texts = ["1\n2\n3\n" * 3, "4\n5\n" * 4]
    lines = [self.create_tempfile(content=text).full_path for text in texts]
    records = os.path.join(self.create_tempdir(), "records")
    with tf.io.TFRecordWriter(records) as writer:
      for i in range(9):
        writer.write(str(i))
    for source in (
        tf.data.TextLineDataset(lines),
        tf.data.FixedLengthRecordDataset(lines, 2),
        tf.data.TFRecordDataset([records] * 2),
    ):
      self.assertResumesAnywhere(
          lambda: source.map(tf.strings.to_number).batch(4)
      )


class SwitchChangeTest(base.VectorizeTestBase):

  def _resume(self, saved_under, restored_under):
    """Returns the last of 15 batches, resuming after the fifth."""
    with base.switch(saved_under):
      iterator = iter(_batches())
      iterations.record(iterator, 5)
      prefix = os.path.join(self.create_tempdir(), "checkpoint")
      path = tf.train.Checkpoint(iterator=iterator).save(prefix)
    with base.switch(restored_under):
      iterator = iter(_batches())
      tf.train.Checkpoint(iterator=iterator).restore(path).assert_consumed()
      return np.hstack(list(iterator))

  @parameterized.parameters(("0", "1"), ("1", "1"), ("1", "exact"))
  def testResumes(self, saved_under, restored_under):
    self.assertAllEqual(
        self._resume(saved_under, restored_under), np.arange(1001, 3000, 2) ** 2
    )

  def testIsRefusedWithTheSwitchOff(self):
    with self.assertRaisesRegex(tf.errors.OpError, "(?i)vectoriz"):
      self._resume("1", "0")


if __name__ == "__main__":
  tf.test.main()
