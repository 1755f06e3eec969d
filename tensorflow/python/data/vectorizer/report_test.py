# SPDX-License-Identifier: Apache-2.0
"""Tests for `explain_vectorization` and `strict`."""

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
explain = tf.data.experimental.explain_vectorization
vectorize = tf.data.experimental.vectorize


def _noisy(x):
  doubled = x * 2
  return doubled + tf.random.uniform([], maxval=9, dtype=tf.int64)


def _printing(x):
  tf.cond(x > 3, lambda: tf.print(x), tf.no_op)
  return x


@tf.function
def _triangular(x):
  return tf.reduce_sum(tf.range(x)) + 1


def _logarithm(x):
  return tf.math.log(tf.cast(x, tf.float32))


class ReportTest(base.VectorizeTestBase):

  def testTable(self):
    dataset = Dataset.range(9).filter(lambda x: x > 2, name="large")
    dataset = dataset.map(tf.square, num_parallel_calls=2).ignore_errors()
    self.assertEqual(
        str(explain(dataset.batch(2))).splitlines(),
        [
            "stage           status",
            "--------------  --------------",
            "range           gives blocks",
            "filter (large)  vectorized",
            "map             vectorized",
            "ignore_errors   passes through",
            "batch           passes through",
        ],
    )

  def testEveryInputOnce(self):
    class _CustomDataset(Dataset):
      element_spec = tf.TensorSpec([], tf.int64)

      def _inputs(self):
        return []

    lines = tf.data.TextLineDataset(["a", "b"]).map(tf.strings.length)
    custom = _CustomDataset(Dataset.range(3)._variant_tensor)
    report = explain(Dataset.zip(lines, lines.skip(1), custom))
    self.assertEqual(
        [stage.name for stage in report.stages],
        ["text_line", "map", "skip", "custom", "zip"],
    )

  @parameterized.parameters(
      (_noisy, base.NOT, "RandomUniformInt", "return doubled +", "stateless"),
      (_printing, base.NOT, "PrintV2", "tf.print(x)", "side effect"),
      (_triangular, base.PARTLY, "Range", "tf.range(x)", "another op|rewrite"),
      (_logarithm, base.PARTLY, "Log", "return tf.math.log", "drop `exact`"),
  )
  def testNamesOpLineAndChange(self, function, status, op, code, advice):
    report = explain(vectorize(Dataset.range(9).map(function), exact=True))
    stage = report.stages[1]
    self.assertEqual(stage.status.value, status)
    obstacle = stage.obstacles[0]
    self.assertEqual(obstacle.op, op)
    self.assertRegex(obstacle.line, r"^report_test\.py:\d+: ")
    self.assertIn(code, obstacle.line)
    self.assertRegex(obstacle.advice, advice)
    for cell in status, op, obstacle.line, obstacle.advice:
      self.assertIn(cell, str(report).splitlines()[3])

  @parameterized.named_parameters(
      ("State", lambda d: d.map(_noisy).prefetch(1), "earlier map"),
      ("Unknown", lambda d: d.scan(0, lambda s, x: (s, x)), "earlier scan"),
      ("CachedShuffle", lambda d: d.shuffle(9).cache(), "earlier cache"),
      (
          "StateInFlatMap",
          lambda d: d.flat_map(lambda x: Dataset.range(1).map(_noisy)),
          "earlier flat_map",
      ),
  )
  def testStageAfterAnInputThatIsNotReadAhead(self, start, advice):
    dataset = start(Dataset.range(300)).map(lambda x: x + 1)
    stage = explain(dataset).stages[-1]
    self.assertEqual(stage.status.value, base.NOT)
    self.assertIn(advice, stage.obstacles[0].advice)
    self.assertIn("map(lambda x: x + 1)", stage.obstacles[0].line)
    with iterations.marked_blocks():
      self.assertLess(max(vectorize(dataset, exact=True)), iterations.MARK)

  def testSynchronousMapStaysAsWritten(self):
    dataset = Dataset.range(9).map(tf.square, synchronous=True)
    self.assertIn("drop `synchronous=True`", str(explain(dataset)))

  def testFollowsTheSwitch(self):
    dataset = Dataset.range(9).map(_logarithm)
    self.assertEqual(base.statuses(dataset), [base.VECTORIZED])
    with base.switch("exact"):
      self.assertEqual(base.statuses(dataset), [base.PARTLY])

  def testStrictRaisesTheReport(self):
    dataset = Dataset.range(9).map(tf.square).map(_noisy).batch(2)
    for each in dataset, vectorize(dataset):
      with self.assertRaises(ValueError) as raised:
        vectorize(each, strict=True)
      self.assertIn(str(explain(dataset)), str(raised.exception))

  def testStrictAcceptsAPartlyVectorizedStage(self):
    dataset = vectorize(Dataset.range(5).map(_triangular), strict=True)
    self.assertAllEqual(list(dataset), [1, 1, 2, 4, 7])


if __name__ == "__main__":
  tf.test.main()
