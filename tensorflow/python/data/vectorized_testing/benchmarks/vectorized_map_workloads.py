# SPDX-License-Identifier: Apache-2.0
"""Workloads for derivatives that `tf.vectorized_map` computes."""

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

TABLES = [
    workload.Table("vectorized_map", "Vectorized derivatives", [_HESSIAN])
]
