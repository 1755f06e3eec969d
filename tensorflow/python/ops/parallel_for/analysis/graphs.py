# SPDX-License-Identifier: Apache-2.0
"""Reads traced graphs, and copies their ops into the default graph."""

from collections.abc import Callable, Iterable, Sequence
import contextlib
from typing import Any, TypeAlias

from tensorflow.python.eager import execute
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import ops
from tensorflow.python.framework import replaced_ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import control_flow_util
from tensorflow.python.ops import control_flow_util_v2
from tensorflow.python.ops import handle_data_util

# pylint: disable=protected-access
Operation: TypeAlias = ops.Operation
Tensor: TypeAlias = tensor_lib.Tensor

CALLS = ("PartitionedCall", "StatefulPartitionedCall")
IFS = ("If", "StatelessIf")
CASES = ("Case", "StatelessCase")
WHILES = ("While", "StatelessWhile")
# The attribute that names an op's own gradient.
GRADIENT_NAME = "_gradient_op_type"

_MAX_SHAPE_SIZE = 32


def function_arguments(op: Operation) -> Sequence[Tensor]:
  """Returns the inputs that a call or control flow op hands its functions."""
  return op.inputs[1:] if op.type in IFS + CASES else op.inputs[:]


def function_graphs(op: Operation) -> list[func_graph.FuncGraph]:
  """Returns a call's function, the branches, or a loop's condition and body."""
  names = _function_names(op)
  if not names:
    return []
  # A graph that has to be rebuilt must be the same one each time.
  if getattr(op, "_pfor_functions", [None])[0] != names:
    op._pfor_functions = names, [_function_graph(op, name) for name in names]
  return op._pfor_functions[1]


def inner_operations(op: Operation) -> list[Operation]:
  """Returns the ops of those functions of `op` that were traced or loaded."""
  functions = [_find_function(op, name) for name in _function_names(op)]
  return [
      inner
      for function in functions
      if hasattr(function, "graph")
      for inner in replaced_ops.live_operations(function.graph)
  ]


def is_custom_gradient(op: Operation) -> bool:
  """Whether `op` is what `tf.custom_gradient` leaves in a graph."""
  return op.type == "IdentityN" and GRADIENT_NAME in op.node_def.attr


def holds_custom_gradient(op: Operation) -> bool:
  return is_custom_gradient(op) or any(
      map(holds_custom_gradient, inner_operations(op))
  )


def _function_names(op: Operation) -> list[str]:
  if op.type in CALLS:
    functions = [op.get_attr("f")]
  elif op.type in IFS:
    functions = [op.get_attr("then_branch"), op.get_attr("else_branch")]
  elif op.type in CASES:
    functions = op.get_attr("branches")
  elif op.type in WHILES:
    functions = [op.get_attr("cond"), op.get_attr("body")]
  else:
    functions = []
  return [function.name for function in functions]


def _function_graph(op: Operation, name: str) -> func_graph.FuncGraph:
  arguments = function_arguments(op)
  graph = getattr(_find_function(op, name), "graph", None)
  if graph is not None and len(graph.inputs) == len(arguments):
    return graph
  # The function was imported, or a gradient has since added to its inputs.
  shapes = [t.shape for t in arguments]
  return control_flow_util_v2.get_func_graph(op, shapes, name)


def _find_function(op: Operation, name: str) -> Any:
  graph = op.graph
  while graph is not None and not graph._is_function(name):
    graph = getattr(graph, "outer_graph", None)
  return None if graph is None else graph._get_function(name)


def encloses(outer: ops.Graph, graph: ops.Graph | None) -> bool:
  """Whether `graph` is `outer`, or was traced within it."""
  while graph is not None and graph is not outer:
    graph = getattr(graph, "outer_graph", None)
  return graph is not None


def under_xla() -> bool:
  return control_flow_util.GraphOrParentsInXlaContext(ops.get_default_graph())


def through_identities(t: Tensor) -> Tensor:
  while t.op.type == "Identity":
    t = t.op.inputs[0]
  return t


def sources(op: Operation) -> list[Operation]:
  """Returns the ops that must run before `op`."""
  return [t.op for t in op.inputs] + op.control_inputs


def in_dependency_order(
    targets: Iterable[Operation],
    sources_of: Callable[[Operation], Iterable[Operation]],
) -> list[Operation]:
  """Returns `targets` and all they depend on, each op after its sources."""
  order: dict[Operation, None] = {}
  stack = [(op, False) for op in reversed(list(targets))]
  while stack:
    op, expanded = stack.pop()
    if expanded:
      order[op] = None
    elif op not in order:
      stack.append((op, True))
      stack += [(source, False) for source in reversed(list(sources_of(op)))]
  return list(order)


def copy_attrs(op: Operation) -> dict[str, Any]:
  """Returns the attributes of `op` that also hold for a copy of it."""
  return {
      name: value
      for name, value in op.node_def.attr.items()
      if name not in ("_class", "_output_shapes")
  }


def _local_constant(t: Tensor) -> Tensor:
  """Copies a shape or axis, which shape inference cannot read once captured."""
  if (
      ops.is_symbolic_tensor(t)
      and t.graph is not ops.get_default_graph()
      and t.op.type == "Const"
      and t.dtype.is_integer
      and t.shape.num_elements() <= _MAX_SHAPE_SIZE
  ):
    return copy_op(t.op, []).outputs[0]
  return t


def copy_op(op: Operation, inputs: Sequence[Tensor]) -> Operation:
  """Returns a copy of `op` that reads `inputs`, with what is known of it."""
  graph = ops.get_default_graph()
  attrs = copy_attrs(op)
  names = [f.name for v in attrs.values() for f in [v.func, *v.list.func]]
  # An old graph calls a function by giving an op its name for a type.
  for name in filter(None, [op.type, *names]):
    if function := _find_function(op, name):
      graph._add_function_recursive(function)
  placed = graph.device(op.device) if op.device else contextlib.nullcontext()
  with placed:
    copy = graph.create_op(
        op.type,
        list(map(_local_constant, inputs)),
        [t.dtype for t in op.outputs],
        attrs=attrs,
        op_def=op.op_def,
    )
  copy._gradient_function = op._gradient_function
  for original, t in zip(op.outputs, copy.outputs):
    t.set_shape(original.shape)
    handle_data_util.copy_handle_data(original, t)
  flat_attrs = [x for name in attrs for x in (name, copy.get_attr(name))]
  execute.record_gradient(op.type, copy.inputs, tuple(flat_attrs), copy.outputs)
  return copy
