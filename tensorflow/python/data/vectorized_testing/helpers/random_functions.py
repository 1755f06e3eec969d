# SPDX-License-Identifier: Apache-2.0
"""The steps that the functions of random pipelines are made of.

An element is a dict that always holds an int64 scalar `n`. Each other key has
its own type, and a step can be drawn once the keys that it reads are there:

  s  a string scalar           v  an int64 vector of 3
  f  a float32 vector of 5     u  an int64 vector whose length may vary
  r  a ragged tensor           g  a float32 vector whose length may vary
  p  a sparse vector
"""

from collections.abc import Callable
import dataclasses
import functools
import inspect
from typing import Any

import tensorflow as tf

Element = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Step:
  """A function of a small integer `k` and of the keys it has arguments for."""

  name: str
  function: Callable[..., Any]
  writes: str | None
  weight: float
  # Whether it holds a seeded random op, and so has state.
  draws: bool = False

  @functools.cached_property
  def reads(self) -> list[str]:
    return list(inspect.signature(self.function).parameters)[1:]

  def __call__(self, k: int, element: Element) -> Any:
    return self.function(k, *(element[key] for key in self.reads))


@functools.cache
def _table() -> tf.lookup.StaticHashTable:
  with tf.init_scope():
    keys = [str(n) for n in range(0, 60, 2)]
    values = tf.range(30, dtype=tf.int64) * 7
    initializer = tf.lookup.KeyValueTensorInitializer(keys, values)
    return tf.lookup.StaticHashTable(initializer, -1)


@functools.cache
def _captured() -> tf.Tensor:
  with tf.init_scope():
    return tf.reshape(tf.sin(tf.range(200.0)), [40, 5])


def _is_bad(k: int, n: tf.Tensor) -> tf.Tensor:
  return n % (k * k + 2) == k


def _asserted(k: int, n: tf.Tensor) -> tf.Tensor:
  tf.debugging.Assert(~_is_bad(k, n), [n])
  return n


def _counted_down(k: int, n: tf.Tensor) -> tf.Tensor:
  return tf.while_loop(
      lambda i, _: i > 0, lambda i, total: (i - 1, total + i * k), (n % 4, n)
  )[1]


