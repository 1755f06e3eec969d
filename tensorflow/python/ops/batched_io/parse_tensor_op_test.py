# SPDX-License-Identifier: Apache-2.0
"""Tests for `tf.io.parse_tensor` on batches."""

import functools
import operator
import random

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.core.framework import tensor_pb2
from tensorflow.python.data.vectorized_testing.helpers import docstrings
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import stock
from tensorflow.python.data.vectorized_testing.helpers import tensor_protos
from tensorflow.python.data.vectorized_testing.helpers import wire
from tensorflow.python.framework import test_util

Invalid = tf.errors.InvalidArgumentError


def _rows(*values, dtype=tf.int32):
  return [tf.make_tensor_proto(v, dtype).SerializeToString() for v in values]


def _declared(*shape):
  """Returns a proto of a few bytes that stands for a tensor of ones."""
  dims = [{"size": size} for size in shape]
  return tensor_pb2.TensorProto(
      dtype="DT_INT32", tensor_shape={"dim": dims}, int_val=[1]
  ).SerializeToString()


def _no_rows(*shape):
  return tf.zeros(shape or [0], tf.string)


class ParseTensorTest(tf.test.TestCase, parameterized.TestCase):

  def testDocstring(self):
    self.assertEqual(docstrings.failures(tf.io.parse_tensor), "")

  def testEveryEndpoint(self):
    self.assertIs(tf.compat.v1.io.parse_tensor, tf.io.parse_tensor)
    self.assertIs(tf.compat.v1.parse_tensor, tf.io.parse_tensor)
    self.assertIs(tf.compat.v2.io.parse_tensor, tf.io.parse_tensor)

  @parameterized.product(
      batch=[(), (1,), (5,), (2, 3), (2, 1, 2)], element=[(), (3,), (2, 0)]
  )
  @test_util.run_in_graph_and_eager_modes
  def testAnyRank(self, batch, element):
    values = np.arange(np.prod(batch + element), dtype=np.int32)
    rows = _rows(*values.reshape(int(np.prod(batch)), *element))
    serialized = np.array(rows, object).reshape(batch)
    for parsed in (
        tf.io.parse_tensor(serialized, tf.int32),
        tf.io.parse_tensor(serialized, tf.int32, element_shape=element),
        tf.raw_ops.ParseTensor(serialized=serialized, out_type=tf.int32),
    ):
      self.assertAllEqual(parsed, values.reshape(batch + element))

  def testStockCallBuildsStockOp(self):
    with tf.Graph().as_default():
      parsed = tf.io.parse_tensor(["a"], tf.int32, "named")
    self.assertEqual((parsed.op.type, parsed.op.name), ("ParseTensor", "named"))
    self.assertIsNone(parsed.shape.rank)

  @parameterized.parameters(
      ([None], [5, 5], False, [None, 5, 5]),
      ([2, 3], [None, 5], False, [2, 3, None, 5]),
      ([], (4,), False, [4]),
      ([7], [], False, [7]),
      (None, [4], False, None),
      ([7], tf.TensorShape(None), False, None),
      ([7], [None, 3], True, [7, None, 3]),
      ([None], [None], True, [None, None]),
      ([7], None, True, None),
  )
  def testStaticShape(self, batch, element_shape, ragged, expected):
    with tf.Graph().as_default():
      parsed = tf.io.parse_tensor(
          tf.compat.v1.placeholder(tf.string, batch),
          tf.int32,
          element_shape=element_shape,
          ragged=ragged,
      )
    self.assertEqual(parsed.shape, tf.TensorShape(expected))

  @parameterized.parameters(
      ([0], None, [0]),
      ([0], [5, 5], [0, 5, 5]),
      ([0], [None, 5], [0, 0, 5]),
      ([3, 0], [2], [3, 0, 2]),
  )
  @test_util.run_in_graph_and_eager_modes
  def testEmptyBatch(self, batch, element_shape, expected):
    parsed = tf.io.parse_tensor(
        _no_rows(*batch), tf.int32, element_shape=element_shape
    )
    self.assertAllEqual(parsed, np.zeros(expected, np.int32))

  @test_util.run_in_graph_and_eager_modes
  def testRagged(self):
    pairs = [[[1, 2], [3, 4]], np.zeros([0, 2], np.int32), [[5, 6]]]
    parsed = tf.io.parse_tensor(_rows(*pairs), tf.int32, ragged=True)
    self.assertAllEqual(parsed.row_splits, [0, 2, 2, 3])
    self.assertAllEqual(parsed.values, [[1, 2], [3, 4], [5, 6]])

  @parameterized.parameters((None, [0]), ([None, 3], [0, 3]), ([2], [0]))
  def testEmptyRaggedBatch(self, element_shape, expected):
    parsed = tf.io.parse_tensor(
        _no_rows(), tf.int32, element_shape=element_shape, ragged=True
    )
    self.assertAllEqual(parsed.row_splits, [0])
    self.assertEqual(parsed.values.shape, expected)

  @parameterized.named_parameters(
      ("Damaged", [*_rows(1, 2), b"\xff"], {}, ["row 2"]),
      (
          "Dtype",
          _rows(1) + _rows(1, dtype=tf.float32),
          {},
          ["row 1", "int32", "float"],
      ),
      (
          "Transposed",
          [_declared(2, 3), _declared(2, 3), _declared(3, 2)],
          {},
          ["row 2", r"\[2, ?3\]", r"\[3, ?2\]"],
      ),
      (
          "ElementShape",
          [_declared(2, 3)],
          {"element_shape": [None, 4]},
          ["row 0", r", ?4\]", r"\[2, ?3\]"],
      ),
      (
          "ElementShapeOfScalar",
          _declared(3),
          {"element_shape": [4]},
          [r"\[4\]", r"\[3\]"],
      ),
      (
          "RaggedInnerShape",
          [_declared(1, 3), _declared(2, 4)],
          {"ragged": True},
          ["row 1", r"3\]", r"\[2, ?4\]"],
      ),
      (
          "RaggedElementShape",
          [_declared(2), _declared(3)],
          {"ragged": True, "element_shape": [2]},
          ["row 1", r"\[2\]", r"\[3\]"],
      ),
      ("RaggedScalars", _rows(1), {"ragged": True}, ["row 0"]),
      ("RaggedMatrix", [_rows([1])], {"ragged": True}, ["vector"]),
      ("Terabyte", [_declared(1 << 38)], {}, ["row 0"]),
      ("Overflow", [_declared(1 << 40, 1 << 40)], {}, ["row 0"]),
      ("NegativeSize", [_declared(1), _declared(-2)], {}, ["row 1"]),
  )
  def testError(self, serialized, options, patterns):
    with self.assertRaises(Invalid) as caught:
      tf.io.parse_tensor(serialized, tf.int32, **options)
    for pattern in patterns:
      self.assertRegex(caught.exception.message, pattern)

  def testRaggedScalarsAreRefusedAtOnce(self):
    with self.assertRaisesRegex(ValueError, "at least one dimension"):
      tf.io.parse_tensor(_rows(1), tf.int32, element_shape=[], ragged=True)

  def testLargeBatch(self):
    values = np.random.default_rng(0).integers(99, size=(300, 4099), dtype="i4")
    rows = _rows(*values)
    self.assertAllEqual(tf.io.parse_tensor(rows, tf.int32), values)
    # Whichever thread fails first, the error is that of the first bad row.
    rows[140] = rows[150] = rows[299] = rows[0][:-1]
    with self.assertRaisesRegex(Invalid, "row 140"):
      tf.io.parse_tensor(rows, tf.int32)

  def testVariants(self):
    ragged = tf.ragged.constant([[1, 2], [], [3]])
    rows = [
        tf.io.serialize_tensor(row)
        for row in ragged._to_variant(batched_input=True)
    ]
    parsed = tf.io.parse_tensor(rows, tf.variant)
    self.assertAllEqual(
        tf.RaggedTensor._from_variant(parsed, tf.int32, 1, 0), ragged
    )

  def testDispatchTargetWithStockSignature(self):
    class Wrapped(tf.experimental.ExtensionType):
      __name__ = "parse_tensor_op_test.Wrapped"
      text: tf.Tensor

    @tf.experimental.dispatch_for_api(tf.io.parse_tensor)
    def parse(serialized: Wrapped, out_type, name=None):
      return -tf.io.parse_tensor(serialized.text, out_type, name)

    self.addCleanup(tf.experimental.unregister_dispatch_for, parse)
    (row,) = _rows([1, 2])
    self.assertAllEqual(tf.io.parse_tensor(Wrapped(row), tf.int32), [-1, -2])
    self.assertAllEqual(
        tf.io.parse_tensor(row, tf.int32, element_shape=[2]), [1, 2]
    )
    with self.assertRaisesRegex(TypeError, "element_shape"):
      tf.io.parse_tensor(Wrapped(row), tf.int32, element_shape=[2])

  def testGradientPassesBy(self):
    weight = tf.constant(2.0)
    with tf.GradientTape() as tape:
      tape.watch(weight)
      rows = tf.io.serialize_tensor([[weight], [3.0]], batch_dims=1)
      parsed = tf.io.parse_tensor(rows, tf.float32, element_shape=[1])
      loss = tf.reduce_sum(parsed * weight)
    self.assertAllEqual(tape.gradient(loss, weight), 5.0)


