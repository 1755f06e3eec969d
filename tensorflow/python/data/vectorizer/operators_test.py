# SPDX-License-Identifier: Apache-2.0
"""Tests each operator's order, errors and checkpoints against stock's."""

import os
import pathlib

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_ROWS = 60
_FAILING = (0, 13, 14, 31, 59)
# Some iterators fail for ever.
_LIMIT = 200


def _lists(dataset):
  return dataset.map(lambda x: tf.range(x % 5))


def _inner(x):
  return Dataset.range(x, x + x % 4).map(lambda y: y * 2)


def _failing_inner(x):
  return Dataset.range(x % 5).map(lambda y: x + 9 // ((x + y) % 7))


def _three(dataset):
  return [dataset, Dataset.range(7).map(tf.negative), dataset.skip(40)]


def _windows(*components, drop=False):
  windows = tf.nest.map_structure(lambda w: w.batch(4, drop), components)
  return Dataset.zip(windows)


# fmt: off
_OPERATORS = {
    "Map": lambda d: d,
    "ParallelMap": lambda d: d.map(tf.square, 3),
    "Filter": lambda d: d.filter(lambda x: x % 3 > 0),
    "IgnoreErrors": lambda d: d.ignore_errors().batch(3),
    "Take": lambda d: d.take(33),
    "TakeWhile": lambda d: d.take_while(lambda x: x != 40),
    "Skip": lambda d: d.skip(17),
    "Shard": lambda d: d.shard(3, 1),
    "Repeat": lambda d: d.take(21).repeat(3),
    "RepeatForEver": lambda d: d.repeat().take(130),
    "RepeatNothing": lambda d: d.filter(lambda x: x < 0).repeat(2).concatenate(
        d.take(3)),
    "Concatenate": lambda d: d.take(20).concatenate(d.skip(35)),
    "Zip": lambda d: Dataset.zip(d, Dataset.range(50), d.batch(2).repeat()),
    "Enumerate": lambda d: d.enumerate(5),
    "Prefetch": lambda d: d.prefetch(3).map(tf.square).prefetch(2),
    "Cardinality": lambda d: d.apply(
        tf.data.experimental.assert_cardinality(_ROWS)).map(tf.square),
    "Scan": lambda d: d.scan(np.int64(0), lambda s, x: (s + x, s - x)),
    "Batch": lambda d: d.batch(7),
    "UnfusedBatch": lambda d: d.skip(0).batch(7, drop_remainder=True),
    "ParallelBatch": lambda d: d.skip(0).batch(7, num_parallel_calls=2),
    "BatchTwice": lambda d: d.batch(3).batch(2, True).map(tf.square),
    "Unbatch": lambda d: _lists(d).unbatch(),
    "Rebatch": lambda d: d.batch(7).rebatch(3).map(tf.square),
    "RebatchByTurns": lambda d: _lists(d).rebatch([4, 1, 9], True),
    "RebatchByNothing": lambda d: d.batch(7).rebatch([3, 0]).map(tf.square),
    "PaddedBatch": lambda d: _lists(d).padded_batch(4, None, np.int64(-1)),
    "PaddedTooShort": lambda d: _lists(d).padded_batch(2, [3]),
    "RaggedBatch": lambda d: _lists(d).ragged_batch(4),
    "SparseBatch": lambda d: _lists(d).sparse_batch(4, [5]),
    "SparseTooShort": lambda d: _lists(d).sparse_batch(3, [3]),
    "SparseMatrices": lambda d: _lists(d).map(
        lambda x: tf.as_string([x, -x])).sparse_batch(4, [3, None]),
    "Buckets": lambda d: _lists(d).bucket_by_sequence_length(
        tf.size, [2, 4], [3, 2, 4]),
    "Groups": lambda d: d.group_by_window(
        lambda x: x % 3, lambda _, w: w.batch(3), 4),
    "Shuffle": lambda d: d.shuffle(9, seed=1),
    "ShuffleAll": lambda d: _lists(d).shuffle(99, 2, False),
    "ShuffleThenRepeat": lambda d: d.shuffle(25, seed=1).repeat(2),
    "RepeatThenShuffle": lambda d: d.repeat(2).shuffle(25, seed=1),
    "ShuffleBatchRepeat": lambda d: d.shuffle(9, seed=1).batch(7).repeat(3),
    "Cache": lambda d: d.cache().repeat(2),
    "CachedShuffle": lambda d: d.shuffle(9, seed=1).cache().repeat(2),
    "FlatMap": lambda d: d.flat_map(_inner),
    "FailingFlatMap": lambda d: d.flat_map(_failing_inner),
    "Interleave": lambda d: d.interleave(_inner, 3, 2),
    "FailingInterleave": lambda d: d.interleave(_failing_inner, 3, 2),
    "ParallelInterleave": lambda d: d.ignore_errors().interleave(
        _failing_inner, 3, 2, num_parallel_calls=2),
    "Nested": lambda d: d.take(20).interleave(
        lambda x: _inner(x).flat_map(_inner).filter(lambda y: y > 9), 2),
    "Sample": lambda d: Dataset.sample_from_datasets(
        _three(d), [0.5, 0.3, 0.2], seed=1),
    "SampleUntilEmpty": lambda d: Dataset.sample_from_datasets(
        _three(d), seed=1, stop_on_empty_dataset=True),
    "Choose": lambda d: Dataset.choose_from_datasets(
        _three(d), Dataset.range(70).map(lambda i: i * i % 7 % 3), False),
    "Window": lambda d: d.window(4, 1).flat_map(lambda w: w.batch(4, True)),
    "StridedWindow": lambda d: d.window(4, 3, 2).flat_map(_windows),
    "SparseWindows": lambda d: d.window(4, 7, 1, True).interleave(_windows, 2),
    "WindowOfDicts": lambda d: d.map(lambda x: {"a": x, "b": (-x, [x, x])})
        .window(4, 2).flat_map(_windows),
    "WindowAsWritten": lambda d: d.window(3).flat_map(lambda w: w.skip(1)),
    "Unknown": lambda d: d.map(lambda x: x // 2).unique().map(tf.square),
}

_SOURCES = {
    "Range": lambda: Dataset.range(90, -20, -3, output_type=tf.int32),
    "FloatRange": lambda: Dataset.range(40, output_type=tf.float32),
    "Slices": lambda: Dataset.from_tensor_slices(np.ones([40, 3]).cumsum(0)),
    "ShuffledSlices": lambda: Dataset.from_tensor_slices(np.arange(30))
        .shuffle(16, seed=1).repeat(2),
    "Tensors": lambda: Dataset.from_tensors([1, 2]).repeat(40),
    "Counter": lambda: Dataset.counter(5, 3).take(40),
    "Random": lambda: Dataset.random(1).take(20).repeat(2),
    "Rerandomized": lambda: Dataset.random(1, True).take(20).repeat(2),
    "List": lambda: tf.data.experimental.from_list(list(range(20))),
}
# fmt: on

# Stock has no symbolic checkpoint for these.
_EXPLICIT_ONLY = {
    "Buckets",
    "Cache",
    "CachedShuffle",
    "Groups",
    "Rebatch",
    "RebatchByNothing",
    "RebatchByTurns",
    "SparseBatch",
    "SparseMatrices",
    "SparseTooShort",
    "Unknown",
    "WindowAsWritten",
}


def _numbers(failing=()):
  function = base.failing_at(*failing) if failing else tf.abs
  return Dataset.range(_ROWS).map(function)


class OperatorTestBase(base.VectorizeTestBase):

  def assertResumesAnywhere(self, build):
    """At about ten positions, saves and restores three times running."""

    def resume(state, count):
      # One at a time, since the iterators of a dataset share its seeds.
      fresh = iter(other)
      fresh._restore_from_tensors(state)
      return iterations.record(fresh, count), fresh._serialize_to_tensors()

    # A warm start would draw seeds while the checkpoint is restored.
    other = base.with_options(vectorize(build()), experimental_warm_start=False)
    expected = iterations.record(build(), _LIMIT)
    is_symbolic = other.options().experimental_symbolic_checkpoint
    size = len(expected)
    stops = {0, 1, 2, 14, 15, size - 1, size, *range(0, size, size // 4 + 1)}
    with self.assertEngineRuns():
      iterator = iter(vectorize(build()))
      for position in range(min(size + 1, _LIMIT)):
        # Stock's outermost iterator drops the symbolic state of a failed call.
        failed = position and isinstance(expected[position - 1], outcomes.Error)
        if position in stops and not (failed and is_symbolic):
          first, state = resume(iterator._serialize_to_tensors(), 1)
          _, state = resume(state, 0)
          rest, _ = resume(state, _LIMIT - position - 1)
          if is_symbolic and first and isinstance(first[0], outcomes.Error):
            first, rest = [], resume(state, _LIMIT - position)[0]
          self.assertRecordsEqual(expected[position:], first + rest, position)
        actual = iterations.record(iterator, 1)
        self.assertRecordsEqual(expected[position:][:1], actual, "the original")

  def assertRecordsEqual(self, expected, actual, start):
    try:
      iterations.assert_same(expected, actual)
    except AssertionError as error:
      raise AssertionError(f"From {start} on: {error}") from None


class OrderTest(OperatorTestBase):

  @parameterized.named_parameters(*_OPERATORS.items())
  def testElements(self, finish):
    self.assertEquivalent(lambda: finish(_numbers()), epochs=2)

  @parameterized.named_parameters(*_OPERATORS.items())
  def testErrors(self, finish):
    self.assertEquivalent(lambda: finish(_numbers(_FAILING)), limit=_LIMIT)

  @parameterized.named_parameters(*_SOURCES.items())
  def testSource(self, build):
    self.assertEquivalent(lambda: build().map(tf.square).batch(7), epochs=2)

  def testShardHintThatNothingReplaced(self):
    hint = tf.data.experimental.SHARD_HINT

    def inner(x):
      return _numbers().shard(tf.where(x == 1, np.int64(hint), 2), 0)

    self.assertEquivalent(
        lambda: Dataset.range(3).flat_map(inner).map(tf.square), limit=_LIMIT
    )
    with self.assertRaisesRegex(tf.errors.FailedPreconditionError, "HINT"):
      list(vectorize(_numbers().shard(hint, hint).map(tf.square)))

  @parameterized.parameters(_ROWS - 1, _ROWS + 1)
  def testWrongCardinality(self, count):
    check = tf.data.experimental.assert_cardinality(count)
    self.assertEquivalent(
        lambda: _numbers().apply(check).map(tf.square), limit=_ROWS + 1
    )

  @parameterized.product(
      seed=[None, 7], reshuffle=[False, True], shuffle_first=[False, True]
  )
  def testShufflesEpochAfterEpoch(self, seed, reshuffle, shuffle_first):
    def build():
      tf.random.set_seed(3)
      dataset = Dataset.from_tensor_slices(np.arange(200))
      if not shuffle_first:
        dataset = dataset.map(base.increment)
      dataset = dataset.shuffle(50, seed, reshuffle)
      return dataset.map(tf.square).batch(32).repeat(2)

    self.assertEquivalent(build, epochs=3)


class CheckpointTest(OperatorTestBase):

  @parameterized.named_parameters(*_OPERATORS.items())
  def testExplicit(self, finish):
    self.assertResumesAnywhere(lambda: finish(_numbers(_FAILING[1:3])))

  @parameterized.named_parameters(
      *(item for item in _OPERATORS.items() if item[0] not in _EXPLICIT_ONLY)
  )
  def testSymbolic(self, finish):
    self.assertResumesAnywhere(
        lambda: base.symbolic(finish(_numbers(_FAILING[1:3])))
    )

  @parameterized.named_parameters(*_SOURCES.items())
  def testSource(self, build):
    for finish in lambda dataset: dataset, base.symbolic:
      self.assertResumesAnywhere(
          lambda: finish(build().map(tf.square).batch(7))
      )


class FilesTest(OperatorTestBase):

  def setUp(self):
    super().setUp()
    self.directory = pathlib.Path(self.create_tempdir())
    for i, size in enumerate([9, 0, 17, 4]):
      lines = [f"{i}{j:02}" if j != 6 else "bad" for j in range(size)]
      (self.directory / f"{i}.txt").write_text("".join(f"{x}\n" for x in lines))
      with tf.io.TFRecordWriter(str(self.directory / f"{i}.rec")) as writer:
        for line in lines:
          writer.write(line)

  @parameterized.named_parameters(
      ("Lines", "txt", tf.data.TextLineDataset),
      ("Fixed", "txt", lambda f: tf.data.FixedLengthRecordDataset(f, 4)),
      ("Records", "rec", tf.data.TFRecordDataset),
      ("SkippedRecords", "rec", lambda f: tf.data.TFRecordDataset(f).skip(11)),
      ("ParallelReads", "rec",
       lambda f: tf.data.TFRecordDataset(f, num_parallel_reads=3)),
      ("Csv", "txt",
       lambda f: tf.data.experimental.CsvDataset(f, [0]).map(tf.as_string)),
      ("Listed", "txt", lambda f: Dataset.list_files(f, seed=1).interleave(
          lambda name: tf.data.TextLineDataset(name).skip(1), 2)),
  )  # fmt: skip
  def testOrderErrorsAndCheckpoints(self, suffix, read):
    files = sorted(map(str, self.directory.glob(f"*.{suffix}")))

    def build():
      return read(files).map(tf.strings.to_number).repeat(2)

    self.assertEquivalent(build, epochs=2)
    self.assertResumesAnywhere(lambda: build().batch(4))

  def testMissingFile(self):
    files = [str(self.directory / f"{i}.rec") for i in (0, 9, 3)]
    self.assertEquivalent(
        lambda: tf.data.TFRecordDataset(files).map(tf.strings.length), limit=30
    )

  def testLoad(self):
    path = os.path.join(self.directory, "saved")
    Dataset.range(40).save(path)
    self.assertEquivalent(lambda: Dataset.load(path).map(tf.square).batch(7))


class LongRunsTest(base.VectorizeTestBase):
  """Blocks grow large enough to hold many batches, or many turns."""

  @parameterized.product(cycle=[1, 3], turn=[1, 5], calls=[None, -1])
  def testInterleave(self, cycle, turn, calls):
    def inner(x):
      rows = Dataset.range(x * 700, x * 1111)
      return rows.map(lambda y: (y, [y, -y, x], tf.as_string(y, width=30)))

    rows = Dataset.range(6).interleave(inner, cycle, turn, calls)
    self.assertEquivalent(lambda: rows.shuffle(300, 1, False).batch(500))

  @parameterized.parameters(False, True)
  def testBatchesAroundErrors(self, fused):
    rows = Dataset.range(20_000).map(base.failing_at(9000, 9100))
    dataset = rows.map(lambda x: (x, x, tf.as_string(x, width=30))).batch(70)
    self.assertEquivalent(
        lambda: dataset if fused else base.unoptimized(dataset)
    )


class HugeSizeTest(base.VectorizeTestBase):

  @parameterized.product(
      size=[2**63 - 1, 2**62],
      build=[
          lambda d, n: d.batch(n),
          lambda d, n: d.batch(n).batch(n).map(tf.abs).prefetch(2),
          lambda d, n: d.filter(lambda x: x > 1).batch(n).take(n).repeat(2),
          lambda d, n: d.map(tf.range).ragged_batch(n),
          lambda d, n: d.batch(n).unbatch().batch(2),
          lambda d, n: d.prefetch(n).batch(n),
          lambda d, n: d.flat_map(lambda x: Dataset.range(x).batch(n)),
          lambda d, n: d.window(n).flat_map(lambda rows: rows.batch(n)),
          lambda d, n: d.group_by_window(
              lambda x: x % 2, lambda _, rows: rows.batch(n), n
          ),
      ],
  )
  def testStandsForAllRows(self, size, build):
    rows = Dataset.range(5).map(base.increment)
    self.assertEquivalent(lambda: base.unoptimized(build(rows, size)))


if __name__ == "__main__":
  tf.test.main()