def _guarded_division(k: int, n: tf.Tensor) -> tf.Tensor:
  return tf.cond(n % k == 0, lambda: n, lambda: 1000 // (n % k))


def _switched(k: int, n: tf.Tensor) -> tf.Tensor:
  branches = [lambda: n + k, lambda: _asserted(k, n), lambda: n * 2]
  return tf.switch_case(tf.cast(n % 4, tf.int32), branches)


def _called(k: int, n: tf.Tensor, v: tf.Tensor) -> tf.Tensor:
  @tf.function(autograph=False)
  def function(x: tf.Tensor) -> tf.Tensor:
    return tf.sort(x) + _asserted(k + 6, n)

  return function(v)


def _gathered(k: int, n: tf.Tensor) -> tf.Tensor:
  return n + tf.gather(tf.range(9 * k, dtype=tf.int64), n % (9 * k + 1))


def _round_trip(k: int, u: tf.Tensor) -> tf.Tensor:
  parsed = tf.io.parse_tensor(tf.io.serialize_tensor(u + k), tf.int64)
  return tf.ensure_shape(parsed, [None])


def _padded(k: int, u: tf.Tensor) -> tf.Tensor:
  padded = tf.pad(u[:3], [[0, 3 - tf.size(u[:3])]], constant_values=k)
  return tf.ensure_shape(padded, [3])


def _from_csv(k: int, s: tf.Tensor) -> tf.Tensor:
  defaults = [tf.constant(k, tf.int64)] * 3
  return tf.stack(tf.io.decode_csv(s + ",,7", defaults))


def _floats(n: tf.Tensor) -> tf.Tensor:
  return tf.cast(n % 17, tf.float32) * [0.1, -0.3, 0.7, 0.0, 1.3]


def _looped_with_branch(k: int, n: tf.Tensor) -> tf.Tensor:
  """Returns a vector that grows in a loop, which fails on some rows."""

  def body(i: tf.Tensor, u: tf.Tensor) -> Any:
    last = tf.cond(i == 2, lambda: _asserted(k, n), lambda: i)
    return i + 1, tf.concat([u, [last]], 0)

  start = tf.constant(0, tf.int64), tf.zeros([0], tf.int64)
  shapes = tf.TensorShape([]), tf.TensorShape([None])
  return tf.while_loop(lambda i, _: i < n % 5, body, start, shapes)[1]


def _called_twice_over(k: int, n: tf.Tensor, f: tf.Tensor) -> tf.Tensor:
  inner = tf.function(lambda x: tf.math.expm1(x / k), autograph=False)

  @tf.function(autograph=False)
  def outer(x: tf.Tensor) -> tf.Tensor:
    return tf.cond(n % 2 == 0, lambda: inner(tf.cos(x)), lambda: x)

  return outer(f)


def _words(k: int, s: tf.Tensor) -> tf.RaggedTensor:
  letters = tf.strings.bytes_split(tf.strings.split(s + " ab", str(k)))
  return tf.strings.to_hash_bucket_fast(letters, 100)


def _dice(k: int, shape: Any = ()) -> tf.Tensor:
  return tf.random.uniform(shape, 0, 50, tf.int64, seed=k)


def _steps(writes: str | None, weight: float, **functions: Any) -> list[Step]:
  return [Step(name, f, writes, weight) for name, f in functions.items()]


def _drawing(writes: str | None, **functions: Any) -> list[Step]:
  return [Step(name, f, writes, 2.0, True) for name, f in functions.items()]


MAP_STEPS = [
    *_steps(
        "n",
        1.0,
        affine=lambda k, n: (n * k + 3) % 1009,
        hashed=lambda k, s: tf.strings.to_hash_bucket_fast(s, 50 * k),
        length=lambda k, n, s: n + tf.cast(tf.strings.length(s), tf.int64),
        looked_up=lambda k, n, s: n + _table().lookup(s),
        summed=lambda k, v: tf.reduce_sum(v),
        indexed=lambda k, n, v: v[n % 3],
        largest=lambda k, n, v: n + tf.argmax(v * 3 + [0, 1, 2]),
        counted=lambda k, n, u: n + tf.size(u, tf.int64),
        total=lambda k, n, u: n + tf.reduce_sum(u),
        flattened=lambda k, n, r: n + tf.reduce_sum(r),
        stored=lambda k, n, p: n + tf.reduce_sum(p.values),
        positive=lambda k, n, f: n + tf.math.count_nonzero(f > 0.1 * k),
    ),
    *_steps(
        "n",
        0.3,  # Control flow is slow to trace.
        branched=lambda k, n: tf.cond(n % k == 0, lambda: n + 1, lambda: n * 3),
        guarded_division=_guarded_division,
        switched=_switched,
        counted_down=_counted_down,
    ),
    *_steps(
        "n",
        0.6,  # These fail on some rows.
        asserted=_asserted,
        divided=lambda k, n: n + 99 // tf.cast(~_is_bad(k, n), tf.int64),
        gathered=_gathered,
        to_number=lambda k, s: tf.strings.to_number(s, tf.int64),
        first=lambda k, u: u[0],
    ),
    *_steps(
        "s",
        1.0,
        printed=lambda k, n: tf.as_string(n),
        spoiled=lambda k, n, s: tf.where(_is_bad(k, n), s + "x", s),
        replaced=lambda k, s: tf.strings.regex_replace(s, str(k), "11"),
        clipped=lambda k, s: tf.strings.substr(s, 0, k),
        joined=lambda k, v: tf.strings.reduce_join(tf.as_string(v % 10)),
        shouted=lambda k, s: tf.strings.upper(tf.strings.strip(s + "a ")),
        listed=lambda k, u: tf.strings.reduce_join(tf.as_string(u)),
        decimal=lambda k, f: tf.as_string(f[1], precision=k),
    ),
    *_steps(
        "v",
        1.0,
        stacked=lambda k, n: tf.stack([n, n % k, -n]),
        constant=lambda k: tf.constant([k, 0, 1], tf.int64),
        one_hot=lambda k, n: tf.one_hot(n % 4, 3, dtype=tf.int64),
        accumulated=lambda k, v: tf.cumsum(v[::-1]) % 101,
        rotated=lambda k, v: tf.concat([v[1:], v[:1]], 0),
        permuted=lambda k, v: tf.gather(v, v % 3),
        from_csv=_from_csv,
        padded=_padded,
        following=lambda k, n: tf.ensure_shape(tf.range(n, n + 3), [3]),
    ),
    *_steps("v", 0.3, called=_called, fixed=lambda k, u: tf.reshape(u, [3])),
    *_steps(
        "f",
        1.0,
        scaled=lambda k, n: _floats(n),
        embedded=lambda k, n: tf.gather(_captured(), n % 40),
        drawn=lambda k, n: tf.random.stateless_uniform([5], tf.stack([n, k])),
        squashed=lambda k, f: tf.sigmoid(f * 0.9),
        logarithm=lambda k, f: tf.math.log(tf.abs(f) + 1.0),
        centered=lambda k, f: f - tf.reduce_mean(f),
        chained=lambda k, n, f: (f + 0.1 + _floats(n)) * 0.3 * (1 / k),
        projected=lambda k, f: tf.linalg.matvec(_captured()[:5], f) / 3.0,
        rectified=lambda k, f: tf.maximum(f, 0.0),
        exponential=lambda k, f: tf.exp(-tf.square(f) / k),
        waved=lambda k, f: tf.sin(f * k) + tf.tanh(f),
        powered=lambda k, f: tf.pow(tf.abs(f), 1 / k) * tf.math.erf(f),
        softened=lambda k, f: tf.nn.softmax(f),
        not_finite=lambda k, f: tf.math.log1p(f) * tf.math.rsqrt(f),
        spread=lambda k, f, g: f + tf.reduce_sum(g),
    ),
    *_steps(
        "f",
        0.3,
        called_twice_over=_called_twice_over,
        checked=lambda k, f: tf.debugging.check_numerics(1 / f[::-1], "f"),
    ),
    *_steps(
        "g",
        0.7,
        sliced=lambda k, n: tf.reshape(_captured(), [-1])[n % 40 : 5 * k],
        logistic=lambda k, u: tf.sigmoid(tf.cast(u % 23, tf.float32) / k),
        grown=lambda k, g: tf.exp(g / k),
        shrunk=lambda k, g: tf.math.log(tf.abs(g) + 1.0),
    ),
    *_steps(
        "u",
        0.7,
        ranged=lambda k, n: tf.range(n % k, dtype=tf.int64),
        seldom_longer=lambda k, n: tf.fill([3 + (n % 37) // 36], n),
        codes=lambda k, s: tf.cast(tf.io.decode_raw(s, tf.uint8), tf.int64),
        unique=lambda k, v: tf.unique(v % k).y,
        masked=lambda k, v: tf.boolean_mask(v, v % 2 == 0),
        doubled=lambda k, u: tf.concat([u, u + k], 0)[:8],
        round_trip=_round_trip,
        dense=lambda k, p: tf.sparse.to_dense(p),
        lengths=lambda k, r: r.row_lengths(),
    ),
    *_steps("u", 0.2, looped_with_branch=_looped_with_branch),
    *_steps(
        "r",
        0.3,
        ragged=lambda k, v: tf.ragged.range(v % k),
        words=_words,
        shifted=lambda k, r: r + k,
    ),
    *_steps(
        "p",
        0.3,
        sparse=lambda k, v: tf.sparse.from_dense(v % k),
        sparse_of_any_length=lambda k, u: tf.sparse.from_dense(u % k),
    ),
]

DRAWING_STEPS = [
    *_drawing(
        "n",
        rolled=lambda k, n: n + _dice(k),
        rolled_if=lambda k, n: tf.cond(n % 3 > 0, lambda: _dice(k), lambda: n),
        rolled_to_fail=lambda k, n: n + _asserted(k, _dice(k)),
        rolled_unless_failed=lambda k, n: tf.reduce_sum(
            _dice(k, [_asserted(k, n) % 4])
        ),
        picked=lambda k: tf.random.categorical([[0.0, 1.0]], 1, seed=k)[0, 0],
    ),
    *_drawing(
        "f",
        uniform=lambda k: tf.random.uniform([5], seed=k),
        noisy=lambda k, f: f + tf.random.normal([5], seed=k),
        truncated=lambda k: tf.random.truncated_normal([5], seed=k),
    ),
    *_drawing("v", reordered=lambda k, v: tf.random.shuffle(v, seed=k)),
    *_drawing("u", rolled_many=lambda k, n: _dice(k, [n % k])),
]

PREDICATES = _steps(
    None,
    1.0,
    most=lambda k, n: n % k != 0,
    few=lambda k, n: n % (3 * k) == 1,
    good=lambda k, n: ~_is_bad(k, n),
    late=lambda k, n: n > 10 * k,
    constant=lambda k: tf.constant(k > 2),
    failing=lambda k, n: _asserted(k, n) % 2 == 0,
    digits=lambda k, s: tf.strings.regex_full_match(s, "[0-9]+"),
    any_odd=lambda k, v: tf.reduce_any(v % 2 == 1),
    not_empty=lambda k, u: tf.size(u) > 0,
    three_long=lambda k, u: tf.size(u) == 3,
    early=lambda k, n: n < 100 * k,
    small=lambda k, f: tf.exp(f[0]) < 0.5 * k,
)

DRAWING_PREDICATES = _drawing(None, lucky=lambda k: _dice(k) > 3 * k)
