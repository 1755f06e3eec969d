# SPDX-License-Identifier: Apache-2.0
"""pfor converters for ops whose gradient is Python code of the program's."""

from collections.abc import Callable, Sequence
import dataclasses
import functools
from typing import Any, TypeAlias

from tensorflow.python.eager import backprop_util
from tensorflow.python.eager import record
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import indexed_slices
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import handle_data_util
from tensorflow.python.ops import math_ops
from tensorflow.python.ops import special_math_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import backward
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.conversion import layouts
from tensorflow.python.ops.parallel_for.conversion import row_values
from tensorflow.python.ops.parallel_for.conversion import scope as scope_lib
from tensorflow.python.util import lazy_loader
from tensorflow.python.util import nest

# They depend on pfor, which depends on this module.
backprop = lazy_loader.LazyLoader(
    "backprop", globals(), "tensorflow.python.eager.backprop"
)
script_ops = lazy_loader.LazyLoader(
    "script_ops", globals(), "tensorflow.python.ops.script_ops"
)

# pylint: disable=protected-access
Converter = Any  # `converter.Converter`, which imports this module.
Tensor: TypeAlias = tensor_lib.Tensor
Value: TypeAlias = layouts.Value
# Takes an `IdentityN` or None, its inputs, and the gradients of its outputs.
Gradient: TypeAlias = Callable[..., list[Any]]


def convert(
    converter: Converter, op: ops.Operation, inputs: list[Value]
) -> list[Value]:
  """Converts the `IdentityN` of a `tf.custom_gradient`.

  The new op also takes all that its gradient reads, so that the gradient needs
  nothing else, in whichever graph it is built.
  """
  scope = converter.scope
  if not all(isinstance(value, pfor.WrappedTensor) for value in inputs):
    raise pfor.ConversionNotImplementedError(
        "it gives an optional a custom gradient."
    )
  traced = backward.of(op)
  if isinstance(traced, LookupError):
    return refused(op, inputs, str(traced))
  if isinstance(traced, Exception):
    return _failing(inputs, traced)
  try:
    read = [converter.lookup(t) for t, _ in traced.captured]
  except LookupError as error:
    return refused(op, inputs, str(error))
  by_row = not scope.is_one_row and not (
      all(map(layouts.is_shared, inputs + read)) and traced.is_linear
  )
  used = list(map(converter.is_used, op.outputs))
  if by_row and scope.postponed is not None and any(
      is_used and not value.is_stacked and backprop_util.IsTrainable(value.t)
      for value, is_used in zip(inputs, used)
  ):
    scope.postponed.append(op)
    return [x._replace(t=array_ops.stop_gradient(x.t)) for x in inputs]
  inputs = [
      row_values.broadcast(value, scope.length) if by_row and is_used else value
      for value, is_used in zip(inputs, used)
  ]
  # As an input, a resource would count as changed by the op.
  fixed = {
      i: _Resource(x.t) for i, x in enumerate(read) if _is_resource(x)
  }
  extra = [value for i, value in enumerate(read) if i not in fixed]
  gradient = _ConvertedGradient(
      converter.call,
      dataclasses.replace(scope, is_one_row=not by_row, enclosing=None),
      traced,
      list(map(layouts.layout_of, inputs + extra)),
      fixed,
      used,
  )
  return with_gradient(inputs, gradient, extra)


def _is_resource(value: Value) -> bool:
  return layouts.is_shared(value) and value.t.dtype == dtypes.resource


class _Resource:
  """A resource that the gradient of an op of the default graph reads."""

  def __init__(self, handle: Tensor):
    self._handle = handle
    # The gradient of a branch can only read what the branch itself has.
    self._local = _captured(handle, ops.get_default_graph())

  def seen_from(self, op: ops.Operation | None) -> Value:
    """Returns the handle. A tape and a SavedModel give no `op`."""
    t = self._handle if op is None else self._local
    if op is not None and ops.is_symbolic_tensor(t) and t.graph is not op.graph:
      # The function was rebuilt from its definition.
      inputs = [x.ref() for x in getattr(t.graph, "inputs", ())]
      if t.ref() in inputs:
        t = op.graph.inputs[inputs.index(t.ref())]
    return pfor.wrap(t, False)


def _captured(t: Tensor, graph: Any) -> Tensor:
  """Captures `t` from graph to graph, so that no branch takes it twice."""
  if not graph.building_function or getattr(t, "graph", None) is graph:
    return t
  if graph.is_control_flow_graph:
    t = _captured(t, graph.outer_graph)
  return graph.capture(t)


