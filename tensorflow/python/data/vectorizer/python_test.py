# SPDX-License-Identifier: Apache-2.0
"""Tests the thread that a pipeline's Python gets, and the memory it lends."""

import functools
import mmap
import threading

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import switches
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_ROWS = 60
_WIDTH = 16


def _fresh(i):
  return np.full(_WIDTH, i, np.int64)


def _refilling():
  """Returns `_fresh` with one array, aligned so that TensorFlow borrows it."""
  array = np.frombuffer(mmap.mmap(-1, 8 * _WIDTH), np.int64)

  def refill(i):
    array[:] = i
    return array

  return refill


def _generated(load):
  return Dataset.from_generator(
      lambda: map(load, range(_ROWS)),
      output_signature=tf.TensorSpec([_WIDTH], tf.int64),
  )


def _loading(load, call=tf.numpy_function):
  return lambda i: tf.ensure_shape(call(load, [i], tf.int64), [_WIDTH])


def _mapped(load, call=tf.numpy_function, **arguments):
  return Dataset.range(_ROWS).map(_loading(load, call), **arguments)


def _grouped(rows, key=tf.identity, size=lambda key: key + 3):
  return rows.group_by_window(
      lambda x: key(tf.reduce_max(x) % 2),
      lambda _, window: window.batch(4),
      window_size_func=size,
  )


class LentMemoryTest(base.VectorizeTestBase):

  def assertRowsStayApart(self, build):
    expected = iterations.record(build(_fresh))
    with self.assertEngineRuns():
      actual = iterations.record(vectorize(build(_refilling())))
    iterations.assert_same(expected, actual)

  @parameterized.parameters(_generated, _mapped)
  def testStockBorrowsTheArray(self, source):
    """Otherwise the other tests could not fail."""
    (batch,) = base.unoptimized(source(_refilling()).batch(_ROWS))
    self.assertAllEqual(batch, [_fresh(_ROWS - 1)] * _ROWS)

  @parameterized.named_parameters(
      ("Generator", _generated),
      ("GeneratorOfDictionaries", lambda load: Dataset.from_generator(
          lambda: ({"a": load(i), "b": str(i)} for i in range(_ROWS)),
          {"a": tf.int64, "b": tf.string}).map(lambda row: row["a"])),
      ("GeneratorInFlatMap", lambda load: Dataset.range(2).flat_map(
          lambda _: _generated(load))),
      ("GeneratorsInInterleave", lambda load: Dataset.range(2).interleave(
          lambda _: _generated(load), 2)),
      ("NumpyFunction", _mapped),
      ("NotStateful", lambda load: _mapped(
          load, functools.partial(tf.numpy_function, stateful=False),
          num_parallel_calls=1)),
      ("PyFunction", lambda load: _mapped(load, tf.py_function)),
      ("UnboundedPool", lambda load: _mapped(
          load, num_parallel_calls=1, use_unbounded_threadpool=True)),
      ("LeftToStock", lambda load: _mapped(load, synchronous=True)),
      ("View", lambda load: Dataset.range(_ROWS).map(
          lambda i: tf.reshape(_loading(load)(i), [2, -1])[0])),
      ("Branch", lambda load: Dataset.range(_ROWS).map(lambda i: tf.cond(
          i % 5 > 0, lambda: _loading(load)(i), lambda: tf.fill([_WIDTH], i)))),
      ("Scan", lambda load: Dataset.range(_ROWS).scan(
          0, lambda state, i: (state, _loading(load)(i)))),
      ("ArgumentOfFlatMap", lambda load: Dataset.range(_ROWS).flat_map(
          lambda i: Dataset.from_tensors(_loading(load)(i)))),
      ("SlicesInFlatMap", lambda load: Dataset.range(_ROWS).flat_map(
          lambda i: Dataset.from_tensor_slices(_loading(load)(i)))),
  )  # fmt: skip
  def testSource(self, source):
    self.assertRowsStayApart(lambda load: source(load).map(tf.square).batch(25))

  @parameterized.named_parameters(
      ("Batch", lambda d: d.batch(25).map(tf.square)),
      ("Filter", lambda d: d.filter(
          lambda x: x[0] % 3 > 0).padded_batch(25, [20])),
      ("Unbatch", lambda d: d.unbatch().map(tf.square).batch(100)),
      ("Shuffle", lambda d: d.map(tf.square).shuffle(20, 1).cache()),
      ("Zip", lambda d: Dataset.zip(d, Dataset.range(99)).map(
          tf.subtract).batch(25)),
      ("Groups", _grouped),
  )  # fmt: skip
  def testLaterStages(self, finish):
    self.assertRowsStayApart(
        lambda load: base.unoptimized(finish(_generated(load)))
    )


