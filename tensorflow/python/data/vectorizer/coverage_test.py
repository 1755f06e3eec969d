# SPDX-License-Identifier: Apache-2.0
"""Tests for the pipelines and functions that `vectorize` covers."""

import collections
import gc
import pathlib
from unittest import mock
import weakref

from absl.testing import parameterized
import keras
import numpy as np
import tensorflow as tf

from tensorflow.python.data.experimental.ops import global_shuffle_op
from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorizer import block_function
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize
Pair = collections.namedtuple("Pair", "second first")


def _doubles(size=600):
  return Dataset.range(size).map(lambda x: x * 2)


class InterfaceTest(base.VectorizeTestBase):

  def testApply(self):
    with iterations.marked_blocks():
      dataset = _doubles().apply(vectorize)
    self.assertRanOnBlocks(dataset, range(0, 1200, 2))

  def testTwiceIsOnce(self):
    once = vectorize(_doubles())
    self.assertIs(vectorize(once), once)
    exact = vectorize(_doubles(), exact=True)
    self.assertIs(vectorize(exact), exact)

  def testExactOverInexact(self):
    dataset = Dataset.range(99, output_type=tf.float32).map(tf.math.log1p)
    again = vectorize(vectorize(dataset), exact=True)
    self.assertEqual(base.statuses(again), [base.NOT])

  def testStagesAfterAVectorizedPipeline(self):
    self.assertEquivalent(
        lambda: vectorize(_doubles()).map(lambda x: x + 1).batch(7),
        [base.VECTORIZED] * 2,
    )

  def testNotADataset(self):
    for function in vectorize, tf.data.experimental.explain_vectorization:
      with self.assertRaisesRegex(TypeError, "tf.data.Dataset`, got list"):
        function([1, 2])

  def testPythonIsCalledOnce(self):
    calls = []
    dataset = Dataset.range(9).map(lambda x: calls.append(x) or x + 1)
    self.assertLen(list(vectorize(dataset)), 9)
    self.assertLen(calls, 1)

  def testConvertsOnceForAllEpochs(self):
    dataset = _doubles(9)
    convert = mock.Mock(wraps=block_function.convert)
    self.enter_context(mock.patch.object(block_function, "convert", convert))
    variants = [vectorize(dataset)._variant_tensor for _ in range(2)]
    self.assertIs(*variants)
    self.assertLen(list(vectorize(dataset.take(3))), 3)
    convert.assert_called_once()

  def testCachesKeepNoDatasetAlive(self):
    self.addCleanup(gc.enable)
    gc.disable()
    dataset = _doubles(9).batch(2)
    self.assertLen(list(vectorize(dataset)), 5)
    reference = weakref.ref(dataset)
    del dataset
    self.assertIsNone(reference())

  def testIteratorOutlivesThePipeline(self):
    iterator = iter(vectorize(_doubles().filter(lambda x: x % 4 == 0)))
    gc.collect()
    self.assertAllEqual(list(iterator), range(0, 1200, 4))

  def testInsideAFunction(self):
    @tf.function
    def doubles(size, factor):
      dataset = Dataset.range(size).map(lambda x: x * factor).batch(size)
      return next(iter(vectorize(dataset, strict=True)))

    with iterations.marked_blocks():
      for size, factor in (500, 2), (700, 3):
        values = doubles(*tf.constant([size, factor], tf.int64))
        self.assertRanOnBlocks([values], np.arange(size) * factor)

  def testInASession(self):
    with tf.Graph().as_default(), iterations.marked_blocks():
      table = base.static_table(600)
      dataset = tf.compat.v1.data.Dataset.range(600).map(table.lookup)
      dataset = vectorize(dataset.batch(600), strict=True)
      iterator = dataset.make_initializable_iterator()
      with tf.compat.v1.Session() as session:
        session.run(tf.compat.v1.tables_initializer())
        session.run(iterator.initializer)
        values = session.run(iterator.get_next())
    self.assertRanOnBlocks([values], np.arange(600) ** 2)


