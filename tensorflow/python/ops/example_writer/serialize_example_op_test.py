# SPDX-License-Identifier: Apache-2.0
"""Tests writing Examples against the protobuf library and stock's parser."""

import os
import pathlib
import random

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import docstrings
from tensorflow.python.data.vectorized_testing.helpers import record_files

_INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"]
_DTYPES = [*_INTEGERS, "bool", "float16", "bfloat16", "float32", "string"]
_KEYS = ["", "a", "ab", "b", "B", "é", "z", "image/encoded", "a\0", "k" * 130]
_FLOATS = [0.0, -0.0, 1.5, -3e4, 1e-7, 1e-42, np.inf, np.nan]


def _values(rng, dtype, count):
  """Returns a vector that has values of each encoded length."""
  if dtype == "string":
    sizes = rng.choices([0, 1, 5] * 9 + [127, 128] * 3 + [17000], k=count)
    return np.array([rng.randbytes(size) for size in sizes], object)
  if "float" in dtype:
    values = rng.choices(_FLOATS, k=count)
  else:
    values = [rng.choice([1, -1]) << rng.randrange(63) for _ in range(count)]
    values = [value - rng.randrange(2) for value in values]
  return np.array(values).astype(tf.as_dtype(dtype).as_numpy_dtype)


def _feature(rng, rows):
  """Returns a batch of a random kind, and the flat values of each row."""
  dtype, kind = rng.choice(_DTYPES), rng.choice(["dense", "ragged", "sparse"])
  inner = [] if kind == "sparse" else rng.choice([[], [], [2], [3, 1], [0]])
  lengths = rng.choices([0, 1, 2, 40], k=rows)
  if kind == "dense":
    lengths = [1] * rows
  shape = [sum(lengths), *inner]
  values = _values(rng, dtype, int(np.prod(shape))).reshape(shape)
  ends = np.cumsum(lengths, dtype=int)
  lists = [values[end - n : end].ravel() for n, end in zip(lengths, ends)]
  batch = tf.constant(values, dtype)
  if kind != "dense":
    lengths = tf.constant(lengths, rng.choice([tf.int32, tf.int64]))
    batch = tf.RaggedTensor.from_row_lengths(batch, lengths, validate=False)
  return batch.to_sparse() if kind == "sparse" else batch, lists


def _oracle(features):
  """Lets protobuf write each entry, since its maps have no fixed order."""
  entries = b""
  for key in sorted(features, key=str.encode):
    values, one = features[key], tf.train.Features()
    feature = one.feature[key]
    if values.dtype == object:
      kind = feature.bytes_list
    elif "float" in values.dtype.name:
      kind, values = feature.float_list, values.astype(np.float32)
    else:
      kind, values = feature.int64_list, values.astype(np.int64)
    kind.SetInParent()
    kind.value.extend(values.tolist())
    entries += one.SerializeToString()
  return tf.train.BytesList(value=[entries]).SerializeToString()


def _sparse(indices, shape):
  return tf.SparseTensor(indices, tf.range(len(indices)), shape)


class SerializeExampleTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.parameters(
      tf.io.serialize_example,
      tf.io.serialize_single_example,
      tf.io.TFRecordWriter.write_many,
  )
  def testDocstring(self, documented):
    self.assertEmpty(docstrings.failures(documented))

  def testSameBytesAsProtobuf(self):
    for seed in range(150):
      rng = random.Random(seed)
      rows = rng.choice([0, 1, 2, 7]) if seed else 400
      keys = rng.sample(_KEYS, rng.randint(1, 5) if seed else len(_KEYS))
      drawn = {key: _feature(rng, rows) for key in keys}
      each = [{k: v[1][row] for k, v in drawn.items()} for row in range(rows)]
      records = tf.io.serialize_example({k: v[0] for k, v in drawn.items()})
      self.assertEqual(records.numpy().tolist(), [*map(_oracle, each)], seed)
      for row in each[:1]:
        single = {k: tf.constant(v, drawn[k][0].dtype) for k, v in row.items()}
        record = tf.io.serialize_single_example(single)
        self.assertEqual(record.numpy(), _oracle(row), seed)

  def testUndoesParsing(self):
    pairs = tf.io.RaggedFeature.UniformRowLength(2)
    spec = {
        "dense": tf.io.FixedLenFeature([2, 1], tf.float32),
        "pairs": tf.io.RaggedFeature(tf.int64, partitions=[pairs]),
        "ragged": tf.io.RaggedFeature(tf.string),
        "sparse": tf.io.VarLenFeature(tf.int64),
    }
    records = tf.io.serialize_example({
        "dense": [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]],
        "pairs": tf.ragged.constant([[1, 2, 3, 4], [], [5, 6]]),
        "ragged": tf.ragged.constant([[], ["a", ""], []], tf.string),
        "sparse": tf.ragged.constant([[], [-1, 2], []]),
    })  # fmt: skip
    parsed = tf.io.parse_example(records, spec)
    self.assertEqual(parsed["pairs"].to_list()[0], [[1, 2], [3, 4]])
    self.assertAllEqual(tf.io.serialize_example(parsed), records)
    for record in records:
      parsed = tf.io.parse_single_example(record, spec)
      self.assertAllEqual(tf.io.serialize_single_example(parsed), record)

  @parameterized.parameters(
      (tf.TensorSpec([3, None]), [3]),
      (tf.TensorSpec(None), [None]),
      (tf.RaggedTensorSpec([3, None]), [3]),
      (tf.SparseTensorSpec([None, None]), [None]),
  )
  def testStaticShape(self, spec, shape):
    write = tf.function(lambda x: tf.io.serialize_example({"x": x}))
    (output,) = write.get_concrete_function(spec).outputs
    self.assertEqual(output.shape.as_list(), shape)

  @parameterized.parameters(
      ("float64", r"tf.cast\(x, tf.float32\)"),
      ("uint64", r"tf.cast\(x, tf.int64\)"),
      ("complex64", "serialize_tensor"),
  )
  def testDtypeThatWouldLosePrecision(self, dtype, remedy):
    dense = np.ones([2, 2], dtype)
    for value in dense, tf.RaggedTensor.from_tensor(dense):
      with self.assertRaisesRegex(TypeError, f"'x' is {dtype}.*{remedy}"):
        tf.io.serialize_example({"x": value})

  def testBadArguments(self):
    nested = tf.ragged.constant([[[1], []], [[2, 3]]])
    for features, error, text in (
        ({}, ValueError, "at least one"),
        ([1, 2], TypeError, "a dict"),
        ({3: [1]}, TypeError, "key.*3"),
        ({"x": [[1], [2, 3]]}, ValueError, "'x' is not a tensor"),
        ({"x": None}, ValueError, "'x' is not a tensor"),
        ({"x": nested}, ValueError, "'x' is ragged within"),
    ):
      with self.assertRaisesRegex(error, text):
        tf.io.serialize_example(features)
    with self.assertRaisesRegex(ValueError, "'x' is ragged within"):
      tf.io.serialize_single_example({"x": nested[0]})

  def testValuesThatDoNotFit(self):
    splits = tf.RaggedTensor.from_row_splits
    for value, text in (
        (5, "rank of at least 1"),
        ([1, 2, 3], r"batch of \[2\] as 'a' has, got one of \[3\]"),
        (tf.ragged.constant([[1]]), r"got one of \[1\]"),
        (splits([1, 2], [0, 3, 2], validate=False), "row splits"),
        (splits([1, 2], [0, 1, 9], validate=False), "row splits"),
        (_sparse([[0, 0], [0, 2]], [2, 3]), r"index \[0, 2\]"),
        (_sparse([[1, 0], [0, 0]], [2, 3]), r"index \[0, 0\]"),
        (_sparse([[2, 0]], [2, 3]), r"index \[2, 0\]"),
        (_sparse([[0, 0, 0]], [2, 1, 1]), "rank 2"),
    ):
      with self.assertRaisesRegex(
          tf.errors.InvalidArgumentError, f"feature 'x'.*{text}"
      ):
        tf.io.serialize_example({"a": [1, 2], "x": value})

  def testTooLarge(self):
    with self.assertRaises(tf.errors.ResourceExhaustedError):
      tf.io.serialize_example({"x": _sparse([[0, 0]], [2**62, 1])})
    features = dict.fromkeys(map(str, range(64)), tf.zeros([2**23]))
    with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "under 2 GiB"):
      tf.io.serialize_single_example(features)


class WriteManyTest(tf.test.TestCase, parameterized.TestCase):

  def setUp(self):
    super().setUp()
    self.path = pathlib.Path(self.create_tempdir(), "records")

  @parameterized.parameters(tf.constant, list, lambda x: np.array(x, object))
  def testSameFileAsWrite(self, make):
    records = [b"", b"ends in NUL\0", "é", b"x" * 300_000]
    with tf.io.TFRecordWriter(str(self.path)) as writer:
      writer.write_many(make(records))
      writer.write_many(make(records)[:0])
    expected = pathlib.Path(record_files.write(f"{self.path}2", records))
    self.assertEqual(self.path.read_bytes(), expected.read_bytes())

  def testWritesNothingOfABadArgument(self):
    with tf.io.TFRecordWriter(str(self.path)) as writer:
      for records in "text", b"bytes", tf.constant("a"), tf.constant([["a"]]):
        with self.assertRaisesRegex(ValueError, "vector"):
          writer.write_many(records)
      for records in [b"a", 5], tf.range(3):
        with self.assertRaisesRegex(TypeError, "string"):
          writer.write_many(records)
    self.assertEqual(os.path.getsize(self.path), 0)


if __name__ == "__main__":
  tf.test.main()
