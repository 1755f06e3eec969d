# SPDX-License-Identifier: Apache-2.0
"""The conformance table. Each argument has three rows: see `oracle.Case`."""

from collections.abc import Callable
import functools
import inspect
from typing import Any
import zlib

import numpy as np
import tensorflow as tf

from tensorflow.python.framework import test_util
from tensorflow.python.ops.parallel_for.converters.testing import oracle

Case = oracle.Case
Shared = oracle.Shared
raw = tf.raw_ops
_random = np.random.default_rng(0)


def floats(*shape: int, low: float = -2, high: float = 2) -> np.ndarray:
  return _random.uniform(low, high, (oracle.ROWS, *shape)).astype(np.float32)


def ints(*shape: int, low: int = 0, high: int = 3) -> np.ndarray:
  return _random.integers(low, high, (oracle.ROWS, *shape), np.int32)


def longs(*shape: int, low: int = 0, high: int = 3) -> np.ndarray:
  return ints(*shape, low=low, high=high).astype(np.int64)


def bools(*shape: int) -> np.ndarray:
  return floats(*shape) > 0


def complexes(*shape: int) -> np.ndarray:
  return floats(*shape) + 1j * floats(*shape)


def words(*shape: int) -> np.ndarray:
  choices = np.array([" Apple", "bÄnana ", "cherry,", "DATE", "a b"], object)
  return choices[ints(*shape, high=len(choices))]


def i64(value: Any) -> np.ndarray:
  return np.array(value, np.int64)


def call(op_type: str, **given: Any) -> Callable[..., Any]:
  """Returns the raw op as a function of the inputs that are not `given`."""
  op = getattr(raw, op_type)
  names = inspect.signature(op).parameters
  free = [name for name in names if name not in given]
  return lambda *args: op(**dict(zip(free, args)), **given)


def each(op_types: str, *args: Any, **given: Any) -> list[Case]:
  """Returns cases for raw ops. `given` holds attributes and constants."""
  flags = {
      flag: given.pop(flag)
      for flag in ("by_size", "fails", "loops", "ranked", "sized_by_data")
      if flag in given
  }
  calls = {op_type: call(op_type, **given) for op_type in op_types.split()}
  if flags:
    return [Case(op_type, fn, *args, **flags) for op_type, fn in calls.items()]
  # Ops that succeed can share their graphs, which saves time.
  return [Case(op_types, lambda *row: [f(*row) for f in calls.values()], *args)]


def by_row(*cases: Case) -> tuple[Case, ...]:
  for case in cases:
    case.by_row = True
  return cases


def _example(**features: list[int]) -> bytes:
  example = tf.train.Example()
  for name, values in features.items():
    example.features.feature[name].int64_list.value.extend(values)
  return example.SerializeToString()


def _parse(spec: Any, then: Callable[..., Any] = tf.identity) -> Any:
  return lambda s: then(tf.io.parse_single_example(s, {"v": spec})["v"])


def _serialized(rows: Any) -> list[bytes]:
  return [tf.io.serialize_tensor(row).numpy() for row in rows]


def _filled(table: Any, keys: Any, values: Any) -> Any:
  table.insert(keys, values)
  return table


def _positive(x: tf.Tensor) -> tf.Tensor:
  tf.debugging.assert_positive(x)
  return x


def _count_up(x: tf.Tensor, step: Callable[..., Any] = tf.identity) -> Any:
  return tf.while_loop(lambda y: y < 9, lambda y: [step(y) * 2], [x])


def _gather_from_list(x: tf.Tensor) -> tf.Tensor:
  return tf.TensorArray(x.dtype, 4).unstack(x).gather([3, 0, 1])


def _gradient(fn: Callable[..., Any]) -> Callable[..., Any]:
  def gradient(x: tf.Tensor, *args: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
      tape.watch(x)
      y = tf.square(fn(x, *args))
    return tf.convert_to_tensor(tape.gradient(y, x))

  return gradient


def _filter_gradient(shape: Any, **options: Any) -> Callable[..., Any]:
  kernel = tf.constant(floats(*shape)[0] / 4)
  gradient = _gradient(lambda w, x: tf.nn.conv2d(x, w, **options))
  return lambda x: gradient(kernel, tf.ensure_shape(x, [None, None, None, 3]))


RECORDS = [_example(v=[1, 2, 3], w=[7]), _example(v=[4]), _example(v=[5, 6])]
_PAIRS = [_example(v=[1, 2]), _example(), _example(v=[5, 6])]
# On the CPU, only oneDNN has the gradient of a dilated convolution.
_DILATION = 2 if test_util.IsMklEnabled() else 1
_SEEDS = ints(2, high=1000)
_IMAGES = floats(2, 4, 6, 3, low=0, high=1)
_STATIC_TABLE = tf.lookup.StaticHashTable(
    tf.lookup.KeyValueTensorInitializer([" Apple", "DATE"], i64([3, 4])), -1
)
_VOCABULARY = tf.lookup.StaticVocabularyTable(
    tf.lookup.KeyValueTensorInitializer([" Apple", "DATE"], i64([0, 1])), 5
)
_DENSE_TABLE = _filled(
    tf.lookup.experimental.DenseHashTable(tf.int64, tf.float32, 0.5, -1, -2),
    i64([1, 2]),
    [10.0, 20.0],
)
_VECTOR_TABLE = _filled(
    tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, [0.5, 1.5]),
    i64([1]),
    [[10.0, 20.0]],
)
_VARIABLE = tf.Variable(floats(4, 2))
_REDUCTIONS = "EuclideanNorm Max Mean Min Prod Sum"
_SCANS = "Cumprod Cumsum CumulativeLogsumexp"
_SCATTERS = """TensorScatterAdd TensorScatterMax TensorScatterMin
    TensorScatterSub TensorScatterUpdate"""
