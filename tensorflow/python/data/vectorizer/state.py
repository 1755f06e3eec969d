# SPDX-License-Identifier: Apache-2.0
"""Decides which functions may run early, on any thread and more than once."""

from typing import Any

from tensorflow.python.data.vectorizer import report
from tensorflow.python.data.vectorizer import traced_ops
from tensorflow.python.framework import device as device_lib
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import lookup_ops
from tensorflow.python.trackable import resource

# Marked stateful so that they are never pruned, or because what they call may
# be. They neither read nor change any state themselves.
_HARMLESS = traced_ops.CALLS | {
    "Assert",
    "Case",
    "CheckNumerics",
    "CheckNumericsV2",
    "If",
    "While",
}
_TABLE_READS = frozenset(
    {"LookupTableExportV2", "LookupTableFindV2", "LookupTableSizeV2"}
)
_STATIC_TABLE_OPS = frozenset({"AnonymousHashTable", "HashTableV2"})
_PYTHON_CALLS = frozenset({"EagerPyFunc", "PyFunc", "PyFuncStateless"})

_MOVE = "move it to a later map of its own"


def _is_static_table(handle: tensor_lib.Tensor) -> bool:
  """Whether a resource is known to be a table that cannot be changed."""
  # Static and mutable tables are read by the same ops.
  owner = getattr(handle, "_parent_trackable", lambda: None)()
  if isinstance(owner, lookup_ops.InitializableLookupTableBase):
    return True
  if isinstance(owner, resource.CapturableResource):
    return owner._resource_type() == "RestoredStaticHashTable"
  if isinstance(handle, ops.EagerTensor):
    return False
  if isinstance(handle.graph, func_graph.FuncGraph):
    for outer, inner in handle.graph.captures:
      if inner is handle:
        return _is_static_table(outer)
  return handle.op.type in _STATIC_TABLE_OPS


def _state_advice(op: ops.Operation, static_tables: bool) -> str | None:
  """Returns what to change if `op` has state or effects, or else `None`."""
  if op.type in _PYTHON_CALLS:
    return f"it calls Python: use TensorFlow ops, or {_MOVE}"
  # Some ops that draw random numbers are not marked stateful.
  if any(attr.name == "seed2" for attr in op.op_def.attr):
    return (
        "it draws from a random state: use a stateless random op with a seed"
        f" from the element, or {_MOVE}"
    )
  if op.type in _TABLE_READS:
    if static_tables:
      return None
    return f"the table may change: use a StaticHashTable, or {_MOVE}"
  if not op.op_def.is_stateful or op.type in _HARMLESS:
    return None
  if "Variable" in op.type or op.type.startswith("Resource"):
    return f"it uses a variable: capture its value instead, or {_MOVE}"
  return f"it has state or a side effect: remove it, or {_MOVE}"


def _advice(op: ops.Operation, static_tables: bool) -> str | None:
  if "Dataset" in op.type:
    return f"it works on a dataset: {_MOVE}"
  if op.type == "CompressElement":
    return "the tf.data service looks for this map, so it is left alone"
  device = device_lib.DeviceSpec.from_string(op.device)
  if device.device_type not in (None, "CPU"):
    return f"it is placed on {op.device}: {_MOVE}"
  return _state_advice(op, static_tables)


def obstacles(function: Any) -> list[report.Obstacle]:
  """Returns the ops that make a concrete function stay as it was written."""
  # An op that makes a resource is an obstacle itself, so in a function without
  # obstacles the captured resources are the only ones.
  graph = function.graph
  count = len(graph.inputs) - len(function.captured_inputs)
  static_tables = all(
      _is_static_table(handle)
      for handle in [*graph.inputs[:count], *function.captured_inputs]
      if handle.dtype == dtypes.resource
  )
  return [
      report.Obstacle.of(op, advice)
      for op in traced_ops.all_ops(graph)
      if (advice := _advice(op, static_tables))
  ]


def has_state(function: Any) -> bool:
  """Whether a function that may make a dataset has state besides its own."""
  return any(
      "Dataset" not in op.type and _state_advice(op, static_tables=False)
      for op in traced_ops.all_ops(function.graph)
  )
