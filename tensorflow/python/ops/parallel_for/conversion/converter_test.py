# SPDX-License-Identifier: Apache-2.0
"""Tests for the ops that run per row, and for side effects."""

from unittest import mock

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.framework import function as function_lib
from tensorflow.python.ops.parallel_for import control_flow_ops
from tensorflow.python.ops.parallel_for.conversion import loop_body
from tensorflow.python.ops.parallel_for.testing import loop_test_base

COUNTS = [2, 0, 5, 1]
MATRIX = [[1.0, 2.0, 3.0], [-4.0, 0.5, 1.0], [0.0, -0.5, 0.0]]
TEXT = ["a bc def", "", "gh i"]


def records():
  examples = [tf.train.Example() for _ in range(3)]
  for example, values in zip(examples, [[1, 2, 3], [4], [5, 6]]):
    example.features.feature["v"].int64_list.value.extend(values)
  return [example.SerializeToString() for example in examples]


def feature(record, spec):
  return tf.io.parse_single_example(record, {"v": spec})["v"]


def images():
  return [
      tf.io.encode_png(
          np.arange(n * 6, dtype=np.uint8).reshape(n, 2, 3)
      ).numpy()
      for n in (2, 5, 3)
  ]


def positives(x):
  return tf.boolean_mask(x, x > 0)


def centered_energy(x):
  kept = positives(x)
  mean = tf.reduce_sum(kept) / 3
  return tf.reduce_sum((kept - mean) ** 2)


def grown(n):
  return tf.while_loop(
      lambda v: tf.size(v) <= n,
      lambda v: (tf.concat([v, v[-1:] + 1], 0),),
      (tf.ones([1], tf.int32),),
      shape_invariants=(tf.TensorShape([None]),),
  )[0]


def without_converter(x):
  return tf.quantization.fake_quant_with_min_max_args(
      tf.raw_ops.Betainc(a=x * x + 1, b=2.0, x=0.5)
  )


def swapped(x):
  array = tf.TensorArray(tf.float32, 3).unstack(x)
  return array.write(tf.cast(x[0] > 0, tf.int32), 9.0).stack()


# Each with the number of loops in its graph, the user's own included.
VARYING = {
    "range": (lambda n: tf.reduce_sum(tf.range(n)), COUNTS, 1),
    "fill": (lambda n: tf.size(tf.fill([n, n], 1.0)), COUNTS, 1),
    "slice": (lambda n: tf.reduce_sum(tf.range(9)[n:]), COUNTS, 1),
    "boolean_mask": (lambda x: tf.reduce_sum(positives(x) ** 2), MATRIX, 1),
    "unique": (lambda x: tf.size(tf.unique(x).y), MATRIX, 1),
    "fixed_value_in_between": (centered_energy, MATRIX, 1),
    "two_stretches": (
        lambda n: tf.size(tf.range(tf.reduce_sum(tf.range(n)) * 2)),
        COUNTS,
        2,
    ),
    "split": (
        lambda s: tf.strings.reduce_join(tf.strings.split(s), separator="-"),
        TEXT,
        1,
    ),
    "decode_raw": (
        lambda s: tf.reduce_sum(
            tf.cast(tf.io.decode_raw(s, tf.uint8), tf.int32)
        ),
        TEXT,
        1,
    ),
    "var_len": (
        lambda s: tf.sparse.reduce_sum(
            feature(s, tf.io.VarLenFeature(tf.int64))
        ),
        records,
        1,
    ),
    "sequence": (
        lambda s: feature(s, tf.io.FixedLenSequenceFeature([], tf.int64, True))[
            -1
        ],
        records,
        1,
    ),
    "ragged_feature": (
        lambda s: tf.reduce_max(feature(s, tf.io.RaggedFeature(tf.int64))),
        records,
        1,
    ),
    "decode_and_resize": (
        lambda s: tf.image.resize(tf.io.decode_png(s, 3), [2, 2]) / 255,
        images,
        1,
    ),
    "padded_to_a_size": (
        lambda n: tf.pad(tf.range(n), [[0, 5 - n]]) + 1,
        COUNTS,
        1,
    ),
    "returned_by_call": (
        lambda x: tf.reduce_sum(tf.function(positives)(x)),
        MATRIX,
        1,
    ),
    "branches_differ": (
        lambda x: tf.reduce_sum(tf.cond(x[0] > 0, lambda: x, lambda: x[:1])),
        MATRIX,
        1,
    ),
    "inside_branch": (
        lambda x: tf.cond(x[0] > 0, lambda: centered_energy(x), lambda: x[1]),
        MATRIX,
        1,
    ),
    "grows_in_while": (lambda n: tf.reduce_sum(grown(n)), COUNTS, 2),
    "map_fn_over_range": (
        lambda n: tf.reduce_sum(tf.map_fn(tf.square, tf.range(n + 1))),
        COUNTS,
        2,
    ),
    "array_written_by_row": (swapped, MATRIX, 1),
    "in_optional": (
        lambda n: tf.size(
            tf.experimental.Optional.from_value(tf.range(n)).get_value()
        ),
        COUNTS,
        1,
    ),
    "numpy_function": (
        lambda n: tf.size(tf.numpy_function(np.arange, [n], tf.int64)),
        COUNTS,
        1,
    ),
    "adjacent_ops_without_converter": (without_converter, MATRIX, 1),
}


