# SPDX-License-Identifier: Apache-2.0
"""Tests that optionals carry the types and shapes of their components."""

from absl.testing import parameterized
import tensorflow as tf

from tensorflow.python.ops import handle_data_util
from tensorflow.python.ops import optional_handle_data
from tensorflow.python.ops.parallel_for.analysis import graphs

Optional = tf.experimental.Optional
SPECS = [tf.TensorSpec([2]), tf.TensorSpec([], tf.int32)]


def specs_of(t):
  return optional_handle_data.component_specs(
      handle_data_util.get_handle_data(t)
  )


def handle(optional):
  return tf.nest.flatten(optional, expand_composites=True)[0]


def some():
  return Optional.from_value((tf.ones([2]), 1))


def none():
  return Optional.empty(tuple(SPECS))


def all_ops(graph):
  for op in graph.get_operations():
    yield op
    for inner in graphs.function_graphs(op):
      yield from all_ops(inner)


def nested_cond(x):
  def inner():
    return tf.switch_case(
        tf.cast(x[1], tf.int32), [lambda: x * x * x, lambda: tf.sin(x[::-1])]
    )

  return tf.cond(x[0] > 0, inner, lambda: tf.cos(x) * tf.reduce_sum(x))


def cond_in_while(x):
  def step(i, y):
    return (i + 1, tf.cond(y[0] > 0, lambda: y * y * x, lambda: y))

  return tf.while_loop(lambda i, _: i < 2, step, (0, x))[1]


class OptionalHandleDataTest(tf.test.TestCase, parameterized.TestCase):

  @parameterized.named_parameters(
      ("some", some),
      ("none", none),
      ("nested", lambda: Optional.from_value(none()).get_value()),
      ("if", lambda: tf.cond(tf.ones([]) > 0, some, none)),
      ("case", lambda: tf.switch_case(tf.constant(1), [none, some])),
      (
          "while",
          lambda: tf.while_loop(
              lambda o: ~o.has_value(), lambda _: [some()], [none()]
          )[0],
      ),
      ("call", lambda: tf.function(lambda o: o)(none())),
  )
  def testComponents(self, make):
    def check():
      self.assertEqual(specs_of(handle(make())), SPECS)

    check()
    tf.function(check, autograph=False)()

  def testEqualsWhatShapeInferenceGives(self):
    with tf.Graph().as_default():
      dtypes = [tf.half, tf.double, tf.string, tf.bool, tf.uint8, tf.variant]
      parts = [tf.compat.v1.placeholder(dtype, [None, 2]) for dtype in dtypes]
      optional = tf.raw_ops.OptionalFromValue(components=parts)
      self.assertEqual(
          handle_data_util.get_handle_data(optional),
          optional_handle_data.create(parts),
      )

  def testBranchesMergeShapes(self):
    def branch(shape):
      return lambda: tf.raw_ops.OptionalFromValue(
          components=[tf.ones(shape), 1]
      )

    with tf.Graph().as_default():
      t = tf.cond(tf.ones([]) > 0, branch([2, 3]), branch([2, 4]))
      self.assertEqual(specs_of(t), [tf.TensorSpec([2, None]), SPECS[1]])

  @parameterized.parameters(
      nested_cond, cond_in_while, tf.function(nested_cond)
  )
  def testEveryVariantOfASecondDerivativeHasAType(self, fn):
    def second_derivative(x):
      return tf.gradients(tf.gradients(fn(x), x), x)

    function = tf.function(second_derivative, autograph=False)
    graph = function.get_concrete_function(tf.TensorSpec([2])).graph
    variants = [
        t for op in all_ops(graph) for t in op.outputs if t.dtype == tf.variant
    ]
    self.assertIn("OptionalNone", {t.op.type for t in variants})
    self.assertEmpty(
        [t for t in variants if not handle_data_util.get_handle_data(t).is_set]
    )
    for t in variants:
      if t.op.type == "OptionalGetValue":
        continue
      for reader in t.consumers():
        if reader.type == "OptionalGetValue":
          wanted = list(map(tf.TensorSpec.from_tensor, reader.outputs))
          self.assertEqual(
              [(s.dtype, s.shape) for s in specs_of(t)],
              [(s.dtype, s.shape) for s in wanted],
          )


if __name__ == "__main__":
  tf.test.main()
