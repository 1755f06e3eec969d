# SPDX-License-Identifier: Apache-2.0
"""Seeded functions of large rows, for the formulas and kernels of our own.

Each maker draws shapes, strides and attributes, and returns the rows and what
is mapped over them.
"""

from collections.abc import Callable
import io
from typing import Any
import wave

import numpy as np
import tensorflow as tf

from tensorflow.python.data.vectorized_testing.helpers import iterations
from tensorflow.python.data.vectorized_testing.helpers import row_counts

Rng = np.random.Generator
Function = Callable[[tf.Tensor], Any]
Drawn = tuple[np.ndarray, Function]
raw = tf.raw_ops

_ROWS = 6
_ODD_FLOATS = [np.nan, -np.nan, np.inf, -np.inf, -0.0, 0.0, 1e-40, 3e38, -3e9]
_KERNELS = (
    "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic"
)


def _pick(rng: Rng, *options: Any) -> Any:
  return options[rng.integers(len(options))]


def _values(rng: Rng, dtype: str, *shape: int) -> np.ndarray:
  """Returns rows of which the last two have ties, and awkward values."""
  values = (rng.random((_ROWS, *shape)) * 255).astype(dtype)
  values[-2] = values[-2] // 64
  if values.dtype.kind == "f":
    chosen = rng.random(shape) < 0.01
    values[-1][chosen] = _pick(rng, *_ODD_FLOATS)
    values[-1].flat[-1] = _pick(rng, *_ODD_FLOATS)
  return values


def _pictures(rng: Rng, *dtypes: str, least: int = 1) -> np.ndarray:
  sides = rng.integers(least, 90, 2)
  shape = _pick(rng, 1, 1, 3), *sides, _pick(rng, 1, 2, 3, 3, 4)
  return _values(rng, _pick(rng, *dtypes or ("uint8", "float32")), *shape)


def _size(rng: Rng) -> list[int]:
  return [_pick(rng, 1, *rng.integers(2, 120, 9).tolist()) for _ in range(2)]


def _cropped(rng: Rng, function: Function) -> Function:
  """Asks for a part of its pictures, at times."""
  return _pick(
      rng,
      function,
      function,
      lambda x: function(x)[:, 3:-2, ::-2],
      lambda x: tf.cast(function(x)[-1, :9, 5:], tf.float32) * 0.5,
  )


