# SPDX-License-Identifier: Apache-2.0
"""The pfor converter for `While`."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from tensorflow.python.eager import record
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_util
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops import while_v2
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.conversion import layouts
from tensorflow.python.ops.parallel_for.conversion import lazy_copies
from tensorflow.python.ops.parallel_for.conversion import row_values
from tensorflow.python.ops.parallel_for.conversion import scope as scope_lib
from tensorflow.python.ops.parallel_for.converters.control_flow import (
  divergence,
)
from tensorflow.python.ops.parallel_for.converters.control_flow import (
  finished_rows,
)

# pylint: disable=protected-access
Converter = Any  # `converter.Converter`, which imports this module.
Layout: TypeAlias = layouts.Layout
Tensor: TypeAlias = tensor_lib.Tensor
Value: TypeAlias = layouts.Value


class _WidenedError(Exception):
  """The loop that is being built has turned out to be too narrow."""


def convert(
    converter: Converter,
    op: ops.Operation,
    inputs: list[Value],
    used: list[int],
) -> list[Value]:
  """Returns the values of the `used` outputs of `op`."""
  loop = _Loop(converter, op, inputs, used)
  while True:
    try:
      with converter.scope.attempt():
        outputs = loop.by_row() if loop.diverges else loop.together()
      return [outputs.get(i, inputs[i]) for i in used]
    except _WidenedError:
      continue


class _Loop:
  """Builds the converted loop.

  The body may make a shared variable differ between rows, and with it the
  condition. What has been built is then dropped, until the layouts hold.

  Attributes:
    diverges: Whether rows may leave the loop at different times.
  """

  def __init__(
      self,
      converter: Converter,
      op: ops.Operation,
      inputs: list[Value],
      used: list[int],
  ):
    self._converter = converter
    self._scope: scope_lib.Scope = converter.scope
    self._op = op
    self._inputs = inputs
    self._cond, self._body = graphs.function_graphs(op)
    # The other inputs pass through the body unchanged.
    self._carried = [
        i
        for i, t in enumerate(self._body.inputs)
        if graphs.through_identities(self._body.outputs[i]) is not t
    ]
    self._wanted = [i for i in self._carried if i in used]
    self._layouts = [self._declared_layout(i) for i in self._carried]
    self._lazy = {
        i: lazy_copies.LazyCopies(value, self._scope.length)
        for i, value in enumerate(inputs)
        if i not in self._carried and lazy_copies.apply_to(value)
    }
    self.diverges = False

  def _arguments(self) -> list[Value]:
    """Returns the inputs, as the loop's functions are to read them."""
    return [
        self._lazy[i].all_rows() if i in self._lazy else value
        for i, value in enumerate(self._inputs)
    ]

  def _declared_layout(self, i: int) -> Layout:
    """Returns the layout of input `i`, loosened to its shape invariant."""
    layout = layouts.layout_of(self._inputs[i])
    if not isinstance(layout, layouts.TensorLayout):
      return layout
    t = self._body.inputs[i]
    shape = layout.shape.most_specific_compatible_shape(t.shape)
    return layouts.TensorLayout(
        t.dtype, shape, layout.stacked, layout.handle_data
    )

  def _initial_values(self) -> list[Value]:
    return [
        row_values.conform(self._inputs[i], layout, self._scope.length)
        for i, layout in zip(self._carried, self._layouts)
    ]

  def _call(
      self,
      scope: scope_lib.Scope,
      graph: func_graph.FuncGraph,
      inputs: Sequence[Value | None],
      state: Sequence[Value],
      results: Sequence[Tensor],
  ) -> tuple[list[Value], list[ops.Operation]]:
    arguments = list(inputs)
    for i, value in zip(self._carried, state):
      arguments[i] = value
    return self._converter.call(scope, graph, arguments, results)

  def _test(
      self,
      scope: scope_lib.Scope,
      inputs: Sequence[Value | None],
      state: Sequence[Value],
  ) -> Value:
    (value,), effects = self._call(
        scope, self._cond, inputs, state, self._cond.outputs
    )
    with ops.control_dependencies(effects):
      return value._replace(t=array_ops.identity(value.t))

  def _step(
      self,
      scope: scope_lib.Scope,
      inputs: Sequence[Value | None],
      state: Sequence[Value],
  ) -> tuple[list[Value], list[ops.Operation]]:
    """Converts the body, and returns the next state and its side effects."""
    results = [self._body.outputs[i] for i in self._carried]
    values, effects = self._call(scope, self._body, inputs, state, results)
    joined = [
        layouts.join(layout, layouts.layout_of(value))
        for layout, value in zip(self._layouts, values)
    ]
    if joined != self._layouts:
      self._layouts = joined
      raise _WidenedError
    state = [
        row_values.conform(value, layout, scope.length)
        for value, layout in zip(values, joined)
    ]
    return state, effects

  def _while(
      self, test: Any, step: Any, values: list[Value], types: list[Layout]
  ) -> list[Value]:
    """Emits a `While` whose functions take, and return, values of `types`."""
    specs = layouts.tensor_specs(types)

    def body(*tensors: Tensor) -> list[Tensor]:
      values, effects = step(layouts.unflatten(types, tensors))
      with ops.control_dependencies(effects):
        tensors = tuple(map(array_ops.identity, layouts.flatten(values)))
      return layouts.flatten(layouts.unflatten(types, tensors))

    outputs = while_v2.while_loop(
        lambda *tensors: test(layouts.unflatten(types, tensors)),
        body,
        layouts.flatten(values),
        shape_invariants=[spec.shape for spec in specs],
        parallel_iterations=self._op.get_attr("parallel_iterations"),
        maximum_iterations=self._most_trips(),
    )
    return layouts.unflatten(types, outputs)

  def _most_trips(self) -> int | None:
    """Returns the loop's static `maximum_iterations`, which XLA may need."""
    # Under nested tapes the loop is in a call, and the limit is an argument.
    for t, limit in zip(self._body.inputs[1:2], self._inputs[1:2]):
      names = t.op.name + self._op.inputs[1].op.name
      if "maximum_iterations" in names and layouts.is_shared(limit):
        value = tensor_util.constant_value(limit.t)
        return None if value is None or value < 0 else int(value)
    return None

  def together(self) -> dict[int, Value]:
    """Converts a loop that all rows leave at once."""

    def test(state: list[Value]) -> Tensor:
      predicate = self._test(self._scope, self._arguments(), state)
      if predicate.is_stacked:
        self.diverges = True
        raise _WidenedError
      return predicate.t

    def step(state: list[Value]) -> tuple[list[Value], list[ops.Operation]]:
      return self._step(self._scope, self._arguments(), state)

    state = self._while(test, step, self._initial_values(), self._layouts)
    return dict(zip(self._carried, state))

  def by_row(self) -> dict[int, Value]:
    """Converts a loop that each row leaves in its own time.

    The converted loop carries the positions and state of the rows that are
    still in it, and the outputs of those that have left.
    """
    scope = self._scope
    if graphs.under_xla():
      raise scope_lib.OnlyLoopError("XLA cannot drop rows from a loop.")
    scope.require_rows()
    is_gradient = isinstance(self._body, while_v2._WhileBodyGradFuncGraph)
    check = divergence.Check(scope, self._op, self._inputs, is_gradient)
    count = len(self._carried)
    wanted = [self._carried.index(i) for i in self._wanted]
    outputs = [self._output(k, check) for k in wanted]
    finished = finished_rows.Collector(scope.length, outputs)

    def inputs_of(
        graph: func_graph.FuncGraph, rows: Tensor
    ) -> list[Value | None]:
      return [
          check.take(value, rows, scope.length)
          if i not in self._carried and t.consumers()
          else None
          for i, (value, t) in enumerate(zip(self._arguments(), graph.inputs))
      ]

    def sort_out(
        rows: Tensor, state: list[Value], at_once: bool
    ) -> tuple[list[Value], Value, list[Value]]:
      """Tests the condition. Returns what stays, who leaves and with what."""
      subset = scope.subset(rows)
      predicate = self._test(subset, inputs_of(self._cond, rows), state)
      stays = divergence.truth(row_values.broadcast(predicate, subset.length).t)
      stays, everyone = row_values.opaque(stays), math_ops.range(subset.length)
      going = row_values.select(everyone, stays)
      done = row_values.select(everyone, math_ops.logical_not(stays))

      def split(value: Value, is_wanted: bool) -> Sequence[Any]:
        if at_once and _is_plain(layouts.layout_of(value)) and value.is_stacked:
          return list(map(pfor.wrap, row_values.split(value.t, stays)))
        kept = check.take(value, going, subset.length)
        return is_wanted and check.take(value, done, subset.length), kept

      leaving, staying = split(pfor.wrap(rows), True)
      parts = [split(value, k in wanted) for k, value in enumerate(state)]
      results = [
          row_values.conform(parts[k][0], x.layout, array_ops.size(leaving.t))
          for k, x in zip(wanted, outputs)
      ]
      return [staying, *(kept for _, kept in parts)], leaving, results

    def step(values: list[Value]) -> tuple[list[Value], list[ops.Operation]]:
      rows, state = values[0].t, values[1 : 1 + count]
      state, effects = self._step(
          scope.subset(rows), inputs_of(self._body, rows), state
      )
      with ops.control_dependencies(effects):
        staying, *leaving = sort_out(rows, state, not finished.needs_order)
      return staying + finished.add(values[1 + count :], *leaving), []

    state = self._initial_values()
    # A tape does not use the gradient that `row_values.split` gives its op.
    is_taped = record.should_record_backprop(layouts.flatten(state))
    at_once = not (finished.needs_order or is_taped)
    staying, *leaving = sort_out(math_ops.range(scope.length), state, at_once)
    left = finished.start(*leaving)
    values = self._while(
        lambda values: array_ops.size(values[0].t) > 0,
        step,
        staying + left,
        [finished_rows.POSITIONS, *self._layouts, *finished.layouts_of(left)],
    )
    return dict(zip(self._wanted, finished.results(values[1 + count :])))

  def _output(self, k: int, check: divergence.Check) -> finished_rows.Output:
    """Describes the output of the `k`th variable that the loop carries."""
    t = self._op.outputs[self._carried[k]]
    layout = layouts.stacked(self._layouts[k])
    return finished_rows.Output(
        layout,
        check.for_output(t, self._converter.plan),
        _is_plain(layout) and check.is_fixed(t),
    )


def _is_plain(layout: Layout) -> bool:
  return isinstance(layout, layouts.TensorLayout) and layout.dtype not in (
      dtypes.resource,
      dtypes.variant,
  )