class PipelineTest(base.VectorizeTestBase):

  @parameterized.named_parameters(
      ("Nothing", lambda d: d),
      ("Batch", lambda d: d.batch(32)),
      ("PaddedBatch", lambda d: d.padded_batch(32)),
      ("Cache", lambda d: d.cache()),
      ("Repeat", lambda d: d.repeat(1)),
      ("Prefetch", lambda d: d.prefetch(2)),
      ("Shuffle", lambda d: d.shuffle(1)),
      ("Zip", lambda d: Dataset.zip(Dataset.range(999), d).flat_map(
          lambda _, x: Dataset.from_tensors(x))),
      ("Concatenate", lambda d: d.take(300).concatenate(d.skip(300))),
      ("Unknown", lambda d: d.scan(0, lambda state, x: (state, x))),
  )  # fmt: skip
  def testRunsOnBlocksBefore(self, finish):
    dataset = Dataset.range(1200).filter(lambda x: x % 2 == 0).ignore_errors()
    dataset = dataset.map(lambda x: x + 1, num_parallel_calls=2)
    with iterations.marked_blocks():
      dataset = vectorize(finish(dataset), strict=True)
    self.assertRanOnBlocks(dataset, range(1, 1200, 2))

  @parameterized.named_parameters(
      ("Batches", lambda d: d.batch(2).unbatch()),
      ("Rebatch", lambda d: d.batch(2).rebatch(3).unbatch()),
      ("RowFilter", lambda d: d.batch(2).filter(lambda x: x >= 0).unbatch()),
      ("RaggedBatch", lambda d: d.ragged_batch(2).unbatch()),
      ("FlatMap", lambda d: d.flat_map(Dataset.from_tensors)),
      ("Interleave", lambda d: d.interleave(Dataset.from_tensors, 2, 1, 2)),
      ("Cache", lambda d: d.cache().prefetch(1).shard(1, 0).repeat(1)),
      ("TakeWhile", lambda d: d.take_while(lambda x: x >= 0)),
      ("Window", lambda d: d.window(3).flat_map(lambda window: window)),
      ("Chosen", lambda d: Dataset.sample_from_datasets([d], seed=1)),
      ("Options", lambda d: d.with_options(tf.data.Options())),
  )
  def testRunsOnBlocksAfter(self, start):
    dataset = start(Dataset.range(600)).map(lambda x: x * 2)
    with iterations.marked_blocks():
      dataset = vectorize(dataset, strict=True)
    self.assertRanOnBlocks(dataset, range(0, 1200, 2))

  @parameterized.named_parameters(
      ("Window", lambda d: d.window(4).flat_map(lambda w: w.batch(4))),
      ("MappedWindow", lambda d: d.window(4).map(lambda w: w.batch(4))
       .flat_map(lambda w: w)),
      ("TakeWhile", lambda d: d.take_while(lambda x: x < 77)),
      ("Buckets", lambda d: d.group_by_window(
          lambda x: x % 3, lambda _, w: w.batch(4), 4)),
      ("Sampled", lambda d: Dataset.sample_from_datasets([d, d], seed=1)),
      ("GlobalShuffle", lambda d: global_shuffle_op._global_shuffle(d, 1)),
      ("Enumerate", lambda d: d.enumerate().map(lambda i, x: i - x)),
  )  # fmt: skip
  def testPassesThrough(self, middle):
    self.assertEquivalent(lambda: middle(_doubles(100)).map(lambda x: x + 1))

  def testBatchedByHand(self):
    path = pathlib.Path(self.create_tempfile(content="ab\n" * 70).full_path)
    self.assertEquivalent(
        lambda: tf.data.TextLineDataset(path).batch(16).map(tf.strings.upper),
        [base.VECTORIZED],
    )


