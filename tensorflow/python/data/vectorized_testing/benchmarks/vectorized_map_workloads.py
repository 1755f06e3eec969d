# SPDX-License-Identifier: Apache-2.0
"""Workloads for `tf.vectorized_map`, and the derivatives built on it."""

from collections.abc import Callable
import functools
import pathlib
from typing import Any

import tensorflow as tf

from . import workload

_INPUTS = 256
_IMAGES = 256


def _through_nested_cond(x: tf.Tensor) -> tf.Tensor:
  total = tf.reduce_sum(x)
  return tf.cond(
      total > 1000,
      lambda: tf.cos(x),
      lambda: tf.cond(total > 0, lambda: x * x * x, lambda: tf.sin(x)),
  )


def _hessian(use_pfor: bool, _: pathlib.Path) -> Callable[[], Any]:
  @tf.function
  def hessian(x: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as outer:
      outer.watch(x)
      with tf.GradientTape() as inner:
        inner.watch(x)
        y = _through_nested_cond(x)
      gradient = inner.gradient(y, x)
    return outer.jacobian(gradient, x, experimental_use_pfor=use_pfor)

  return functools.partial(hessian, tf.linspace(0.5, 1.5, _INPUTS))


_HESSIAN = workload.Workload(
    "hessian_nested_cond",
    f"Hessian of an element-wise function of {_INPUTS} inputs through a nested"
    " `cond`, in a `tf.function`",
    "`experimental_use_pfor=False` on stock",
    workload.Program(functools.partial(_hessian, True)),
    workload.Program(functools.partial(_hessian, False), workload.STOCK),
    floor=10,
    tolerance=1e-5,
)


def _on_images(
    mapped: Callable[..., Any], fn: Callable[..., Any], shape: list[int]
) -> Callable[[], Any]:
  images = tf.random.stateless_uniform([_IMAGES, *shape], [1, 2])
  return functools.partial(tf.function(lambda x: mapped(fn, x)), images)


def _filter_gradients(vectorized: bool, _: pathlib.Path) -> Callable[[], Any]:
  kernel = tf.Variable(tf.random.stateless_normal([3, 3, 1, 8], [3, 4]))

  def gradient(image: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
      loss = tf.reduce_mean(tf.nn.conv2d(image[None], kernel, 1, "VALID") ** 2)
    return tape.gradient(loss, kernel)

  mapped = tf.vectorized_map if vectorized else tf.map_fn
  return _on_images(mapped, gradient, [10, 10, 1])


def _random_contrast(vectorized: bool, _: pathlib.Path) -> Callable[[], Any]:
  return _on_images(
      tf.vectorized_map if vectorized else tf.map_fn,
      lambda image: tf.image.random_contrast(image, 0.5, 1.5),
      [10, 10, 3],
  )


def _channel_means(images: tf.Tensor) -> tf.Tensor:
  """Returns what no change of contrast alters."""
  return tf.reduce_mean(images, [1, 2])


_FILTER_GRADIENTS = workload.Workload(
    "per_example_filter_gradients",
    f"Gradient of a 3×3 convolution's filter for each of {_IMAGES} images of"
    " 10×10",
    "`tf.map_fn` on stock",
    workload.Program(functools.partial(_filter_gradients, True)),
    workload.Program(
        functools.partial(_filter_gradients, False), workload.STOCK
    ),
    floor=3,
    tolerance=1e-4,
)

_RANDOM_CONTRAST = workload.Workload(
    "random_contrast",
    f"`tf.image.random_contrast` of each of {_IMAGES} images of 10×10",
    "`tf.map_fn` on stock",
    workload.Program(
        functools.partial(_random_contrast, True), comparable=_channel_means
    ),
    workload.Program(
        functools.partial(_random_contrast, False),
        workload.STOCK,
        _channel_means,
    ),
    floor=3,
    tolerance=1e-4,
)

TABLES = [
    workload.Table(
        "vectorized_map",
        "Vectorized derivatives",
        [_HESSIAN, _FILTER_GRADIENTS, _RANDOM_CONTRAST],
    )
]
