# SPDX-License-Identifier: Apache-2.0
"""pfor converters for reads of lookup tables.

These ops are marked stateful, so pfor calls their converters even when no
input is stacked.
"""

from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters import rows
from tensorflow.python.ops.parallel_for.converters import rules


@registry.register("LookupTableSizeV2")
def _read_once(pfor_input: rules.Input) -> rules.Outputs:
  outputs = rules.emit(pfor_input, rules.invariant_inputs(pfor_input, 0))
  return [pfor.wrap(t, False) for t in outputs]


@registry.register("LookupTableFindV2")
def _find(pfor_input: rules.Input) -> rules.Outputs:
  """Looks up the keys of all rows at once."""
  table = pfor_input.unstacked_input(0)
  default = pfor_input.unstacked_input(2)
  keys, is_stacked, _ = pfor_input.input(1)
  if not is_stacked:
    return _read_once(pfor_input)
  if keys.shape.rank == 1:
    return rules.stacked(rules.emit(pfor_input, [table, keys, default]))
  if not _is_one_value(default, pfor_input):
    raise pfor.ConversionNotImplementedError(
        "LookupTableFindV2 may have a default for each key."
    )
  # A DenseHashTable takes a list of keys, but no matrix of them.
  (values,) = rules.emit(pfor_input, [table, rows.merge(keys), default])
  return rules.stacked([rows.split(values, keys)])


def _is_one_value(default: rules.Tensor, pfor_input: rules.Input) -> bool:
  """Whether `default` lacks an axis of the result, so that keys share it."""
  rank, result_rank = default.shape.rank, pfor_input.output(0).shape.rank
  return rank == 0 or (None not in (rank, result_rank) and rank < result_rank)
