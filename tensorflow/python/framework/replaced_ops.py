# SPDX-License-Identifier: Apache-2.0
"""Keeps ops that a rewrite has replaced out of the function being traced.

An op cannot be removed from a graph, and a function runs its stateful ops
whether or not anything uses them. A replaced op is left out of the function,
unless an op that is not replaced depends on it.
"""

from collections.abc import Iterable
from typing import Any

# `ops.Graph` and `ops.Operation`, whose module imports this one's users.
Graph = Any
Operation = Any

_ATTRIBUTE = "_replaced_op_names"


def mark(operations: Iterable[Operation]) -> None:
  for op in operations:
    if not hasattr(op.graph, _ATTRIBUTE):
      setattr(op.graph, _ATTRIBUTE, set())
    getattr(op.graph, _ATTRIBUTE).add(op.name)


def is_replaced(op: Operation) -> bool:
  return op.name in getattr(op.graph, _ATTRIBUTE, ())


def live_operations(graph: Graph) -> list[Operation]:
  """Returns the ops of `graph`, but for replaced ones that nothing needs."""
  operations = graph.get_operations()
  dead = set(getattr(graph, _ATTRIBUTE, ()))
  if not dead:
    return operations
  outputs = [t.op for t in getattr(graph, "outputs", ())]
  dead.difference_update(op.name for op in outputs)
  unvisited = [op for op in operations if op.name not in dead]
  while unvisited:
    op = unvisited.pop()
    for source in [t.op for t in op.inputs] + op.control_inputs:
      if source.name in dead:
        dead.remove(source.name)
        unvisited.append(source)
  return [op for op in operations if op.name not in dead]


def live_operations_from(graph: Graph, start: int) -> list[Operation]:
  """Returns those of `live_operations` that came after the first `start`."""
  operations = graph.get_operations()[start:]
  if not any(map(is_replaced, operations)):
    return operations
  live = set(live_operations(graph))
  return [op for op in operations if op in live]


def live_functions(graph: Graph) -> list[Any]:
  """Returns the functions of `graph`, but for those that only dead ops call."""
  functions = graph._functions  # pylint: disable=protected-access
  if not hasattr(graph, _ATTRIBUTE):
    return list(functions.values())

  def called_by(operations: Iterable[Operation]) -> set[Any]:
    names = [
        reference.name
        for op in operations
        for value in op.node_def.attr.values()
        for reference in (value.func, *value.list.func)
    ]
    unvisited = [functions[name] for name in names if name in functions]
    found = set()
    while unvisited:
      function = unvisited.pop()
      if function.name not in found:
        found.add(function.name)
        unvisited += getattr(function, "children", ())
    return found

  live = live_operations(graph)
  dead = called_by(set(graph.get_operations()).difference(live))
  if dead:
    dead -= called_by(live)
  return [f for f in functions.values() if f.name not in dead]
