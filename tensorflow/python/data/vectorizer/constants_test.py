# SPDX-License-Identifier: Apache-2.0
"""Tests that kernels get stock's threads, and that constants fold as there."""

import os

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import switches
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_TERMS = np.random.default_rng(0).random((1 << 14, 8), np.float32)


def setUpModule():
  # Whatever the cores, a kernel that is given all threads has several.
  tf.config.threading.set_intra_op_parallelism_threads(4)


def _sum(terms):
  """Its kernel adds a part on each thread, so its bits tell their number."""
  return tf.raw_ops.BiasAddGrad(out_backprop=terms)


def _sum_of_a_row(x):
  return _sum(_TERMS + tf.cast(x, tf.float32))


def _sum_of_constants(x):
  return _sum(tf.constant(_TERMS)) + tf.cast(x, tf.float32)


def _on_threads(threads, dataset):
  return base.with_options(dataset, threading__max_intra_op_parallelism=threads)


def _bits(values):
  return tf.reduce_sum(tf.cast(tf.bitcast(values, tf.int32), tf.int64))


_STAGES = (
    ("Map", lambda d, f: d.map(f)),
    ("FusedWithBatch", lambda d, f: d.map(f, tf.data.AUTOTUNE).batch(4)),
    ("Sequential", lambda d, f: base.unoptimized(d.map(f).batch(4))),
    ("UnboundedPool", lambda d, f: d.map(f, 2, use_unbounded_threadpool=True)),
    ("PrivatePool", lambda d, f: base.with_options(
        d.map(f, 2), threading__private_threadpool_size=3)),
    ("AutotuneOff", lambda d, f: base.with_options(
        d.map(f), autotune__enabled=False)),
    ("LeftToStock", lambda d, f: d.map(f, synchronous=True).map(tf.negative)),
    ("BeforeStock", lambda d, f: d.map(f).map(_bits).unique()),
    ("Branch", lambda d, f: d.map(lambda x: tf.cond(
        x % 3 > 0, lambda: f(x), lambda: tf.zeros(8)))),
    ("Loop", lambda d, f: d.map(lambda x: tf.map_fn(
        f, tf.range(x % 3 + 1), fn_output_signature=tf.float32))),
    ("NestedFunction", lambda d, f: d.map(tf.function(f))),
    ("Scan", lambda d, f: d.scan(
        0, lambda state, x: (state, f(x))).map(tf.negative)),
    ("FlatMap", lambda d, f: d.flat_map(
        lambda x: Dataset.from_tensor_slices(f(x))).map(tf.negative)),
    ("InInterleave", lambda d, f: d.take(3).interleave(
        lambda x: Dataset.range(x, 4).map(f), 2, num_parallel_calls=2)),
    ("KeyOfAGroup", lambda d, f: d.map(base.increment).group_by_window(
        lambda x: _bits(f(x)), lambda key, _: Dataset.from_tensors(key), 1)),
)  # fmt: skip


class ThreadsTest(base.VectorizeTestBase):

  def testThreadsChangeTheSum(self):
    """Otherwise the other tests could not fail."""
    rows = Dataset.range(1).map(_sum_of_a_row)
    sums = [iterations.record(_on_threads(n, rows))[0] for n in (1, 2, 4)]
    self.assertLen(set(sums), 3)
    self.assertEqual(outcomes.plain(_sum(_TERMS)), sums[-1])

  @parameterized.named_parameters(*_STAGES)
  def testOneThreadByDefault(self, stage):
    self.assertEquivalent(lambda: stage(Dataset.range(9), _sum_of_a_row))

  @parameterized.named_parameters(*_STAGES[:5])
  def testTheOptionGivesMore(self, stage):
    dataset = stage(Dataset.range(9), _sum_of_a_row)
    self.assertEquivalent(lambda: _on_threads(2, dataset))

  @parameterized.named_parameters(*_STAGES)
  def testConstantsFoldOnOneThread(self, stage):
    dataset = stage(Dataset.range(9), _sum_of_constants)
    self.assertEquivalent(lambda: _on_threads(4, dataset))

  @parameterized.parameters(0, 2)
  def testOptionAfterVectorize(self, threads):
    def run(finish):
      dataset = finish(Dataset.range(9).map(_sum_of_a_row))
      return iterations.record(_on_threads(threads, dataset))

    self.assertSameOutcome(run)

  def testCapturedTensorIsNoConstant(self):
    terms = tf.constant(_TERMS)
    dataset = Dataset.range(9).map(lambda x: (x, _sum(terms)))
    self.assertEquivalent(lambda: _on_threads(4, dataset))

  @parameterized.product(
      function=[_sum_of_a_row, _sum_of_constants],
      consume=[
          lambda d: d.get_single_element(),
          lambda d: d.reduce(tf.zeros([40, 8]), tf.add),
          lambda d: tf.function(lambda: next(iter(d)))(),
      ],
  )
  def testOtherConsumers(self, function, consume):
    def run():
      return outcomes.plain(consume(Dataset.range(40).map(function).batch(40)))

    expected = run()
    with switches.set_to("1"), self.assertEngineRuns(40):
      self.assertEqual(run(), expected)


class FileTest(base.VectorizeTestBase):

  @parameterized.named_parameters(
      ("Map", lambda d, f: d.map(lambda x: x + f())),
      ("Branch", lambda d, f: d.map(
          lambda x: tf.cond(x % 2 > 0, f, lambda: x))),
      ("Filter", lambda d, f: d.filter(lambda x: x % f() > 0)),
      ("Scan", lambda d, f: d.scan(0, lambda state, x: (state, x + f()))),
      ("FlatMap", lambda d, f: d.flat_map(
          lambda x: Dataset.from_tensors(x + f()))),
      ("InFlatMap", lambda d, f: d.take(3).flat_map(
          lambda _: d.map(lambda x: x + f()))),
      ("Repeated", lambda d, f: d.map(lambda x: x + f()).repeat(2)),
      ("KeyOfAGroup", lambda d, f: d.group_by_window(
          lambda x: x % f(), lambda key, _: Dataset.from_tensors(key), 1)),
  )  # fmt: skip
  def testConstantPathIsReadOnceForAnIterator(self, stage):
    def run(finish):
      file = self.create_tempfile(content="3")
      path = file.full_path
      rows = stage(
          Dataset.range(40), lambda: base.number(tf.io.read_file(path))
      )
      dataset = finish(base.unoptimized(rows.map(tf.square).batch(4)))
      recorded = []
      for content in "57":
        iterator = iter(dataset)
        recorded += iterations.record(iterator, 1)
        os.remove(path)
        recorded += iterations.record(iterator)
        file.write_text(content)
      return recorded

    self.assertSameOutcome(run)


if __name__ == "__main__":
  tf.test.main()
