# SPDX-License-Identifier: Apache-2.0
"""Tests for checkpoints of vectorized pipelines."""

import itertools
import os

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.kernel_tests import checkpoint_test_base
from tensorflow.python.data.kernel_tests import test_base
from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorized_testing.helpers import switches
from tensorflow.python.data.vectorizer import vectorize_test_base as base
from tensorflow.python.framework import combinations

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize


def _odd_squares(dataset):
  return dataset.filter(lambda x: tf.equal(x % 2, 1)).map(tf.square)


def _batches(size=3000):
  return _odd_squares(Dataset.range(size)).batch(100)


class HarnessTest(
    checkpoint_test_base.CheckpointTestBase, parameterized.TestCase
):

  @combinations.generate(
      combinations.times(
          test_base.v2_only_combinations(),
          checkpoint_test_base.default_test_combinations(),
      )
  )
  def test(self, verify_fn):
    with row_counts.counting() as counts:
      verify_fn(self, lambda: vectorize(_batches(1300)), num_outputs=7)
    self.assertGreater(counts.rows, 0)


class PositionTest(base.VectorizeTestBase):
  """Goes through files. `operators_test.py` has the cases of each operator."""

  @parameterized.product(
      symbolic=[False, True],
      build=[
          lambda: Dataset.zip(
              Dataset.range(3000).map(base.increment), Dataset.range(3000)
          ).batch(3),
          lambda: Dataset.range(3000).map(base.failing_at(33, 901)).batch(4),
          lambda: Dataset.range(3000).map(tf.square, 2).batch(4).prefetch(3),
      ],
  )
  def testResumesAgainAndAgain(self, symbolic, build):
    """Goes far enough for large blocks to be in flight."""
    dataset = base.symbolic(build()) if symbolic else build()
    expected, actual = iterations.record(dataset), []
    with self.assertRunsByColumn(3000):
      iterator = iter(vectorize(dataset))
      # As on stock, a symbolic checkpoint does not move on with a failed call.
      for count in 2, 1, 0, 8, 217, 1, 300, 10_000:
        actual += iterations.record(iterator, count)
        iterator = self.resumed(iterator, vectorize(dataset))
    iterations.assert_same(expected, actual)
    self.assertEmpty(list(iterator))

  @parameterized.parameters(
      (lambda rows, f: rows.flat_map(f),),
      (lambda rows, f: rows.interleave(f, 3, 2),),
      (lambda rows, f: rows.interleave(f, 3, 2, num_parallel_calls=2),),
  )
  def testSymbolicCheckpointHoldsNoLargeElement(self, nest):
    def build():
      order = Dataset.from_tensor_slices(np.arange(9)).shuffle(9, seed=1)
      rows = order.repeat(3).map(lambda x: tf.fill([50_000], x))
      return base.symbolic(nest(rows, lambda x: Dataset.range(x[0] + 3)))

    expected, actual = iterations.record(build()), []
    with self.assertEngineRuns(27):
      iterator = iter(vectorize(build()))
      while more := iterations.record(iterator, 17):
        actual += more
        state = tf.raw_ops.SerializeIterator(
            resource_handle=iterator._iterator_resource
        )
        self.assertLess(len(tf.io.serialize_tensor(state).numpy()), 20_000)
        iterator = self.resumed(iterator, vectorize(build()))
    iterations.assert_same(expected, actual)

  @parameterized.product(symbolic=[False, True], count=[0, 1, 30])
  def testResumesALaterEpochOfTwoShuffles(self, symbolic, count):
    """The second shuffle opens the first only when it is read."""

    def build():
      rows = Dataset.range(100).map(base.increment)
      rows = base.unoptimized(rows.shuffle(5, seed=3).shuffle(7, seed=4))
      return base.symbolic(rows) if symbolic else rows

    written, dataset = build(), vectorize(build())
    iterations.assert_same(*map(iterations.record, (written, dataset)))
    with self.assertEngineRuns():
      iterator = iter(dataset)
      actual = iterations.record(iterator, count)
      actual += iterations.record(self.resumed(iterator, vectorize(build())))
    iterations.assert_same(iterations.record(written), actual)

  def testResumesSymbolicallyAtTheEnd(self):
    """Stock cannot resume a `cache` so, but need not once it has ended."""
    rows = Dataset.range(3).map(base.increment).cache().batch(7, True)
    dataset = base.symbolic(base.unoptimized(rows.map(base.increment)))
    with self.assertEngineRuns():
      iterator = iter(vectorize(dataset))
      self.assertEmpty(list(iterator))
    self.assertEmpty(list(self.resumed(iterator, vectorize(dataset))))

  def testRestoresIntoAnIteratorThatHasRun(self):
    with self.assertEngineRuns():
      iterator = iter(vectorize(_batches()))
      iterations.record(iterator, 3)
      state = iterator._serialize_to_tensors()
      expected = iterations.record(iterator, 9)
      iterator._restore_from_tensors(state)
      iterations.assert_same(expected, iterations.record(iterator, 9))

  @parameterized.parameters("FAIL", "IGNORE")
  def testVariablesFollowThePolicyForExternalState(self, policy):
    def run(finish):
      calls = tf.Variable(0)
      dataset = base.with_options(
          Dataset.range(40).map(lambda x: (x, calls.assign_add(1))),
          experimental_external_state_policy=(
              tf.data.experimental.ExternalStatePolicy[policy]
          ),
      )
      iterator = iter(finish(base.unoptimized(dataset)))
      first = iterations.record(iterator, 20)
      try:
        iterator._restore_from_tensors(iterator._serialize_to_tensors())
      except tf.errors.FailedPreconditionError:
        first.append("refused")
      return first + iterations.record(iterator)

    self.assertSameOutcome(run)

  @parameterized.parameters(False, True)
  def testExternalStateIsNoObstacleAtTheEnd(self, synchronous):
    def run(finish):
      rows = Dataset.range(40).map(
          lambda x: (x, tf.random.uniform([], seed=1)), synchronous=synchronous
      )
      rows = rows.map(lambda x, noise: (x + 1, noise))
      dataset = finish(base.unoptimized(rows.padded_batch(7)))
      iterator, fresh = iter(dataset), iter(dataset)
      seen = iterations.record(iterator)
      # A `tf.train.Checkpoint` would first save `fresh`, which is refused.
      fresh._restore_from_tensors(iterator._serialize_to_tensors())
      return seen + iterations.record(fresh)

    self.assertSameOutcome(run)


