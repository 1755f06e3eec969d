# SPDX-License-Identifier: Apache-2.0
"""Runs each feature in the tf.data service, whose servers are processes."""

import collections
import itertools
import tempfile
import unittest

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.experimental.ops import data_service_ops
from tensorflow.python.data.vectorized_testing.helpers import indexed_files
from tensorflow.python.data.vectorized_testing.helpers import jobs
from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorized_testing.helpers import service
from tensorflow.python.data.vectorized_testing.helpers import stock

Sharding = tf.data.experimental.service.ShardingPolicy

_SIZES = [61, 0, 43, 90, 17, 52]
_IDLE = []


def setUpModule():
  for _ in range(6):
    _IDLE.append(processes.fork())
    unittest.addModuleCleanup(_IDLE[-1].kill)


def _served(dataset, dispatcher, sharding, job_name=None):
  # Only the private function can ask for new workers more than once a second.
  return dataset.apply(
      data_service_ops._distribute(
          sharding,
          dispatcher,
          job_name=job_name,
          max_outstanding_requests=2,
          task_refresh_interval_hint_ms=20,
          target_workers="ANY",
      )
  )


class ServiceTest(tf.test.TestCase, parameterized.TestCase):

  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    directory = tempfile.TemporaryDirectory()
    cls.addClassCleanup(directory.cleanup)
    cls.files = jobs.write_files(directory.name, _SIZES)
    cls.dispatchers = _IDLE.pop()
    cls.dispatcher, cls.workers, _ = cls._cluster()

  @classmethod
  def _cluster(cls):
    ports = processes.free_ports(2)
    dispatcher = cls.dispatchers.call(service.start_dispatcher, ports)
    workers = [_IDLE.pop() for _ in ports]
    for worker, port in zip(workers, ports):
      worker.call(service.start_worker, dispatcher, port)
    return dispatcher, workers, ports

  def _read(self, name, sharding):
    dataset = jobs.pipeline(name, self.files)
    return jobs.lists(_served(dataset, self.dispatcher, sharding))

  @parameterized.parameters(jobs.NAMES)
  def testEachWorkerGivesAllWithoutSharding(self, name):
    self.assertCountEqual(
        self._read(name, Sharding.OFF), 2 * jobs.expected(name, _SIZES)
    )

  @parameterized.parameters(jobs.NAMES)
  def testShardingByFile(self, name):
    self.assertCountEqual(
        jobs.rows(self._read(name, Sharding.FILE)),
        jobs.rows(jobs.expected_of_shard(name, _SIZES, i) for i in range(2)),
    )

  @parameterized.parameters(jobs.NAMES)
  def testDynamicShardingGivesEachRowOnce(self, name):
    rows = self._real(jobs.rows(self._read(name, Sharding.DYNAMIC)))
    missing = self._all_rows(name, _SIZES) - rows
    self.assertEmpty(rows - self._all_rows(name, _SIZES))
    # Each worker drops a remainder of its own.
    most_missing = 2 * (jobs.BATCH_SIZE - 1) if name == "drop" else 0
    self.assertLessEqual(missing.total(), most_missing)

  def _real(self, rows):
    return collections.Counter(row for row in rows if row != jobs.PADDING)

  def _all_rows(self, name, sizes):
    name = "keep" if name == "drop" else name
    return self._real(jobs.rows(jobs.expected(name, sizes)))

  def testDynamicShardingOfBlockSources(self):
    for source in (
        tf.data.Dataset.range(500),
        tf.data.Dataset.from_tensor_slices(tf.range(500)).shuffle(50),
    ):
      dataset = tf.data.experimental.vectorize(source.map(lambda x: 2 * x))
      served = _served(dataset.batch(64), self.dispatcher, Sharding.DYNAMIC)
      self.assertCountEqual(jobs.rows(jobs.lists(served)), range(0, 1000, 2))

  @parameterized.parameters(Sharding.FILE, Sharding.DATA, Sharding.DYNAMIC)
  def testIndexedFiles(self, sharding):
    # The first file is larger than one split.
    files = indexed_files.numbered(200, 0, 30, 1, size=100_000)
    paths = indexed_files.write(self.create_tempdir(), *files)
    numbers = indexed_files.dataset(paths).shuffle(300, 1, False)
    numbers = numbers.map(lambda text: tf.strings.to_number(text, tf.int64))
    for dataset in numbers, tf.data.experimental.vectorize(numbers):
      served = _served(dataset.batch(16), self.dispatcher, sharding)
      self.assertCountEqual(jobs.rows(jobs.lists(served)), range(231))

  @parameterized.named_parameters(
      ("Directly", lambda d: d.repeat()),
      ("AfterAMap", lambda d: d.map(tf.abs).repeat()),
      ("AfterAStockDataset", lambda d: d.map(tf.abs).unique().repeat()),
      ("InAFunction", lambda d: d.range(1).flat_map(lambda _: d.repeat())),
  )
  def testRepeatPassesOverEpochsThatAnotherConsumerTook(self, repeated):
    def consumer():
      numbers = tf.data.Dataset.range(5)
      served = _served(numbers, self.dispatcher, Sharding.OFF, self.id())
      return repeated(served).map(lambda x: 2 * x).take(25)

    self.assertLen(list(consumer()), 25)
    with row_counts.counting() as counts:
      late = jobs.lists(tf.data.experimental.vectorize(consumer()))
    self.assertLen(late, 25)
    self.assertEqual(set(late), {0, 2, 4, 6, 8})
    self.assertGreaterEqual(counts.rows, 25)

  def testWorkerKilledMidway(self):
    sizes = [150] * 6
    files = jobs.write_files(self.create_tempdir().full_path, sizes)
    dispatcher, workers, ports = self._cluster()
    iterators = {
        name: iter(
            _served(jobs.pipeline(name, files), dispatcher, Sharding.DYNAMIC)
        )
        for name in jobs.NAMES
    }
    batches = {
        name: jobs.lists(itertools.islice(iterator, 12))
        for name, iterator in iterators.items()
    }
    workers[0].kill()
    _IDLE.pop().call(service.start_worker, dispatcher, ports[0])
    for name, iterator in iterators.items():
      rows = self._real(jobs.rows(batches[name] + jobs.lists(iterator)))
      # As on stock, what the dead worker had taken is lost, and no more.
      self.assertEmpty(rows - self._all_rows(name, sizes), name)
      self.assertGreater(rows.total(), 12 * jobs.BATCH_SIZE, name)

  def testWorkerOnStock(self):
    dispatcher = self.dispatchers.call(service.start_dispatcher)

    def read(name):
      dataset = jobs.pipeline(name, self.files)
      return jobs.lists(_served(dataset, dispatcher, Sharding.OFF))

    with processes.start(stock.environment()) as worker:
      worker.call(service.start_worker, dispatcher)
      self.assertEqual(read("as_written"), jobs.expected("as_written", _SIZES))
      for name in ("vectorize", "batched_parse", "row_filter", "pad"):
        with self.assertRaisesRegex(
            tf.errors.NotFoundError, r"Op type not registered '\w+V1000'"
        ):
          read(name)


if __name__ == "__main__":
  tf.test.main()
