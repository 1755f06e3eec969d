# SPDX-License-Identifier: Apache-2.0
"""Tests for the modes of `tf.data.Dataset.rebatch`, and for its sizes."""

import random

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.experimental.ops import iterator_model_ops
from tensorflow.python.data.kernel_tests import checkpoint_test_base
from tensorflow.python.data.kernel_tests import test_base
from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.data.vectorized_testing.helpers import docstrings
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import random_batches
from tensorflow.python.framework import combinations

Dataset = tf.data.Dataset
Invalid = tf.errors.InvalidArgumentError
in_every_mode = combinations.generate(test_base.default_test_combinations())

_MODES = ("keep", "drop", "pad")
_BAD_SIZES = [-1, 0, [2, -1], [], [0, 0]]


def _of_shapes(*shapes):
  """Returns batches of ones, whose rank is not known statically."""
  return Dataset.from_generator(
      lambda: map(np.ones, shapes), output_signature=tf.TensorSpec(None)
  )


def _padded(value, rows):
  """Adds zeros or empty rows to a dense, ragged or sparse batch."""
  if isinstance(value, tf.SparseTensor):
    shape = [rows, *value.dense_shape[1:].numpy()]
    return tf.SparseTensor(value.indices, value.values, shape)
  missing = rows - value.shape[0]
  if isinstance(value, tf.RaggedTensor):
    lengths = tf.pad(value.row_lengths(), [[0, missing]])
    return tf.RaggedTensor.from_row_lengths(value.values, lengths)
  zeros = tf.zeros([missing, *value.shape[1:]], value.dtype)
  return tf.concat([value, zeros], 0)


