# SPDX-License-Identifier: Apache-2.0
"""Keeps ops that count axes from the end away from the axis of the rows.

`Softmax` refuses a scalar but takes a batch of scalars, and mixes them. Tracing
catches that where the rank is known. Elsewhere it is checked at run time.
"""

from collections.abc import Callable
from typing import Any

from tensorflow.python.framework import ops
from tensorflow.python.ops import array_ops
from tensorflow.python.ops.parallel_for.converters import rows

# The least rank of each of an op's first inputs.
_LEAST_RANKS: dict[str, tuple[int, ...]] = {
    op_type: least
    for least, op_types in {
        (1,): """FFT IFFT RFFT IRFFT Fingerprint HSVToRGB RGBToHSV LogSoftmax
            Softmax TopK TopKV2 NthElement MatrixDiag MatrixDiagV2
            MatrixDiagV3""",
        (2,): """FFT2D IFFT2D RFFT2D IRFFT2D BiasAdd Cholesky MatrixBandPart
            LogMatrixDeterminant MatrixDiagPart MatrixDiagPartV2
            MatrixDiagPartV3 MatrixInverse MatrixSetDiag MatrixSetDiagV2
            MatrixSetDiagV3 SelfAdjointEigV2 Eig Lu MatrixDeterminant
            MatrixSquareRoot Qr Svd""",
        (3,): """FFT3D IFFT3D RFFT3D IRFFT3D AdjustContrastv2 AdjustHue
            AdjustSaturation""",
        (1, 1): "Cross GatherNd",
        (2, 2): """BatchMatMul BatchMatMulV2 BatchMatMulV3 MatMul MatrixSolve
            MatrixTriangularSolve""",
    }.items()
    for op_type in op_types.split()
}
# The same, for ops where it depends on attributes.
_LEAST_RANK_OF: dict[str, Callable[[ops.Operation], int]] = {
    "Bitcast": lambda op: int(op.get_attr("type").size > op.get_attr("T").size),
    "Pack": lambda op: -op.get_attr("axis") - 1,
    "Squeeze": lambda op: -min(op.get_attr("squeeze_dims"), default=0),
    "Unpack": lambda op: -op.get_attr("axis"),
}


def guarded(op_type: str, converter: Callable[..., Any]) -> Callable[..., Any]:
  """Returns `converter`, preceded by the checks that `op_type` needs."""
  if op_type not in _LEAST_RANKS and op_type not in _LEAST_RANK_OF:
    return converter

  def convert(pfor_input: Any) -> Any:
    op = pfor_input.op
    least = _LEAST_RANKS.get(op_type) or (_LEAST_RANK_OF[op_type](op),)
    for i, rank in enumerate(least):
      wrapped = pfor_input.inputs[i]
      known = op.inputs[i].shape.rank
      if rank > 0 and (known is None or known < rank):
        t = rows.checked(
            wrapped.t,
            array_ops.rank(wrapped.t) >= rank + wrapped.is_stacked,
            f"{op_type} needs an input of rank {rank} or more.",
        )
        pfor_input.inputs[i] = wrapped._replace(t=t)
    return converter(pfor_input)

  return convert
