# SPDX-License-Identifier: Apache-2.0
"""Keeps custom gradients in a body that has TensorFlow 1's control flow.

Such a body is converted by `pfor.PFor`, one op at a time and on demand. A
gradient that cannot be kept there is an error when it is taken.
"""

import types

from tensorflow.python.framework import ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import backward
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.conversion import converter
from tensorflow.python.ops.parallel_for.conversion import scope as scope_lib
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters import rules
from tensorflow.python.ops.parallel_for.converters.control_flow import (
  gradient_converters,
)

# pylint: disable=protected-access


@registry.extend("IdentityN")
def _custom_gradient(pfor_input: rules.Input) -> rules.Outputs | None:
  op, on_demand, inputs = pfor_input.op, pfor_input.pfor, pfor_input.inputs
  if not graphs.is_custom_gradient(op):
    return None

  def refused(reason: str) -> rules.Outputs:
    return gradient_converters.refused(
        op,
        inputs,
        f"the body has TensorFlow 1's control flow, and {reason}. Call"
        " tf.compat.v1.enable_control_flow_v2().",
    )

  def lookup(t: rules.Tensor) -> pfor.WrappedTensor:
    if ops.is_symbolic_tensor(t):
      return on_demand._convert_helper(t)
    return pfor.wrap(t, False)

  hidden = backward.hidden_inputs(op)
  if not all(_has_same_rows(t, op, on_demand) for t in hidden):
    return refused("it reads a value from outside its branch, loop or function")
  traced = backward.of(op)
  dense = []
  if isinstance(traced, backward.Backward):
    dense = traced.dense
    if not any(value.is_stacked for value in inputs):
      read = [*op.inputs, *hidden]
      if not traced.is_linear or any(lookup(t).is_stacked for t in read):
        return refused("it needs a copy of a shared value for each row")
      if op.graph is ops.get_default_graph() and all(
          lookup(t).t is t for t in read
      ):
        return [pfor.wrap(t, False) for t in op.outputs]
  # The function's results come first, and get no gradient of their own.
  results = next((i for i, t in enumerate(dense) if t is not None), len(dense))
  stand_in = types.SimpleNamespace(
      scope=scope_lib.Scope(
          True,
          on_demand.loop_var,
          rules.length(pfor_input),
          on_demand.all_indices,
      ),
      call=converter.call,
      lookup=lookup,
      is_used=lambda t: t.value_index < results,
  )
  return gradient_converters.convert(stand_in, op, inputs)


def _has_same_rows(
    t: rules.Tensor, op: ops.Operation, on_demand: pfor.PFor
) -> bool:
  """Whether `on_demand` can convert `t` for the rows that reach `op`."""
  return t.graph is op.graph and (
      not on_demand.op_is_inside_loop(t.op)
      or (
          t.op._id < op._id
          and t.op._get_control_flow_context() is op._get_control_flow_context()
      )
  )
