# SPDX-License-Identifier: Apache-2.0
"""Collects the outputs of the rows that have left a loop."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from tensorflow.python.framework import dtypes
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import list_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.conversion import layouts
from tensorflow.python.ops.parallel_for.conversion import row_values

Layout: TypeAlias = layouts.Layout
Tensor: TypeAlias = tensor_lib.Tensor
Value: TypeAlias = layouts.Value

POSITIONS = layouts.TensorLayout(dtypes.int32, layouts.TensorShape([]), True)


class Output(NamedTuple):
  """An output of the loop.

  Attributes:
    layout: Its layout, stacked.
    check: The `check` with which to `stitch` its rows.
    is_listed: Whether it is a tensor that keeps its shape. It then goes into a
      list with an element for each row. Other values are merged anew in each
      trip, in the order in which their rows left.
  """

  layout: Layout
  check: Callable[[Layout], None]
  is_listed: bool


class Collector:
  """Makes the values that a loop carries for its finished rows.

  They are the order in which rows left, if an output needs it, and then one
  value for each output.
  """

  def __init__(self, length: row_values.Length, outputs: Sequence[Output]):
    self._length = length
    self.needs_order = not all(output.is_listed for output in outputs)
    order = Output(POSITIONS, lambda layout: None, False)
    self._outputs = [order] * self.needs_order + list(outputs)

  def start(self, rows: Value, values: Sequence[Value]) -> list[Value]:
    """Returns what to carry, if `rows` leave with `values` before any trip."""
    carried = []
    for output, value in self._pairs(rows, values):
      if output.is_listed:
        spec = row_values.row_spec(output.layout)
        empty = list_ops.tensor_list_reserve(
            spec.shape, self._length, spec.dtype
        )
        carried.append(_scattered(empty, rows, value))
      else:
        carried.append(value)
    return carried

  def add(
      self, carried: Sequence[Value], rows: Value, values: Sequence[Value]
  ) -> list[Value]:
    """Returns `carried`, after `rows` have left with `values` too."""
    places = []
    if self.needs_order:
      before = array_ops.size(carried[0].t)
      after = before + array_ops.size(rows.t)
      places = [math_ops.range(before), math_ops.range(before, after)]
    return [
        _scattered(old.t, rows, new)
        if output.is_listed
        else row_values.stitch(places, [old, new], output.check)
        for old, (output, new) in zip(carried, self._pairs(rows, values))
    ]

  def _pairs(
      self, rows: Value, values: Sequence[Value]
  ) -> Iterator[tuple[Output, Value]]:
    return zip(self._outputs, [rows] * self.needs_order + list(values))

  def layouts_of(self, carried: Sequence[Value]) -> list[Layout]:
    return [
        layouts.layout_of(value) if output.is_listed else output.layout
        for output, value in zip(self._outputs, carried)
    ]

  def results(self, carried: Sequence[Value]) -> Iterator[Value]:
    """Yields each output for all rows, once they have all left."""
    if self.needs_order:
      rows = row_values.opaque(array_ops.invert_permutation(carried[0].t))
    count = self._length if isinstance(self._length, int) else -1
    for output, value in list(zip(self._outputs, carried))[self.needs_order :]:
      if output.is_listed:
        spec = row_values.row_spec(output.layout)
        yield pfor.wrap(
            list_ops.tensor_list_stack(value.t, spec.dtype, count, spec.shape)
        )
      else:
        yield row_values.take(value, rows, self._length)


def _scattered(handle: Tensor, rows: Value, value: Value) -> Value:
  handle = list_ops.tensor_list_scatter(value.t, rows.t, input_handle=handle)
  return pfor.wrap(handle, False)
