# SPDX-License-Identifier: Apache-2.0
"""pfor converters for random ops.

A stateless op runs its own kernel on each row, so that a row gets the very bits
that it gets alone, on any device.
"""

from tensorflow.python.framework import constant_op
from tensorflow.python.framework import dtypes
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import array_ops_stack
from tensorflow.python.ops import gen_random_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import draws
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.converters import philox
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters import rows
from tensorflow.python.ops.parallel_for.converters import rules
from tensorflow.python.ops.parallel_for.converters import sizes

# A generator moves its counter this far for each number that it draws.
_COUNTS_PER_NUMBER = 256
# For a row of more numbers, a loop is faster than `philox`.
_MAX_NUMBERS = 512
# The same for integers with limits for each row.
_MAX_LIMITED_NUMBERS = 1024
_FLOATS = (dtypes.float32, dtypes.float64)

registry.register(
    "StatelessRandomGetKeyCounter",
    "StatelessRandomGetKeyCounterAlg",
    "StatelessSampleDistortedBoundingBox",
    "StatelessShuffle",
)(rules.by_row)


@registry.register(
    "StatelessParameterizedTruncatedNormal",
    "StatelessRandomBinomial",
    "StatelessRandomGammaV2",
    "StatelessRandomGammaV3",
    "StatelessRandomNormal",
    "StatelessRandomPoisson",
    "StatelessRandomUniform",
    "StatelessRandomUniformFullInt",
    "StatelessRandomUniformInt",
    "StatelessTruncatedNormal",
    "StatelessTruncatedNormalV2",
)
def _draw_shape(pfor_input: rules.Input) -> rules.Outputs:
  pfor_input.unstacked_input(0)  # Declines a shape that differs between rows.
  return rules.by_row(pfor_input)


@registry.register("StatelessMultinomial")
def _multinomial(pfor_input: rules.Input) -> rules.Outputs:
  pfor_input.unstacked_input(1)  # The number of samples.
  return rules.by_row(pfor_input)


@registry.register(draws.DRAW)
def _read_and_skip(pfor_input: rules.Input) -> rules.Outputs:
  """Skips for all rows, and works out the state that each would have read."""
  handle, algorithm = map(pfor_input.unstacked_input, (0, 1))
  if not draws.only_draws(pfor_input.op):
    raise pfor.ConversionNotImplementedError("its algorithm is not Philox.")
  pfor_input.stack_inputs([2])
  counts = math_ops.cast(pfor_input.stacked_input(2), dtypes.int64)
  total = math_ops.cast(math_ops.reduce_sum(counts), dtypes.uint64)
  (state,) = rules.emit(pfor_input, [handle, algorithm, total])
  plan = getattr(pfor_input.pfor, "plan", None)
  if place := plan and plan.draws.get(pfor_input.op):
    # The earlier draws have skipped for all rows already.
    length = array_ops.size(counts, out_type=dtypes.int64)
    skipped = math_ops.range(length) * place.total - (length - 1) * place.before
  else:
    skipped = math_ops.cumsum(counts, exclusive=True)
  low, high, key = array_ops_stack.unstack(
      array_ops.bitcast(state, dtypes.uint64), 3
  )
  low, high = philox.advance(low, high, skipped * _COUNTS_PER_NUMBER)
  key = array_ops.broadcast_to(key, array_ops.shape(low))
  states = array_ops_stack.stack([low, high, key], 1)
  return rules.stacked([array_ops.bitcast(states, dtypes.int64)])


