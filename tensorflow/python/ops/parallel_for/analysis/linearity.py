# SPDX-License-Identifier: Apache-2.0
"""Tells whether a traced function is linear in some of its inputs."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_util
from tensorflow.python.ops.parallel_for.analysis import side_effects

Tensor: TypeAlias = tensor_lib.Tensor

_IGNORE_VALUES = "OnesLike Rank Shape ShapeN Size ZerosLike".split()
# Linear in any one input while the others are fixed.
_PRODUCTS = "BatchMatMulV2 Einsum MatMul Mul MulNoNan".split()
# Linear in these inputs together while the others are fixed.
_TERMS = {
    op_type: terms
    for terms, op_types in [
        (slice(None), "Add AddN AddV2 Pack Sub"),
        (slice(-1), "ConcatV2"),
        (slice(1, None), "Select SelectV2"),
        (slice(1, 2), "RsqrtGrad SigmoidGrad SqrtGrad TanhGrad"),
        (slice(4, 5), "StridedSliceGrad"),
        (
            slice(1),
            """BroadcastTo Cast Conj Cumsum DivNoNan EnsureShape ExpandDims
            GatherV2 Identity Mean Neg Pad RealDiv Relu6Grad ReluGrad Reshape
            ReverseV2 Slice Squeeze StopGradient StridedSlice Sum Tile Transpose
            Unpack UnsortedSegmentSum""",
        ),
    ]
    for op_type in op_types.split()
}


def is_linear(
    operations: Iterable[ops.Operation],
    inputs: Sequence[Tensor],
    outputs: Sequence[Tensor],
) -> bool:
  """Whether `outputs` are sure to be linear in `inputs`.

  Args:
    operations: The function's ops, each after those that it reads.
    inputs: Some of its inputs. The others are fixed.
    outputs: Its results.
  """
  varying = {t.ref() for t in inputs}

  def is_term(t: Tensor) -> bool:
    return t.ref() in varying or _is_zero(t)

  for op in operations:
    if side_effects.runs_for_each_row(op):
      return False
    count = sum(t.ref() in varying for t in op.inputs)
    if not count or op.type in _IGNORE_VALUES:
      continue
    if op.type in _TERMS:
      terms = op.inputs[_TERMS[op.type]]
      holds = all(map(is_term, terms))
      holds &= count == sum(t.ref() in varying for t in terms)
    else:
      holds = op.type in _PRODUCTS and count == 1
    if not holds or op.outputs[0].dtype.is_integer:
      return False
    varying.update(t.ref() for t in op.outputs)
  return all(map(is_term, outputs))


def _is_zero(t: Tensor) -> bool:
  while t.op.type in ("Fill", "Identity"):
    t = t.op.inputs[-1]
  if t.op.type == "Const":
    return not tensor_util.constant_value(t).any()
  return t.op.type == "ZerosLike"