class AdjustBatchTest(test_base.DatasetTestBase, parameterized.TestCase):

  def testDocstring(self):
    self.assertEqual(docstrings.failures(Dataset.rebatch), "")

  @in_every_mode
  def testModes(self):
    for mode, rows, last in (
        ("keep", None, [[6]]),
        ("drop", 3, []),
        ("pad", 3, [[6, 0, 0]]),
    ):
      dataset = dataset_ops.Dataset.range(7).batch(2)
      dataset = dataset.rebatch(3, name="named", batch_mode=mode)
      self.assertIsInstance(dataset, dataset_ops.Dataset)
      self.assertEqual(dataset.element_spec, tf.TensorSpec([rows], tf.int64))
      self.assertDatasetProduces(dataset, [[0, 1, 2], [3, 4, 5], *last])

  @in_every_mode
  def testMaskAndSerialization(self):
    dataset = dataset_ops.Dataset.from_tensors(([1, 2, 3], ["a", "b", "c"]))
    dataset = dataset.rebatch(
        2, batch_mode="pad", padding_values=(-1, "?"), with_mask=True
    )
    self.assertEqual(dataset.element_spec[1], tf.TensorSpec([2], tf.bool))
    for version in (dataset, self.graphRoundTrip(dataset)):
      self.assertDatasetProduces(
          version,
          [
              (([1, 2], [b"a", b"b"]), [True, True]),
              (([3, -1], [b"c", b"?"]), [True, False]),
          ],
      )

  @parameterized.parameters(
      (None, 0, 0.0, 0),
      (7, 7, 7.0, 7),
      ({"a": np.int32(-1), "b": (0.5, None)}, -1, 0.5, 0),
      ({"a": tf.constant(4, tf.int64).numpy(), "b": 2}, 4, 2.0, 2),
  )
  def testPaddingValues(self, padding_values, a, b, c):
    element = {"a": np.int64([1]), "b": ([[1.0, 1.0]], np.uint8([1]))}
    dataset = Dataset.from_tensors(element).rebatch(
        2, batch_mode="pad", padding_values=padding_values
    )
    (batch,) = dataset
    self.assertAllEqual(batch["a"], [1, a])
    self.assertAllEqual(batch["b"][0], [[1, 1], [b, b]])
    self.assertAllEqual(batch["b"][1], [1, c])

  def testPaddingValueLeavesRaggedRowsEmpty(self):
    element = (tf.constant([1]), tf.ragged.constant([["a"]]), None)
    ((dense, ragged, _),) = Dataset.from_tensors(element).rebatch(
        2, batch_mode="pad", padding_values=tf.constant(9)
    )
    self.assertAllEqual(dense, [1, 9])
    self.assertAllEqual(ragged, [[b"a"], []])

  def testRowsOfRaggedTensor(self):
    rows = Dataset.from_tensor_slices(tf.ragged.constant([[1, 2, 3], [], [4]]))
    self.assertDatasetProduces(
        rows.rebatch(3, batch_mode="pad", padding_values=-1),
        [[1, 2, 3], [4, -1, -1]],
    )

  def testSparseRowsOfDifferentWidths(self):
    dataset = Dataset.range(1, 6).map(
        lambda n: tf.sparse.from_dense(tf.fill([2, n % 3 + 1], n))
    )
    self.assertEqual(
        outcomes.of_dataset(dataset.rebatch(3, batch_mode="keep")),
        outcomes.of_dataset(dataset.unbatch().batch(3)),
    )

  @parameterized.parameters(
      ({"batch_mode": "fill"}, ValueError, "fill"),
      ({"batch_mode": True}, ValueError, "batch_mode"),
      ({"batch_mode": ""}, ValueError, "batch_mode"),
      ({"batch_mode": "keep", "drop_remainder": True}, ValueError, "contra"),
      ({"batch_mode": "pad", "drop_remainder": True}, ValueError, "contra"),
      ({"batch_mode": "drop", "padding_values": 0}, ValueError, "pad"),
      ({"padding_values": 0}, ValueError, "pad"),
      ({"batch_mode": "keep", "with_mask": True}, ValueError, "with_mask"),
      ({"batch_mode": "pad", "padding_values": [1, 2]}, ValueError, "scalars"),
      ({"batch_mode": "pad", "padding_values": (1, 2)}, TypeError, "structure"),
      ({"batch_mode": "pad", "padding_values": "a"}, TypeError, "uint8"),
      ({"batch_mode": "pad", "padding_values": 0.5}, TypeError, "uint8"),
      ({"batch_mode": "pad", "padding_values": -1}, TypeError, "uint8"),
  )
  def testInvalidArguments(self, arguments, error, pattern):
    with self.assertRaisesRegex(error, pattern):
      Dataset.from_tensors(np.uint8([1])).rebatch(2, **arguments)

  def testDropRemainderAgreesWithDrop(self):
    dataset = Dataset.range(3).batch(3).rebatch(2, True, batch_mode="drop")
    self.assertDatasetProduces(dataset, [[0, 1]])

  def testInputMustBeBatches(self):
    with self.assertRaisesRegex(ValueError, "Call `batch` first"):
      Dataset.range(3).rebatch(2, batch_mode="keep")
    optionals = Dataset.range(3).map(tf.experimental.Optional.from_value)
    with self.assertRaisesRegex(TypeError, "has no rows"):
      optionals.rebatch(2, batch_mode="keep")
    with self.assertRaisesRegex(Invalid, "scalar"):
      list(_of_shapes([]).rebatch(2, batch_mode="keep"))

  def testUnknownRankAndEmptyBatches(self):
    dataset = _of_shapes([0], [1, 2], [0, 5], [2, 2], [0, 2])
    self.assertDatasetProduces(
        dataset.rebatch(2, batch_mode="pad"),
        [[[1, 1], [1, 1]], [[1, 1], [0, 0]]],
    )

  def testRowsOfDifferentShapes(self):
    dataset = _of_shapes([1, 2, 3], [1, 3, 2])
    with self.assertRaisesRegex(Invalid, r"(?s)2, ?3\].*3, ?2\]"):
      list(dataset.rebatch(2, batch_mode="keep"))
    # As with `unbatch().batch(1)`, rows in different batches may differ.
    self.assertDatasetProduces(
        dataset.rebatch(1, batch_mode="keep"),
        [np.ones([1, 2, 3]), np.ones([1, 3, 2])],
    )

  def testComponentsOfDifferentLengths(self):
    dataset = Dataset.zip(_of_shapes([41]), _of_shapes([37]))
    with self.assertRaisesRegex(Invalid, r"(?s)41.*37|37.*41"):
      list(dataset.rebatch(2, batch_mode="keep"))

  @parameterized.parameters("keep", "drop")
  def testErrorOfInputIsAsInUnbatchAndBatch(self, mode):
    def checked(x):
      tf.debugging.assert_none_equal(x[0], tf.constant(4, tf.int64))
      return x

    dataset = Dataset.range(15).batch(4).map(checked)
    expected = outcomes.of_dataset(dataset.unbatch().batch(3, mode == "drop"))
    self.assertIn(outcomes.Error(Invalid.__name__), expected)
    actual = outcomes.of_dataset(dataset.rebatch(3, batch_mode=mode))
    self.assertEqual(actual, expected)

  def testReportsToTheAutotuner(self):
    iterator = iter(Dataset.range(40).batch(4).rebatch(6, batch_mode="keep"))
    next(iterator)
    nodes = iterator_model_ops.get_model_proto(iterator).nodes.values()
    (node,) = [node for node in nodes if node.name == "AdjustBatch"]
    self.assertGreaterEqual(node.num_elements, 1)
    self.assertLen(node.inputs, 1)

  def testAlignedSlicesAreNotCopied(self):
    batch = tf.random.stateless_uniform([64, 16], [1, 2])
    parts = list(Dataset.from_tensors(batch).rebatch(16, batch_mode="keep"))
    self.assertLen(parts, 4)
    for part in parts:
      self.assertTrue(np.shares_memory(part._numpy(), batch._numpy()))

  @parameterized.named_parameters(
      ("Batch", lambda: Dataset.range(10).batch(4)),
      ("DropRemainder", lambda: Dataset.range(10).batch(4, True)),
      ("Empty", lambda: Dataset.range(0).batch(4)),
      ("Static", lambda: Dataset.from_tensors([1] * 5).repeat(2).map(abs)),
      ("Repeat", lambda: Dataset.range(10).batch(4).repeat(2).prefetch(1)),
      ("Shuffle", lambda: Dataset.range(10).batch(4).cache().shuffle(2)),
      ("Parallel", lambda: Dataset.range(10).batch(4, num_parallel_calls=2)),
      ("Padded", lambda: Dataset.range(10).padded_batch(4)),
      ("Ragged", lambda: Dataset.range(10).map(tf.range).ragged_batch(4)),
      ("Twice", lambda: Dataset.range(9).batch(4).rebatch(5, batch_mode="pad")),
  )
  def testCardinality(self, build):
    for mode in _MODES:
      for sizes in (3, [3, 1], [2, 0], [0, 5]):
        dataset = build().rebatch(sizes, batch_mode=mode)
        self.assertEqual(
            dataset.cardinality().numpy(),
            sum(1 for _ in dataset),
            (mode, sizes),
        )

  def testCardinalityThatIsNoNumber(self):
    def cardinality(dataset):
      return dataset.rebatch(3, batch_mode="pad").cardinality().numpy()

    batches = Dataset.range(10).batch(4)
    for endless in (batches.repeat(), Dataset.range(10).repeat().batch(4)):
      self.assertEqual(cardinality(endless), tf.data.INFINITE_CARDINALITY)
    for unknown in (
        batches.filter(lambda x: x > 2),
        batches.map(lambda x: x[1:]),
    ):
      self.assertEqual(cardinality(unknown), tf.data.UNKNOWN_CARDINALITY)

  def testEqualsUnbatchAndBatch(self):
    rng = random.Random(0)
    for case in range(40):
      dataset, size = random_batches.generate(rng), rng.choice([1, 2, 5, 16])
      kept = list(dataset.unbatch().batch(size))
      expected = {
          "keep": kept,
          "drop": [batch for batch in kept if len(batch["ids"]) == size],
          "pad": [
              (
                  {key: _padded(value, size) for key, value in batch.items()},
                  tf.range(size) < len(batch["ids"]),
              )
              for batch in kept
          ],
      }
      for mode in _MODES:
        actual = dataset.rebatch(size, batch_mode=mode, with_mask=mode == "pad")
        self.assertEqual(
            outcomes.of_dataset(actual),
            outcomes.plain(expected[mode]),
            (case, mode, dataset),
        )

  def testCyclesThroughSizesAsStockOpDoes(self):
    rng = random.Random(1)
    for _ in range(25):
      dataset = Dataset.range(rng.randrange(14)).batch(rng.randint(1, 5))
      sizes = [rng.randint(1, 4)] + [rng.randrange(4) for _ in range(2)]
      rng.shuffle(sizes)
      for mode in ("keep", "drop"):
        self.assertEqual(
            outcomes.of_dataset(dataset.rebatch(sizes, batch_mode=mode)),
            outcomes.of_dataset(dataset.rebatch(sizes, mode == "drop")),
            (sizes, mode),
        )

  def testPadsToTheSizeWhoseTurnItIs(self):
    dataset = Dataset.range(1, 6).batch(5).rebatch([1, 3], batch_mode="pad")
    self.assertEqual(dataset.element_spec.shape.as_list(), [None])
    self.assertDatasetProduces(dataset, [[1], [2, 3, 4], [5]])
    dataset = Dataset.range(1, 3).batch(5).rebatch([1, 3], batch_mode="pad")
    self.assertDatasetProduces(dataset, [[1], [2, 0, 0]])