class FunctionTest(base.VectorizeTestBase):

  def assertMapsAlike(self, function, status, source=None, **options):
    source = Dataset.range(70) if source is None else source
    return self.assertEquivalent(
        lambda: source.map(function).batch(16), [status], **options
    )

  def testNestedStructures(self):
    source = Dataset.range(70).map(lambda x: (x, {"p": Pair(x + 1, [x, 2])}))
    self.assertEquivalent(
        lambda: source.map(lambda x, d: {"z": d, "a": (x, 7, "s", None)}),
        [base.VECTORIZED] * 2,
    )

  def testCapturedTensors(self):
    weights = tf.reshape(tf.range(2100), [70, 30])
    self.assertMapsAlike(lambda x: (weights[x], weights), base.VECTORIZED)

  def testStaticTables(self):
    table = base.static_table()
    vocabulary = tf.lookup.StaticVocabularyTable(table._initializer, 3)
    lookup = tf.function(vocabulary.lookup)
    self.assertMapsAlike(
        lambda x: (table.lookup(x), table.size(), lookup(x)), base.VECTORIZED
    )

  def testTableOfASavedModel(self):
    module = tf.Module()
    module.table = base.static_table()
    signature = [tf.TensorSpec([], tf.int64)]
    module.lookup = tf.function(module.table.lookup, input_signature=signature)
    path = self.create_tempdir().full_path
    tf.saved_model.save(module, path)
    loaded = tf.saved_model.load(path)
    self.assertMapsAlike(loaded.lookup, base.VECTORIZED)

  def testCond(self):
    def collatz(x):
      return tf.cond(x % 2 == 0, lambda: x // 2, lambda: 3 * x + 1)

    self.assertMapsAlike(collatz, base.VECTORIZED)

  def testKerasLayers(self):
    words = keras.layers.StringLookup(vocabulary=["1", "5", "9"])
    buckets = keras.layers.Discretization([0.5, 20.0])
    scale = keras.layers.Normalization(axis=None, mean=3.0, variance=4.0)
    hashing = keras.layers.Hashing(11)

    def prepare(x):
      text, number = tf.as_string([x]), tf.cast([x], tf.float32)
      return words(text), hashing(text), buckets(number), scale(number)

    prepare(tf.constant(0, tf.int64))  # Builds the layers.
    self.assertMapsAlike(prepare, base.VECTORIZED, tolerance=1e-6)

  def testJpegsKeepTheirDecodingPerRow(self):
    rng = np.random.default_rng(0)
    jpegs = [
        tf.io.encode_jpeg(rng.integers(256, size=(8 + i, 9, 3), dtype=np.uint8))
        for i in range(20)
    ]

    @tf.function
    def load(jpeg):
      return tf.image.resize(tf.io.decode_jpeg(jpeg, 3), [4, 4]) / 255.0

    source = Dataset.from_tensor_slices(jpegs)
    self.assertMapsAlike(load, base.PARTLY, source, tolerance=1e-6)

  def testVariableLengthsInside(self):
    def function(x):
      return tf.reduce_sum(tf.range(x % 5)) * 3 + x

    self.assertMapsAlike(function, base.PARTLY)
    with iterations.marked_blocks():
      dataset = vectorize(Dataset.range(600).map(function))
    self.assertRanOnBlocks(
        dataset, [sum(range(x % 5)) * 3 + x for x in range(600)]
    )

  def testVariableLengthResults(self):
    self.assertEquivalent(
        lambda: Dataset.range(99).map(tf.range).padded_batch(8), [base.NOT]
    )

  def testRaggedAndSparseResults(self):
    self.assertMapsAlike(lambda x: tf.ragged.range([x % 3, 2]), base.NOT)
    self.assertMapsAlike(lambda x: tf.sparse.from_dense([x % 3, 2]), base.NOT)

  def testFailedConversionRunsPerRow(self):
    self.enter_context(
        mock.patch.object(
            block_function.conversion, "convert_function", side_effect=KeyError
        )
    )
    self.assertMapsAlike(lambda x: x + 1, base.NOT)


if __name__ == "__main__":
  tf.test.main()