def _thrice(make):
  thrice = Dataset.range(3).map(base.increment).flat_map(lambda _: make())
  return thrice.map(tf.identity)


def _captured_thrice(rows):
  return _thrice(lambda: rows)


class EpochSeedsTest(base.VectorizeTestBase):
  """A symbolic checkpoint reads rows again, also across an epoch's start."""

  _ROWS = 40

  def _rows(self):
    return Dataset.range(self._ROWS).map(base.increment)

  @parameterized.product(symbolic=[False, True], count=[1, 3, 45])
  def testAnotherIteratorDrawsMeanwhile(self, symbolic, count):
    def run(finish):
      rows = self._rows().shuffle(5, seed=3).shuffle(1, seed=3).repeat(2)
      rows = base.unoptimized(rows)
      dataset = finish(base.symbolic(rows) if symbolic else rows)
      first, other = iter(dataset), iter(dataset)
      seen = iterations.record(other, 1) + iterations.record(first, count)
      first = self.resumed(first, dataset)
      return seen + iterations.record(first) + iterations.record(dataset)

    self.assertSameOutcome(run)

  def testLaterEpochsFollowThoseOfOtherIterators(self):
    def run(finish):
      rows = base.unoptimized(self._rows().shuffle(50, seed=3))
      dataset = finish(base.symbolic(rows))
      first = iter(dataset)
      seen = iterations.record(first, 3) + iterations.record(dataset)
      seen += iterations.record(first, 1)
      seen += iterations.record(self.resumed(first, dataset))
      return seen + iterations.record(dataset)

    self.assertSameOutcome(run)

  def testCacheThatIsYetToOpenKeepsItsOrder(self):
    def run(finish):
      def build():
        rows = self._rows().shuffle(30, seed=3).cache().batch(5)
        return finish(base.unoptimized(rows.shuffle(4, seed=3)))

      dataset = build()
      seen = iterations.record(dataset)
      return seen + iterations.record(self.resumed(iter(dataset), build()))

    self.assertSameOutcome(run)

  @parameterized.parameters(1, 7, 41)
  def testBranchesShareAShuffle(self, step):
    def build():
      epochs = self._rows().shuffle(30, seed=1).map(base.increment).repeat(4)
      pairs = Dataset.zip(epochs, epochs.skip(3))
      return base.symbolic(base.unoptimized(pairs))

    expected, actual = iterations.record(build()), []
    with self.assertEngineRuns():
      iterator = iter(vectorize(build()))
      while more := iterations.record(iterator, step):
        actual += more
        iterator = self.resumed(iterator, vectorize(build()))
    iterations.assert_same(expected, actual)

  @parameterized.product(
      step=[1, 7, 41],
      epochs=[
          lambda rows: rows.shuffle(30).repeat(3),
          lambda rows: rows.shuffle(30).map(tf.identity).repeat(3),
          lambda rows: rows.shuffle(30).shuffle(3).batch(8).repeat(3).unbatch(),
          lambda rows: base.as_written(rows.shuffle(30)).repeat(3).map(tf.abs),
          lambda rows: _thrice(lambda: Dataset.range(1, 41).shuffle(30)),
          lambda rows: _captured_thrice(rows.shuffle(30)),
      ],
  )
  def testEpochsWithoutASeedStayWhole(self, step, epochs):
    """Each copy of the pipeline has other seeds, as in a new process."""

    def build():
      return vectorize(base.symbolic(epochs(self._rows())))

    seen = []
    with self.assertEngineRuns():
      iterator = iter(build())
      while more := [int(x) for x in itertools.islice(iterator, step)]:
        seen += more
        iterator = self.resumed(iterator, build())
    self.assertAllEqual(
        np.sort(np.reshape(seen, [3, -1])), [range(1, self._ROWS + 1)] * 3
    )

  def testCheckpointDoesNotGrowWithEpochs(self):
    rows = self._rows().shuffle(30).map(base.increment).repeat()
    sizes = []
    with self.assertEngineRuns():
      iterator = iter(vectorize(base.symbolic(rows.batch(self._ROWS))))
      for count in 100, 3000:
        iterations.record(iterator, count)
        state = tf.raw_ops.SerializeIterator(
            resource_handle=iterator._iterator_resource
        )
        sizes.append(len(tf.io.serialize_tensor(state).numpy()))
    self.assertLess(sizes[1], 2 * sizes[0])


