# SPDX-License-Identifier: Apache-2.0
"""Writes small jobs in two ways each, and prints the speed-ups."""

from collections.abc import Iterable
import time

import numpy as np
import tensorflow as tf

ROWS = 50_000


def timed(batches: Iterable[tf.Tensor]) -> tuple[float, np.ndarray]:
  """Returns the seconds that a pass over `batches` takes, and their rows."""
  next(iter(batches))  # The first pass also prepares the pipeline.
  start = time.perf_counter()
  result = list(batches)
  return time.perf_counter() - start, np.concatenate(result)


def compare(
    title: str, before: tf.data.Dataset, after: tf.data.Dataset
) -> None:
  (slow, expected), (fast, actual) = timed(before), timed(after)
  np.testing.assert_array_equal(actual, expected)
  print(
      f"{title:<38}{slow * 1e3:6.0f} ms ->{fast * 1e3:6.1f} ms"
      f"{slow / fast:7.1f}x faster"
  )


def odd(x: tf.Tensor) -> tf.Tensor:
  return x % 2 == 1


def parse(serialized: tf.Tensor) -> tf.Tensor:
  return tf.io.parse_tensor(serialized, tf.int32, element_shape=[5, 5])


def main() -> None:
  numbers = tf.data.Dataset.range(ROWS)
  tensors = tf.reshape(tf.range(ROWS * 25), [ROWS, 5, 5])
  strings = tf.data.Dataset.from_tensor_slices(
      tf.io.serialize_tensor(tensors, batch_dims=1)
  )

  print(f"{ROWS:,} rows, one at a time and then in batches:")
  compare(
      "batch(256).filter(odd)",
      numbers.filter(odd).batch(256),
      numbers.batch(256).filter(odd),
  )
  compare(
      "batch(1024).map(parse)",
      strings.map(parse).batch(1024),
      strings.batch(1024).map(parse),
  )
  for title, as_written in (
      ("filter(odd).batch(256)", numbers.filter(odd).batch(256)),
      ("map(parse).batch(1024)", strings.map(parse).batch(1024)),
  ):
    vectorized = tf.data.experimental.vectorize(as_written)
    compare(f"vectorize({title})", as_written, vectorized)


if __name__ == "__main__":
  main()
