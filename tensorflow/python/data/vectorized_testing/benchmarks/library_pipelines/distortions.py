# SPDX-License-Identifier: Apache-2.0
"""RandAugment's 14 distortions, each from a uint8 image to another."""

from collections.abc import Callable
import functools
from typing import Any

import tensorflow as tf

from . import common

_ENHANCEMENT = 1.7
_GRAY = 128


def _each_channel(
    distort: Callable[[tf.Tensor], tf.Tensor], image: tf.Tensor
) -> tf.Tensor:
  return tf.stack([distort(image[:, :, c]) for c in range(3)], axis=2)


def _autocontrast(channel: tf.Tensor) -> tf.Tensor:
  darkest = tf.cast(tf.reduce_min(channel), tf.float32)
  brightest = tf.cast(tf.reduce_max(channel), tf.float32)
  gain = 255.0 / tf.maximum(1.0, brightest - darkest)
  return common.as_pixels(gain * (tf.cast(channel, tf.float32) - darkest))


def _equalize(channel: tf.Tensor) -> tf.Tensor:
  levels = tf.cast(channel, tf.int32)
  histogram = tf.histogram_fixed_width(levels, [0, 255], nbins=256)
  lookup = 255 * tf.cumsum(histogram, exclusive=True) // tf.size(levels)
  return tf.cast(tf.gather(lookup, levels), tf.uint8)


def _invert(image: tf.Tensor) -> tf.Tensor:
  return 255 - image


def _posterize(image: tf.Tensor) -> tf.Tensor:
  return tf.bitwise.left_shift(tf.bitwise.right_shift(image, 3), 3)


def _solarize(image: tf.Tensor) -> tf.Tensor:
  return tf.where(image >= _GRAY, _invert(image), image)


def _enhanced(image: tf.Tensor, degenerate: tf.Tensor) -> tf.Tensor:
  """Moves an image further from a version of it that lacks some quality."""
  start, end = tf.cast(degenerate, tf.float32), tf.cast(image, tf.float32)
  return common.as_pixels(start + (end - start) * _ENHANCEMENT)


def _color(image: tf.Tensor) -> tf.Tensor:
  gray = tf.image.rgb_to_grayscale(image)
  return _enhanced(image, tf.image.grayscale_to_rgb(gray))


def _contrast(image: tf.Tensor) -> tf.Tensor:
  mean = tf.reduce_mean(tf.cast(image, tf.float32))
  return _enhanced(image, tf.fill(image.shape, mean))


def _brightness(image: tf.Tensor) -> tf.Tensor:
  return _enhanced(image, tf.zeros_like(image))


def _sharpness(image: tf.Tensor) -> tf.Tensor:
  weights = tf.constant([[1.0, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13
  kernel = tf.tile(weights[:, :, None, None], [1, 1, 3, 1])
  batch = tf.expand_dims(tf.cast(image, tf.float32), 0)
  blurred = tf.nn.depthwise_conv2d(batch, kernel, [1, 1, 1, 1], "SAME")
  return _enhanced(image, tf.squeeze(blurred, 0))


def _affine(image: tf.Tensor, for_x: list[Any], for_y: list[Any]) -> tf.Tensor:
  """Warps an image. An added alpha channel shows which pixels to make gray."""
  opaque = tf.concat([image, tf.ones_like(image[:, :, :1])], axis=2)
  warped = tf.raw_ops.ImageProjectiveTransformV3(
      images=tf.expand_dims(opaque, 0),
      transforms=tf.stack([[*for_x, *for_y, 0.0, 0.0]]),
      output_shape=tf.shape(image)[:2],
      fill_value=0.0,
      interpolation="NEAREST",
  )[0]
  colors, alpha = warped[:, :, :3], warped[:, :, 3:]
  return tf.where(alpha > 0, colors, tf.cast(_GRAY, tf.uint8))


def _rotate(image: tf.Tensor, angle: tf.Tensor) -> tf.Tensor:
  cos, sin, middle = tf.cos(angle), tf.sin(angle), (image.shape[0] - 1) / 2
  for_x = [cos, -sin, middle * (1 - cos + sin)]
  return _affine(image, for_x, [sin, cos, middle * (1 - cos - sin)])


def random_one(image: tf.Tensor) -> tf.Tensor:
  """Applies one distortion, drawn at random, to a square image."""
  amount = tf.random.uniform([], -0.3, 0.3)
  pixels = amount * 1.5 * image.shape[0]
  same_x, same_y = [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]
  distortions: list[Callable[[tf.Tensor], tf.Tensor]] = [
      functools.partial(_each_channel, _autocontrast),
      functools.partial(_each_channel, _equalize),
      _invert,
      _posterize,
      _solarize,
      _color,
      _contrast,
      _brightness,
      _sharpness,
      lambda x: _rotate(x, amount),
      lambda x: _affine(x, [1.0, amount, 0.0], same_y),
      lambda x: _affine(x, same_x, [amount, 1.0, 0.0]),
      lambda x: _affine(x, [1.0, 0.0, pixels], same_y),
      lambda x: _affine(x, same_x, [0.0, 1.0, pixels]),
  ]
  branches = [functools.partial(distort, image) for distort in distortions]
  chosen = tf.random.uniform([], maxval=len(branches), dtype=tf.int32)
  return tf.ensure_shape(tf.switch_case(chosen, branches), image.shape)
