# SPDX-License-Identifier: Apache-2.0
"""What a caller of pfor may decide about a conversion, and what it is told."""

from collections.abc import Callable
import dataclasses
from typing import NamedTuple

from tensorflow.python.framework import ops


class Outcome(NamedTuple):
  """What became of an op whose result differs between rows.

  Attributes:
    op: The op, in the graph that was traced for one row.
    reason: Why it runs once for each row, or None if it was vectorized.
    is_cause: Whether the op itself could not be vectorized. Other ops share its
      loop because they read values whose shape may differ between rows.
  """

  op: ops.Operation
  reason: str | None = None
  is_cause: bool = False


@dataclasses.dataclass(frozen=True)
class Policy:
  """How to convert a function.

  Attributes:
    may_convert: Whether an op may be vectorized. The others run per row.
    fallback: Whether ops may run per row. If not, one that would is an error.
    assume_equal_shapes: Whether to vectorize an op, such as `DecodeRaw`, whose
      result may have another shape in each row. It then fails if it does.
    native_loops: Whether loops over rows are `MapRowsV1000` ops, which are
      faster than `While` but have no gradient and run only on the CPU.
    max_output_bytes: How much a native loop may return, or -1 for no limit.
    listener: Is told each `Outcome`, once the conversion has succeeded.
  """

  may_convert: Callable[[ops.Operation], bool] = lambda op: True
  fallback: bool = True
  assume_equal_shapes: bool = False
  native_loops: bool = False
  max_output_bytes: int = -1
  listener: Callable[[Outcome], object] = lambda outcome: None
