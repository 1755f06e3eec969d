# SPDX-License-Identifier: Apache-2.0
"""Runs an op per row where its rows are so large that a loop is faster.

A loop costs some microseconds for each row. A batched form that does more work
for each value than the op's own kernel loses to it from some size on.
"""

from collections.abc import Callable, Iterable
import functools
import math
from typing import TypeAlias

from tensorflow.python.framework import dtypes
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.converters import rows
from tensorflow.python.ops.parallel_for.converters import rules

# A Python int if it is static, and else an int64 scalar.
Count: TypeAlias = int | rules.Tensor


def product(factors: Iterable[int | rules.Tensor]) -> Count:
  return math.prod(
      x if isinstance(x, int) else math_ops.cast(x, dtypes.int64)
      for x in factors
  )


def row_dim(pfor_input: rules.Input, i: int, axis: int) -> int | rules.Tensor:
  """Returns the length of an axis, from 0 up, in one row of input `i`."""
  t, is_stacked, _ = pfor_input.input(i)
  return rows.dim(t, axis + is_stacked)


def row_size(pfor_input: rules.Input, i: int) -> Count:
  """Returns the number of values in one row of input `i`."""
  t, is_stacked, _ = pfor_input.input(i)
  size = t.shape[int(is_stacked) :].num_elements()
  if size is not None:
    return size
  shape = array_ops.shape(t, out_type=dtypes.int64)
  return math_ops.reduce_prod(shape[int(is_stacked) :])


def batched_up_to(
    limit: int,
    work: Count,
    batched: Callable[[rules.Input], rules.Outputs],
    pfor_input: rules.Input,
    loops_on_stock: bool = False,
) -> rules.Outputs:
  """Returns `batched(pfor_input)`, or a loop if `work` is more than `limit`.

  Args:
    limit: The most work for which the batched form is the faster.
    work: A measure of one row. If it is not static, the choice is made when the
      graph runs.
    batched: The converter. The op's results must have one shape in all rows.
    pfor_input: The op.
    loops_on_stock: Whether stock TensorFlow loops even with the fallback off.
      If not, turning that off asks for the batched form.
  """
  may_loop = loops_on_stock or pfor_input.pfor.fallback_to_while_loop
  if not may_loop or graphs.under_xla():
    return batched(pfor_input)
  if isinstance(work, int):
    return (batched if work <= limit else rules.by_row)(pfor_input)

  def branch(convert: Callable[[rules.Input], rules.Outputs]) -> list:
    # A converter may replace inputs, with tensors that only its branch has.
    own = rules.Input(pfor_input.pfor, pfor_input.op, list(pfor_input.inputs))
    return [output.t for output in convert(own)]

  # A loop cannot tell the shape of an empty result.
  is_small, length = work <= limit, rules.length(pfor_input)
  if not (isinstance(length, int) and length):
    is_small |= math_ops.equal(length, 0)
  branches = [functools.partial(branch, f) for f in (batched, rules.loop)]
  return rules.stacked(rows.either(is_small, *branches))
