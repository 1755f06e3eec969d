# SPDX-License-Identifier: Apache-2.0
"""Tests writing and using the indexes of TFRecord files."""

import gzip
import itertools
import os
import pathlib
import random
import re
import zlib

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.experimental.ops import global_shuffle_op
from tensorflow.python.data.vectorized_testing.helpers import docstrings
from tensorflow.python.data.vectorized_testing.helpers import indexed_files
from tensorflow.python.data.vectorized_testing.helpers import mock_storage
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.distribute import input_ops

DataLoss = tf.errors.DataLossError
Policy = tf.data.experimental.AutoShardPolicy


def _records(elements):
  return [record.numpy() for record in elements]


def _flat(files):
  return list(itertools.chain(*files))


class IndexTestBase(tf.test.TestCase, parameterized.TestCase):

  def setUp(self):
    super().setUp()
    self.folder = pathlib.Path(self.create_tempdir())
    self.path, self.index = self.folder / "part0", self.folder / "part0.idx"

  def dataset(self, *files, **arguments):
    paths = indexed_files.write(self.folder, *files)
    return indexed_files.dataset(paths, **arguments)

  def assertNamesBoth(self, text, error=DataLoss):
    names = ".*".join(re.escape(str(p)) for p in (self.path, self.index))
    return self.assertRaisesRegex(error, f"{names}.*{text}")


class WritingTest(IndexTestBase):

  @parameterized.parameters(
      tf.io.index_tfrecord,
      tf.io.TFRecordWriter.__init__,
      tf.data.TFRecordDataset.__init__,
  )
  def testDocstring(self, documented):
    self.assertEmpty(docstrings.failures(documented))

  def testBothWaysWriteTheSameLines(self):
    drawn = (indexed_files.drawn(random.Random(seed)) for seed in range(9))
    for records in _flat(drawn):
      expected = indexed_files.index_text(records)
      with tf.io.TFRecordWriter(str(self.path), index_path=self.index) as file:
        file.write_many(records[:3])
        for record in records[3:]:
          file.write(record)
      self.assertEqual(self.index.read_bytes(), expected)
      self.index.write_text("An older index.")
      self.assertLen(records, int(tf.io.index_tfrecord(self.path, self.index)))
      self.assertEqual(self.index.read_bytes(), expected)

  def testFlushCloseAndText(self):
    writer = tf.io.TFRecordWriter(str(self.path), index_path=self.index)
    writer.write("é")
    writer.flush()
    self.assertEqual(self.index.read_text(), "0 18\n")
    with self.assertRaises(TypeError):
      writer.write(5)
    writer.write(bytearray(3))
    writer.close()
    writer.close()
    self.assertEqual(self.index.read_text(), "0 18\n18 19\n")

  def testWriterRefuses(self):
    with self.assertNamesBoth("compressed", ValueError):
      tf.io.TFRecordWriter(str(self.path), "GZIP", index_path=str(self.index))
    with self.assertRaisesRegex(ValueError, "two files"):
      tf.io.TFRecordWriter(str(self.path), index_path=f"{self.folder}/./part0")
    self.assertEmpty(os.listdir(self.folder))

  @parameterized.parameters(
      (gzip.compress, "compressed"),
      (lambda _: zlib.compress(b""), "compressed"),
      (lambda content: content[:-1], "truncated record at 34"),
      (lambda content: content + b"abc", "truncated record at 51"),
      (lambda content: content[:17] + b"x" + content[18:], "corrupted.* 17"),
  )
  def testBadFileGetsNoIndex(self, change, text):
    indexed_files.write(self.folder, [b"a", b"b", b"c"])
    self.index.unlink()
    self.path.write_bytes(change(self.path.read_bytes()))
    with self.assertNamesBoth(text):
      tf.io.index_tfrecord(self.path, self.index)
    self.assertFalse(self.index.exists())

  def testRecordsAreNotOverwritten(self):
    dataset = self.dataset([b"a"])
    with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "written over"):
      tf.io.index_tfrecord(self.path, self.path)
    self.assertEqual(_records(dataset), [b"a"])