_SPARSE_SEGMENTS = """SparseSegmentMeanWithNumSegments
    SparseSegmentSqrtNWithNumSegments SparseSegmentSumWithNumSegments"""
_UNSORTED_SEGMENTS = """UnsortedSegmentMax UnsortedSegmentMin
    UnsortedSegmentProd UnsortedSegmentSum"""
_POOL = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 1, 1], "padding": "SAME"}
_CONVOLUTION = {"strides": [1, 2, 2, 1], "padding": "SAME"}

# fmt: off
_STATELESS_RANDOM = [
    *each("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg",
          _SEEDS),
    *each("StatelessRandomNormal StatelessRandomUniform"
          " StatelessTruncatedNormal", _SEEDS, shape=[5], dtype=tf.float64),
    *each("StatelessRandomUniformFullInt", _SEEDS, shape=[2]),
    *each("StatelessRandomUniformInt", _SEEDS, shape=[2], minval=0, maxval=99),
    *each("StatelessRandomGammaV2", _SEEDS, shape=[2], alpha=1.5),
    Case("StatelessRandomUniformV2", lambda s: tf.random.stateless_uniform(
        [2, 3], s), longs(2, high=99)),
    Case("StatelessRandomUniformV2", lambda s, n: tf.reduce_max(
        tf.random.stateless_uniform([n], s)), _SEEDS, Shared([1, 5, 2])),
    Case("StatelessRandomUniformIntV2", lambda s, top:
         tf.random.stateless_uniform([4], s, 0, top, tf.int32), _SEEDS,
         [9, 0, 99], fails=True),
    Case("StatelessRandomUniformIntV2", lambda x, s:
         tf.image.stateless_random_crop(x, [2, 3, 3], s), _IMAGES[:, 0],
         _SEEDS),
    Case("StatelessRandomUniformFullIntV2", tf.random.fold_in, _SEEDS, ints()),
    Case("StatelessRandomNormalV2", lambda s: tf.random.stateless_normal(
        [5], s, alg="philox"), _SEEDS),
    Case("StatelessTruncatedNormalV2", functools.partial(
        tf.random.stateless_truncated_normal, [5]), _SEEDS),
    Case("StatelessRandomGammaV3", functools.partial(
        tf.random.stateless_gamma, [4, 2]), _SEEDS, floats(2, low=0.5)),
    Case("StatelessRandomPoisson", functools.partial(
        tf.random.stateless_poisson, [4]), _SEEDS, floats(low=1, high=30)),
    Case("StatelessRandomBinomial", lambda s, p: tf.random.stateless_binomial(
        [4], s, 20.0, p), _SEEDS, floats(low=0, high=1)),
    Case("StatelessParameterizedTruncatedNormal", functools.partial(
        tf.random.stateless_parameterized_truncated_normal, [4]), _SEEDS,
         floats()),
    *each("StatelessMultinomial", floats(2, 4), _SEEDS, num_samples=5),
    Case("StatelessShuffle", tf.random.experimental.stateless_shuffle, words(5),
         _SEEDS),
    *each("StatelessSampleDistortedBoundingBox", _SEEDS, image_size=[9, 9, 3],
          bounding_boxes=[[[0.0, 0.0, 1.0, 1.0]]], min_object_covered=0.1),
]
CASES = [
    # Element-wise maths, comparisons and casts.
    *each("""Abs Asinh Atan Ceil Cos Cosh Elu Erf Erfc Exp Expm1 Floor Inv
        IsFinite IsInf IsNan Neg Reciprocal Relu Relu6 Rint Round Selu Sigmoid
        Sign Sin Sinh Softplus Softsign Square Tan Tanh""", floats(2, 3)),
    *each("""Acos Asin Atanh Digamma Erfinv Lgamma Log Log1p Ndtri Rsqrt
        Sqrt""", floats(3, low=0.1, high=0.9)),
    *each("Acosh", floats(3, low=1)),
    *each("LeakyRelu", floats(3), alpha=0.4),
    *each("Angle ComplexAbs Conj Imag Real", complexes(3)),
    *each("Invert PopulationCount", ints(3, high=99)),
    *each("LogicalNot", bools(3)),
    *each("""Add AddV2 Atan2 Complex Div DivNoNan FloorDiv FloorMod Greater
        GreaterEqual Less LessEqual Maximum Minimum Mod Mul MulNoNan NextAfter
        Pow RealDiv SquaredDifference Sub TruncateMod Xdivy Xlog1py Xlogy""",
        floats(3, low=0.1), floats(2, 1, low=0.1)),
    *each("""BitwiseAnd BitwiseOr BitwiseXor Equal LeftShift NotEqual RightShift
        TruncateDiv""", longs(2, 3), longs(low=1)),
    *each("AddV2 Less", floats(2, 1, 2, 1, 2), floats(2, 1, 2, 1),
          ranked=True),
    *each("LogicalAnd LogicalOr", bools(), bools(3)),
    *each("FloorDiv FloorMod", [1, 2, 3], [1, 0, 1], fails=True),
    *each("AddV2", floats(2), floats(3), fails=True),
    *each("Equal NotEqual", ints(2), ints(3), incompatible_shape_error=False),
    *each("Equal", words(2), words(), incompatible_shape_error=False),
    *each("ApproximateEqual", floats(3), floats(3), tolerance=1.5),
    Case("AddN", lambda x, y: tf.add_n([x, y, x]), floats(2), floats(2)),
    *each("Cast", floats(3, high=99), DstT=tf.int64),
    *each("Cast", ints(3, high=255), DstT=tf.float32),
    *each("Cast", floats(9), DstT=tf.half, Truncate=True),
    *each("Bitcast", floats(), type=tf.uint8),
    *each("Bitcast", ints(2), type=tf.int64),
    *each("Bitcast", ints(), type=tf.int64, fails=True),
    *each("Bucketize", floats(3), boundaries=[-1, 0, 1]),
    *each("ClipByValue", floats(3), clip_value_min=-1.0, clip_value_max=1.0),
    *each("ClipByValue", floats(3), Shared(floats(3, high=0)),
          Shared(floats(3, low=0))),
    *each("CheckNumerics", floats(2), message="m"),
    *each("CheckNumerics", [1.0, np.nan, 2.0], message="m", fails=True),
    *each("Select", bools(), floats(2, 3), floats(2, 3)),
    *each("Select", bools(3), floats(3, 3), floats(3, 3)),
    *each("SelectV2", bools(3), floats(), floats(2, 1)),
    *each("BiasAdd", floats(2, 3), floats(3)),
    *each("BiasAdd", floats(2, 3, 3), floats(3), data_format="NCHW"),
    *each("BiasAdd", floats(2, 3), floats(1), fails=True),
    *each("BiasAddGrad", floats(2, 3, 4), data_format="NCHW"),

    # Shapes.
    *each("""Identity OnesLike Rank Shape Size Snapshot StopGradient
        ZerosLike""", floats(2, 3)),
    *each("Shape Size", words(2, 0), out_type=tf.int64),
    Case("ShapeN", lambda x, y: tf.shape_n([x, y]), floats(2), floats(1, 3)),
    Case("IdentityN", lambda x, y: tf.identity_n([x, y]), floats(2), ints()),
    *each("Reshape", floats(2, 3), shape=i64([-1, 2])),
    *each("Reshape", floats(2, 3), Shared([[3, 2], [3, -1], [-1, 2]])),
    *each("Reshape", floats(2, 3), shape=[-1, 9], fails=True),
    *each("EnsureShape", floats(2, 3), shape=[None, 3]),
    *each("EnsureShape", floats(3), shape=[3, 3], fails=True),
    *each("ExpandDims", floats(2, 3), axis=i64(-3)),
    *each("ExpandDims", floats(1), Shared([0, 1, -1])),
    *each("ExpandDims", floats(2), axis=-3, fails=True),
    *each("Squeeze", floats(1, 2, 1)),
    *each("Squeeze", floats(2)),
    *each("Squeeze", floats(1, 2, 1), axis=[-1]),
    *each("Squeeze", floats(1), axis=[-2], fails=True),
    *each("BroadcastTo", floats(3), shape=i64([2, 3])),
    *each("BroadcastTo", floats(1, 2, 1, 2, 1), shape=[2] * 5, ranked=True),
    *each("Fill", words(), dims=i64([2, 3])),
    *each("Tile", floats(2, 1), multiples=i64([2, 3])),
    *each("Transpose", floats(2, 3, 4), perm=i64([-1, 0, 1])),
    *each("Transpose", floats(2, 2), Shared([[-1, 0], [0, 1], [1, -2]])),
    *each("Transpose", floats(3, 3), Shared([[-3, 1]] * 3), fails=True),
    *each("ReverseV2", floats(2, 3), axis=i64([-1, 0])),
    *each("ReverseV2", floats(2), Shared([[-2]] * 3), fails=True),
    *each("Roll", floats(3, 4), longs(low=-5, high=5), axis=-1),
    *each("Roll", floats(3, 4), ints(3, high=9), axis=i64([-2, 1, 0])),
    *each("Roll", floats(3), ints(low=1), Shared([-2] * 3), fails=True),
    *each("Roll", floats(3), ints(low=1), Shared([1] * 3), fails=True),
    Case("Pack", lambda x, y: tf.stack([x, y], -2), floats(3), floats(3)),
    Case("Pack", lambda x: raw.Pack(values=[x], axis=-2), ints(), fails=True),
    *each("Unpack", floats(2, 3), num=3, axis=-1),
    *each("Unpack", floats(2), num=3, axis=-2, fails=True),
    Case("ConcatV2", lambda x, y: tf.concat([x, y], i64(-2)), floats(2, 3),
         floats(1, 3)),
    Case("ConcatV2", lambda x, a: tf.concat([x, x], a), floats(2),
         Shared([0, -1, 0])),
    Case("ConcatV2", lambda x: tf.concat([x, x], -2), floats(2), fails=True),
    *each("Split", floats(2, 4), axis=-1, num_split=2),
    *each("Split", floats(3), axis=-2, num_split=3, fails=True),
    *each("SplitV", floats(4, 2), Shared([[1, -1]] * 3), axis=-2, num_split=2),

    # Slicing, gathers, scatters and padding.
    *each("Slice", floats(3, 4), begin=i64([1, 0]), size=i64([-1, 2])),
    *each("Slice", floats(4, 5, 2), longs(3) * [1, 1, 0], size=i64([2, 3, 2])),
    Case("Slice", lambda x, i: tf.slice(x, [1, i], [-1, 2]), floats(3, 4),
         ints()),
    Case("Slice", lambda x, i: tf.reduce_sum(tf.slice(x, [i], [-1])), floats(4),
         Shared([0, 3, 1])),
    *each("Slice", floats(4), [[0], [3], [1]], size=[2], fails=True),
    *each("Slice", floats(4), [[0], [1], [0]], size=[4], fails=True),
    *each("Slice", floats(4), [[0], [-1], [1]], size=[0], fails=True),
    Case("StridedSlice", lambda x: x[::-1, None, ..., 1], floats(2, 3, 4)),
    Case("StridedSlice", lambda x: x[3], floats(3), fails=True),
    Case("StridedSlice", lambda x, i, j: x[i, ..., j], floats(3, 2, 4),
         ints(low=-3), [3, -4, 0]),
    Case("StridedSlice", lambda x, i: x[0, i], floats(2, 3), [0, 3, 1],
         fails=True),
    Case("StridedSlice", lambda x, i: x[:, i], words(2, 3), longs()),
    Case("StridedSlice", lambda x, i: x[i], floats(3), [0, 3, 1], fails=True),
    Case("StridedSlice", lambda x, i: x[i], floats(3), [0, -4, 1], fails=True),
    Case("StridedSlice", lambda x, i: x[i:i + 2], floats(4), Shared([0, 2, 1])),
    *each("Gather", floats(3, 2), longs(2)),
    *each("GatherV2", words(3), ints(), axis=0),
    *each("GatherV2", floats(2, 3, 4), longs(2, 1), axis=i64(-2)),
    *each("GatherV2", floats(3, 3), ints(3), Shared([-1, 0, 1])),
    *each("GatherV2", floats(2, 4, 3), ints(2, 5), axis=2, batch_dims=1),
    *each("GatherV2", floats(2, 3), ints(2, 4), axis=-1, batch_dims=-1),
    *each("GatherV2", floats(3), [0, 3, 1], axis=0, fails=True),
    *each("GatherV2", floats(3), [0, -1, 1], axis=0, fails=True),
    *each("GatherV2", floats(3), ints(), Shared([-2] * 3), fails=True),
    Case("ResourceGather", lambda i: tf.gather(_VARIABLE, i), longs(2)),
    *each("ResourceGather", ints(3, 2), resource=_VARIABLE.handle,
          dtype=tf.float32, batch_dims=1),
    *each("GatherNd", floats(3, 3, 2), longs(4, 2)),
    *each("GatherNd", words(3, 3), ints(2)),
    *each("GatherNd", floats(3), [[0], [3], [1]], fails=True),
    *each("GatherNd", floats(3), [[0], [3], [1]], bad_indices_policy="IGNORE"),
    *each("ScatterNd", longs(4, 1), floats(4, 2), shape=i64([3, 2])),
    *each("ScatterNd", [[[0]], [[3]], [[1]]], floats(1), shape=[3], fails=True),
    *each(_SCATTERS, floats(3, 2), longs(1, 1), floats(1, 2)),
    *each("TensorScatterUpdate", floats(3), [[[0]], [[3]], [[1]]], floats(1),
          fails=True),
    *each("TensorScatterUpdate", floats(3), [[[0]], [[3]], [[1]]], floats(1),
          bad_indices_policy="IGNORE"),
    *each("Pad", floats(2, 3), paddings=i64([[1, 0], [2, 1]])),
    *each("Pad", floats(2), Shared([[[1, 0]], [[0, 1]], [[1, 0]]])),
    *each("Pad", floats(2, 1, 2, 1, 2, 1), paddings=[[1, 0], [0, 1]] * 3,
          ranked=True),
    *each("MirrorPad", floats(2, 2, 2, 2, 2), paddings=[[1, 0]] * 5,
          mode="REFLECT"),
    *each("PadV2", words(2), Shared(words()), paddings=[[1, 2]]),
    *each("MirrorPad", floats(3, 2), paddings=i64([[2, 1], [0, 1]]),
          mode="REFLECT"),
    *each("MirrorPad", floats(2), paddings=[[3, 0]], mode="SYMMETRIC",
          fails=True),
    *each("MirrorPadGrad", floats(5), paddings=[[1, 1]], mode="SYMMETRIC"),
    *each("OneHot", longs(2, 4, low=-1, high=4), depth=3, on_value=2.0,
          off_value=-1.0, axis=1),
    *each("OneHot", ints(), Shared(ints()), depth=3, off_value=7),
    *each("MatrixBandPart", floats(3, 3), num_lower=0, num_upper=1),
    *each("MatrixDiagV3", floats(2, 3), k=[0, 1], num_rows=-1, num_cols=-1,
          padding_value=7.0, align="LEFT_RIGHT"),
    *each("MatrixDiagPartV3", floats(3, 3), k=[0, 1], padding_value=7.0,
          align="LEFT_RIGHT"),
    *each("MatrixSetDiagV3", floats(3, 3), floats(2), k=-1),
    *each("Diag", floats(2, 3), by_size=True),
    *each("DiagPart", floats(2, 3, 2, 3)),
    *each("DiagPart", floats(2, 3), fails=True),
    Case("TensorListGather", _gather_from_list, floats(4, 2)),

    # Reductions, scans, searches and segments.
    *each(_REDUCTIONS, floats(2, 3, 4), axis=i64([-1, 0]), keep_dims=True),
    *each("Mean Sum", ints(2, 2, high=99), Shared([-2, 1, 0])),
    *each("Max Sum", floats(0), axis=0),
    *each("EuclideanNorm Sum", floats(3), Shared([-2] * 3), fails=True),
    *each("All Any", bools(2, 3), axis=-2),
    *each("ArgMax ArgMin", ints(4, 2), dimension=i64(-2), output_type=tf.int32),
    *each("ArgMax", floats(3), Shared([-2] * 3), fails=True),
    *each(_SCANS, floats(3, 2), axis=-2, exclusive=True, reverse=True),
    *each("Cumsum", floats(3), axis=-2, fails=True),
    *each("LogSoftmax Softmax", floats(2, 3)),
    *each("LogSoftmax", floats(), fails=True),
    *each("TopKV2", ints(2, 5), k=2, index_type=tf.int64),
    *each("TopKV2", floats(4), Shared([2, 2, 2])),
    *each("TopKV2", floats(), k=1, fails=True),
    *each("NthElement", floats(2, 4), n=1, reverse=True),
    *each("LowerBound UpperBound", np.sort(ints(2, 5)), ints(2, 3),
          out_type=tf.int64),
    *each("DenseBincount", longs(5, high=6), size=i64(4), weights=[],
          binary_output=True),
    *each("DenseBincount", ints(2, 5), floats(2, 5), size=4),
    *each("DenseBincount", [[0], [-1], [1]], size=2, weights=[], fails=True),
    Case("DenseBincount", functools.partial(
        tf.math.bincount, minlength=4, maxlength=4), ints(5, high=6)),
    *each("SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum",
          floats(4, 2), Shared([[0, 0, 2, 2], [0, 1, 1, 2], [2, 2, 2, 2]])),
    *each(_UNSORTED_SEGMENTS, floats(4, 2), longs(4, low=-1), num_segments=3),
    *each("UnsortedSegmentSum", ints(2), ints(), num_segments=i64(3)),
    *each(_UNSORTED_SEGMENTS, floats(2), [[0, 2], [0, 1], [0, 1]],
          num_segments=2, fails=True),
    *each("SparseSegmentMean SparseSegmentSqrtN SparseSegmentSum", floats(3, 2),
          longs(4), segment_ids=[0, 0, 2, 2]),
    *each(_SPARSE_SEGMENTS, floats(3, 2), ints(4), np.sort(longs(4)),
          num_segments=4),
    *each("SparseSegmentSum", floats(2), [[0], [2], [1]], segment_ids=[0],
          fails=True),
    *each("SparseSegmentSum", floats(2), [[0], [-1], [1]], segment_ids=[0],
          fails=True),
    *each("SparseSegmentSumWithNumSegments", floats(2), [[0], [2], [1]],
          indices=[0], num_segments=2, fails=True),
    *each("SparseSegmentSumGrad", floats(4, 2), indices=[0, 2],
          segment_ids=[0, 1], output_dim0=3),

    # Products and transforms.
    *each("MatMul", floats(2, 3), floats(3, 4)),
    *each("MatMul", ints(3, 2), ints(4, 3), transpose_a=True, transpose_b=True),
    *each("BatchMatMul", floats(3, 2), floats(3, 4), adj_x=True),
    *each("BatchMatMulV2", complexes(2, 3), complexes(2, 4, 3), adj_y=True),
    *each("BatchMatMulV2", floats(3), floats(3, 2), fails=True),
    *each("BatchMatMulV3", ints(2, 2, 3), ints(3, 1), Tout=tf.int32),
    Case("Einsum", functools.partial(tf.einsum, "...ab,bc->...ca"),
         floats(2, 2, 3), floats(3, 4)),
    *each("Lu MatrixDeterminant MatrixSquareRoot",
          floats(2, 2, low=0, high=1) + np.float32(3 * np.eye(2))),
    *each("Qr Svd", floats(2, 3, 2), full_matrices=True),
    *each("Qr", floats(3), fails=True),
    Case("Svd", lambda x: tf.linalg.svd(x, compute_uv=False), floats(3, 2)),
    Case("Eig", tf.linalg.eigvals, floats(2, 2)),
    *each("Cross", floats(3), floats(3)),
    *each("FFT IFFT", complexes(2, 4)),
    *each("RFFT", floats(2, 6), fft_length=[4]),
    *each("IRFFT", complexes(3), fft_length=[4]),

    # Images.
    *each("ResizeBicubic ResizeBilinear ResizeNearestNeighbor", _IMAGES,
          size=[3, 7], half_pixel_centers=True),
    *each("ResizeArea ResizeBilinear", ints(1, 4, 4, 1), size=[2, 3],
          align_corners=True),
    *each("ResizeBilinear", floats(4, 4, 3), size=[2, 2], fails=True),
    *each("ScaleAndTranslate", _IMAGES, Shared(floats(2, low=0.5)), size=[3, 3],
          translation=[0.5, 0.0], kernel_type="gaussian", antialias=False),
    *[Case(op_type, _gradient(functools.partial(
          tf.image.resize, size=[3, 3], method=method)), _IMAGES)
      for op_type, method in [("ResizeBicubicGrad", "bicubic"),
                              ("ResizeBilinearGrad", "bilinear"),
                              ("ResizeNearestNeighborGrad", "nearest"),
                              ("ScaleAndTranslateGrad", "lanczos3")]],
    *each("CropAndResize", _IMAGES, floats(3, 4, low=0), ints(3, high=2),
          crop_size=[2, 3], method="nearest", extrapolation_value=7),
    *each("CropAndResize", _IMAGES, floats(1, 4), [[0], [2], [1]],
          crop_size=[2, 2], fails=True),
    *each("ImageProjectiveTransformV2", _IMAGES, floats(2, 8),
          output_shape=[3, 3], interpolation="NEAREST"),
    *each("ImageProjectiveTransformV3", _IMAGES, floats(1, 8), fill_value=7.0,
          output_shape=[3, 3], interpolation="BILINEAR"),
    *each("ExtractImagePatches", _IMAGES, ksizes=[1, 2, 2, 1],
          strides=[1, 1, 2, 1], rates=[1, 2, 1, 1], padding="SAME"),
    *each("HSVToRGB RGBToHSV", _IMAGES),
    *each("RGBToHSV", floats(), fails=True),
    *each("AdjustContrastv2 AdjustHue AdjustSaturation", _IMAGES[:, 0],
          floats(low=-0.5, high=1)),
    *each("AdjustContrastv2 AdjustHue AdjustSaturation", ints(2, 3, 2, 3,
          low=-1).astype(np.float32), floats(low=0, high=1)),
    *each("AdjustContrastv2", floats(2, 3), contrast_factor=2.0, fails=True),
    *each("SpaceToDepth", _IMAGES, block_size=2),
    *each("DepthToSpace", floats(2, 1, 2, 4), block_size=2),
    *each("SpaceToBatchND", _IMAGES, block_shape=[2], paddings=[[1, 1]]),
    *each("BatchToSpaceND", floats(4, 2, 3), block_shape=[2], crops=[[0, 1]]),
    *each("AvgPoolGrad", floats(2, 2, 6, 3), orig_input_shape=[2, 4, 6, 3],
          **_POOL),
    Case("FusedBatchNormV3", lambda x: raw.FusedBatchNormV3(
        x=x, scale=[2.0], offset=[1.0], mean=[0.5], variance=[3.0],
        is_training=False).y, floats(2, 2, 2, 1)),
    *each("AvgPool MaxPool", _IMAGES, **_POOL),
    *each("Conv2D", _IMAGES, Shared(floats(2, 2, 3, 2)), **_CONVOLUTION),
    *each("DepthwiseConv2dNative", _IMAGES, filter=floats(2, 3, 2),
          **_CONVOLUTION),
    *each("Conv2DBackpropFilter", floats(2, 3, 3, 1), input=_IMAGES[0],
          filter_sizes=[3, 2, 3, 1], strides=[1, 2, 2, 1], padding="EXPLICIT",
          explicit_paddings=[0, 0, 1, 2, 0, 1, 0, 0]),
    # Small enough to convert without a loop, also where oneDNN is off.
    *[Case("Conv2DBackpropFilter", _filter_gradient(shape, **options), _IMAGES,
           by_size=True)
      for shape, options in [
          ((3, 2, 3, 7), {"strides": 2, "padding": "SAME"}),
          ((2, 2, 3, 1), {"strides": 1, "padding": "VALID",
                          "dilations": _DILATION}),
          ((1, 2, 3, 2), {"strides": [1, 2],
                          "padding": [[0, 0], [2, 0], [0, 1], [0, 0]]})]],

    # Strings and tables.
    *each("StringStrip", words(2)),
    *each("StringLower StringUpper", words(2), encoding="utf-8"),
    *each("StringLength", words(), unit="UTF8_CHAR"),
    *each("StringToHashBucketFast StringToHashBucket", words(2),
          num_buckets=97),
    *each("StringToHashBucketStrong", words(2), num_buckets=97, key=[1, 2]),
    *each("Fingerprint", words(2, 2), method="farmhash64"),
    *each("AsString", floats(2), precision=2, width=9, fill="0"),
    *each("StringToNumber", ["1", "-20", "3"], out_type=tf.int64),
    *each("StringToNumber", ["1", "x", "3"], fails=True),
    *each("EncodeBase64", words(2), pad=True),
    *each("DecodeBase64", ["YQ", "YWI=", ""]),
    *each("DecodeBase64", ["YQ", "!", ""], fails=True),
    *each("RegexFullMatch", words(2), Shared([".*e", "D.*", ".*"])),
    *each("StaticRegexFullMatch", words(2), pattern=".*a.*"),
    *each("RegexReplace", words(2), Shared(["a", "r", "."]), rewrite="_",
          replace_global=False),
    *each("StaticRegexReplace", words(2), pattern="[a-p]", rewrite="_",
          replace_global=False),
    *each("UnicodeScript", ints(2, high=9999)),
    *each("UnicodeTranscode", words(2), input_encoding="UTF-8",
          output_encoding="UTF-16-BE"),
    *each("Substr", words(2), pos=-3, len=2, unit="UTF8_CHAR"),
    *each("Substr", words(2, 3), longs(), longs()),
    *each("Substr", words(2, 3), ints(3), ints(3)),
    *each("Substr", words(), ints(2), ints(2)),
    *each("Substr", words(), [0, 99, 0], len=1, fails=True),
    *each("Substr", words(2), ints(2), ints(1), fails=True),
    Case("StringJoin", lambda *s: tf.strings.join(s, "-"), words(3), words(),
         words(3)),
    Case("StringJoin", lambda *s: tf.strings.join(s), words(), words()),
    Case("StringJoin", lambda *s: tf.strings.join(s), words(2), words(1),
         fails=True),
    *each("ReduceJoin", words(2, 3), reduction_indices=[-1, 0], separator="-"),
    *each("ReduceJoin", words(2, 3), reduction_indices=-2, keep_dims=True),
    *each("ReduceJoin", words(2), Shared([-2] * 3), fails=True),
    Case("StringFormat", lambda *x: tf.strings.format("{}: {}", x, summarize=1),
         words(), floats(2, 3), by_row=True),
    Case("LookupTableFindV2", _STATIC_TABLE.lookup, words()),
    Case("LookupTableFindV2", _VOCABULARY.lookup, words(2, 3)),
    Case("LookupTableFindV2", _DENSE_TABLE.lookup, longs(4)),
    Case("LookupTableFindV2", _VECTOR_TABLE.lookup, longs()),
    Case("LookupTableSizeV2", lambda x: x + _STATIC_TABLE.size(), longs()),

    # Parsing.
    Case("DecodeCSV", lambda s: tf.io.decode_csv(
        s, [0, "-"], ";", False, na_value="?", select_cols=[0, 2]),
         ['?;b;"c', "1;b;?", ";;x"]),
    Case("DecodeCSV", lambda s, d: tf.io.decode_csv(s, [0, d]),
         [",", "1,2", ","], Shared(ints(1, high=99))),
    Case("DecodeCSV", lambda s: tf.io.decode_csv(s, [0]), ["1", "1,2", "3"],
         fails=True),
    *each("DecodeRaw", ["abcd", "efgh", "ijkl"], out_type=tf.int16,
          little_endian=False, sized_by_data=True),
    *each("DecodeRaw", ["abc", "def", "ghi"], out_type=tf.int16, fails=True),
    *each("DecodeRaw", ["a", "", "b"], out_type=tf.uint8, fails=True,
          sized_by_data=True),
    Case("DecodeRaw", lambda s: tf.reshape(tf.io.decode_raw(s, tf.uint8)[1:],
                                           [2, 1]), ["abc", "def", "ghi"]),
    *each("DecodePaddedRaw", words(2), fixed_length=6, out_type=tf.int16,
          little_endian=False),
    *each("DecodeCompressed", [zlib.compress(b"a" * n) for n in range(3)],
          compression_type="ZLIB"),
    *each("ParseTensor", _serialized(floats(2, 3)), out_type=tf.float32,
          sized_by_data=True),
    Case("ParseTensor", lambda s: tf.ensure_shape(
        tf.io.parse_tensor(s, tf.string), [2]), _serialized(words(2))),
    *each("ParseTensor", _serialized([1, 2.0, 3]), out_type=tf.int32,
          fails=True, sized_by_data=True),
    Case("ParseTensorV1000", functools.partial(
        tf.io.parse_tensor, out_type=tf.int32, element_shape=[2]),
         [_serialized(row) for row in ints(4, 2)]),
    *each("SerializeTensor", floats(2, 3)),
    *each("SerializeTensor", words()),
    Case("SerializeTensorV1000", functools.partial(
        tf.io.serialize_tensor, batch_dims=1), ints(2, 3)),
    Case("SerializeExampleV1000", lambda x, s: tf.io.serialize_single_example(
        {"x": x, "s": s, "n": [7, 8]}), floats(2, 3), words()),
    Case("SerializeExampleV1000", lambda n: tf.io.serialize_example({"n": n}),
         ints(2, 3)),
    Case("SerializeExampleV1000", lambda n: tf.io.serialize_example(
        {"n": tf.RaggedTensor.from_row_splits(n, [0, 1, 3], validate=False)}),
         ints(3), loops=True),
    Case("ParseExampleV2", _parse(tf.io.FixedLenFeature([2], tf.int64, [8, 9])),
         _PAIRS),
    Case("ParseExampleV2", _parse(tf.io.FixedLenFeature([2], tf.int64)), _PAIRS,
         fails=True),
    Case("ParseExampleV2", lambda s: tf.io.parse_example(
        s, {"w": tf.io.FixedLenFeature([], tf.int64, 0)}), [RECORDS] * 3),
    Case("ParseExampleV2", _parse(tf.io.VarLenFeature(tf.int64),
         lambda v: tf.size(v.values)), RECORDS, loops=True),
    Case("ParseExampleV2", _parse(tf.io.RaggedFeature(tf.int64), tf.reduce_sum),
         RECORDS, loops=True),
    Case("ParseExampleV2", _parse(tf.io.FixedLenSequenceFeature(
        [], tf.int64, True), lambda v: v[-1]), RECORDS, loops=True),
    *each("ParseSingleExample", _PAIRS, dense_defaults=[i64([8, 9])],
          num_sparse=0, sparse_keys=[], dense_keys=["v"], sparse_types=[],
          dense_shapes=[[2]]),

    # Stateless random ops.
    *by_row(*_STATELESS_RANDOM),

    # Control flow and asserts.
    Case("Assert", _positive, [1, 2, 3]),
    Case("Assert", _positive, [1, -2, 3], fails=True),
    Case("StatelessIf", lambda p, x: tf.cond(p, lambda: x * 2, lambda: -x),
         [True, False, True], ints(2)),
    Case("If", lambda x: tf.cond(x > 0, lambda: _positive(x), lambda: -x),
         [1, -2, 3]),
    Case("StatelessCase", lambda i, x: tf.switch_case(
        i, [lambda: (x, 1), lambda: (-x, 7)]), [1, 0, 5], ints(2)),
    Case("Case", lambda i: tf.switch_case(
        i, [lambda: i, lambda: _positive(i)]), [1, 0, -1], fails=True),
    Case("StatelessWhile", _count_up, [1, 20, 5]),
    Case("While", functools.partial(_count_up, step=_positive), [1, 20, 5]),
    Case("PartitionedCall", tf.function(lambda x, y: x - y), ints(2), ints()),
    Case("StatefulPartitionedCall", tf.function(_positive), [1, -2, 3],
         fails=True),
]
# fmt: on
