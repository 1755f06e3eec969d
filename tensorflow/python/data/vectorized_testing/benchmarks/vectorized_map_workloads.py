# SPDX-License-Identifier: Apache-2.0
"""Workloads for `tf.vectorized_map`, and the derivatives built on it."""

from collections.abc import Callable
import functools
import pathlib
from typing import Any

import tensorflow as tf

from . import workload

_INPUTS = 256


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


def _filter_gradient(inputs: int, outputs: int) -> Callable[..., Any]:
  shape = [3, 3, inputs, outputs]
  kernel = tf.Variable(tf.random.stateless_normal(shape, [3, 4]))

  def gradient(image: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
      loss = tf.reduce_mean(tf.nn.conv2d(image[None], kernel, 1, "SAME") ** 2)
    return tape.gradient(loss, kernel)

  return gradient


def _random_contrast() -> Callable[..., Any]:
  return lambda image: tf.image.random_contrast(image, 0.5, 1.5)


def _channel_means(images: tf.Tensor) -> tf.Tensor:
  """Returns what no change of contrast alters."""
  return tf.reduce_mean(images, [1, 2])


def _segment_sum(count: int) -> Callable[..., Any]:
  return lambda x: tf.math.segment_sum(x, tf.range(count) // 8)


def _mapped(
    vectorized: bool,
    make: Callable[[], Any],
    shape: tuple[int, ...],
    _: pathlib.Path,
) -> Callable[[], Any]:
  mapped, fn = tf.vectorized_map if vectorized else tf.map_fn, make()
  rows = tf.random.stateless_uniform(shape, [1, 2])
  return functools.partial(tf.function(lambda x: mapped(fn, x)), rows)


def _against_stock(
    name: str,
    title: str,
    make: Callable[[], Any],
    shape: tuple[int, ...],
    comparable: Callable[[Any], Any] | None = None,
) -> list[workload.Workload]:
  """Compares a map of `make()` with stock's two ways to write it."""
  vectorized, looped = (
      workload.Program(
          functools.partial(_mapped, flag, make, shape), comparable=comparable
      )
      for flag in (True, False)
  )
  return [
      workload.Workload(
          name + suffix,
          f"{title}, for each of {shape[0]} rows of"
          f" {'×'.join(map(str, shape[1:]))}",
          against,
          vectorized,
          baseline.on_stock(),
          floor=0.9,
          tolerance=1e-3,
      )
      for suffix, against, baseline in [
          ("", "the same on stock", vectorized),
          ("_to_map_fn", "`tf.map_fn` on stock", looped),
      ]
  ]


def _filter_gradients(shape: tuple[int, ...]) -> list[workload.Workload]:
  return _against_stock(
      f"filter_gradients_{shape[1]}",
      "Gradient of a 3×3 convolution's 32 filters",
      functools.partial(_filter_gradient, shape[-1], 32),
      shape,
  )


def _contrast(shape: tuple[int, ...]) -> list[workload.Workload]:
  return _against_stock(
      f"random_contrast_{shape[1]}",
      "`tf.image.random_contrast`",
      _random_contrast,
      shape,
      _channel_means,
  )


TABLES = [
    workload.Table(
        "vectorized_map",
        "Vectorized maps and derivatives",
        [
            _HESSIAN,
            *_filter_gradients((256, 28, 28, 1)),
            *_filter_gradients((32, 96, 96, 32)),
            *_contrast((256, 32, 32, 3)),
            *_contrast((32, 224, 224, 3)),
            *_against_stock(
                "segment_sum",
                "`segment_sum` into 128 segments",
                functools.partial(_segment_sum, 1024),
                (64, 1024, 128),
            ),
        ],
    )
]
