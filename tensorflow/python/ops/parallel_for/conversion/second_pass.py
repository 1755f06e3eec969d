# SPDX-License-Identifier: Apache-2.0
"""Copies a shared value for each row only when its gradient is taken.

A custom gradient that is not linear needs each row's own upstream gradient, and
only a value that is copied for each row gets one. So the ops that follow it are
converted twice. The first pass keeps the value shared, and gives the results.
The second copies it, and gets their gradients. It has no state and no reader,
so Grappler and XLA remove it from a graph that takes no gradient.

Some ops cannot run twice. The second pass then runs in pieces: it catches up
before each such op, which reads values that have their gradients. If that op
has functions, each of them has a second pass of its own.
"""

from collections.abc import Collection, Iterable, Iterator
import contextlib
import dataclasses
from typing import Any, TypeAlias

from tensorflow.python.eager import backprop_util
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import replaced_ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import gen_resource_variable_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.analysis import schedule
from tensorflow.python.ops.parallel_for.analysis import side_effects
from tensorflow.python.ops.parallel_for.conversion import layouts
from tensorflow.python.ops.parallel_for.conversion import row_values
from tensorflow.python.ops.parallel_for.conversion import scope as scope_lib
from tensorflow.python.ops.parallel_for.converters.control_flow import (
  gradient_converters,
)

# pylint: disable=protected-access
Converter = Any  # `converter.Converter`, which imports this module.
Operation: TypeAlias = ops.Operation
Tensor: TypeAlias = tensor_lib.Tensor
Value: TypeAlias = layouts.Value

# Stateful ops that may run again without harm.
_HARMLESS = ("Assert", "CheckNumerics", "VariableShape")
# Those that `_VariableReads` replaces.
_READS = ("ReadVariableOp", "ResourceGather")


class NotRepeatableError(Exception):
  """The ops cannot run twice, so the first pass has to copy the value."""


class Pass:
  """Gives the values of a first pass the gradients that it has postponed."""

  def __init__(self, first: Converter):
    self._first = first
    # The ops that need no converting again, or no more.
    self._settled: set[Operation] = set()
    # For tensors that the first pass keeps shared, copies that have gradients.
    self._copies: dict[Any, Value] = {}

  def finish(self) -> None:
    """Gives the results their gradients."""
    first = self._first
    affected = self._affected()
    self._attach([t for t in affected if first.plan.is_result(t)], affected)
    for reference, copies in self._copies.items():
      if first.plan.is_result(reference.deref()):
        first.substitute(reference.deref(), copies)

  def set_copies_aside(self, tensors: Iterable[Tensor]) -> None:
    """Leaves to this pass the copies that any of `tensors` is converted to."""
    for t in tensors:
      value = self._first.value(t)
      if layouts.original(value) is not None:
        self._copies[t.ref()] = value
        self._first.substitute(t, layouts.without_copies(value))

  @contextlib.contextmanager
  def interrupted_by(self, operations: Collection[Operation]) -> Iterator[None]:
    """Lets the first pass convert `operations` from values with gradients."""
    first = self._first
    read = {t.ref() for op in operations for t in first.plan.inputs(op)}
    affected = self._affected()
    if any(t.ref() in read for t in affected):
      # A value has one set of copies, so that its gradient sees all readers.
      self._attach(list(filter(self._is_still_needed, affected)), affected)
      self._settled.update(first.replaced)
    shared = [r.deref() for r in self._copies if r in read]
    for t in shared:
      first.substitute(t, self._copies[t.ref()])
    yield
    converted = [op for op in operations if op in first.replaced]
    self._settled.update(set(converted) - set(first.scope.postponed))
    outputs = [t for op in converted for t in op.outputs]
    self.set_copies_aside([*shared, *outputs])

  def _is_still_needed(self, t: Tensor) -> bool:
    first = self._first
    return first.plan.is_result(t) or any(
        op not in first.replaced for op in first.plan.readers(t)
    )

  def _affected(self) -> list[Tensor]:
    """Returns the converted tensors that lack a postponed gradient."""
    first = self._first
    postponed = set(first.scope.postponed or ())
    lacking, found = set(self._copies), []
    for op in first.plan.order if postponed or lacking else ():
      if op in self._settled or op not in first.replaced:
        continue
      if op in postponed or any(
          t.ref() in lacking for t in first.plan.inputs(op)
      ):
        outputs = [
            t
            for t in op.outputs
            if backprop_util.IsTrainable(t) and t.dtype != dtypes.resource
        ]
        found += outputs
        lacking.update(t.ref() for t in outputs)
    return found

  def _attach(self, tensors: list[Tensor], affected: list[Tensor]) -> None:
    """Gives `tensors`, which are some of the `affected`, their gradients."""
    first = self._first
    if not tensors:
      return
    if not all(_is_plain(first, t) for t in tensors):
      raise NotRepeatableError
    again = _convert_again(first, tensors, affected, self._copies)
    for t, second in zip(tensors, again):
      value = first.value(t)
      stacked = row_values.broadcast(value, first.scope.length)
      stacked = gradient_converters.with_gradient_of(stacked, second)
      if not value.is_stacked:
        original = array_ops.stop_gradient(value.t)
        stacked = layouts.with_original(stacked, original)
      first.substitute(t, stacked)
    self.set_copies_aside(tensors)


def ends_piece(op: Operation) -> bool:
  """Whether `op` cannot run twice, or its results cannot be joined."""
  return not _is_repeatable(op, _READS) or any(
      t.dtype == dtypes.variant for t in op.outputs
  )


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
    first: Converter,
    results: list[Tensor],
    affected: list[Tensor],
    copies: dict[Any, Value],
) -> list[Value]:
  """Converts what leads from the postponed gradients to `results`."""
  lacking = {t.ref() for t in affected}

  def is_redone(t: Tensor) -> bool:
    return t.ref() in lacking or not _is_plain(first, t)

  redone = graphs.in_dependency_order(
      [t.op for t in results],
      lambda op: [t.op for t in first.plan.inputs(op) if is_redone(t)],
  )
  read = {t.ref(): t for op in redone for t in first.plan.inputs(op)}
  given = []
  for reference, t in read.items():
    # If it fails, so does the custom gradient that reads `t`.
    with contextlib.suppress(LookupError):
      if not is_redone(t):
        given.append((t, copies.get(reference) or first.lookup(t)))

  def outside(t: Tensor) -> Value:
    if t.op in first.plan:
      scope_lib.too_late(t)
    return first.lookup(t)

  def compute(scope: scope_lib.Scope) -> list[Value]:
    plan = schedule.Schedule(redone, results, [], results, controls=False)
    second = first.convert_plan(scope, plan, given)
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
  for op in replaced_ops.live_operations_from(graph, start):
    if not (op in reads or _is_repeatable(op)):
      raise NotRepeatableError
  return values


def _is_repeatable(op: Operation, also: Collection[str] = ()) -> bool:
  if not op._is_stateful or op.type in _HARMLESS or op.type in also:
    return True
  functions = graphs.function_graphs(op)
  return bool(functions) and all(
      _is_repeatable(inner, also)
      for graph in functions
      for inner in replaced_ops.live_operations(graph)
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
