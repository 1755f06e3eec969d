# SPDX-License-Identifier: Apache-2.0
"""Functions for the rules that take rows of differing shapes and arguments."""

import functools
from typing import Any

import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import uneven_rows

Case = uneven_rows.Case
_each = uneven_rows.cases
raw, image, strings = tf.raw_ops, tf.image, tf.strings

_MEAN, _SPREAD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def _long(x: tf.Tensor) -> tf.Tensor:
  return tf.cast(x, tf.int64)


def _float(x: tf.Tensor) -> tf.Tensor:
  return tf.cast(x, tf.float32)


def _sparse(ids: tf.Tensor) -> tf.SparseTensor:
  places = tf.range(tf.size(ids, tf.int64))[:, None] * 2
  return tf.SparseTensor(places, ids, [14])


def _in_two_rows(values: tf.Tensor) -> tf.SparseTensor:
  places = tf.range(tf.size(values, tf.int64))
  rows = _long(places > 1)
  return tf.SparseTensor(tf.stack([rows, places], 1), values, [2, 14])


def _split(texts: tf.Tensor, separator: str, most: int = -1) -> Any:
  return tuple(raw.StringSplitV2(input=texts, sep=separator, maxsplit=most))


def _old_split(texts: tf.Tensor, delimiter: str, skip: bool) -> Any:
  return tuple(
      raw.StringSplit(input=texts, delimiter=delimiter, skip_empty=skip)
  )


