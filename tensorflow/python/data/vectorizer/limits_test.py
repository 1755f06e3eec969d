# SPDX-License-Identifier: Apache-2.0
"""Tests pipelines that run out of address space, or are told to stop."""

import pathlib
import resource
import tempfile
import threading
import time

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.data.ops import multi_device_iterator_ops
from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.eager import cancellation

Dataset = tf.data.Dataset
vectorize = tf.data.experimental.vectorize

_MEGABYTE = 1 << 20
_EXHAUSTED = "exhausted"


def _strings(count, width):
  return Dataset.range(count).map(lambda x: tf.as_string(x, width=width))


def _small_rows(_):
  return Dataset.range(50_000).map(lambda x: x + 1).batch(500), 100


def _shuffled_strings(_):
  return _strings(200_000, 1000).shuffle(200_000).batch(1000), 200


def _cached_rows_whose_errors_are_ignored(_):
  rows = Dataset.range(3000).map(lambda x: tf.fill([2**13], x))
  return rows.cache().ignore_errors().map(tf.reduce_max), 3000


def _large_batch_of_strings(_):
  return _strings(2000, 100_000).batch(2000).map(tf.strings.length), 1


def _many_threads(_):
  def inner(x):
    return Dataset.range(2000).map(lambda y: tf.fill([256], x + y))

  return Dataset.range(40).interleave(inner, 40, 1, 40).batch(1000), 80


def _long_line(folder):
  (folder / "line").write_bytes(b"x" * 80 * _MEGABYTE)
  return tf.data.TextLineDataset(str(folder / "line")).map(tf.strings.length), 1


def _long_record(folder):
  with tf.io.TFRecordWriter(str(folder / "record")) as writer:
    writer.write(b"x" * 120 * _MEGABYTE)
  records = tf.data.TFRecordDataset(str(folder / "record"))
  return records.map(tf.strings.length), 1


def _count_under_a_cap(build, spare):
  """Returns whether all elements came, or that there was no room."""
  with tempfile.TemporaryDirectory() as folder:
    dataset, count = build(pathlib.Path(folder))
    dataset = vectorize(dataset)
    list(vectorize(_small_rows(None)[0]))  # Starts TensorFlow's own threads.
    used = int(pathlib.Path("/proc/self/statm").read_text().split()[0])
    cap = used * resource.getpagesize() + spare * _MEGABYTE
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    try:
      with row_counts.counting() as counts:
        read = sum(1 for _ in dataset)
      return read == count <= counts.rows
    except tf.errors.ResourceExhaustedError:
      return _EXHAUSTED


class AddressSpaceTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.parameters(
      (_small_rows,),
      (_shuffled_strings,),
      (_cached_rows_whose_errors_are_ignored,),
      (_large_batch_of_strings,),
      (_many_threads,),
      (_long_line,),
      (_long_record,),
  )
  def testFinishesOrSaysThatThereIsNoRoom(self, build):
    outcomes = []
    for spare in 20, 100, 200, 350, 4000:
      with processes.fork() as process:
        outcomes.append(process.call(_count_under_a_cap, build, spare))
    self.assertContainsSubset(outcomes, [True, _EXHAUSTED])
    self.assertEqual(outcomes[0], _EXHAUSTED)
    self.assertIs(outcomes[-1], True)


def _endless():
  return Dataset.range(2**62).map(lambda x: x + 1)


def _never(dataset):
  return dataset.filter(lambda x: x < 0)


def _failing(x):
  return 1 // tf.minimum(x, 0)


def _looping(x):
  return tf.while_loop(lambda y: y != 0, lambda y: [y * 3], [2 * x + 1])[0]


# None of these ever gives an element.
_SEARCHES = {
    "Filter": lambda: _never(_endless()),
    "FilterThenPrefetch": lambda: _never(_endless()).batch(8).prefetch(2),
    "Skip": lambda: _endless().skip(2**61),
    "EmptyInnerDatasets": lambda: _endless().flat_map(
        lambda x: Dataset.range(-x)
    ),
    "ParallelInterleave": lambda: Dataset.range(4).interleave(
        lambda _: _never(_endless()), 4, num_parallel_calls=4
    ),
    "Shuffle": lambda: _endless().filter(lambda x: x < 9).shuffle(99),
    "IgnoredErrors": lambda: _endless().map(_failing).ignore_errors(),
    "Loop": lambda: _endless().map(lambda x: x).prefetch(1).map(_looping),
}


def _when_the_engine_runs(act):
  """Calls `act` on another thread, once rows have been through a function."""
  before = row_counts.now().rows

  def wait_and_act():
    while row_counts.now().rows == before:
      time.sleep(0.01)
    act()

  threading.Thread(target=wait_and_act, daemon=True).start()


def _stop_by_cancelling(iterator):
  manager = cancellation.CancellationManager()
  get_next = tf.function(lambda: next(iterator)).get_concrete_function()
  _when_the_engine_runs(manager.start_cancel)
  try:
    manager.get_cancelable_function(get_next)()
  except tf.errors.CancelledError:
    return True
  return False


def _stop_each_search():
  """Returns those that were stopped, and did no more work once dropped."""
  return [
      name
      for name, build in _SEARCHES.items()
      if _stop_by_cancelling(iter(vectorize(build())))
      and row_counts.falls_idle(0.05)
  ]


def _drop_each_search():
  stopped = []
  for name, build in _SEARCHES.items():
    first = Dataset.from_tensors(tf.zeros([], tf.int64))
    search = build().unbatch() if "Prefetch" in name else build()
    iterator = iter(vectorize(first.concatenate(search)).prefetch(2))
    running = threading.Event()
    _when_the_engine_runs(running.set)
    next(iterator)
    running.wait()
    del iterator
    stopped += [name] * row_counts.falls_idle(0.05)
  return stopped


def _checkpoint_after_cancelling():
  iterator = iter(vectorize(_SEARCHES["Shuffle"]()))
  _stop_by_cancelling(iterator)
  try:
    tf.train.Checkpoint(iterator=iterator).write("ram://checkpoint")
  except tf.errors.OpError as error:
    return type(error)


def _drop_a_distributed_iterator_that_waits():
  started, never = (tf.queue.FIFOQueue(9, tf.int64) for _ in range(2))

  def wait_after_the_first(x):
    with tf.control_dependencies([started.enqueue(x)]):
      return never.dequeue()

  never.enqueue(0)
  iterator = multi_device_iterator_ops.OwnedMultiDeviceIterator(
      vectorize(Dataset.range(9).map(wait_after_the_first)),
      ["/cpu:0"],
      prefetch_buffer_size=0,
  )
  with row_counts.counting() as counts:
    next(iterator)
  waiting = [int(started.dequeue()) for _ in range(2)]
  del iterator
  return counts.rows, waiting


class StoppingTest(tf.test.TestCase, parameterized.TestCase):

  def setUp(self):
    super().setUp()
    self.process = self.enter_context(processes.fork())

  def testCancellingStopsASearch(self):
    self.assertEqual(self.process.call(_stop_each_search), [*_SEARCHES])

  def testDroppingStopsASearch(self):
    self.assertEqual(self.process.call(_drop_each_search), [*_SEARCHES])

  def testDroppingStopsADistributedIterator(self):
    result = self.process.call(_drop_a_distributed_iterator_that_waits)
    self.assertEqual(result, (1, [0, 1]))

  def testRefusesACheckpointThatMayLackRows(self):
    error = self.process.call(_checkpoint_after_cancelling)
    self.assertIs(error, tf.errors.CancelledError)


if __name__ == "__main__":
  tf.test.main()
