# SPDX-License-Identifier: Apache-2.0
"""Compares `tf.vectorized_map` with a plain loop on seeded random programs."""

import random

from absl import flags
import numpy as np
import tensorflow as tf

from tensorflow.python.ops.parallel_for.testing import loop_test_base

_FIRST = flags.DEFINE_integer("first_seed", 0, "The first program to try.")
_COUNT = flags.DEFINE_integer("programs", 6, "How many programs to try.")

Optional = tf.experimental.Optional


def _count(x):
  """Returns 0, 1 or 2, depending on `x`."""
  return tf.cast(tf.abs(x[0]) * 7, tf.int32) % 3


def _expression(rng, depth):
  """Returns a function of two vectors, which returns one of the same shape."""
  if depth == 0:
    return rng.choice(
        [
            lambda x, y: x,
            lambda x, y: tf.sin(x) * y,
            lambda x, y: tf.tanh(x + y[::-1]),
            lambda x, y: tf.ones_like(x) / 3,
        ]
    )
  f, g, h = [_expression(rng, rng.randrange(depth)) for _ in range(3)]
  offset = rng.randrange(1, 4)
  count = rng.choice([_count, _count, lambda x: tf.size(x) - offset])

  def test(x):
    return count(x) > 0

  def loop(step, state, x):
    trips = count(x)
    return tf.while_loop(
        lambda i, _: i < trips, lambda i, s: (i + 1, step(s)), (0, state)
    )[1]

  def maybe(x, y):
    spec = tf.TensorSpec.from_tensor(x)
    return tf.cond(
        test(x),
        lambda: Optional.from_value(f(x, y)),
        lambda: Optional.empty(spec),
    )

  def or_else(optional, default):
    return tf.cond(optional.has_value(), optional.get_value, lambda: default)

  def masked(x, y):
    kept = tf.boolean_mask(f(x, y), y > 0)
    return g(x, y) + tf.reduce_sum(kept * tf.reduce_sum(kept))

  def checked(x, y):
    tf.debugging.assert_greater(count(x), 0)
    return f(x, y)

  def through_array(x, y):
    array = tf.TensorArray(tf.float32, 3, element_shape=x.shape)
    array = array.unstack(tf.stack([x, f(x, y), y]))
    return array.write(0, g(x, y)).read(count(y))

  return rng.choice(
      [
          lambda x, y: f(g(x, y), h(y, x)),
          lambda x, y: tf.cond(test(x), lambda: f(x, y), lambda: g(y, x)),
          lambda x, y: tf.cond(test(x), lambda: checked(x, y), lambda: y),
          lambda x, y: tf.switch_case(
              count(y), [lambda: f(x, y), lambda: g(x, y)]
          ),
          lambda x, y: loop(lambda s: f(s, y), g(x, y), y),
          lambda x, y: or_else(maybe(x, y), g(x, y)),
          lambda x, y: or_else(
              loop(lambda o: maybe(or_else(o, y), x), maybe(y, x), x), x
          ),
          lambda x, y: tf.function(f, autograph=False)(y, g(x, y)),
          masked,
          through_array,
      ]
  )


class RandomProgramsTest(loop_test_base.LoopTestCase):

  def testOptionalsInLoopWithStaticBatch(self):
    rows = tf.random.stateless_normal([2, 5, 3], [0, 29])
    fn = _expression(random.Random(29), 3)
    self.assertMatchesLoop(
        lambda pair: fn(*pair),
        tuple(rows),
        fallback=True,
        known_dims=slice(0, None),
    )

  def testMatchesLoop(self):
    for seed in range(_FIRST.value, _FIRST.value + _COUNT.value):
      with self.subTest(seed=seed):
        rng = random.Random(seed)
        fn = _expression(rng, 3)
        x, y = np.random.default_rng(seed).normal(size=(2, 5, 3))
        self.assertMatchesLoop(
            lambda pair: fn(*pair),
            (tf.constant(x, tf.float32), tf.constant(y, tf.float32)),
            fallback=True,
            known_dims=rng.choice(
                [slice(0, None), slice(1, None), slice(1, 1)]
            ),
        )


if __name__ == "__main__":
  tf.test.main()