class ReadingTest(IndexTestBase):

  def testSameAsAList(self):
    for seed in range(25):
      rng = random.Random(seed)
      files = indexed_files.drawn(rng)
      paths, records = indexed_files.write(self.folder, *files), _flat(files)
      if seed % 5 == 0:
        paths = [mock_storage.url(path, most_bytes=1000) for path in paths]
      size = rng.choice([None, 0, 1, 50, 4096, 2**40])
      dataset = indexed_files.dataset(paths, buffer_size=size)
      self.assertLen(dataset, len(records))
      self.assertEqual(_records(dataset), records)
      skip, shards = rng.randint(0, len(records) + 1), rng.randint(1, 7)
      index = rng.randrange(shards)
      part = dataset.skip(skip).shard(shards, index)
      expected = records[skip:][index::shards]
      self.assertEqual(_records(part), expected)
      for i in rng.sample(range(len(expected)), min(3, len(expected))):
        self.assertEqual(tf.data.experimental.at(part, i).numpy(), expected[i])
      with self.assertRaises(tf.errors.OutOfRangeError):
        tf.data.experimental.at(dataset, len(records))

  def testRecordOfManyMegabytesAndALongIndex(self):
    files = [b"a", os.urandom(5 << 20), b"b"], [b""] * 120_000 + [b"last"]
    dataset = self.dataset(*files)
    self.assertEqual(_records(dataset.take(3)), files[0])
    self.assertEqual(_records(dataset.skip(120_003)), [b"last"])

  def testSkipAndShardSeekAndIndexesAreReadOnce(self):
    (records,) = indexed_files.numbered(100, size=50_000)
    (path,) = indexed_files.write(self.folder, records)
    dataset = indexed_files.dataset([mock_storage.url(path)])
    mock_storage.take_counts()
    for part in dataset.skip(99), dataset.shard(100, 99):
      self.assertEqual(_records(part), records[99:])
      counts = mock_storage.take_counts()
      self.assertEqual((counts.opens, counts.bytes), (1, 50_016))
    self.assertEqual(_records(dataset), records)
    counts = mock_storage.take_counts()
    self.assertEqual(counts.bytes, os.path.getsize(path))
    self.assertLess(counts.reads, 25)

  @parameterized.product(symbolic=[False, True], shuffled=[False, True])
  def testCheckpoints(self, symbolic, shuffled):
    def prepared(dataset):
      if shuffled:
        dataset = global_shuffle_op._global_shuffle(dataset, 5, False)
      options = tf.data.Options()
      options.experimental_symbolic_checkpoint = symbolic
      return dataset.with_options(options)

    files = indexed_files.numbered(4, 0, 5)
    in_memory = tf.data.Dataset.from_tensor_slices(_flat(files))
    expected = _records(prepared(in_memory))
    dataset = prepared(self.dataset(*files))
    iterator, seen = iter(dataset), []
    while more := _records(itertools.islice(iterator, 2)):
      seen += more
      saved = tf.train.Checkpoint(it=iterator).write(str(self.folder / "saved"))
      tf.train.Checkpoint(it=(iterator := iter(dataset))).read(saved)
    self.assertEqual(seen, expected)
    with self.assertRaisesRegex(tf.errors.OpError, "9 records.*have 4"):
      tf.train.Checkpoint(it=iter(prepared(self.dataset(files[0])))).read(saved)

  def testInFunctionsAndStoredGraphs(self):
    files = indexed_files.numbered(3, 3)
    paths = indexed_files.write(self.folder, *files)
    mixed = tf.data.Dataset.from_tensor_slices(paths).interleave(
        lambda path: tf.data.TFRecordDataset(path, index_files=path + ".idx"), 2
    )
    self.assertEqual(_records(mixed), _flat(zip(*files)))
    module = tf.Module()
    module.dataset = indexed_files.dataset(paths)
    module.read = tf.function(
        lambda: module.dataset.batch(9).get_single_element(), input_signature=[]
    )
    tf.saved_model.save(module, str(self.folder / "model"))
    for path in paths:
      os.remove(path)
    loaded = tf.saved_model.load(str(self.folder / "model"))
    self.assertEqual(_records(loaded.read()), _flat(files))

  def testVersion1(self):
    indexed_files.write(self.folder, [b"a"])
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
      dataset = tf.compat.v1.data.TFRecordDataset(
          self.path, index_files=self.index
      )
      first = tf.compat.v1.data.make_one_shot_iterator(dataset).get_next()
      self.assertEqual(session.run(first), b"a")

  def testWithoutIndexesTheGraphIsStocks(self):
    graph = tf.data.TFRecordDataset("name")._as_serialized_graph().numpy()
    self.assertNotIn(b"V1000", graph)

  @parameterized.parameters(Policy.AUTO, Policy.FILE, Policy.DATA)
  def testAutoSharding(self, policy):
    files = indexed_files.numbered(3, 4, 5)
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = policy
    dataset = self.dataset(*files).map(tf.identity).with_options(options)
    for worker in range(2):
      self.assertEqual(
          _records(input_ops.auto_shard_dataset(dataset, 2, worker)),
          _flat(files)[worker::2]
          if policy == Policy.DATA
          else _flat(files[worker::2]),
      )
    if policy != Policy.DATA:
      with self.assertRaisesRegex(tf.errors.OpError, "not enough .* 4 shards"):
        _records(input_ops.auto_shard_dataset(dataset, 4, 0))

  def testBadArguments(self):
    indexed_files.write(self.folder, [b"a"])
    names = tf.data.Dataset.from_tensors(str(self.path))
    for error, text, arguments in (
        (ValueError, "each of the 1 .* got 2", {"index_files": ["a", "b"]}),
        (ValueError, "num_parallel_reads", {"num_parallel_reads": 2}),
        (TypeError, "interleave", {"filenames": names}),
        (TypeError, "index_files.*int32", {"index_files": 3}),
        (tf.errors.InvalidArgumentError, "buffer_size", {"buffer_size": -2}),
        (tf.errors.NotFoundError, "part0.*absent", {"index_files": "absent"}),
        (tf.errors.NotFoundError, r"é.*part0\.idx", {"filenames": "é"}),
        (tf.errors.NotFoundError, r"a\\xff", {"filenames": b"a\xff"}),
    ):
      usual = {"filenames": self.path, "index_files": self.index}
      with self.assertRaisesRegex(error, text):
        tf.data.TFRecordDataset(**usual | arguments)
    with self.assertNamesBoth("compress", tf.errors.InvalidArgumentError):
      indexed_files.dataset([str(self.path)], compression_type="GZIP")


