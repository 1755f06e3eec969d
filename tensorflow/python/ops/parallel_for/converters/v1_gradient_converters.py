# SPDX-License-Identifier: Apache-2.0
"""Keeps custom gradients in a body that has TensorFlow 1's control flow.

Such a body is converted by `pfor.PFor`, one op at a time and on demand.
"""

import types

from tensorflow.python.framework import ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import backward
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
  op, on_demand = pfor_input.op, pfor_input.pfor
  if not backward.is_custom(op):
    return None
  context = op._get_control_flow_context()
  if not all(
      t.graph is op.graph
      and t.op._id < op._id
      and t.op._get_control_flow_context() is context
      for t in backward.hidden_inputs(op)
  ):
    return None  # `on_demand` cannot tell which of its rows are meant.

  def lookup(t: rules.Tensor) -> pfor.WrappedTensor:
    if ops.is_symbolic_tensor(t):
      return on_demand._convert_helper(t)
    return pfor.wrap(t, False)

  scope = scope_lib.Scope(
      True, on_demand.loop_var, rules.length(pfor_input), on_demand.all_indices
  )
  traced = backward.of(op)
  # The function's results come first, and get no gradient of their own.
  dense = traced.dense if isinstance(traced, backward.Backward) else []
  results = next((i for i, t in enumerate(dense) if t is not None), len(dense))
  stand_in = types.SimpleNamespace(
      scope=scope,
      call=converter.call,
      lookup=lookup,
      is_used=lambda t: t.value_index < results,
  )
  return gradient_converters.convert(stand_in, op, pfor_input.inputs)
