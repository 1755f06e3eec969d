# SPDX-License-Identifier: Apache-2.0
"""Converts a traced graph: vectorizes what it can, and loops over the rest.

Ops are converted in rounds. Each round vectorizes every op whose inputs are
ready, and collects those that cannot be into a stretch. The stretch grows until
only values of one shape for all rows leave it, and becomes one loop.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
import contextlib
import dataclasses
from typing import Any, TypeAlias

from tensorflow.python.framework import dtypes
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import ops
from tensorflow.python.framework import replaced_ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import gen_array_ops
from tensorflow.python.ops import gen_optional_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import backward
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.analysis import schedule
from tensorflow.python.ops.parallel_for.analysis import shape_probe
from tensorflow.python.ops.parallel_for.analysis import side_effects
from tensorflow.python.ops.parallel_for.conversion import layouts
from tensorflow.python.ops.parallel_for.conversion import lazy_copies
from tensorflow.python.ops.parallel_for.conversion import row_loop
from tensorflow.python.ops.parallel_for.conversion import row_values
from tensorflow.python.ops.parallel_for.conversion import scope as scope_lib
from tensorflow.python.ops.parallel_for.conversion import second_pass
from tensorflow.python.ops.parallel_for.converters.control_flow import (
  branch_converters,
)
from tensorflow.python.ops.parallel_for.converters.control_flow import (
  gradient_converters,
)
from tensorflow.python.ops.parallel_for.converters.control_flow import (
  variant_converters,
)

# pylint: disable=protected-access
Decline = pfor.ConversionNotImplementedError
Operation: TypeAlias = ops.Operation
Tensor: TypeAlias = tensor_lib.Tensor
Value: TypeAlias = layouts.Value

# Their batched forms fail unless all rows give results of one shape.
_NEED_EQUAL_SHAPES = ("DecodeRaw", "ParseTensor", "ParseTensorV1000")

_V1_CONTROL_FLOW = ("Enter", "Exit", "Merge", "Switch")


class VaryingResultError(pfor.ConversionNotImplementedError):
  """A result that is not pinned may have another shape in each row."""

  def __init__(self, tensor: Tensor):
    super().__init__(
        f"it returns a result of {tensor.op.type}, whose shape may differ by "
        "row."
    )
    self.tensor = tensor


class _RedoError(Exception):
  """The plan has changed, and the conversion must start over."""


def _with_checked_shape(value: Value, shape: layouts.TensorShape) -> Value:
  """Checks a row shape that may have come from `set_shape`.

  Were it wrong, converters that rely on it could move values between rows.
  """
  if not value.is_stacked or value.t.shape[1:].is_subtype_of(shape):
    return value
  rows = layouts.with_rows(shape)
  return pfor.wrap(gen_array_ops.ensure_shape(value.t, rows))


def uses_v1_control_flow(operations: Iterable[Operation]) -> bool:
  return any(op.type in _V1_CONTROL_FLOW for op in operations)


def stacked_tensor(value: Value, length: int | Tensor) -> Tensor:
  """Returns `value` as one tensor. Lists and optionals hold the rows inside."""
  value = row_values.broadcast(value, length)
  if isinstance(value, layouts.OptionalRows):
    components = variant_converters.components(value, length)
    return gen_optional_ops.optional_from_value(
        [stacked_tensor(component, length) for component in components]
    )
  if isinstance(value, layouts.ListRows):
    return row_values.map_list(
        lambda item: pfor.wrap(stacked_tensor(item, length), False),
        [value],
        layouts.SHARED_VARIANT,
        length,
    ).lists[0]
  return value.t


def call(
    scope: scope_lib.Scope,
    graph: func_graph.FuncGraph,
    arguments: Sequence[Value | None],
    results: Sequence[Tensor],
    pinned: Iterable[Tensor] = (),
) -> tuple[list[Value], list[Operation]]:
  """Converts a function's body into the default graph.

  Args:
    scope: The rows.
    graph: The function.
    arguments: A value for each input that is needed.
    results: The outputs that are needed.
    pinned: Those for which it is an error if rows differ in shape.

  Returns:
    The values of `results`, and the ops that carry out side effects.
  """
  inputs = {t.op for t in graph.inputs}
  body = [op for op in replaced_ops.live_operations(graph) if op not in inputs]
  if uses_v1_control_flow(body):
    raise Decline("its function has TensorFlow 1's control flow.")
  effects = list(filter(side_effects.has_effect, graph.control_outputs))
  is_first = scope.second_pass is None
  effects = effects if is_first else []
  plan = schedule.Schedule(body, results, effects, pinned, controls=is_first)
  converter = convert(scope, plan, list(zip(graph.inputs, arguments)))
  return list(map(converter.value, results)), converter.completions(effects)


def convert(
    scope: scope_lib.Scope,
    plan: schedule.Schedule,
    inputs: Sequence[tuple[Tensor, Value | None]],
    sparse_results: Collection[Any] = (),
) -> "Converter":
  """Converts the ops of `plan`, given the values of tensors that they read."""
  while True:
    with contextlib.suppress(_RedoError), scope.attempt():
      converter = Converter(scope, plan, inputs, sparse_results)
      converter.run()
      return converter


class Converter(pfor.PFor):
  """Converts the ops of one graph. Converters know it as `pfor_input.pfor`."""

  call = staticmethod(call)
  convert_plan = staticmethod(convert)

  def __init__(
      self,
      scope: scope_lib.Scope,
      plan: schedule.Schedule,
      inputs: Sequence[tuple[Tensor, Value | None]],
      sparse_results: Collection[Any],
  ):
    super().__init__(
        scope.loop_var,
        scope.length,
        plan.order,
        scope.fallback,
        scope.indices,
        scope.partitioned,
        scope.config,
    )
    self.scope = dataclasses.replace(
        scope,
        enclosing=self.lookup,
        postponed=[] if scope.in_pieces else scope.postponed,
        in_pieces=False,
    )
    self._pieces = second_pass.Pass(self) if scope.in_pieces else None
    self._enclosing = scope.enclosing
    self.plan = plan
    self._sparse_results = sparse_results
    if not scope.fallback:
      plan.allow_reordered_draws()
    self._graph = ops.get_default_graph()
    # For each op that was replaced, the range of ops emitted in its place.
    self._emitted: dict[Operation, slice] = {}
    for t, value in inputs:
      self._conversion_map[t] = value
    if self._pieces:
      self._pieces.set_copies_aside(t for t, _ in inputs)

  def is_used(self, t: Tensor) -> bool:
    return self.plan.is_used(t)

  def value(self, t: Tensor) -> Value:
    """Returns what `t` was converted to. Outside the body, that is itself."""
    if t in self._conversion_map:
      return self._conversion_map[t]
    return pfor.wrap(t, False)

  def lookup(self, t: Tensor) -> Value:
    """Like `value`, for a tensor that may be of an enclosing graph."""
    if not ops.is_symbolic_tensor(t):
      return pfor.wrap(t, False)
    if (value := self._conversion_map.get(t)) is not None:
      return value
    if t.op in self.plan:
      scope_lib.too_late(t)
    return self._enclosing(t) if self._enclosing else pfor.wrap(t, False)

  def substitute(self, t: Tensor, value: Value) -> None:
    self._conversion_map[t] = value

  @property
  def replaced(self) -> Collection[Operation]:
    return self._emitted.keys()

  def completions(self, operations: Iterable[Operation]) -> list[Operation]:
    """Returns ops that finish only when what `operations` became has run."""
    found = []
    for op in operations:
      values = [
          layouts.without_copies(self._conversion_map.get(t))
          for t in op.outputs
      ]
      # What stands for an argument may be of an enclosing graph.
      found += [
          (t if t.graph is self._graph else array_ops.identity(t)).op
          for t in layouts.flatten(filter(None, values))
      ]
      if op in self._emitted:
        found += [
            new
            for new in self._graph.get_operations()[self._emitted[op]]
            if (new._is_stateful or not new.outputs)
            and not replaced_ops.is_replaced(new)
        ]
      elif op.graph is self._graph and not any(values):
        found.append(op)
    return list(dict.fromkeys(found))

  def run(self) -> None:
    if self.scope.is_one_row:
      for op in self.plan.order:
        self._repeat(op)
      return
    self._run_rounds()
    if self._pieces:
      self._pieces.finish()

  def _run_rounds(self) -> None:
    waiting = self.plan.order
    while waiting:
      causes: dict[Operation, str] = {}
      blocked: dict[Operation, None] = {}
      for op in waiting:
        needs = [s for s in self.plan.sources(op) if s in blocked]
        if not needs:
          with self._only_once([op]):
            reason = self._try_converting(op)
        elif all(s in causes for s in needs) and (
            op in self.plan.per_row or any(t.op in causes for t in op.inputs)
        ):
          reason = self._known_obstacle(op)
        else:
          reason = None
        if reason:
          causes[op] = reason
        if needs or reason:
          blocked[op] = None
      if not causes:
        return
      self.scope.looped.extend(causes.items())
      stretch = self.plan.close(causes, list(blocked), self._varying)
      with self._only_once(stretch, is_loop=True):
        self._run_per_row(stretch)
      waiting = [op for op in blocked if op not in stretch]

  @contextlib.contextmanager
  def _only_once(
      self, operations: Collection[Operation], is_loop: bool = False
  ) -> Iterator[None]:
    """Keeps `operations` out of a second pass in pieces, if they must be."""
    if not self._pieces or not (
        is_loop or any(map(second_pass.ends_piece, operations))
    ):
      yield
      return
    scope = self.scope
    with self._pieces.interrupted_by(operations):
      self.scope = dataclasses.replace(scope, in_pieces=not is_loop)
      try:
        yield
      finally:
        self.scope = scope

  def _repeat(self, op: Operation) -> None:
    """Emits `op` for the one row."""
    inputs = list(map(self.value, op.inputs))
    with self._replacing([op]):
      lost = None
      if op.type != "EagerPyFunc" and self._needs_more_than_a_copy(op):
        try:
          with self.scope.attempt():
            self._record(op, self._convert(op, inputs, shared=True))
          return
        except Decline as error:
          lost = str(error) if backward.hidden_inputs(op) else None
      copy = graphs.copy_op(op, layouts.flatten(inputs))
      if op.type == "EagerPyFunc":
        gradient_converters.differentiate_by_rerunning(copy)
      outputs = [pfor.wrap(t, False) for t in copy.outputs]
      if lost:
        outputs = gradient_converters.refused(op, outputs, lost)
      self._record(op, outputs)

  def _needs_more_than_a_copy(self, op: Operation) -> bool:
    return backward.holds_closure(op) or bool(
        self.scope.second_pass and side_effects.resources(op)
    )

  def _known_obstacle(self, op: Operation) -> str | None:
    """Returns why `op` cannot be vectorized, whatever its inputs are."""
    if op in self.plan.per_row:
      return self.plan.per_row[op]
    if op.type == "Identity" or self._is_reduction(op):
      return None
    if not (
        op.type in branch_converters.OP_TYPES
        or op.type in variant_converters.OP_TYPES
        or pfor._pfor_converter_registry.get(op.type)
    ):
      return "there is no registered converter for this op."
    return None

  def _is_reduction(self, op: Operation) -> bool:
    return self.pfor_config is not None and op in self.pfor_config._reduce_map

  def _try_converting(self, op: Operation) -> str | None:
    """Converts `op`, or returns why it must run per row."""
    inputs = list(map(self.value, op.inputs))
    shared = (
        all(map(layouts.is_shared, inputs))
        and not side_effects.runs_for_each_row(op)
        and op not in self.plan.per_row
        and not self._is_reduction(op)
    )
    if (
        shared
        and op.graph is self._graph
        and not self.scope.second_pass
        and all(value.t is t for value, t in zip(inputs, op.inputs))
        and not any(c in self._emitted for c in op.control_inputs)
        and self.scope.loop_var.op not in op.control_inputs
        and not backward.holds_closure(op)
    ):
      for t in op.outputs:
        self._conversion_map[t] = pfor.wrap(t, False)
      return None
    reason = None if shared else self._known_obstacle(op)
    if reason is None:
      try:
        with self.scope.attempt(), self._replacing([op]):
          self._record(op, self._convert(op, inputs, shared))
      except scope_lib.OnlyLoopError as error:
        return str(error)
      except Decline as error:
        reason = str(error)
      except (NotImplementedError, ValueError) as error:
        if not self.scope.fallback:
          raise
        reason = f"its converter failed: {error}"
    if reason and not self.scope.fallback:
      raise ValueError(
          f"No pfor vectorization defined for {op.type} ({op.name}): {reason} "
          "Consider enabling the fallback_to_while_loop option to pfor, which "
          "may run slower."
      )
    return reason

  @contextlib.contextmanager
  def _replacing(self, operations: Collection[Operation]) -> Any:
    """Emits ops that stand for `operations`, after what those waited for."""
    controls = self.completions(
        c
        for op in operations
        for c in op.control_inputs
        if c not in operations and not self.scope.second_pass
    )
    first = next(iter(operations))
    start = self._graph.num_operations()
    postponed = self.scope.postponed
    earlier = len(postponed or ())
    with (
        ops.control_dependencies(controls),
        ops.name_scope(f"{first.name}/pfor/"),
        self._graph._original_op(first),
    ):
      yield
    if postponed and len(postponed) > earlier:
      postponed.extend(operations)
    for op in operations:
      self._emitted[op] = slice(start, self._graph.num_operations())

  def _convert(
      self, op: Operation, inputs: list[Value], shared: bool
  ) -> Sequence[Value | None]:
    """Returns a value for each output of `op` that is used."""
    if self._is_reduction(op):
      return self._convert_reduction(op.outputs[0])
    if graphs.is_custom_gradient(op):
      return gradient_converters.convert(self, op, inputs)
    reads = self.scope.second_pass
    if reads and side_effects.resources(op) and (read := reads(op, inputs)):
      return read
    # A copy of a call would be hidden from gradient tapes.
    enters = op.type in graphs.CALLS or (
        op.type in branch_converters.OP_TYPES
        and self._needs_more_than_a_copy(op)
    )
    if shared and not enters:
      copy = graphs.copy_op(op, [value.t for value in inputs])
      return [pfor.wrap(t, False) for t in copy.outputs]
    if op.type in branch_converters.OP_TYPES:
      return branch_converters.convert(self, op, inputs)
    outputs = variant_converters.convert(self.scope, op, inputs)
    if outputs is not None:
      return outputs
    if op.type in _NEED_EQUAL_SHAPES:
      self._check_equal_shapes(op.outputs[0])
    converter = pfor._pfor_converter_registry.get(op.type)
    if converter is None:
      raise Decline("there is no registered converter for these inputs.")
    outputs = converter(pfor._PforInput(self, op, inputs))
    if isinstance(outputs, pfor.WrappedTensor):
      outputs = [outputs]
    if op.type in (*_NEED_EQUAL_SHAPES, "Reshape"):
      return [_with_checked_shape(outputs[0], op.outputs[0].shape)]
    return [] if isinstance(outputs, ops.Operation) else outputs

  def _check_equal_shapes(self, t: Tensor) -> None:
    pinned = self.plan.is_pinned(t, or_size=True)
    if self.scope.fallback and not pinned:
      raise Decline(
          "the shape of its result may differ by row. If it does not, follow "
          "it with tf.ensure_shape."
      )
    if self.plan.readers(t) or t.shape[-1:].num_elements():
      self.scope.require_rows()  # An empty batch has no row to take it from.

  def _record(self, op: Operation, outputs: Sequence[Value | None]) -> None:
    used = [
        (t, value)
        for t, value in zip(op.outputs, outputs, strict=True)
        if value is not None
    ]
    for t, value in used:
      if not isinstance(value, pfor.WrappedTensor):
        continue
      if value.is_sparse_stacked:
        if self.plan.readers(t) or (
            self.plan.is_result(t) and t.ref() not in self._sparse_results
        ):
          raise Decline("its sparse results differ in size by row.")
      elif not value.is_stacked:
        value.t.set_shape(t.shape)
      elif not isinstance(layouts.layout_of(value), layouts.DenseListLayout):
        value.t.set_shape(layouts.with_rows(t.shape, self.scope.length))
    for t, value in used:
      self._conversion_map[t] = value

  def _entering(self, stretch: Collection[Operation]) -> dict[Any, Value]:
    """Returns the values that `stretch` reads from other ops, by reference."""
    entering = {}
    for op in stretch:
      for t in self.plan.inputs(op):
        if t.op not in stretch:
          # If it fails, so does the custom gradient that reads `t`.
          with contextlib.suppress(LookupError):
            own = t.graph is op.graph
            entering[t.ref()] = self.value(t) if own else self.lookup(t)
    return entering

  def _varying(self, stretch: schedule.Stretch) -> list[Tensor]:
    """Returns the tensors that leave `stretch` and cannot simply be stacked."""
    if self.pfor_config is not None and self.pfor_config._has_reductions():
      return []  # A reduction needs all rows, so it cannot join a loop.
    leaving = self.plan.leaving(stretch)
    handles = (dtypes.resource, dtypes.variant)
    varying = [t for t in leaving if t.dtype in handles]
    unsure = [
        t
        for t in leaving
        if t.dtype not in handles and not t.shape.is_fully_defined()
    ]
    if unsure:
      inputs = {
          t: value.t if layouts.is_shared(value) else None
          for t, value in self._entering(stretch).items()
      }
      fixed = shape_probe.fixed_tensors(list(stretch), inputs)
      varying += [t for t in unsure if t.ref() not in fixed]
    return varying

  def _run_per_row(self, stretch: schedule.Stretch) -> None:
    for t in self._varying(stretch):
      if not self.plan.is_pinned(t):  # Variants are, by their scalar shape.
        raise VaryingResultError(t)
    for reference, value in self._entering(stretch).items():
      if not isinstance(layouts.layout_of(value), layouts.TensorLayout):
        self._redo_per_row(reference.deref())
    # A While is differentiated as a whole, so that an op with no gradient must
    # not share one with unrelated ops.
    for part in self.plan.connected_parts(stretch):
      with self._replacing(part):
        self._emit_loop(part)

  def _redo_per_row(self, t: Tensor) -> None:
    """Starts over, not to vectorize a list or optional that a loop reads."""
    if t.op not in self.plan:
      raise Decline("it hands a list or optional to ops that run per row.")
    for op in self.plan.variant_sources(t):
      if op in self._emitted:
        self.plan.per_row[op] = "its result is read by ops that run per row."
    raise _RedoError

  def _emit_loop(self, stretch: schedule.Stretch) -> None:
    entering = self._entering(stretch)
    leaving = self.plan.leaving(stretch)
    lazy = {}
    for reference, value in entering.items():
      if lazy_copies.apply_to(value):
        lazy[reference] = lazy_copies.LazyCopies(value, self.scope.length)
        entering[reference] = pfor.wrap(math_ops.range(self.scope.length))

    def run_row(row: list[Tensor]) -> tuple[list[Tensor], list[Operation]]:
      row = [lazy[t].row(x) if t in lazy else x for t, x in zip(entering, row)]
      one_row = convert(
          dataclasses.replace(
              self.scope,
              length=1,
              may_be_empty=False,
              is_one_row=True,
              enclosing=scope_lib.too_late,
          ),
          schedule.Schedule(list(stretch), leaving, list(stretch), ()),
          [(t.deref(), pfor.wrap(x, False)) for t, x in zip(entering, row)],
      )
      effects = one_row.completions(op for op in stretch if op._is_stateful)
      return [one_row.value(t).t for t in leaving], effects

    if not all(t.shape.is_fully_defined() for t in leaving):
      self.scope.require_rows()
    outputs = row_loop.over_rows(
        run_row, list(entering.values()), leaving, self.scope.length
    )
    stacked = {t.ref(): output for t, output in zip(leaving, outputs)}
    for op in stretch:
      self._record(op, [stacked.get(t.ref()) for t in op.outputs])
