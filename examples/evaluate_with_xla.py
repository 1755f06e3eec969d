# SPDX-License-Identifier: Apache-2.0
"""Evaluates a Keras model under XLA on every row, compiling only once.

XLA compiles a function again for each new shape. Padding the last batch keeps
the shape the same, and its mask keeps the padding out of the metric.
"""

import keras
import numpy as np
import tensorflow as tf


def evaluate(model: keras.Model, batches: tf.data.Dataset) -> tuple[float, int]:
  """Returns the mean squared error, and for how many shapes XLA compiled."""
  metric = keras.metrics.Mean()

  @tf.function(jit_compile=True)
  def step(features: tf.Tensor, labels: tf.Tensor, mask: tf.Tensor) -> None:
    errors = keras.losses.mean_squared_error(labels, model(features))
    metric.update_state(errors, sample_weight=mask)

  padded = batches.rebatch(32, batch_mode="pad", with_mask=True)
  for (features, labels), mask in padded:
    step(features, labels, mask)
  return float(metric.result()), step.experimental_get_tracing_count()


def main() -> None:
  rng = np.random.default_rng(0)
  features = rng.random((100, 4), np.float32)
  labels = features.sum(axis=1, keepdims=True)
  model = keras.Sequential([keras.Input([4]), keras.layers.Dense(1)])

  rows = tf.data.Dataset.from_tensor_slices((features, labels))
  error, compilations = evaluate(model, rows.batch(32))
  print(f"Padded, under XLA: {error:.6f}")
  print(f"Unpadded:          {np.mean((model(features) - labels) ** 2):.6f}")
  print(f"Compilations:      {compilations}")


if __name__ == "__main__":
  main()
