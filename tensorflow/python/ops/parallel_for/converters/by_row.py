# SPDX-License-Identifier: Apache-2.0
"""Converts an op that has no batched form to a loop of its own."""

from typing import Any

from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops.parallel_for.conversion import row_loop
from tensorflow.python.ops.parallel_for.converters import rules


def convert(pfor_input: rules.Input) -> rules.Outputs:
  """Runs a stateless op on each row. Its results must have one shape."""
  if not all(t.shape.is_fully_defined() for t in pfor_input.outputs):
    rules.require_rows(pfor_input)
  inputs = [t.t for t in pfor_input.inputs]
  stacked = [i for i, t in enumerate(pfor_input.inputs) if t.is_stacked]

  def run(row: list[rules.Tensor]) -> tuple[list[rules.Tensor], list[Any]]:
    row_of = dict(zip(stacked, row))
    arguments = [row_of.get(i, t) for i, t in enumerate(inputs)]
    outputs = rules.emit(pfor_input, arguments)
    for output, original in zip(outputs, pfor_input.outputs):
      output.set_shape(original.shape)
    return outputs, []

  specs = [tensor_lib.TensorSpec(t.shape, t.dtype) for t in pfor_input.outputs]
  blocks = [inputs[i] for i in stacked]
  return rules.stacked(
      row_loop.over_rows(run, blocks, specs, rules.length(pfor_input))
  )
