# SPDX-License-Identifier: Apache-2.0
"""Emits a loop that calls a function on each row and stacks its results."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from tensorflow.python.framework import constant_op
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import list_ops
from tensorflow.python.ops import while_v2

Tensor: TypeAlias = tensor_lib.Tensor
# Takes one row of each block. Returns its results, and ops that must also run.
RowFunction = Callable[[list[Tensor]], tuple[list[Tensor], list[ops.Operation]]]


def over_rows(
    function: RowFunction,
    blocks: Sequence[Tensor],
    specs: Sequence[tensor_lib.TensorSpec],
    length: int | Tensor,
) -> list[Tensor]:
  """Returns the results of a `While` over the rows.

  Args:
    function: The work for one row.
    blocks: Tensors with `length` rows.
    specs: One row's results. They must be fully defined if `length` can be 0.
    length: The number of rows.
  """

  def body(i: Tensor, *lists: Tensor) -> list[Tensor]:
    results, effects = function([block[i] for block in blocks])
    with ops.control_dependencies(effects):
      following = i + 1
    return [following] + [
        list_ops.tensor_list_set_item(handle, i, t)
        for handle, t in zip(lists, results)
    ]

  lists = [
      list_ops.tensor_list_reserve(spec.shape, length, spec.dtype)
      for spec in specs
  ]
  _, *lists = while_v2.while_loop(
      lambda i, *_: i < length,
      body,
      [constant_op.constant(0), *lists],
      maximum_iterations=length,  # XLA needs it for the gradient.
  )
  count = length if isinstance(length, int) else -1
  return [
      list_ops.tensor_list_stack(handle, spec.dtype, count, spec.shape)
      for handle, spec in zip(lists, specs)
  ]
