# SPDX-License-Identifier: Apache-2.0
"""Runs the libraries' pipelines on tiny data, with and without `vectorize`."""

import pathlib
import sys
from unittest import mock

from absl.testing import parameterized
import tensorflow as tf

# The package is a top-level one, as ci/benchmark.sh runs it.
sys.path.append(str(pathlib.Path(__file__).parents[1]))

from benchmarks import fingerprint
from benchmarks import library_programs
from benchmarks import media_inputs
from benchmarks import media_programs
from benchmarks import workload

Same = workload.Same


class LibraryProgramsTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.named_parameters(
      (f"_{name}", name) for name in library_programs.PIPELINES
  )
  def testSameAsWritten(self, name):
    data = pathlib.Path(self.create_tempdir())
    written = library_programs.written(name, data, tiny=True)
    expected = fingerprint.of(written, keep_floats=False)
    self.assertGreater(len(expected[0].shapes), 1)

    deterministic = library_programs.PIPELINES[name].deterministic
    if deterministic:  # Its shuffles and random ops must start again.
      written = library_programs.written(name, data, tiny=True)
    dataset = tf.data.experimental.vectorize(written)
    actual = fingerprint.of(dataset, keep_floats=False)
    same = Same.ELEMENTS if deterministic else Same.SHAPES
    self.assertIsNone(fingerprint.difference(actual, expected, same, 0.0))

  @parameterized.parameters(
      ("warp", [2, 224, 224, 3]),
      ("antialiased_resize", [2, 224, 224, 3]),
      ("spectrogram", [2, 98, 257]),
  )
  def testMediaJobRuns(self, name, shape):
    with mock.patch.dict(media_inputs.ROWS, {name: 2}):
      (batch,) = getattr(media_programs, name)(pathlib.Path())
    self.assertEqual(batch.shape, shape)


if __name__ == "__main__":
  tf.test.main()
