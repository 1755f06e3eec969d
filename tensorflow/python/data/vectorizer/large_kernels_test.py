# SPDX-License-Identifier: Apache-2.0
"""Compares our formulas and kernels for large rows with stock's kernels."""

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import large_cases
from tensorflow.python.data.vectorized_testing.helpers import processes
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset

_SEEDS = 6
_MORE_SEEDS = {large_cases.formula: 16, large_cases.transform: 10}


class LargeKernelsTest(base.VectorizeTestBase):

  @parameterized.parameters(
      enumerate(
          [("avx2", "0"), ("avx2", "1"), ("portable", "0"), ("portable", "1")]
      )
  )
  def testSameBits(self, lap, setting):
    environment = dict(
        zip(["TF_DATA_MAX_ISA", "TF_ENABLE_ONEDNN_OPTS"], setting)
    )
    with processes.start(environment) as process:
      for maker in large_cases.MAKERS:
        count, ours = _MORE_SEEDS.get(maker, _SEEDS), []
        for seed in range(lap * count, (lap + 1) * count):
          with self.subTest(maker.__name__, seed=seed):
            ours.append(process.call(large_cases.check, maker, seed))
        # oneDNN may add up in an order that our filters do not have.
        if maker != large_cases.depthwise or setting[1] == "0":
          self.assertGreater(np.mean(ours), 0.4, (maker.__name__, ours))

  @parameterized.parameters(
      (lambda x: tf.reduce_sum(x),),
      (lambda x: tf.reduce_mean(x, 0),),
      (lambda x: tf.random.stateless_categorical(x, 7, [1, 2]),),
      (lambda x: tf.random.categorical(x, 7, seed=1),),
  )
  def testKernelsWhoseBitsDependOnThreads(self, function):
    rows = np.random.default_rng(0).random((5, 9000, 60), np.float32)
    self.assertEquivalent(
        lambda: Dataset.from_tensor_slices(rows).map(function)
    )

  @parameterized.product(
      function=(
          lambda x: (x - 0.5) / 3,
          lambda x: tf.maximum(x * 2, 0.0) + 1,
          lambda x: tf.minimum(tf.reshape(x, [-1]), -0.0),
          lambda x: x * 0.25 + tf.gather(x, [1, 0]) * 0.75,
          lambda x: x * x[:, :1],
          lambda x: x[::-1] + 1,
          lambda x: (x + 1, x),
          lambda x: (x + 1, x * 2),
          lambda x: (lambda y: (y * 2, y * 3, y * 4))(x + 1),
          lambda x: (y := tf.roll(x, 1, 0) + 1, y * 2, y[::-1] - y),
          lambda x: tf.cond(x[0, 0] > 0, lambda: x * 3, lambda: x) - x,
      ),
      cached=(False, True),
  )
  def testFormulaThatMayWriteOverItsInput(self, function, cached):
    rows = np.random.default_rng(0).standard_normal((6, 300_001), np.float32)
    # Our loops decline these, after they have written the values before them.
    rows[2:, 77_777::50_000] = [np.nan, -0.0, 0.0, 1e-42, -np.nan]

    def pipeline():
      batches = Dataset.from_tensor_slices(rows).shuffle(2, seed=1).batch(2)
      batches = batches.cache().repeat(2) if cached else batches
      return batches.map(function, tf.data.AUTOTUNE)

    self.assertEquivalent(pipeline)

  def testLongChain(self):
    def chain(x):
      for i in range(700):
        x = x[::-1] * 0.5 + float(i)
      return x

    rows = Dataset.from_tensor_slices(tf.ones([3, 9000]))
    self.assertEquivalent(lambda: rows.map(chain))

  def testErrorOfAValueThatIsDropped(self):
    def choose(size):
      picture = tf.fill([60, 60, 3], tf.cast(size, tf.float32))
      resized = tf.image.resize(picture, [size, 60])
      return tf.where(size == 60, resized, picture)

    sizes = Dataset.from_tensor_slices([60, 1, 0, 60, 7, 1])
    self.assertEquivalent(lambda: sizes.map(choose))

  def testFramesOfAClip(self):
    rng = np.random.default_rng(0)
    frames = rng.integers(256, size=(9, 150, 170, 3), dtype=np.uint8)
    files = [tf.io.encode_jpeg(frame).numpy() for frame in frames]
    clips = [files, files[::-1], [*files[:4], b"damaged", *files[5:]], files]

    def decode(clip):
      return tf.map_fn(tf.io.decode_jpeg, clip, fn_output_signature=tf.uint8)

    self.assertEquivalent(
        lambda: Dataset.from_tensor_slices(clips).map(decode, 2)
    )


if __name__ == "__main__":
  tf.test.main()