class BatchSizesTest(test_base.DatasetTestBase, parameterized.TestCase):

  @parameterized.product(sizes=[*_BAD_SIZES, [[2]]], mode=[None, "pad"])
  def testKnownSizes(self, sizes, mode):
    with self.assertRaisesRegex(ValueError, "Invalid `batch_size`"):
      Dataset.range(4).batch(2).rebatch(sizes, batch_mode=mode)

  @parameterized.parameters(None, "keep")
  def testSizesKnownAtRunTime(self, mode):
    @tf.function(input_signature=[tf.TensorSpec(None, tf.int64)])
    def first(sizes):
      dataset = Dataset.range(4).batch(2).rebatch(sizes, batch_mode=mode)
      return next(iter(dataset))

    self.assertAllEqual(first(3), [0, 1, 2])
    self.assertAllEqual(first([1, 0]), [0])
    for sizes in _BAD_SIZES:
      with self.assertRaisesRegex(Invalid, "Invalid `batch_size`"):
        first(tf.constant(sizes, tf.int64))

  @combinations.generate(combinations.combine(tf_api_version=1, mode="graph"))
  def testComputedSizesInOneShotIterator(self):
    batches, one = dataset_ops.Dataset.range(3).batch(2), tf.ones([], tf.int64)
    self.assertDatasetProduces(batches.rebatch(one + 2), [[0, 1, 2]])
    with self.assertRaises(Invalid):
      self.getDatasetOutput(batches.rebatch(one - 2))

  def testZeroBesideAPositiveSize(self):
    dataset = Dataset.range(3).batch(3).rebatch([2, 0])
    self.assertDatasetProduces(dataset, [[0, 1], [], [2]])

  def testStockCallBuildsStockOps(self):
    with tf.Graph().as_default() as graph:
      Dataset.range(3).batch(3).rebatch(2, drop_remainder=True)
    self.assertEqual(
        [op.type for op in graph.get_operations() if op.type != "Const"],
        ["RangeDataset", "BatchDatasetV2", "MapDataset", "RebatchDatasetV2"],
    )


