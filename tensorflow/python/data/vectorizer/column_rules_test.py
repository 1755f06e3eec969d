# SPDX-License-Identifier: Apache-2.0
"""Tests each op of the engine's table against stock's kernel, bit for bit."""

from collections.abc import Callable
import functools
import inspect
import pathlib
import re
from typing import Any, NamedTuple

from absl.testing import parameterized
import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import large_cases
from tensorflow.python.data.vectorized_testing.helpers import outcomes
from tensorflow.python.data.vectorized_testing.helpers import row_counts
from tensorflow.python.data.vectorized_testing.helpers import uneven_cases
from tensorflow.python.data.vectorizer import vectorize_test_base as base

Dataset = tf.data.Dataset
raw = tf.raw_ops
vectorize = tf.data.experimental.vectorize

_OP_TABLE = (
    pathlib.Path(__file__).parents[3]
    / "core/kernels/vectorized/engine/program/op_table.cc"
)

_ROWS = 48
_CASES_PER_FUNCTION = 32
_ORDINARY_BATCHES = 4

_FLOATS = ("float32", "float64")
_SIGNED = ("int32", "int64")
_INTEGERS = (*_SIGNED, "uint8")
_NUMBERS = _FLOATS + _INTEGERS
_BOOL = ("bool",)
_STRING = ("string",)
_ALL = _NUMBERS + _BOOL + _STRING

# For the uses of an op that its rule need not cover.
_NEVER = ()


class Operands(NamedTuple):
  """Three vectors and a scalar of each row, and two that all rows share."""

  x: Any
  y: Any
  z: Any
  own_scalar: Any
  vector: Any
  scalar: Any

  @property
  def size(self):
    return self.x.shape[0]

  @property
  def matrix(self):
    return tf.stack([self.x, self.y])

  @property
  def image(self):
    return tf.reshape(tf.stack([self.x, self.y, self.z, self.x]), [1, 2, 2, -1])


class Case(NamedTuple):
  """One use of an op. Its rule may decline for dtypes not in `by_column`."""

  op: str
  dtypes: tuple[str, ...]
  function: Callable[[Operands], Any]
  by_column: tuple[str, ...] = _ALL


def _call(op, *inputs):
  function = getattr(raw, op)
  return function(**dict(zip(inspect.signature(function).parameters, inputs)))


def _unary(ops, dtypes):
  return [
      Case(op, dtypes, lambda o, op=op: _call(op, o.x)) for op in ops.split()
  ]


_FLAT = (
    lambda o: (o.x, o.y),
    lambda o: (o.x, o.scalar),
    lambda o: (o.scalar, o.y),
)
_BROADCAST = (
    lambda o: (o.x, o.vector),
    lambda o: (o.own_scalar, o.y),
    lambda o: (o.vector[:2, None], o.y),
)


def _binary(ops, dtypes, broadcasts=_ALL):
  return [
      Case(op, dtypes, lambda o, op=op, p=pair: _call(op, *p(o)), by_column)
      for op in ops.split()
      for pairs, by_column in ((_FLAT, _ALL), (_BROADCAST, broadcasts))
      for pair in pairs
  ]


def _with_domain(ops, into_domain, binary=False):
  """For ops that give NaN on some ordinary values, and then run per row."""
  cases = (_binary if binary else _unary)(ops, _FLOATS)

  def inside(o, op):
    return _call(op, *map(into_domain, o[: 1 + binary]))

  return [case._replace(by_column=_NEVER) for case in cases] + [
      Case(op, _FLOATS, lambda o, op=op: inside(o, op)) for op in ops.split()
  ]


def _each(op, dtypes, *functions, by_column=_ALL):
  return [Case(op, dtypes, function, by_column) for function in functions]


def _reductions(ops, dtypes, where=_ALL):
  return [
      Case(op, dtypes, lambda o, op=op, a=axes: _call(op, o.matrix, a), where)
      for op in ops.split()
      for axes in (0, -1, np.int64([1, 0]), np.int32([]))
  ]


def _cast_to(dtype):
  return lambda o: raw.Cast(x=o.x, DstT=dtype)


def _positions(o, limit):
  return tf.cast(o.x, tf.int64) % limit


def _categories(logits, count, o):
  return tf.random.stateless_categorical(logits, count, [o.x[0], o.y[0]])