def _random_batch(rng):
  """Returns a dtype and rows, of which a few may be damaged or unlike."""
  dtype = rng.choice(tensor_protos.DTYPES)
  shape = [rng.choice([0, 1, 2, 3, 5]) for _ in range(rng.randrange(4))]
  varies, faults = rng.random() < 0.25, rng.choice([0, 0.3])
  rows = []
  for _ in range(rng.randint(1, 6)):
    if varies and shape:
      shape[0] = rng.randrange(4)
    row = tensor_protos.generate(rng, dtype, shape)
    if rng.random() < faults:
      row = rng.choice([
          wire.damage(rng, row),
          wire.damage(rng, row),
          tensor_protos.generate(rng, dtype, shape[::-1]),
          tensor_protos.generate(rng, rng.choice(tensor_protos.DTYPES), shape),
      ])
    if tensor_protos.is_small(row):
      rows.append(row)
  return dtype, rows or [b""]


def _joined(rows, ragged):
  """Returns the batch of parsed `rows`, or the index of the first bad one."""
  for i, row in enumerate(rows):
    if (
        isinstance(row, outcomes.Error)
        or (ragged and not row.shape)
        or row.shape[ragged:] != rows[0].shape[ragged:]
    ):
      return i
  content = functools.reduce(operator.add, (row.content for row in rows))
  dtype, shape, _ = rows[0]
  if not ragged:
    return outcomes.Dense(dtype, (len(rows), *shape), content)
  splits = np.cumsum([0] + [row.shape[0] for row in rows])
  values = outcomes.Dense(dtype, (splits[-1], *shape[1:]), content)
  return ["ragged", values, outcomes.plain(tf.constant(splits))]


