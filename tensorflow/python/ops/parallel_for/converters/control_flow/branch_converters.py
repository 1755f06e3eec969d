# SPDX-License-Identifier: Apache-2.0
"""pfor converters for calls, conditionals and `Assert`."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from tensorflow.python.framework import dtypes
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import indexed_slices
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import cond_v2
from tensorflow.python.ops import control_flow_util_v2
from tensorflow.python.ops import gen_logging_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for.analysis import branches
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.conversion import layouts
from tensorflow.python.ops.parallel_for.conversion import row_values
from tensorflow.python.ops.parallel_for.conversion import scope as scope_lib
from tensorflow.python.ops.parallel_for.converters.control_flow import (
  divergence,
)
from tensorflow.python.ops.parallel_for.converters.control_flow import (
  while_converter,
)

# pylint: disable=protected-access
Converter = Any  # `converter.Converter`, which imports this module.
Operation: TypeAlias = ops.Operation
Tensor: TypeAlias = tensor_lib.Tensor
Value: TypeAlias = layouts.Value

OP_TYPES = frozenset(
    (
        "Assert",
        *graphs.CALLS,
        *graphs.CASES,
        *graphs.IFS,
        *graphs.WHILES,
    )
)


def convert(
    converter: Converter, op: Operation, inputs: list[Value]
) -> list[Value | None]:
  """Returns a value for each output of `op` that is used, else None."""
  used = _used(converter, op)
  if op.type == "Assert":
    values = _assert(converter.scope, op, inputs)
  elif op.type in graphs.CALLS:
    (graph,) = graphs.function_graphs(op)
    values, _ = _inline(converter, converter.scope, op, graph, inputs)
  elif op.type in graphs.WHILES:
    values = while_converter.convert(converter, op, inputs, used)
  elif inputs[0].is_stacked and branches.only_asserts(op):
    failing = graphs.function_graphs(op)[1]
    values, _ = _inline(converter, converter.scope, op, failing, inputs[1:])
  elif inputs[0].is_stacked:
    values = _branch_by_row(converter, op, inputs, used)
  else:
    values = _branch_together(converter, op, inputs)
  by_index = dict(zip(used, values))
  return [by_index.get(i) for i in range(len(op.outputs))]


def _assert(
    scope: scope_lib.Scope, op: Operation, inputs: list[Value]
) -> list[Value]:
  """Fails if any row would, with the data of the first that does."""
  condition, *data = inputs
  if condition.is_stacked:
    holds = math_ops.reduce_all(condition.t)
    failed = array_ops.concat([math_ops.logical_not(condition.t), [True]], 0)
    row = math_ops.argmax(failed, output_type=dtypes.int32)
  else:
    holds, row = condition.t, 0
    if scope.may_be_empty:
      holds = math_ops.logical_or(holds, math_ops.equal(scope.length, 0))
  # A slice is valid even if no row fails. XLA needs its bounds to be constant.
  rows = slice(None) if graphs.under_xla() else slice(row, row + 1)
  gen_logging_ops._assert(
      holds,
      [value.t[rows] if value.is_stacked else value.t for value in data],
      op.get_attr("summarize"),
  )
  return []


def _used(converter: Converter, op: Operation) -> list[int]:
  return [i for i, t in enumerate(op.outputs) if converter.is_used(t)]


def _inline(
    converter: Converter,
    scope: scope_lib.Scope,
    op: Operation,
    graph: func_graph.FuncGraph,
    arguments: Sequence[Value | None],
) -> tuple[list[Value], list[Operation]]:
  """Converts a function of `op`. Returns the used outputs and side effects."""
  used = _used(converter, op)
  results = [graph.outputs[i] for i in used]
  is_pinned = converter.plan.is_pinned
  pinned = [graph.outputs[i] for i in used if is_pinned(op.outputs[i])]
  return converter.call(scope, graph, arguments, results, pinned)


def _branch_together(
    converter: Converter, op: Operation, inputs: list[Value]
) -> list[Value]:
  """Converts a conditional in which all rows take the same branch."""
  scope = converter.scope
  selector, *arguments = inputs
  functions, results = [], []
  for source in graphs.function_graphs(op):
    graph = control_flow_util_v2.CondBranchFuncGraph(
        control_flow_util_v2.unique_fn_name("pfor_", "branch"),
        collections=ops.get_default_graph()._collections,
    )

    def trace(source: func_graph.FuncGraph = source) -> Tensor:
      values, effects = _inline(converter, scope, op, source, arguments)
      results.append(values)
      return row_values.token(effects).t

    functions.append(
        func_graph.func_graph_from_py_func(
            graph.name, trace, [], {}, func_graph=graph
        )
    )
  # The layouts of the outputs are known only now, with all branches traced.
  joined = list(map(row_values.common_layout, zip(*results)))
  for graph, values in zip(functions, results):
    with graph.as_default():
      tensors = layouts.flatten(
          row_values.conform(value, layout, scope.length)
          for value, layout in zip(values, joined)
      )
      graph.outputs = [*map(array_ops.identity, tensors), *graph.outputs]
      graph.structured_outputs = list(graph.outputs)
  captures = [graph.external_captures for graph in functions]
  if op.type in graphs.IFS:
    outputs = cond_v2._build_cond(selector.t, *functions, *captures, False)
  else:
    outputs = cond_v2._build_case(selector.t, functions, captures)
  return layouts.unflatten(joined, outputs)


def _branch_by_row(
    converter: Converter, op: Operation, inputs: list[Value], used: list[int]
) -> list[Value]:
  """Converts a conditional by running each branch on the rows that take it."""
  scope = converter.scope
  selector, *arguments = inputs
  functions = graphs.function_graphs(op)
  positions = _positions(op, selector.t, len(functions), scope.length)
  is_stacked = [not layouts.is_shared(value) for value in arguments]
  shapes = [branches.shapes_without_rows(f, is_stacked) for f in functions]
  check = divergence.Check(scope, op, inputs, _is_gradient(functions))

  def convert_rows(
      graph: func_graph.FuncGraph, rows: Tensor, is_harmless: bool
  ) -> list[Value]:
    outputs = {graph.outputs[i].ref() for i in used}
    taken = [
        check.take(value, rows, scope.length)
        if t.consumers() or t.ref() in outputs
        else None
        for value, t in zip(arguments, graph.inputs)
    ]

    def run() -> list[Value]:
      subset = scope.subset(rows)
      values, effects = _inline(converter, subset, op, graph, taken)
      values = [row_values.opened(value, subset.length) for value in values]
      return [*values, row_values.token(effects)]

    # XLA needs both sides of a guard to have the same shapes.
    if is_harmless or graphs.under_xla():
      return run()
    return row_values.when(array_ops.size(rows) > 0, run)

  def agree(i: int) -> bool:
    """Whether output `i` has one shape, even from branches with no rows."""
    sources = [
        op.inputs[1 + x[i]].ref() if x and isinstance(x[i], int) else None
        for x in shapes
    ]
    return None not in sources and len(set(sources)) == 1

  harmless = [x is not None for x in shapes]
  results = list(map(convert_rows, functions, positions, harmless))
  return [
      row_values.stitch(
          positions,
          values,
          check.for_output(op.outputs[i], converter.plan),
          shapes_agree=agree(i),
      )
      for i, values in zip(used, zip(*results))
  ]


def _positions(
    op: Operation, selector: Tensor, count: int, length: row_values.Length
) -> list[Tensor]:
  """Returns the rows that take each of the `count` branches of `op`."""
  if op.type in graphs.IFS:
    labels = math_ops.cast(divergence.truth(selector), dtypes.int32)
    return row_values.positions_by_label(labels, 2, length)[::-1]
  # The last branch also takes the indices that are out of range.
  last = count - 1
  labels = array_ops.where_v2(
      selector < 0, last, math_ops.minimum(selector, last)
  )
  return row_values.positions_by_label(labels, count, length)


def _is_gradient(functions: list[func_graph.FuncGraph]) -> bool:
  """Whether each output has the shape of the input it is the gradient for."""
  return all(
      isinstance(graph, cond_v2._CondGradFuncGraph)
      and not any(
          isinstance(output, indexed_slices.IndexedSlices)
          for output in graph.structured_outputs
      )
      for graph in functions
  )
