# SPDX-License-Identifier: Apache-2.0
"""Tells which ops must run even if unused, and which resources they change."""

from typing import Any, TypeAlias

from tensorflow.python.framework import auto_control_deps
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import draws
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.util import lazy_loader

# It depends on pfor, which depends on this module.
script_ops = lazy_loader.LazyLoader(
    "script_ops", globals(), "tensorflow.python.ops.script_ops"
)

# pylint: disable=protected-access
Operation: TypeAlias = ops.Operation

# Stateful ops for which one run serves all rows.
_RUN_ONCE = frozenset(
    (
        "DisableCopyOnRead",
        "HashTableV2",
        "InitializeTableFromTextFileV2",
        "InitializeTableV2",
        "LookupTableImportV2",
        "VarIsInitializedOp",
    )
)


def runs_for_each_row(op: Operation) -> bool:
  """Whether `op` needs converting even if all rows give it the same inputs."""
  if op.type in _RUN_ONCE or _initializes_variable(op):
    return False
  return pfor._is_stateful_pfor_op(op)


def _initializes_variable(op: Operation) -> bool:
  """Whether `op` is what `tf.Variable` leaves in the trace that creates it."""
  return (
      op.type in graphs.IFS and op.inputs[0].op.type == "VarIsInitializedOp"
  )


def has_effect(op: Operation) -> bool:
  """Whether `op` does something besides computing its outputs."""
  if not (auto_control_deps.op_is_stateful(op) and runs_for_each_row(op)):
    return False
  if op.type == "Assert":  # XLA ignores it.
    return not graphs.under_xla()
  functions = graphs.function_graphs(op)
  return not functions or any(
      has_effect(inner) for f in functions for inner in f.control_outputs
  )


def _handle(t: tensor_lib.Tensor) -> Any:
  return graphs.through_identities(t).ref()


def resources(op: Operation) -> set[Any]:
  """Returns references to the resources that `op` is given."""
  return {_handle(t) for t in op.inputs if t.dtype == dtypes.resource}


def written_resources(op: Operation) -> set[Any]:
  """Returns those of `resources(op)` by which a row may affect the next."""
  if not (resources(op) and runs_for_each_row(op)):
    return set()
  functions = graphs.function_graphs(op)
  if not functions:
    converts = pfor._pfor_converter_registry.get(op.type) is not None
    return set() if converts and op.type != draws.DRAW else resources(op)
  written = set()
  for graph in functions:
    inner = set().union(*map(written_resources, graph.get_operations()))
    for argument, t in zip(graphs.function_arguments(op), graph.inputs):
      if t.ref() in inner:
        written.add(_handle(argument))
  return written


def taped_calls(op: Operation) -> list[Operation]:
  """If `op` is the gradient of a `py_function`, returns the call's op."""
  if op.type != "EagerPyFunc":
    return []
  function = script_ops._py_funcs.get(op.get_attr("token").decode())
  if not getattr(function, "_is_grad_func", False):
    return []
  return [source for source in op.control_inputs if source.type == op.type]
