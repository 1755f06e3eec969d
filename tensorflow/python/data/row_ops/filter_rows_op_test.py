# SPDX-License-Identifier: Apache-2.0
"""Tests for `tf.data.Dataset.filter` with a vector predicate."""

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


def _odd(x):
  return tf.equal(x % 2, 1)


def _of_unknown_rank(x):
  return tf.raw_ops.PlaceholderWithDefault(input=x, shape=None)


def _masked(value, mask):
  if isinstance(value, tf.SparseTensor):
    return tf.sparse.from_dense(tf.sparse.to_dense(value)[mask])
  return tf.gather(value, np.flatnonzero(mask))


class Masked(tf.experimental.BatchableExtensionType):
  values: tf.Tensor
  history: tf.RaggedTensor


class FilterRowsTest(test_base.DatasetTestBase, parameterized.TestCase):

  def testDocstring(self):
    self.assertEqual(docstrings.failures(Dataset.filter), "")

  @in_every_mode
  def testKeepsRowsAndSkipsEmptyBatches(self):
    dataset = dataset_ops.Dataset.range(16).batch(4, drop_remainder=True)
    dataset = dataset.filter(lambda x: (x > 7) & (x < 13) | (x < 2), name="f")
    self.assertIsInstance(dataset, dataset_ops.Dataset)
    self.assertEqual(dataset.element_spec, tf.TensorSpec([None], tf.int64))
    self.assertDatasetProduces(dataset, [[0, 1], [8, 9, 10, 11], [12]])
    self.assertEqual(
        self.evaluate(dataset.cardinality()), tf.data.UNKNOWN_CARDINALITY
    )

  @in_every_mode
  def testNestedComponents(self):
    rows = [[1], [], [2, 3], [4]]
    ragged = tf.ragged.constant(rows)
    element = (tf.range(4), {"r": ragged, "s": ragged.to_sparse(), "n": None})
    dataset = dataset_ops.Dataset.from_tensor_slices(element).batch(4)
    dataset = dataset.filter(lambda i, rest: rest["r"].row_lengths() > 0).map(
        lambda i, rest: (i, rest["r"], tf.sparse.to_dense(rest["s"]))
    )
    ((ids, kept, dense),) = self.getDatasetOutput(dataset)
    self.assertAllEqual(ids, [0, 2, 3])
    self.assertAllEqual(kept, [[1], [2, 3], [4]])
    self.assertAllEqual(dense, [[1, 0], [2, 3], [4, 0]])

  @in_every_mode
  def testCapturesTensorsAndTables(self):
    table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 5]), 9
    )
    self.evaluate(tf.compat.v1.tables_initializer())
    least = tf.constant(3)
    dataset = dataset_ops.Dataset.from_tensor_slices(list("abcab")).batch(3)
    self.assertDatasetProduces(
        dataset.filter(lambda x: table.lookup(x) > least),
        [[b"b", b"c"], [b"b"]],
        requires_initialization=True,
    )

  @in_every_mode
  def testSerializes(self):
    least = tf.constant(2, tf.int64)
    dataset = dataset_ops.Dataset.range(6).batch(4).filter(lambda x: x > least)
    self.assertDatasetProduces(self.graphRoundTrip(dataset), [[3], [4, 5]])

  @combinations.generate(combinations.combine(tf_api_version=1, mode="graph"))
  def testLegacyFunction(self):
    dataset = dataset_ops.Dataset.range(6).batch(4)
    self.assertDatasetProduces(
        dataset.filter_with_legacy_function(_odd), [[1, 3], [5]]
    )

  def testOneTraceAndOneCallABatch(self):
    traces, calls = [], tf.Variable(0)

    def predicate(x):
      traces.append(x)
      calls.assign_add(1)
      return _odd(x)

    self.assertLen(list(Dataset.range(100).batch(10).filter(predicate)), 10)
    self.assertEqual((len(traces), calls.numpy()), (1, 10))

  def testNoCopyWhenEveryRowStays(self):
    batch = tf.range(1000)
    (kept,) = Dataset.from_tensors(batch).filter(lambda x: x >= 0)
    self.assertTrue(np.shares_memory(kept._numpy(), batch._numpy()))

  def testReportsToTheAutotuner(self):
    iterator = iter(Dataset.range(40).batch(4).filter(_odd).take(3))
    next(iterator)
    nodes = iterator_model_ops.get_model_proto(iterator).nodes.values()
    (node,) = [node for node in nodes if node.name == "RowFilter"]
    self.assertGreaterEqual(node.num_elements, 1)
    self.assertLen(node.inputs, 1)

  def testOtherPredicatesBuildStockOp(self):
    with tf.Graph().as_default():
      for predicate in (lambda x: x[0] > 1, lambda x: _of_unknown_rank(x > 1)):
        dataset = Dataset.range(4).batch(2).filter(predicate)
        self.assertEqual(dataset._variant_tensor.op.type, "FilterDataset")

  def testAfterBatchedParseNeedsElementShape(self):
    rows = tf.io.serialize_tensor([[1, 2], [4, 3], [5, 6]], batch_dims=1)

    def ascending(**options):
      batches = Dataset.from_tensor_slices(rows).batch(3)
      parsed = batches.map(lambda s: tf.io.parse_tensor(s, tf.int32, **options))
      return parsed.filter(lambda x: x[:, 0] < x[:, 1])

    self.assertDatasetProduces(ascending(element_shape=[2]), [[[1, 2], [5, 6]]])
    with self.assertRaisesRegex(Invalid, "scalar"):
      list(ascending())

  def testComponentOfUnknownRank(self):
    dataset = Dataset.range(4).batch(4).map(lambda x: (x, _of_unknown_rank(x)))
    self.assertDatasetProduces(
        dataset.filter(lambda x, _: _odd(x)), [([1, 3], [1, 3])]
    )

  def testRowsOfRaggedTensorStayRagged(self):
    rows = Dataset.from_tensor_slices(tf.ragged.constant([[1, 2, 3], [2], [5]]))
    self.assertDatasetProduces(
        rows.filter(_odd).batch(2), [tf.ragged.constant([[1, 3], [5]])]
    )

  def testExtensionType(self):
    value = Masked(tf.range(3), tf.ragged.constant([[1], [2, 3], []]))
    dataset = Dataset.from_tensor_slices(value).batch(3)
    (kept,) = dataset.filter(lambda m: m.values > 0)
    self.assertAllEqual(kept.values, [1, 2])
    self.assertAllEqual(kept.history, [[2, 3], []])

  def testBatchOfDatasets(self):
    windows = Dataset.range(6).window(2)
    dataset = Dataset.zip(Dataset.range(3), windows).batch(3)
    kept = dataset.filter(lambda i, _: i > 0).unbatch()
    self.assertDatasetProduces(kept.flat_map(lambda _, w: w), [2, 3, 4, 5])

  @parameterized.named_parameters(
      ("Integers", [1, 2], lambda x: x, "tf.bool"),
      ("Matrix", [[1, 2]], lambda x: x > 0, "tf.bool"),
      ("Scalar", ([1, 2], 3), lambda x, _: x > 0, "component 1 is a scalar"),
      ("Mask", [1, 2, 3], lambda x: x[1:] > 0, "2 values for a batch of 3"),
      ("Component", ([1, 2], [3]), lambda x, _: x > 0, "1 rows .* has 2"),
  )
  def testRefusedAtOnce(self, element, predicate, pattern):
    with self.assertRaisesRegex(ValueError, pattern):
      Dataset.from_tensors(element).filter(predicate)

  @parameterized.parameters("ids", "strings", "ragged", "sparse")
  def testOtherLengthIsErrorAndIterationGoesOn(self, kind):
    others = random_batches.batches([37, 0, 2], ["strings", "ragged", "sparse"])
    dataset = Dataset.zip(
        random_batches.batches([41, 3, 2], []), others.map(lambda b: b[kind])
    )
    # Whether every row stays or none does, the lengths are checked.
    iterator = iter(dataset.filter(lambda b, _: (b["ids"] - 42) ** 2 > 1))
    for lengths in ((41, 37), (3, 0)):
      with self.assertRaises(Invalid) as caught:
        next(iterator)
      for length in lengths:
        self.assertRegex(caught.exception.message, rf"\b{length}\b")
    self.assertAllEqual(next(iterator)[0]["ids"], [44, 45])

  def testScalarAtRunTime(self):
    dataset = Dataset.from_tensors(1).map(_of_unknown_rank)
    with self.assertRaisesRegex(Invalid, "scalar"):
      list(dataset.filter(lambda _: tf.constant([True])))

  def testEqualsMaskingEachBatch(self):
    rng = random.Random(0)
    for case in range(40):
      dataset = random_batches.generate(rng)
      share = rng.choice([0.1, 0.5, 0.9, 1])
      stays = tf.constant([rng.random() < share for _ in range(128)])

      @tf.autograph.experimental.do_not_convert
      def predicate(batch, stays=stays):
        return tf.gather(stays, batch["ids"])

      expected = [
          {k: _masked(value, predicate(batch)) for k, value in batch.items()}
          for batch in dataset
          if any(predicate(batch))
      ]
      self.assertEqual(
          outcomes.of_dataset(dataset.filter(predicate)),
          outcomes.plain(expected),
          (case, dataset),
      )


class FilterRowsCheckpointTest(
    checkpoint_test_base.CheckpointTestBase, parameterized.TestCase
):

  @combinations.generate(
      combinations.times(
          checkpoint_test_base.default_test_combinations(),
          combinations.combine(mode="eager", symbolic=[False, True])
          + combinations.combine(mode="graph", symbolic=False),
      )
  )
  def test(self, verify_fn, symbolic):
    def build():
      options = tf.data.Options()
      options.experimental_symbolic_checkpoint = symbolic
      dataset = Dataset.range(20).batch(3).filter(lambda x: x % 8 < 3)
      return dataset.with_options(options)

    verify_fn(self, build, num_outputs=5)


if __name__ == "__main__":
  tf.test.main()
