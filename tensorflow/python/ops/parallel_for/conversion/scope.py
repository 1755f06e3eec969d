# SPDX-License-Identifier: Apache-2.0
"""The rows that a graph is being converted for, and the state of the work."""

from collections.abc import Callable, Iterator
import contextlib
import dataclasses
from typing import NoReturn, TypeAlias

from tensorflow.python.framework import ops
from tensorflow.python.framework import replaced_ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.conversion import layouts
from tensorflow.python.ops.parallel_for.conversion import row_values

Tensor: TypeAlias = tensor_lib.Tensor
_Cause: TypeAlias = tuple[ops.Operation, str]


class _NeedsRowsError(Exception):
  """The conversion would be wrong for an empty batch."""


class OnlyLoopError(pfor.ConversionNotImplementedError):
  """Declines an op, which then runs per row even with the fallback off."""


def too_late(t: Tensor) -> NoReturn:
  raise LookupError(
      f"it reads {t.name}, which is computed after its function has returned."
  )


@dataclasses.dataclass(frozen=True, eq=False)
class Scope:
  """The rows that reach a graph: all, or those that take a branch.

  Attributes:
    fallback: Whether ops may run per row. If not, one that would is an error,
      and one whose rows may or may not differ in shape is vectorized.
    loop_var: The tensor that stands for a row's number in the loop body.
    length: The number of rows, as a Python int if it is static.
    indices: The numbers of the rows, ascending.
    partitioned: Whether those may be only some of the batch's rows.
    may_be_empty: Whether `length` may be 0.
    config: The loop body's `pfor_config`, if it takes one.
    is_one_row: Whether the graph is in a loop over the rows, where nothing is
      stacked and converting an op is copying it.
    enclosing: Returns these rows of a tensor of an enclosing graph.
    looped: The ops that have caused a loop, at any depth, and why.
    postponed: The ops, at any depth, in which a shared value has stayed shared
      without its custom gradient, for `second_pass.py` to add. None if such a
      value must be copied for each row.
    in_pieces: Whether the graph has a second pass of its own, which catches up
      before each op that cannot run twice, and at the end.
    second_pass: Is set in that pass, which leaves out side effects. It converts
      some of the ops that are given a resource, and returns None for others.
  """

  fallback: bool
  loop_var: Tensor
  length: int | Tensor
  indices: Tensor
  partitioned: bool = False
  may_be_empty: bool = False
  config: pfor.PForConfig | None = None
  is_one_row: bool = False
  enclosing: Callable[[Tensor], layouts.Value] | None = None
  looped: list[_Cause] = dataclasses.field(default_factory=list)
  postponed: list[ops.Operation] | None = None
  in_pieces: bool = False
  second_pass: Callable[..., list[layouts.Value] | None] | None = None

  def subset(self, positions: Tensor) -> "Scope":
    """Returns the scope of the rows at `positions`, of which there are some."""
    indices = positions
    if self.partitioned:
      indices = array_ops.gather(self.indices, positions)

    def enclosing(t: Tensor) -> layouts.Value:
      assert self.enclosing is not None
      return row_values.take(self.enclosing(t), positions, self.length)

    return dataclasses.replace(
        self,
        length=array_ops.size(positions),
        indices=indices,
        partitioned=True,
        may_be_empty=False,
        enclosing=enclosing,
    )

  def require_rows(self) -> None:
    if self.may_be_empty:
      raise _NeedsRowsError

  def unless_empty(
      self, compute: Callable[["Scope"], list[layouts.Value]]
  ) -> list[layouts.Value]:
    """Returns `compute(self)`. If that needs rows, it runs only with some."""
    try:
      with self.attempt():
        return compute(self)
    except _NeedsRowsError:
      pass
    with_rows = dataclasses.replace(self, may_be_empty=False)
    if graphs.under_xla() and not isinstance(self.length, int):
      return compute(with_rows)  # A branch would make dimensions dynamic.
    return row_values.when(
        math_ops.greater(self.length, 0), lambda: compute(with_rows)
    )

  @contextlib.contextmanager
  def attempt(self) -> Iterator[None]:
    """Takes back the ops of a block that raises an error."""
    graph = ops.get_default_graph()
    first_op, first_looped = graph.num_operations(), len(self.looped)
    postponed = [] if self.postponed is None else self.postponed
    first_postponed = len(postponed)
    try:
      yield
    except Exception:
      if graph.num_operations() > first_op:
        replaced_ops.mark(graph.get_operations()[first_op:])
      del self.looped[first_looped:], postponed[first_postponed:]
      raise
