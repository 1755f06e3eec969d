# SPDX-License-Identifier: Apache-2.0
"""Tests for `TF_DATA_VECTORIZE`, wherever a pipeline is consumed."""

import os
import pathlib
from unittest import mock

from absl.testing import parameterized
import keras
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorizer import plan
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
service = tf.data.experimental.service

_SIZE = 600
_DOUBLES = np.arange(_SIZE) * 2


def setUpModule():
  (cpu,) = tf.config.list_physical_devices("CPU")
  halves = [tf.config.LogicalDeviceConfiguration()] * 2
  tf.config.set_logical_device_configuration(cpu, halves)


def _doubles(batch_size=100, source=Dataset):
  return source.range(_SIZE).map(lambda x: x * 2).batch(batch_size)


@tf.autograph.to_graph
def _looped(dataset):
  array = tf.TensorArray(tf.int64, 0, dynamic_size=True)
  for batch in dataset:
    array = array.write(array.size(), batch)
  return [array.concat()]


class ValueTest(base.VectorizeTestBase):

  @parameterized.parameters("", "0")
  def testOff(self, value):
    with base.switch(value), iterations.marked_blocks():
      self.assertAllEqual(np.hstack(list(_doubles())), _DOUBLES)

  def testUnset(self):
    del os.environ["TF_DATA_VECTORIZE"]
    with iterations.marked_blocks():
      self.assertAllEqual(np.hstack(list(_doubles())), _DOUBLES)

  @parameterized.parameters("true", "2", "EXACT", " 1")
  def testOtherValues(self, value):
    with base.switch(value):
      with self.assertRaisesRegex(ValueError, f"TF_DATA_VECTORIZE.*'{value}'"):
        iter(_doubles())

  def testExact(self):
    rows = np.random.default_rng(0).random((300, 11), np.float32)
    dataset = Dataset.from_tensor_slices(rows).map(tf.math.log).batch(64)
    expected = iterations.record(dataset)
    with base.switch("exact"):
      iterations.assert_same(expected, iterations.record(dataset))
    with base.switch("exact"), iterations.marked_blocks():
      self.assertRanOnBlocks(_doubles(), _DOUBLES)


class SwitchedOnTestBase(base.VectorizeTestBase):

  def setUp(self):
    super().setUp()
    self.enter_context(base.switch("1"))
    self.enter_context(iterations.marked_blocks())


