# SPDX-License-Identifier: Apache-2.0
"""Tests `load`, `snapshot` and a `cache` in a file, read in blocks."""

import pathlib
import re

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import checkpoint_entries
from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_ROWS = 500

_ELEMENTS = {
    "Scalars": lambda i: i + 1,
    "Numbers": lambda i: {"id": i, "x": tf.fill([2, 3], tf.cast(i, tf.half))},
    "Uneven": lambda i: (tf.range(i % 7), i % 2 == 0),
    "Many": lambda i: tuple(i + k for k in range(12)),
}
_WITH_OTHERS = {
    **_ELEMENTS,
    "Text": lambda i: (tf.as_string(tf.range(i % 3)), i),
}


def _rows(name="Numbers"):
  return Dataset.range(_ROWS).map(_WITH_OTHERS[name])


def _touched(dataset):
  return dataset.filter(lambda *_: True)


def _damage(path, place):
  content = bytearray(path.read_bytes())
  content[place] ^= 1
  path.write_bytes(content)


def _until_error(dataset):
  rows = []
  try:
    rows.extend(map(str, dataset))
  except tf.errors.OpError as error:
    return rows, type(error)
  return rows, None


class StoredTest(base.VectorizeTestBase):

  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(self.create_tempdir().full_path)
    self.path = str(self.folder / "stored")

  def _saved(self, dataset, shards=1, compression=None, **options):
    def shard(*element):
      return tf.cast(tf.size(tf.nest.flatten(element)[0]), tf.int64) % shards

    dataset.save(self.path, compression, shard)
    return Dataset.load(self.path, compression=compression, **options)

  def _operators(self, dataset):
    iterator = iter(vectorize(dataset))
    next(iterator)
    path = tf.train.Checkpoint(iterator=iterator).write(self.folder / "place")
    entries = "\n".join(checkpoint_entries.of_file(path))
    return re.findall(r"/operator=(\w+)", entries)

  def assertParsesInBlocks(self, dataset):
    """It has no function of its own, so only the reader counts rows."""
    expected = iterations.record(dataset)
    with self.assertEngineRuns(_ROWS):
      iterations.assert_same(expected, iterations.record(vectorize(dataset)))

  @parameterized.product(
      name=list(_WITH_OTHERS), compression=[None, "GZIP", "SNAPPY"]
  )
  def testLoad(self, name, compression):
    self.assertParsesInBlocks(self._saved(_rows(name), 5, compression))

  def testLoadResumes(self):
    self.assertResumesEvery(97, self._saved(_rows("Uneven"), 5))

  def testLoadKeepsToItsRun(self):
    dataset = vectorize(self._saved(_rows("Scalars")))
    first = iterations.record(dataset)
    Dataset.range(3).save(self.path)
    with self.assertEngineRuns(_ROWS):
      self.assertEqual(iterations.record(dataset), first)

  def testOtherReadersAreStocks(self):
    def first_two(shards):
      return shards.take(2).flat_map(lambda x: x)

    loaded = self._saved(_rows("Uneven"), 3, reader_func=first_two)
    self.assertNotIn("Stored", self._operators(_touched(loaded)))
    self.assertEquivalent(lambda: _touched(loaded))

  def testShardOfTwoFiles(self):
    loaded = self._saved(_rows("Scalars"))
    (shard,) = self.folder.rglob("*.snapshot")
    shard.with_name("00000001.snapshot").write_bytes(b"")
    with self.assertEngineIsIdle():
      self.assertEqual(next(iter(vectorize(loaded))), 1)

  def testDamagedShard(self):
    loaded = self._saved(_rows())
    _damage(next(self.folder.rglob("*.snapshot")), 5000)
    rows, error = self.assertSameOutcome(lambda f: _until_error(f(loaded)))
    self.assertEqual(error, tf.errors.DataLossError)
    self.assertNotEmpty(rows)

  @parameterized.parameters("AUTO", "GZIP", None)
  def testSnapshot(self, compression):
    dataset = Dataset.range(_ROWS).snapshot(self.path, compression)
    self.assertEqual(
        sorted(vectorize(dataset).as_numpy_iterator()), list(range(_ROWS))
    )
    self.assertLen(list(self.folder.rglob("snapshot.metadata")), 1)
    self.assertParsesInBlocks(dataset)

  @parameterized.parameters(*_ELEMENTS)
  def testCache(self, name):
    expected = iterations.record(_rows(name))
    cached = _rows(name).cache(self.path)
    with self.assertEngineRuns(_ROWS):
      actual = iterations.record(vectorize(cached.repeat(3)))
    iterations.assert_same(expected * 3, actual)
    iterations.assert_same(expected, iterations.record(cached))
    self.assertIn("CacheFile", self._operators(cached))
    self.assertResumesEvery(97, _touched(cached))

  def testCacheResumesWhileItIsWritten(self):
    dataset = vectorize(_touched(Dataset.range(_ROWS).cache(self.path)))
    iterator = iter(dataset)
    rows = iterations.record(iterator, 100)
    with self.assertEngineRuns():
      rows += iterations.record(self.resumed(iterator, dataset))
    self.assertEqual(rows, iterations.record(Dataset.range(_ROWS)))
    self.assertEqual(rows, iterations.record(dataset))

  def testDamagedCache(self):
    cached = _touched(_rows().cache(self.path))
    iterations.record(cached)
    _damage(next(self.folder.glob("*.data-*")), 3000)
    rows, error = self.assertSameOutcome(lambda f: _until_error(f(cached)))
    self.assertEqual(error, tf.errors.DataLossError)
    self.assertNotEmpty(rows)

  def testCacheOfAnotherPipeline(self):
    iterations.record(_rows("Scalars").cache(self.path))
    floats = Dataset.range(9, output_type=tf.float32).cache(self.path)
    with self.assertRaisesRegex(
        tf.errors.InvalidArgumentError, "float of rank 0, got int64"
    ):
      next(iter(vectorize(floats)))

  def testRestoreNamesFilesThatAreGone(self):
    dataset = vectorize(_rows().cache(self.path))
    iterations.record(dataset)
    iterator = iter(dataset)
    next(iterator)
    next(self.folder.glob("*.index")).unlink()
    with self.assertRaisesRegex(tf.errors.NotFoundError, "no longer complete"):
      self.resumed(iterator, dataset)


if __name__ == "__main__":
  tf.test.main()
