# SPDX-License-Identifier: Apache-2.0
"""Tests the passes that let the planner see captured and nested datasets."""

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorized_testing.helpers import switches
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_EPISODES = 12
_STEPS = 20


def _steps(n):
  values = tf.range(_STEPS + n % 3) * n
  steps = {"value": values, "text": tf.as_string(values)}
  return Dataset.from_tensor_slices(steps).map(
      lambda step: dict(step, value=step["value"] + n)
  )


def _episodes():
  return Dataset.range(_EPISODES).map(lambda n: {"n": n, "steps": _steps(n)})


def _read(episodes):
  return episodes.flat_map(lambda episode: episode["steps"])


def _pairs(episode):
  return Dataset.zip(episode["steps"], episode["steps"].skip(1))


def _windows(episode):
  values = episode["steps"].map(lambda step: step["value"])
  return values.window(3, 1).flat_map(lambda window: window.batch(3))


def _two_datasets(n):
  return _steps(n), n, Dataset.range(99)


def _uneven_slices(n):
  slices = tf.range(_STEPS), tf.range(_STEPS + tf.cast(n == 4, tf.int32))
  return {"steps": Dataset.from_tensor_slices(slices).map(tf.add)}


def _labels():
  return Dataset.from_tensor_slices(tf.range(400) % 7).map(base.increment)


def _of_each_class(labels):
  def of(n):
    return labels.filter(lambda label: label % 3 == tf.cast(n, tf.int32))

  return Dataset.range(3).interleave(of, 3, 2)


def _captured_twice():
  first = _labels()
  second = Dataset.range(2).flat_map(lambda _: first.take(99))
  return Dataset.range(2).flat_map(lambda n: Dataset.zip(first.skip(n), second))


def _captured_lookup():
  table = tf.lookup.StaticHashTable(
      tf.lookup.KeyValueTensorInitializer([1, 2], [10, 20]), 5
  )
  return _of_each_class(_labels().map(table.lookup))


_DEFERRED = {
    "FlatMap": lambda: _read(_episodes()),
    "Pairs": lambda: _episodes().interleave(_pairs, 3, 2, 2),
    "Windows": lambda: _episodes().flat_map(_windows),
    "Shuffled": lambda: _read(
        _episodes().skip(1).shuffle(5, 1, False).repeat(2).prefetch(1)
    ),
    "Filtered": lambda: _read(_episodes().filter(lambda e: e["n"] != 3)),
    "Counted": lambda: _read(
        _episodes().filter(lambda e: e["steps"].cardinality() > _STEPS)
    ),
    "MappedAgain": lambda: _read(
        _episodes().map(lambda e: {"steps": _pairs(e).batch(2)}, 2)
    ),
    "TwoDatasets": lambda: (
        Dataset.range(_EPISODES)
        .map(_two_datasets)
        .flat_map(lambda a, n, b: Dataset.zip(a, b.skip(n)))
    ),
    "FailsToMakeOne": lambda: _read(
        Dataset.range(_EPISODES).map(_uneven_slices).shuffle(3, 1, False)
    ),
}

_CAPTURED = {
    "Classes": lambda: _of_each_class(_labels()),
    "Twice": _captured_twice,
    "Lookup": _captured_lookup,
}

# These must not be made again.
_KEPT = {
    "Cached": lambda: _read(_episodes().cache()),
    "ReadTwice": lambda: Dataset.zip(
        _read(episodes := _episodes()), episodes.map(lambda e: e["n"])
    ),
    "ShuffledSteps": lambda: _read(
        _episodes().map(lambda e: {"steps": e["steps"].shuffle(9, 1)})
    ),
    "CapturedShuffle": lambda: _of_each_class(_labels().shuffle(9, 1)),
    "CapturedDraws": lambda: _of_each_class(
        _labels().map(lambda x: x + tf.random.uniform([], 0, 9, tf.int32, 1))
    ),
}


def _with(name, table):
  return [(case, name, build) for case, build in table.items()]


_CASES = (
    *_with("defer_dataset_elements", _DEFERRED),
    *_with("inline_captured_datasets", _CAPTURED),
)


class PassesTest(base.VectorizeTestBase):

  @parameterized.named_parameters(*_CASES)
  def testSameElementsWithMoreRowsInBlocks(self, name, build):
    expected, rows = iterations.record(build()), []
    for skipped in name, "":
      with switches.set_to(skipped, "TF_DATA_VECTORIZE_SKIP_PASSES"):
        with row_counts.counting() as counts:
          actual = iterations.record(vectorize(build()))
      iterations.assert_same(expected, actual)
      rows.append(counts.rows)
    self.assertGreater(rows[1] - rows[0], 100)

  @parameterized.named_parameters(*_CASES)
  def testResumes(self, unused_name, build):
    self.assertResumesEvery(97, build())

  @parameterized.named_parameters(*_KEPT.items())
  def testStateIsKept(self, build):
    expected = iterations.record(build())
    with self.assertEngineRuns(1):
      iterations.assert_same(expected, iterations.record(vectorize(build())))


if __name__ == "__main__":
  tf.test.main()
