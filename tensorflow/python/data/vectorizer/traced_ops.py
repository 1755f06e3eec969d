# SPDX-License-Identifier: Apache-2.0
"""Walks the ops of a traced function and of the functions that it calls."""

from collections.abc import Iterator
from typing import Any

from tensorflow.python.framework import func_graph
from tensorflow.python.framework import function_def_to_graph
from tensorflow.python.framework import ops

CALLS = frozenset({"PartitionedCall", "StatefulPartitionedCall"})


def called_functions(op: ops.Operation) -> Iterator[Any]:
  """Yields the functions that the attributes of `op` name."""
  for attr in op.op_def.attr:
    if attr.type in ("func", "list(func)"):
      value = op.get_attr(attr.name)
      for named in [value] if attr.type == "func" else value:
        graph = op.graph
        while (function := graph._get_function(named.name)) is None:
          graph = graph.outer_graph
        yield function


def _graph_of(function: Any) -> func_graph.FuncGraph:
  graph = getattr(function, "graph", None)
  if isinstance(graph, func_graph.FuncGraph):
    return graph
  return function_def_to_graph.function_def_to_graph(function.cached_definition)


def all_ops(graph: func_graph.FuncGraph) -> Iterator[ops.Operation]:
  """Yields the ops of `graph`, each followed by those that it calls."""
  seen = set()

  def visit(graph: func_graph.FuncGraph) -> Iterator[ops.Operation]:
    for op in graph.get_operations():
      yield op
      for function in called_functions(op):
        if function.name not in seen:
          seen.add(function.name)
          yield from visit(_graph_of(function))

  return visit(graph)


def is_compiled_call(op: ops.Operation) -> bool:
  """Whether `op` calls a function that must be compiled by XLA."""
  if op.type not in CALLS:
    return False
  (function,) = called_functions(op)
  attrs = function.cached_definition.attr
  return "_XlaMustCompile" in attrs and attrs["_XlaMustCompile"].b