def _splits(values: tf.Tensor) -> tf.Tensor:
  size = tf.size(values, tf.int64)
  return tf.stack([0, size // 3, size])


def _to_dense(values: tf.Tensor, shape: Any, default: Any) -> tf.Tensor:
  return raw.RaggedTensorToTensor(
      shape=shape,
      values=values,
      default_value=tf.constant(default, values.dtype),
      row_partition_tensors=[_splits(values)],
      row_partition_types=["ROW_SPLITS"],
  )


def _ngrams(words: tf.Tensor, widths: list[int], pad: int) -> Any:
  return tuple(
      raw.StringNGrams(
          data=words,
          data_splits=_splits(words),
          separator="_",
          ngram_widths=widths,
          left_pad="<",
          right_pad=">",
          pad_width=pad,
          preserve_short_sequences=len(widths) == 1,
      )
  )


def _through_variant(ids: tf.Tensor) -> tf.Tensor:
  encoded = raw.RaggedTensorToVariant(
      rt_nested_splits=[], rt_dense_values=ids, batched_input=False
  )
  return raw.RaggedTensorFromVariant(
      encoded_ragged=encoded,
      input_ragged_rank=0,
      output_ragged_rank=0,
      Tvalues=ids.dtype,
  )[1]


def _resize(op: Any, x: tf.Tensor, size: Any) -> Any:
  return tuple(
      op(images=x[None], size=size, align_corners=a, half_pixel_centers=h)
      for a, h in ((False, False), (False, True), (True, False))
  )


def _replacements(text: tf.Tensor, *patterns: str) -> Any:
  return tuple(
      strings.regex_replace(text, pattern, rewrite)
      for pattern in patterns
      for rewrite in ("", " ", "<>", r"\0!")
  )


def _factor(i: tf.Tensor, low: float, high: float) -> tf.Tensor:
  return low + _float(i % 17) * ((high - low) / 16)


def _ids(x: tf.Tensor, i: tf.Tensor) -> tf.Tensor:
  return tf.range(tf.shape(x)[0]) + i % 3


def _sorted_copies(x: tf.Tensor, count: tf.Tensor) -> Any:
  values = tf.tile(tf.reshape(x, [-1]), [count])
  return tf.math.top_k(values, tf.size(values))


def _seed(i: tf.Tensor) -> tf.Tensor:
  return tf.stack([i, i * -77777])


# fmt: off
@functools.cache
def lengths() -> list[Case]:
  """Returns the cases on numbers."""
  return [
      *_each("AddV2 Mul Equal SelectV2 Cast", "ids",
             lambda x, i: tf.where(x == 3, x * x, x + _long(i)),
             lambda x, i: tf.where(x == _long(i % 9), _float(x * 2 + 1), 0.5)),
      *_each("FloorDiv", "ids", lambda x, i: 100 // (x + 1)),
      *_each("Exp Log Tanh", "floats",
             lambda x, i: (tf.exp(x), tf.math.log(x), tf.tanh(x))),
      *_each("Sub Mul RealDiv", "floats",
             lambda x, i: (1.5 - x * 0.3) / 0.7,
             lambda x, i: (x * _float(i + 1) - x, x / x)),
      *_each("Shape Size ZerosLike", "table", lambda x, i: (
          tf.shape(x, tf.int64), tf.size(x), raw.ZerosLike(x=x))),
      *_each("StridedSlice", "ids",
             lambda x, i: (x[:4], x[1:], x[-2:], x[:100], x[::-1]),
             lambda x, i: (x[i % 3], x[-1], x[i % 9 - 4 : i % 7])),
      *_each("StridedSlice", "table",
             lambda x, i: (x[i % 3], x[i % 4 : i % 4 + 2], x[:, i % 4])),
      *_each("StridedSlice", "texts", lambda x, i: (x[i % 2], x[1 : i % 5])),
      *_each("GatherV2", "ids",
             lambda x, i: tf.gather(x, x % 3),
             lambda x, i: tf.gather(tf.range(60.0), x),
             lambda x, i: tf.gather(tf.as_string(tf.eye(20, 3)), x)),
      *_each("GatherV2", "table", lambda x, i: tf.gather(x, [[i % 3], [0]])),
      *_each("Pad PadV2", "ids", lambda x, i: (
          tf.pad(x, [[0, 8 - tf.size(x)]]),
          tf.pad(x, [[i % 2, 1]], constant_values=_long(i)))),
      *_each("ConcatV2 Pack Tile Fill", "ids", lambda x, i: (
          tf.concat([[1], x, [_long(i)], x], 0), tf.stack([x, -x], 1),
          tf.tile(x, [i % 3]), tf.fill([i % 4, 2], i))),
      *_each("ConcatV2 PadV2", "texts", lambda x, i: tf.pad(
          tf.concat([["<s>"], x], 0), [[0, 2]], constant_values="pad")),
      *_each("Reshape ExpandDims Transpose Split", "table", lambda x, i: (
          tf.reshape(x, [-1, 2]), tf.expand_dims(x, 1), tf.transpose(x),
          *tf.split(x, 2, 1))),
      *_each("Sum Prod Max Min All Any", "ids", lambda x, i: (
          tf.reduce_sum(x), tf.reduce_prod(x * 99991), tf.reduce_max(x),
          tf.reduce_min(x, keepdims=True), tf.reduce_all(x > 2),
          tf.reduce_any(x > 17))),
      *_each("Max Min", "floats",
             lambda x, i: (tf.reduce_max(x), tf.reduce_min(x))),
      *_each("Sum Mean", "floats",
             lambda x, i: (tf.reduce_sum(x), tf.reduce_mean(x)),
             by_column=False),
      *_each("Range", "ids",
             lambda x, i: (tf.range(i % 7), tf.range(i, -3, -1 - i % 50)),
             lambda x, i: tf.range(x[0], 25, x[1] + 1)),
      *_each("Where", "table", lambda x, i: (
          tf.where(x > 4), tf.where(x[:, 0] > 4), tf.where(x[None] > 7))),
      *_each("Where Any", "text", lambda x, i: (
          tf.where(mask := tf.io.decode_raw(x, tf.bool)), tf.reduce_any(mask)),
             by_column=False),
      *_each("Bincount DenseBincount", "ids", lambda x, i: (
          raw.Bincount(arr=tf.cast(x, tf.int32), size=i % 30,
                       weights=tf.zeros([0])),
          raw.DenseBincount(input=x, size=_long(12), binary_output=True,
                            weights=tf.zeros([0], tf.int64)))),
      *_each("OneHot Bucketize AsString", "ids", lambda x, i: (
          tf.one_hot(x, 5), tf.as_string(x),
          raw.Bucketize(input=x, boundaries=[2, 9]))),
      *_each("SparseToDense", "ids",
             lambda x, i: tf.sparse.to_dense(_sparse(x), _long(-1))),
      *_each("SparseToDense", "table", lambda x, i: raw.SparseToDense(
          sparse_indices=x[:2, :2], output_shape=[8, 8 + i % 2],
          sparse_values=["a", "b"], default_value="?"), by_column=False),
      *_each("RaggedTensorToTensor", "ids",
             lambda x, i: (_to_dense(x, -1, 7), _to_dense(x, [3, 2], 0))),
      *_each("RaggedTensorToTensor", "texts",
             lambda x, i: _to_dense(x, [-1, 3], "none")),
      *_each("RaggedTensorToVariant RaggedTensorFromVariant", "ids",
             lambda x, i: _through_variant(x)),
      *_each("SerializeSparse DeserializeSparse", "ids",
             lambda x, i: tuple(raw.DeserializeSparse(
                 serialized_sparse=tf.io.serialize_sparse(
                     _sparse(x), tf.variant), dtype=tf.int64))),
  ]


@functools.cache
def text() -> list[Case]:
  """Returns the cases on strings."""
  return [
      *_each("StringSplitV2", "texts",
             lambda x, i: [_split(x, s) for s in ("", " ", "--", "  ")],
             lambda x, i: [_split(x, s, n) for s in ("", " ") for n in (1, 2)],
             lambda x, i: [_split(x, s, 0) for s in ("", ",")]),
      *_each("StringSplit", "texts", lambda x, i: [
          _old_split(x, s, skip)
          for s in ("", " ", " ,-") for skip in (False, True)]),
      *_each("StringSplitV2 StringToHashBucketFast", "text",
             lambda x, i: strings.to_hash_bucket_fast(strings.split(x), 99)),
      *_each("StringSplitV2", "texts",
             lambda x, i: (strings.split(x), strings.split(x, ",").to_tensor()),
             by_column=False),
      *_each("StringLower StringUpper StringStrip StringLength", "texts",
             lambda x, i: (strings.lower(x), strings.upper(x),
                           strings.lower(x, "utf-8"), strings.strip(x),
                           strings.length(x))),
      *_each("StaticRegexReplace", "texts",
             lambda x, i: _replacements(x, r"[^a-z]", r"\s+", r"[[:punct:]]"),
             lambda x, i: _replacements(x, r"\.", r"\+", r"\W", "[^,]+"),
             lambda x, i: _replacements(x, r"[a-e]*", r"[a][ ]", r"[\]e]+"),
             lambda x, i: _replacements(x, "", r"[]a]", "[+-[:digit:]]")),
      *_each("RegexReplace", "text", lambda x, i: (
          raw.RegexReplace(input=x, pattern="[ ,]+", rewrite="_"),
          raw.RegexReplace(input=x, pattern="[ ,]", rewrite="_",
                           replace_global=False))),
      *_each("StringJoin Substr StaticRegexFullMatch", "texts", lambda x, i: (
          strings.join([x, "!", x]), strings.substr(x, 0, 2),
          strings.regex_full_match(x, ".*a.*"))),
      *_each("StringNGrams", "texts",
             lambda x, i: [_ngrams(x, w, 0) for w in ([1, 2], [4])],
             lambda x, i: [_ngrams(x, [2, 3], p) for p in (-1, 1)]),
      *_each("UnicodeDecode UnicodeDecodeWithOffsets", "texts", lambda x, i: (
          *raw.UnicodeDecode(input=x, input_encoding="UTF-8"),
          *raw.UnicodeDecodeWithOffsets(
              input=x, input_encoding="UTF-8", errors="ignore"))),
      *_each("UnicodeDecode", "text", lambda x, i: tuple(raw.UnicodeDecode(
          input=x, input_encoding="UTF-8", errors="strict"))),
      *_each("UnicodeEncode", "ids", lambda x, i: raw.UnicodeEncode(
          input_values=tf.cast(x * 999, tf.int32), input_splits=_splits(x),
          output_encoding="UTF-8")),
      *_each("UnicodeTranscode", "texts",
             lambda x, i: strings.unicode_transcode(x, "UTF-8", "UTF-16-BE")),
      *_each("UnicodeTranscode UnicodeDecode", "text", lambda x, i: (
          strings.unicode_transcode(
              wide := b"\xff\xfe" + x + x, "UTF-16", "UTF-8"),
          *raw.UnicodeDecode(input=wide, input_encoding="UTF-16")),
             by_column=False),
      *_each("DecodeRaw", "text", lambda x, i: tf.io.decode_raw(x, tf.uint8)),
      *_each("DecodeRaw", "text", lambda x, i: tf.io.decode_raw(x, tf.int16),
             by_column=False),
  ]


@functools.cache
def images() -> list[Case]:
  """Returns the cases on images, of one size and of many."""
  result = []
  for whole, real in ("icon", "tile"), ("photo", "picture"):
    result += [
        *_each("Cast Sub", whole,
               lambda x, i: (_float(x) / 255.0 - _MEAN) / _SPREAD,
               lambda x, i: (1.0 - (y := _float(x)) * 2.0, y - _float(i))),
        *_each("Pad Slice ReverseV2 Transpose", whole, lambda x, i: (
            tf.slice(tf.pad(x, [[2, 2], [1, 3], [0, 0]]), [i % 3, i % 2, 0],
                     [3, 4, 3]),
            tf.reverse(x, [i % 2]), tf.transpose(x, [2, 0, 1]))),
        *_each("AdjustContrastv2", real, lambda x, i: raw.AdjustContrastv2(
            images=x, contrast_factor=_factor(i, -1, 3))),
        *_each("AdjustHue", real,
               lambda x, i: raw.AdjustHue(images=x, delta=_factor(i, -1, 1))),
        *_each("AdjustSaturation", real, lambda x, i: raw.AdjustSaturation(
            images=x, scale=_factor(i, -1, 3))),
        *_each("AdjustHue AdjustSaturation", real, lambda x, i: [
            (raw.AdjustHue(images=y, delta=0.1),
             raw.AdjustSaturation(images=y, scale=0.9))
            for y in ((x + 12) * 1e-39, x * [1, 0, 1e-9])], by_column=False),
        *_each("AddV2", real,
               lambda x, i: image.adjust_brightness(x, _factor(i, -1, 1))),
    ]
    for kind in whole, real:
      result += [
          *_each("ResizeBilinear", kind,
                 lambda x, i: _resize(raw.ResizeBilinear, x, [13, 17]),
                 lambda x, i: _resize(raw.ResizeBilinear, x[..., :1],
                                      [1 + i % 2, 1 + i % 23])),
          *_each("ResizeNearestNeighbor", kind, lambda x, i: _resize(
              raw.ResizeNearestNeighbor, x, [1 + i % 19, 1 + i % 23])),
      ]
  return result + _each(
      "AdjustHue AdjustSaturation", "icon",
      lambda x, i: image.random_hue(image.random_saturation(
          image.random_flip_up_down(image.random_crop(x, [5, 5, 3])), 0, 2),
          0.5), by_column=False)


@functools.cache
def draws() -> list[Case]:
  """Returns the cases on random numbers."""
  random, reals, wholes = tf.random, ("float32", "float64"), ("int32", "int64")
  return [
      *_each("RandomUniform RandomStandardNormal TruncatedNormal", "ids",
             lambda x, i: [
                 draw([i % 70], dtype=dtype) for dtype in reals for draw in (
                     random.uniform, random.normal, random.truncated_normal)]),
      *_each("RandomUniformInt", "ids", lambda x, i: [
          random.uniform([i % 5, 9], -3, tf.cast(x[0] - 2, dtype), dtype)
          for dtype in wholes]),
      *_each("StatelessRandomGetKeyCounter StatelessRandomUniformV2 "
             "StatelessRandomNormalV2 StatelessTruncatedNormalV2", "ids",
             lambda x, i: [
                 draw([i % 70], _seed(i), dtype=dtype)
                 for dtype in reals for draw in (
                     random.stateless_uniform, random.stateless_normal,
                     random.stateless_truncated_normal)]),
      *_each("StatelessRandomUniformIntV2", "ids", lambda x, i: [
          random.stateless_uniform([i % 70], _long(_seed(i)) * 2**31, 0,
                                   tf.cast(x[0] + 1, dtype), dtype)
          for dtype in wholes]),
      *_each("StatelessRandomUniformFullIntV2", "ids", lambda x, i: [
          random.stateless_uniform([i % 70], _seed(i), None, None, dtype)
          for dtype in (*wholes, "uint32", "uint64")]),
  ]


@functools.cache
def movements() -> list[Case]:
  """Returns the cases that move values, each row in its own way."""
  return [
      *_each("StridedSlice", "photo",
             lambda x, i: (x[..., i % 3], x[None, ::-2, None, i % 2:],
                           x[i % 5 - 4:, ..., None, ::-1], x[..., None]),
             lambda x, i: (x[9:i % 9 - 6:-1, -i % 4::1 + i % 3], x[i % 3, -1])),
      *_each("Slice Tile Transpose ReverseV2", "photo", lambda x, i: (
          tf.slice(x, [i % 3, 1, 0], [-1, i % 4, 2]),
          tf.tile(x, [i % 3, 1, 1 + i % 2]),
          tf.transpose(x, tf.roll([0, 1, 2], i, 0)),
          tf.reverse(x, [i % 6 - 3]))),
      *_each("Pad PadV2 MirrorPad Roll", "table", lambda x, i: (
          tf.pad(x, [[i % 3, 1], [0, i % 2]]),
          tf.pad(x, [[0, i % 3], [2, 1]], constant_values=i),
          tf.pad(x, [[i % 3, 2], [3, i % 2]], "REFLECT"),
          tf.pad(x, [[i % 4, 1], [4, 0]], "SYMMETRIC"),
          tf.roll(x, [i, -i, 1], [0, -1, 0]))),
      *_each("ConcatV2 Pack Unpack Split SplitV", "table", lambda x, i: (
          tf.concat([x, x[::-1]], i % 2), tf.stack([x, x + 1], -1),
          *tf.unstack(x, 4, axis=1), *tf.split(x, 2, 1),
          *tf.split(x, tf.stack([i % 3, -1]), num=2))),
      *_each("Fill BroadcastTo Reshape ExpandDims Squeeze", "table",
             lambda x, i: (
                 tf.fill([i % 3, 2], i),
                 tf.broadcast_to(x[:, :1], [i % 3, tf.shape(x)[0], 2]),
                 tf.reshape(x, [-1, 1 + i % 2]), tf.expand_dims(x, i % 6 - 3),
                 tf.squeeze(x[:, :1], -1))),
      *_each("PadV2 Tile ConcatV2", "texts", lambda x, i: (
          tf.pad(x, [[i % 3, 1]], constant_values="a long text" * 3),
          tf.tile(x, [i % 3]), tf.concat([x[::-1], ["end"]], 0))),
  ]


@functools.cache
def orders() -> list[Case]:
  """Returns the cases that go along an axis."""
  return [
      *(case for kind in ("floats", "ids", "table", "picture") for case in (
          *_each("Cumsum", kind, lambda x, i: [
              tf.cumsum(x, axis, exclusive, reverse) for axis in (0, -1)
              for exclusive in (False, True) for reverse in (False, True)]),
          *_each("ArgMax ArgMin", kind, lambda x, i: (
              tf.argmax(x), tf.argmin(x, -1, tf.int32))),
          *_each("TopKV2", kind, lambda x, i: (
              *tf.math.top_k(x, i % 4), *_sorted_copies(x, i % 30))),
          *_each("UnsortedSegmentSum", kind, lambda x, i: (
              tf.math.unsorted_segment_sum(x, _ids(x, i) % 4 - 1, 3 + i % 2))),
          *_each("RandomShuffle", kind, lambda x, i: tf.random.shuffle(x)),
      )),
      *_each("SegmentSum", "table", lambda x, i: (
          tf.math.segment_sum(x, _ids(x, i) * 2 // 3))),
      *_each("RandomShuffle StatelessShuffle", "texts", lambda x, i: (
          tf.random.shuffle(x),
          tf.random.experimental.stateless_shuffle(x, _seed(i)))),
      *_each("Sum Mean", "tile", lambda x, i: (
          tf.reduce_sum(x), tf.reduce_sum(x, [1, 2]), tf.reduce_mean(x, -1),
          tf.reduce_mean(x), tf.reduce_sum(tf.tile(x, [9, 1, 1])))),
      *_each("Cast", "floats", lambda x, i: [
          (short := tf.cast(x * scale, dtype), _float(short))
          for scale in (1e-6, 1e4) for dtype in (tf.float16, tf.bfloat16)]),
      *_each("RaggedGather", "ids", lambda x, i: tuple(tf.nest.flatten(
          raw.RaggedGather(params_nested_splits=[_splits(x)],
                           params_dense_values=x, indices=x[:3] % 2,
                           OUTPUT_RAGGED_RANK=1)))),
      *_each("RFFT IRFFT", "tile", lambda x, i: tf.signal.irfft(
          tf.signal.rfft(tf.reshape(x, [3, -1]), [32]))),
      *_each("SparseCross SparseCrossV2 SparseCrossHashed", "ids",
             lambda x, i: (
          raw.SparseCrossHashed(
              indices=[(s := _in_two_rows(x)).indices], values=[s.values],
              shapes=[s.dense_shape], dense_inputs=[tf.fill([2, 1], _long(i))],
              num_buckets=99, strong_hash=False, salt=[1, 2])[1],
          tf.sparse.cross_hashed([_in_two_rows(x), tf.fill([2, 2], _long(i))]),
          tf.sparse.cross([_in_two_rows(x), _in_two_rows(tf.as_string(x))]))),
      *_each("Multinomial StatelessMultinomial", "floats", lambda x, i: (
          tf.random.categorical(x[None] * 9, i % 6, tf.int32),
          tf.random.stateless_categorical(x[None], i % 6, _seed(i)))),
      *_each("Multinomial", "floats", lambda x, i: tf.random.categorical(
          tf.tile(x[None], [i % 3, 1]), i % 6), by_column=False),
      *_each("TensorListGetItem", "ids", lambda x, i: (
          tf.TensorArray(tf.int32, 3).unstack([4, 5, 6]).read(i % 3))),
  ]
# fmt: on


TABLES = lengths, text, images, draws, movements, orders
