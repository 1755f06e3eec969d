# SPDX-License-Identifier: Apache-2.0
"""Traces custom gradients, to learn what they read and how they use it.

`tf.custom_gradient` leaves an `IdentityN` whose gradient is a Python closure
over tensors of the traced row. Those are hidden inputs of the op: a conversion
must hand the gradient their converted values.
"""

from collections.abc import Callable
import dataclasses
import functools
from typing import Any, TypeAlias

from tensorflow.python.eager import backprop_util
from tensorflow.python.eager.polymorphic_function import concrete_function
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import indexed_slices
from tensorflow.python.framework import ops
from tensorflow.python.framework import replaced_ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.analysis import linearity
from tensorflow.python.util import nest

# pylint: disable=protected-access
Operation: TypeAlias = ops.Operation
Tensor: TypeAlias = tensor_lib.Tensor



@dataclasses.dataclass(frozen=True, eq=False)
class Backward:
  """The gradient of an op, traced for one row.

  Attributes:
    graph: Holds the ops.
    upstream: A placeholder for the gradient of each output that can have one.
    dense: The gradient of each input, or None.
    sparse: The same as `IndexedSlices`, where the closure returned those.
    captured: Each tensor that the closure reads, with its placeholder.
  """

  graph: func_graph.FuncGraph
  upstream: list[Tensor | None]
  dense: list[Tensor | None]
  sparse: list[Any]
  captured: list[tuple[Tensor, Tensor]]

  @functools.cached_property
  def is_linear(self) -> bool:
    """Whether the sum over rows may be taken before it in place of after."""
    return linearity.is_linear(
        self.graph.get_operations(),
        [t for t in self.upstream if t is not None],
        [t for t in self.dense if t is not None],
    )


def holds_closure(op: Operation) -> bool:
  """Whether a plain copy of `op` would have the original's gradient values."""
  return (
      op.type == "EagerPyFunc"
      or graphs.is_custom_gradient(op)
      or any(map(holds_closure, graphs.inner_operations(op)))
  )


def of(op: Operation) -> Backward | Exception:
  """Returns the custom gradient of `op`, or the error that tracing it gave."""
  if not hasattr(op, "_pfor_backward"):
    try:
      op._pfor_backward = _trace(op)
    except Exception as error:  # pylint: disable=broad-except
      # It is the program's own code, and may never be asked for.
      op._pfor_backward = error
    else:
      op._gradient_function = functools.partial(
          _gradient_after_tracing, ops.get_gradient_function(op)
      )
  return op._pfor_backward


def hidden_inputs(op: Operation) -> list[Tensor]:
  """Returns the tensors from outside `op` that custom gradients in it read."""
  if graphs.is_custom_gradient(op):
    traced = of(op)
    captured = traced.captured if isinstance(traced, Backward) else []
    return [t for t, _ in captured if ops.is_symbolic_tensor(t)]
  if not holds_closure(op):
    return []
  return [
      t
      for graph in graphs.function_graphs(op)
      for inner in replaced_ops.live_operations(graph)
      for t in hidden_inputs(inner)
      if t.graph is not graph
  ]


def _trace(op: Operation) -> Backward:
  graph = func_graph.FuncGraph(f"pfor_backward_{ops.uid()}")
  upstream: list[Tensor | None] = []
  dense: list[Tensor | None] = []
  sparse: list[Any] = []

  def run() -> None:
    upstream.extend(
        array_ops.placeholder(t.dtype, t.shape)
        if backprop_util.IsTrainable(t)
        else None
        for t in op.outputs
    )
    gradients = ops.get_gradient_function(op)(op, *upstream)
    for t, gradient in zip(op.inputs, gradients, strict=True):
      is_sparse = isinstance(gradient, indexed_slices.IndexedSlices)
      sparse.append(_local_slices(gradient) if is_sparse else None)
      dense.append(None if gradient is None else densified(gradient, t))

  func_graph.func_graph_from_py_func(graph.name, run, [], {}, func_graph=graph)
  graph.inputs = [t for t in upstream if t is not None] + graph.inputs
  captured = [(_source(op, t), inner) for t, inner in graph.captures]
  return Backward(graph, upstream, dense, sparse, captured)


def _gradient_after_tracing(
    closure: Callable[..., Any], op: Operation, *upstream: Any
) -> Any:
  """Differentiates `op` outside pfor, also if tracing has used up a tape."""
  try:
    return closure(op, *upstream)
  except RuntimeError:
    traced = op._pfor_backward
  arguments = [
      array_ops.zeros_like(t) if given is None else ops.convert_to_tensor(given)
      for t, given, taken in zip(op.outputs, upstream, traced.upstream)
      if taken is not None
  ]
  traced.graph.outputs = [t for t in traced.dense if t is not None]
  traced.graph.structured_outputs = None
  call = concrete_function.ConcreteFunction.from_func_graph(
      traced.graph, None, {}
  )
  results = iter(
      nest.flatten(call._call_flat(arguments, [t for t, _ in traced.captured]))
  )
  return [None if t is None else next(results) for t in traced.dense]


def _local_slices(slices: Any) -> Any:
  return indexed_slices.IndexedSlices(
      array_ops.identity(slices.values), array_ops.identity(slices.indices)
  )


def densified(gradient: Any, t: Tensor) -> Tensor:
  """Returns the gradient for `t` as a tensor of the default graph."""
  if isinstance(gradient, indexed_slices.IndexedSlices):
    return math_ops.unsorted_segment_sum(
        gradient.values, gradient.indices, array_ops.shape(t)[0]
    )
  return array_ops.identity(gradient)


def _source(op: Operation, t: Tensor) -> Tensor:
  """Returns the tensor whose value the gradient of `op` means by `t`."""
  if not ops.is_symbolic_tensor(t):
    return t
  if not graphs.encloses(t.graph, op.graph):
    # The function was rebuilt from its definition, which keeps the names.
    rebuilt = t.graph.get_operation_by_name(op.name)
    name = graphs.GRADIENT_NAME
    if rebuilt.get_attr(name) != op.get_attr(name):
      raise LookupError(f"{t.name} is not in the function of {op.name}.")
    t = op.graph.get_tensor_by_name(t.name)
  return op.inputs[t.value_index] if t.op is op else t
