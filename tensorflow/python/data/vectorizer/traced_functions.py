# SPDX-License-Identifier: Apache-2.0
"""Finds the ops that a plan names in the graphs that Python has traced."""

from collections.abc import Iterable, Iterator, Sequence
import re
from typing import Any

from tensorflow.python.data.vectorizer import plan_records
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import ops

# The ops that take most of a function's time as a rule, the likeliest first.
_COSTLY = (
    r".*PyFunc",
    r"Decode(AndCrop)?(Jpeg|Png|Image|Gif|Bmp|WebP)",
    r"ReadFile",
)


def rank(op_type: str) -> int:
  """Orders ops that have not been timed, the likely costliest first."""
  matches = (i for i, op in enumerate(_COSTLY) if re.match(op, op_type))
  return next(matches, len(_COSTLY))


def likeliest(operations: Iterable[ops.Operation]) -> ops.Operation | None:
  """Returns the one that is likely the costliest, if any stands out."""
  costly = (op for op in operations if rank(op.type) < len(_COSTLY))
  return min(costly, key=lambda op: rank(op.type), default=None)


class TracedFunctions:
  """The functions of a pipeline, and those that they call, by their names."""

  def __init__(self, datasets: list[Any]) -> None:
    functions = [
        wrapper.function
        for dataset in _upstream(datasets)
        for wrapper in dataset._functions()
    ]
    self._graphs: dict[str, func_graph.FuncGraph] = {}
    while functions:
      function = functions.pop()
      graph = getattr(function, "graph", None)
      if (
          isinstance(graph, func_graph.FuncGraph)
          and (name := function.name.decode()) not in self._graphs
      ):
        self._graphs[name] = graph
        functions += graph._functions.values()

  def graph(self, name: str) -> func_graph.FuncGraph | None:
    return self._graphs.get(name)

  def origin(self, op: plan_records.Op) -> ops.Operation | None:
    """Returns `op` as traced, or else the one for its function's result."""
    if (graph := self.graph(op.function)) is None:
      return None
    return _find(graph, op.node) or next((t.op for t in graph.outputs), None)

  def operations(self, *names: str) -> Iterator[ops.Operation]:
    """Yields the ops of some functions, and of all that those call."""
    for name in self._reached(names):
      yield from self._graphs[name].get_operations()

  def in_datasets(self, *names: str) -> Iterator[ops.Operation]:
    """Yields the ops that run in the datasets which some functions make."""
    for op in self.operations(*names):
      if "Dataset" in op.type:
        yield from self.operations(*_called(op))

  def likeliest_of(self, names: Sequence[str]) -> int:
    """Returns the place of the function that is likely the costliest."""

    def order(name: str) -> tuple[int, int]:
      ranks = [rank(op.type) for op in self.operations(name)]
      return min(ranks, default=len(_COSTLY)), -len(ranks)

    return names.index(min(names, key=order)) if len(names) > 1 else 0

  def unfuse(
      self, op: plan_records.Op, names: Sequence[str]
  ) -> tuple[int, plan_records.Op]:
    """Says which of the functions that stock has fused an op is from.

    Args:
      op: An op of the fused function, or of one that it calls.
      names: The functions, in the order in which they run.

    Returns:
      The function's place in `names`, and the op as it is named there.
    """
    if op.function in self._graphs:
      callers = (
          i
          for i, name in enumerate(names)
          if op.function in self._reached([name])
      )
      return next(callers, len(names) - 1), op
    holders = [
        (i, found)
        for i, name in enumerate(names)
        if name in self._graphs
        and (found := _find(self._graphs[name], op.node))
    ]
    if not holders:
      return len(names) - 1, op
    # A name that is taken gets a suffix, such as "/_7".
    renamed = op.node.startswith(f"{holders[0][1].name}/_")
    place = holders[min(renamed, len(holders) - 1)][0]
    return place, op._replace(function=names[place])

  def _reached(self, names: Iterable[str]) -> list[str]:
    reached = [name for name in dict.fromkeys(names) if name in self._graphs]
    for name in reached:
      for op in self._graphs[name].get_operations():
        reached += (
            each
            for each in _called(op)
            if each in self._graphs and each not in reached
        )
    return reached


def _called(op: ops.Operation) -> Iterator[str]:
  for attr in op.op_def.attr:
    if attr.type == "func":
      yield op.get_attr(attr.name).name
    elif attr.type == "list(func)":
      yield from (function.name for function in op.get_attr(attr.name))


def _find(graph: func_graph.FuncGraph, name: str) -> ops.Operation | None:
  # What was inlined has the name of its call, and then its own.
  while name:
    try:
      return graph.get_operation_by_name(name)
    except KeyError:
      name = name.rpartition("/")[0]
  return None


def _upstream(datasets: list[Any]) -> Iterator[Any]:
  seen = {id(None)}
  while datasets:
    if id(dataset := datasets.pop()) not in seen:
      seen.add(id(dataset))
      datasets += dataset._inputs()
      yield dataset
