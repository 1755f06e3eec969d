# SPDX-License-Identifier: Apache-2.0
"""Tests for vectorizing optionals, and the derivatives that use them."""

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.ops.parallel_for.testing import loop_test_base

Optional = tf.experimental.Optional
SCALAR = tf.TensorSpec([])
FLOATS = [-2.0, 0.5, 3.0, -0.25]
MATRIX = [[0.5, 1.5], [-1.0, 0.25], [2.0, 1.25]]


def some_if(condition, value):
  spec = tf.nest.map_structure(tf.type_spec_from_value, value)
  return tf.cond(
      condition,
      lambda: Optional.from_value(value),
      lambda: Optional.empty(spec),
  )


def or_else(optional, default=-1.0):
  return tf.cond(optional.has_value(), optional.get_value, lambda: default)


def on_handles(op, *optionals):
  """Applies an op on variant tensors to optionals."""
  handles = [tf.nest.flatten(o, expand_composites=True)[0] for o in optionals]
  return tf.nest.pack_sequence_as(
      optionals[0], [op(*handles)], expand_composites=True
  )


def add(*optionals):
  return on_handles(lambda *handles: tf.add_n(handles), *optionals)


def first_above(x, limit):
  """Returns the first of x + 1, x + 2 and x + 3 that is above `limit`."""
  return tf.while_loop(
      lambda i, found: (i <= 3) & ~found.has_value(),
      lambda i, _: (i + 1, some_if(x + i > limit, x + i)),
      (1.0, Optional.empty(SCALAR)),
  )[1]


def nested(x):
  outer = some_if(x > -1, some_if(x > 0, x))
  return tf.cond(
      outer.has_value(), lambda: or_else(outer.get_value()), lambda: -9.0
  )


def captured(x):
  optional = some_if(x > -1, 2 * x)
  return tf.cond(x > 0, optional.get_value, lambda: or_else(optional) - 5)


def carried(x, trips):
  def step(i, o):
    return (i + 1, some_if(or_else(o) < 1, or_else(o) + x))

  start = (0.0, Optional.from_value(0.5))
  return or_else(tf.while_loop(lambda i, _: i < trips, step, start)[1])


def with_shared(fn):
  """Gives `fn` an optional that is not made in the loop body."""
  return lambda x: fn(x, _SHARED[0])


_SHARED = []

OPTIONALS = {
    "has_value": lambda x: Optional.from_value(x).has_value(),
    "none": lambda x: or_else(Optional.empty(SCALAR), x),
    "some_or_none": lambda x: or_else(some_if(x > 0, 2 * x)),
    "constant_or_none": lambda x: or_else(some_if(x > 0, 7.0)),
    "shared_predicate": lambda x: or_else(some_if(tf.ones([]) < 0, x)),
    "several_components": lambda x: or_else(
        some_if(x > 0, {"a": tf.stack([x, x]), "b": "yes", "c": x > 1}),
        {"a": tf.zeros([2]), "b": "no", "c": False},
    ),
    "from_case": lambda x: or_else(
        tf.switch_case(
            tf.cast(x, tf.int32),
            [
                lambda: some_if(x > 0, x),
                lambda: Optional.empty(SCALAR),
                lambda: Optional.from_value(4.0),
            ],
        )
    ),
    "captured": captured,
    "through_call": lambda x: tf.function(or_else)(
        tf.function(some_if)(x > 0, x)
    ),
    "nested": nested,
    "carried_together": lambda x: carried(x, 3.0),
    "carried_by_row": lambda x: carried(x, x),
    "ends_loop": lambda x: or_else(first_above(x, 2.0)),
    "zeros_like": lambda x: or_else(
        on_handles(tf.zeros_like, some_if(x > 0, x))
    ),
    "add_n": lambda x: or_else(add(some_if(x > 0, x), some_if(x > 0, 3.0))),
    "add_n_shared": with_shared(
        lambda x, o: add(o, Optional.from_value(x)).get_value()
    ),
    "shared_or_own": with_shared(
        lambda x, o: or_else(
            tf.cond(x > 0, lambda: o, lambda: some_if(x < -1, x))
        )
    ),
}


class OptionalTest(loop_test_base.LoopTestCase):

  def setUp(self):
    super().setUp()
    _SHARED[:] = [Optional.from_value(6.0)]

  @parameterized.named_parameters(OPTIONALS.items())
  def testMatchesLoop(self, fn):
    self.assertMatchesLoop(fn, FLOATS)

  @parameterized.named_parameters(
      ("get_value", lambda x: some_if(x > 0, x).get_value()),
      ("get_value_of_none", lambda x: x + Optional.empty(SCALAR).get_value()),
      ("returned", lambda x: some_if(x > 0, x)),
      ("added", lambda x: or_else(add(some_if(x > 0, x), some_if(x < 9, x)))),
  )
  def testAbsentRowIsAnError(self, fn):
    with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "a value"):
      tf.vectorized_map(fn, tf.constant([1.0, -1.0]), False)

  def testReturned(self):
    def fn(x):
      return [some_if(x > -9, (x, Optional.from_value(1))), x]

    optional, _ = tf.vectorized_map(fn, tf.constant(FLOATS), False)
    self.assertEqual(optional.element_spec[0], tf.TensorSpec([4]))
    values, inner = optional.get_value()
    self.assertAllEqual(values, FLOATS)
    self.assertAllEqual(inner.get_value(), [1] * 4)

  def testReturnedHandle(self):
    def fn(x):
      return tf.raw_ops.OptionalFromValue(components=[x])

    (values,) = tf.raw_ops.OptionalGetValue(
        optional=tf.vectorized_map(fn, tf.constant(FLOATS), False),
        output_types=[tf.float32],
        output_shapes=[[4]],
    )
    self.assertAllEqual(values, FLOATS)

  def testGradientWithIntegerComponent(self):
    def fn(x):
      return some_if(x[0] > -9, (x * x, 1)).get_value()[0]

    self.assertMatchesLoop(gradient(fn), MATRIX)