class AdjustBatchCheckpointTest(
    checkpoint_test_base.CheckpointTestBase, parameterized.TestCase
):

  def _with_options(self, dataset, symbolic):
    options = tf.data.Options()
    options.experimental_symbolic_checkpoint = symbolic
    return dataset.with_options(options)

  @combinations.generate(
      combinations.times(
          checkpoint_test_base.default_test_combinations(),
          combinations.combine(mode="eager", symbolic=[False, True])
          + combinations.combine(mode="graph", symbolic=False),
      )
  )
  def test(self, verify_fn, symbolic):
    def build():
      dataset = Dataset.range(17).batch(7)
      dataset = dataset.rebatch([3, 2], batch_mode="pad", with_mask=True)
      return self._with_options(dataset, symbolic)

    verify_fn(self, build, num_outputs=7)

  @parameterized.parameters(("keep", True), ("drop", False), ("pad", False))
  def testEveryPositionWithEveryComponent(self, mode, symbolic):
    batches = random_batches.batches(
        [7, 0, 1, 1, 3, 4], list(random_batches.COMPONENTS)
    )
    dataset = self._with_options(batches.rebatch(3, batch_mode=mode), symbolic)
    expected = outcomes.of_dataset(dataset)
    self.assertLen(expected, 5 if mode == "drop" else 6)
    iterator = iter(dataset)
    for position in range(len(expected) + 1):
      path = tf.train.Checkpoint(iterator=iterator).write(self._ckpt_path())
      # Each checkpoint is that of an iterator that was itself restored.
      iterator, rest = iter(dataset), iter(dataset)
      for restored in (iterator, rest):
        tf.train.Checkpoint(iterator=restored).read(path)
      self.assertEqual(outcomes.of_dataset(rest), expected[position:])
      next(iterator, None)


if __name__ == "__main__":
  tf.test.main()
