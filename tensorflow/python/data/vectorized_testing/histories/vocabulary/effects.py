# SPDX-License-Identifier: Apache-2.0
"""The state and the user's Python that the functions of pipelines hold."""

from collections.abc import Callable, Iterator
import itertools
import mmap
import pathlib
import tempfile
import threading
from typing import Any
import zlib

import numpy as np
import tensorflow as tf

Row = dict[str, Any]
Effect = Callable[[tf.Tensor], tf.Tensor]


def in_python(
    function: Callable[..., Any],
    n: tf.Tensor,
    how: str = "numpy_function",
    dtype: tf.DType = tf.int64,
    shape: Any = (),
) -> tf.Tensor:
  return tf.ensure_shape(getattr(tf, how)(function, [n], dtype), shape)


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
  return lambda n: in_python(lambda _: next(calls), n)


def printer() -> Effect:
  """Prints each `n`, and gives a number that depends on all it has printed."""
  path = pathlib.Path(tempfile.mkdtemp(), "printed")

  def checksum(_: Any) -> np.int64:
    return np.int64(zlib.crc32(path.read_bytes()) % 50)

  def print_and_read(n: tf.Tensor) -> tf.Tensor:
    tf.print(n, output_stream=f"file://{path}")
    return in_python(checksum, n)

  return print_and_read


def scratch_writer(how: str) -> Effect:
  """Writes each `n` over the last, and gives the name of the file."""
  path = pathlib.Path(tempfile.mkdtemp(), "scratch")

  def write(n: Any) -> str:
    path.write_text(str(int(n)))
    return str(path)

  def write_with_op(n: tf.Tensor) -> tf.Tensor:
    written = tf.io.write_file(str(path), tf.as_string(n))
    with tf.control_dependencies([written]):
      return tf.strings.substr(str(path), 0, 999 + tf.cast(n % 2, tf.int32))

  if how == "write_file":
    return write_with_op
  return lambda n: in_python(write, n, how, tf.string)


def number_in(path: Any) -> tf.Tensor:
  return tf.strings.to_number(tf.io.read_file(path), tf.int64)


def scratch_file() -> Effect:
  write = scratch_writer("numpy_function")
  return lambda n: number_in(write(n)) % 50


def is_main_thread(_: Any = None) -> np.int64:
  return np.int64(threading.current_thread() is threading.main_thread())


def threads_noted(count: int) -> Iterator[np.int64]:
  return (2 * n + is_main_thread() for n in range(count))


def refiller() -> Callable[[Any], np.ndarray]:
  """Fills one array again and again. It is aligned, so TensorFlow shares it."""
  array = np.frombuffer(mmap.mmap(-1, 20), np.float32)

  def refill(n: Any) -> np.ndarray:
    array[:] = np.arange(5) + int(n) % 1009
    return array

  return refill


def lending(how: str) -> Callable[[Row], Row]:
  """Returns a function for `map` whose `f` is good only until its next call."""
  refill = refiller()
  return lambda row: {
      "n": row["n"],
      "f": in_python(refill, row["n"], how, tf.float32, [5]),
  }


def doubling(lend: Callable[[Row], Row]) -> Callable[[Row], Row]:
  return lambda row: {"n": row["n"], "f": lend(row)["f"] * 2}


def adding(effect: Effect) -> Callable[[Row], Row]:
  return lambda row: {**row, "n": row["n"] + effect(row["n"])}


def around(effect: Effect, before: Effect, after: Effect) -> Any:
  """Returns a function for `map` in which each of the three needs the last."""

  def function(row: Row) -> Row:
    n = before(row["n"])
    with tf.control_dependencies([n]):
      return {"n": after(n + effect(n))}

  return function


def keeping(effect: Effect) -> Callable[[Row], tf.Tensor]:
  return lambda row: effect(row["n"]) % 4 != 0