@registry.register(
    "StatelessRandomNormalV2",
    "StatelessRandomUniformFullIntV2",
    "StatelessRandomUniformIntV2",
    "StatelessRandomUniformV2",
)
def _draw_numbers(pfor_input: rules.Input) -> rules.Outputs:
  """Needs no loop for the common draws of a `tf.random.Generator`."""
  shape = math_ops.cast(pfor_input.unstacked_input(0), dtypes.int64)
  if not _suits_philox(pfor_input):
    return rules.by_row(pfor_input)
  pfor_input.stack_inputs([1, 2, *range(4, pfor_input.num_inputs)])
  keys, counters = map(pfor_input.stacked_input, (1, 2))
  dtype = pfor_input.output(0).dtype
  stream = keys, counters, math_ops.reduce_prod(shape), dtype
  if pfor_input.op_type == "StatelessRandomNormalV2":
    drawn = philox.normal(*stream)
  elif dtype.is_floating:
    drawn = philox.uniform(*stream)
  elif pfor_input.num_inputs == 4:
    drawn = math_ops.cast(philox.integers(*stream), dtype)
  else:
    limits = map(pfor_input.stacked_input, (4, 5))
    drawn = _between(philox.integers(*stream), *limits)
  return _with_row_shape(drawn, shape)


def _suits_philox(pfor_input: rules.Input) -> bool:
  op = pfor_input.op
  source = op.inputs[2].op
  while source.type in ("Bitcast", "StridedSlice"):
    source = source.inputs[0].op
  dtype, size = op.outputs[0].dtype, op.outputs[0].shape.num_elements()
  is_small = size is not None and size <= _MAX_NUMBERS
  return (
      source.type == draws.DRAW
      and draws.is_philox(op.inputs[3])
      and (dtype in _FLOATS or dtype.is_integer)
      and (is_small or not pfor_input.pfor.fallback_to_while_loop)
      and not graphs.under_xla()  # It makes other numbers of the same bits.
  )


@registry.extend("RandomUniformInt")
def _draw_with_limits(pfor_input: rules.Input) -> rules.Outputs | None:
  if not any(t.is_stacked for t in pfor_input.inputs[1:]):
    return None
  shape = pfor_input.unstacked_input(0)
  size = pfor_input.output(0).shape.num_elements()
  if size is None:
    size = math_ops.reduce_prod(math_ops.cast(shape, dtypes.int64))
  return sizes.batched_up_to(_MAX_LIMITED_NUMBERS, size, _folded, pfor_input)


def _folded(pfor_input: rules.Input) -> rules.Outputs:
  """Draws wide integers, and folds them into each row's own limits."""
  shape = math_ops.cast(pfor_input.unstacked_input(0), dtypes.int64)
  pfor_input.stack_inputs([1, 2])
  low, high = map(pfor_input.stacked_input, (1, 2))
  length = math_ops.cast(rows.dim(low, 0), dtypes.int64)
  drawn = gen_random_ops.random_uniform_int(
      [length, math_ops.reduce_prod(shape)],
      constant_op.constant(dtypes.int64.min, dtypes.int64),
      constant_op.constant(dtypes.int64.max, dtypes.int64),
      seed=pfor_input.get_attr("seed"),
      seed2=pfor_input.get_attr("seed2"),
  )
  drawn = _between(array_ops.bitcast(drawn, dtypes.uint64), low, high)
  return _with_row_shape(drawn, shape)


def _between(
    bits: rules.Tensor, low: rules.Tensor, high: rules.Tensor
) -> rules.Tensor:
  """Maps uint64 `[rows, count]` to each row's range from `low` up to `high`."""
  dtype = low.dtype
  valid = (low < high) | math_ops.equal(array_ops.size(bits), 0)
  low = rows.checked(low, valid, "Need minval < maxval in every row.")
  low, high = (
      array_ops.bitcast(math_ops.cast(t, dtypes.int64), dtypes.uint64)[:, None]
      for t in (low, high)
  )
  result = array_ops.bitcast(low + bits % (high - low), dtypes.int64)
  return math_ops.cast(result, dtype)


def _with_row_shape(t: rules.Tensor, shape: rules.Tensor) -> rules.Outputs:
  length = array_ops.shape(t, out_type=shape.dtype)[:1]
  shape = array_ops.concat([length, shape], 0)
  return rules.stacked([array_ops.reshape(t, shape)])
