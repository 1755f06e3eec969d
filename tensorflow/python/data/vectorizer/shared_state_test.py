# SPDX-License-Identifier: Apache-2.0
"""Tests stages that share state, and impure ops that are not marked so."""

import pathlib

from absl.testing import parameterized
import keras
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset


def _variable(_):
  """Returns a function that writes its row, and one that reads the last."""
  last = tf.Variable(0, dtype=tf.int64)

  def write(x):
    last.assign(x)
    return x

  return write, lambda x: x * 1000 + last


def _counter(_):
  count = tf.Variable(0, dtype=tf.int64)
  return [lambda x: x * 1000 + count.assign_add(1)] * 2


def _scratch_file(folder):
  def store(x):
    pathlib.Path(folder, "0").write_text(str(x), "ascii")
    return x

  def read(x):
    path = f"{folder}/" + tf.as_string(x * 0)
    return x * 1000 + base.number(tf.io.read_file(path))

  return base.in_python(store), read


_PIPELINES = (
    ("OneMap", lambda d, f, g: d.map(lambda x: g(f(x)))),
    ("TwoMaps", lambda d, f, g: d.map(f).map(g)),
    ("Fused", lambda d, f, g: base.fused(d.map(f).map(g).batch(7))),
    ("PureStagesBetween", lambda d, f, g: d.map(f).map(tf.abs).filter(
        lambda x: x > 9).map(g)),
    ("Zip", lambda d, f, g: Dataset.zip(d.map(f), d.map(g))),
    ("FlatMap", lambda d, f, g: d.map(f).flat_map(
        lambda x: Dataset.from_tensors(g(x)))),
    ("Filter", lambda d, f, g: d.map(f).filter(lambda x: g(x) % 3 > 0)),
    ("ScanSecond", lambda d, f, g: d.map(f).scan(
        0, lambda state, x: (state, g(x)))),
    ("ScanFirst", lambda d, f, g: d.scan(
        0, lambda state, x: (state, f(x))).map(g)),
    ("PaddedBatch", lambda d, f, g: d.map(f).padded_batch(3).unbatch().map(g)),
    ("Shuffle", lambda d, f, g: d.map(f).shuffle(5, 1).map(g)),
    ("StockBetween", lambda d, f, g: base.as_written(d.map(f)).map(g)),
    ("Interleave", lambda d, f, g: d.map(f).interleave(
        lambda _: Dataset.range(3).map(g), 2)),
    ("Groups", lambda d, f, g: d.map(f).group_by_window(
        lambda x: g(x) % 2, lambda _, rows: rows.map(g), 3)),
)  # fmt: skip


class OrderTest(base.VectorizeTestBase):

  def assertSeesAlike(self, state, build):
    def run(finish):
      stages = state(self.create_tempdir().full_path)
      dataset = build(Dataset.range(70), *stages).batch(10)
      return iterations.record(finish(base.unoptimized(dataset)))

    self.assertSameOutcome(run)

  @parameterized.named_parameters(*_PIPELINES)
  def testVariable(self, build):
    self.assertSeesAlike(_variable, build)

  @parameterized.named_parameters(*_PIPELINES[:4])
  def testCounter(self, build):
    self.assertSeesAlike(_counter, build)

  @parameterized.named_parameters(*_PIPELINES[:6])
  def testFileThatPythonWrites(self, build):
    self.assertSeesAlike(_scratch_file, build)

  def testFileThatAnOpWrites(self):
    folder = self.create_tempdir().full_path

    def through_a_file(x):
      path = f"{folder}/" + tf.as_string(x % 2)
      with tf.control_dependencies([tf.io.write_file(path, tf.as_string(x))]):
        return base.number(tf.io.read_file(path))

    dataset = Dataset.range(200).map(through_a_file).batch(200)
    recorded = self.assertEquivalent(lambda: dataset)
    self.assertEqual(recorded, [outcomes.plain(tf.range(200, dtype=tf.int64))])

  def testKerasCallsWithoutASeed(self):
    def add_noise(x):
      return tf.cast(x, tf.float32) + keras.random.uniform([])

    def run(finish):
      keras.backend.clear_session(free_memory=False)
      keras.utils.set_random_seed(1)
      keras.random.uniform([])  # Makes the variable that all calls share.
      dataset = Dataset.range(70).map(add_noise).map(add_noise).batch(10)
      return iterations.record(finish(base.unoptimized(dataset)))

    self.assertSameOutcome(run)


class UnmarkedOpsTest(base.VectorizeTestBase):

  @parameterized.product(
      op=["InplaceAdd", "InplaceUpdate"],
      place=[
          lambda d, f: d.map(f),
          lambda d, f: d.map(
              lambda x: tf.cond(x[0] % 3 > 0, lambda: f(x), lambda: x)
          ),
          lambda d, f: d.flat_map(lambda x: Dataset.from_tensors(x).map(f)),
      ],
  )
  def testInplaceOpChangesOnlyItsOwnRow(self, op, place):
    """Such a pipeline may be left to stock."""

    def change(row):
      return getattr(tf.raw_ops, op)(x=tf.ones_like(row), i=[1], v=row[:1])

    rows = Dataset.range(100).map(lambda x: tf.fill([3 + x // 100], x))
    dataset = place(rows, change).batch(50)
    expected = iterations.record(dataset)
    iterations.assert_same(
        expected, iterations.record(tf.data.experimental.vectorize(dataset))
    )

  @parameterized.named_parameters(
      ("At", tf.data.experimental.at),
      ("SingleElement", lambda d, _: d.take(1).get_single_element()),
      ("Reduce", lambda d, x: d.take(2).reduce(x, tf.add)),
  )
  def testEffectsInsideADatasetThatAnOpReads(self, read):
    def run(finish):
      calls = tf.Variable(0, dtype=tf.int64)
      inner = Dataset.range(999).map(lambda x: x + calls.assign_add(1))
      rows = Dataset.range(999).map(lambda x: read(inner, x)).map(tf.square)
      iterator = iter(finish(base.unoptimized(rows.batch(4))))
      return iterations.record(iterator, 3), int(calls)

    self.assertSameOutcome(run)


if __name__ == "__main__":
  tf.test.main()
