# SPDX-License-Identifier: Apache-2.0
"""Converts a body that `pfor` has traced into the default graph."""

from collections.abc import Sequence
import contextlib
import dataclasses
from typing import Any, NamedTuple, TypeAlias

from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import replaced_ops
from tensorflow.python.framework import sparse_tensor
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_util
from tensorflow.python.ops import control_flow_ops
from tensorflow.python.ops import gen_sparse_ops
from tensorflow.python.ops import math_ops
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
from tensorflow.python.ops.parallel_for.conversion import second_pass
from tensorflow.python.platform import tf_logging as logging
from tensorflow.python.util import lazy_loader
from tensorflow.python.util import nest

# Its Bazel target depends on pfor's, which depends on this module.
optional_ops = lazy_loader.LazyLoader(
    "optional_ops", globals(), "tensorflow.python.data.ops.optional_ops"
)

# pylint: disable=protected-access
Operation: TypeAlias = ops.Operation
SparseTensor: TypeAlias = sparse_tensor.SparseTensor
Tensor: TypeAlias = tensor_lib.Tensor


class _Present(NamedTuple):
  """Stands for an optional in the outputs of a loop body."""

  value: Any


def unwrap_optionals(outputs: Any) -> Any:
  """Replaces each optional with its value, which every row must have."""

  def unwrap(output: Any) -> Any:
    if isinstance(output, optional_ops.Optional):
      return _Present(unwrap_optionals(output.get_value()))
    return output

  return nest.map_structure(unwrap, outputs)


def wrap_optionals(outputs: Any) -> Any:
  """Undoes `unwrap_optionals`."""

  def wrap(output: Any) -> Any:
    if isinstance(output, _Present):
      return optional_ops.Optional.from_value(wrap_optionals(output.value))
    return output

  shallow = nest.get_traverse_shallow_structure(
      lambda output: not isinstance(output, _Present), outputs
  )
  return nest.map_structure_up_to(shallow, wrap, outputs)


def convert(
    outputs: Sequence[Any],
    loop_var: Tensor,
    iters: Tensor,
    body: set[Operation],
    fallback_to_while_loop: bool,
    pfor_config: pfor.PForConfig | None,
    warn: bool,
) -> list[Any]:
  """Returns the stacked `outputs`: tensors, sparse tensors, ops or None."""
  _show_captures_to_tapes(body)
  if converter_lib.uses_v1_control_flow(body) or any(
      op.type.startswith(("Stack", "TensorArray")) for op in body
  ):
    converter = pfor.PFor(
        loop_var,
        iters,
        body,
        fallback_to_while_loop,
        pfor_config=pfor_config,
        warn=warn,
    )
    return list(map(converter.convert, outputs))
  static = tensor_util.constant_value(iters)
  length = math_ops.cast(iters, dtypes.int32) if static is None else int(static)
  scope = scope_lib.Scope(
      fallback_to_while_loop,
      loop_var,
      length,
      math_ops.range(length, dtype=dtypes.int32, name="all_indices"),
      may_be_empty=not static,
      config=pfor_config,
  )
  results = _Body(outputs, body, loop_var).convert(scope)
  log = logging.warning if warn else logging.debug
  for op, reason in dict.fromkeys(scope.looped):
    log("Using a while_loop for converting %s cause %s", op.type, reason)
  return results


def _show_captures_to_tapes(body: set[Operation]) -> None:
  """Tells tapes which outer tensor each capture that `body` reads stands for.

  A call captures its arguments while tapes are paused, and is recorded with the
  outer tensors. The ops that replace it read the captures.

  Args:
    body: Ops of the default graph.
  """
  read = {t.ref() for op in body if op.type in graphs.CALLS for t in op.inputs}
  for outer, inner in getattr(ops.get_default_graph(), "captures", ()):
    if inner.ref() in read:
      inner._record_tape(outer)


def _components(sparse: SparseTensor) -> list[Tensor]:
  return [sparse.indices, sparse.values, sparse.dense_shape]