class MisfitTest(IndexTestBase):

  def read(self, index):
    indexed_files.write(self.folder, [b"a", b"bc", b""])
    self.index.write_bytes(index)
    return indexed_files.dataset([str(self.path)])

  @parameterized.parameters(
      b"0 17\r\n17 18\r\n35 16\r\n",
      b"\n0 17\n\n \n17 18\n35 16",
      b"\xef\xbb\xbf0\t17\r 17  18 \r35 16\r\r",
  )
  def testLayoutsThatAreFine(self, index):
    self.assertEqual(_records(self.read(index)), [b"a", b"bc", b""])

  @parameterized.parameters(
      (b"", "covers 0 bytes, but the file has 51"),
      (b"0 17\n17 18\n", "covers 35 bytes"),
      (b"0 17\n17 18\n35 16\n51 16\n", "covers 67 bytes"),
      (b"0 17\n17 18\n35 1", "line 3 has the size 1"),
      (b"0 17\r\n\r\n17", "line 3 is not"),
      (b"0 17\n35 16\n", "line 2 has the offset 35"),
      (b"0 17\n0 17\n17 18\n35 16\n", "line 2 has the offset 0"),
      (b"0 17 1\n", "line 1 is not"),
      (b"0 -17\n", "line 1 is not"),
      (b"0 " + b"9" * 30, "too large"),
      ("0 17\n".encode("utf-16"), "line 1 is not"),
      (b"0 18\n18 17\n35 16\n", "no record of 18 bytes starts at offset 0"),
      (b"0 17\n17 34\n", "no record of 34 bytes starts at offset 17"),
  )
  def testIsRefusedAtOnce(self, index, text):
    with self.assertNamesBoth(text):
      self.read(index)

  def testCompressedFile(self):
    self.dataset([b"a" * 99])
    self.path.write_bytes(gzip.compress(self.path.read_bytes()))
    # The second is what a tool that checks nothing makes of it.
    for index in b"0 115\n", b"0 %d\n" % self.path.stat().st_size:
      self.index.write_bytes(index)
      with self.assertNamesBoth("compressed"):
        indexed_files.dataset([str(self.path)])

  def testOnlyRecordsThatDoNotFitAreErrors(self):
    (records,) = indexed_files.numbered(20, size=2)
    others = [*records[:6], b"a", b"abc", *records[8:]]
    indexed_files.write(self.folder, records)
    self.index.write_bytes(indexed_files.index_text(others))
    indexed_files.flip_bit(str(self.path), 18 * 11 + 12)
    iterator = iter(indexed_files.dataset([str(self.path)]))
    errors = {6: "17 bytes", 7: "19 bytes", 11: "offset 198 is corrupted"}
    for i, record in enumerate(records):
      if i in errors:
        with self.assertNamesBoth(errors[i]):
          next(iterator)
      else:
        self.assertEqual(next(iterator).numpy(), record)
    self.assertEmpty(list(iterator))

  @parameterized.parameters(
      (lambda content: content * 2, "longer"),
      (lambda content: content[:-1], "shorter"),
  )
  def testFileThatChangesLater(self, change, text):
    dataset = self.dataset([b"a", b"b"])
    self.path.write_bytes(change(self.path.read_bytes()))
    first, error = outcomes.of_dataset(dataset)
    self.assertEqual(first.content, [b"a"])
    self.assertRegex(error.message, f"part0,.*part0.idx.*{text}")


if __name__ == "__main__":
  tf.test.main()
