# SPDX-License-Identifier: Apache-2.0
"""Tests that `TF_DATA_VECTORIZE` acts wherever a pipeline is consumed."""

import os

from absl.testing import parameterized
import keras
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import switches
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


def _in_a_branch(dataset):
  def branch():
    return dataset.rebatch(_SIZE).get_single_element()

  choose = tf.function(lambda b: tf.cond(b, branch, lambda: _DOUBLES * 0))
  return [choose(tf.constant(True))]


class ValueTest(base.VectorizeTestBase):

  @parameterized.parameters("", "0", None)
  def testOff(self, value):
    with switches.set_to(value or ""), self.assertEngineIsIdle():
      if value is None:
        del os.environ["TF_DATA_VECTORIZE"]
      self.assertAllEqual(np.hstack(list(_doubles())), _DOUBLES)
      self.assertAllEqual(tf.function(_looped)(_doubles()), [_DOUBLES])

  def testOn(self):
    rows = np.random.default_rng(0).random((300, 11), np.float32)
    dataset = Dataset.from_tensor_slices(rows).map(tf.math.log).batch(64)
    expected = iterations.record(dataset)
    with switches.set_to("1"):
      with self.assertRunsByColumn(300):
        iterations.assert_same(expected, iterations.record(dataset))
      with self.assertRunsByColumn(_SIZE):
        self.assertAllEqual(tf.function(_looped)(_doubles()), [_DOUBLES])
    with self.assertEngineIsIdle():
      iterations.assert_same(expected, iterations.record(dataset))

  @parameterized.parameters("true", "2", "exact", " 1")
  def testOtherValues(self, value):
    with switches.set_to(value):
      with self.assertRaisesRegex(ValueError, f"TF_DATA_VECTORIZE.*'{value}'"):
        iter(_doubles())


class ConsumerTest(base.VectorizeTestBase):

  def setUp(self):
    super().setUp()
    self.enter_context(switches.set_to("1"))

  def assertGivesDoubles(self, consume):
    with self.assertRunsByColumn(_SIZE):
      self.assertAllEqual(np.hstack(list(consume())), _DOUBLES)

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
      ("NestedFunction", lambda d: tf.function(tf.function(_looped))(d)),
      ("Branch", _in_a_branch),
      ("IteratorArgument", lambda d: tf.function(_looped)(iter(d))),
      ("IteratorInFunction", lambda d: tf.function(
          lambda: _looped(iter(d)))()),
      ("Returned", lambda _: tf.function(lambda: _doubles())()),
      ("ToDevice", lambda d: d.apply(
          tf.data.experimental.prefetch_to_device("/cpu:1"))),
      ("VectorizedAlready", tf.data.experimental.vectorize),
  )  # fmt: skip
  def testRunsInTheEngine(self, consume):
    self.assertGivesDoubles(lambda: consume(_doubles()))

  def testSave(self):
    path = self.create_tempdir().full_path
    self.assertGivesDoubles(lambda: _doubles().save(path) or Dataset.load(path))

  @parameterized.product(
      kind=["one_shot", "initializable", "reinitializable"], seed=[None, 1]
  )
  def testSession(self, kind, seed):
    v1 = tf.compat.v1

    def consume():
      dataset = _doubles(_SIZE, v1.data.Dataset)
      if kind == "one_shot":
        iterator = v1.data.make_one_shot_iterator(dataset)
      elif kind == "initializable":
        iterator = v1.data.make_initializable_iterator(dataset)
        session.run(iterator.initializer)
      else:
        iterator = v1.data.Iterator.from_structure(tf.int64)
        session.run(iterator.make_initializer(dataset))
      return [session.run(iterator.get_next())]

    with tf.Graph().as_default() as graph, v1.Session() as session:
      graph.seed = seed
      self.assertGivesDoubles(consume)

  def testKerasFit(self):
    class Summing(keras.Model):

      def train_step(self, batch):
        total.assign_add(tf.reduce_sum(batch))
        return {}

    total = tf.Variable(0, dtype=tf.int64)
    model = Summing()
    model.built = True
    model.compile(jit_compile=False)
    with self.assertRunsByColumn(3 * _SIZE):
      model.fit(_doubles(), epochs=3, verbose=0, shuffle=False)
    self.assertEqual(total, 3 * _DOUBLES.sum())

  def testKerasPredictOnAnArray(self):
    model = keras.Sequential([keras.Input([4]), keras.layers.Dense(1)])
    rows = np.random.default_rng(0).random((200, 4), np.float32)
    with switches.set_to("0"):
      expected = model.predict(rows, verbose=0)
    with self.assertEngineRuns():
      self.assertAllEqual(model.predict(rows, verbose=0), expected)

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
      return [p.numpy().tolist() for batch in dataset for p in batch.values]

    with switches.set_to("0"):
      expected = parts()
    with self.assertRunsByColumn(_SIZE):
      self.assertEqual(parts(), expected)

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
    self.assertGivesDoubles(lambda: _doubles().apply(distribute))


if __name__ == "__main__":
  tf.test.main()
