# SPDX-License-Identifier: Apache-2.0
"""Tests what the table cannot: gradients, XLA, devices and whole layers."""

import sys
from unittest import mock

from absl.testing import parameterized
import keras
import numpy as np
import tensorflow as tf

from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.converters.testing import cases
from tensorflow.python.ops.parallel_for.converters.testing import oracle

_layers = keras.layers
_SEEDS = cases.ints(2, high=1000)
_IMAGES = cases.floats(4, 6, 3)


def _looped(fn, args):
  return tf.stack([fn(*row) for row in zip(*map(tf.unstack, args))])


def _vectorized(fn, args, fallback=False):
  return tf.vectorized_map(lambda row: fn(*row), args, fallback)


def _ops(fn, *args):
  return oracle.op_types(tf.function(fn).get_concrete_function(*args))


def _gradient(fn, x):
  with tf.GradientTape() as tape:
    tape.watch(x)
    y = tf.square(fn(x))
  return tf.convert_to_tensor(tape.gradient(y, x))


def _uniform(seed):
  return tf.random.stateless_uniform([2], seed)


# Functions of a float tensor and of a second argument.
_DIFFERENTIABLE = (
    ("Slice", lambda x, i: tf.slice(x, [i, i, 0], [2, 3, 3]), cases.ints()),
    ("Index", lambda x, i: x[:, i], cases.ints(low=-3)),
    ("Gather", lambda x, _: tf.gather(x, [2, 0], axis=-1), cases.ints()),
    ("GatherNd", tf.gather_nd, cases.longs(5, 2)),
    ("Roll", lambda x, i: tf.roll(x, i, -2)[0], cases.ints()),
    ("Resize", lambda x, _: tf.image.resize(x, [3, 3]), cases.ints()),
    (
        "Segments",
        lambda x, i: tf.math.unsorted_segment_sum(x, i, 3),
        cases.ints(4),
    ),
    (
        "MirrorPad",
        lambda x, _: tf.pad(x, [[1, 2], [0, 1], [0, 0]], "REFLECT"),
        cases.ints(),
    ),
    ("Noise", lambda x, s: x * tf.random.stateless_normal([3], s), _SEEDS),
    (
        "Gamma",
        lambda x, s: tf.random.stateless_gamma([2, 3], s, tf.exp(x[0, 0])),
        _SEEDS,
    ),
    (
        "Categorical",
        lambda x, s: tf.gather(x, tf.random.stateless_categorical(x[0], 2, s)),
        _SEEDS,
    ),
)


class ConvertersTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.named_parameters(*_DIFFERENTIABLE)
  def testGradientEqualsLoop(self, fn, other):
    x = tf.constant(_IMAGES)
    expected = _gradient(lambda x: _looped(fn, (x, other)), x)
    batched = lambda x: _vectorized(fn, (x, other))  # noqa: E731
    for gradient in _gradient, tf.function(_gradient, autograph=False):
      self.assertAllClose(gradient(batched, x), expected, atol=1e-4, rtol=1e-4)

  def testSoftmaxOfScalarsDoesNotMixRows(self):
    # Not in the conformance table: a loop's error type depends on oneDNN.
    @tf.function(input_signature=[tf.TensorSpec(None)], autograph=False)
    def batched(x):
      return tf.vectorized_map(lambda row: tf.raw_ops.Softmax(logits=row), x)

    with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "rank 1 or"):
      batched([1.0, 2.0])

  @parameterized.named_parameters(*_DIFFERENTIABLE[:-2])
  def testCompilesWithXla(self, fn, other):
    compiled = tf.function(_vectorized, jit_compile=True)
    args = (tf.constant(_IMAGES), tf.constant(other))
    self.assertAllClose(
        compiled(fn, args, fallback=True),
        _looped(tf.function(fn, jit_compile=True), args),
        atol=1e-5,
    )

  def testRandomOpsCompileAfterBeingTracedWithoutXla(self):
    def draw(seed):
      return (
          tf.random.stateless_uniform([2, 3], seed, 0, 100, tf.int32),
          tf.random.stateless_normal([], seed),
      )

    traced = tf.function(lambda seeds: tf.vectorized_map(draw, seeds))
    seeds = tf.constant(_SEEDS)
    traced(seeds)
    compiled = tf.function(lambda seeds: traced(seeds), jit_compile=True)
    rows = [tf.function(draw, jit_compile=True)(seed) for seed in seeds]
    for actual, expected in zip(compiled(seeds), zip(*rows)):
      self.assertAllClose(actual, tf.stack(expected))
    self.assertEqual(traced.experimental_get_tracing_count(), 1)

  def testStockCallsBuildStockOps(self):
    def fn(seed):
      return _uniform(seed), tf.strings.format("{}", seed)

    found = _ops(_vectorized, fn, (tf.constant(_SEEDS),))
    self.assertEmpty([op for op in found if op.endswith("V1000")])

  def testRandomOpsSurviveSavedModel(self):
    def draw(seed, alpha):
      return tf.random.stateless_gamma([2], seed, alpha)

    alphas = tf.constant([0.5, 1.0, 4.0])
    module = tf.Module()
    module.f = tf.function(lambda a: _vectorized(draw, (_SEEDS, a)))
    expected = _gradient(module.f, alphas)
    path = self.create_tempdir().full_path
    tf.saved_model.save(module, path)
    loaded = tf.saved_model.load(path)
    self.assertAllEqual(loaded.f(alphas), _looped(draw, (_SEEDS, alphas)))
    self.assertAllClose(_gradient(loaded.f, alphas), expected)

  def testSharedInputsAreNotCopiedForEachRow(self):
    table = tf.constant(_IMAGES[0])

    def read(x, at):
      return [
          table[at[0]],
          tf.slice(table, at, [2, 2, 1]),
          tf.gather_nd(table, at),
          tf.searchsorted(tf.range(9), at),
          tf.gather(x, [1, 0]),
      ]

    args = (tf.constant(_IMAGES), tf.constant(cases.ints(3)))
    found = _ops(_vectorized, read, args)
    self.assertNoCommonElements(found, {"BroadcastTo", "Tile"})

  def testIndexingCopiesOnlyWhatItReturns(self):
    table = tf.zeros([50, 8])

    def read(i):
      return table[i, 1], tf.slice(table, [i, 1], [2, 2])

    function = tf.function(lambda: _vectorized(read, (tf.range(9),)))
    for op in function.get_concrete_function().graph.get_operations():
      if op.type == "GatherV2":
        self.assertLessEqual(op.outputs[0].shape.num_elements(), 9 * 4)

  def testReturnedFeaturesAreParsedAsABatch(self):
    spec = {
        "v": tf.io.VarLenFeature(tf.int64),
        "w": tf.io.FixedLenSequenceFeature([], tf.int64, True),
    }
    records = tf.constant(cases.RECORDS)
    actual = _vectorized(
        lambda s: tf.io.parse_single_example(s, spec), (records,)
    )
    expected = tf.io.parse_example(records, spec)
    self.assertAllEqual(
        tf.sparse.to_dense(actual["v"]), tf.sparse.to_dense(expected["v"])
    )
    self.assertAllEqual(actual["w"], expected["w"])

  def testStatefulSamplesOfNoRowsHaveTheirShape(self):
    def draw(logits):
      return [tf.random.categorical(t, 5) for t in (logits, tf.zeros([2, 3]))]

    for samples in _vectorized(draw, (tf.zeros([0, 2, 3]),)):
      self.assertAllEqual(tf.shape(samples), [0, 2, 5])

  def testPrint(self):
    def show(x, word):
      tf.print("x:", x)
      tf.print(word)
      return x

    with self.captureWritesToStream(sys.stderr) as printed:
      _vectorized(show, (tf.range(2), tf.constant(["a", "b"])))
    self.assertIn("x: [0 1]\na\nb\n", printed.contents())

  def testProgramsMayRegisterTheirOwnConverter(self):
    with mock.patch.dict(pfor._pfor_converter_registry):
      pfor.RegisterPFor("StringLower")(lambda op: op.input(0))
      kept = _vectorized(tf.strings.lower, (tf.constant(["A", "B"]),))
    self.assertAllEqual(kept, [b"A", b"B"])

  def testKerasPreprocessingLayersNeedNoLoop(self):
    words, numbers = cases.words(4), cases.longs(4, high=5)
    for layer, rows in [
        (_layers.Normalization(mean=[1, 2, 3], variance=[4, 5, 6]), _IMAGES),
        (_layers.Rescaling(0.5, 1), _IMAGES),
        (_layers.Resizing(3, 3, crop_to_aspect_ratio=True), _IMAGES),
        (_layers.Resizing(3, 3, antialias=True), _IMAGES),
        (_layers.CenterCrop(2, 2), _IMAGES),
        (_layers.StringLookup(vocabulary=["DATE"], num_oov_indices=2), words),
        (_layers.StringLookup(vocabulary=["DATE"], output_mode="count"), words),
        (_layers.IntegerLookup(vocabulary=[1], output_mode="one_hot"), numbers),
        (_layers.Hashing(7, output_mode="multi_hot"), numbers),
        (_layers.Hashing(7, salt=3), words),
        (_layers.Discretization([0.0, 1.0]), _IMAGES),
        (_layers.CategoryEncoding(5), numbers),
        (_layers.CategoryEncoding(5, output_mode="count"), numbers),
    ]:
      with self.subTest(layer.name):
        args = (tf.constant(rows),)
        expected = _looped(layer, args)
        actual = _vectorized(layer, args)
        np.testing.assert_allclose(actual, expected, atol=1e-6, strict=True)


if __name__ == "__main__":
  tf.test.main()
