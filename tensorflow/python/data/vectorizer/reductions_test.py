# SPDX-License-Identifier: Apache-2.0
"""Tests `reduce`, `get_single_element` and `group_by_reducer`."""

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_EPISODES = 20


def _steps(n):
  values = tf.sin(tf.cast(tf.range(40 + n), tf.float32))
  return Dataset.from_tensor_slices(values).map(lambda x: x * 3.7)


def _checked(n):
  return Dataset.range(40 + n).map(base.failing_at(55))


_NESTED = {
    "Sum": lambda n: _steps(n).reduce(0.0, tf.add),
    "Filtered": lambda n: _steps(n).filter(lambda x: x > 0).reduce(0.0, tf.add),
    "Captures": lambda n: _steps(n).reduce(
        (n, 0.0), lambda state, x: (state[0] + n, tf.maximum(state[1], x))
    ),
    "Whole": lambda n: _steps(n).batch(99).get_single_element(),
    "TooMany": lambda n: _steps(n).batch(50).get_single_element(),
    "Empty": lambda n: _steps(n).skip(45).batch(99).get_single_element(),
    "Failing": lambda n: _checked(n).reduce(n, tf.add),
    "FailsTooLate": lambda n: _checked(n).take(50).reduce(n, tf.add),
}


def _mean(key=lambda x: x % 7, check=tf.identity, finish=tf.identity):
  reducer = tf.data.experimental.Reducer(
      lambda key: (key, 0.0),
      lambda state, x: (
          state[0] + 1,
          state[1] + tf.sqrt(tf.cast(check(x), tf.float32)),
      ),
      lambda count, total: (finish(count), total),
  )
  return tf.data.experimental.group_by_reducer(key, reducer)


class ReductionsTest(base.VectorizeTestBase):

  @parameterized.product(name=list(_NESTED), calls=[None, 2])
  def testWithinAFunction(self, name, calls):
    dataset = Dataset.range(_EPISODES).map(_NESTED[name], calls)
    with self.assertRunsByColumn(_EPISODES * 30):
      self.assertEquivalent(lambda: dataset)

  def testStepsOfAnEarlierMap(self):
    episodes = Dataset.range(_EPISODES).map(lambda n: (n, _steps(n)))
    dataset = episodes.filter(
        lambda n, steps: steps.reduce(0, lambda count, _: count + 1) % 3 > 0
    ).map(lambda n, steps: (n, steps.batch(99).get_single_element()))
    with self.assertRunsByColumn(_EPISODES * 40):
      self.assertEquivalent(lambda: dataset)

  def testEffectsWithinAreKept(self):
    def run(finish):
      calls = tf.Variable(0, dtype=tf.int64)
      count = lambda total, x: total + calls.assign_add(1) * x  # noqa: E731
      sums = Dataset.range(9).map(lambda n: Dataset.range(n).reduce(n, count))
      rows = base.unoptimized(sums.map(base.increment).take(5))
      return iterations.record(finish(rows)), calls.numpy()

    self.assertSameOutcome(run)

  @parameterized.parameters(False, True)
  def testWholePipeline(self, in_graph):
    weights = tf.constant(np.linspace(0, 1, 9, dtype=np.float32))

    def add(state, x):
      return state[0] + 1, state[1] + weights * tf.cast(x, tf.float32)

    def run(finish):
      dataset = finish(Dataset.range(3000).map(base.increment))
      reduce = lambda: dataset.reduce((0, weights), add)  # noqa: E731
      return outcomes.plain((tf.function(reduce) if in_graph else reduce)())

    self.assertSameOutcome(run)

  def testSlowFunction(self):
    def square(state, _):
      return tf.tanh(state @ state)

    start = tf.random.stateless_normal([300, 300], [1, 2])
    dataset = Dataset.range(9).map(base.increment)
    self.assertSameOutcome(
        lambda finish: outcomes.plain(finish(dataset).reduce(start, square))
    )

  def testErrorOfTheFunction(self):
    check = base.failing_at(70)
    dataset = vectorize(Dataset.range(99).map(base.increment))
    with self.assertEngineRuns(70):
      with self.assertRaisesRegex(tf.errors.InvalidArgumentError, r"\[70\]"):
        dataset.reduce(np.int64(0), lambda total, x: total + check(x))

  @parameterized.named_parameters(
      ("Plain", {}),
      ("FailingKey", {"key": lambda x: base.failing_at(5, 600)(x) % 7}),
      ("FailingRow", {"check": base.failing_at(3, 4, 999)}),
      ("FailingEnd", {"finish": base.failing_at(145)}),
  )
  def testGroupByReducer(self, functions):
    dataset = Dataset.range(1000).apply(_mean(**functions))
    with self.assertEngineRuns(1000):
      self.assertEquivalent(lambda: dataset)
    self.assertResumesEvery(2, dataset)


if __name__ == "__main__":
  tf.test.main()
