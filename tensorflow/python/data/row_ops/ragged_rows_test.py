# SPDX-License-Identifier: Apache-2.0
"""Tests for `padded_batch` and bucketing of ragged elements."""

import collections
import itertools
import random

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

Dataset = tf.data.Dataset
Pair = collections.namedtuple("Pair", "words letters")


def _lists(depth, count=23):
  """Returns `count` lists that nest `depth` deep, some of them empty."""
  rng = random.Random(depth)

  def draw(levels):
    if not levels:
      return rng.randrange(1, 100)
    return [draw(levels - 1) for _ in range(rng.randrange(5))]

  return [draw(depth) for _ in range(count)]


def _slices(rows, **options):
  return Dataset.from_tensor_slices(tf.ragged.constant(rows, **options))


def _padded(rows, shape, padding=0):
  """Pads lists to `shape`, or where that has None to the longest of them."""
  sizes, level = [len(rows)], rows
  for size in shape:
    sizes.append(max(map(len, level), default=0) if size is None else size)
    level = list(itertools.chain.from_iterable(level))
  result = np.full(sizes, padding, object)

  def fill(value, index):
    if not isinstance(value, list):
      result[index] = value
      return
    for i, item in enumerate(value):
      fill(item, (*index, i))

  fill(rows, ())
  return result


def _batches(rows, size, shape, padding=0):
  starts = range(0, len(rows), size)
  return [_padded(rows[i : i + size], shape, padding) for i in starts]


def _buckets(rows, boundaries, size):
  """Yields each bucket's number and rows when it is full, then the rest."""
  waiting = collections.defaultdict(list)
  for row in rows:
    bucket = sum(len(row) >= boundary for boundary in boundaries)
    waiting[bucket].append(row)
    if len(waiting[bucket]) == size:
      yield bucket, waiting.pop(bucket)
  yield from sorted(waiting.items())