def cond(x):
  return tf.cond(tf.reduce_sum(x) > 0, lambda: x * x * x, lambda: tf.sin(x) * x)


def nested_cond(x):
  return tf.cond(
      tf.reduce_sum(x) > 3, lambda: tf.cos(x * x), lambda: cond(x) * x
  )


def case(x):
  branches = [
      lambda: tf.exp(x * x),
      lambda: x[::-1] * x * x,
      lambda: tf.tanh(x) ** 2,
  ]
  return tf.switch_case(tf.cast(x[0], tf.int32) % 3, branches)


def cond_in_while(x, trips=2):
  def step(i, y):
    return (i + 1, cond(y) * 0.25 + x)

  return tf.while_loop(lambda i, _: i < trips, step, (0, x))[1]


def while_in_cond(x):
  def step(i, y):
    return (i + 1, tf.sin(y) * x)

  def loop():
    return tf.while_loop(lambda i, _: i < 2, step, (0, x))[1]

  return tf.cond(x[0] > 0, loop, lambda: x * x * x)


def derivative(fn, method, persistent=False, **options):
  def run(x):
    with tf.GradientTape(persistent=persistent) as tape:
      tape.watch(x)
      y = fn(x)
    return getattr(tape, method)(y, x, **options)

  return run


def gradient(fn):
  return derivative(fn, "gradient")


def jacobian(fn, persistent=False):
  return derivative(fn, "jacobian", persistent)


def looped_jacobian(fn):
  """The oracle: eager, so that it uses neither pfor nor optionals."""

  def run(x):
    with tf.GradientTape(persistent=True) as tape:
      tape.watch(x)
      y = fn(x)
      entries = tf.unstack(tf.reshape(y, [-1]))
    rows = [tf.convert_to_tensor(tape.gradient(e, x)) for e in entries]
    return tf.reshape(tf.stack(rows), y.shape + x.shape)

  return run


FUNCTIONS = [
    (fn.__name__, fn)
    for fn in (cond, nested_cond, case, cond_in_while, while_in_cond)
]


class DerivativeTest(loop_test_base.LoopTestCase):

  def _check(self, actual, expected, shape=(2,)):
    function = tf.function(actual, [tf.TensorSpec(shape)], autograph=False)
    for x in tf.constant(MATRIX):
      self.assertAllClose(function(x), expected(x), rtol=1e-4, atol=1e-5)
    return function.get_concrete_function()

  @parameterized.named_parameters(FUNCTIONS)
  def testPerExampleGradient(self, fn):
    self.assertMatchesLoop(gradient(fn), MATRIX)

  @parameterized.named_parameters(FUNCTIONS)
  def testHessian(self, fn):
    function = self._check(
        jacobian(gradient(fn)), looped_jacobian(gradient(fn))
    )
    if "while" not in fn.__name__:
      self.assertEqual(loop_test_base.count_loops(function), 0)

  def testPerExampleSecondDerivative(self):
    self.assertMatchesLoop(gradient(gradient(nested_cond)), MATRIX)

  def testPerExampleJacobian(self):
    self.assertMatchesLoop(jacobian(cond), MATRIX)

  def testPerExampleGradientOfLoopByRow(self):
    def fn(x):
      return cond_in_while(x, tf.cast(x[0], tf.int32) + 1)

    self.assertMatchesLoop(gradient(fn), MATRIX, fallback=True)

  def testPerExampleGradientWithUnknownShapes(self):
    function = self.assertMatchesLoop(
        gradient(nested_cond), MATRIX, fallback=True, known_dims=slice(1, 1)
    )
    self.assertEqual(loop_test_base.count_loops(function), 0)

  def testHessianWithUnknownShapes(self):
    fn = gradient(nested_cond)
    self._check(jacobian(fn), looped_jacobian(fn), [None])

  def testPersistentTape(self):
    self._check(jacobian(nested_cond, True), looped_jacobian(nested_cond))

  @parameterized.parameters(False, True)
  def testJacobianOfJacobian(self, persistent):
    self._check(
        jacobian(jacobian(cond, persistent), persistent),
        looped_jacobian(looped_jacobian(cond)),
    )

  def testEagerTapes(self):
    fn = tf.function(nested_cond, autograph=False)
    for x in tf.constant(MATRIX[:2]):
      self.assertAllClose(
          jacobian(gradient(fn))(x), looped_jacobian(gradient(nested_cond))(x)
      )

  def testBatchJacobian(self):
    x = tf.constant(MATRIX)

    def fn(x):
      return tf.vectorized_map(nested_cond, x)

    self.assertAllClose(
        tf.function(derivative(fn, "batch_jacobian"), autograph=False)(x),
        loop_test_base.plain_loop(looped_jacobian(nested_cond), x),
    )

  @parameterized.parameters(False, True)
  def testSecondDerivativeOfScalar(self, use_pfor):
    fn = derivative(gradient(cond), "jacobian", experimental_use_pfor=use_pfor)
    self.assertAllClose(
        tf.function(fn, autograph=False)(tf.constant(2.0)), 12.0
    )


if __name__ == "__main__":
  tf.test.main()
