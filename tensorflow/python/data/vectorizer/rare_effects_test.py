# SPDX-License-Identifier: Apache-2.0
"""Tests functions with an effect that most rows do not have."""

import sys

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset

_ROWS = 3000


def _noting(log, every):
  def note(x):
    log.append(int(x))
    return x

  in_python = base.in_python(note)
  return lambda x: tf.cond(
      (x * 3 + 1) % every == 0, lambda: in_python(x), lambda: x * 2
  )


class RareEffectsTest(base.VectorizeTestBase):

  @parameterized.product(every=[1, 2, 701], rows=[1, 234, _ROWS])
  def testEffectsOnlyForRowsThatAreUsed(self, every, rows):
    def run(finish):
      log = []
      dataset = Dataset.range(_ROWS).map(_noting(log, every))
      dataset = finish(base.unoptimized(dataset.map(base.increment)))
      return iterations.record(dataset, rows), log

    self.assertSameOutcome(run)

  @parameterized.parameters(base.unoptimized, base.fused)
  def testErrorsAndBatches(self, optimize):
    check = base.failing_at(230, 231, 1600)

    def run(finish):
      log = []
      note = _noting(log, 701)
      dataset = Dataset.range(_ROWS).map(lambda x: note(check(x))).batch(50)
      return iterations.record(finish(optimize(dataset))), log

    with self.assertRunsByColumn(_ROWS // 2):
      self.assertSameOutcome(run)

  @parameterized.parameters(3, _ROWS)
  def testPrintOfTheFirstRows(self, rows):
    def shown(x):
      return tf.raw_ops.Print(input=x * 2, data=[x], message="row", first_n=5)

    def run(finish):
      dataset = finish(base.unoptimized(Dataset.range(_ROWS).map(shown)))
      with self.captureWritesToStream(sys.stderr) as printed:
        given = iterations.record(dataset, rows)
      return given, printed.contents().count("row[")

    self.assertEqual(self.assertSameOutcome(run)[1], min(rows, 5))

  def testRejectionResample(self):
    def build():
      labels = Dataset.range(_ROWS).map(lambda x: tf.cast(x % 9 == 0, tf.int32))
      return labels.rejection_resample(tf.identity, [0.5, 0.5], [0.9, 0.1], 1)

    with self.assertRunsByColumn(_ROWS):
      self.assertEquivalent(build)


if __name__ == "__main__":
  tf.test.main()
