# SPDX-License-Identifier: Apache-2.0
"""Our side of each media job, written per element, under `vectorize`."""

import pathlib
from typing import TypeAlias

import tensorflow as tf

from . import media_inputs

Dataset: TypeAlias = tf.data.Dataset
Path = pathlib.Path

_SIZE = [media_inputs.SIDE] * 2


def _batches(rows: Dataset) -> Dataset:
  return tf.data.experimental.vectorize(rows.batch(media_inputs.BATCH))


def warp(_: Path) -> Dataset:
  def rotated(image: tf.Tensor, matrix: tf.Tensor) -> tf.Tensor:
    return tf.raw_ops.ImageProjectiveTransformV3(
        images=image[None],
        transforms=tf.pad(tf.reshape(matrix, [1, 6]), [[0, 0], [0, 2]]),
        output_shape=_SIZE,
        fill_value=0.0,
        interpolation="BILINEAR",
    )[0]

  rows = Dataset.from_tensor_slices(media_inputs.images_and_rotations())
  return _batches(rows.map(rotated))


def antialiased_resize(_: Path) -> Dataset:
  def resized(image: tf.Tensor) -> tf.Tensor:
    return tf.image.resize(image, _SIZE, antialias=True) / 255.0

  images = Dataset.from_tensor_slices(media_inputs.large_images())
  return _batches(images.map(resized))


def spectrogram(_: Path) -> Dataset:
  def magnitudes(audio: tf.Tensor) -> tf.Tensor:
    sizes = media_inputs.FRAME, media_inputs.HOP, media_inputs.FFT_LENGTH
    return tf.abs(tf.signal.stft(audio, *sizes))

  sounds = Dataset.from_tensor_slices(media_inputs.sounds())
  return _batches(sounds.map(magnitudes))
