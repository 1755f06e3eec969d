# SPDX-License-Identifier: Apache-2.0
"""Groups the ops of a plan into the stages that the user wrote."""

from collections.abc import Sequence
import dataclasses
import difflib
import itertools
from typing import Any

from tensorflow.python.data.vectorizer import call_sites
from tensorflow.python.data.vectorizer import plan_records
from tensorflow.python.data.vectorizer import report
from tensorflow.python.data.vectorizer import traced_functions
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import tensor
from tensorflow.python.util import nest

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
    self.functions = traced_functions.TracedFunctions(
        [dataset, *(site.dataset() for site in sites)]
    )
    self._match(range(len(lines)), sites)
    # The lines whose calls may all wait at once.
    self.unbounded = {
        i
        for i in self._sites
        if getattr(self.dataset(i), "_use_unbounded_threadpool", False)
    }
    # The size of the elements of the lines at which all have the same.
    sizes = {i: _element_bytes(self.dataset(i)) for i in self._sites}
    self.element_bytes = {i: n for i, n in sizes.items() if n is not None}
    self.groups = self._group()
    self.stages = [self._stage(group) for group in self.groups]
    self.traceback = sites[-1].call.traceback if sites else ()

  @classmethod
  def of(cls, dataset: Any) -> "Outline":
    return cls(plan_records.plan_of(dataset._variant_tensor), dataset)

  def obstacle(self, op: plan_records.Op) -> report.Obstacle:
    origin = self.functions.origin(op)
    return report.Obstacle(op.type, op.advice, origin)

  def dataset(self, place: int) -> Any:
    """Returns the dataset of a line, if the program still has it."""
    return self._sites[place].dataset() if place in self._sites else None

  def inner(self, place: int) -> range:
    """Returns the lines of the datasets that the function of a line makes."""
    end = place + 1
    while end < len(self.lines) and (
        self.lines[end].depth > self.lines[place].depth
    ):
      end += 1
    return range(place + 1, end)

  def nests(self, place: int) -> list[int]:
    """Returns each `flat_map` or `interleave` at or around a line."""
    return [
        i
        for i, line in enumerate(self.lines[: place + 1])
        if plan_records.label(line.op) in ("flat_map", "interleave")
        and place < self.inner(i).stop
    ]

  def upstream(self, place: int) -> range:
    """Returns a line and all those whose elements go into its own."""
    return range(self.lines[place].first, self.inner(place).stop)

  def downstream(self, place: int) -> list[int]:
    """Returns the later lines that the elements of a line go through."""
    later = range(place + 1, len(self.lines))
    return [i for i in later if self.lines[i].first <= place]

  def _match(self, places: range, sites: Sequence[Site]) -> None:
    """Finds the sites of the lines of one graph, and of those inside them."""
    inside = plan_records.outermost(self.lines, places)
    own = list(inside)
    # Python's dataset objects do not know the names that their kernels choose.
    matcher = difflib.SequenceMatcher(
        None,
        [plan_records.label(self.lines[i].op) for i in own],
        [plan_records.label(site.class_name) for site in sites],
        autojunk=False,
    )
    for _, i1, i2, j1, j2 in matcher.get_opcodes():
      self._sites.update(zip(own[i1:i2], sites[j1:j2]))
    for i, inner in inside.items():
      if inner:
        graph = self.functions.graph(self.lines[i].function)
        self._match(inner, _sites_of(_last_dataset(graph)))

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
    obstacles = sorted(
        (op for i in group.parts for op in self.lines[i].obstacles),
        key=lambda op: traced_functions.rank(op.type),
    )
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


def _element_bytes(dataset: Any) -> int | None:
  if dataset is None:
    return None
  specs = nest.flatten(dataset.element_spec)
  if not all(
      isinstance(spec, tensor.TensorSpec) and spec.shape.is_fully_defined()
      for spec in specs
  ):
    return None
  return sum(spec.shape.num_elements() * spec.dtype.size for spec in specs)


def _last_dataset(graph: func_graph.FuncGraph | None) -> Any:
  operations = reversed(graph.get_operations()) if graph else ()
  tensors = itertools.chain.from_iterable(op.outputs for op in operations)
  return next(filter(call_sites.site_of, tensors), None)