def refused(op: ops.Operation, values: list[Value], reason: str) -> list[Value]:
  """Returns `values`, whose gradient is an error, also in a SavedModel."""
  message = (
      f"vectorized_map cannot keep the custom gradient in {op.name}: {reason}"
  )
  places = [
      i
      for i, value in enumerate(values)
      if value.t.dtype.is_floating or value.t.dtype.is_complex
  ]
  refusing = list(values)
  # This links results to arguments, also where the function's own ops do not.
  linked = array_ops.identity_n([values[i].t for i in places]) if places else []
  for i, t in zip(places, linked):
    refusing[i] = values[i]._replace(t=array_ops.prevent_gradient(t, message))
  return refusing


def _failing(inputs: list[Value], error: Exception) -> list[Value]:
  """Returns `inputs`, with a gradient that raises `error`."""

  def gradient(*_: Any) -> list[Any]:
    raise error

  return with_gradient(inputs, gradient)


def with_gradient(
    values: list[Value], gradient: Gradient, extra: Sequence[Value] = ()
) -> list[Value]:
  """Gives `values` a `gradient`, which may read `extra`, also under tapes."""
  name = f"CustomGradient-{ops.uid()}"
  with ops.get_default_graph().gradient_override_map({"IdentityN": name}):
    outputs = array_ops.identity_n(layouts.flatten([*values, *extra]))
  inputs = list(outputs[0].op.inputs)
  for source, t in zip(inputs, outputs):
    handle_data_util.copy_handle_data(source, t)

  @ops.RegisterGradient(name)
  def of_op(op: ops.Operation | None, *upstream: Any) -> list[Any]:
    found = gradient(op, inputs if op is None else list(op.inputs), upstream)
    return found + [None] * (len(inputs) - len(found))

  record.record_operation(name, outputs, inputs, functools.partial(of_op, None))
  return [value._replace(t=t) for value, t in zip(values, outputs)]


def with_gradient_of(value: Value, other: Value) -> Value:
  """Returns `value`, whose gradient goes to `other`, which equals it."""

  def gradient(_: Any, __: Any, upstream: Sequence[Any]) -> list[Any]:
    return [None, upstream[0]]

  return with_gradient([value], gradient, [other])[0]


@dataclasses.dataclass(frozen=True, eq=False)
class _ConvertedGradient:
  """Converts a traced gradient each time that it is asked for.

  Attributes:
    call: `Converter.call`.
    scope: The rows of the forward pass.
    traced: The gradient of one row.
    passed: The layouts of the op's inputs, then of what the gradient reads.
    fixed: What it reads without the op's help, by position in `captured`.
    used: Whether each output of the original op has a reader.
  """

  call: Callable[..., Any]
  scope: scope_lib.Scope
  traced: backward.Backward
  passed: list[layouts.Layout]
  fixed: dict[int, _Resource]
  used: list[bool]

  def __call__(
      self,
      op: ops.Operation | None,
      tensors: Sequence[Tensor],
      upstream: Sequence[Any],
  ) -> list[Any]:
    values = layouts.unflatten(self.passed, tensors)
    inputs, rest = values[: len(self.used)], iter(values[len(self.used) :])
    fixed = {i: resource.seen_from(op) for i, resource in self.fixed.items()}
    arguments = {
        inner.ref(): fixed.get(i) or next(rest)
        for i, (_, inner) in enumerate(self.traced.captured)
    }
    unchanged = {}
    for i, t in enumerate(self.traced.upstream):
      if t is not None and t.consumers():
        given = upstream[i] if self.used[i] else None
        arguments[t.ref()] = _upstream_value(given, inputs[i])
        if self.scope.is_one_row:
          unchanged[t.ref()] = given
    found = self._convert(arguments, inputs)
    for i, t in enumerate(self.traced.dense):
      if t is not None:  # A gradient that only passes through stays sparse.
        given = unchanged.get(graphs.through_identities(t).ref())
        found[i] = found[i] if given is None else given
    return found

  def _convert(
      self, arguments: dict[Any, Value], inputs: list[Value]
  ) -> list[Any]:
    """Returns the gradient of each input, given those of `traced.graph`."""
    graph = self.traced.graph
    wanted = [
        [dense] if sparse is None or x.is_stacked else _parts(sparse)
        for x, dense, sparse in zip(
            inputs, self.traced.dense, self.traced.sparse
        )
    ]
    results = [t for parts in wanted for t in parts if t is not None]

    def compute(scope: scope_lib.Scope) -> list[Value]:
      given = [arguments.get(t.ref()) for t in graph.inputs]
      values, effects = self.call(scope, graph, given, results, results)
      with ops.control_dependencies(effects):
        found = [
            _for_input(values.pop(0), x, len(parts) > 1, scope)
            for x, parts in zip(inputs, wanted)
            for t in parts
            if t is not None
        ]
        return [v._replace(t=array_ops.identity(v.t)) for v in found]

    rows = self._rows(arguments, inputs)
    tensors = iter(layouts.flatten(rows.unless_empty(compute)))
    gradients: list[Any] = []
    for x, parts in zip(inputs, wanted):
      if len(parts) > 1:
        slices = next(tensors), next(tensors), array_ops.shape(x.t)
        gradients.append(indexed_slices.IndexedSlices(*slices))
      else:
        gradients.append(None if parts[0] is None else next(tensors))
    return gradients

  def _rows(
      self, arguments: dict[Any, Value], inputs: list[Value]
  ) -> scope_lib.Scope:
    """Returns the forward scope, told with tensors of the default graph."""
    length = self.scope.length
    if self.scope.is_one_row:
      length = 1
    elif not isinstance(length, int):
      # Upstream gradients come first, and need nothing of the forward pass.
      values = [*reversed(arguments.values()), *inputs]
      stacked = [x.t for x in values if getattr(x, "is_stacked", False)]
      length = array_ops.shape(stacked[0])[0]
    return scope_lib.Scope(
        True,
        self.scope.loop_var,
        length,
        math_ops.range(length),
        may_be_empty=self.scope.may_be_empty and not self.scope.is_one_row,
        is_one_row=self.scope.is_one_row,
    )


