# SPDX-License-Identifier: Apache-2.0
"""Tests for `next()` on an eager iterator."""

import collections
from concurrent import futures
import contextlib
import copy
import gc
import os
import pathlib
import subprocess
import sys
from unittest import mock
import weakref

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.iteration import _pywrap_eager_next
from tensorflow.python.data.iteration import eager_next
from tensorflow.python.data.ops import iterator_ops
from tensorflow.python.data.ops import map_op
from tensorflow.python.data.util import nest
from tensorflow.python.data.vectorized_testing.helpers import element_kinds
from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorized_testing.helpers import stock
from tensorflow.python.eager import context
from tensorflow.python.eager import executor
from tensorflow.python.framework import op_callbacks
from tensorflow.python.ops import gen_dataset_ops

Point = collections.namedtuple("Point", "y x")

# Ends while daemon threads are in `next()`, in C++ and in a decoder's Python.
_DAEMONS = """
import threading, time
import tensorflow as tf

def read(iterator):
  for _ in iterator:
    pass

options = tf.data.Options()
options.autotune.enabled = False
for value in (1, 2), (tf.ragged.constant([[1], []]), 2):
  dataset = tf.data.Dataset.from_tensors(value).repeat().with_options(options)
  for iterator in iter(dataset), dataset.as_numpy_iterator():
    threading.Thread(target=read, args=[iterator], daemon=True).start()
time.sleep(0.2)
"""


def _python_calls(function, *args):
  """Returns the name of each Python function that runs during a call."""
  names = []
  sys.setprofile(
      lambda frame, event, _: event == "call"
      and names.append(frame.f_code.co_name)
  )
  try:
    function(*args)
  finally:
    sys.setprofile(None)
  return names


class AsOnStockTest(tf.test.TestCase, parameterized.TestCase):

  @classmethod
  def setUpClass(cls):
    super().setUpClass()
    cls.stock = processes.start(stock.environment())
    cls.addClassCleanup(cls.stock.kill)

  @parameterized.product(
      name=list(element_kinds.DATASETS),
      numpy=[False, True],
      direct=[True, False],
  )
  def testElementsAndErrors(self, name, numpy, direct):
    if not direct:  # As for an iterator on a GPU.
      self.enter_context(
          mock.patch.object(eager_next, "_direct_reader", return_value=None)
      )
    expected = self.stock.call(element_kinds.outcomes, name, numpy)
    self.assertIn(expected[-1][0], ("StopIteration", "refused"))
    self.assertEqual(element_kinds.outcomes(name, numpy), expected)


class EagerNextTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.parameters(
      (lambda x: x,),
      (lambda x: (x,),),
      (lambda x: {"b": x, "a": (x + 1, {"d": x + 2, "c": x + 3}, ())},),
      (lambda x: (Point(x, {"k": x + 1}), None, x + 2),),
      (lambda x: collections.OrderedDict(b=x, a=x + 1),),
      (lambda x: tf.ragged.range([x, 2]),),
      (lambda x: {"r": tf.ragged.range([x, 1]), "a": x, "z": x + 1},),
  )
  def testElementsAreThoseOfTheGeneralPath(self, function):
    dataset = tf.data.Dataset.range(3).map(function)
    self.assertTrue(_pywrap_eager_next.is_plain())
    actual = list(dataset)
    with context.execution_mode(context.ASYNC):
      self.assertFalse(_pywrap_eager_next.is_plain())
      expected = list(dataset)
      # The end of the sequence has left no error in the executor.
      self.assertAllEqual(tf.constant(1) + 1, 2)
    self.assertLen(actual, 3)
    self.assertEqual(repr(actual), repr(expected))

  def testRunsNoFinalizerThatCouldSwallowASignal(self):
    iterator = iter(tf.data.Dataset.range(3))
    with mock.patch.object(executor.Executor, "__del__") as finalizer:
      self.assertEqual([int(next(iterator)) for _ in range(3)], [0, 1, 2])
    finalizer.assert_not_called()

  @parameterized.parameters(("0", 1), ("1", 0))
  def testRunsTheGeneralCodeOnlyWithoutFastKernels(self, value, calls):
    self.enter_context(mock.patch.dict(os.environ, TF_DATA_FAST_KERNELS=value))
    dataset = tf.data.Dataset.range(7, 9)
    for iterator in iter(dataset), dataset.as_numpy_iterator():
      self.assertEqual(int(next(iterator)), 7)
      names = _python_calls(next, iterator)
      self.assertEqual(names.count("iterator_get_next"), calls)
      self.assertEqual("_next_internal" in names, bool(calls))

  @parameterized.parameters("scalar", "pair", "wide_dict", "nested")
  def testDenseElementsTakeOnePythonCall(self, name):
    dataset = element_kinds.DATASETS[name]()
    for iterator in iter(dataset), dataset.as_numpy_iterator():
      next(iterator)
      self.assertEqual(_python_calls(next, iterator), ["__next__"])

  def testOpCallbacksSeeTheOp(self):
    iterator, seen = iter(tf.data.Dataset.range(3)), []
    next(iterator)

    def callback(op_type, *_, **__):
      seen.append(op_type)

    op_callbacks.add_op_callback(callback)
    try:
      element = next(iterator)
    finally:
      op_callbacks.remove_op_callback(callback)
    self.assertEqual(seen, ["IteratorGetNext"])
    self.assertEqual([element, *iterator], [1, 2])

  @parameterized.parameters("_server_def", "_collective_ops_server_def")
  def testAServerTakesTheGeneralPath(self, field):
    iterator = iter(tf.data.Dataset.range(3))
    next(iterator)
    with mock.patch.object(context.context(), field, tf.train.ServerDef()):
      self.assertIn("_next_internal", _python_calls(next, iterator))

  def testSubclassKeepsItsOwnCode(self):
    class Doubled(iterator_ops.OwnedIterator):

      def _next_internal(self):
        return 2 * super()._next_internal()

    self.assertEqual(list(Doubled(tf.data.Dataset.range(3))), [0, 2, 4])

  def testCopyOutlivesTheOriginal(self):
    iterator = iter(tf.data.Dataset.range(4))
    next(iterator)
    other = copy.copy(iterator)
    del iterator
    self.assertEqual(next(other), 1)
    with context.execution_mode(context.ASYNC):
      self.assertEqual(list(other), [2, 3])

  def testHandleOfAnotherResourceIsTheOpsError(self):
    iterator = iterator_ops.OwnedIterator(
        components=[tf.Variable(1).handle],
        element_spec=tf.TensorSpec([], tf.int32),
    )
    with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "wrong type"):
      next(iterator)

  def testValueThatNumpyCannotHold(self):
    variant = tf.data.experimental.to_variant(tf.data.Dataset.range(1))
    dataset = tf.data.Dataset.from_tensors((1, variant, 2)).repeat(2)
    iterator = dataset.as_numpy_iterator()
    for _ in range(2):
      with self.assertRaisesRegex(tf.errors.OpError, "variant to a NumPy"):
        next(iterator)
    self.assertEmpty(list(iterator))

  @parameterized.parameters(False, True)
  def testRestoresInPlace(self, symbolic):
    options = tf.data.Options()
    options.experimental_symbolic_checkpoint = symbolic
    iterator = iter(tf.data.Dataset.range(6).with_options(options))
    checkpoint = tf.train.Checkpoint(iterator=iterator)
    self.assertEqual([next(iterator), next(iterator)], [0, 1])
    path = checkpoint.write(self.create_tempdir().full_path + "/checkpoint")
    self.assertEqual(list(iterator), [2, 3, 4, 5])
    checkpoint.read(path)
    self.assertEqual(list(iterator), [2, 3, 4, 5])

  def testFlushesDenormalsOnlyInThePipeline(self):
    tiny = np.float32([1e-39])
    options = tf.data.Options()
    options.autotune.enabled = False
    dataset = tf.data.Dataset.from_tensors(tiny)
    # This keeps the function on the thread that asks for the element.
    dataset = map_op._MapDataset(
        dataset, lambda x: x * 0.5, use_inter_op_parallelism=False
    ).with_options(options)
    expected = iter(dataset)._next_internal().numpy()
    self.assertEqual(next(iter(dataset)).numpy().tobytes(), expected.tobytes())
    self.assertNotEqual((tiny * 0.5).view(np.int32), 0)

  def testProfilerSeesTheWait(self):
    iterator = iter(tf.data.Dataset.range(3))
    directory = self.create_tempdir().full_path
    with tf.profiler.experimental.Profile(directory):
      next(iterator)
    (trace,) = pathlib.Path(directory).rglob("*.xplane.pb")
    self.assertIn(b"IteratorGetNextOp::DoCompute", trace.read_bytes())

  @parameterized.product(name=["composites", "failing"], numpy=[False, True])
  def testLeaksNoObject(self, name, numpy):
    dataset = element_kinds.DATASETS[name]().repeat()
    iterator = dataset.as_numpy_iterator() if numpy else iter(dataset)

    def blocks_after_reading():
      for _ in range(600):
        with contextlib.suppress(tf.errors.InvalidArgumentError):
          next(iterator)
      gc.collect()
      return sys.getallocatedblocks()

    before = blocks_after_reading()
    self.assertLess(blocks_after_reading() - before, 100)

  def testExitsWhileDaemonThreadsRead(self):
    result = subprocess.run(
        [sys.executable, "-c", _DAEMONS], capture_output=True, check=False
    )
    self.assertEqual(result.returncode, 0, result.stderr)

  @parameterized.parameters(
      "wide_dict", "named", "ordered", "composites", "ragged_static_batches"
  )
  def testCommonElementsSkipTheGeneralCode(self, name):
    dataset = element_kinds.DATASETS[name]()
    iterators = iter(dataset), dataset.as_numpy_iterator()
    for owner, method in (
        (nest, "pack_sequence_as"),
        (nest, "map_structure"),
        (tf.RaggedTensor, "__init__"),
        (tf.RaggedTensor, "numpy"),
        (tf.SparseTensor, "__init__"),
        (tf.SparseTensor, "_numpy"),
    ):
      self.enter_context(
          mock.patch.object(owner, method, side_effect=AssertionError)
      )
    for iterator in iterators:
      self.assertLen(list(iterator), len(dataset))

  def testNumpyIteratorReadsNothingAhead(self):
    dataset = tf.data.Dataset.range(5).map(lambda x: {"x": x})
    iterator, other = dataset.as_numpy_iterator(), dataset.as_numpy_iterator()
    self.assertEqual([next(iterator), next(other)], [{"x": 0}] * 2)
    self.assertEqual(next(iterator), {"x": 1})
    other.restore(iterator.save())
    self.assertEqual([element["x"] for element in other], [2, 3, 4])

  def testNumpyIteratorUnderAsynchronousExecution(self):
    iterator = tf.data.Dataset.range(3).as_numpy_iterator()
    self.assertEqual(next(iterator), 0)
    with context.execution_mode(context.ASYNC):
      self.assertEqual(list(iterator), [1, 2])
      self.assertAllEqual(tf.constant(1) + 1, 2)

  def testIteratorsAreFreedAtOnce(self):
    dataset = element_kinds.DATASETS["composites"]()
    gc.disable()
    self.addCleanup(gc.enable)
    for make in (dataset.__iter__, dataset.as_numpy_iterator):
      iterator = make()
      next(iterator)
      reference = weakref.ref(iterator)
      del iterator
      self.assertIsNone(reference())

  def testDispatchesNoOp(self):
    iterator = iter(tf.data.Dataset.range(3))
    with mock.patch.object(gen_dataset_ops, "iterator_get_next") as op:
      self.assertEqual(list(iterator), [0, 1, 2])
    op.assert_not_called()

  def testOutlivesTheCacheOfKernels(self):
    self.addCleanup(tf.random.set_seed, None)
    for i, x in enumerate(tf.data.Dataset.range(30).map(tf.square)):
      tf.random.set_seed(i)
      self.assertAllEqual(tf.fill([i], x), [i * i] * i)

  def testThreadsShareAnIterator(self):
    def rows():
      yield from range(400)

    iterator = iter(tf.data.Dataset.from_generator(rows, tf.int64))
    with futures.ThreadPoolExecutor(4) as pool:
      parts = list(pool.map(list, [iterator] * 4))
    self.assertCountEqual([int(x) for part in parts for x in part], range(400))

  def testShapesAreStillChecked(self):
    variant = tf.data.experimental.to_variant(tf.data.Dataset.range(3))
    spec = tf.TensorSpec([2], tf.int64)
    with self.assertRaises(tf.errors.InvalidArgumentError):
      next(iter(tf.data.experimental.from_variant(variant, spec)))

  def testGraphsTakeTheGeneralPath(self):
    iterator = iter(tf.data.Dataset.range(3))
    self.assertEqual(next(iterator), 0)
    self.assertEqual(tf.function(lambda: next(iterator))(), 1)


if __name__ == "__main__":
  tf.test.main()
