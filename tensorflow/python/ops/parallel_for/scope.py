# SPDX-License-Identifier: Apache-2.0
"""The rows that a graph is being converted for, and the state of the work."""

from collections.abc import Iterator
import contextlib
import dataclasses
from typing import TypeAlias

from tensorflow.python.framework import ops
from tensorflow.python.framework import retired_ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import control_flow_util
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for import policy as policy_lib

Tensor: TypeAlias = tensor_lib.Tensor


class NeedsRowsError(Exception):
  """The conversion would be wrong for an empty batch."""


@dataclasses.dataclass(frozen=True, eq=False)
class Scope:
  """The rows that reach a graph: all, or those that take a branch.

  Attributes:
    policy: What the caller decided.
    loop_var: The tensor that stands for a row's number in the loop body.
    length: The number of rows, as a Python int if it is static.
    indices: The numbers of the rows, ascending.
    partitioned: Whether those may be only some of the batch's rows.
    may_be_empty: Whether `length` may be 0.
    config: The loop body's `pfor_config`, if it takes one.
    outcomes: What has become of each op so far, at any depth.
  """

  policy: policy_lib.Policy
  loop_var: Tensor
  length: int | Tensor
  indices: Tensor
  partitioned: bool = False
  may_be_empty: bool = False
  config: pfor.PForConfig | None = None
  outcomes: list[policy_lib.Outcome] = dataclasses.field(default_factory=list)

  @property
  def assumes_equal_shapes(self) -> bool:
    """Whether to vectorize when in doubt, and fail if rows differ in shape."""
    return self.policy.assume_equal_shapes or not self.policy.fallback

  def subset(self, positions: Tensor) -> "Scope":
    """Returns the scope of the rows at `positions`, of which there are some."""
    indices = positions
    if self.partitioned:
      indices = array_ops.gather(self.indices, positions)
    return dataclasses.replace(
        self,
        length=array_ops.size(positions),
        indices=indices,
        partitioned=True,
        may_be_empty=False,
    )

  def require_rows(self) -> None:
    if self.may_be_empty:
      raise NeedsRowsError

  @contextlib.contextmanager
  def attempt(self) -> Iterator[None]:
    """Takes back the ops and outcomes of a block that raises an error."""
    graph = ops.get_default_graph()
    first_op, first_outcome = graph.num_operations(), len(self.outcomes)
    try:
      yield
    except Exception:
      if graph.num_operations() > first_op:
        retired_ops.retire(graph.get_operations()[first_op:])
      del self.outcomes[first_outcome:]
      raise

  def report(self) -> None:
    """Tells the listener of each op, once even if it was converted again."""
    for outcome in dict.fromkeys(self.outcomes):
      self.policy.listener(outcome)


def under_xla() -> bool:
  return control_flow_util.GraphOrParentsInXlaContext(ops.get_default_graph())
