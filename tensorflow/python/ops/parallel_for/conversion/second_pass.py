# SPDX-License-Identifier: Apache-2.0
"""Copies a shared value for each row only when its gradient is taken.

A custom gradient that is not linear needs each row's own upstream gradient, and
only a value that is copied for each row gets one. So the ops that follow it are
converted twice. The first pass keeps the value shared, and gives the results.
The second copies it, and gets their gradients. It has no state and no reader,
so Grappler and XLA remove it from a graph that takes no gradient.
"""

from collections.abc import Sequence
import dataclasses
from typing import Any, TypeAlias

from tensorflow.python.eager import backprop_util
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import retired_ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import gen_resource_variable_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.analysis import schedule
from tensorflow.python.ops.parallel_for.analysis import side_effects
from tensorflow.python.ops.parallel_for.conversion import (
  converter as converter_lib,
)
from tensorflow.python.ops.parallel_for.conversion import layouts
from tensorflow.python.ops.parallel_for.conversion import row_values
from tensorflow.python.ops.parallel_for.conversion import scope as scope_lib
from tensorflow.python.ops.parallel_for.converters.control_flow import (
  gradient_converters,
)

# pylint: disable=protected-access
Converter: TypeAlias = converter_lib.Converter
Operation: TypeAlias = ops.Operation
Tensor: TypeAlias = tensor_lib.Tensor
Value: TypeAlias = layouts.Value

# Stateful ops that may run again without harm.
_HARMLESS = ("Assert", "CheckNumerics", "VariableShape")


class NotRepeatableError(Exception):
  """The ops cannot run twice, so the first pass has to copy the value."""


def attach(first: Converter) -> None:
  """Gives the results of `first` the gradients that it has postponed."""
  affected = _affected(first)
  results = [t for t in affected.values() if first.plan.is_result(t)]
  if not results:
    return
  if not all(_is_plain(first, t) for t in results):
    raise NotRepeatableError
  again = _convert_again(first, results, affected)
  count, length = len(results), first.scope.length

  def gradient(_: Any, __: Any, upstream: Sequence[Any]) -> list[Any]:
    return [None] * count + list(upstream[:count])

  values = [row_values.broadcast(first.value(t), length) for t in results]
  values = gradient_converters.with_gradient(values, gradient, again)
  for t, value in zip(results, values):
    first.substitute(t, value)


def _affected(first: Converter) -> dict[Any, Tensor]:
  """Returns the tensors whose gradients reach a postponed one, by reference."""
  postponed = set(first.scope.postponed or ())
  found: dict[Any, Tensor] = {}
  for op in first.plan.order if postponed else ():
    if op in postponed or any(t.ref() in found for t in first.plan.inputs(op)):
      found.update(
          (t.ref(), t)
          for t in op.outputs
          if backprop_util.IsTrainable(t) and t.dtype != dtypes.resource
      )
  return found


def _is_plain(first: Converter, t: Tensor) -> bool:
  """Whether the first pass has an ordinary tensor for `t`."""
  if t.op not in first.plan:
    return True
  value = first._conversion_map.get(t)
  return (
      isinstance(value, pfor.WrappedTensor)
      and not value.is_sparse_stacked
      and t.dtype != dtypes.variant
  )


def _convert_again(
    first: Converter, results: list[Tensor], affected: dict[Any, Tensor]
) -> list[Value]:
  """Converts what leads from the postponed gradients to `results`."""

  def is_redone(t: Tensor) -> bool:
    return t.ref() in affected or not _is_plain(first, t)

  redone = graphs.in_dependency_order(
      [t.op for t in results],
      lambda op: [t.op for t in first.plan.inputs(op) if is_redone(t)],
  )
  read = {t.ref(): t for op in redone for t in first.plan.inputs(op)}
  given = [(t, first.lookup(t)) for t in read.values() if not is_redone(t)]

  def outside(t: Tensor) -> Value:
    if t.op in first.plan:
      converter_lib.too_late(t)
    return pfor.wrap(t, False)

  def compute(scope: scope_lib.Scope) -> list[Value]:
    plan = schedule.Schedule(redone, results, [], results, controls=False)
    second = converter_lib.convert(scope, plan, given)
    values = map(second.value, results)
    return [row_values.broadcast(value, scope.length) for value in values]

  graph = ops.get_default_graph()
  start = graph.num_operations()
  reads = _VariableReads(first)
  values = dataclasses.replace(
      first.scope,
      fallback=True,
      enclosing=outside,
      looped=[],
      postponed=None,
      second_pass=reads.convert,
  ).unless_empty(compute)
  for op in retired_ops.live_operations_from(graph, start):
    if not (op in reads or _is_repeatable(op)):
      raise NotRepeatableError
  return values


def _is_repeatable(op: Operation) -> bool:
  if not op._is_stateful or op.type in _HARMLESS:
    return True
  functions = graphs.function_graphs(op)
  return bool(functions) and all(
      _is_repeatable(inner)
      for graph in functions
      for inner in retired_ops.live_operations(graph)
  )


class _VariableReads:
  """Reads variables outside control flow, which would else have to run.

  It leaves alone a variable that the body itself changes.
  """

  def __init__(self, first: Converter):
    self._graph = ops.get_default_graph()
    self._written = set().union(
        *map(side_effects.written_resources, first.plan.order)
    )
    self._reads: set[Operation] = set()

  def __contains__(self, op: Operation) -> bool:
    return op in self._reads

  def convert(self, op: Operation, inputs: list[Value]) -> list[Value] | None:
    """Converts `op` if it only reads a variable, or passes its handle on."""
    if op.type == "Identity":
      return inputs
    is_gather = op.type == "ResourceGather" and not op.get_attr("batch_dims")
    if not (is_gather or op.type == "ReadVariableOp") or inputs[0].is_stacked:
      return None
    handle = graphs.through_identities(inputs[0].t)
    if handle.ref() in self._written or not graphs.encloses(
        handle.graph, self._graph
    ):
      return None
    dtype = op.get_attr("dtype")
    with self._graph.as_default():
      value = gen_resource_variable_ops.read_variable_op(handle, dtype)
    self._reads.add(value.op)
    if is_gather:
      return [inputs[1]._replace(t=array_ops.gather(value, inputs[1].t))]
    return [pfor.wrap(array_ops.identity(value), False)]
