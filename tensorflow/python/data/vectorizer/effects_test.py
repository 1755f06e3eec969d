# SPDX-License-Identifier: Apache-2.0
"""Tests that side effects happen as often as on stock, and in its order."""

import pathlib

from absl.testing import parameterized
import keras
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_SPEC = tf.TensorSpec([], tf.int64)


def _noting(log, name="", call=tf.numpy_function):
  """Returns the identity function, which appends its calls to `log`."""

  def note(x):
    log.append((name, int(x)))
    return x

  return base.in_python(note, call)


def _consume(dataset, log, count=40):
  """Appends the first elements to `log`, between the effects."""
  iterator = iter(dataset)
  for _ in range(count):
    log.extend(iterations.record(iterator, 1))
  return log


class PythonTest(base.VectorizeTestBase):

  @parameterized.named_parameters(
      ("Alone", lambda d, f, g: d.map(f)),
      ("Filtered", lambda d, f, g: d.filter(lambda x: x % 4 > 0).map(f)),
      ("Predicate", lambda d, f, g: d.filter(lambda x: f(x) % 4 > 0)),
      ("Batch", lambda d, f, g: d.map(f).map(tf.square).batch(3)),
      ("FailingBefore", lambda d, f, g: d.map(
          lambda x: f(base.failing_at(9)(x))).batch(8)),
      ("FailingAfter", lambda d, f, g: d.map(
          lambda x: base.failing_at(9)(f(x))).batch(8)),
      ("FailingLater", lambda d, f, g: d.map(f).map(
          base.failing_at(9)).batch(8)),
      ("FailingInASkip", lambda d, f, g: d.map(f).map(
          base.failing_at(3)).skip(9)),
      ("FailingInAShuffle", lambda d, f, g: d.map(f).map(
          base.failing_at(3)).shuffle(9, 1)),
      ("FailingInAZip", lambda d, f, g: Dataset.zip(
          d.map(f), d.map(base.failing_at(9))).batch(8)),
      ("TwoInAFunction", lambda d, f, g: d.map(
          lambda x: g(f(x) * 2 + 1)).batch(3)),
      ("TwoStages", lambda d, f, g: d.map(f).filter(
          lambda x: x % 3 > 0).map(g).batch(3)),
      ("Cond", lambda d, f, g: d.map(lambda x: tf.cond(
          x % 3 == 0, lambda: f(x), lambda: g(-x))).batch(4)),
      ("Take", lambda d, f, g: d.map(f).take(5).repeat(3).batch(4)),
      ("TakeWhile", lambda d, f, g: d.map(f).take_while(
          lambda x: x < 9).batch(4)),
      ("Skip", lambda d, f, g: d.map(f).skip(7).shard(3, 1).batch(2)),
      ("Zip", lambda d, f, g: Dataset.zip(
          d.map(f), d.take(21).map(g)).batch(4)),
      ("Concatenate", lambda d, f, g: d.take(5).map(f).concatenate(
          d.map(g)).batch(3)),
      ("Shuffle", lambda d, f, g: d.map(f).shuffle(9, 1).map(g).batch(3)),
      ("Unbatch", lambda d, f, g: d.map(f).batch(4).unbatch().map(g)),
      ("Window", lambda d, f, g: d.map(f).window(3, 2).flat_map(
          lambda w: w.batch(3))),
      ("FlatMap", lambda d, f, g: d.map(f).flat_map(
          lambda x: Dataset.range(x % 4).map(g)).batch(3)),
      ("Interleave", lambda d, f, g: d.map(f).interleave(
          lambda x: Dataset.range(x % 4).map(g), 3, 2).batch(3)),
      ("Sample", lambda d, f, g: Dataset.sample_from_datasets(
          [d.map(f), d.map(g)], seed=1).batch(3)),
  )  # fmt: skip
  def testCallsAndElementsTakeTurnsAlike(self, build):
    def run(finish):
      log = []
      dataset = build(Dataset.range(300), _noting(log, "f"), _noting(log, "g"))
      return _consume(finish(base.unoptimized(dataset)), log, 12)

    self.assertSameOutcome(run)

  @parameterized.parameters(
      (tf.py_function,),
      (lambda *args: tf.numpy_function(*args, stateful=False),),
  )
  def testCallsThatAreNotMarkedStateful(self, call):
    def run(finish):
      log = []
      dataset = Dataset.range(300).map(_noting(log, call=call)).map(tf.square)
      return _consume(finish(base.unoptimized(dataset)), log)

    self.assertSameOutcome(run)

  @parameterized.named_parameters(
      ("Assert", lambda x: tf.debugging.Assert(x != 2, [x])),
      ("Comparison", lambda x: tf.debugging.assert_none_equal(x % 5, x * 0)),
  )
  def testNoCallAfterAFailedAssertion(self, check):
    def run(finish):
      log = []

      def check_and_note(x):
        check(x)
        return _noting(log)(x)

      dataset = Dataset.range(40).map(check_and_note).ignore_errors().batch(9)
      return _consume(finish(base.unoptimized(dataset)), log, 3)

    self.assertSameOutcome(run)

  def testLaterStagesRunByColumn(self):
    dataset = Dataset.range(600).map(_noting([])).map(lambda x: x * 3 // 2 - x)
    with self.assertRunsByColumn():
      self.assertEquivalent(lambda: dataset.map(tf.square).batch(100))

  def testPrint(self):
    def run(finish):
      path = pathlib.Path(self.create_tempfile().full_path)
      dataset = Dataset.range(300).map(
          lambda x: [tf.print(x, output_stream=f"file://{path}"), x + 1][1]
      )
      _consume(finish(base.unoptimized(dataset.batch(3))), [], 9)
      return path.read_text()

    self.assertLen(self.assertSameOutcome(run).split(), 27)

  @parameterized.named_parameters(
      ("Directly", lambda d: d),
      ("ThroughZip", lambda d: Dataset.zip(Dataset.range(999), d)),
      ("ThroughFlatMap", lambda d: Dataset.range(1).flat_map(lambda _: d)),
      ("ThroughShuffle", lambda d: d.shuffle(5, seed=1)),
      ("ThroughFilter", lambda d: d.filter(lambda x: x % 3 == 0)),
  )
  def testGeneratorIsReadNoFurtherAhead(self, middle):
    def run(finish):
      log = []

      def generate():
        for i in range(300):
          log.append(i)
          yield i

      dataset = middle(Dataset.from_generator(generate, output_signature=_SPEC))
      dataset = dataset.map(lambda *x: x[-1] * 2).batch(3)
      return _consume(finish(base.unoptimized(dataset)), log, 12)

    self.assertSameOutcome(run)

  def testGeneratorFails(self):
    def generate():
      yield from range(20)
      raise KeyError()

    dataset = Dataset.from_generator(generate, output_signature=_SPEC)
    self.assertEquivalent(lambda: dataset.map(tf.square), epochs=2, limit=21)


class ResourceTest(base.VectorizeTestBase):

  @parameterized.parameters(False, True)
  def testVariablesAreReadAtEachElement(self, nested):
    offset = tf.Variable(0, dtype=tf.int64)

    def add(x):
      if nested:
        return tf.cond(x >= 0, tf.function(lambda: x + offset), lambda: x)
      return x + offset

    dataset = Dataset.range(40).map(add).map(lambda x: x * 2)
    with self.assertEngineRuns(80):
      for i, value in enumerate(vectorize(base.unoptimized(dataset))):
        self.assertEqual(value, 22 * i)
        offset.assign_add(10)

  def testVariablesAreWrittenOnceForEachRow(self):
    def run(finish):
      total = tf.Variable([0, 0], dtype=tf.int64)

      def add(x):
        before = total.read_value()
        total.assign(before[::-1] + x)
        return before, total.assign_add([1, 2])

      dataset = Dataset.range(300).map(add).batch(7)
      recorded = iterations.record(finish(base.unoptimized(dataset)), 9)
      return recorded, outcomes.plain(total)

    self.assertSameOutcome(run)

  @parameterized.product(shift=[1, 3, 9], count=[1, 4])
  def testGapAfterAWindowIsReadWithIt(self, shift, count):
    def run(finish):
      calls = tf.Variable(0)
      rows = Dataset.range(99).map(lambda _: calls.assign_add(1))
      windows = rows.window(2, shift, drop_remainder=True)
      dataset = windows.flat_map(lambda window: window.batch(2))
      recorded = iterations.record(finish(base.unoptimized(dataset)), count)
      return recorded, outcomes.plain(calls)

    self.assertSameOutcome(run)

  @parameterized.parameters(False, True)
  def testMutableTablesAreReadAtEachElement(self, anonymous):
    table = tf.lookup.experimental.MutableHashTable(
        tf.int64, tf.int64, 0, "hash_table", experimental_is_anonymous=anonymous
    )
    static = base.static_table()
    dataset = Dataset.range(40).map(lambda x: table[x] + static[x])
    with self.assertEngineRuns(40):
      for i, value in enumerate(vectorize(base.unoptimized(dataset))):
        self.assertEqual(value, i + i * i)
        table.insert(np.int64(i + 1), np.int64(i + 1))

  def testRowSeesWhatTheRowsBeforeInserted(self):
    def run(finish):
      table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 0)

      def count(x):
        seen = table.lookup(x % 7)
        table.insert(x % 7, seen + x)
        return seen

      dataset = base.unoptimized(Dataset.range(99).map(count).batch(20))
      return iterations.record(finish(dataset))

    self.assertSameOutcome(run)

  def testRandomGenerator(self):
    def run(finish):
      generator = tf.random.Generator.from_seed(1)
      dataset = Dataset.range(300).map(lambda _: generator.normal([3]) * 2)
      dataset = finish(base.unoptimized(dataset.batch(4)))
      return iterations.record(dataset, 9), outcomes.plain(generator.state)

    self.assertSameOutcome(run)

  def testKerasRandomLayer(self):
    def run(finish):
      keras.utils.set_random_seed(1)
      layer = keras.layers.RandomBrightness(0.5, seed=1)
      images = Dataset.from_tensor_slices(np.ones([40, 2, 2, 3], np.float32))
      dataset = finish(base.unoptimized(images.map(layer).batch(4)))
      return [iterations.record(dataset, 5) for _ in range(2)]

    self.assertSameOutcome(run)

  def testCacheIsFilledOnce(self):
    calls = tf.Variable(0, dtype=tf.int64)
    dataset = Dataset.range(40).map(lambda x: x + calls.assign_add(1)).cache()
    dataset = vectorize(dataset.map(base.increment).batch(40))
    for _ in range(2):
      with self.assertEngineRuns(40):
        self.assertAllEqual(list(dataset), [np.arange(40) * 2 + 2])
    self.assertEqual(calls, 40)


if __name__ == "__main__":
  tf.test.main()
