# SPDX-License-Identifier: Apache-2.0
"""Tests that any stateless function runs in the engine, whatever it holds."""

import collections

from absl.testing import parameterized
import keras
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
Pair = collections.namedtuple("Pair", "second first")

_ROWS = 70


def _floats(x):
  return tf.cast(x, tf.float32) * tf.linspace(-0.1, 0.2, 13)


def _collatz(x):
  return tf.cond(x % 2 == 0, lambda: x // 2, lambda: 3 * x + 1)


def _collatz_steps(x):
  return tf.while_loop(
      lambda x, _: x > 1, lambda x, n: (_collatz(x), n + 1), (x % 12, 0)
  )[1]


def _nested_loops(x):
  def body(i, total):
    return i + 1, total + _collatz_steps(x + i)

  return tf.while_loop(lambda i, _: i < x % 3, body, (x * 0, 0))[1]


def _tensor_array(x):
  array = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[13])
  for i in tf.range(x % 4):
    array = array.write(array.size(), tf.exp(_floats(i + x)))
  return array.stack()


def _tensor_array_without_a_loop(x):
  array = tf.TensorArray(tf.int64, 3, clear_after_read=False).write(0, x)
  return array.write(1, x + 1).stack(), array.write(2, -x).stack()


def _gradient(x):
  values = _floats(x)
  with tf.GradientTape() as tape:
    tape.watch(values)
    loss = tf.cond(x % 2 == 0, lambda: tf.sin(values), lambda: values**2)
  return tape.gradient(loss, values)


def _optional(x):
  return tf.experimental.Optional.from_value(x + 1).get_value()


@tf.function(jit_compile=True)
def _compiled(values):
  return tf.exp(values) * values + 0.3


class FunctionTestBase(base.VectorizeTestBase):

  def assertMapsAlike(self, function, status=None, source=None):
    source = Dataset.range(_ROWS) if source is None else source
    dataset = source.map(function)
    statuses = status and [*base.statuses(source), status]
    with self.assertEngineRuns(int(source.cardinality())):
      return self.assertEquivalent(lambda: dataset, statuses, strict=True)


