# SPDX-License-Identifier: Apache-2.0
"""Stores pipelines and their state, and opens them here and on stock."""

import itertools
import os
import pathlib
import random
import time
import unittest

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import fixtures
from tensorflow.python.data.vectorized_testing.helpers import jobs
from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import stock
from tensorflow.python.data.vectorized_testing.helpers import stored
from tensorflow.python.data.vectorized_testing.helpers import switches

_FIXTURES = pathlib.Path(__file__).parent / "fixtures"
_SIZES = [21, 0, 30, 9]
_OF_OUR_OPS = [name for name in jobs.NAMES if name != "as_written"]
_KILLS = 3
_RESUMED = ["vectorize", "row_filter", "pad"]
_FORKS = []
_STOCK = []


def setUpModule():
  _FORKS.extend(processes.fork() for _ in range(_KILLS))
  _STOCK.append(processes.start(stock.environment()))
  for process in _FORKS + _STOCK:
    unittest.addModuleCleanup(process.kill)


class StoredDataTest(tf.test.TestCase, parameterized.TestCase):

  def setUp(self):
    super().setUp()
    # Under the same names for every test, so that they share pipelines.
    self.files = jobs.write_files(tf.compat.v1.test.get_temp_dir(), _SIZES)
    self.path = os.path.join(self.create_tempdir().full_path, "stored")

  def _empty_files(self, way):
    """Makes sure that a stored copy of the data is all there is to read."""
    if way in ("save", "snapshot", "cache"):
      for file in self.files:
        pathlib.Path(file).write_bytes(b"")

  @parameterized.product(way=stored.WAYS, name=_OF_OUR_OPS)
  def testRoundTrip(self, way, name):
    stored.write(way, name, self.files, self.path)
    self._empty_files(way)
    self.assertEqual(
        stored.read(way, name, self.files, self.path),
        stored.expected(way, name, _SIZES),
    )

  @parameterized.product(way=stored.WAYS, written_on_stock=[False, True])
  def testStockProgramCrossesOver(self, way, written_on_stock):
    args = (way, "as_written", self.files, self.path)
    if written_on_stock:
      _STOCK[0].call(stored.write, *args)
      self._empty_files(way)
      actual = stored.read(*args)
    else:
      stored.write(*args)
      self._empty_files(way)
      actual = _STOCK[0].call(stored.read, *args)
    self.assertEqual(actual, stored.expected(way, "as_written", _SIZES))

  @parameterized.parameters("vectorize", "pad")
  def testSavedElementsOpenOnStock(self, name):
    args = ("save", name, self.files, self.path)
    stored.write(*args)
    self.assertEqual(
        _STOCK[0].call(stored.read, *args), jobs.expected(name, _SIZES)
    )

  @parameterized.parameters(jobs.NAMES)
  def testSecondEpochReadsSnapshot(self, name):
    expected = jobs.expected(name, _SIZES)
    dataset = jobs.pipeline(name, self.files).snapshot(self.path).repeat(2)
    iterator = iter(dataset)
    first = jobs.lists(itertools.islice(iterator, len(expected)))
    self._empty_files("snapshot")
    self.assertEqual(first + jobs.lists(iterator), 2 * expected)

  def testSnapshotIsFoundAgain(self):
    for _ in range(3):
      dataset = tf.data.Dataset.range(7).batch(4).filter(lambda x: x > 1)
      dataset = dataset.rebatch(3, batch_mode="pad").snapshot(self.path)
      self.assertEqual(jobs.lists(dataset), [[2, 3, 4], [5, 6, 0]])
    self.assertLen(os.listdir(self.path), 1)

  def testStockRefusesGraphOfOurOps(self):
    args = ("graph", "row_filter", self.files, self.path)
    stored.write(*args)
    with self.assertRaisesRegex(
        ChildProcessError, "Op type not registered 'FilterDatasetV1000'"
    ):
      _STOCK[0].call(stored.read, *args)


@parameterized.parameters(*fixtures.PIPELINES)
class FixturesTest(tf.test.TestCase, parameterized.TestCase):

  def testGraph(self, name):
    _, expected = fixtures.PIPELINES[name]
    self.assertEqual(stored.read_graph(_FIXTURES / name / "graph.pb"), expected)

  def testCheckpoint(self, name):
    build, expected = fixtures.PIPELINES[name]
    for switch in "01":
      with switches.set_to(switch):
        rest = stored.resume(build(), str(_FIXTURES / name / "iterator"))
      self.assertEqual(rest, expected[fixtures.BATCHES_BEFORE_CHECKPOINT :])


def _resume(files, directory):
  """Returns the last checkpoint of a job that reads several pipelines."""
  iterators = {name: iter(jobs.pipeline(name, files)) for name in _RESUMED}
  checkpoint = tf.train.Checkpoint(iterators=iterators, step=tf.Variable(0))
  manager = tf.train.CheckpointManager(checkpoint, directory, max_to_keep=2)
  manager.restore_or_initialize()
  return checkpoint, manager


def _train(files, sizes, directory):
  """Checks each batch and saves a checkpoint after it, until it is killed."""
  checkpoint, manager = _resume(files, directory)
  expected = {name: jobs.expected(name, sizes) for name in _RESUMED}
  for step in range(checkpoint.step.numpy(), min(map(len, expected.values()))):
    for name, iterator in checkpoint.iterators.items():
      if next(iterator).numpy().tolist() != expected[name][step]:
        pathlib.Path(directory, "wrong").write_text(f"{name} at {step}")
    checkpoint.step.assign_add(1)
    manager.save()


class KillAndResumeTest(tf.test.TestCase):

  def testYieldsExactlyTheRest(self):
    directory, sizes = self.create_tempdir().full_path, [30, 60, 0, 2000]
    files, rng = jobs.write_files(directory, sizes), random.Random(0)
    for process in _FORKS:
      process.submit(_train, files, sizes, directory)
      deadline = time.monotonic() + 120
      for _ in range(rng.randint(2, 6)):
        latest = tf.train.latest_checkpoint(directory)
        while tf.train.latest_checkpoint(directory) in (None, latest):
          self.assertLess(time.monotonic(), deadline, "No new checkpoint.")
          time.sleep(0.02)
      time.sleep(rng.uniform(0, 0.05))
      process.kill()
    wrong = pathlib.Path(directory).glob("wrong")
    self.assertEmpty([file.read_text() for file in wrong])
    checkpoint, _ = _resume(files, directory)
    step = checkpoint.step.numpy()
    self.assertGreaterEqual(step, 2 * _KILLS)
    for name, iterator in checkpoint.iterators.items():
      self.assertEqual(jobs.lists(iterator), jobs.expected(name, sizes)[step:])


if __name__ == "__main__":
  tf.test.main()
