# SPDX-License-Identifier: Apache-2.0
"""pfor converters for string ops."""

import functools

from tensorflow.python.ops import array_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters import rows
from tensorflow.python.ops.parallel_for.converters import rules
from tensorflow.python.ops.parallel_for.converters import sizes

# If a join copies more strings for a row, the kernel in a loop is faster.
_MAX_REPEATS = 512

registry.register(
    "AsString",
    "DecodeBase64",
    "EncodeBase64",
    "RegexFullMatch",
    "RegexReplace",
    "StaticRegexFullMatch",
    "StaticRegexReplace",
    "StringLength",
    "StringLower",
    "StringStrip",
    "StringToHashBucket",
    "StringToHashBucketFast",
    "StringToHashBucketStrong",
    "StringToNumber",
    "StringUpper",
    "UnicodeScript",
    "UnicodeTranscode",
)(rules.leading_axes)
registry.register("Fingerprint")(rules.batch_axis)
registry.register("ReduceJoin")(rules.along_axes)


@registry.register("StringFormat")
def _format(pfor_input: rules.Input) -> rules.Outputs:
  """Formats each row, but for `tf.print`, which shows the whole batch once."""
  readers = {op.type for op in pfor_input.output(0).consumers()}
  if readers == {"PrintV2"}:
    (text,) = rules.emit(pfor_input, [t.t for t in pfor_input.inputs])
    return [pfor.wrap(text, False)]
  return rules.by_row(pfor_input)


@registry.register("StringJoin")
def _join(pfor_input: rules.Input) -> rules.Outputs:
  """Joins inputs that are scalars or else all have one shape."""
  ranks = [t.shape.rank for t in pfor_input.op.inputs]
  wide = [i for i, rank in enumerate(ranks) if rank != 0]
  if len(wide) > 1 and None in ranks:
    raise pfor.ConversionNotImplementedError(
        "StringJoin has inputs that may or may not be scalars."
    )
  batched = functools.partial(_batched_join, wide)
  # A row's scalar and a shared vector are both copied to the batch's shape.
  repeats = any(
      (i in wide) != value.is_stacked
      for i, value in enumerate(pfor_input.inputs)
  )
  size = sizes.row_size(pfor_input, wide[0]) if wide and repeats else 0
  return sizes.batched_up_to(_MAX_REPEATS, size, batched, pfor_input)


def _batched_join(wide: list[int], pfor_input: rules.Input) -> rules.Outputs:
  """`wide` are the positions of the inputs that may not be scalars."""
  pfor_input.stack_inputs(wide)
  pfor_input.expanddim_inputs_for_broadcast()
  inputs = [t.t for t in pfor_input.inputs]
  for i, value in enumerate(pfor_input.inputs):
    if wide and i not in wide and value.is_stacked:
      shape = array_ops.shape(inputs[wide[0]])
      inputs[i] = array_ops.broadcast_to(inputs[i], shape)
  return rules.stacked(rules.emit(pfor_input, inputs))


@registry.register("Substr")
def _substr(pfor_input: rules.Input) -> rules.Outputs:
  """Broadcasts here, since the kernel does so only up to rank 2."""
  bounds = pfor_input.inputs[1:]
  if all(not t.is_stacked and t.t.shape.rank == 0 for t in bounds):
    return rules.leading_axes(pfor_input)
  text, pos = (t.shape for t in pfor_input.op.inputs[:2])
  small = all(s.rank is not None and s.rank <= 2 for s in (text, pos))
  if not (small or pos.rank == 0 or (pos.is_fully_defined() and pos == text)):
    raise pfor.ConversionNotImplementedError(
        "Substr may not be able to broadcast its inputs."
    )
  pos_shape, len_shape = (
      array_ops.shape(t.t)[int(t.is_stacked) :] for t in bounds
  )
  pfor_input.expanddim_inputs_for_broadcast()
  inputs = [t.t for t in pfor_input.inputs]
  shape = array_ops.shape(inputs[0])
  for t in inputs[1:]:
    shape = array_ops.broadcast_dynamic_shape(shape, array_ops.shape(t))
  if not all(t.shape.is_fully_defined() for t in pfor_input.op.inputs[1:]):
    same_rank = math_ops.equal(
        array_ops.size(pos_shape), array_ops.size(len_shape)
    )
    shape = rows.checked(
        shape,
        same_rank & math_ops.reduce_all(math_ops.equal(pos_shape, len_shape)),
        "Substr needs `pos` and `len` of one shape.",
    )
  inputs = [array_ops.broadcast_to(t, shape) for t in inputs]
  return rules.stacked(rules.emit(pfor_input, inputs))
