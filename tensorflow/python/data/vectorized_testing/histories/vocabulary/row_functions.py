# SPDX-License-Identifier: Apache-2.0
"""What the functions of random pipelines call, where one line is too short."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

Row = dict[str, Any]


def is_bad(n: tf.Tensor, k: int) -> tf.Tensor:
  return n % (k * k + 2) == k


def asserted(n: tf.Tensor, k: int) -> tf.Tensor:
  tf.debugging.Assert(~is_bad(n, k), [n])
  return n


def after_all_ops() -> Any:
  """Returns a context whose ops wait for all that the function has so far."""
  graph = tf.compat.v1.get_default_graph()
  inputs = "Const", "Placeholder"
  return tf.control_dependencies(
      [op for op in graph.get_operations() if op.type not in inputs]
  )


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


def rows_of(values: tf.Tensor) -> tf.data.Dataset:
  return tf.data.Dataset.from_tensor_slices(values[:99])


def warped(image: tf.Tensor, n: tf.Tensor, k: int) -> tf.Tensor:
  shear = tf.cast(n % 7, tf.float32) / k
  return tf.raw_ops.ImageProjectiveTransformV3(
      images=image[None],
      transforms=[[1.0, shear, -1.5, 0.2, 0.9, 0.5, 0.0, 0.0]],
      output_shape=[6, k],
      fill_value=3.0,
      interpolation=("NEAREST", "BILINEAR")[k % 2],
      fill_mode=("CONSTANT", "REFLECT", "WRAP", "NEAREST")[k // 2 % 4],
  )[0]


def sums_by(key: Any, first: Any) -> Any:
  """Returns a transformation that sums `n` by key. It fails on some rows."""
  reducer = tf.data.experimental.Reducer(
      lambda _: tf.constant(first, tf.int64),
      lambda total, row: total + asserted(row["n"], 9),
      lambda total: {"n": total},
  )
  return tf.data.experimental.group_by_reducer(key, reducer)


def dice(seed: int, shape: Any = ()) -> tf.Tensor:
  return tf.random.uniform(shape, 0, 50, tf.int64, seed=seed)


def running_total(total: tf.Tensor, row: Row) -> tuple[tf.Tensor, Row]:
  total += 99 // (row["n"] % 29)
  return total, {**row, "n": row["n"] + total}


def fails_unless(mended: bool, n: tf.Tensor, k: int) -> tf.Tensor:
  return n + 1 // tf.cast(~is_bad(n, k) | mended, tf.int64)


def changed_in_place(op: str, n: tf.Tensor, k: int) -> tf.Tensor:
  """Writes into a tensor that is the same for all rows, but made for each."""
  fresh = tf.zeros_like(tf.fill([3 + tf.cast(n == -k, tf.int32)], n))
  index = tf.cast([n % 3], tf.int32)
  return getattr(tf.raw_ops, op)(x=fresh, i=index, v=[n])


def large(n: tf.Tensor, shape: Any) -> tf.Tensor:
  """Returns floats that differ along the row, and between rows."""
  ramp = tf.range(tf.cast(tf.reduce_prod(shape), tf.float32))
  return tf.reshape(ramp * 1e-6 + tf.cast(n % 97, tf.float32) / 97, shape)


@functools.cache
def matrix(rows: int, columns: int) -> np.ndarray:
  return np.random.RandomState(rows).rand(rows, columns).astype(np.float32)


def checksum_of(values: tf.Tensor) -> tf.Tensor:
  """Returns a small number that depends on every bit of some floats."""
  return tf.reduce_sum(tf.cast(tf.bitcast(values, tf.int32), tf.int64)) % 1009
