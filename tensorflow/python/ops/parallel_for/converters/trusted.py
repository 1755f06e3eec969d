# SPDX-License-Identifier: Apache-2.0
"""The ops whose converters may be applied to code that did not ask for it.

A trusted converter gives each row what the row gets alone, fails if any row
would, or declines. The conformance table has cases for every op named here.
"""

from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops


def _names(text: str) -> frozenset[str]:
  return frozenset(text.split())


# Bit for bit the same on a batch as on one row, for every dtype.
EXACT = _names("""
    Assert Case If PartitionedCall StatefulPartitionedCall StatelessCase
    StatelessIf StatelessWhile While

    Bitcast BroadcastTo CheckNumerics ConcatV2 EnsureShape ExpandDims Fill
    Gather GatherNd GatherV2 Identity IdentityN MatrixBandPart MatrixDiagPartV3
    MatrixDiagV3 MatrixSetDiagV3 MirrorPad OneHot OnesLike Pack Pad PadV2 Rank
    Reshape ReverseV2 Roll Select SelectV2 Shape ShapeN Size Slice Snapshot
    Split SplitV Squeeze StopGradient StridedSlice Tile Transpose Unpack
    ZerosLike

    All Any BitwiseAnd BitwiseOr BitwiseXor Bucketize Complex Conj Equal Greater
    GreaterEqual Imag Invert IsFinite IsInf IsNan LeftShift Less LessEqual
    LogicalAnd LogicalNot LogicalOr LowerBound NextAfter NotEqual NthElement
    PopulationCount Real RightShift TopKV2 UpperBound

    AsString DecodeBase64 EncodeBase64 Fingerprint ReduceJoin RegexFullMatch
    RegexReplace StaticRegexFullMatch StaticRegexReplace StringFormat StringJoin
    StringLength StringLower StringStrip StringToHashBucket
    StringToHashBucketFast StringToHashBucketStrong StringToNumber StringUpper
    Substr UnicodeScript UnicodeTranscode

    DecodeCSV DecodeCompressed DecodePaddedRaw DecodeRaw LookupTableFindV2
    LookupTableSizeV2 ParseExampleV2 ParseSingleExample ParseTensor
    ParseTensorV1000 SerializeTensor SerializeTensorV1000

    CropAndResize DepthToSpace ExtractImagePatches ImageProjectiveTransformV3
    ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor
    ScaleAndTranslate SpaceToDepth

    StatelessMultinomial StatelessParameterizedTruncatedNormal
    StatelessRandomBinomial StatelessRandomGammaV3 StatelessRandomGetKeyCounter
    StatelessRandomNormalV2 StatelessRandomPoisson
    StatelessRandomUniformFullIntV2 StatelessRandomUniformIntV2
    StatelessRandomUniformV2 StatelessShuffle StatelessTruncatedNormalV2
""")
# IEEE 754 fixes their results for float32 and float64.
EXACT_FOR_REALS = _names("""
    Abs Add AddV2 BiasAdd Ceil Div Floor FloorDiv FloorMod Mod Mul Neg RealDiv
    Rint Square SquaredDifference Sub TruncateMod
""")
# For floats, vector and scalar code differ in rounding, in the order of a sum
# or in what they make of -0 and NaN.
EXACT_FOR_INTEGERS = _names("""
    AddN ArgMax ArgMin BatchMatMulV2 BatchMatMulV3 ClipByValue Cumprod Cumsum
    DenseBincount Einsum MatMul Max Maximum Mean Min Minimum Pow Prod Relu Relu6
    Round ScatterNd SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum
    Sign Sum TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub
    TruncateDiv UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd
    UnsortedSegmentSum
""")
INEXACT = _names("""
    Acos Acosh Angle ApproximateEqual Asin Asinh Atan Atan2 Atanh ComplexAbs Cos
    Cosh Digamma DivNoNan Elu Erf Erfc Erfinv Exp Expm1 Inv LeakyRelu Lgamma Log
    Log1p MulNoNan Ndtri Reciprocal Rsqrt Selu Sigmoid Sin Sinh Softplus
    Softsign Sqrt Tan Tanh Xdivy Xlog1py Xlogy

    Cross CumulativeLogsumexp EuclideanNorm FFT IFFT IRFFT LogSoftmax RFFT
    Softmax SparseSegmentMean SparseSegmentMeanWithNumSegments
    SparseSegmentSqrtN SparseSegmentSqrtNWithNumSegments SparseSegmentSum
    SparseSegmentSumWithNumSegments

    AdjustContrastv2 AdjustHue AdjustSaturation AvgPool Conv2D
    DepthwiseConv2dNative HSVToRGB MaxPool RGBToHSV
""")

OP_TYPES = EXACT | EXACT_FOR_REALS | EXACT_FOR_INTEGERS | INEXACT | {"Cast"}

_REALS = (dtypes.float32, dtypes.float64)


def is_trusted(op: ops.Operation, exact: bool = False) -> bool:
  """Whether converting `op` keeps the results and errors of each row.

  Of control flow and calls, this says nothing about the ops in their functions.
  Of a table lookup, it says nothing about whether the table may change.

  Args:
    op: An op in a function that was traced for one row.
    exact: Whether floats must keep every bit. Otherwise they may differ as they
      do when the function is rewritten for batches by hand.
  """
  if op.type not in OP_TYPES or _parses_variable_lengths(op):
    return False
  if not exact or op.type in EXACT:
    return True
  source, result = op.inputs[0].dtype, op.outputs[0].dtype
  if op.type == "Cast":
    return _is_exact_cast(source, result)
  if op.type in EXACT_FOR_REALS and source in _REALS:
    return True
  return op.type not in INEXACT and all(
      t.dtype.is_integer for t in (*op.inputs, *op.outputs)
  )


def _is_exact_cast(source: dtypes.DType, result: dtypes.DType) -> bool:
  """Floats that are out of an integer type's range have no fixed result."""
  if source.is_integer or source.is_bool:
    return result.is_integer or result.is_bool or result in _REALS
  return source in _REALS and (result.is_bool or result in _REALS)


def _parses_variable_lengths(op: ops.Operation) -> bool:
  """Whether the batched op would pad or join the values of its rows."""
  if op.type not in ("ParseExampleV2", "ParseSingleExample"):
    return False
  shapes = op.get_attr("dense_shapes")
  return len(op.outputs) > len(shapes) or any(
      dim.size < 0 for shape in shapes for dim in shape.dim
  )
