# SPDX-License-Identifier: Apache-2.0
"""Converts an op that has no batched form to one `MapRowsV1000` op."""

from collections.abc import Callable, Sequence
from typing import Any

from tensorflow.python.eager import backprop
from tensorflow.python.eager import context
from tensorflow.python.eager import record
from tensorflow.python.framework import device as device_lib
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import custom_gradient
from tensorflow.python.ops.parallel_for import policy as policy_lib
from tensorflow.python.ops.parallel_for import row_loop
from tensorflow.python.ops.parallel_for import scope
from tensorflow.python.ops.parallel_for.converters import rules


def runs_on_cpu(pfor_input: rules.Input) -> bool:
  """Whether the op is sure to get its CPU kernel, as `MapRowsV1000` needs."""
  if _policy(pfor_input).native_loops:
    return True
  if scope.under_xla():
    return False
  device = device_lib.DeviceSpec.from_string(pfor_input.op.device).device_type
  if device:
    return device.upper() == "CPU"
  visible = context.context().get_visible_devices()
  return all(d.device_type == "CPU" for d in visible)


def convert(pfor_input: rules.Input) -> rules.Outputs:
  """Runs a stateless op on each row. Its results must have one shape."""
  if not all(t.shape.is_fully_defined() for t in pfor_input.outputs):
    rules.require_rows(pfor_input)
  inputs = [t.t for t in pfor_input.inputs]
  limit = _policy(pfor_input).max_output_bytes

  def sample(inputs: Sequence[rules.Tensor]) -> list[rules.Tensor]:
    with record.stop_recording():
      return _loop(row_loop.native_loop, pfor_input, inputs, limit)

  if not _has_gradient(pfor_input.op):
    return rules.stacked(map(array_ops.stop_gradient, sample(inputs)))

  @custom_gradient.custom_gradient
  def differentiable(*inputs: rules.Tensor) -> Any:
    def gradient(*upstream: rules.Tensor) -> list[rules.Tensor | None]:
      # Running the op again gives the same results, in a loop with a gradient.
      floats = [t for t in inputs if t.dtype.is_floating]
      with backprop.GradientTape() as tape:
        tape.watch(floats)
        length = array_ops.shape(upstream[0])[0]
        outputs = _loop(row_loop.graph_loop, pfor_input, inputs, length)
      found = iter(tape.gradient(outputs, floats, list(upstream)))
      return [next(found) if t.dtype.is_floating else None for t in inputs]

    return sample(inputs), gradient

  return rules.stacked(differentiable(*inputs))


def _has_gradient(op: ops.Operation) -> bool:
  try:
    return ops.get_gradient_function(op) is not None
  except LookupError:
    return False


def _policy(pfor_input: rules.Input) -> policy_lib.Policy:
  return getattr(pfor_input.pfor, "policy", policy_lib.Policy())


def _loop(
    loop: Callable[..., list[rules.Tensor]],
    pfor_input: rules.Input,
    inputs: Sequence[rules.Tensor],
    *options: Any,
) -> list[rules.Tensor]:
  """Calls a loop of `row_loop` with the op, which reads `inputs`."""
  stacked = [i for i, t in enumerate(pfor_input.inputs) if t.is_stacked]

  def run(rows: list[rules.Tensor]) -> tuple[list[rules.Tensor], list[Any]]:
    row_of = dict(zip(stacked, rows))
    arguments = [row_of.get(i, t) for i, t in enumerate(inputs)]
    outputs = rules.emit(pfor_input, arguments)
    for output, original in zip(outputs, pfor_input.outputs):
      output.set_shape(original.shape)
    return outputs, []

  specs = [tensor_lib.TensorSpec(t.shape, t.dtype) for t in pfor_input.outputs]
  return loop(run, [inputs[i] for i in stacked], specs, *options)
