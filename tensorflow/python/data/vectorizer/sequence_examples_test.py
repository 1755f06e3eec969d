# SPDX-License-Identifier: Apache-2.0
"""Tests SequenceExamples and `parse_example_dataset` under `vectorize`."""

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
io = tf.io

_CONTEXT = {
    "label": io.FixedLenFeature([], tf.int64, 7),
    "pair": io.FixedLenFeature([2], tf.float32),
    "words": io.VarLenFeature(tf.string),
}
_LISTS = {
    "frames": io.FixedLenSequenceFeature([2], tf.float32),
    "names": io.FixedLenSequenceFeature([], tf.string, allow_missing=True),
    "ids": io.VarLenFeature(tf.int64),
}


def _fill(rng, feature):
  feature["pair"].float_list.value.extend(rng.normal(size=2))
  feature["words"].bytes_list.value.extend([b"w" * 30] * rng.integers(3))
  if rng.random() < 0.5:
    feature["label"].int64_list.value.append(-3)


def _sequence(rng, width=2):
  example = tf.train.SequenceExample()
  _fill(rng, example.context.feature)
  lists = example.feature_lists.feature_list
  lists["frames"].SetInParent()
  for _ in range(rng.integers(width != 2, 5)):
    lists["frames"].feature.add().float_list.value.extend(rng.random(width))
    ids = rng.integers(-9, 999, rng.integers(4))
    lists["ids"].feature.add().int64_list.value.extend(ids)
  for _ in range(rng.integers(3)):
    lists["names"].feature.add().bytes_list.value.append(b"name")
  return example.SerializeToString()


def _example(rng):
  example = tf.train.Example()
  _fill(rng, example.features.feature)
  return example.SerializeToString()


def _with_odd(records, *others):
  odd = [b"", b"\x0a\x7f", records[0] + records[1], records[2][:-1], *others]
  records = list(records)
  for i, record in enumerate(odd):
    records.insert(20 + 30 * i, record)
  return records


class SequenceExamplesTest(base.VectorizeTestBase):

  @parameterized.parameters(
      (_CONTEXT, _LISTS, True),
      (None, {"frames": _LISTS["frames"]}, True),
      (_CONTEXT, None, True),
      (_CONTEXT, {"ids": io.RaggedFeature(tf.int64)}, False),
  )
  def testParseSequenceExample(self, context, lists, by_column):
    def parsed(records):
      return Dataset.from_tensor_slices(records).map(
          lambda record: io.parse_sequence_example(record, context, lists)
      )

    rng = np.random.default_rng(0)
    records = [_sequence(rng) for _ in range(200)]
    with self.assertEngineRuns() as counts:
      self.assertEquivalent(lambda: parsed(records))
    if by_column:
      self.assertGreater(counts.by_column, len(records) // 2)
    odd = _with_odd(records, _sequence(rng, width=3))
    self.assertEquivalent(lambda: parsed(odd))

  def testStraightIntoPaddedBatches(self):
    rng = np.random.default_rng(0)
    records = Dataset.from_tensor_slices([_sequence(rng) for _ in range(200)])
    lists = {key: _LISTS[key] for key in ("frames", "names")}
    dataset = records.map(
        lambda record: io.parse_single_sequence_example(record, None, lists)[1]
    )
    with self.assertRunsByColumn():
      self.assertEquivalent(lambda: dataset.padded_batch(16))

  @parameterized.product(
      batch=[1, 16],
      more=[{}, {"words": io.RaggedFeature(tf.string)}],
  )
  def testParseExampleDataset(self, batch, more):
    rng = np.random.default_rng(0)
    records = _with_odd([_example(rng) for _ in range(200)])
    parse = tf.data.experimental.parse_example_dataset({**_CONTEXT, **more}, 2)
    dataset = Dataset.from_tensor_slices(records).batch(batch).apply(parse)
    self.assertEquivalent(lambda: dataset)


if __name__ == "__main__":
  tf.test.main()
