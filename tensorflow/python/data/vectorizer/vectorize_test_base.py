# SPDX-License-Identifier: Apache-2.0
"""What the tests of `vectorize` share."""

import contextlib
import faulthandler
import os
import sys

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorized_testing.helpers import switches

VECTORIZED = "vectorized"
PARTLY = "partly vectorized"
NOT = "not vectorized"

# A test that takes this long hangs.
PATIENCE_SECONDS = 120


def static_table(size=50):
  keys = tf.range(size, dtype=tf.int64)
  initializer = tf.lookup.KeyValueTensorInitializer(keys, keys * keys)
  return tf.lookup.StaticHashTable(initializer, -1)


def increment(x):
  return x + 1


def failing_at(*rows):
  """Returns a function that is the identity, except that it fails on `rows`."""

  def check(x):
    good = tf.reduce_all(tf.not_equal(x, tf.constant(rows, x.dtype)))
    with tf.control_dependencies([tf.raw_ops.Assert(condition=good, data=[x])]):
      return tf.identity(x)

  return tf.autograph.experimental.do_not_convert(check)


def in_python(function, call=tf.numpy_function):
  """Returns a TensorFlow function from a Python one, both of int64 scalars."""
  return lambda x: tf.ensure_shape(call(function, [x], tf.int64), [])


def number(text):
  return tf.strings.to_number(text, tf.int64)


def with_options(dataset, **settings):
  """Sets options, such as `autotune__cpu_budget` for `autotune.cpu_budget`."""
  options = tf.data.Options()
  for path, value in settings.items():
    group, _, name = path.rpartition("__")
    setattr(getattr(options, group) if group else options, name, value)
  return dataset.with_options(options)


def as_written(dataset):
  """Adds a stage that the engine leaves to stock."""
  return dataset.map(tf.identity, synchronous=True)


def unoptimized(dataset):
  """Keeps stock from reading ahead, so that its effects have one order."""
  return with_options(
      dataset, experimental_optimization__apply_default_optimizations=False
  )


def fused(dataset):
  """As `unoptimized`, except that stock fuses a `map` with its `batch`."""
  return with_options(
      unoptimized(dataset), experimental_optimization__map_and_batch_fusion=True
  )


def symbolic(dataset):
  return with_options(dataset, experimental_symbolic_checkpoint=True)


def statuses(dataset):
  """Returns the status of each `map` and `filter`."""
  stages = tf.data.experimental.explain_vectorization(dataset).stages
  return [
      stage.status.value
      for stage in stages
      if stage.name.startswith(("map", "filter"))
  ]


class VectorizeTestBase(tf.test.TestCase, parameterized.TestCase):
  """Takes the pipeline as it was written for the oracle."""

  def setUp(self):
    super().setUp()
    self.enter_context(switches.set_to("0"))
    self.addCleanup(tf.random.set_seed, None)
    faulthandler.dump_traceback_later(
        PATIENCE_SECONDS, exit=True, file=sys.__stderr__
    )
    self.addCleanup(faulthandler.cancel_dump_traceback_later)

  @contextlib.contextmanager
  def assertEngineRuns(self, rows=1):
    """Checks that the engine's functions take at least `rows` in the body."""
    with row_counts.counting() as counts:
      yield counts
    self.assertGreaterEqual(counts.rows, rows, "Too few rows in the engine.")

  @contextlib.contextmanager
  def assertRunsByColumn(self, rows=1):
    """Also checks that most results come from column rules."""
    with self.assertEngineRuns(rows) as counts:
      yield counts
    self.assertGreater(counts.by_column, counts.by_row)

  @contextlib.contextmanager
  def assertEngineIsIdle(self):
    with row_counts.counting() as counts:
      yield
    self.assertEqual(counts.rows, 0)

  def assertEquivalent(
      self, build, expected_statuses=None, epochs=1, limit=10_000, **options
  ):
    """Compares two copies of a pipeline, and returns the last epoch."""
    written = build()
    expected = [iterations.record(written, limit) for _ in range(epochs)]
    dataset = tf.data.experimental.vectorize(build(), **options)
    if expected_statuses is not None:
      self.assertEqual(
          statuses(dataset),
          expected_statuses,
          f"\n{tf.data.experimental.explain_vectorization(dataset)}",
      )
    self.assertEqual(dataset.element_spec, written.element_spec)
    self.assertEqual(dataset.cardinality(), written.cardinality())
    with self.assertEngineRuns():
      for epoch in expected:
        iterations.assert_same(epoch, iterations.record(dataset, limit))
    self.assertNotEmpty(expected[-1])
    return expected[-1]

  def write_numbers(self, files, lines=1):
    """Returns the paths of text files whose lines count up from 0."""
    folder = self.create_tempdir()
    return [
        folder.create_file(
            str(i), "".join(f"{i * lines + j}\n" for j in range(lines))
        ).full_path
        for i in range(files)
    ]

  def resumed(self, iterator, dataset):
    """Returns a new iterator over `dataset`, restored from `iterator`."""
    prefix = os.path.join(self.create_tempdir(), "checkpoint")
    path = tf.train.Checkpoint(iterator=iterator).write(prefix)
    fresh = iter(dataset)
    tf.train.Checkpoint(iterator=fresh).read(path).assert_consumed()
    return fresh

  def assertResumesEvery(self, count, dataset):
    """Compares with `dataset` vectorized, resumed after each `count` reads."""
    expected, actual = iterations.record(dataset), []
    dataset = tf.data.experimental.vectorize(dataset)
    iterator = iter(dataset)
    with self.assertEngineRuns():
      while more := iterations.record(iterator, count):
        actual += more
        iterator = self.resumed(iterator, dataset)
    iterations.assert_same(expected, actual)

  def assertSameOutcome(self, run):
    """Compares `run(finish)` where `finish` vectorizes and where it doesn't."""
    expected = run(lambda dataset: dataset)
    with self.assertEngineRuns():
      self.assertEqual(run(tf.data.experimental.vectorize), expected)
    return expected
