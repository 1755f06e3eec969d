# SPDX-License-Identifier: Apache-2.0
"""Tests the pipelines that library functions build."""

import pathlib

from absl.testing import parameterized
import keras
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorizer import vectorize_test_base as base


class LibraryPipelinesTest(base.VectorizeTestBase):

  def setUp(self):
    super().setUp()
    self.directory = pathlib.Path(self.create_tempdir())

  @parameterized.product(shuffle=[False, True], readers=[1, 2])
  def testMakeCsvDataset(self, shuffle, readers):
    for i in range(3):
      rows = (f'{j},{j / 7},"w,{i}"\n' for j in range(40 + i))
      (self.directory / f"{i}.csv").write_text("a,b,c\n" + "".join(rows))
    self.assertEquivalent(
        lambda: tf.data.experimental.make_csv_dataset(
            str(self.directory / "*.csv"),
            batch_size=16,
            label_name="a",
            num_epochs=2,
            shuffle=shuffle,
            shuffle_buffer_size=30,
            shuffle_seed=1,
            num_parallel_reads=readers,
        ),
        epochs=2,
        strict=True,
    )

  @parameterized.product(shuffle=[False, True], readers=[1, 2])
  def testMakeBatchedFeaturesDataset(self, shuffle, readers):
    for i in range(3):
      with tf.io.TFRecordWriter(str(self.directory / f"{i}.rec")) as writer:
        for j in range(40 + i):
          example = tf.train.Example()
          example.features.feature["label"].int64_list.value.append(50 * i + j)
          example.features.feature["x"].float_list.value.extend([j] * (j % 3))
          writer.write(example.SerializeToString())
    features = {
        "label": tf.io.FixedLenFeature([], tf.int64),
        "x": tf.io.VarLenFeature(tf.float32),
    }
    self.assertEquivalent(
        lambda: tf.data.experimental.make_batched_features_dataset(
            str(self.directory / "*.rec"),
            16,
            features,
            label_key="label",
            num_epochs=2,
            shuffle=shuffle,
            shuffle_buffer_size=30,
            shuffle_seed=1,
            reader_num_threads=readers,
        ),
        epochs=2,
    )

  @parameterized.parameters(False, True)
  def testTimeseriesDatasetFromArray(self, shuffle):
    series = np.random.default_rng(0).random((400, 3), np.float32)
    self.assertEquivalent(
        lambda: keras.utils.timeseries_dataset_from_array(
            series, series[12:, 0], 6, 1, 2, 32, shuffle=shuffle, seed=1
        ),
        epochs=2,
        strict=True,
    )

  @parameterized.parameters("text", "image")
  def testDatasetFromDirectory(self, kind):
    rng = np.random.default_rng(0)
    for i in range(20):
      folder = self.directory / "ab"[i % 2]
      folder.mkdir(exist_ok=True)
      pixels = rng.integers(256, size=(4 + i, 5, 3), dtype=np.uint8)
      (folder / f"{i}.png").write_bytes(tf.io.encode_png(pixels).numpy())
      (folder / f"{i}.txt").write_text("word " * i)
    load = getattr(keras.utils, f"{kind}_dataset_from_directory")
    size = {"image_size": (6, 6)} if kind == "image" else {}
    self.assertEquivalent(
        lambda: load(
            self.directory, batch_size=3, seed=1, verbose=False, **size
        ),
        epochs=2,
        strict=True,
    )


if __name__ == "__main__":
  tf.test.main()
