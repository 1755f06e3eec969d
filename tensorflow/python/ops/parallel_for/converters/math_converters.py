# SPDX-License-Identifier: Apache-2.0
"""pfor converters for arithmetic, counting and sorted segments."""

from tensorflow.python.framework import constant_op
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import tensor_util
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters import rows
from tensorflow.python.ops.parallel_for.converters import rules
from tensorflow.python.ops.parallel_for.converters import sizes

# For a longer and narrower row of segments, the kernel in a loop is faster.
_MAX_IDS_PER_WIDTH = 2048
# The kernel has one thread, while a loop runs several rows at once.
_MAX_SEGMENTED_VALUES = 65536
# Larger matrices are multiplied faster one pair at a time.
_MAX_MATRIX_VALUES = 8192

registry.register("NextAfter")(rules.broadcasting)
registry.register("CumulativeLogsumexp", "EuclideanNorm")(rules.along_axes)
registry.register("NthElement", "PopulationCount")(rules.leading_axes)
registry.register("Lu", "MatrixDeterminant", "MatrixSquareRoot", "Qr")(
    rules.leading_axes
)


@registry.register("BatchMatMulV3")
def _batch_matmul(pfor_input: rules.Input) -> rules.Outputs:
  if not all(x.is_stacked for x in pfor_input.inputs):
    return rules.broadcasting(pfor_input)
  work = sizes.row_size(pfor_input, 0)
  return sizes.batched_up_to(
      _MAX_MATRIX_VALUES, work, rules.broadcasting, pfor_input
  )


@registry.register("Eig", "Svd")
def _decompose(pfor_input: rules.Input) -> rules.Outputs:
  """Vectors that are not asked for are stubs, which rows share."""
  values, *vectors = rules.leading_axes(pfor_input)
  flag = "compute_v" if pfor_input.op_type == "Eig" else "compute_uv"
  if not pfor_input.get_attr(flag):
    vectors = [
        pfor.wrap(array_ops.zeros([0], t.dtype), False)
        for t in pfor_input.outputs[1:]
    ]
  return [values, *vectors]


@registry.register(
    "SegmentMax", "SegmentMean", "SegmentMin", "SegmentProd", "SegmentSum"
)
def _segment(pfor_input: rules.Input) -> rules.Outputs:
  """Needs invariant ids, since the last one sets the length of the result."""
  pfor_input.unstacked_input(1)
  count, size = (sizes.row_size(pfor_input, i) for i in (1, 0))
  # Either limit, on the scale of the second.
  narrowness = count * count // (size + 1)
  narrowness *= _MAX_SEGMENTED_VALUES // _MAX_IDS_PER_WIDTH
  larger = max if isinstance(narrowness, int) else math_ops.maximum
  work = larger(narrowness, size)
  is_vector = pfor_input.stacked_input(0).shape.rank == 2
  batched = _side_by_side if is_vector else _end_to_end
  return sizes.batched_up_to(_MAX_SEGMENTED_VALUES, work, batched, pfor_input)


def _side_by_side(pfor_input: rules.Input) -> rules.Outputs:
  """Makes each row a column: the kernel is slow on one number at a time."""
  data = rows.move_axis(pfor_input.stacked_input(0), 1, 0)
  (output,) = rules.emit(pfor_input, [data, pfor_input.unstacked_input(1)])
  return rules.stacked([rows.move_axis(output, 1, 0)])


def _end_to_end(pfor_input: rules.Input) -> rules.Outputs:
  """Gives each row its own range of segments."""
  data = pfor_input.stacked_input(0)
  ids = math_ops.cast(pfor_input.unstacked_input(1), dtypes.int64)
  count = math_ops.cast(rows.dim(data, 0), dtypes.int64)
  length = math_ops.maximum(math_ops.reduce_max(ids), -1) + 1
  # The kernel still sees whether ids are negative or out of order.
  ids = ids + math_ops.range(count)[:, None] * length
  (output,) = rules.emit(pfor_input, [rows.merge(data), rows.merge(ids)])
  return rules.stacked([rows.unflatten(output, count, length)])


@registry.register("DenseBincount")
def _bincount(pfor_input: rules.Input) -> rules.Outputs:
  """Uses the op's form for matrices, which counts each of their rows."""
  size = _clamped_constant(pfor_input.op.inputs[1])
  if size is None:
    size = pfor_input.unstacked_input(1)
  rank = pfor_input.op.inputs[0].shape.rank
  if rank not in (1, 2):
    raise pfor.ConversionNotImplementedError(
        "DenseBincount needs an input known to be a vector or a matrix."
    )
  if pfor_input.op.inputs[2].shape.num_elements() == 0:
    pfor_input.stack_inputs([0])
    weights = array_ops.zeros([0], pfor_input.output(0).dtype)
  else:
    pfor_input.stack_inputs([0, 2])
    weights = pfor_input.stacked_input(2)
    weights = weights if rank == 1 else rows.merge(weights)
  values = pfor_input.stacked_input(0)
  if rank == 1:
    return rules.stacked(rules.emit(pfor_input, [values, size, weights]))
  (counts,) = rules.emit(pfor_input, [rows.merge(values), size, weights])
  return rules.stacked([rows.split(counts, values)])


def _clamped_constant(t: rules.Tensor) -> rules.Tensor | None:
  """Folds `minimum(a, maximum(b, x))` if `a <= b`.

  That is the size that `bincount` computes when `minlength == maxlength`.

  Args:
    t: A scalar in the loop body.

  Returns:
    `a`, or None if `t` is anything else.
  """
  if t.op.type != "Minimum" or t.op.inputs[1].op.type != "Maximum":
    return None
  high = tensor_util.constant_value(t.op.inputs[0])
  low = tensor_util.constant_value(t.op.inputs[1].op.inputs[0])
  if high is None or low is None or high > low:
    return None
  return constant_op.constant(high, t.dtype)
