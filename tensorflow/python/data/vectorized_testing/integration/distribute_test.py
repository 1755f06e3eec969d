# SPDX-License-Identifier: Apache-2.0
"""Runs each feature under tf.distribute, in one process and in two."""

import json
import os
import tempfile
import unittest

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import indexed_files
from tensorflow.python.data.vectorized_testing.helpers import jobs
from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorized_testing.helpers import switches

_SIZES = [11, 13, 0, 6, 9]
_POLICIES = ["AUTO", "FILE", "DATA"]
_WORKERS = []
_STRATEGY = None


def _join_cluster(ports, index):
  global _STRATEGY
  os.environ["TF_CONFIG"] = json.dumps({
      "cluster": {"worker": [f"localhost:{port}" for port in ports]},
      "task": {"type": "worker", "index": index},
  })
  _STRATEGY = tf.distribute.MultiWorkerMirroredStrategy()


def _call_workers(function, *args):
  for worker in _WORKERS:
    worker.submit(function, *args)
  return [worker.result() for worker in _WORKERS]


def setUpModule():
  global _STRATEGY
  for _ in range(2):
    _WORKERS.append(processes.fork())
    unittest.addModuleCleanup(_WORKERS[-1].kill)
  ports = processes.free_ports(2)
  for index, worker in enumerate(_WORKERS):
    worker.submit(_join_cluster, ports, index)
  for worker in _WORKERS:
    worker.result()
  (cpu,) = tf.config.list_physical_devices("CPU")
  tf.config.set_logical_device_configuration(
      cpu, [tf.config.LogicalDeviceConfiguration()] * 2
  )
  _STRATEGY = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def _replicas(name, files, policy, switch=""):
  """Returns the batches of each replica of this process."""
  options = tf.data.Options()
  options.experimental_distribute.auto_shard_policy = (
      tf.data.experimental.AutoShardPolicy[policy]
  )
  with switches.set_to(switch), row_counts.counting() as counts:
    dataset = jobs.pipeline(name, files).with_options(options)
    steps = [
        jobs.lists(_STRATEGY.experimental_local_results(step))
        for step in _STRATEGY.experimental_distribute_dataset(dataset)
    ]
  if switch or name == "vectorize":
    assert counts.rows, "Expected the engine to run."
  return [list(batches) for batches in zip(*steps)]


def _indexed_rows(paths, policy, switch):
  """Returns the numbers that this worker reads of shuffled, indexed files."""
  options = tf.data.Options()
  options.experimental_distribute.auto_shard_policy = (
      tf.data.experimental.AutoShardPolicy[policy]
  )
  with switches.set_to(switch), row_counts.counting() as counts:
    dataset = indexed_files.dataset(paths).shuffle(100, 1)
    dataset = dataset.map(lambda text: tf.strings.to_number(text, tf.int64))
    dataset = dataset.batch(8).with_options(options)
    steps = list(_STRATEGY.experimental_distribute_dataset(dataset))
  assert bool(counts.rows) == bool(switch), "Expected the switch to decide."
  return jobs.rows(jobs.lists(step.values[0] for step in steps))


def _on_workers(*args):
  return [replica for (replica,) in _call_workers(_replicas, *args)]


class DistributeTest(tf.test.TestCase, parameterized.TestCase):

  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    directory = tempfile.TemporaryDirectory()
    cls.addClassCleanup(directory.cleanup)
    cls.files = jobs.write_files(directory.name, _SIZES)

  def assertSplitsEachBatch(self, name, replicas):
    for batches in replicas:
      self.assertLessEqual(max(map(len, batches)), jobs.BATCH_SIZE // 2)
    self.assertEqual(
        jobs.rows(first + second for first, second in zip(*replicas)),
        jobs.rows(jobs.expected(name, _SIZES)),
    )

  @parameterized.product(name=jobs.NAMES, policy=_POLICIES)
  def testMirrored(self, name, policy):
    self.assertSplitsEachBatch(name, _replicas(name, self.files, policy))

  @parameterized.product(name=jobs.NAMES, policy=_POLICIES)
  def testMultiWorker(self, name, policy):
    replicas = _on_workers(name, self.files, policy)
    if policy == "DATA":
      self.assertSplitsEachBatch(name, replicas)
      return
    for shard, batches in enumerate(replicas):
      self.assertEqual(max(map(len, batches)), jobs.BATCH_SIZE // 2)
      self.assertEqual(
          jobs.rows(batches), jobs.expected_of_shard(name, _SIZES, shard)
      )

  @parameterized.product(run=[_replicas, _on_workers], policy=_POLICIES)
  def testVectorizingChangesNoReplicasBatches(self, run, policy):
    expected = run("as_written", self.files, policy)
    self.assertEqual(run("vectorize", self.files, policy), expected)
    self.assertEqual(run("as_written", self.files, policy, "1"), expected)

  @parameterized.parameters(_POLICIES)
  def testIndexedFiles(self, policy):
    files = indexed_files.numbered(*_SIZES)
    paths = indexed_files.write(self.create_tempdir(), *files)
    shares = _call_workers(_indexed_rows, paths, policy, "")
    self.assertEqual(_call_workers(_indexed_rows, paths, policy, "1"), shares)
    self.assertCountEqual(shares[0] + shares[1], range(sum(_SIZES)))
    if policy != "DATA":
      self.assertCountEqual(shares[1], map(int, files[1] + files[3]))

  def testPaddedBatchesKeepStaticShapesAndTheirMask(self):
    dataset = tf.data.Dataset.range(5).batch(3)
    dataset = dataset.rebatch(4, batch_mode="pad", with_mask=True)
    distributed = _STRATEGY.experimental_distribute_dataset(dataset)
    for spec in tf.nest.flatten(distributed.element_spec):
      self.assertEqual(spec._value_specs[0].shape, [2])
    *_, (batch, mask) = distributed
    self.assertEqual(jobs.lists(batch.values), [[4, 0], [0, 0]])
    self.assertEqual(jobs.lists(mask.values), [[True, False], [False, False]])

  def testComponentsOfDifferentLengthsInFunction(self):
    @tf.function
    def of_second_replica():
      dataset = tf.data.Dataset.from_tensors(([1, 2], [1, 2, 3, 4]))
      step = next(iter(_STRATEGY.experimental_distribute_dataset(dataset)))
      return _STRATEGY.experimental_local_results(step)[1]

    self.assertEqual(jobs.lists(of_second_replica()), [[2], [3, 4]])


if __name__ == "__main__":
  tf.test.main()
