# SPDX-License-Identifier: Apache-2.0
"""Hands `layouts.Copies` to a loop without making them.

A stateful `While` computes all its inputs, even those that only its gradient
needs. It therefore gets a list whose elements all share the original's memory.
"""

from typing import TypeAlias

from tensorflow.python.framework import constant_op
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import list_ops
from tensorflow.python.ops import while_v2
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.conversion import layouts
from tensorflow.python.ops.parallel_for.conversion import row_values
from tensorflow.python.ops.parallel_for.converters.control_flow import (
  gradient_converters,
)

Tensor: TypeAlias = tensor_lib.Tensor


def apply_to(value: layouts.Value) -> bool:
  """Whether a loop should read `value` through a `LazyCopies`."""
  # XLA removes such inputs by itself, and its lists share no memory.
  return layouts.original(value) is not None and not graphs.under_xla()


class LazyCopies:
  """Is made before a loop, and read in its body."""

  def __init__(self, copies: layouts.Value, length: row_values.Length):
    self._original = t = copies.original
    self._shape = copies.t.shape
    _, references = while_v2.while_loop(
        lambda i, _: i < length,
        lambda i, items: (i + 1, list_ops.tensor_list_set_item(items, i, t)),
        (
            constant_op.constant(0),
            list_ops.tensor_list_reserve(t.shape, length, t.dtype),
        ),
    )
    rows = list_ops.tensor_list_from_tensor(copies.t, t.shape)
    self._list = gradient_converters.with_gradient_of(
        pfor.wrap(array_ops.stop_gradient(references), False),
        pfor.wrap(rows, False),
    ).t

  def row(self, i: Tensor) -> Tensor:
    t = self._original
    row = list_ops.tensor_list_get_item(
        self._list, i, t.dtype, array_ops.shape(t)
    )
    row.set_shape(t.shape)
    return row

  def all_rows(self) -> layouts.Value:
    t = self._original
    rows = list_ops.tensor_list_stack(
        self._list, t.dtype, element_shape=array_ops.shape(t)
    )
    rows.set_shape(self._shape)
    return layouts.with_original(pfor.wrap(rows), t)
