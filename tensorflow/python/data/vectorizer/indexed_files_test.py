# SPDX-License-Identifier: Apache-2.0
"""Tests `vectorize` on indexed TFRecord files, against files with no index."""

import os
import random

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import checkpoint_entries
from tensorflow.python.data.vectorized_testing.helpers import indexed_files
from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import mock_storage
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorizer import vectorize_test_base as base

vectorize = tf.data.experimental.vectorize


def _numbers(elements):
  return [int(record.numpy()) for record in elements]


class IndexedFilesTest(base.VectorizeTestBase):

  def write(self, *files):
    return indexed_files.write(self.create_tempdir(), *files)

  def save(self, iterator):
    prefix = os.path.join(self.create_tempdir(), "checkpoint")
    return tf.train.Checkpoint(iterator=iterator).write(prefix)

  def assertShufflesNumbers(self, iterator):
    entries = "\n".join(checkpoint_entries.of_file(self.save(iterator)))
    self.assertIn("operator=ShuffledRecords", entries)

  def testStocksOrderEpochAfterEpoch(self):
    for seed in range(30):
      rng = random.Random(seed)
      paths = self.write(*indexed_files.drawn(rng))
      size = rng.choice([1, 2, 30, 10**4, tf.data.UNKNOWN_CARDINALITY])
      again, epochs = rng.random() < 0.7, rng.choice([1, 1, 3, None])
      batch = rng.choice([1, 7, 500])

      def build(records):
        records = records.shuffle(size, seed, again)
        if epochs != 1:
          records = records.repeat(epochs).take(900)
        return records.batch(batch)

      written = build(tf.data.TFRecordDataset(paths))
      dataset = vectorize(build(indexed_files.dataset(paths)))
      for _ in range(2):
        iterations.assert_same(*map(iterations.record, (written, dataset)))
      self.assertShufflesNumbers(iter(dataset))

  @parameterized.product(size=[0, 20, 10**4], symbolic=[False, True])
  def testResumes(self, size, symbolic):
    paths = self.write(*indexed_files.numbered(300, 0, 411))
    dataset = indexed_files.dataset(paths)
    if size:
      dataset = dataset.shuffle(size, 1, reshuffle_each_iteration=False)
    dataset = dataset.repeat(2).map(base.number).batch(10)
    self.assertResumesEvery(17, base.symbolic(dataset) if symbolic else dataset)

  @parameterized.product(size=[50, 200], symbolic=[False, True])
  def testCheckpointHoldsNoRecords(self, size, symbolic):
    def build(*counts):
      paths = self.write(*indexed_files.numbered(*counts, size=20_000))
      dataset = indexed_files.dataset(paths).shuffle(size, 1).map(base.number)
      return vectorize(base.symbolic(dataset) if symbolic else dataset)

    iterator = iter(build(200))
    with self.assertEngineRuns(30):
      iterations.record(iterator, 30)
    path = self.save(iterator)
    self.assertLess(os.path.getsize(f"{path}.data-00000-of-00001"), 10_000)
    with self.assertRaisesRegex(tf.errors.OpError, "200 records.*have 199"):
      tf.train.Checkpoint(iterator=iter(build(199))).read(path)

  def remote(self, count, record_bytes, size, latency_ms):
    """Returns a shuffle of a file in the mock store, and stock's order."""
    (path,) = self.write(*indexed_files.numbered(count, size=record_bytes))
    url = mock_storage.url(path, latency_ms=latency_ms)
    dataset = vectorize(indexed_files.dataset([url]).shuffle(size, 1))
    mock_storage.take_counts()
    return dataset, _numbers(tf.data.Dataset.range(count).shuffle(size, 1))

  def testReadsOnlyWhatIsDrawn(self):
    dataset, order = self.remote(2000, 1000, 2000, latency_ms=0)
    self.assertEqual(_numbers(dataset.take(8)), order[:8])
    self.assertLess(mock_storage.take_counts().bytes, 100 * 1016)

  def testSkipAndShardStillSeek(self):
    (path,) = self.write(*indexed_files.numbered(100, size=50_000))
    dataset = indexed_files.dataset([mock_storage.url(path)])
    for part in dataset.skip(99), dataset.shard(100, 99):
      mock_storage.take_counts()
      with self.assertEngineRuns(1):
        self.assertEqual(_numbers(vectorize(part.map(base.number))), [99])
      self.assertEqual(mock_storage.take_counts().bytes, 50_016)

  def testLargeRecordsOnSlowStorageAreReadManyAtOnce(self):
    dataset, order = self.remote(100, 200_000, 100, latency_ms=10)
    self.assertEqual(_numbers(dataset), order)
    self.assertGreaterEqual(mock_storage.take_counts().most_reads_at_once, 8)

  @parameterized.parameters(100, 5000)
  def testSmallRecordsOnSlowStorageAreReadInOrder(self, size):
    dataset, order = self.remote(5000, 100, size, latency_ms=3)
    self.assertEqual(_numbers(dataset), order)
    self.assertLess(mock_storage.take_counts().reads, 200)

  @parameterized.parameters(10, 100)
  def testDamagedRecordIsAnErrorWhereItIsDrawn(self, size):
    (path,) = self.write(*indexed_files.numbered(100, size=2))
    dataset = indexed_files.dataset([path]).shuffle(size, 1, False)
    expected = iterations.record(dataset)
    order = _numbers(dataset)
    indexed_files.flip_bit(path, 18 * order[40] + 12)
    damaged = [*expected[:40], outcomes.Error("DataLossError"), *expected[41:]]
    # Stock's `prefetch` keeps the errors that it meets.
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    dataset = vectorize(dataset.with_options(options))
    iterations.assert_same(damaged, iterations.record(dataset))
    # One that was only read ahead leaves no trace.
    iterator = iter(dataset)
    iterations.record(iterator, 35)
    self.assertShufflesNumbers(iterator)
    indexed_files.flip_bit(path, 18 * order[40] + 12)
    iterations.assert_same(expected[35:], iterations.record(iterator))

  def testErrorsInOrderAndReadersInFunctions(self):
    paths = self.write(*indexed_files.numbered(300, 0, 200, size=3))
    indexed_files.flip_bit(paths[0], 19 * 77 + 12)

    def read(path):
      return tf.data.TFRecordDataset(path, index_files=path + ".idx")

    names = tf.data.Dataset.from_tensor_slices([*paths, "absent"])
    for records in (
        indexed_files.dataset(paths),
        indexed_files.dataset(paths).skip(70).shard(7, 0),
        names.flat_map(read),
        names.interleave(read, 2, 3, 2),
    ):
      recorded = self.assertEquivalent(lambda: records.map(base.number))
      self.assertIn(outcomes.Error("DataLossError"), recorded)

  def testBatchTakesBlocks(self):
    paths = self.write(*indexed_files.numbered(300, 0, 200))
    iterator = iter(vectorize(indexed_files.dataset(paths).batch(64)))
    entries = "\n".join(checkpoint_entries.of_file(self.save(iterator)))
    self.assertIn("operator=BlockBatch", entries)
    iterations.assert_same(
        iterations.record(tf.data.TFRecordDataset(paths).batch(64)),
        iterations.record(iterator),
    )

  def testReport(self):
    paths = self.write(*indexed_files.numbered(500))
    dataset = indexed_files.dataset(paths).shuffle(500).map(base.number)
    report = tf.data.experimental.explain_vectorization(dataset, measure=500)
    self.assertEqual(
        [(s.name, s.status.value, s.rows) for s in report.stages],
        [
            ("tf_record", "gives blocks", 500),
            ("shuffle", "passes through", 500),
            ("map", base.VECTORIZED, 500),
        ],
    )


if __name__ == "__main__":
  tf.test.main()
