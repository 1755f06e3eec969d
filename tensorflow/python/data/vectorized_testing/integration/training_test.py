# SPDX-License-Identifier: Apache-2.0
"""Trains a Keras model with the switch on, and evaluates one under XLA."""

import contextlib
import io
import pathlib
import re
import runpy

import keras
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorized_testing.helpers import switches

_EXAMPLES = pathlib.Path(__file__).parents[5] / "examples"


def _trained_weights():
  keras.utils.set_random_seed(1)
  features = np.random.default_rng(0).random((300, 4), np.float32)
  dataset = (
      tf.data.Dataset.from_tensor_slices(features)
      .shuffle(300)
      .map(lambda x: (tf.math.log1p(x) * 2, tf.sigmoid(tf.reduce_sum(x))))
      .filter(lambda x, _: x[0] > 0.2)
      .batch(16)
  )
  model = keras.Sequential(
      [keras.layers.Dense(5, "tanh"), keras.layers.Dense(1)]
  )
  model.compile("adam", "mse")
  model.fit(dataset, epochs=2, shuffle=False, verbose=0)
  return [weights.tobytes() for weights in model.get_weights()]


class KerasTest(tf.test.TestCase):

  def testSwitchGivesTheSameWeights(self):
    with switches.set_to("0"):
      expected = _trained_weights()
    with switches.set_to("1"), row_counts.counting() as counts:
      self.assertEqual(_trained_weights(), expected)
    self.assertGreater(counts.by_column, 0)

  def testXlaExample(self):
    with contextlib.redirect_stdout(io.StringIO()) as output:
      runpy.run_path(str(_EXAMPLES / "evaluate_with_xla.py"), None, "__main__")
    figures = re.findall(r": +([\d.]+)", output.getvalue())
    padded, unpadded, compilations = map(float, figures)
    self.assertAllClose(padded, unpadded, rtol=1e-5)
    self.assertEqual(compilations, 1)


if __name__ == "__main__":
  tf.test.main()
