# SPDX-License-Identifier: Apache-2.0
"""Finds the ops of a graph to convert, and which of them must share a loop."""

import collections
from collections.abc import Callable, Collection, Iterable, Sequence
import itertools
from typing import TypeAlias

from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops.parallel_for.analysis import backward
from tensorflow.python.ops.parallel_for.analysis import draws
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.analysis import side_effects

# pylint: disable=protected-access
Operation: TypeAlias = ops.Operation
Tensor: TypeAlias = tensor_lib.Tensor
# Ops that run in one loop over the rows, as an ordered set.
Stretch: TypeAlias = dict[Operation, None]


class Schedule:
  """The ops that some results and side effects need.

  Attributes:
    order: The ops, each after those that it depends on.
    per_row: Ops that must not be vectorized, each with the reason why.
    draws: The place of each draw from a generator that needs no loop.
  """

  def __init__(
      self,
      body: Sequence[Operation],
      results: Sequence[Tensor],
      effects: Sequence[Operation],
      pinned: Iterable[Tensor],
      controls: bool = True,
  ):
    """Plans a conversion.

    Args:
      body: The ops that run for each row, in the order they were traced.
      results: The tensors that are wanted.
      effects: The ops that must run although no result depends on them.
      pinned: Results for which it is an error if rows differ in shape.
      controls: Whether an op needs its control inputs.
    """
    self._controls = controls
    self._body = dict.fromkeys(body)
    self._results = {t.ref() for t in results}
    self._pinned = {t.ref() for t in pinned}
    self._hidden: dict[Operation, list[Tensor]] = {}
    self._previous: dict[Operation, Operation] = {}
    wanted = {*effects, *(t.op for t in results)}
    targets = [op for op in body if op in wanted]
    self.order = graphs.in_dependency_order(targets, self.sources)
    self.per_row: dict[Operation, str] = {}
    self.draws: dict[Operation, draws.Place | None] = {}
    self._sharers: dict[Operation, list[Operation]] = {}
    self._order_side_effects(effects)
    if self._previous:
      self.order = graphs.in_dependency_order(self.order, self.sources)
    self._readers = collections.defaultdict(list)
    for op in self.order:
      for t in self.inputs(op):
        self._readers[t.ref()].append(op)

  def __contains__(self, op: Operation) -> bool:
    return op in self._body

  def _order_side_effects(self, effects: Sequence[Operation]) -> None:
    """Keeps effects in program order, and a row's uses of state together."""
    written = {op: side_effects.written_resources(op) for op in self.order}
    for resource in set().union(*written.values()):
      users = [op for op in written if resource in side_effects.resources(op)]
      if len(users) == 1 and users[0].type in graphs.CALLS:
        continue  # The plan for its function sees to it.
      users.sort(key=lambda op: op._id)
      if places := draws.places(users, effects):
        self.draws |= places
      else:
        self._share(users, "it uses a resource that each row changes.")
    for op in self.order:
      if calls := [c for c in side_effects.taped_calls(op) if c in self]:
        self._share([op, *calls], "a py_function keeps one row's tape.")
    ordered = {*effects, *self.per_row, *self.draws}
    chain = [op for op in self._body if op in ordered]
    self._previous = {b: a for a, b in itertools.pairwise(chain)}

  def _share(self, users: list[Operation], reason: str) -> None:
    for op in users:
      self.per_row[op] = reason
      self._sharers.setdefault(op, []).extend(users)

  def allow_reordered_draws(self) -> None:
    """Lets all rows make one draw before any of them makes the next."""
    for op, users in self._sharers.items():
      if all(map(draws.only_draws, users)):
        self.per_row.pop(op, None)

  def inputs(self, op: Operation) -> list[Tensor]:
    """Returns the inputs of `op`, and what custom gradients in it read."""
    if op not in self._hidden:
      self._hidden[op] = [
          t
          for t in backward.hidden_inputs(op)
          # One that came later could be computed from the op's own result.
          if t.graph is not op.graph or t.op._id < op._id
      ]
    return [*op.inputs, *self._hidden[op]]

  def sources(self, op: Operation) -> list[Operation]:
    """Returns the ops of the body that must be converted before `op`."""
    previous = [self._previous[op]] if op in self._previous else []
    controls = op.control_inputs if self._controls else []
    found = [t.op for t in self.inputs(op)] + controls + previous
    return [source for source in found if source in self]

  def readers(self, t: Tensor) -> list[Operation]:
    return self._readers.get(t.ref(), [])

  def is_result(self, t: Tensor) -> bool:
    return t.ref() in self._results

  def is_used(self, t: Tensor) -> bool:
    return self.is_result(t) or bool(self.readers(t))

  def is_pinned(self, t: Tensor, or_size: bool = False) -> bool:
    """Whether it is an error if rows differ in the shape (or size) of `t`."""
    if t.ref() in self._pinned or t.shape.is_fully_defined():
      return True
    keeping = ["Cast", "EnsureShape", "Identity", "StopGradient"]
    if or_size or t.shape.rank == 1:
      keeping.append("Reshape")
    return any(
        self.is_pinned(op.outputs[0], or_size)
        for op in self.readers(t)
        if op.type in keeping and op.inputs[0] is t
    )

  def leaving(self, stretch: Collection[Operation]) -> list[Tensor]:
    """Returns the outputs of `stretch` that are needed outside it."""
    return [
        t
        for op in stretch
        for t in op.outputs
        if self.is_result(t) or any(r not in stretch for r in self.readers(t))
    ]

  def close(
      self,
      causes: Collection[Operation],
      waiting: Sequence[Operation],
      varying_of: Callable[[Stretch], list[Tensor]],
  ) -> Stretch:
    """Returns `causes`, grown until no other op needs a varying output.

    Args:
      causes: Ops that must run per row.
      waiting: All the ops that are not converted yet, in order.
      varying_of: Returns the tensors that leave a stretch, and whose shape may
        differ between rows.
    """
    unconverted, members = set(waiting), set(causes)
    while True:
      stretch = {op: None for op in waiting if op in members}
      drawn_in = {op for t in varying_of(stretch) for op in self.readers(t)}
      drawn_in.update(*(self._sharers.get(op, ()) for op in stretch))
      if drawn_in <= members:
        return stretch
      members.update(
          graphs.in_dependency_order(
              drawn_in - members,
              lambda op: [s for s in self.sources(op) if s in unconverted],
          )
      )

  def connected_parts(self, stretch: Stretch) -> list[Stretch]:
    """Splits `stretch` into parts that do not depend on each other."""
    part_of: dict[Operation, set[Operation]] = {}
    for op in stretch:
      parts = [part_of[s] for s in self.sources(op) if s in stretch]
      part = max(parts, key=len, default=set())
      for member in {op}.union(*(p for p in parts if p is not part)):
        part.add(member)
        part_of[member] = part
    split: dict[int, Stretch] = {}
    for op in stretch:
      split.setdefault(id(part_of[op]), {})[op] = None
    return list(split.values())

  def variant_sources(self, t: Tensor) -> list[Operation]:
    """Returns the op that makes `t`, and those that make its variant inputs."""
    return graphs.in_dependency_order(
        [t.op],
        lambda op: [
            x.op
            for x in op.inputs
            if x.dtype == dtypes.variant and x.op in self
        ],
    )
