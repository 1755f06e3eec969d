# SPDX-License-Identifier: Apache-2.0
"""A function of one row, at any size, for each converter that is not stock's.

`n` is the side of an image or matrix, and other rows have about `n * n` values.
Stock TensorFlow runs these too.
"""

from collections.abc import Callable
import functools
import inspect
import pathlib
from typing import Any, NamedTuple
import zlib

import numpy as np
import tensorflow as tf

from tensorflow.python.eager import context

# Makes an argument for so many rows.
Argument = Callable[[np.random.Generator, int], Any]


class Shared(NamedTuple):
  """An argument that all rows share."""

  make: Argument


class Case(NamedTuple):
  fn: Callable[..., Any]
  args: tuple[Argument | Shared, ...]


def floats(*shape: int, low: float = 0.0) -> Argument:
  return lambda rng, rows: rng.random((rows, *shape), np.float32) + low


def ints(high: int, *shape: int, low: int = 0) -> Argument:
  return lambda rng, rows: rng.integers(low, high, (rows, *shape), np.int32)


def words(*shape: int) -> Argument:
  choices = np.array([b" Apple", b"banana ", b"cherry,", b"DATE"], object)
  return then(choices.__getitem__, ints(len(choices), *shape))


def then(f: Callable[[Any], Any], argument: Argument) -> Argument:
  return lambda rng, rows: f(argument(rng, rows))


def by_row(f: Callable[[Any], bytes], argument: Argument) -> Argument:
  return then(lambda rows: np.array(list(map(f, rows)), object), argument)


def each(op_types: str, *args: Any, **given: Any) -> dict[str, Case]:
  """Returns cases for raw ops. A name may end in a colon and a remark."""

  def call(op_type: str, *row: Any) -> Any:
    op = getattr(tf.raw_ops, op_type)
    free = [p for p in inspect.signature(op).parameters if p not in given]
    return op(**dict(zip(free, row)), **given)

  names, colon, remark = op_types.partition(":")
  return {
      name + colon + remark: Case(functools.partial(call, name), args)
      for name in names.split()
  }


def one(name: str, fn: Callable[..., Any], *args: Any) -> dict[str, Case]:
  return {name: Case(fn, args)}