class FallbackTest(loop_test_base.LoopTestCase):

  @parameterized.named_parameters((k, *v) for k, v in VARYING.items())
  def testMatchesLoop(self, fn, elems, loops):
    elems = elems() if callable(elems) else elems
    function = self.assertMatchesLoop(fn, elems, fallback=True)
    self.assertEqual(loop_test_base.count_loops(function), loops)

  @parameterized.parameters("range", "inside_branch", "returned_by_call")
  def testIsReportedOrRefused(self, name):
    fn, elems, _ = VARYING[name]
    with mock.patch.object(loop_body.logging, "warning") as warning:
      tf.vectorized_map(fn, tf.constant(elems), warn=False)
      self.assertEmpty(self._fallbacks(warning))
      tf.vectorized_map(fn, tf.constant(elems))
      self.assertLen(self._fallbacks(warning), 1)
    with self.assertRaisesRegex(ValueError, "fallback_to_while_loop"):
      tf.vectorized_map(fn, tf.constant(elems), fallback_to_while_loop=False)

  def _fallbacks(self, log):
    return [c for c in log.call_args_list if "while_loop" in c.args[0]]

  @parameterized.parameters(slice(1, None), slice(1, 1))
  def testTheRestStaysVectorized(self, known_dims):
    def fn(x):
      return tf.exp(without_converter(tf.sin(x))) + x

    function = self.assertMatchesLoop(
        fn, MATRIX, fallback=True, known_dims=known_dims
    )
    bodies = [
        [node.op for node in f.node_def]
        for f in function.graph.as_graph_def().library.function
        if any(node.op == "TensorListSetItem" for node in f.node_def)
    ]
    self.assertLen(bodies, 1)
    self.assertContainsSubset(["Betainc", "FakeQuantWithMinMaxArgs"], bodies[0])
    self.assertNoCommonElements(["Exp", "Sin"], bodies[0])

  def testResultsMustAgreeInShape(self):
    self.assertMatchesLoop(tf.range, [3, 3], fallback=True)
    with self.assertRaises(tf.errors.InvalidArgumentError):
      tf.vectorized_map(tf.range, tf.constant([2, 3]))

  def testStaticEmptyBatch(self):
    def fn(x):
      return (centered_energy(x), tf.pad(positives(x), [[0, 1]])[:1])

    energy, first = tf.vectorized_map(fn, tf.zeros([0, 3]))
    self.assertEqual((energy.shape, first.shape[0]), ([0], 0))

  def testSparseResult(self):
    function = loop_test_base.trace(
        tf.sparse.from_dense, tf.constant(MATRIX), True
    )
    self.assertAllEqual(
        tf.sparse.to_dense(function(tf.constant(MATRIX))), MATRIX
    )
    self.assertEqual(function(tf.zeros([0, 3])).indices.shape, [0, 2])

  def testParsedSparseResultNeedsNoLoop(self):
    def fn(s):
      return feature(s, tf.io.VarLenFeature(tf.int64))

    parsed = tf.vectorized_map(fn, tf.constant(records()), False)
    self.assertAllEqual(
        tf.sparse.to_dense(parsed), [[1, 2, 3], [4, 0, 0], [5, 6, 0]]
    )

  def testRaggedArgumentAndResult(self):
    ragged = tf.ragged.constant([[[1], [2, 3]], [], [[4]]], ragged_rank=2)
    doubled = tf.vectorized_map(lambda r: r * 2, ragged)
    self.assertEqual(doubled.to_list(), (ragged * 2).to_list())

  def testGradient(self):
    x = tf.constant(MATRIX)
    with tf.GradientTape(persistent=True) as tape:
      tape.watch(x)
      actual = tf.vectorized_map(centered_energy, x)
      expected = loop_test_base.plain_loop(centered_energy, x)
    self.assertAllClose(
        tf.convert_to_tensor(tape.gradient(actual, x)),
        tape.gradient(expected, x),
    )

  def testXla(self):
    def fn(x):
      return tf.vectorized_map(without_converter, x)

    x = tf.constant(MATRIX)
    self.assertAllClose(
        tf.function(fn, jit_compile=True)(x), without_converter(x)
    )

  def testXlaKeepsDimensionsStatic(self):
    def fn(x):
      y = tf.vectorized_map(without_converter, x)
      return tf.pad(y, [[0, 0], [1, 1]], "REFLECT")

    x = tf.constant(MATRIX)
    specs = [tf.TensorSpec([None, None])]
    traced = tf.function(fn, input_signature=specs)
    traced(x)
    for function in fn, lambda x: traced(x):
      compiled = tf.function(function, input_signature=specs, jit_compile=True)
      self.assertAllClose(compiled(x), fn(x))

  def testXlaLoopThatRowsLeaveInTheirOwnTime(self):
    def fn(x):
      return tf.while_loop(lambda y: y < 9, lambda y: [y * 2], [x])[0]

    compiled = tf.function(
        lambda x: tf.vectorized_map(fn, x, False), jit_compile=True
    )
    self.assertAllEqual(compiled(tf.constant([1.0, 20, 5])), [16, 20, 10])

  def testOpWhoseTypeIsAFunction(self):
    with tf.Graph().as_default(), self.session() as session:
      double = function_lib.Defun(tf.float32, func_name="Twice")(
          lambda x: x * 2
      )
      y = tf.vectorized_map(double, tf.constant([1.0, 3.0]), warn=False)
      self.assertAllEqual(session.run(y), [2, 6])

  def testParallelIterations(self):
    sums = control_flow_ops.pfor(
        lambda i: tf.reduce_sum(tf.range(i)), 5, parallel_iterations=2
    )
    self.assertAllEqual(sums, [0, 0, 1, 3, 6])

  def testReductionAcrossRows(self):
    def fn(i, pfor_config):
      size = tf.size(tf.unique([i, 1]).idx) + i
      return size - pfor_config.reduce_sum(size)

    self.assertAllEqual(control_flow_ops.pfor(fn, 3), [-7, -6, -5])


