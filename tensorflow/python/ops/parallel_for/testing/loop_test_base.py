# SPDX-License-Identifier: Apache-2.0
"""Compares `tf.vectorized_map` with a plain loop."""

from absl.testing import parameterized
import numpy as np
import tensorflow as tf


def op_types(function):
  """Returns the type of each op in a concrete function and those it calls."""
  definition = function.function_def
  library = {
      f.signature.name: f
      for f in function.graph.as_graph_def().library.function
  }
  types, unvisited = [], [definition]
  while unvisited:
    for node in unvisited.pop().node_def:
      types.append(node.op)
      for attr in node.attr.values():
        names = [f.name for f in [attr.func, *attr.list.func] if f.name]
        unvisited += [library[name] for name in names]
  return types


def count_loops(function):
  return sum(op.endswith("While") for op in op_types(function))


def plain_loop(fn, elems):
  """Calls `fn` eagerly on each row, and stacks the results."""
  rows = [
      fn(tf.nest.map_structure(lambda t, i=i: t[i], elems))
      for i in range(len(tf.nest.flatten(elems)[0]))
  ]
  return tf.nest.map_structure(lambda *values: tf.stack(values), *rows)


def vectorized(fn, x):
  fn = tf.autograph.experimental.do_not_convert(fn)
  return tf.vectorized_map(fn, x, warn=False)


def once_or_twice(f, x):
  """Applies `f` in a loop whose length depends on the row."""
  trips = tf.cast(x[0] > 0, tf.int32) + 1
  return tf.while_loop(
      lambda i, _: i < trips, lambda i, y: (i + 1, f(y)), (0, x)
  )[1]


def trace(fn, elems, fallback=False, known_dims=slice(1, None)):
  """Traces `vectorized_map` with only `known_dims` of `elems` static."""

  def spec(t):
    shape = [None] * t.shape.rank
    shape[known_dims] = t.shape.as_list()[known_dims]
    return tf.TensorSpec(shape, t.dtype)

  fn = tf.autograph.experimental.do_not_convert(fn)
  return tf.function(
      lambda x: tf.vectorized_map(fn, x, fallback, warn=False), autograph=False
  ).get_concrete_function(tf.nest.map_structure(spec, elems))


class LoopTestCase(tf.test.TestCase, parameterized.TestCase):
  """Assertions whose oracle is `plain_loop`."""

  def assertSame(self, actual, expected):
    tf.nest.assert_same_structure(actual, expected, check_types=False)
    for a, b in zip(tf.nest.flatten(actual), tf.nest.flatten(expected)):
      self.assertEqual((a.dtype, a.shape), (b.dtype, b.shape))
      if a.dtype.is_floating:
        self.assertAllClose(a, b, rtol=1e-5, atol=1e-5)
      else:
        self.assertAllEqual(a, b)

  def assertMatchesLoop(self, fn, elems, **trace_options):
    """Checks all rows, the first, the last and none. Returns the trace."""
    if isinstance(elems, list | np.ndarray):
      elems = tf.constant(elems)
    function = trace(fn, elems, **trace_options)
    expected = plain_loop(fn, elems)
    self.assertSame(function(elems), expected)
    if trace_options.get("known_dims", slice(1, None)).start == 0:
      return function
    for rows in slice(1), slice(-1, None), slice(0):

      def take(structure, rows=rows):
        return tf.nest.map_structure(lambda t: t[rows], structure)

      actual = function(take(elems))
      if rows.stop != 0:
        self.assertSame(actual, take(expected))
        continue
      for a, b in zip(tf.nest.flatten(actual), tf.nest.flatten(expected)):
        self.assertEqual((a.dtype, a.shape[0]), (b.dtype, 0))
    return function
