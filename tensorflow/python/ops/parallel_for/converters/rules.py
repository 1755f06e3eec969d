# SPDX-License-Identifier: Apache-2.0
"""Conversion rules that whole families of ops share.

All of them emit the original op with its original attributes, so none can be
dropped. They decline an op whose other inputs differ between rows.
"""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from tensorflow.core.framework import attr_value_pb2
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_util
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.conversion import row_loop
from tensorflow.python.ops.parallel_for.converters import rows

# pylint: disable=protected-access
Input: TypeAlias = pfor._PforInput
Outputs: TypeAlias = list[pfor.WrappedTensor]
Tensor: TypeAlias = tensor_lib.Tensor


def emit(pfor_input: Input, inputs: Sequence[Tensor]) -> list[Tensor]:
  """Returns the outputs of a copy of the op that reads `inputs`."""
  op = pfor_input.op
  attrs = graphs.copy_attrs(op)
  for i, (t, original) in enumerate(zip(inputs, op.inputs)):
    if t.dtype != original.dtype:  # Indices that were widened.
      attrs[op.op_def.input_arg[i].type_attr] = attr_value_pb2.AttrValue(
          type=t.dtype.as_datatype_enum
      )
  return pfor._create_op(
      op.type, inputs, [t.dtype for t in op.outputs], attrs
  ).outputs


def stacked(tensors: Iterable[Tensor]) -> Outputs:
  return [pfor.wrap(t, True) for t in tensors]


def invariant_inputs(pfor_input: Input, start: int) -> list[Tensor]:
  """Returns the inputs from `start` on, or declines if one is stacked."""
  return [
      pfor_input.unstacked_input(i) for i in range(start, pfor_input.num_inputs)
  ]


def length(pfor_input: Input) -> int | Tensor:
  """Returns the number of rows, as a Python int if it is static."""
  vector = pfor_input.pfor.loop_len_vector
  static = tensor_util.constant_value(vector)
  return vector[0] if static is None else int(static[0])


def require_rows(pfor_input: Input) -> None:
  """Has pfor skip the converted ops when the batch is empty."""
  if hasattr(pfor_input.pfor, "scope"):  # Not under v1 control flow.
    pfor_input.pfor.scope.require_rows()


def leading_axes(pfor_input: Input) -> Outputs:
  """For an op that treats extra leading axes of input 0 as a batch."""
  rest = invariant_inputs(pfor_input, 1)
  return stacked(emit(pfor_input, [pfor_input.stacked_input(0), *rest]))


def broadcasting(pfor_input: Input) -> Outputs:
  """For an op whose inputs broadcast against each other."""
  pfor_input.expanddim_inputs_for_broadcast()
  return stacked(emit(pfor_input, [t.t for t in pfor_input.inputs]))


def batch_axis(pfor_input: Input, count: int = 1) -> Outputs:
  """For an op that maps over axis 0 of its first `count` inputs."""
  rest = invariant_inputs(pfor_input, count)
  pfor_input.stack_inputs(range(count))
  batches = [pfor_input.stacked_input(i) for i in range(count)]
  outputs = emit(pfor_input, [*map(rows.merge, batches), *rest])
  return stacked(rows.split(t, batches[0]) for t in outputs)


def along_axes(pfor_input: Input) -> Outputs:
  """For an op that works along the axes of input 0 which input 1 names."""
  axes = pfor_input.unstacked_input(1)
  t = pfor_input.stacked_input(0)
  return stacked(emit(pfor_input, [t, rows.shift_axis(axes, t)]))


def by_row(pfor_input: Input) -> Outputs:
  """Loops over an op whose results have one shape in all rows."""
  if not all(t.shape.is_fully_defined() for t in pfor_input.outputs):
    require_rows(pfor_input)
  return loop(pfor_input)


def loop(pfor_input: Input) -> Outputs:
  """Like `by_row`, for a batch that is known to have rows."""
  return row_loop.over_rows(
      lambda row: (graphs.copy_op(pfor_input.op, row).outputs, []),
      pfor_input.inputs,
      pfor_input.outputs,
      length(pfor_input),
  )