class AgainstStockTest(tf.test.TestCase, parameterized.TestCase):
  """Compares with stock's scalar kernel, on every encoding and on damage."""

  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    rng = random.Random(0)
    cls.batches = [_random_batch(rng) for _ in range(1200)]
    with processes.start(stock.environment()) as process:
      cls.expected = process.call(tensor_protos.parse_each, cls.batches)

  def testScalars(self):
    actual = tensor_protos.parse_each(self.batches)
    for batch, ours, stocks in zip(self.batches, actual, self.expected):
      self.assertEqual(ours, stocks, batch)

  @parameterized.parameters(False, True)
  def testBatches(self, ragged):
    parsed_dtypes, errors = set(), 0
    for (dtype, rows), stocks in zip(self.batches, self.expected):
      ours = outcomes.of_call(tf.io.parse_tensor, rows, dtype, ragged=ragged)
      expected = _joined(stocks, ragged)
      if isinstance(expected, int):
        errors += 1
        self.assertEqual(ours, outcomes.Error(Invalid.__name__), (dtype, rows))
        self.assertIn(f"row {expected}", ours.message, (dtype, rows))
      else:
        parsed_dtypes.add(dtype)
        self.assertEqual(ours, expected, (dtype, rows))
    self.assertCountEqual(parsed_dtypes, tensor_protos.DTYPES)
    self.assertGreater(errors, 100)


if __name__ == "__main__":
  tf.test.main()
