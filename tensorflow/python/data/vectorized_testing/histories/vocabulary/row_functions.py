# SPDX-License-Identifier: Apache-2.0
"""What the functions of random pipelines call, where one line is too short."""

from collections.abc import Callable
import itertools
import pathlib
import tempfile
from typing import Any
import zlib

import numpy as np
import tensorflow as tf

Row = dict[str, Any]
Effect = Callable[[tf.Tensor], tf.Tensor]


def is_bad(n: tf.Tensor, k: int) -> tf.Tensor:
  return n % (k * k + 2) == k


def asserted(n: tf.Tensor, k: int) -> tf.Tensor:
  tf.debugging.Assert(~is_bad(n, k), [n])
  return n


def switched(n: tf.Tensor, k: int) -> tf.Tensor:
  branches = [lambda: n + k, lambda: asserted(n, k), lambda: n * 2]
  return tf.switch_case(tf.cast(n % 4, tf.int32), branches)


def grown_in_a_loop(n: tf.Tensor, k: int) -> tf.Tensor:
  """Returns a vector from a loop that fails on some rows."""

  def body(i: tf.Tensor, u: tf.Tensor) -> Any:
    last = tf.cond(i == 2, lambda: asserted(n, k), lambda: i)
    return i + 1, tf.concat([u, [last]], 0)

  start = tf.constant(0, tf.int64), tf.zeros([0], tf.int64)
  shapes = tf.TensorShape([]), tf.TensorShape([None])
  return tf.while_loop(lambda i, _: i < n % 5, body, start, shapes)[1]


def dice(seed: int, shape: Any = ()) -> tf.Tensor:
  return tf.random.uniform(shape, 0, 50, tf.int64, seed=seed)


def running_total(total: tf.Tensor, row: Row) -> tuple[tf.Tensor, Row]:
  total += 99 // (row["n"] % 29)
  return total, {**row, "n": row["n"] + total}


def variable() -> Effect:
  calls = tf.Variable(0, dtype=tf.int64)
  return lambda n: calls.assign_add(1)


def variable_after_division() -> Effect:
  total = tf.Variable(0, dtype=tf.int64)
  return lambda n: total.assign_add(99 // (n % 13))


def variable_under_cond() -> Effect:
  count = variable()
  return lambda n: tf.cond(n % 2 == 0, lambda: count(n), lambda: n)


def random_generator() -> Effect:
  generator = tf.random.Generator.from_seed(1)
  return lambda n: generator.uniform([], 0, 50, tf.int64)


def mutable_table() -> Effect:
  counts = tf.lookup.experimental.MutableHashTable(
      tf.int64, tf.int64, 0, experimental_is_anonymous=True
  )

  def count(n: tf.Tensor) -> tf.Tensor:
    before = tf.reshape(counts.lookup(n % 5), [])
    counts.insert(n % 5, before + 1)
    return before

  return count


def python_counter() -> Effect:
  calls = map(np.int64, itertools.count())
  return lambda n: tf.reshape(
      tf.numpy_function(lambda _: next(calls), [n], tf.int64), []
  )


def printer() -> Effect:
  """Prints each `n`, and gives a number that depends on all it has printed."""
  path = pathlib.Path(tempfile.mkdtemp(), "printed")

  def checksum(_: Any) -> np.int64:
    return np.int64(zlib.crc32(path.read_bytes()) % 50)

  def print_and_read(n: tf.Tensor) -> tf.Tensor:
    tf.print(n, output_stream=f"file://{path}")
    return tf.reshape(tf.numpy_function(checksum, [n], tf.int64), [])

  return print_and_read


def adding(effect: Effect) -> Callable[[Row], Row]:
  return lambda row: {**row, "n": row["n"] + effect(row["n"])}


def keeping(effect: Effect) -> Callable[[Row], tf.Tensor]:
  return lambda row: effect(row["n"]) % 4 != 0
