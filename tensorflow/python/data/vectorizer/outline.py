# SPDX-License-Identifier: Apache-2.0
"""Groups the ops of a plan into the stages that the user wrote."""

from collections.abc import Iterator, Sequence
import dataclasses
import itertools
from typing import Any

from tensorflow.python.data.vectorizer import call_sites
from tensorflow.python.data.vectorizer import plan_records
from tensorflow.python.data.vectorizer import report
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import ops

Line = plan_records.Line
Site = call_sites.Site
Status = report.Status

# A plan does not show these.
_UNPLANNED = ("options", "vectorized", "measured", "variant")
_WORST_FIRST = (Status.NOT_VECTORIZED, Status.PARTLY)


@dataclasses.dataclass
class Group:
  """The lines of one stage, by their places in the plan.

  Attributes:
    parts: All of them. A dataset that is read twice is there twice.
    results: Those that give the stage's elements.
  """

  parts: list[int]
  results: list[int]


class Outline:
  """A pipeline's plan, with the user's names and lines."""

  def __init__(self, lines: Sequence[Line], dataset: Any = None) -> None:
    self.lines = lines
    self._sites: dict[int, Site] = {}
    sites = [] if dataset is None else _sites_of(dataset._variant_tensor)
    self._graphs = _function_graphs([dataset, *(s.dataset() for s in sites)])
    self._match(range(len(lines)), sites)
    self.groups = self._group()
    self.stages = [self._stage(group) for group in self.groups]
    self.traceback = sites[-1].call.traceback if sites else ()

  @classmethod
  def of(cls, dataset: Any) -> "Outline":
    return cls(plan_records.plan_of(dataset._variant_tensor), dataset)

  def obstacle(self, op: plan_records.Op) -> report.Obstacle:
    origin = _find_op(self._graphs.get(op.function), op.node)
    return report.Obstacle(op.type, op.advice, origin)

  def _match(self, places: Sequence[int], sites: Sequence[Site]) -> None:
    """Finds the sites of the lines of one graph, and of those inside them."""
    depth = self.lines[places[0]].depth
    own = [i for i in places if self.lines[i].depth == depth]
    pairs = plan_records.align(
        [plan_records.label(self.lines[i].op) for i in own],
        [plan_records.label(site.class_name) for site in sites],
    )
    self._sites.update({own[i]: sites[j] for i, j in pairs.items()})
    for i, end in zip(own, [*own[1:], places[-1] + 1]):
      if i + 1 < end:
        graph = self._graphs.get(self.lines[i].function)
        self._match(range(i + 1, end), _sites_of(_last_dataset(graph)))

  def _group(self) -> list[Group]:
    by_origin: dict[Any, list[int]] = {}
    for i, line in enumerate(self.lines):
      # A kernel gives each dataset a name of its own, like "MapDataset:7".
      unknown = line.name if ":" in line.name else i
      site = self._sites.get(i)
      by_origin.setdefault(site.call if site else unknown, []).append(i)
    groups = []
    for parts in by_origin.values():
      numbers = [getattr(self._sites.get(i), "number", 0) for i in parts]
      results = [i for i, n in zip(parts, numbers) if n == max(numbers)]
      groups.append(Group(parts, results))
    return sorted(groups, key=lambda group: group.results[0])

  def _stage(self, group: Group) -> report.Stage:
    result = self.lines[group.results[0]]
    site = self._sites.get(group.results[0])
    name = plan_records.label((site and site.call.name) or result.op)
    if result.name.isidentifier():
      name += f" ({result.name})"
    obstacles = (op for i in group.parts for op in self.lines[i].obstacles)
    return report.Stage(
        name,
        self._status(group, result),
        [self.obstacle(op) for op in dict.fromkeys(obstacles)],
        depth=result.depth,
        line=call_sites.users_line(site.call.traceback) if site else "",
    )

  def _status(self, group: Group, result: Line) -> Status:
    """Returns that of the worst function, or else of where rows come from."""
    lines = [self.lines[i] for i in group.parts]
    statuses = [Status(line.status) for line in lines]
    for status in _WORST_FIRST:
      if status in statuses:
        return status
    if Status(result.status) is Status.VECTORIZED:
      return Status.VECTORIZED
    for line in lines:
      if line.depth > result.depth:
        return Status(line.status)
    sites = [self._sites[i] for i in group.parts if i in self._sites]
    is_source = all(
        each and each.call is site.call
        for site in sites
        for each in site.inputs
    )
    if not is_source:
      return Status.UNCHANGED
    # A reader of indexed files comes after the dataset of their names.
    is_reader = Status(result.status) is Status.BLOCK_SOURCE
    return Status.BLOCK_SOURCE if is_reader else statuses[0]


def _sites_of(variant: Any) -> list[Site]:
  """Returns a pipeline's sites in the order of its plan."""
  pending, sites = [call_sites.site_of(variant)], []
  while pending:
    if site := pending.pop():
      pending += site.inputs
      if plan_records.label(site.class_name) not in _UNPLANNED:
        sites.append(site)
  return sites[::-1]


def _last_dataset(graph: func_graph.FuncGraph | None) -> Any:
  operations = reversed(graph.get_operations()) if graph else ()
  tensors = itertools.chain.from_iterable(op.outputs for op in operations)
  return next(filter(call_sites.site_of, tensors), None)


def _upstream(datasets: list[Any]) -> Iterator[Any]:
  seen = {id(None)}
  while datasets:
    if id(dataset := datasets.pop()) not in seen:
      seen.add(id(dataset))
      datasets += dataset._inputs()
      yield dataset


def _function_graphs(datasets: list[Any]) -> dict[str, func_graph.FuncGraph]:
  """Returns the graphs of a pipeline's functions and of those they call."""
  functions = [
      wrapper.function
      for dataset in _upstream(datasets)
      for wrapper in dataset._functions()
  ]
  graphs: dict[str, func_graph.FuncGraph] = {}
  while functions:
    function = functions.pop()
    graph = getattr(function, "graph", None)
    if isinstance(graph, func_graph.FuncGraph) and graph not in graphs.values():
      graphs[function.name.decode()] = graph
      functions += graph._functions.values()
  return graphs


def _find_op(
    graph: func_graph.FuncGraph | None, name: str
) -> ops.Operation | None:
  """Returns the op of that name, or else the one for the function's result."""
  if graph is None:
    return None
  # What was inlined has the name of its call, and then its own.
  while name:
    try:
      return graph.get_operation_by_name(name)
    except KeyError:
      name = name.rpartition("/")[0]
  return next((t.op for t in graph.outputs), None)