class ConsumerTest(SwitchedOnTestBase):

  @parameterized.named_parameters(
      ("Loop", list),
      ("NumPy", lambda d: d.as_numpy_iterator()),
      ("SingleElement", lambda d: [d.rebatch(_SIZE).get_single_element()]),
      ("Reduce", lambda d: [d.reduce(
          np.zeros(0, np.int64), lambda a, b: tf.concat([a, b], 0))]),
      ("Argument", lambda d: tf.function(_looped)(d)),
      ("ArgumentWithMoreStages", lambda d: tf.function(
          lambda d: _looped(d.unbatch().filter(lambda x: x >= 0).batch(9)))(d)),
      ("Closure", lambda d: tf.function(lambda: _looped(d))()),
      ("MadeInFunction", lambda _: tf.function(lambda: _looped(_doubles()))()),
      ("IteratorArgument", lambda d: tf.function(_looped)(iter(d))),
      ("Returned", lambda _: tf.function(lambda: _doubles())()),
      ("ToDevice", lambda d: d.apply(
          tf.data.experimental.prefetch_to_device("/cpu:1"))),
  )  # fmt: skip
  def testRunsOnBlocks(self, consume):
    self.assertRanOnBlocks(consume(_doubles()), _DOUBLES)

  def testSave(self):
    path = self.create_tempdir().full_path
    _doubles().save(path)
    self.assertRanOnBlocks(Dataset.load(path), _DOUBLES)

  @parameterized.parameters("one_shot", "initializable", "reinitializable")
  def testSession(self, kind):
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph, v1.Session() as session:
      graph.seed = None
      dataset = _doubles(_SIZE, v1.data.Dataset)
      if kind == "one_shot":
        iterator = v1.data.make_one_shot_iterator(dataset)
      elif kind == "initializable":
        iterator = v1.data.make_initializable_iterator(dataset)
        session.run(iterator.initializer)
      else:
        iterator = v1.data.Iterator.from_structure(tf.int64)
        session.run(iterator.make_initializer(dataset))
      self.assertRanOnBlocks([session.run(iterator.get_next())], _DOUBLES)

  def testKerasFit(self):
    class Summing(keras.Model):

      def train_step(self, batch):
        total.assign_add(tf.reduce_sum(batch))
        return {}

    total = tf.Variable(0, dtype=tf.int64)
    model = Summing()
    model.built = True
    model.compile(jit_compile=False)
    with mock.patch.object(plan, "make", wraps=plan.make) as make:
      model.fit(_doubles(), epochs=3, verbose=0, shuffle=False)
    make.assert_called_once()
    marks, remainder = divmod(int(total) - 3 * _DOUBLES.sum(), iterations.MARK)
    self.assertEqual(remainder, 0)
    self.assertGreater(marks, 3 * _SIZE // 2)

  @parameterized.parameters(False, True)
  def testMirroredStrategy(self, from_function):
    strategy = tf.distribute.MirroredStrategy(["/cpu:0", "/cpu:1"])

    def parts():
      if from_function:
        dataset = strategy.distribute_datasets_from_function(
            lambda _: _doubles(35)
        )
      else:
        dataset = strategy.experimental_distribute_dataset(_doubles(70))
      return [part for batch in dataset for part in batch.values]

    with base.switch("0"):
      sizes = list(map(len, parts()))
    actual = parts()
    self.assertRanOnBlocks(actual, _DOUBLES)
    self.assertEqual(list(map(len, actual)), sizes)

  @parameterized.product(
      compression=["AUTO", None], mode=["parallel_epochs", "distributed_epoch"]
  )
  def testService(self, compression, mode):
    dispatcher = service.DispatchServer()
    address = dispatcher.target.split("://")[1]
    worker = service.WorkerServer(service.WorkerConfig(address))
    self.addCleanup(dispatcher._stop)
    self.addCleanup(worker._stop)
    distribute = service.distribute(
        mode, dispatcher.target, compression=compression
    )
    self.assertRanOnBlocks(_doubles().apply(distribute), _DOUBLES)


class LeftAsWrittenTest(SwitchedOnTestBase):

  def testIfRewritingFails(self):
    with mock.patch.object(plan, "make", side_effect=KeyError("the cause")):
      with self.assertLogs("tensorflow", "WARNING") as logs:
        self.assertAllEqual(np.hstack(list(_doubles())), _DOUBLES)
    self.assertIn("the cause", logs.output[0])

  def testIfNothingIsGained(self):
    dataset = Dataset.range(9).map(lambda x: tf.random.uniform([])).batch(2)
    self.assertIs(iter(dataset)._dataset, dataset)

  def testInASeededGraph(self):
    with tf.Graph().as_default() as graph:
      graph.seed = 1
      tf.compat.v1.data.make_initializable_iterator(_doubles())
    self.assertNotIn("V1000", str(graph.as_graph_def()))

  def testInASavedModel(self):
    module = tf.Module()
    module.dataset = _doubles()
    module.captured = tf.function(lambda: _looped(module.dataset))
    module.made = tf.function(lambda: _looped(_doubles()))
    for function in module.captured, module.made:
      self.assertRanOnBlocks(function(), _DOUBLES)
    path = pathlib.Path(self.create_tempdir())
    tf.saved_model.save(module, path)
    self.assertNotIn(b"V1000", (path / "saved_model.pb").read_bytes())
    loaded = tf.saved_model.load(path)
    for function in loaded.captured, loaded.made:
      self.assertAllEqual(function(), [_DOUBLES])


if __name__ == "__main__":
  tf.test.main()
