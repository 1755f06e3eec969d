# SPDX-License-Identifier: Apache-2.0
"""Emits a loop that calls a function on each row and stacks its results."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from tensorflow.python.framework import constant_op
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import list_ops
from tensorflow.python.ops import while_v2
from tensorflow.python.ops.parallel_for import pfor

Tensor: TypeAlias = tensor_lib.Tensor
# Takes one row of each input. Returns its results, and ops that must also run.
RowFunction = Callable[[list[Tensor]], tuple[list[Tensor], list[ops.Operation]]]


def over_rows(
    function: RowFunction,
    inputs: Sequence[pfor.WrappedTensor],
    traced: Sequence[Tensor],
    length: int | Tensor,
) -> list[pfor.WrappedTensor]:
  """Returns the results of a `While` over the rows.

  Args:
    function: The work for one row.
    inputs: What it reads, stacked or not.
    traced: One row's results, whose shapes must be static if `length` can be 0.
    length: The number of rows.
  """

  def body(i: Tensor, *lists: Tensor) -> list[Tensor]:
    row = [x.t[i] if x.is_stacked else x.t for x in inputs]
    results, effects = function(row)
    with ops.control_dependencies(effects):
      following = i + 1
    return [following] + [
        list_ops.tensor_list_set_item(handle, i, t)
        for handle, t in zip(lists, results)
    ]

  lists = [
      list_ops.tensor_list_reserve(t.shape, length, t.dtype) for t in traced
  ]
  _, *lists = while_v2.while_loop(
      lambda *_: constant_op.constant(True),
      body,
      [constant_op.constant(0), *lists],
      maximum_iterations=length,  # XLA needs it for the gradient.
  )
  count = length if isinstance(length, int) else -1
  return [
      pfor.wrap(list_ops.tensor_list_stack(handle, t.dtype, count, t.shape))
      for handle, t in zip(lists, traced)
  ]
