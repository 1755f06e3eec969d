# SPDX-License-Identifier: Apache-2.0
"""Tests that a function's errors have stock's type, position and op."""

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import switches
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_INVALID = outcomes.Error("InvalidArgumentError")


def _divide(x):
  return tf.math.floordiv(tf.constant(6, tf.int64), x % 50, name="my_division")


def _divide_in_a_loop(x):
  return tf.map_fn(_divide, tf.stack([x, x]))


def _batch_badly(key, window):
  return window.batch(tf.size(tf.fill([key - 5], 0), tf.int64))


class PositionTest(base.VectorizeTestBase):

  @parameterized.named_parameters(
      ("Alone", lambda d: d),
      ("FusedWithBatch", lambda d: d.batch(8)),
      ("Unfused", lambda d: base.unoptimized(d.batch(8))),
      ("Filtered", lambda d: d.filter(lambda x: x % 3 > 0).batch(8, True)),
      ("FailingAgain", lambda d: d.map(base.failing_at(1, 15, 254))),
  )
  def testSameErrorsInTheSamePlaces(self, finish):
    fail = base.failing_at(0, 13, 14, 255, 256, 299)
    dataset = finish(Dataset.range(300).map(fail))
    self.assertIn(_INVALID, self.assertEquivalent(lambda: dataset))

  @parameterized.named_parameters(
      ("InTheEngine", lambda d: d, lambda d: d),
      ("FromStock", base.as_written, lambda d: d),
      ("ToStock", lambda d: d, base.as_written),
      ("FromStockToStock", base.as_written, base.as_written),
  )
  def testZipEndsWithAWrongCardinality(self, before, after):
    check = tf.data.experimental.assert_cardinality(9)
    rows = before(Dataset.range(5).map(base.increment).apply(check))
    rows = after(rows.map(base.increment))
    dataset = base.unoptimized(Dataset.zip(rows, Dataset.range(30)))
    recorded = self.assertEquivalent(lambda: dataset)
    self.assertEqual(recorded[5:], [outcomes.Error("FailedPreconditionError")])
    for count in 1, 5:
      self.assertResumesEvery(count, dataset)

  @parameterized.named_parameters(
      ("Interleave", lambda d: d.interleave(
          lambda x: Dataset.range(x, x + 2), 5)),
      ("Groups", lambda d: d.group_by_window(
          lambda x: x % 2, lambda _, rows: rows, 2)),
      ("Rebatch", lambda d: d.batch(1).rebatch(2)),
      ("Windows", lambda d: d.window(2).flat_map(lambda w: w.batch(2))),
      # These stages hide that the error came with the end.
      ("Prefetch", lambda d: d.prefetch(2).batch(1).rebatch(2)),
      ("ParallelMap", lambda d: Dataset.zip(
          d.map(tf.abs, 2), Dataset.range(99))),
      ("ParallelBatch", lambda d: d.batch(1, True, 1).rebatch(2)),
  )  # fmt: skip
  def testWhatFollowsAWrongCardinality(self, finish):
    check = tf.data.experimental.assert_cardinality(9)
    rows = Dataset.range(3).map(base.increment).apply(check)
    self.assertEquivalent(lambda: base.unoptimized(finish(rows)), limit=30)

  def testIgnoreErrors(self):
    fail = base.failing_at(0, 13, 14, 299)
    recorded = self.assertEquivalent(
        lambda: Dataset.range(300).map(fail).ignore_errors().batch(8),
        [base.VECTORIZED],
    )
    self.assertLen(recorded, 296 // 8)

  def testEveryRowFails(self):
    dataset = Dataset.range(40).map(lambda x: x + tf.gather([x], 1 + x * 0))
    self.assertEqual(self.assertEquivalent(lambda: dataset), [_INVALID] * 40)

  def testOpOnSharedValuesFails(self):
    text = tf.constant(["no number"] * 200)
    dataset = Dataset.range(40).map(lambda x: (x, tf.strings.to_number(text)))
    self.assertEqual(self.assertEquivalent(lambda: dataset), [_INVALID] * 40)

  def testDroppedRowsCauseNone(self):
    recorded = self.assertEquivalent(
        lambda: Dataset.range(300)
        .filter(lambda x: x % 5 != 0)
        .map(lambda x: 100 // (x % 5))
        .batch(240),
        [base.VECTORIZED] * 2,
    )
    self.assertEqual([batch.shape for batch in recorded], [(240,)])

  def testRowsThatAreNeverReadCauseNone(self):
    dataset = Dataset.range(99).map(base.failing_at(6)).take(6)
    self.assertNotIn(_INVALID, self.assertEquivalent(lambda: dataset))

  def testPredicateThatIsNoScalar(self):
    def predicate(x):
      unknown = tf.compat.v1.placeholder_with_default([x, x], shape=None)
      return unknown > 3

    self.assertEquivalent(lambda: Dataset.range(9).filter(predicate))

  def testRowsOfDifferentShapes(self):
    texts = ["ab"] * 40 + ["abc"] + ["ab"] * 40
    recorded = self.assertEquivalent(
        lambda: Dataset.from_tensor_slices(texts)
        .map(lambda text: tf.io.decode_raw(text, tf.uint8))
        .batch(16)
    )
    self.assertEqual(recorded[2], _INVALID)


class KindTest(base.VectorizeTestBase):

  def testTheFirstFailureOfARowGivesTheType(self):
    def function(x):
      path = tf.where(x % 7 == 3, "/no/such/file", __file__)
      return base.failing_at(5)(x), tf.strings.length(tf.io.read_file(path))

    recorded = self.assertEquivalent(lambda: Dataset.range(20).map(function))
    self.assertEqual(recorded[3], outcomes.Error("NotFoundError"))
    self.assertEqual(recorded[5], _INVALID)

  @parameterized.product(error=[StopIteration, KeyError], calls=[None, 2])
  def testPythonRaises(self, error, calls):
    def function(x):
      if x == 5:
        raise error()
      return x

    dataset = Dataset.range(9).map(
        lambda x: tf.numpy_function(function, [x], tf.int64), calls
    )
    self.assertEquivalent(lambda: dataset)

  @parameterized.named_parameters(
      ("Map", lambda d: d.map(_divide)),
      ("Batched", lambda d: d.map(_divide).batch(2)),
      ("Filter", lambda d: d.filter(lambda x: _divide(x) < 9)),
      ("Loop", lambda d: d.map(_divide_in_a_loop)),
      ("Cond", lambda d: d.map(
          lambda x: tf.cond(x >= 0, lambda: _divide(x), lambda: x))),
      ("Inner", lambda d: d.flat_map(
          lambda x: Dataset.from_tensors(x).map(_divide))),
  )  # fmt: skip
  def testMessageNamesTheOp(self, finish):
    dataset = finish(Dataset.range(120))

    def messages(elements):
      recorded = iterations.record(elements)
      return [x.message for x in recorded if isinstance(x, outcomes.Error)]

    written = messages(dataset)
    with self.assertEngineRuns():
      vectorized = messages(vectorize(dataset))
    with self.assertEngineRuns(), switches.set_to("1"):
      switched = messages(dataset)
    for each in written, vectorized, switched:
      self.assertLen(each, 3)
      for message in each:
        self.assertIn("my_division", message)
        self.assertIn("Integer division by zero", message)

  @parameterized.parameters(
      ("with iterator: Iterator::Root", lambda d: d.map(_divide)),
      ("number of elements does not match",
       lambda d: d.map(tf.range).batch(4)),
      ("incompatible with the row shape",
       lambda d: d.map(tf.square).sparse_batch(2, [3])),
      ("larger than the row shape",
       lambda d: d.map(tf.range).sparse_batch(9, [3])),
      (r"running user-defined function \w+_batch_badly",
       lambda d: d.map(tf.square).group_by_window(tf.sign, _batch_badly, 2)),
  )  # fmt: skip
  def testMessageHasStocksWords(self, words, finish):
    dataset = finish(Dataset.range(9))
    with self.assertRaisesRegex(tf.errors.OpError, words):
      list(dataset)
    with self.assertEngineRuns():
      with self.assertRaisesRegex(tf.errors.OpError, words):
        list(vectorize(dataset))

  def testParsingStageNamesNoOp(self):
    parse = tf.data.experimental.parse_example_dataset(
        {"a": tf.io.FixedLenFeature([], tf.int64)}
    )
    dataset = Dataset.from_tensors([b""]).apply(parse)

    def run(finish):
      (error,) = iterations.record(finish(dataset))
      return error.type, "{{node" in error.message

    self.assertEqual(self.assertSameOutcome(run), (_INVALID.type, False))

  def testConstantOfTheWrongType(self):
    def function(_):
      constant = tf.constant([1.5])
      wrong = tf.compat.v1.AttrValue(tensor=tf.make_tensor_proto([1]))
      constant.op._set_attr("value", wrong)
      return constant

    dataset = Dataset.range(9).map(function)
    with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "[Tt]ype"):
      list(vectorize(dataset))
    self.assertEqual(base.statuses(dataset), [base.NOT])


class RemainderTest(base.VectorizeTestBase):

  @parameterized.parameters(None, 1, 3)
  def testDroppedRowsOfDifferentShapes(self, calls):
    rows = Dataset.range(10).map(lambda x: tf.range(1 + x // 9))
    self.assertEquivalent(lambda: rows.batch(4, True, calls))


class ShuffleTest(base.VectorizeTestBase):

  @parameterized.parameters((0,), (0, 1), (1, 5))
  def testBufferThatHoldsSeveralEpochs(self, *failing):
    rows = Dataset.range(7).map(base.failing_at(*failing))
    self.assertEquivalent(lambda: rows.shuffle(64, seed=3).repeat(6))


if __name__ == "__main__":
  tf.test.main()