def _filter_gradient(
    size: int, inputs: int, outputs: int, n: int, stride: int = 1
) -> Any:
  return each(
      f"Conv2DBackpropFilter: {size}×{size}×{inputs}×{outputs}, step {stride}",
      floats(1, n, n, inputs),
      floats(1, n // stride, n // stride, outputs),
      filter_sizes=[size, size, inputs, outputs],
      strides=[1, stride, stride, 1],
      padding="SAME",
  )


def _serialized(row: np.ndarray) -> bytes:
  return tf.io.serialize_tensor(row).numpy()


def _example(row: np.ndarray) -> bytes:
  example = tf.train.Example()
  example.features.feature["v"].int64_list.value.extend(row)
  return example.SerializeToString()


def _looked_up(keys: tf.Tensor, size: bool = False) -> tf.Tensor:
  with tf.init_scope():
    table = _table()
  return table.size() + tf.cast(keys, tf.int64) if size else table.lookup(keys)


@functools.cache
def _table() -> Any:
  pairs = tf.lookup.KeyValueTensorInitializer([" Apple", "DATE"], [3, 4])
  return tf.lookup.StaticHashTable(pairs, -1)


@functools.cache
def _generator() -> Any:
  with tf.init_scope():
    return tf.random.Generator.from_seed(1, "philox")


def _halved(x: tf.Tensor, trips: tf.Tensor) -> tf.Tensor:
  def step(i: tf.Tensor, y: tf.Tensor) -> Any:
    return i + 1, y / 2

  return tf.while_loop(lambda i, _: i < trips, step, (0, x))[1]


def _checked(x: tf.Tensor) -> tf.Tensor:
  # Stock checks only row 0 unless the result waits for the assert.
  with tf.control_dependencies([tf.debugging.assert_less(x, 2.0)]):
    return -x


def _clipping(x: tf.Tensor) -> Any:
  return tf.round(x * 8) / 8, lambda dy: tf.clip_by_value(dy, -1, 1)


# Stock has no such op, or gives a wrong result.
NOT_COMPARABLE = (
    "ParseTensorV1000",
    "SerializeExampleV1000",
    "SerializeTensorV1000",
    "StringFormat",
)
# Their numbers come from hidden state, so only their shapes can be compared.
STATEFUL = ("RandomUniformInt", "RngReadAndSkip", "Multinomial")


@functools.cache
def cases(n: int) -> dict[str, Case]:
  """Returns the cases by name, which begins with the op under test."""
  half, count, few = n // 2, n * n, n * n // 8
  image, images, matrix = floats(n, n, 3), floats(1, n, n, 3), floats(n, n)
  smaller = floats(1, half, half, 3)
  regular = then(lambda x: x / n + np.eye(half, dtype="f4"), floats(half, half))
  corner = then(lambda x: x * np.array([1, 1, 0], "i4"), ints(half, 3))
  seed = ints(999, 2)
  places = then(np.argsort, floats(count))
  nd_places = then(lambda x: x[..., None].astype(np.int32), places)
  segments = then(np.sort, ints(n, count))
  window = {"strides": [1, 2, 2, 1], "padding": "SAME"}
  scaled = {"scale": [0.5, 0.5], "translation": [0.0, 0.0]}
  # fmt: off
  return {
      # Arrays.
      **each("Bitcast", matrix, type=tf.int32),
      **each("Snapshot", matrix),
      **each("MirrorPad MirrorPadGrad", image, mode="REFLECT",
             paddings=[[1, 1], [1, 1], [0, 0]]),
      **each("MirrorPad: rank 5", floats(2, 2, half, half, 3), mode="REFLECT",
             paddings=[[1, 0]] * 5),
      **each("Pad", image, paddings=[[1, 1], [1, 1], [0, 0]]),
      **each("PadV2", image, paddings=[[1, 1]] * 3, constant_values=1.0),
      **each("BroadcastTo", floats(n, 1), shape=[3, n, n]),
      **each("BroadcastTo: rank 5", floats(n, 1), shape=[2, 1, 2, n, n]),
      **each("ScatterNd", nd_places, floats(count), shape=[count]),
      **each("ScatterNd: shared indices", Shared(nd_places), floats(count),
             shape=[count]),
      **each("""TensorScatterAdd TensorScatterMax TensorScatterMin
             TensorScatterSub TensorScatterUpdate""", floats(count), nd_places,
             floats(count)),
      **each("TensorScatterAdd: in a matrix", matrix, ints(n, count, 2),
             floats(count)),
      **each("TensorScatterAdd: few slices", matrix, ints(n, 2, 1),
             floats(2, n)),
      **each("Slice", image, corner, size=[half, half, 3]),
      **each("Slice: of a vector", floats(count), ints(n, 1), size=[count - n]),
      **each("Slice: of a shared image", Shared(image), corner,
             size=[half, half, 3]),
      **one("StridedSlice: x[i]", lambda x, i: x[i], floats(4, n, n), ints(4)),
      **one("StridedSlice: x[..., i]", lambda x, i: x[..., i], image, ints(3)),
      **one("StridedSlice: x[i, :, j]", lambda x, i, j: x[i, :, j],
            floats(2, count, 2), ints(2), ints(2)),
      **each("GatherV2", floats(count), places, axis=0),
      **each("GatherV2: shared indices", floats(count), Shared(places), axis=0),
      **each("GatherV2: shared rows", matrix, Shared(ints(n, n)), axis=0),
      **each("Roll", matrix, ints(n), axis=1),
      **each("Diag", floats(2, half)),
      **each("DiagPart", floats(2, half, 2, half)),
      **each("Reshape", matrix, shape=[-1]),
      **each("SpaceToBatchND", images, block_shape=[2], paddings=[[0, 0]]),
      **each("BatchToSpaceND", floats(2, n, n), block_shape=[2],
             crops=[[0, 0]]),
      **each("Select", then(lambda x: x > 0.5, matrix), matrix, matrix),

      # Maths.
      **each("BatchMatMulV3", matrix, matrix, Tout=tf.float32),
      **each("BatchMatMulV3: shared weights", floats(1, n), Shared(matrix),
             Tout=tf.float32),
      **each("MatMul", matrix, Shared(matrix)),
      **each("NextAfter", matrix, matrix),
      **each("NextAfter: by channel", image, floats(3)),
      **each("BiasAdd", image, floats(3)),
      **each("ClipByValue", matrix, clip_value_min=0.2, clip_value_max=0.7),
      **each("CumulativeLogsumexp EuclideanNorm", matrix, axis=0),
      **each("EuclideanNorm: by channel", image, axis=[0, 1]),
      **each("NthElement", matrix, n=2),
      **each("PopulationCount", ints(999, n, n)),
      **each("Lu MatrixDeterminant MatrixSquareRoot Qr", regular),
      **one("Svd", lambda x: tf.linalg.svd(x, compute_uv=False), regular),
      **one("Eig", lambda x: tf.sort(abs(tf.linalg.eigvals(x))), regular),
      **each("SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum",
             floats(n * 4, n), Shared(then(np.sort, ints(n, n * 4)))),
      **each("SegmentSum: of pairs", floats(count, 2), Shared(segments)),
      **each("SegmentSum: of a vector", floats(count), Shared(segments)),
      **each("""UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd
             UnsortedSegmentSum""", floats(count), ints(n, count),
             num_segments=n),
      **each("UnsortedSegmentSum: some dropped", floats(count),
             ints(n, count, low=-1), num_segments=n),
      **each("UnsortedSegmentSum: shared ids", floats(count),
             Shared(ints(n, count)), num_segments=n),
      **each("SparseSegmentMean SparseSegmentSum", floats(n, 4), ints(n, count),
             Shared(segments)),
      **each("SparseSegmentSum: shared table", Shared(floats(n, 4)),
             ints(n, count), Shared(segments)),
      **each("SparseSegmentSumGrad", floats(n, 4), ints(n, count),
             Shared(then(lambda x: np.sort(x.argsort() % n).astype("i4"),
                         floats(count))), output_dim0=n),
      **each("DenseBincount", ints(n, count), size=n, weights=[]),
      **each("DenseBincount: weighted", ints(n, count), floats(count), size=n),
      **each("LowerBound UpperBound", Shared(then(np.sort, floats(2, n))),
             floats(2, count)),

      # Images.
      **each("AdjustContrastv2 AdjustHue AdjustSaturation", image, floats()),
      **each("HSVToRGB RGBToHSV", image),
      **each("ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor",
             images, size=[half, half]),
      **each("ResizeBicubicGrad ResizeBilinearGrad", smaller, images),
      **each("ResizeNearestNeighborGrad", smaller, size=[n, n]),
      **each("ScaleAndTranslate", images, size=[half, half], **scaled),
      **each("ScaleAndTranslateGrad", smaller, images, **scaled),
      **each("CropAndResize", images, floats(2, 4), ints(1, 2),
             crop_size=[half, half]),
      **each("ImageProjectiveTransformV2", images, floats(1, 8),
             output_shape=[n, n], interpolation="BILINEAR"),
      **each("ImageProjectiveTransformV3", images, floats(1, 8), fill_value=0.0,
             output_shape=[n, n], interpolation="BILINEAR"),
      **each("ExtractImagePatches", images, ksizes=[1, 2, 2, 1], rates=[1] * 4,
             **window),
      **each("AvgPool MaxPool", images, ksize=[1, 2, 2, 1], **window),
      **each("Conv2D DepthwiseConv2dNative", images,
             Shared(floats(3, 3, 3, 4)), **window),
      **_filter_gradient(3, 1, 8, n),
      **_filter_gradient(5, 3, 16, n),
      **_filter_gradient(3, 32, 32, half),
      **_filter_gradient(1, 64, 64, half),
      **_filter_gradient(1, 64, 64, half, stride=2),
      **_filter_gradient(7, 3, 16, n, stride=2),

      # Strings, tables and parsing.
      **each("AsString", ints(999, few)),
      **each("""EncodeBase64 StringLength StringLower StringStrip
             StringUpper""", words(few)),
      **each("DecodeBase64", then(lambda x: np.full(x.shape, b"YWJj", object),
             ints(1, few))),
      **each("StringToNumber", then(lambda x: x.astype("S"), ints(999, few))),
      **each("StringToHashBucket StringToHashBucketFast", words(few),
             num_buckets=97),
      **each("StringToHashBucketStrong", words(few), num_buckets=9, key=[1, 2]),
      **each("RegexFullMatch StaticRegexFullMatch", words(few), pattern=".*e"),
      **each("RegexReplace StaticRegexReplace", words(few), pattern="a",
             rewrite="_"),
      **each("UnicodeScript", ints(999, count)),
      **each("UnicodeTranscode", words(few), input_encoding="UTF-8",
             output_encoding="UTF-16-BE"),
      **each("Fingerprint", matrix, method="farmhash64"),
      **each("ReduceJoin", words(few), reduction_indices=0),
      **one("StringJoin", lambda *s: tf.strings.join(s), words(few), words()),
      **each("Substr", words(few), pos=1, len=2),
      **each("Substr: from each row's place", words(few), ints(2), len=2),
      **one("LookupTableFindV2", _looked_up, words(few)),
      **one("LookupTableSizeV2", lambda x: _looked_up(x, True), ints(9, few)),
      **each("DecodeCompressed", by_row(zlib.compress, ints(9, count)),
             compression_type="ZLIB"),
      **one("DecodeRaw", lambda s: tf.reshape(tf.io.decode_raw(s, tf.int32),
            [n, n]), by_row(bytes, ints(999, count))),
      **each("DecodePaddedRaw", by_row(bytes, ints(999, count)),
             fixed_length=count, out_type=tf.uint8),
      **one("ParseTensor", lambda s: tf.ensure_shape(tf.io.parse_tensor(
          s, tf.float32), [n, n]), by_row(_serialized, matrix)),
      **each("SerializeTensor", matrix),
      **one("ParseExampleV2", lambda s: tf.io.parse_single_example(
          s, {"v": tf.io.FixedLenFeature([few], tf.int64)}),
            by_row(_example, ints(999, few))),

      # Random numbers.
      **each("StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg",
             seed),
      **each("""StatelessRandomNormal StatelessRandomUniform
             StatelessRandomUniformFullInt StatelessTruncatedNormal""", seed,
             shape=[count]),
      **each("StatelessRandomUniformInt", seed, shape=[count], minval=0,
             maxval=99),
      **each("StatelessRandomGammaV2", seed, shape=[few], alpha=1.5),
      **each("StatelessMultinomial", floats(2, n), seed, num_samples=n),
      **each("StatelessSampleDistortedBoundingBox", seed, image_size=[n, n, 3],
             bounding_boxes=[[[0.0, 0.0, 1.0, 1.0]]], min_object_covered=0.1),
      **{name: Case(functools.partial(draw, [count], **given), (seed,))
         for name, draw, given in [
             ("StatelessRandomUniformV2", tf.random.stateless_uniform, {}),
             ("StatelessRandomNormalV2", tf.random.stateless_normal, {}),
             ("StatelessTruncatedNormalV2",
              tf.random.stateless_truncated_normal, {}),
             ("StatelessRandomUniformIntV2", tf.random.stateless_uniform,
              {"maxval": 99, "dtype": tf.int32}),
             ("StatelessRandomUniformFullIntV2", tf.random.stateless_uniform,
              {"minval": None, "dtype": tf.int32}),
             ("StatelessParameterizedTruncatedNormal",
              tf.random.stateless_parameterized_truncated_normal, {})]},
      **{name: Case(functools.partial(draw, [few], **given), (seed,))
         for name, draw, given in [
             ("StatelessRandomGammaV3", tf.random.stateless_gamma,
              {"alpha": 1.5}),
             ("StatelessRandomPoisson", tf.random.stateless_poisson,
              {"lam": 3.0}),
             ("StatelessRandomBinomial", tf.random.stateless_binomial,
              {"counts": 9.0, "probs": 0.5})]},
      **one("StatelessShuffle", tf.random.experimental.stateless_shuffle,
            floats(count), seed),
      **each("RandomUniformInt", ints(99, low=1), shape=[count], minval=0),
      **each("Multinomial", floats(2, n), num_samples=n),
      **one("RngReadAndSkip: uniform", lambda x: x + _generator().uniform(
          [n, half]), floats()),
      **one("RngReadAndSkip: normal", lambda x: x + _generator().normal(
          [n, half]), floats()),

      # Control flow, calls and custom gradients.
      **one("StatelessIf", lambda x, i: tf.cond(
          i > 0, lambda: x * 2, lambda: -x), matrix, ints(2)),
      **one("StatelessIf: a branch that can fail", lambda x, i: tf.cond(
          i > 0, lambda: tf.gather(x, i), lambda: x[0]), matrix, ints(2)),
      **one("StatelessCase", lambda x, i: tf.switch_case(
          i, [lambda: x, lambda: -x, lambda: x * x]), matrix, ints(3)),
      **one("StatelessWhile", _halved, matrix, ints(6)),
      **one("StatelessWhile: shared count", _halved, matrix,
            Shared(ints(6, low=5))),
      **one("PartitionedCall", tf.function(tf.sin, autograph=False), matrix),
      **one("Assert", _checked, matrix),
      **one("IdentityN: custom gradient", lambda x, w: tf.linalg.matvec(
          tf.custom_gradient(_clipping)(w), x), floats(n), Shared(matrix)),
      **one("ReverseSequence: has no converter", lambda x, i:
            tf.reverse_sequence(x, i, seq_axis=1), matrix, ints(n, n)),
  }
  # fmt: on


def prepare(
    name: str, rows: int, n: int, is_static: bool, _: pathlib.Path
) -> Callable[[], Any]:
  """Returns a call of `tf.vectorized_map` over a case, in a `tf.function`."""
  fn, args = cases(n)[name]
  rng = np.random.default_rng(0)
  tensors = [
      tf.constant(
          arg.make(rng, 1)[0] if isinstance(arg, Shared) else arg(rng, rows)
      )
      for arg in args
  ]
  own = [i for i, arg in enumerate(args) if not isinstance(arg, Shared)]

  def mapped(*tensors: tf.Tensor) -> Any:
    def one_row(row: Any) -> Any:
      by_position = dict(enumerate(tensors)) | dict(zip(own, row))
      return fn(*by_position.values())

    one_row = tf.autograph.experimental.do_not_convert(one_row)
    return tf.vectorized_map(one_row, [tensors[i] for i in own], warn=False)

  specs = [
      tf.TensorSpec(t.shape if is_static else [None] * t.shape.rank, t.dtype)
      for t in tensors
  ]
  function = tf.function(mapped, autograph=False).get_concrete_function(*specs)
  return functools.partial(function, *tensors)


def prepare_listing(*args: Any) -> Callable[[], tf.Tensor]:
  """Like `prepare`, but the call lists the ops that Grappler has left.

  Args:
    *args: Those of `prepare`.

  Returns:
    A function that gives each op's type, with those of the ops that it reads.
  """
  run = prepare(*args)
  context.enable_graph_collection()
  run()
  graphs = context.export_run_metadata().function_graphs[0].partition_graphs
  context.disable_graph_collection()
  nodes = [node for graph in graphs for node in graph.node]
  types = {node.name: node.op for node in nodes}
  lines = [
      " ".join(
          [node.op]
          + [types[x.partition(":")[0]] for x in node.input if x[0] != "^"]
      )
      for node in nodes
      if node.op != "Const"
  ]
  return functools.partial(tf.constant, "\n".join(sorted(lines)))