class SideEffectTest(loop_test_base.LoopTestCase):

  @parameterized.parameters(False, True)
  def testVariableSeesEachRowInTurn(self, in_call):
    total = tf.Variable(0)

    def fn(n):
      before = total.read_value()
      tf.cond(n > 0, lambda: total.assign(before * 2 + n), lambda: total + 0)
      return before * 10

    fn = tf.function(fn) if in_call else fn
    self.assertAllEqual(
        tf.vectorized_map(fn, tf.constant(COUNTS)), [0, 20, 20, 90]
    )
    self.assertEqual(total.numpy(), 19)

  def testUnusedPythonFunctionRunsOncePerRow(self):
    seen = []

    def fn(n):
      return (tf.numpy_function(seen.append, [n], []), n)[1]

    tf.vectorized_map(fn, tf.constant(COUNTS))
    self.assertEqual(seen, COUNTS)

  def testGeneratorDrawsAsInALoop(self):
    first, second = [tf.random.Generator.from_seed(1) for _ in range(2)]
    x = tf.zeros([3])
    self.assertSame(
        tf.vectorized_map(lambda y: y + first.normal([2]), x),
        loop_test_base.plain_loop(lambda y: y + second.normal([2]), x),
    )

  def testControlDependencyOnArgumentRunsInSession(self):
    def after(v):
      with tf.control_dependencies([v]):
        return v * 2

    def fn(x):
      x = tf.function(after)(x)
      return tf.while_loop(lambda y: y < 9, lambda y: [after(y)], [x])[0]

    with tf.Graph().as_default(), self.session() as session:
      y = tf.vectorized_map(fn, tf.constant([1.0, 3.0]))
      self.assertAllEqual(session.run(y), [16, 12])

  def testVariableCreatedInBody(self):
    weights = []

    def fn(x):
      if not weights:
        weights.append(tf.Variable(lambda: tf.fill([3], 2.0)))
      return x * weights[0]

    self.assertAllEqual(
        tf.vectorized_map(fn, tf.constant(MATRIX), False),
        np.multiply(MATRIX, 2),
    )

  def testTensorThatEscapesTheBodyStaysUsable(self):
    variable, cache = tf.Variable(3.0), []

    def fn(x):
      cache.append(variable * tf.random.uniform([], 1, 1))
      return x * cache[0]

    function = tf.function(lambda x: tf.vectorized_map(fn, x) + cache[0])
    self.assertAllEqual(function(tf.ones([2])), [6, 6])


if __name__ == "__main__":
  tf.test.main()
