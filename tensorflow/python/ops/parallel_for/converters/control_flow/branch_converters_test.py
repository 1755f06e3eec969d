# SPDX-License-Identifier: Apache-2.0
"""Tests for vectorizing conditionals, loops, calls and asserts."""

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.ops.parallel_for.conversion import row_values
from tensorflow.python.ops.parallel_for.testing import loop_test_base

FLOATS = [-2.0, 0.5, 3.0, -0.25]
MATRIX = [[1.0, 2.0, 3.0], [-4.0, 0.5, 1.0], [0.25, 0.5, 0.0]]
COUNTS = [2, 0, 5, 1]


def cube_or_sine(x):
  return tf.cond(tf.reduce_sum(x) > 0, lambda: x * x * x, lambda: tf.sin(x))


def repeat(count, step, state):
  """Returns `state` after `count` trips of `step(i, state)`."""
  return tf.while_loop(
      lambda i, _: i < count, lambda i, s: (i + 1, step(i, s)), (0, state)
  )[1]


def written(count, size, **options):
  array = tf.TensorArray(tf.int32, size, element_shape=[], **options)
  return repeat(count, lambda i, a: a.write(i, i * count + 1), array)


def collatz_steps(n):
  def step(n):
    return tf.cond(tf.equal(n % 2, 0), lambda: n // 2, lambda: 3 * n + 1)

  return tf.while_loop(
      lambda n, _: n > 1, lambda n, steps: (step(n), steps + 1), (n, 0)
  )[1]


def positive(x):
  tf.debugging.assert_positive(x)
  return x


VECTORIZED = {
    "cond": (cube_or_sine, FLOATS),
    "cond_on_vectors": (cube_or_sine, MATRIX),
    "cond_of_constants": (
        lambda x: tf.cond(x > 0, lambda: ("a", True), lambda: ("b", False)),
        FLOATS,
    ),
    "cond_with_vector_predicate": (
        lambda x: tf.cond(x[:1] > 0, lambda: x, lambda: -x),
        MATRIX,
    ),
    "nested_cond": (
        lambda x: tf.cond(x > 1, lambda: x, lambda: cube_or_sine(x)),
        FLOATS,
    ),
    "shared_predicate": (
        lambda x: tf.cond(tf.ones([]) > 0, lambda: 1.0, lambda: x),
        FLOATS,
    ),
    "shared_result_is_a_shape": (
        lambda x: tf.reshape(
            x,
            tf.cond(
                tf.ones([]) > 0,
                lambda: tf.stack([1, tf.size(x + 1)]),
                lambda: tf.constant([3, 1]),
            ),
        ),
        MATRIX,
    ),
    "untaken_branch_would_fail": (
        lambda n: tf.cond(
            n > 99, lambda: n + tf.strings.to_number("", tf.int32), lambda: n
        ),
        COUNTS,
    ),
    "branch_guards_its_rows": (
        lambda n: tf.cond(n > 0, lambda: 10 // positive(n), lambda: -1),
        COUNTS,
    ),
    "case_out_of_range": (
        lambda i: tf.switch_case(i, [lambda: i, lambda: 7, lambda: 10 * i]),
        [0, 1, 2, 5, -1],
    ),
    "case_with_two_outputs": (
        lambda i: tf.switch_case(i, [lambda: (i, 1.0), lambda: (-i, 7.0)]),
        COUNTS,
    ),
    "shared_case": (
        lambda x: tf.switch_case(
            tf.ones([], tf.int32), [lambda: 0.0, lambda: x]
        ),
        FLOATS,
    ),
    "call": (tf.function(lambda x: (cube_or_sine(x), 1)), MATRIX),
    "while": (lambda x: repeat(3, lambda _, y: y * x + 1, 0.0), FLOATS),
    "while_by_row": (lambda n: repeat(n, lambda i, s: s + i * n, 1), COUNTS),
    "while_diverges_later": (
        lambda n: tf.while_loop(
            lambda a, b: a < 9, lambda a, b: (a + b, b + n + 1), (0, 0)
        ),
        COUNTS,
    ),
    "nested_while": (
        lambda n: repeat(n, lambda i, s: repeat(i + n, tf.add, s), 0),
        COUNTS,
    ),
    "cond_in_while": (collatz_steps, [1, 6, 7, 2]),
    "while_in_cond": (
        lambda n: tf.cond(n > 0, lambda: collatz_steps(n), lambda: -1),
        COUNTS,
    ),
    "maximum_iterations": (
        lambda n: tf.while_loop(
            lambda i: i < n, lambda i: (i + 1,), (0,), maximum_iterations=3
        ),
        COUNTS,
    ),
    "array_in_while_by_row": (lambda n: written(n, 5).stack(), COUNTS),
    "array_read_by_row": (lambda n: written(n + 1, 6).read(n), COUNTS),
    "array_read_in_cond": (
        lambda n: (lambda a: tf.cond(n > 1, lambda: a.read(1), lambda: 0))(
            written(n, 5)
        ),
        COUNTS,
    ),
    "growing_array": (
        lambda x: repeat(
            3,
            lambda i, a: a.write(i, x),
            tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[]),
        ).stack(),
        FLOATS,
    ),
    "unwritten_element": (
        lambda x: tf.TensorArray(tf.float32, 2, element_shape=[3])
        .write(0, x)
        .stack(),
        MATRIX,
    ),
    "map_fn": (lambda x: tf.map_fn(cube_or_sine, x), MATRIX),
    "scan": (lambda x: tf.scan(tf.multiply, x), MATRIX),
}


class ControlFlowTest(loop_test_base.LoopTestCase):

  @parameterized.named_parameters((k, *v) for k, v in VECTORIZED.items())
  def testMatchesLoop(self, fn, elems):
    self.assertMatchesLoop(fn, elems)

  @parameterized.parameters(slice(0, None), slice(1, 1))
  def testStaticAndUnknownShapes(self, known_dims):
    def fn(x):
      return repeat(tf.cast(x[0], tf.int32), lambda _, y: cube_or_sine(y), x)

    function = self.assertMatchesLoop(
        fn, MATRIX, fallback=True, known_dims=known_dims
    )
    self.assertEqual(loop_test_base.count_loops(function), 1)

  @parameterized.parameters("while_by_row", "array_in_while_by_row", "cond")
  def testConstantRows(self, name):
    fn, elems = VECTORIZED[name]
    function = tf.function(lambda: tf.vectorized_map(fn, tf.constant(elems)))
    self.assertSame(
        function(), loop_test_base.plain_loop(fn, tf.constant(elems))
    )

  @parameterized.parameters(slice(0, None), slice(1, 1))
  def testHarmlessBranchesNeedNoControlFlow(self, known_dims):
    def fn(row):
      i, x = row
      return tf.switch_case(i, [lambda: x, lambda: 2 - x, lambda: x * x])

    elems = tf.constant([7, 1, -4]), tf.constant(MATRIX)
    function = self.assertMatchesLoop(fn, elems, known_dims=known_dims)
    self.assertNotIn("StatelessCase", loop_test_base.op_types(function))

  def testUntakenBranchOfOtherShapes(self):
    def fn(row):
      x, y = row
      return tf.cond(x[0] > 99, lambda: x + y, lambda: -x)

    def other(row):
      x, y = row
      return tf.cond(x[0] > 99, lambda: -y, lambda: -x)

    for f in fn, other:
      elems = tf.constant(MATRIX), tf.ones([3, 2])
      self.assertMatchesLoop(f, elems, known_dims=slice(1, 1))

  @parameterized.parameters(
      lambda x, w: x * tf.sqrt(w[0]),
      lambda x, w: tf.reduce_mean(tf.matmul(x[None], w), 0) / x,
      lambda x, w: tf.squeeze(tf.matmul(tf.expand_dims(x, 0), w)) / x,
  )
  def testUntakenBranchAddsNothingToGradients(self, untaken):
    def gradients(mapped):
      x, w = tf.constant(MATRIX), tf.zeros([3, 3])

      def fn(x):
        return tf.cond(x[0] > 99, lambda: untaken(x, w), lambda: x * x)

      with tf.GradientTape() as tape:
        tape.watch([x, w])
        y = mapped(fn, x)
      return tape.gradient(y, [x, w], unconnected_gradients="zero")

    self.assertSame(
        gradients(loop_test_base.vectorized),
        gradients(loop_test_base.plain_loop),
    )

  def testGrapplerKeepsTheLengthsOfBranchesApart(self):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
    def widened(labels):
      few, many = row_values.positions_by_label(labels, 2, tf.size(labels))
      return -tf.broadcast_to(few, tf.shape(many))

    self.assertAllEqual(widened([1, 0, 1, 1]), [-1, -1, -1])

  def testNestedMaps(self):
    def fn(x):
      return tf.vectorized_map(cube_or_sine, x)

    self.assertMatchesLoop(fn, MATRIX, fallback=True)

  def testRandomValuesDifferInBranches(self):
    def draw():
      return tf.random.uniform([], dtype=tf.float64)

    def fn(n):
      return tf.cond(n > 1, draw, lambda: repeat(2, lambda *_: draw(), draw()))

    values = tf.vectorized_map(fn, tf.constant(COUNTS), False)
    self.assertLen(set(values.numpy()), len(COUNTS))

  @parameterized.parameters("cond", "while", "case_out_of_range", "scan")
  def testXla(self, name):
    fn, elems = VECTORIZED[name]
    elems = tf.constant(elems)
    compiled = tf.function(
        lambda x: tf.vectorized_map(
            lambda y: fn(positive(y * y + 1) * 0 + y), x
        ),
        jit_compile=True,
        autograph=False,
    )
    self.assertSame(compiled(elems), loop_test_base.plain_loop(fn, elems))

  @parameterized.parameters("cond", "cond_on_vectors", "case_out_of_range")
  def testCompiledAfterTracing(self, name):
    fn, elems = VECTORIZED[name]
    elems = tf.constant(elems)
    traced = loop_test_base.trace(fn, elems, known_dims=slice(0, None))
    compiled = tf.function(lambda x: traced(x), jit_compile=True)  # pylint: disable=unnecessary-lambda
    self.assertSame(compiled(elems), loop_test_base.plain_loop(fn, elems))

  @parameterized.parameters("cond", "while", "map_fn")
  def testGradientOfResult(self, name):
    self._checkGradient(*VECTORIZED[name])

  def testGradientOfWhileByRow(self):
    self._checkGradient(
        lambda x: tf.while_loop(
            lambda y: tf.abs(y) < 9, lambda y: (y * y + x * x + 1,), (x,)
        )[0],
        FLOATS,
    )

  def _checkGradient(self, fn, elems):
    x = tf.constant(elems)
    with tf.GradientTape(persistent=True) as tape:
      tape.watch(x)
      actual = tf.vectorized_map(fn, x, False) ** 2
      expected = loop_test_base.plain_loop(fn, x) ** 2
    self.assertAllClose(
        tf.convert_to_tensor(tape.gradient(actual, x)),
        tf.convert_to_tensor(tape.gradient(expected, x)),
        rtol=1e-5,
    )

  def testSession(self):
    def fn(n):
      return tf.cond(n > 0, lambda: collatz_steps(n), lambda: -1)

    expected = loop_test_base.plain_loop(fn, tf.constant(COUNTS)).numpy()
    with tf.Graph().as_default(), self.session() as session:
      counts = tf.compat.v1.placeholder(tf.int32, [None])
      steps = tf.vectorized_map(fn, counts)
      self.assertAllEqual(session.run(steps, {counts: COUNTS}), expected)

  def testLoadedFunction(self):
    module = tf.Module()
    module.steps = tf.function(
        collatz_steps, [tf.TensorSpec([], tf.int32)], autograph=False
    )
    tf.saved_model.save(module, self.get_temp_dir())
    loaded = tf.saved_model.load(self.get_temp_dir())
    self.assertMatchesLoop(loaded.steps, [1, 6, 7])


def _asserted(x):
  tf.Assert(x > 0, ["Not positive:", x])
  return x


ASSERTING = {
    "assert": _asserted,
    "raw": lambda x: (tf.raw_ops.Assert(condition=x > 0, data=[x]), x)[1],
    "debugging": positive,
    "in_call": tf.function(_asserted),
    "in_unused_call": lambda x: (tf.function(_asserted)(x), 0)[1],
    "in_cond": lambda x: tf.cond(x != 2, lambda: _asserted(x), lambda: x),
    "in_while": lambda x: repeat(x * x, lambda i, y: _asserted(x) * 0 + y, 0),
    "in_fallback": lambda x: tf.reduce_sum(positive(tf.fill([x * x], x))),
}


class AssertTest(loop_test_base.LoopTestCase):

  @parameterized.named_parameters(ASSERTING.items())
  def testChecksEveryRow(self, fn):
    function = self.assertMatchesLoop(fn, [1, 2, 3], fallback=True)
    for bad in range(3):
      with self.assertRaisesRegex(tf.errors.InvalidArgumentError, r"\[-7"):
        function(tf.constant(np.where(np.arange(3) == bad, -7, 1), tf.int32))

  def testNeedsNoControlFlow(self):
    types = loop_test_base.op_types(loop_test_base.trace(positive, tf.ones(2)))
    self.assertContainsSubset(["Assert"], types)
    self.assertNoCommonElements(["If", "Case", "DynamicPartition"], types)

  def testOnlyRowsThatTakeTheBranchAreChecked(self):
    def fn(x):
      def check():
        return tf.raw_ops.Assert(condition=big, data=["Small."])

      big = x > 2
      tf.cond(x < 0, tf.no_op, check)
      return x

    function = loop_test_base.trace(fn, tf.ones(2))
    self.assertAllEqual(function(tf.constant([-1.0, 3.0])), [-1, 3])
    with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "Small."):
      function(tf.constant([-1.0, 1.0]))

  def testSharedConditionNeedsARow(self):
    def fn(x):
      return (tf.raw_ops.Assert(condition=False, data=["No."]), x)[1]

    function = loop_test_base.trace(fn, tf.zeros([1]))
    self.assertEmpty(function(tf.zeros([0])))
    with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "No."):
      function(tf.zeros([1]))

  def testControlDependencyInSession(self):
    def fn(x):
      with tf.control_dependencies([tf.debugging.assert_positive(x)]):
        return tf.identity(x)

    with tf.Graph().as_default(), self.session() as session:
      self.assertAllEqual(
          session.run(tf.vectorized_map(fn, tf.ones(2))), [1, 1]
      )
      with self.assertRaises(tf.errors.InvalidArgumentError):
        session.run(tf.vectorized_map(fn, tf.constant([1, -1])))

  def testCheckNumerics(self):
    def fn(x):
      return (tf.debugging.check_numerics(1 / x, "Inverse"), x)[1]

    with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "Inverse"):
      tf.vectorized_map(fn, tf.constant([1.0, 0.0]))


if __name__ == "__main__":
  tf.test.main()