def _view(rng: Rng, x: tf.Tensor) -> tf.Tensor:
  rank, dims = len(x.shape), x.shape.as_list()
  axis, size = int(rng.integers(rank)), x.shape.num_elements()
  cut = slice(
      *_pick(rng, (None, None, -1), (dims[axis] // 4, None), (0, None, 2))
  )
  return _pick(
      rng,
      lambda: x[(slice(None),) * axis + (cut,)],
      lambda: tf.reverse(x, [axis]),
      lambda: tf.transpose(x, rng.permutation(rank)),
      lambda: tf.reshape(x, [dims[-1], -1]),
      lambda: tf.expand_dims(x, axis) if rank < 5 else x,
      lambda: tf.tile(x, 1 + np.eye(rank, dtype="i")[axis] * (size < 50_000)),
      lambda: tf.split(x, [dims[axis] // 3, -1], axis)[1],
      lambda: tf.concat([x, tf.ones_like(x)], axis) if size < 50_000 else x,
  )()


def _other(rng: Rng, x: tf.Tensor) -> tf.Tensor:
  """Returns something that can be broadcast against `x`."""
  part = tuple(slice(_pick(rng, None, 1)) for _ in x.shape)
  return _pick(
      rng,
      lambda: tf.cast(_pick(rng, 2, 7, 100), x.dtype),
      lambda: tf.cast(rng.integers(1, 99, x.shape[-1]), x.dtype),
      lambda: tf.reverse(x, [0])[part],
      lambda: x[-1],
  )()


def _elementwise(rng: Rng, x: tf.Tensor) -> tf.Tensor:
  y, z, bits = _other(rng, x), _other(rng, x), tf.bitwise
  binary = [tf.add, tf.subtract, tf.multiply, tf.maximum, tf.minimum]
  unary = (
      [tf.square] if x.dtype == tf.uint8 else [tf.abs, tf.negative, tf.square]
  )
  if x.dtype.is_floating:
    binary, unary = [*binary, tf.divide], [*unary, tf.floor, tf.math.ceil]
  else:
    binary += (
        bits.bitwise_and,
        bits.bitwise_or,
        bits.bitwise_xor,
        bits.left_shift,
        bits.right_shift,
    )
  compare = _pick(
      rng,
      tf.less,
      tf.less_equal,
      tf.greater,
      tf.greater_equal,
      tf.equal,
      tf.not_equal,
  )
  corner = tf.reshape(x, [-1])[0]
  return _pick(
      rng,
      *[lambda: _pick(rng, *binary)(*_pick(rng, (x, y), (y, x)))] * 4,
      lambda: _pick(rng, *unary)(x),
      lambda: tf.where(compare(x, y), x, z),
      lambda: tf.where(compare(x, y) & ~(x < z) | (x > 200), y, x),
      lambda: tf.where(corner > 99, tf.reverse(x, [-1]), x),
      lambda: tf.cast(
          x,
          _pick(
              rng, "float32", "float32", "float64", "int32", "int64", "uint8"
          ),
      ),
  )()


def formula(rng: Rng) -> Drawn:
  """A run of views and elementwise ops, some of whose steps are results too."""
  shape = _pick(rng, (70, 50, 3), (9001,), (5, 2100), (3, 31, 29, 4), (13, 9))
  dtype, seed = _pick(
      rng, "uint8", "int32", "float32", "float32"
  ), rng.integers(1 << 30)

  def function(x: tf.Tensor) -> Any:
    own, results = np.random.default_rng(seed), []
    for _ in range(own.integers(3, 12)):
      x = _pick(own, _view, _elementwise, _elementwise)(own, x)
      results += [x] * (own.random() < 0.15)
    return *results, x

  return _values(rng, dtype, *shape), function


def reduction(rng: Rng) -> Drawn:
  shape = _pick(rng, (70, 50, 3), (2, 1500, 7), (9, 9, 400), (600, 40, 1))
  dtype = _pick(rng, "uint8", "int32", "int64", "float32", "float64")
  axis = int(rng.integers(3))
  axes = _pick(rng, [axis], [0, 1], [2, 1], None)
  return _values(rng, dtype, *shape), lambda x: (
      tf.reduce_max(x, axes),
      tf.reduce_min(x, axes, keepdims=True),
      tf.reduce_any(x > 254, axes),
      tf.reduce_all(x > 0, axes),
      tf.argmax(x, axis) if dtype != "uint8" else x,
      tf.argmin(x, axis, tf.int32) if dtype != "uint8" else x,
      tf.reduce_sum(x, axes) if dtype.startswith("int") else x,
  )


def resize(rng: Rng) -> Drawn:
  op = _pick(
      rng,
      raw.ResizeBilinear,
      raw.ResizeNearestNeighbor,
      raw.ResizeBicubic,
      raw.ResizeArea,
  )
  flag = _pick(rng, "align_corners", "half_pixel_centers")
  attributes = {flag: True} if rng.random() < 0.7 else {}
  if op == raw.ResizeArea:
    attributes.pop("half_pixel_centers", None)
  size = _size(rng)
  return _pictures(rng), _cropped(
      rng, lambda x: op(images=x, size=size, **attributes)
  )


def scale_and_translate(rng: Rng) -> Drawn:
  rows, size = _pictures(rng), _size(rng)
  arguments = {
      "scale": np.float32(
          np.divide(size, rows.shape[2:4]) * _pick(rng, 1, 1, 0.8, 1.3)
      ),
      "translation": np.float32(rng.normal(size=2) * _pick(rng, 0, 0, 5)),
      "kernel_type": _pick(rng, *_KERNELS.split()),
      "antialias": _pick(rng, False, True),
  }
  return rows, _cropped(
      rng, lambda x: raw.ScaleAndTranslate(images=x, size=size, **arguments)
  )


def crop_and_resize(rng: Rng) -> Drawn:
  rows = _pictures(rng)
  method = _pick(
      rng, "bilinear", "nearest" if rows.dtype == "B" else "bilinear"
  )
  boxes = np.float32([[0, 0, 1, 1], *rng.uniform(-0.2, 1.2, (3, 4))])
  arguments = (
      boxes,
      rng.integers(rows.shape[1], size=4),
      _size(rng),
      method,
      7.5,
  )
  return rows, _cropped(rng, lambda x: tf.image.crop_and_resize(x, *arguments))


def transform(rng: Rng) -> Drawn:
  rows = _pictures(rng)
  spread = np.array([0.4, 0.4, 40, 0.4, 0.4, 40, 0.001, 0.001])
  matrices = (
      np.eye(3).flat[:8]
      + rng.normal(size=(_pick(rng, 1, rows.shape[1]), 8)) * spread
  )
  # Places that lie halfway between two pixels, or on one.
  matrices = _pick(rng, matrices, matrices, np.round(matrices * 2) / 2)
  arguments = {
      "transforms": np.float32(matrices),
      "output_shape": _size(rng),
      "interpolation": _pick(rng, "NEAREST", "BILINEAR"),
      "fill_mode": _pick(rng, "CONSTANT", "REFLECT", "WRAP", "NEAREST"),
  }
  function = _pick(
      rng,
      lambda x: raw.ImageProjectiveTransformV2(images=x, **arguments),
      lambda x: raw.ImageProjectiveTransformV3(
          images=x, fill_value=9.0, **arguments
      ),
  )
  return rows, _cropped(rng, function)


def depthwise(rng: Rng) -> Drawn:
  rows = _values(
      rng, "float32", 1, *rng.integers(92, 130, 2), _pick(rng, 1, 3, 3, 4)
  )
  weights = np.float32(
      rng.normal(size=(*rng.integers(1, 6, 2), rows.shape[-1], 1))
  )
  padding = _pick(rng, "SAME", "VALID")
  return rows, _cropped(
      rng, lambda x: tf.nn.depthwise_conv2d(x, weights, [1] * 4, padding)
  )


def colors(rng: Rng) -> Drawn:
  convert = _pick(
      rng, tf.image.rgb_to_hsv, tf.image.hsv_to_rgb, tf.image.rgb_to_grayscale
  )
  rows = _values(rng, "float32", *rng.integers(55, 99, 2), 3)
  return rows / np.float32(_pick(rng, 3, 255, 255)), convert


def histogram(rng: Rng) -> Drawn:
  low, width, bins = rng.integers([-9, 1, 2], [99, 300, 300]).tolist()
  return _values(rng, "int32", 80, 70), lambda x: (
      tf.histogram_fixed_width(x, [low, low + width], bins),
      tf.histogram_fixed_width(x, [0, 255], 256),
  )


def spectrum(rng: Rng) -> Drawn:
  length, step = _pick(rng, (255, 128), (480, 160), (64, 7), (400, 400))
  rows = _values(rng, "float32", rng.integers(2000, 12000))
  return rows, lambda x: tf.abs(tf.signal.stft(x, length, step))


def wav(rng: Rng) -> Drawn:
  channels, files = _pick(rng, 1, 1, 2), []
  for _ in range(_ROWS):
    with wave.open(file := io.BytesIO(), "wb") as writer:
      writer.setparams((channels, 2, 16000, 0, "NONE", ""))
      writer.writeframes(rng.bytes(2 * channels * rng.integers(1, 3000)))
    files.append(file.getvalue())
  files[-1] = _pick(rng, files[-1], files[-1][:-3], files[-1] + b"more")
  wanted = _pick(rng, -1, channels), _pick(rng, -1, 1500)
  return np.array(files, object), lambda x: tuple(
      tf.audio.decode_wav(x, *wanted)
  )


def png(rng: Rng) -> Drawn:
  own = _pick(rng, 1, 2, 3, 4)
  pictures = [_values(rng, "uint8", *_size(rng), own)[i] for i in range(_ROWS)]
  files = [tf.io.encode_png(picture).numpy() for picture in pictures]
  files[-1] = _pick(
      rng,
      files[-1],
      files[-1][:-20],
      tf.io.encode_png(np.uint16(pictures[0]) * 99).numpy(),
  )
  channels = _pick(rng, 3, 4, 1 if own < 3 else 3, 0 if own != 2 else 4)
  decode = _pick(rng, tf.io.decode_png, tf.io.decode_image)
  return np.array(files, object), lambda x: decode(x, channels)


# Each with the ops that it is there for.
MAKERS = {
    formula: "",
    reduction: "",
    resize: "ResizeArea ResizeBicubic",
    scale_and_translate: "ScaleAndTranslate",
    crop_and_resize: "CropAndResize",
    transform: "ImageProjectiveTransformV2 ImageProjectiveTransformV3",
    depthwise: "DepthwiseConv2dNative _MklNativeDepthwiseConv2dNative",
    colors: "HSVToRGB RGBToHSV MatMul _MklMatMul",
    histogram: "HistogramFixedWidth",
    spectrum: "ComplexAbs",
    wav: "DecodeWav",
    png: "DecodePng DecodeImage",
}


def check(maker: Callable[[Rng], Drawn], seed: int) -> bool:
  """Compares with stock. Returns whether our code took the ordinary rows."""
  rows, function = maker(np.random.default_rng(seed))
  function = tf.autograph.experimental.do_not_convert(function)
  counted = []
  for part in rows[:-2], rows:
    dataset = tf.data.Dataset.from_tensor_slices(part).map(function)
    expected = iterations.record(dataset)
    with row_counts.counting() as counts:
      iterations.assert_same(
          expected, iterations.record(tf.data.experimental.vectorize(dataset))
      )
    if counts.rows < len(part):
      raise AssertionError("The engine did not run.")
    counted.append(counts)
  return counted[0].by_column > counted[0].by_row