def _generating(note):
  return Dataset.from_generator(
      lambda: map(note, range(_ROWS)),
      output_signature=tf.TensorSpec([], tf.int64),
  )


def _in_a_map(note, call=tf.numpy_function):
  return Dataset.range(_ROWS).map(base.in_python(note, call))


class ThreadTest(base.VectorizeTestBase):

  def assertRunsElsewhere(self, build, consume=list):
    """`build` takes an identity function in Python."""

    def run(finish):
      threads = set()

      def note(x):
        threads.add(threading.current_thread())
        return x

      dataset = build(note).map(base.increment).batch(8)
      consume(finish(base.unoptimized(dataset)))
      self.assertNotEmpty(threads)
      return threading.current_thread() in threads

    self.assertFalse(self.assertSameOutcome(run))

  @parameterized.named_parameters(
      ("Map", lambda d, f: d.map(f)),
      ("ParallelMap", lambda d, f: d.map(f, tf.data.AUTOTUNE)),
      ("UnboundedPool", lambda d, f: d.map(
          f, 2, use_unbounded_threadpool=True)),
      ("OnePrivateThread", lambda d, f: base.with_options(
          d.map(f), threading__private_threadpool_size=1)),
      ("LeftToStock", lambda d, f: d.map(f, synchronous=True)),
      ("Loop", lambda d, f: d.map(lambda x: tf.map_fn(f, tf.stack([x, x])))),
      ("Filter", lambda d, f: d.filter(lambda x: f(x) > 3)),
      ("TakeWhile", lambda d, f: d.take_while(lambda x: f(x) < 30)),
      ("Scan", lambda d, f: d.scan(0, lambda state, x: (state, f(x)))),
      ("FlatMap", lambda d, f: d.flat_map(lambda x: Dataset.range(f(x) % 3))),
      ("InFlatMap", lambda d, f: d.flat_map(
          lambda x: Dataset.range(x % 3).map(f))),
      ("Interleave", lambda d, f: d.interleave(
          lambda x: Dataset.range(f(x) % 3), 2, num_parallel_calls=2)),
      ("InInterleave", lambda d, f: d.interleave(
          lambda x: Dataset.range(x % 3).map(f), 2, num_parallel_calls=2)),
      ("KeyOfAGroup", lambda d, f: _grouped(d, key=f).unbatch()),
      ("SizeOfAGroup", lambda d, f: _grouped(
          d, size=lambda key: f(key) + 3).unbatch()),
  )  # fmt: skip
  def testStage(self, stage):
    self.assertRunsElsewhere(
        lambda note: stage(Dataset.range(_ROWS), base.in_python(note))
    )

  def testGenerator(self):
    self.assertRunsElsewhere(_generating)

  @parameterized.named_parameters(
      ("NumPy", lambda d: list(d.as_numpy_iterator())),
      ("SingleElement", lambda d: d.take(1).get_single_element()),
      ("Reduce", lambda d: d.reduce(0, lambda count, _: count + 1)),
      ("Function", lambda d: tf.function(lambda: next(iter(d)))()),
  )
  def testConsumer(self, consume):
    self.assertRunsElsewhere(_in_a_map, consume)

  @parameterized.parameters(
      _generating, functools.partial(_in_a_map, call=tf.py_function)
  )
  def testConsumersTapeRecordsNothing(self, source):
    weight = tf.Variable(2.0)

    def scale(x):
      return tf.cast(weight * float(x), tf.int64)

    dataset = base.unoptimized(source(scale).map(base.increment).batch(_ROWS))
    with switches.set_to("1"), self.assertEngineRuns(_ROWS):
      with tf.GradientTape() as tape:
        (batch,) = dataset
    self.assertAllEqual(batch, np.arange(_ROWS) * 2 + 1)
    self.assertEmpty(tape.watched_variables())

  def testConsumersNumpySettingsDoNotApply(self):
    dataset = _in_a_map(lambda x: x // np.int64(0)).batch(8)
    with np.errstate(divide="raise"):
      recorded = self.assertEquivalent(lambda: dataset)
    self.assertEqual({batch.dtype for batch in recorded}, {"int64"})


if __name__ == "__main__":
  tf.test.main()
