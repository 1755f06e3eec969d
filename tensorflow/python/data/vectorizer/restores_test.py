# SPDX-License-Identifier: Apache-2.0
"""Tests a restore that is refused, and one in a graph whose switch differs."""

import os

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import switches
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
v1 = tf.compat.v1

_CANCELLED = outcomes.Error("CancelledError")


def _shuffled():
  return Dataset.range(40).shuffle(40, seed=1)


class RefusedTest(base.VectorizeTestBase):

  def _refuse(self, iterator, saved_under):
    """Offers `iterator` the checkpoint of another pipeline."""
    with switches.set_to(saved_under):
      other = iter(Dataset.range(9).skip(1).map(tf.abs).take(4))
      next(other)
    with self.assertRaises(tf.errors.NotFoundError):
      iterator._restore_from_tensors(other._serialize_to_tensors())

  @parameterized.product(saved_under=["0", "1"], switch=["0", "1"])
  def testKeepsThePlace(self, saved_under, switch):
    def build():
      return base.unoptimized(_shuffled().batch(4))

    with switches.set_to(switch):
      iterator = iter(build())
      first = iterations.record(iterator, 3)
      self._refuse(iterator, saved_under)
    iterations.assert_same(
        iterations.record(build()), first + iterations.record(iterator)
    )

  @parameterized.product(
      saved_under=["0", "1"],
      switch=["0", "1"],
      finish=[
          lambda d: base.unoptimized(d.map(tf.abs)),
          lambda d: base.unoptimized(d.map(tf.abs, 2).prefetch(2)),
          lambda d: base.symbolic(d.map(tf.abs).batch(4)),
      ],
  )
  def testUsesUpOneEpochAsOnStock(self, saved_under, switch, finish):
    """Stock makes a new iterator to restore, and cancels the old one."""
    written = finish(_shuffled())
    epochs = [iterations.record(written) for _ in range(3)]
    dataset = finish(_shuffled())
    with switches.set_to(switch):
      with self.assertEngineRuns(40 * int(switch)):
        iterator = iter(dataset)
        rows = iterations.record(iterator, 3)
        self._refuse(iterator, saved_under)
        rows += iterations.record(iterator, 40)
        iterations.assert_same(epochs[2], iterations.record(dataset))
    if _CANCELLED in rows:
      rows = rows[: rows.index(_CANCELLED)]
    iterations.assert_same(epochs[0][: len(rows)], rows)


def _initializable(dataset, session):
  iterator = v1.data.make_initializable_iterator(dataset)
  session.run(iterator.initializer)
  return iterator


def _reinitializable(dataset, session):
  iterator = v1.data.Iterator.from_structure(tf.int64, [None])
  session.run(iterator.make_initializer(dataset))
  return iterator


def _one_shot(dataset, _):
  return v1.data.make_one_shot_iterator(dataset)


class GraphTest(base.VectorizeTestBase):

  def _run_sessions(self, build, start, values):
    """Resumes a job under each value of the switch, for two batches."""
    prefix, batches = os.path.join(self.create_tempdir(), "job"), []
    for value in values:
      with switches.set_to(value), tf.Graph().as_default():
        with v1.Session() as session:
          iterator = start(build(v1.data.Dataset.range(40)), session)
          saver = v1.train.Saver(
              [tf.data.experimental.make_saveable_from_iterator(iterator)]
          )
          batch = iterator.get_next()
          if batches:
            saver.restore(session, prefix)
          batches += [session.run(batch).tolist() for _ in range(2)]
          saver.save(session, prefix, write_meta_graph=False)
    return batches

  @parameterized.product(
      start=[_initializable, _reinitializable, _one_shot],
      build=[
          lambda d: d.shuffle(40, 1).map(tf.square).batch(4),
          lambda d: d.map(tf.square, 2).batch(4).prefetch(2),
          lambda d: base.symbolic(d.map(tf.square).batch(4)),
      ],
  )
  def testSessions(self, start, build):
    expected = self._run_sessions(build, start, "000")
    with self.assertEngineRuns(24):
      self.assertEqual(self._run_sessions(build, start, "100"), expected)

  def testRestoreInsideAFunction(self):
    def build():
      return _shuffled().map(tf.square).batch(4)

    @tf.function
    def third_batch(state):
      iterator = iter(build())
      restored = iterator._restore_from_tensors(state)
      with tf.control_dependencies(restored):
        return next(iterator)

    with switches.set_to("1"), self.assertEngineRuns():
      iterator = iter(build())
      iterations.record(iterator, 2)
    self.assertEqual(
        outcomes.plain(third_batch(iterator._serialize_to_tensors())),
        iterations.record(build())[2],
    )


if __name__ == "__main__":
  tf.test.main()
