# SPDX-License-Identifier: Apache-2.0
"""Tests that `TF_DATA_VECTORIZE` shows in nothing that is stored or hashed."""

import os
import pathlib

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.experimental.ops import global_shuffle_op
from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import switches
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
v1 = tf.compat.v1

_SIZE = 100
_TOTAL = sum(range(1, _SIZE + 1))


def _numbers(source=Dataset):
  return source.range(_SIZE).map(base.increment)


def _total(dataset):
  return dataset.reduce(tf.constant(0, tf.int64), tf.add)


class SwitchTraceTest(base.VectorizeTestBase):

  def setUp(self):
    super().setUp()
    self.enter_context(switches.set_to("1"))
    self.directory = pathlib.Path(self.create_tempdir())

  def assertNoTrace(self, serialized):
    self.assertNotRegex(serialized, b"V1000|Vectorize")

  @parameterized.parameters("when saving", "before", "and run before")
  def testSavedModel(self, traced):
    module = tf.Module()
    module.dataset = _numbers()
    module.captured = tf.function(lambda: _total(module.dataset), [])
    module.made = tf.function(lambda: _total(_numbers()), [])
    module.first = tf.function(
        lambda: next(iter(_numbers().skip(_SIZE - 1))) * 0 + _TOTAL, []
    )
    names = "captured", "made", "first"
    signatures = {name: getattr(module, name) for name in names}
    if traced != "when saving":
      signatures = {n: f.get_concrete_function() for n, f in signatures.items()}
    if traced == "and run before":
      for function in signatures.values():
        with self.assertEngineRuns():
          self.assertEqual(function(), _TOTAL)
    tf.saved_model.save(module, self.directory, signatures)
    self.assertNoTrace((self.directory / "saved_model.pb").read_bytes())
    loaded = tf.saved_model.load(self.directory)
    for name in names:
      with self.assertEngineRuns():
        self.assertEqual(getattr(loaded, name)(), _TOTAL)

  @parameterized.parameters(False, True)
  def testGraphAndSavedModelOfTensorFlow1(self, one_shot):
    with tf.Graph().as_default() as graph, v1.Session() as session:
      dataset = _numbers(v1.data.Dataset).batch(_SIZE)
      with self.assertEngineRuns(_SIZE):
        if one_shot:
          iterator = v1.data.make_one_shot_iterator(dataset)
        else:
          iterator = v1.data.make_initializable_iterator(dataset)
          session.run(iterator.initializer)
        self.assertEqual(session.run(iterator.get_next()).sum(), _TOTAL)
      builder = v1.saved_model.Builder(str(self.directory))
      builder.add_meta_graph_and_variables(session, ["serve"])
      builder.save()
    self.assertNoTrace(graph.as_graph_def().SerializeToString())
    self.assertNoTrace((self.directory / "saved_model.pb").read_bytes())

  def testSeedsOfAGraph(self):
    def draw(value):
      with switches.set_to(value), tf.Graph().as_default() as graph:
        graph.seed = 1
        iterator = v1.data.make_initializable_iterator(_numbers())
        with v1.Session() as session:
          session.run(iterator.initializer)
          return session.run([iterator.get_next(), tf.random.uniform([])])

    with self.assertEngineRuns():
      self.assertEqual(draw("1"), draw("0"))

  @parameterized.named_parameters(
      ("Eager", lambda d, path: d.snapshot(path)),
      ("Argument", lambda d, path: tf.function(lambda d: d.snapshot(path))(d)),
      ("Closure", lambda d, path: tf.function(lambda: d.snapshot(path))()),
      ("Returned", lambda d, path: tf.function(lambda d: d)(d).snapshot(path)),
  )
  def testFingerprintOfASnapshot(self, snapshot):
    for value in "0", "1":
      with switches.set_to(value):
        dataset = _numbers()
        self.assertEqual(_total(dataset), _TOTAL)
        self.assertEqual(_total(snapshot(dataset, str(self.directory))), _TOTAL)
    self.assertLen(os.listdir(self.directory), 1)

  def testGraphOfADatasetThatHasRun(self):
    dataset = _numbers()
    fingerprint = dataset.fingerprint()
    with self.assertEngineRuns(2 * _SIZE):
      self.assertEqual(tf.function(_total)(dataset), _total(dataset))
    self.assertEqual(dataset.fingerprint(), fingerprint)
    for each in dataset, tf.function(lambda d: d.take(3))(dataset):
      self.assertNoTrace(each._as_serialized_graph().numpy())

  @parameterized.named_parameters(
      # Stock fuses these with the stage before, which changes the elements.
      ("ShuffleThenRepeat", lambda d: d.shuffle(9, seed=1),
       lambda d: d.repeat(3).map(tf.square)),
      ("MapThenBatch", lambda d: d.map(base.failing_at(5)),
       lambda d: d.batch(4).ignore_errors().unbatch()),
      ("GlobalShuffle", lambda d: d,
       lambda d: global_shuffle_op._global_shuffle(d, 1).map(tf.square)),
  )  # fmt: skip
  def testElementsOfAnArgument(self, outside, inside):
    def run(value):
      function = tf.function(lambda d: next(iter(inside(d).batch(999))))
      with switches.set_to(value):
        return iterations.record([function(outside(_numbers()))])

    with self.assertEngineRuns():
      iterations.assert_same(run("0"), run("1"))


if __name__ == "__main__":
  tf.test.main()