class _Body:
  """The ops that were traced for one row, and what they return."""

  def __init__(
      self, outputs: Sequence[Any], body: set[Operation], loop_var: Tensor
  ):
    self._graph = ops.get_default_graph()
    self._outputs = outputs
    self._loop_var = loop_var
    # Tracing may have captured tensors, which adds to a function's inputs.
    outside = {t.op for t in [loop_var, *getattr(self._graph, "inputs", ())]}
    self._ops = sorted(body - outside, key=lambda op: op._id)
    self._effects = [y for y in outputs if isinstance(y, ops.Operation)]
    if self._graph._add_control_dependencies:
      self._effects += [
          op
          for op in self._ops
          if not replaced_ops.is_replaced(op) and side_effects.has_effect(op)
      ]
    # Sparse outputs whose rows may differ in size, as variants, by position.
    self._serialized: dict[int, Tensor] = {}
    self._replaced: set[Operation] = set()

  def convert(self, scope: scope_lib.Scope) -> list[Any]:
    """Returns the stacked outputs, and marks the ops that they replace."""
    body = set(self._ops)
    awaited = [
        source
        for op in self._ops
        for source in op.control_inputs
        if source not in body and source is not self._loop_var.op
    ]
    with ops.control_dependencies(awaited):
      values = scope.unless_empty(self._convert)
    self._mark_replaced()
    tensors = iter(layouts.flatten(values))
    return [
        _rebuild(y, tensors, values[-1].t, scope.length) for y in self._outputs
    ]

  def _convert(self, scope: scope_lib.Scope) -> list[layouts.Value]:
    """Returns the outputs' tensors, and a token that waits for effects."""
    converter = self._convert_sharing(scope)
    self._replaced = set(converter.replaced)
    values = []
    for i, y in enumerate(self._outputs):
      if isinstance(y, sparse_tensor.SparseTensor):
        sparse = self._stack_sparse(converter, i)
        values += [pfor.wrap(t, False) for t in _components(sparse)]
      elif isinstance(y, tensor_lib.Tensor):
        t = converter_lib.stacked_tensor(converter.value(y), scope.length)
        has_rows = t.shape.rank != 0
        values.append(pfor.wrap(t, has_rows))
    return [*values, row_values.token(converter.completions(self._effects))]

  def _convert_sharing(self, scope: scope_lib.Scope) -> converter_lib.Converter:
    """Converts the ops, if it can with no copies for the sake of gradients."""
    if scope.config and scope.config._has_reductions():
      return self._convert_ops(scope)
    with contextlib.suppress(second_pass.NotRepeatableError), scope.attempt():
      converter = self._convert_ops(dataclasses.replace(scope, postponed=[]))
      second_pass.Pass(converter).finish()
      return converter
    with contextlib.suppress(second_pass.NotRepeatableError), scope.attempt():
      return self._convert_ops(dataclasses.replace(scope, in_pieces=True))
    return self._convert_ops(scope)

  def _convert_ops(self, scope: scope_lib.Scope) -> converter_lib.Converter:
    while True:
      dense = [y for y in self._outputs if isinstance(y, tensor_lib.Tensor)]
      dense += self._serialized.values()
      sparse = {
          i: _components(y)
          for i, y in enumerate(self._outputs)
          if isinstance(y, sparse_tensor.SparseTensor)
          and i not in self._serialized
      }
      parts = [t for components in sparse.values() for t in components]
      plan = schedule.Schedule(self._ops, dense + parts, self._effects, dense)
      whole = {t.ref() for t in parts} - {t.ref() for t in dense}
      try:
        return converter_lib.convert(scope, plan, [], whole)
      except converter_lib.VaryingResultError as error:
        for i, components in sparse.items():
          if any(t is error.tensor for t in components):
            with self._graph.as_default():
              t = gen_sparse_ops.serialize_sparse(*components, dtypes.variant)
            self._serialized[i] = t
            self._ops.append(t.op)

  def _stack_sparse(
      self, converter: converter_lib.Converter, i: int
  ) -> SparseTensor:
    y = self._outputs[i]
    values = list(map(converter.value, _components(y)))
    if i not in self._serialized and all(v.is_sparse_stacked for v in values):
      return SparseTensor(*layouts.flatten(values))
    converter.scope.require_rows()
    length = converter.scope.length
    if i not in self._serialized:
      tensors = [converter_lib.stacked_tensor(v, length) for v in values]
      return converter._restack_sparse_tensor_logically(*tensors)
    rows = converter_lib.stacked_tensor(
        converter.value(self._serialized[i]), length
    )
    sparse = SparseTensor(*gen_sparse_ops.deserialize_sparse(rows, y.dtype))
    if y.shape.rank is not None:
      sparse.indices.set_shape([None, y.shape.rank + 1])
      sparse.dense_shape.set_shape([y.shape.rank + 1])
    return sparse

  def _mark_replaced(self) -> None:
    """Keeps the traced ops from running too, as they would for row 0."""
    body = set(self._ops)
    replaced = {self._loop_var.op, *self._replaced}
    for op in graphs.in_dependency_order(
        self._ops, lambda op: [s for s in graphs.sources(op) if s in body]
    ):
      if not replaced.isdisjoint(graphs.sources(op)):
        replaced.add(op)
    replaced_ops.mark(replaced)


def _rebuild(
    y: Any, tensors: Any, token: Tensor, length: row_values.Length
) -> Any:
  """Returns the stacked form of output `y`, from the next of `tensors`."""
  if isinstance(y, sparse_tensor.SparseTensor):
    return SparseTensor(next(tensors), next(tensors), next(tensors))
  if isinstance(y, ops.Operation):
    return control_flow_ops.group(token)
  if y is None:
    return None
  t = next(tensors)
  if t.shape.rank != 0:
    t.set_shape(layouts.with_rows(y.shape, length))
  return t
