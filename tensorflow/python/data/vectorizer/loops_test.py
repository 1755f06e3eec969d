# SPDX-License-Identifier: Apache-2.0
"""Tests loops that run on columns, and those whose trips become rows."""

import itertools

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_ROWS = 600
_ANY_LENGTH = tf.TensorShape([None])


def _values(n):
  return tf.range(n % 7) * 3 + n


def _collatz(n):
  def step(count, x):
    return count + 1, tf.cond(x % 2 == 0, lambda: x // 2, lambda: 3 * x + 1)

  return tf.while_loop(lambda _, x: x > 1, step, (0, n % 27))[0]


def _growing(n):
  return tf.while_loop(
      lambda x: tf.size(x) < n % 9,
      lambda x: [tf.concat([x, [tf.reduce_sum(x) + n]], 0)],
      [tf.zeros([0], tf.int32)],
      [_ANY_LENGTH],
  )[0]


def _some_items(n):
  def step(i, items):
    def add():
      return items.write(items.size(), i * n)

    return i + 1, tf.cond((i + n) % 3 > 0, add, lambda: items)

  items = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[])
  return tf.while_loop(lambda i, _: i < n % 8, step, (0, items))[1].stack()


def _items_from_one(n, size=9):
  def step(i, items):
    return (i + 1, items.write(i, i * n))

  items = tf.TensorArray(tf.int32, size, element_shape=[])
  last, items = tf.while_loop(lambda i, _: i < n % 8, step, (1, items))
  return last, items.stack()


def _item_of_the_last_trip(n):
  def step(i, items):
    return (i + 1, items.write(i, items.read(i - 1) + n))

  items = tf.TensorArray(tf.int32, 6, clear_after_read=False).write(0, 1)
  return tf.while_loop(lambda i, _: i < 6, step, (1, items))[1].stack()


def _ragged(n):
  spec = tf.RaggedTensorSpec([None], tf.int32, 0)
  return tf.map_fn(_values, _values(n), fn_output_signature=spec)


def _checked(x):
  with tf.control_dependencies([tf.debugging.Assert(x % 41 != 7, [x])]):
    return tf.identity(x)


def _noise(x):
  return x + tf.random.uniform([], 0, 1000, tf.int32)


def _repeated(function, count):
  def loop(n):
    def step(i, x):
      return (i + 1, function(x))

    return tf.while_loop(lambda i, _: i < count(n), step, (0, n))[1]

  return loop


def _mapped(function):
  return lambda n: tf.map_fn(function, _values(n), parallel_iterations=1)


_ON_COLUMNS = {
    "Collatz": _collatz,
    "Growing": _growing,
    "SameTrips": _repeated(lambda x: x * 3 % 101, lambda _: 9),
    "LoopInALoop": _repeated(lambda x: x + _collatz(x), lambda n: n % 3),
    "MapFn": _mapped(lambda x: (x * x + 1) % 17 * x - 3),
    "LoopInAMapFn": _mapped(_collatz),
    "DrawsInAMapFn": _mapped(lambda x: _noise(_noise(x) * 2) % 99 - 3),
}

_OTHERS = {
    "SomeItems": _some_items,
    "ItemsFromOne": _items_from_one,
    "ItemsBeyondTheList": lambda n: _items_from_one(n, 6),
    "ItemOfTheLastTrip": _item_of_the_last_trip,
    "Scan": lambda n: tf.scan(lambda a, x: a * 2 + x, _values(n), 1),
    "Ragged": _ragged,
    "Strings": lambda n: tf.map_fn(
        tf.strings.upper, tf.as_string(_values(n), width=40) + "x"
    ),
    "UsesItsRow": lambda n: tf.map_fn(
        lambda x: tf.reduce_sum(tf.range(n + 99) * x), _values(n)
    ),
    "TwoResults": lambda n: tf.map_fn(
        lambda x: (x, tf.fill([n % 3], x)),
        _values(n),
        fn_output_signature=(tf.int32, tf.TensorSpec([None], tf.int32)),
    ),
    "MapFnInAMapFn": _mapped(lambda x: tf.reduce_sum(_mapped(_noise)(x))),
    "MapFnInALoop": _repeated(
        lambda x: tf.reduce_sum(_mapped(tf.square)(x)) % 99, lambda n: n % 4
    ),
    "InABranch": lambda n: tf.cond(
        n % 3 > 0,
        lambda: _collatz(n) + tf.reduce_sum(_mapped(_noise)(n)),
        lambda: n,
    ),
    "Fails": _repeated(lambda x: _checked(x + 1), lambda n: n % 5),
    "FailsInAMapFn": _mapped(_checked),
    "FailsBefore": lambda n: _collatz(_checked(n)),
    "FailsBeforeADraw": _mapped(lambda x: _noise(_checked(x))[None][0]),
    "Draws": _repeated(_noise, lambda n: n % 4),
    "DrawsOnce": _repeated(_noise, lambda n: n % 2),
    "DrawsInALoopInAMapFn": _mapped(_repeated(_noise, lambda n: n % 3)),
    "LargeTrips": _mapped(
        lambda x: _noise(tf.reduce_max(tf.range(50_000) % (x + 1)))
    ),
}


def _dataset(function):
  tf.random.set_seed(1)
  function = tf.autograph.experimental.do_not_convert(function)
  return Dataset.range(_ROWS, output_type=tf.int32).map(function)


class LoopsTest(base.VectorizeTestBase):

  @parameterized.named_parameters(*(_ON_COLUMNS | _OTHERS).items())
  def testSameAsStock(self, function):
    dataset = _dataset(function)
    expected = iterations.record(dataset)
    self.assertLen(expected, _ROWS)
    dataset = vectorize(dataset)
    # The second epoch starts with large blocks.
    for _ in range(2):
      with self.assertEngineRuns(_ROWS):
        iterations.assert_same(expected, iterations.record(dataset))

  @parameterized.named_parameters(*_ON_COLUMNS.items())
  def testRunsOnColumns(self, function):
    dataset = vectorize(_dataset(function))
    with row_counts.counting() as counts:
      iterations.record(dataset.repeat(3))
    self.assertGreater(counts.by_column, 30 * _ROWS)

  def testTripsOfOneRowRunOnColumns(self):
    dataset = Dataset.from_tensors(tf.range(5000)).map(
        lambda batch: tf.map_fn(lambda x: x * x % 7, batch)
    )
    with row_counts.counting() as counts:
      self.assertEquivalent(lambda: dataset)
    self.assertGreater(counts.by_column, 3 * 5000)

  @parameterized.parameters(False, True)
  def testEndlessLoopHoldsUpNoEarlierRow(self, in_a_map_fn):
    def endless(n):
      return tf.while_loop(lambda x: x == 900, lambda x: [x], [n])[0]

    def mapped(n):
      return tf.map_fn(endless, n[None])[0]

    function = mapped if in_a_map_fn else endless
    dataset = Dataset.range(2000, output_type=tf.int32).map(function)
    with self.assertEngineRuns(800):
      rows = list(itertools.islice(vectorize(dataset).as_numpy_iterator(), 900))
    self.assertEqual(rows, list(range(900)))

  def testRowThatFailsLeavesItsLoop(self):
    def guarded(n):
      def step(i, x):
        return (i + 1, _checked(x))

      def goes_on(i, _):
        return (i < 3) | (n % 41 == 7)

      return tf.while_loop(goes_on, step, (0, n))[1]

    recorded = self.assertEquivalent(lambda: _dataset(guarded))
    self.assertIsInstance(recorded[7 + 41 * 10], outcomes.Error)


if __name__ == "__main__":
  tf.test.main()