class ValuesTest(FunctionTestBase):

  def testNestedStructures(self):
    source = Dataset.range(70).map(lambda x: (x, {"p": Pair(x + 1, [x, 2])}))
    self.assertMapsAlike(
        lambda x, d: {"z": d, "a": (x, 7, "s", None)}, base.VECTORIZED, source
    )

  def testCapturedTensors(self):
    weights = tf.reshape(tf.range(2100), [70, 30])
    self.assertMapsAlike(
        lambda x: (tf.gather(weights, x), weights), base.VECTORIZED
    )
    self.assertMapsAlike(lambda x: weights[x])

  def testResultsThatAreArgumentsOrRepeated(self):
    def function(x):
      y = _floats(x)
      return x, y, y, y + 1, x

    self.assertMapsAlike(function)

  def testRowsOfTheSourceAreNotOverwritten(self):
    source = Dataset.from_tensor_slices(np.ones([70, 16], np.float32))
    dataset = Dataset.zip(source.map(tf.exp), source.cache().map(tf.negative))
    self.assertEquivalent(lambda: dataset, epochs=2)

  @parameterized.named_parameters(
      ("LengthInside", lambda x: tf.reduce_sum(tf.range(x % 5)) * 3 + x),
      ("Length", lambda x: tf.exp(_floats(x)[: x % 14]) + 1),
      ("RunsOfOneLength", lambda x: tf.exp(_floats(x)[: x // 10]) + 1),
      ("Rank", lambda x: tf.reshape(x, tf.ones([x % 3], tf.int32)) + 1),
      ("Mask", lambda x: _floats(x)[_floats(x) > 1]),
      ("Ragged", lambda x: tf.ragged.range([x % 3, 2]) * 2),
      ("Sparse", lambda x: tf.sparse.from_dense([x % 3, 2])),
      ("Words", lambda x: tf.strings.split(tf.as_string(x**3), "1")),
      ("Optional", _optional),
      ("Half", lambda x: tf.exp(tf.cast(_floats(x), tf.float16)) * 0.3),
      ("Complex", lambda x: tf.exp(tf.complex(_floats(x), 0.5)) * 0.3),
      ("Stateless", lambda x: tf.random.stateless_normal([3], [x, 1])),
  )
  def testValues(self, function):
    self.assertMapsAlike(function)

  def testRaggedAndSparseArguments(self):
    ragged = tf.ragged.range(np.arange(70) % 5)
    source = Dataset.from_tensor_slices((ragged, ragged.to_sparse()))
    self.assertMapsAlike(
        lambda r, s: (r + 1, tf.sparse.to_dense(s) * 2), source=source
    )

  def testRuleRunsAfterAnOpWithoutOne(self):
    def function(x):
      return (tf.unique(_floats(x), tf.int64).idx * 3 + x) // 2 - 1

    with self.assertRunsByColumn():
      self.assertMapsAlike(function, base.PARTLY, Dataset.range(600))

  def testKernelKeepsNothingOfTheRowBefore(self):
    texts = [b"\xef\xbb\xbfq", "a".encode("utf-16")] * 300
    dataset = Dataset.from_tensor_slices(texts).map(
        lambda text: tf.strings.unicode_transcode(text, "UTF-16", "UTF-8")
    )
    with self.assertEngineRuns(6):
      results = list(tf.data.experimental.vectorize(dataset))
    self.assertAllEqual(results[1::2], [b"a"] * 300)

  def testConstantThatIsComputedBetweenEffects(self):
    total = tf.Variable(0.0)

    def function(x):
      with tf.control_dependencies([total.assign_add(1.0)]):
        shared = tf.exp(tf.constant([1.0, 2.0, 3.0]))
      total.assign_add(shared[0])
      shared *= 2.0
      return x, tf.reverse(shared, [0]), tf.tile(shared, [50])

    self.assertEquivalent(lambda: Dataset.range(200).map(function).batch(50))

  def testEmptyRowsWithHugeDimensions(self):
    def function(x):
      empty = tf.reshape(tf.fill([0], x), tf.constant([2**62, 0], tf.int64))
      either = tf.cond(x % 2 == 0, lambda: empty, lambda: tf.fill([2, 2], x))
      return tf.shape(empty, tf.int64), tf.reduce_sum(either)

    self.assertEquivalent(lambda: Dataset.range(300).map(function))


class ControlFlowTest(FunctionTestBase):

  def testCondRunsByColumn(self):
    with self.assertRunsByColumn():
      self.assertMapsAlike(_collatz, base.VECTORIZED, Dataset.range(600))

  @parameterized.named_parameters(
      ("ConstantBranches", lambda x: tf.cond(x > 9, lambda: 1, lambda: 2)),
      ("OneBranchOnly", lambda x: tf.cond(x < 0, lambda: x // 0, lambda: x)),
      ("BranchesOfTwoShapes", lambda x: tf.cond(
          x % 3 == 0, lambda: _floats(x), lambda: tf.zeros([2, 2]))),
      ("SharedPredicate", lambda x: tf.cond(
          tf.random.stateless_uniform([], [1, 2]) > 0, lambda: -x, lambda: x)),
      ("NestedCond", lambda x: tf.cond(
          x % 3 == 0, lambda: _collatz(_collatz(x)), lambda: _collatz(x + 1))),
      ("RaggedCond", lambda x: tf.cond(
          x % 3 == 0, lambda: tf.ragged.range([x, 1]),
          lambda: tf.ragged.range([x % 2]))),
      ("SwitchCase", lambda x: tf.switch_case(
          tf.cast(x % 5 - 1, tf.int32),
          [lambda: tf.exp(_floats(x)), lambda: _floats(-x)[:3], lambda: 1.0])),
      ("Case", lambda x: tf.case(
          [(x < 9, lambda: x), (x < 30, lambda: -x)], lambda: x * x)),
      ("CondInLoop", _collatz_steps),
      ("LoopInCond", lambda x: tf.cond(
          x % 2 == 0, lambda: _collatz_steps(x), lambda: -1) + 1),
      ("NestedLoops", _nested_loops),
      ("MapFn", lambda x: tf.map_fn(tf.sin, _floats(x)[: x % 4 + 1])),
      ("Scan", lambda x: tf.scan(tf.add, _floats(x))),
      ("VectorizedMap", lambda x: tf.vectorized_map(tf.sin, _floats(x))),
      ("TensorArray", _tensor_array),
      ("TensorArrayWithoutALoop", _tensor_array_without_a_loop),
      ("Gradient", _gradient),
      ("Calls", lambda x: tf.function(tf.function(_collatz))(x) + 1),
      ("CallThatIsNotInlined", lambda x: tf.function(
          _collatz, experimental_attributes={"_noinline": True})(x) + 1),
      ("Compiled", lambda x: _compiled(_floats(x)) + 1),
      ("CompiledInCond", lambda x: tf.cond(
          x % 2 == 0, lambda: _compiled(_floats(x)), lambda: _floats(x))),
  )  # fmt: skip
  def testSameResults(self, function):
    recorded = self.assertMapsAlike(function)
    self.assertNotIn(outcomes.Error("InvalidArgumentError"), recorded)

  @parameterized.named_parameters(
      ("Branch", lambda x: tf.cond(
          x % 2 == 0, lambda: 9 // (x % 3), lambda: x)),
      ("Predicate", lambda x: _collatz(9 // (x % 7))),
      ("Loop", lambda x: tf.map_fn(lambda i: 9 // (i % 7), x + [0, 1])),
      ("BeforeALoop", lambda x: _collatz_steps(9 // (x % 7))),
  )  # fmt: skip
  def testFailingRows(self, function):
    recorded = self.assertMapsAlike(function)
    self.assertIn(outcomes.Error("InvalidArgumentError"), recorded)


class LibraryTest(FunctionTestBase):

  def testStaticTables(self):
    table = base.static_table()
    vocabulary = tf.lookup.StaticVocabularyTable(table._initializer, 3)
    lookup = tf.function(vocabulary.lookup)
    self.assertMapsAlike(table.lookup, base.VECTORIZED)
    self.assertMapsAlike(lambda x: (table.size(), lookup(x)))

  def testTableOfASavedModel(self):
    module = tf.Module()
    module.table = base.static_table()
    signature = [tf.TensorSpec([], tf.int64)]
    module.lookup = tf.function(module.table.lookup, input_signature=signature)
    path = self.create_tempdir().full_path
    tf.saved_model.save(module, path)
    loaded = tf.saved_model.load(path)
    self.assertMapsAlike(loaded.lookup, base.VECTORIZED)

  def testKerasLayers(self):
    words = keras.layers.StringLookup(vocabulary=["1", "5", "9"])
    buckets = keras.layers.Discretization([0.5, 20.0])
    scale = keras.layers.Normalization(axis=None, mean=3.0, variance=4.0)
    hashing = keras.layers.Hashing(11)

    def prepare(x):
      text, number = tf.as_string([x]), tf.cast([x], tf.float32)
      return words(text), hashing(text), buckets(number), scale(number)

    prepare(tf.constant(0, tf.int64))  # Builds the layers.
    self.assertMapsAlike(prepare)

  def testJpegs(self):
    rng = np.random.default_rng(0)
    jpegs = [
        tf.io.encode_jpeg(rng.integers(256, size=(8 + i, 9, 3), dtype=np.uint8))
        for i in range(20)
    ]

    @tf.function
    def load(jpeg):
      return tf.image.resize(tf.io.decode_jpeg(jpeg, 3), [4, 4]) / 255.0

    self.assertMapsAlike(load, base.PARTLY, Dataset.from_tensor_slices(jpegs))

  def testConvolution(self):
    rng = np.random.default_rng(0)
    images = rng.normal(size=(20, 1, 9, 9, 3)).astype(np.float32)
    kernel = rng.normal(size=(3, 3, 3, 4)).astype(np.float32)

    def features(image):
      result = tf.nn.bias_add(tf.nn.conv2d(image, kernel, 1, "SAME"), [1.0] * 4)
      return tf.nn.avg_pool2d(tf.nn.relu(result), 2, 2, "VALID")

    self.assertMapsAlike(features, source=Dataset.from_tensor_slices(images))


if __name__ == "__main__":
  tf.test.main()