def _parts(slices: Any) -> list[Tensor]:
  return [slices.values, slices.indices]


def _upstream_value(gradient: Any, x: Value) -> Value:
  if gradient is None:
    return x._replace(t=array_ops.zeros_like(x.t))
  if isinstance(gradient, indexed_slices.IndexedSlices):
    gradient = backward.densified(gradient, x.t)
  if not gradient.shape.is_subtype_of(x.t.shape):
    gradient = array_ops.reshape(gradient, array_ops.shape(x.t))
    gradient.set_shape(x.t.shape)
  return x._replace(t=gradient)


def _for_input(
    value: Value, x: Value, is_slices: bool, scope: scope_lib.Scope
) -> Value:
  """Joins what each row contributes to the gradient of `x`."""
  if scope.is_one_row:
    return value
  value = row_values.broadcast(value, scope.length)
  if x.is_stacked:
    return value
  if not is_slices:
    return pfor.wrap(_sum_of_rows(value.t), False)
  shape = array_ops.shape(value.t)
  merged = array_ops.concat([[shape[0] * shape[1]], shape[2:]], 0)
  return pfor.wrap(array_ops.reshape(value.t, merged), False)


def _sum_of_rows(t: Tensor) -> Tensor:
  """Sums over axis 0, if it can without a product of matrices for each row."""
  op = graphs.through_identities(t).op
  if op.type == "AddN":
    return math_ops.add_n(list(map(_sum_of_rows, op.inputs)))
  if (
      op.type == "BatchMatMulV2"
      and t.dtype.is_floating
      and all(x.shape.rank == 3 and x.shape[:1] != [1] for x in op.inputs)
  ):
    left = "nki" if op.get_attr("adj_x") else "nik"
    right = "njk" if op.get_attr("adj_y") else "nkj"
    return special_math_ops.einsum(f"{left},{right}->ij", *op.inputs)
  return math_ops.reduce_sum(t, 0)


def differentiate_by_rerunning(op: ops.Operation) -> None:
  """Gives an `EagerPyFunc` in a loop a gradient that runs its function again.

  Its own gradient uses the tape of the function's last call, and only once.

  Args:
    op: The op, in the body of a loop.
  """
  op._gradient_function = _rerun


def _rerun(op: ops.Operation, *upstream: Any) -> list[Tensor | None]:
  function = script_ops._py_funcs.get(op.get_attr("token").decode())
  count = len(op.inputs)
  sources = [i for i, t in enumerate(op.inputs) if backprop_util.IsTrainable(t)]
  targets = [i for i, t in enumerate(upstream) if t is not None]

  def run(*tensors: Tensor) -> list[Tensor]:
    watched = [tensors[i] for i in sources]
    with backprop.GradientTape() as tape:
      tape.watch(watched)
      outputs = nest.flatten(function._call(None, tensors[:count]))
    found = tape.gradient(
        [outputs[i] for i in targets], watched, list(tensors[count:]), "zero"
    )
    return list(map(ops.convert_to_tensor, found))

  gradients: list[Tensor | None] = [None] * count
  if sources and targets:
    results = script_ops.eager_py_func(
        run,
        [*op.inputs, *(ops.convert_to_tensor(upstream[i]) for i in targets)],
        [op.inputs[i].dtype for i in sources],
    )
    differentiate_by_rerunning(results[0].op)
    for i, t in zip(sources, results):
      t.set_shape(op.inputs[i].shape)
      gradients[i] = t
  return gradients