def _table():
  with tf.init_scope():
    return base.static_table()


def _lookup(o):
  return _table().lookup(o.x)


def _asserted(o):
  check = raw.Assert(condition=tf.reduce_all(o.x >= o.x), data=[o.x])
  with tf.control_dependencies([check]):
    return tf.identity(o.y)


# fmt: off
_CASES = [
    *_each("Bitcast", _NUMBERS, lambda o: tf.bitcast(o.x, tf.int8)),
    *_each("EnsureShape", _ALL, lambda o: tf.ensure_shape(o.x, [None])),
    *_each("ExpandDims", _ALL, lambda o: tf.expand_dims(o.x, -1)),
    *_each("Reshape", _ALL, lambda o: tf.reshape(o.matrix, [-1, 2])),
    *_each("Squeeze", _ALL, lambda o: tf.squeeze(o.image)),
    *_unary("PreventGradient StopGradient Rank Shape Size ZerosLike", _ALL),
    *_unary("OnesLike Snapshot", _NUMBERS + _BOOL),
    *_each("ShapeN", _ALL, lambda o: tuple(tf.shape_n([o.x, o.matrix]))),
    *_each("Assert", _INTEGERS, _asserted),

    *_unary("Abs Neg Round Sign", _FLOATS + _SIGNED),
    *_unary("Relu Relu6 Square", _NUMBERS),
    *_unary("Ceil Floor IsFinite IsInf IsNan LeakyRelu Rint", _FLOATS),
    *_unary("Invert PopulationCount", _INTEGERS),
    *_unary("LogicalNot", _BOOL),
    *_binary("Add", _FLOATS + _STRING),
    *_binary("AddV2 Greater GreaterEqual Less LessEqual Maximum Minimum Mul "
             "Sub", _NUMBERS),
    *_binary("Div FloorDiv FloorMod TruncateDiv", _NUMBERS),
    *_binary("Mod SquaredDifference TruncateMod", _FLOATS + _SIGNED),
    *_binary("DivNoNan MulNoNan RealDiv", _FLOATS),
    *_binary("Equal NotEqual", _ALL),
    *_binary("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift", _INTEGERS),
    *_binary("LogicalAnd LogicalOr", _BOOL),
    *_each("SelectV2", _ALL,
           lambda o: tf.where(o.x == o.z, o.x, o.y),
           lambda o: tf.where(o.own_scalar == o.scalar, o.vector, o.matrix),
           lambda o: tf.where(o.vector == o.scalar, o.scalar, o.y)),
    *_each("Select", _ALL,
           lambda o: _call("Select", o.x == o.z, o.x, o.y),
           lambda o: _call("Select", o.x == o.z, o.vector, o.y)),
    *_each("Select", _ALL,
           lambda o: _call("Select", o.own_scalar == o.scalar, o.x, o.y),
           lambda o: _call("Select", [True, False], o.matrix, o.matrix[::-1]),
           by_column=_NEVER),
    *_each("AddN", _FLOATS + _SIGNED,
           lambda o: tf.add_n([o.x, o.y, o.z]),
           lambda o: tf.add_n([o.vector, o.z, o.y, o.x])),
    *_each("ClipByValue", _NUMBERS,
           lambda o: _call("ClipByValue", o.x, o.y, o.z),
           lambda o: _call("ClipByValue", o.x, o.scalar, o.z),
           lambda o: _call("ClipByValue", o.x, o.scalar, o.scalar + 1)),

    *_unary("Asinh Atan Cos Cosh Digamma Elu Erf Erfc Exp Expm1 Inv Lgamma "
            "Reciprocal Selu Sigmoid Sin Sinh Softplus Softsign Tan Tanh",
            _FLOATS),
    *_binary("Atan2 Xdivy", _FLOATS, broadcasts=_NEVER),
    *_with_domain("Acos Asin Atanh", lambda x: x / 64),
    *_with_domain("Acosh Log Log1p Rsqrt Sqrt", lambda x: x + 64),
    *_with_domain("Pow Xlog1py Xlogy", lambda x: x / 64 + 1, binary=True),
    *_each("Pow", _SIGNED, lambda o: o.x ** (o.y % 4)),
    # Grappler makes this op of a chain.
    *_each("_UnaryOpsComposition", _FLOATS,
           lambda o: tf.sin(tf.exp(tf.cos(o.y))),
           lambda o: tf.math.log1p(tf.sqrt(tf.abs(o.z)))),
    *_each("Cast", _NUMBERS + _BOOL,
           *map(_cast_to, ("float32", "float64", "int32", "int64", "bool"))),
    # Negative floats are out of range here.
    *_each("Cast", _NUMBERS + _BOOL,
           *map(_cast_to, ("int8", "uint8", "uint16", "uint32", "uint64")),
           by_column=_INTEGERS + _BOOL),
    *_each("Cast", _NUMBERS, _cast_to("float16"), _cast_to("bfloat16"),
           by_column=_NEVER),

    *_each("BroadcastTo", _ALL, lambda o: tf.broadcast_to(o.x, [3, o.size])),
    *_each("SpaceToDepth", _ALL, lambda o: tf.nn.space_to_depth(o.image, 2)),
    *_each("DepthToSpace", _ALL, lambda o: tf.nn.depth_to_space(
        tf.reshape(o.image, [1, 1, 1, -1]), 2)),
    *_each("MirrorPad", _NUMBERS + _STRING,
           lambda o: tf.pad(o.matrix, [[1, 0], [1, 1]], "SYMMETRIC"),
           lambda o: tf.pad(o.matrix, [[1, 1], [0, 0]], "REFLECT")),
    *_each("Pad", _ALL, lambda o: _call("Pad", o.matrix, [[1, 0], [2, 3]])),
    *_each("PadV2", _ALL,
           lambda o: _call("PadV2", o.x, [[2, 9]], o.scalar),
           lambda o: _call("PadV2", o.vector, [[2, 0]], o.own_scalar)),
    *_each("ReverseV2", _ALL,
           lambda o: tf.reverse(o.x, [0]),
           lambda o: tf.reverse(o.image, [1, -1])),
    *_each("Roll", _ALL, lambda o: tf.roll(o.matrix, [1, -3], [0, 1])),
    *_each("Slice", _ALL,
           lambda o: tf.slice(o.matrix, [1, o.size // 2], [1, -1])),
    *_each("Split", _ALL, lambda o: tuple(tf.split(o.image, 2, 2))),
    *_each("SplitV", _ALL, lambda o: tuple(tf.split(o.x, [1, 0, -1]))),
    *_each("StridedSlice", _ALL,
           lambda o: o.x[::-2],
           lambda o: o.x[:0],
           lambda o: o.image[0, ..., None, -1]),
    *_each("Tile", _ALL, lambda o: tf.tile(o.matrix, [2, 3])),
    *_each("_MklTranspose", _FLOATS, lambda o: tf.transpose(o.matrix)),
    *_each("Transpose", _ALL, lambda o: tf.transpose(o.image, [3, 1, 0, 2])),
    *_each("Unpack", _ALL, lambda o: tuple(tf.unstack(o.image, axis=2))),
    *_each("Fill", _ALL, lambda o: tf.fill([2, o.size], o.own_scalar)),
    *_each("Pack", _ALL, lambda o: tf.stack([o.x, o.vector, o.y], -1)),
    *_each("ConcatV2", _ALL,
           lambda o: tf.concat([o.vector, o.x, o.y[:0], o.z], 0),
           lambda o: tf.concat([o.matrix, o.matrix], -1)),
    *_each("GatherV2", _ALL,
           lambda o: tf.gather(o.matrix, [[0, o.size - 1], [0, 0]], axis=1)),
    *_each("GatherV2", _INTEGERS,
           lambda o: tf.gather(o.vector, _positions(o, o.size)),
           lambda o: tf.gather([["a", "b"], ["c", "d"]], _positions(o, 2))),
    *_each("GatherV2", _INTEGERS,
           lambda o: tf.gather(o.y, _positions(o, o.size)),
           lambda o: tf.gather([[1, 2], [3, 4]], _positions(o, 2), axis=1),
           by_column=_NEVER),

    *_unary("AsString", _NUMBERS + _BOOL),
    *_each("Bucketize", _FLOATS + _SIGNED,
           lambda o: raw.Bucketize(input=o.x, boundaries=[-1, 0, 2.5])),
    *_each("CheckNumerics", _INTEGERS, lambda o: tf.debugging.check_numerics(
        tf.cast(o.x % 9, tf.float32), "finite")),
    *_unary("EncodeBase64 StringLength StringLower StringStrip StringUpper",
            _STRING),
    *_each("DecodeBase64", _STRING,
           lambda o: tf.io.decode_base64(tf.io.encode_base64(o.y))),
    *_each("DecodeCSV", _INTEGERS, lambda o: tuple(tf.io.decode_csv(
        tf.as_string(o.x) + ",," + tf.as_string(o.y), [[0.0], [7], [""]]))),
    *_each("DecodePaddedRaw", _STRING,
           lambda o: tf.io.decode_raw(o.x, tf.int16, fixed_length=4)),
    *_each("DecodeRaw", _INTEGERS, lambda o: tf.io.decode_raw(
        tf.as_string(o.x, width=24), tf.int32, little_endian=False)),
    *_each("RegexFullMatch", _STRING,
           lambda o: _call("RegexFullMatch", o.x, ".*a.*")),
    *_each("StaticRegexFullMatch", _STRING,
           lambda o: tf.strings.regex_full_match(o.x, ".*b")),
    *_each("RegexReplace", _STRING,
           lambda o: _call("RegexReplace", o.x, "(a|B)", r"<\1>")),
    *_each("StaticRegexReplace", _STRING,
           lambda o: tf.strings.regex_replace(o.x, "b*", "--")),
    *_each("StringJoin", _STRING,
           lambda o: tf.strings.join([o.x, o.scalar, o.y], "/"),
           lambda o: tf.strings.join([o.scalar, o.vector, o.y])),
    *_each("StringToHashBucket", _STRING,
           lambda o: tf.strings.to_hash_bucket(o.x, 97)),
    *_each("StringToHashBucketFast", _STRING,
           lambda o: tf.strings.to_hash_bucket_fast(o.x, 97)),
    *_each("StringToHashBucketStrong", _STRING,
           lambda o: tf.strings.to_hash_bucket_strong(o.x, 97, [1, 2])),
    *_each("StringToNumber", _NUMBERS,
           lambda o: tf.strings.to_number(tf.as_string(o.x), tf.float64)),
    *_each("Substr", _STRING, lambda o: tf.strings.substr(o.x, 0, 2)),
    *_each("Substr", _STRING,
           lambda o: tf.strings.substr(o.x, [0] * o.size, list(range(o.size))),
           by_column=_NEVER),
    *_unary("UnicodeScript", ("int32",)),
    *_each("OneHot", _INTEGERS, lambda o: tf.one_hot(o.x, 5)),
    *_each("OneHot", _INTEGERS, lambda o: tf.one_hot(o.x, 5, axis=0),
           by_column=_NEVER),
    *_each("StatelessMultinomial", _SIGNED,
           lambda o: _categories([[0.1, -1.0, 2.0]], 1, o)),
    *_each("StatelessMultinomial", _SIGNED,
           lambda o: _categories(np.log([[1, 2], [9, 1]]), 5, o),
           by_column=_NEVER),
    *_each("LookupTableFindV2", ("int64",), _lookup),
    *_each("LookupTableSizeV2", ("int64",), lambda o: o.x + _table().size()),
    *_each("Fingerprint", _ALL, lambda o: tf.fingerprint(o.matrix)),
    *_each("ResizeBilinear", _NUMBERS,
           lambda o: _call("ResizeBilinear", o.image, [3, 5]),
           lambda o: tf.image.resize(o.image[0, ..., None], [5, 3])),
    *_each("ResizeNearestNeighbor", _NUMBERS,
           lambda o: _call("ResizeNearestNeighbor", o.image, [3, 5])),
    *_reductions("All Any", _BOOL),
    *_reductions("Max Min", _NUMBERS),
    *_reductions("Mean Prod Sum", _NUMBERS, _INTEGERS),
    *_each("Cumsum", _NUMBERS,
           lambda o: tf.cumsum(o.matrix, -1, exclusive=True, reverse=True),
           by_column=_INTEGERS),
    *_each("Cumprod", _NUMBERS, lambda o: tf.math.cumprod(o.matrix),
           by_column=_INTEGERS),
]
# fmt: on

# `ParsingTest`, `SequenceExamplesTest` and `SerializingTest` have these.
_PARSING_OPS = {
    "ParseExampleV2",
    "ParseSequenceExampleV2",
    "ParseTensor",
    "ParseTensorV1000",
    "SerializeExampleV1000",
}

# Grappler regroups and fuses these, and oneDNN has kernels for some.
_EXPRESSIONS = {
    "Sum3": lambda o: o.x + o.y + o.z,
    "Sum3FromTheRight": lambda o: o.x + (o.y + o.z),
    "Sum4": lambda o: o.x + o.y + o.z + o.vector,
    "SumWithScalars": lambda o: o.x + o.own_scalar + o.y + 0.1,
    "SumOfAllFresh": lambda o: o.x * 0.3 + o.y * 0.7 + o.z * 1.1 + o.x * o.y,
    "SumOfOneTwice": lambda o: tf.add_n([o.x, *[o.y * 3] * 2, o.z]),
    "SumOfAResult": lambda o: (t := o.z * 3, tf.add_n([o.x, o.y, t])),
    "SumOfAUsedTerm": lambda o: tf.add_n([o.x, o.y, t := o.z * 3]) * t,
    "SumAcrossACall": lambda o: tf.function(lambda t: t + o.z)(o.x + o.y) + 1,
    "Products": lambda o: o.x * o.own_scalar * 0.3 * o.y,
    "CommonFactor": lambda o: o.x * 0.3 + o.x * o.y,
    "Quotient": lambda o: tf.math.log(tf.abs(o.x)) / 255.0,
    "LogOfOnePlus": lambda o: tf.math.log(tf.abs(o.x) + 1.0),
    "ExpLessOne": lambda o: tf.exp(o.x) - 1.0,
    "Powers": lambda o: (o.x**3.0, o.x**2.0, tf.abs(o.y) ** -0.5, o.z**1.7),
    "Chain": lambda o: tf.tanh(tf.sin(tf.exp(o.x))),
    "ChainWithRelu": lambda o: tf.sqrt(tf.nn.relu(tf.floor(-o.x))),
    "ChainOfRoundings": lambda o: tf.nn.relu6(tf.round(tf.square(o.x))),
    "Monotonic": lambda o: tf.reduce_max(tf.exp(o.x)),
    "Joined": lambda o: tf.concat([tf.exp(o.x), tf.exp(o.y)], 0),
    "Swish": lambda o: o.x * tf.sigmoid(o.x),
    "Gelu": lambda o: (tf.nn.gelu(o.x), tf.nn.gelu(o.y, approximate=True)),
    "Leaky": lambda o: tf.maximum(o.x, 0.2 * o.x),
    "SignedZero": lambda o: tf.maximum(o.x * 0.0, 0.0),
    "Softmax": lambda o: (tf.nn.softmax(o.x), tf.nn.log_softmax(o.matrix)),
    "MatMul": lambda o: tf.linalg.matvec(o.matrix, o.z),
    "Dense": lambda o: tf.nn.relu(
        tf.nn.bias_add(o.x[None] @ tf.stack([o.vector] * o.size), o.vector)
    ),
    "Normalized": lambda o: o.x / tf.sqrt(tf.reduce_sum(o.x * o.x)),
    "Standard": lambda o: tf.image.per_image_standardization(o.image),
}


def _ordinary(rng, dtype, shape):
  if dtype == "string":
    words = [b"a", b"Ab", b" b ", "\u00e9B".encode(), b"a long word " * 3]
    return rng.choice(np.array(words, object), shape)
  if dtype == "bool":
    return rng.random(shape) < 0.7
  if dtype in _FLOATS:
    return (rng.normal(size=shape) * 2).astype(dtype)
  signs = 1 if dtype == "uint8" else rng.choice([-1, 1], shape)
  # No divisor is 0 or -1: those fail, or trap.
  return (rng.integers(2, 40, shape) * signs).astype(dtype)


def _edge_values(dtype):
  """Returns a list of values for each kind of edge."""
  if dtype == "string":
    return {"empty": [b""], "bytes": [b"\xff\0", b"\0"]}
  if dtype == "bool":
    return {}
  if dtype in _INTEGERS:
    info = np.iinfo(dtype)
    wide = [info.max - (info.max >> 24) // 2, info.max // 3]
    return {"limits": [info.min or 1, info.max, 1, *wide]}
  info, bits = np.finfo(dtype), f"uint{np.finfo(dtype).bits}"
  quiet, infinite = np.array([np.nan, -np.inf], dtype).view(bits)
  nans = np.array([quiet, quiet + 5, infinite | quiet, infinite + 3], bits)
  return {
      "nan": nans.view(dtype),
      "zero": [0.0, -0.0],
      "infinite": [np.inf, -np.inf],
      "denormal": [info.smallest_subnormal, -info.tiny / 2, info.tiny],
      "large": [info.max, -3e9, 2.0**31, 2.0**63, 1e19, 256, -129, 89, -104],
      "ties": [0.5, -0.5, 1.5, 2.5, -1, 1, 6, 1e-30, -1e-20],
  }


@functools.cache
def _batches(dtype, size):
  """Returns the name and the `[3, _ROWS, size]` operands of each batch."""
  rng = np.random.default_rng(size)
  shape = (3, _ROWS, size)
  batches = [
      ("ordinary", _ordinary(rng, dtype, shape))
      for _ in range(_ORDINARY_BATCHES)
  ]
  edges = _edge_values(dtype)
  if len(edges) > 1:
    kind = batches[0][1].dtype
    edges["mixed"] = np.concatenate([np.array(v, kind) for v in edges.values()])
  for name, values in edges.items():
    # A rule may decline for an edge in two operands, but not for one.
    for count in (1, 3) if name == "nan" else (3,):
      batch = _ordinary(rng, dtype, shape)
      chosen = rng.random(shape) < 0.5
      chosen[count:] = False
      batch[chosen] = rng.choice(np.array(values, batch.dtype), chosen.sum())
      batches.append((name, batch))
  return batches


def _rows(dtype, size):
  """Returns rows that are not read ahead, so that no block mixes batches."""
  reads = tf.Variable(0)

  @tf.autograph.experimental.do_not_convert
  def read(batch):
    reads.assign_add(1)
    return tuple(tf.unstack(batch))

  batches = np.stack([batch for _, batch in _batches(dtype, size)])
  batches = tf.constant(batches, dtype)
  return Dataset.from_tensor_slices(batches).map(read).unbatch()


def _operands(dtype, size, x, y, z):
  vector = _ordinary(np.random.default_rng(0), dtype, size + 1)
  return Operands(
      x,
      y,
      z,
      z[0] if size else tf.constant(vector[0], dtype),
      tf.constant(vector[1:], dtype),
      tf.constant(vector[0], dtype),
  )


def _ops_without_a_rule(dataset):
  report = tf.data.experimental.explain_vectorization(dataset)
  (*_, stage) = (each for each in report.stages if each.name == "map")
  return [obstacle.op for obstacle in stage.obstacles]


class RulesTestBase(base.VectorizeTestBase):

  def assertSameBits(self, functions, dtype, size, by_column=False):
    """Runs named functions of `Operands` together, in one `map`."""

    @tf.autograph.experimental.do_not_convert
    def together(*row):
      operands = _operands(dtype, size, *row)
      results = {name: f(operands) for name, f in functions.items()}
      # Stock's `AddN` starts with a term that no other op holds any longer,
      # which is a race among several ops unless the row is a result too.
      return results | {"row": row} if len(results) > 1 else results

    dataset = _rows(dtype, size).map(together).batch(_ROWS)
    dataset = base.unoptimized(dataset)
    written, vectorized = iter(dataset), iter(vectorize(dataset))
    differing, by_row = [], []
    for kind, _ in _batches(dtype, size):
      expected = outcomes.plain(next(written))
      with self.assertEngineRuns(_ROWS) as counts:
        actual = outcomes.plain(next(vectorized))
      differing += [(n, kind) for n in expected if actual[n] != expected[n]]
      by_row += [counts.by_row] if kind == "ordinary" else []
    self.assertEmpty(differing, f"for {size} values")
    if by_column:
      # Only oneDNN's kernels have no rule. Blocks grow in the first batches.
      excused = _ops_without_a_rule(dataset)
      self.assertEmpty([op for op in excused if not op.startswith("_Mkl")])
      self.assertLess(
          min(by_row), (len(excused) + 1) * _ROWS, (size, list(functions))
      )


class TableTest(RulesTestBase):

  def testEveryOpHasACase(self):
    table = re.search(r"kFamilies\[\] = {.*?\n};", _OP_TABLE.read_text(), re.S)
    ops = " ".join(re.findall(r'"([^"]*)"', table[0])).split()
    self.assertGreater(len(ops), 100)
    uneven = [case for table in uneven_cases.TABLES for case in table()]
    covered = {op for case in uneven for op in case.ops.split()} | _PARSING_OPS
    covered.update(" ".join(large_cases.MAKERS.values()).split())
    covered.add("ReadVariableOp")  # Below.
    self.assertEmpty(set(ops) - {case.op for case in _CASES} - covered)

  def testVariableIsReadOnceForABlock(self):
    variable = tf.Variable(7, dtype=tf.int64)
    dataset = Dataset.range(9000).map(lambda x: x + variable).batch(300)
    with row_counts.counting() as counts:
      actual = iterations.record(vectorize(dataset))
    iterations.assert_same(iterations.record(dataset), actual)
    self.assertEqual(counts.rows, 9000)
    self.assertLess(counts.by_row, 900)

  def testEveryCaseMakesItsOp(self):
    for case in _CASES:
      dtype = case.dtypes[0]
      with tf.Graph().as_default() as graph:
        row = [tf.compat.v1.placeholder(dtype, [7]) for _ in range(3)]
        case.function(_operands(dtype, 7, *row))
      if not case.op.startswith("_"):
        self.assertIn(case.op, {op.type for op in graph.get_operations()})

  @parameterized.parameters(
      *(("float32", size) for size in (1, 7, 8, 13, 67)),
      *(("float64", size) for size in (1, 7, 8)),
      ("int32", 13),
      ("int64", 1),
      ("uint8", 67),
      ("bool", 13),
      ("string", 1),
      ("string", 7),
  )
  def testSameBits(self, dtype, size):
    for by_column in True, False:
      cases = [
          (f"{case.op} (case {i})", case.function)
          for i, case in enumerate(_CASES)
          if dtype in case.dtypes and (dtype in case.by_column) == by_column
      ]
      for start in range(0, len(cases), _CASES_PER_FUNCTION):
        functions = dict(cases[start : start + _CASES_PER_FUNCTION])
        with self.subTest(first=cases[start][0]):
          self.assertSameBits(functions, dtype, size, by_column)

  @parameterized.parameters("float32", "int64", "string")
  def testEmptyRows(self, dtype):
    # These need a value. Stock leaves the fingerprint of no strings unset.
    needs_values = re.compile(
        "MirrorPad|SplitV|StridedSlice|GatherV2|Resize|Substr|Roll|Mean|"
        "StatelessMultinomial|Fingerprint"
    )
    functions = {
        f"{case.op} (case {i})": case.function
        for i, case in enumerate(_CASES)
        if dtype in case.dtypes and not needs_values.match(case.op)
    }
    self.assertSameBits(functions, dtype, 0)


class ExpressionTest(RulesTestBase):

  @parameterized.named_parameters(*_EXPRESSIONS.items())
  def testSameBits(self, function):
    # Alone, since sharing a term with another would change what Grappler does.
    for dtype, size in ("float32", 13), ("float64", 7):
      self.assertSameBits({dtype: function}, dtype, size)

  @parameterized.parameters(
      (lambda x, y, z: (x + y) + (z + x[::-1]),),
      (lambda x, y, z: tf.add_n([x * 3, y, z]),),
      (lambda x, y, z: tf.add_n([x, y, z * 3]),),
  )
  def testSumWhoseOrderDependsOnBuffersStaysStocks(self, function):
    rows = np.random.default_rng(0).normal(size=(3, 200, 13)).astype("f")
    source = Dataset.from_tensor_slices(tuple(rows))
    self.assertEquivalent(
        lambda: source.map(function).map(tf.abs).batch(50),
        [base.NOT, base.VECTORIZED],
    )


class FailingRowsTest(base.VectorizeTestBase):

  @parameterized.named_parameters(
      ("Div", lambda x: raw.Div(x=7, y=x), 3, 0),
      ("FloorDiv", lambda x: 7 // x, 3, 0),
      ("FloorMod", lambda x: 7 % x, 3, 0),
      ("TruncateMod", lambda x: tf.truncatemod(7, x), 3, 0),
      ("Pow", lambda x: 2**x, 3, -1),
      ("GatherV2", lambda x: tf.gather([1.0, 2.0], x), 1, 2),
      ("CheckNumerics", lambda x: tf.debugging.check_numerics(x, "finite"),
       1.0, np.inf),
      ("Assert", base.failing_at(5), 1, 5),
      ("StringToNumber", tf.strings.to_number, "1.5", "x"),
      ("DecodeBase64", tf.io.decode_base64, "YQ", "!"),
      ("DecodeCSV", lambda x: tuple(tf.io.decode_csv(x, [0, 0])), "1,2", "1"),
      ("DecodeRaw", lambda x: tf.io.decode_raw(x, tf.int16), "ab", "abc"),
      ("Substr", lambda x: tf.strings.substr(x, 2, 1), "abc", "a"),
      ("Reshape", lambda x: tf.reshape(tf.range(x), [2, 2]), 4, 5),
      ("EnsureShape", lambda x: tf.ensure_shape(tf.range(x), [4]), 4, 5),
      ("Squeeze", lambda x: tf.squeeze(tf.range(x), [0]), 1, 2),
      ("StridedSlice", lambda x: tf.range(x)[3], 4, 3),
      ("Broadcast", lambda x: tf.range(x) + [1, 2, 3], 3, 2),
      ("Fill", lambda x: tf.fill([x], 1.0), 2, -1),
  )  # fmt: skip
  def testOnlyThoseRowsFail(self, function, good, bad):
    failing = (0, 17, 18, 63, 99)
    rows = [bad if i in failing else good for i in range(100)]
    dataset = Dataset.from_tensor_slices([[row] for row in rows])
    dataset = dataset.map(lambda row: function(row[0]))
    recorded = self.assertEquivalent(lambda: dataset)
    self.assertSequenceEqual(
        [i for i, x in enumerate(recorded) if isinstance(x, outcomes.Error)],
        failing,
    )


def _example(rng):
  example = tf.train.Example()
  feature = example.features.feature
  feature["pair"].float_list.value.extend(rng.normal(size=2))
  feature["ids"].int64_list.value.extend(rng.integers(9, size=rng.integers(4)))
  feature["words"].bytes_list.value.extend([b"w"] * rng.integers(3))
  if rng.random() < 0.5:
    feature["label"].int64_list.value.append(-3)
  return example.SerializeToString()


class ParsingTest(base.VectorizeTestBase):

  def assertParsesAlike(self, parse, records, odd_records):
    dataset = Dataset.from_tensor_slices(records).map(parse)
    expected = iterations.record(dataset)
    with row_counts.counting() as counts:
      iterations.assert_same(expected, iterations.record(vectorize(dataset)))
    self.assertGreater(counts.by_column, len(records) // 2)
    for i, record in enumerate(odd_records):
      records.insert(20 + 30 * i, record)
    self.assertEquivalent(
        lambda: Dataset.from_tensor_slices(records).map(parse)
    )

  @parameterized.parameters(False, True)
  def testParseExample(self, with_sequence):
    features = {
        "pair": tf.io.FixedLenFeature([2], tf.float32),
        "label": tf.io.FixedLenFeature([], tf.int64, 7),
        "ids": tf.io.VarLenFeature(tf.int64),
        "words": tf.io.RaggedFeature(tf.string),
    }
    if with_sequence:
      features["ids"] = tf.io.FixedLenSequenceFeature([], tf.int64, True)
    rng = np.random.default_rng(0)
    records = [_example(rng) for _ in range(200)]

    def parse(record):
      parsed = tf.io.parse_single_example(record, features)
      return parsed, parsed["label"] + 1

    self.assertParsesAlike(
        parse, records, [b"", b"\x0a\x7f", records[0] + records[1]]
    )

  @parameterized.product(
      dtype=["float32", "int64", "bool", "string"], shape=[None, [7]]
  )
  def testParseTensor(self, dtype, shape):
    def serialized(values):
      return tf.io.serialize_tensor(tf.constant(values)).numpy()

    def parse(record):
      # With a shape, this is `ParseTensorV1000`.
      return tf.io.parse_tensor(record, dtype, element_shape=shape)

    rows = _ordinary(np.random.default_rng(0), dtype, (200, 7))
    odd = [serialized(rows[:2]), serialized(np.int8(1)), b"", b"\xff"]
    self.assertParsesAlike(parse, list(map(serialized, rows)), odd)


if __name__ == "__main__":
  tf.test.main()
