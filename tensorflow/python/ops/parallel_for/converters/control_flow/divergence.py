# SPDX-License-Identifier: Apache-2.0
"""Checks that rows which part ways in control flow can be stacked again."""

from collections.abc import Callable, Sequence
import functools
from typing import Any, TypeAlias

from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.analysis import schedule
from tensorflow.python.ops.parallel_for.analysis import shape_probe
from tensorflow.python.ops.parallel_for.conversion import layouts
from tensorflow.python.ops.parallel_for.conversion import row_values
from tensorflow.python.ops.parallel_for.conversion import scope as scope_lib

Decline = pfor.ConversionNotImplementedError
Tensor: TypeAlias = tensor_lib.Tensor
Value: TypeAlias = layouts.Value

# Ops that keep the length of the list they are given, and make no other list.
_KEEP_LENGTH = (
    "TensorListConcatV2",
    "TensorListElementShape",
    "TensorListGather",
    "TensorListGetItem",
    "TensorListLength",
    "TensorListSetItem",
    "TensorListStack",
)


def truth(predicates: Tensor) -> Tensor:
  """Returns the predicates of an `If` or `While` as a vector."""
  if predicates.dtype != dtypes.bool:
    raise Decline("its predicate is not a boolean.")
  if predicates.shape.rank == 1:
    return predicates
  return array_ops.reshape(predicates, array_ops.shape(predicates)[:1])


class Check:
  """Declines a control flow op if its rows may end up with different shapes."""

  def __init__(
      self,
      scope: scope_lib.Scope,
      op: ops.Operation,
      inputs: Sequence[Value],
      keeps_shapes: bool,
  ):
    self._op = op
    self._inputs = inputs
    self._optimistic = not scope.fallback
    self._keeps_shapes = keeps_shapes

  @functools.cached_property
  def _fixed(self) -> set[Any]:
    inputs = {
        t.ref(): value.t if layouts.is_shared(value) else None
        for t, value in zip(self._op.inputs, self._inputs)
    }
    return shape_probe.fixed_tensors([self._op], inputs)

  def is_fixed(self, t: Tensor) -> bool:
    """Whether the shape of output `t` follows from the shapes of the inputs."""
    return t.shape.is_fully_defined() or t.ref() in self._fixed

  def take(
      self, value: Value, rows: Tensor, length: row_values.Length
  ) -> Value:
    """Returns some rows of `value`."""
    self._check_lists(layouts.layout_of(value))
    return row_values.take(value, rows, length)

  def _check_lists(self, layout: layouts.Layout) -> None:
    if isinstance(layout, layouts.OptionalLayout):
      for component in layout.components or ():
        self._check_lists(component)
    elif isinstance(layout, layouts.ListLayout):
      self._check_lists(layout.element)
    elif isinstance(layout, layouts.DenseListLayout) and not (
        layout.shape.is_fully_defined() or self._optimistic
    ):
      raise Decline("it uses a list whose elements have no static shape.")

  def for_output(
      self, t: Tensor, plan: schedule.Schedule
  ) -> Callable[[layouts.Layout], None]:
    """Returns the `check` with which to `stitch` the rows of output `t`."""

    def check(layout: layouts.Layout) -> None:
      self._check_lists(layout)
      if self._optimistic or self._keeps_shapes:
        return
      if not isinstance(layout, layouts.TensorLayout):
        if not _keeps_lengths(self._op):
          raise Decline("it returns a list whose length may differ by row.")
      elif not layout.shape.is_fully_defined() and (
          t.dtype == dtypes.variant
          or not (plan.is_pinned(t) or t.ref() in self._fixed)
      ):
        raise Decline("the shape of its result may differ by row.")

    return check


def _keeps_lengths(op: ops.Operation) -> bool:
  """Whether `op` only reads and overwrites the elements of lists."""
  if op.type == "EmptyTensorList" or op.type.startswith("TensorList"):
    attrs = op.node_def.attr
    grows = attrs["resize_if_index_out_of_bounds"].b
    return op.type in _KEEP_LENGTH and not grows
  return all(
      _keeps_lengths(inner)
      for graph in graphs.function_graphs(op)
      for inner in graph.get_operations()
  )