class RaggedRowsTest(tf.test.TestCase, parameterized.TestCase):

  def assertGives(self, dataset, expected):
    actual = [(x.shape, x.tolist()) for x in dataset.as_numpy_iterator()]
    self.assertEqual(actual, [(x.shape, x.tolist()) for x in expected])

  @parameterized.product(
      depth=[1, 2, 3], size=[1, 4], padding=[None, -1], width=[None, 6]
  )
  def testEqualsALoop(self, depth, size, padding, width):
    rows, shape = _lists(depth), [*[None] * (depth - 1), width]
    dataset = _slices(rows).padded_batch(size, width and shape, padding)
    spec = tf.TensorSpec([None, *shape], tf.int32)
    self.assertEqual(dataset.element_spec, spec)
    expected = _batches(rows, size, shape, padding or 0)
    self.assertLen(dataset, len(expected))
    self.assertGives(dataset, expected)

  def testDropRemainder(self):
    rows = _lists(1)
    dataset = _slices(rows).padded_batch(5, [4], drop_remainder=True)
    self.assertEqual(dataset.element_spec.shape, [5, 4])
    self.assertGives(dataset, _batches(rows[:20], 5, [4]))

  @parameterized.parameters(1, 2)
  def testStringsWithNarrowSplits(self, depth):
    rows = tf.nest.map_structure(lambda n: b"%d" % n, _lists(depth))
    source, shape = _slices(rows, row_splits_dtype=tf.int32), [None] * depth
    self.assertGives(source.padded_batch(3), _batches(rows, 3, shape, b""))
    self.assertGives(
        source.padded_batch(3, padding_values="?"),
        _batches(rows, 3, shape, b"?"),
    )

  def testUniformDimensionsStayStatic(self):
    vectors = [[[1, 2]], [], [[3, 4], [5, 6]]]
    dataset = _slices(vectors, ragged_rank=1).padded_batch(1)
    self.assertEqual(dataset.element_spec.shape, [None, None, 2])
    self.assertGives(dataset, _batches(vectors, 1, [None, 2]))
    rows = _lists(1, count=12)
    dataset = _slices(rows).batch(2, drop_remainder=True).padded_batch(4)
    self.assertEqual(dataset.element_spec.shape, [None, 2, None])
    pairs = [rows[i : i + 2] for i in range(0, 12, 2)]
    self.assertGives(dataset, _batches(pairs, 4, [2, None]))

  @parameterized.parameters(
      (None, [0, 0, 0]),
      (-1, [-1, -1, -1]),
      (({"label": 7, "text": Pair(None, 9)},), [7, 0, 9]),
  )
  def testStructures(self, padding_values, paddings):
    flat, deep = _lists(1), _lists(2)
    dense = _slices(flat).map(tf.identity)
    text = Pair(_slices(flat), _slices(deep))
    dataset = Dataset.zip(({"text": text, "label": dense},)).padded_batch(
        4, padding_values=padding_values
    )
    self.assertIsInstance(dataset.element_spec[0]["text"], Pair)
    for i, (rows, depth) in enumerate([(flat, 1), (flat, 1), (deep, 2)]):
      self.assertGives(
          dataset.map(lambda element: tf.nest.flatten(element)[i]),
          _batches(rows, 4, [None] * depth, paddings[i]),
      )

  @parameterized.product(depth=[1, 2], to_boundary=[False, True])
  def testBuckets(self, depth, to_boundary):
    rows, boundaries = _lists(depth), [2, 4, 6]
    shapes = [None, *[4] * (depth - 1)]
    dataset = _slices(rows).bucket_by_sequence_length(
        lambda row: tf.cast(tf.shape(row)[0], tf.int32),
        boundaries,
        [3] * 4,
        padded_shapes=shapes if depth > 1 else None,
        padding_values=-1,
        pad_to_bucket_boundary=to_boundary,
    )
    expected = []
    for bucket, members in _buckets(rows, boundaries, 3):
      length = boundaries[bucket] - 1 if to_boundary else None
      expected.append(_padded(members, [length, *shapes[1:]], -1))
    self.assertGives(dataset, expected)
    self.assertGives(tf.data.experimental.vectorize(dataset), expected)

  @parameterized.parameters(1, 2)
  def testUnderVectorize(self, depth):
    rows = _lists(depth, count=300)
    dataset = _slices(rows).padded_batch(7, padding_values=-1)
    self.assertGives(
        tf.data.experimental.vectorize(dataset),
        _batches(rows, 7, [None] * depth, -1),
    )

  def testPaddingKnownOnlyAtRunTime(self):
    rows = _lists(2)

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)])
    def whole(padding):
      dataset = _slices(rows).padded_batch(len(rows), padding_values=padding)
      return dataset.get_single_element()

    self.assertAllEqual(whole(-3), _padded(rows, [None] * 2, -3).tolist())

  def testVersion1(self):
    rows = _lists(2)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
      v1 = tf.compat.v1.data
      source = v1.Dataset.from_tensor_slices(tf.ragged.constant(rows))
      iterator = v1.make_one_shot_iterator(source.padded_batch(len(rows)))
      actual = session.run(iterator.get_next())
    self.assertAllEqual(actual, _padded(rows, [None] * 2).tolist())

  def testGraphHasOneMoreMapAndOnlyForRaggedElements(self):
    def datasets(source):
      graph = tf.compat.v1.GraphDef.FromString(
          source.padded_batch(2)._as_serialized_graph().numpy()
      )
      return [node.op for node in graph.node if "Dataset" in node.op]

    first, last = "TensorSliceDataset", "PaddedBatchDatasetV2"
    self.assertEqual(datasets(Dataset.from_tensor_slices([[1]])), [first, last])
    self.assertEqual(datasets(_slices(_lists(2))), [first, "MapDataset", last])

  @parameterized.parameters(1, 2)
  def testErrorsAreThoseOfDenseElements(self, depth):
    source = _slices(_lists(depth))
    with self.assertRaisesRegex(TypeError, "does not match type"):
      source.padded_batch(2, padding_values=0.5)
    with self.assertRaisesRegex(ValueError, "should be scalars"):
      source.padded_batch(2, padding_values=[1, 2])
    with self.assertRaisesRegex(ValueError, "not compatible"):
      source.padded_batch(2, [None] * 3)
    with self.assertRaisesRegex(tf.errors.DataLossError, "smaller size"):
      list(source.padded_batch(2, [1] * depth))
    sparse = Dataset.from_tensors(tf.sparse.from_dense([1]))
    with self.assertRaisesRegex(TypeError, "SparseTensorSpec"):
      Dataset.zip(source, sparse).padded_batch(2)


if __name__ == "__main__":
  tf.test.main()