class SwitchChangeTest(base.VectorizeTestBase):

  def _resume(self, saved_under, restored_under):
    """Returns the last ten of 15 batches, resuming after the fifth."""
    with switches.set_to(saved_under):
      iterator = iter(_batches())
      iterations.record(iterator, 5)
      prefix = os.path.join(self.create_tempdir(), "checkpoint")
      path = tf.train.Checkpoint(iterator=iterator).save(prefix)
    with switches.set_to(restored_under):
      iterator = iter(_batches())
      tf.train.Checkpoint(iterator=iterator).restore(path).assert_consumed()
      return np.hstack(list(iterator))

  @parameterized.parameters(("0", "1"), ("1", "1"), ("1", "0"))
  def testResumes(self, saved_under, restored_under):
    # Stock's checkpoints resume as written.
    with self.assertEngineRuns(3000 if saved_under == "1" else 0):
      rest = self._resume(saved_under, restored_under)
    self.assertAllEqual(rest, np.arange(1001, 3000, 2) ** 2)

  @parameterized.parameters(False, True)
  def testShufflesGoOnWithTheSwitchOff(self, symbolic):
    def build():
      dataset = Dataset.range(50).shuffle(20, seed=1).map(tf.square).batch(4)
      return base.symbolic(dataset) if symbolic else dataset

    written, dataset = build(), build()
    expected = [iterations.record(written) for _ in range(2)]
    with self.assertEngineRuns():
      iterator = vectorize(build()).as_numpy_iterator()
      next(iterator)
      state = iterator.save()
    for _ in range(2):  # The second time, it is one that was restored so.
      iterator = dataset.as_numpy_iterator()
      iterator.restore(state)
      state = iterator.save()
    self.assertEqual(iterations.record(iterator._iterator), expected[0][1:])
    self.assertEqual(iterations.record(dataset), expected[1])

  def testAnotherPipelinesIsStillRefused(self):
    state = iter(Dataset.range(9).skip(1))._serialize_to_tensors()
    with self.assertRaisesRegex(tf.errors.NotFoundError, "restore"):
      iter(_batches())._restore_from_tensors(state)


if __name__ == "__main__":
  tf.test.main()
