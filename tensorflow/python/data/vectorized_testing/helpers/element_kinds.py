# SPDX-License-Identifier: Apache-2.0
"""Datasets of every kind of element, and all that `next()` shows of them."""

import collections
from collections.abc import Callable, Mapping
import dataclasses
import functools
import re
from typing import Any

import numpy as np
import tensorflow as tf

Dataset = tf.data.Dataset
Point = collections.namedtuple("Point", "y x")

_DTYPES = (
    "bool uint8 int32 int64 uint64 bfloat16 float16 float32 float64 complex64"
    " string"
).split()
_CALLS = 8


@dataclasses.dataclass
class _Pair:
  first: Any
  second: Any

  def __tf_flatten__(self) -> Any:
    return None, (self.first, self.second)

  @classmethod
  def __tf_unflatten__(cls, _: None, components: Any) -> "_Pair":
    return cls(*components)


class _Masked(tf.experimental.ExtensionType):
  __name__ = "element_kinds.Masked"
  values: tf.Tensor
  mask: tf.Tensor


def _mapped(function: Callable[[tf.Tensor], Any]) -> Dataset:
  convert = tf.autograph.experimental.do_not_convert
  return Dataset.range(3).map(convert(lambda x: function(x)))


def _declared(value: Any, spec: tf.TypeSpec) -> Dataset:
  """Gives `value` twice, whether or not it fits `spec`."""
  twice = Dataset.from_tensors(value).repeat(2)
  variant = tf.data.experimental.to_variant(twice)
  return tf.data.experimental.from_variant(variant, spec)


def _ragged(rows: Any, **options: Any) -> Dataset:
  return Dataset.from_tensors(tf.ragged.constant(rows, **options))


def _ragged_as(shape: Any, ragged_rank: int = 1) -> Dataset:
  rows = tf.ragged.constant([[[1, 2]], [[3, 4]]], ragged_rank=1)
  return _declared(rows, tf.RaggedTensorSpec(shape, tf.int32, ragged_rank))


def _sparse(indices: Any, shape: Any = (2, 3)) -> tf.SparseTensor:
  return tf.SparseTensor(indices, tf.range(len(indices)) + 1, shape)


def _sparse_as(shape: Any) -> Dataset:
  spec = tf.SparseTensorSpec(shape, tf.int32)
  return _declared(_sparse([[0, 1], [1, 2]]), spec)


def _typed(dtype: str) -> Dataset:
  values = tf.constant([-0.0, 2.5, 100])
  values = tf.as_string(values) if dtype == "string" else tf.cast(values, dtype)
  return Dataset.from_tensors((
      values,
      values[1],
      tf.SparseTensor([[0], [2], [3]], values, [5]),
  ))


def _lying(x: tf.Tensor) -> Any:
  values = tf.range(x)
  values.set_shape([1])
  return {"a": x, "b": values}


def _slices(rows: Any, **options: Any) -> Dataset:
  return Dataset.from_tensor_slices(tf.ragged.constant(rows, **options))


_ROWS = [[1, 2], [], [3], [4], [], []]
_NESTED = [[[1], [2, 3]], [[4, 5]], [[6, 7]], [], [[8], [9]], [[], []]]
_STRUCTURES: dict[str, Callable[[tf.Tensor], Any]] = {
    "scalar": lambda x: x,
    "single": lambda x: (x,),
    "pair": lambda x: (tf.range(x), tf.fill([2, x], "a")),
    "string_scalar": tf.as_string,
    "one_key": lambda x: {"a": x},
    "wide_dict": lambda x: {f"k{i}": x + i for i in range(20, 0, -1)},
    "nested": lambda x: {"b": x, "a": (x + 1, {"d": -x, "c": x + 3}, (), {})},
    "named": lambda x: (Point(x, {"k": x + 1}), None, Point(x + 2, x + 3)),
    "ordered": lambda x: collections.OrderedDict(b=x, a=x + 1),
    "default_dict": lambda x: collections.defaultdict(list, b=x, a=x + 1),
    "dataclass": lambda x: (x, _Pair(x + 1, tf.ragged.range([x, 1])), x + 2),
    "extension": lambda x: (None, _Masked(x, x > 0), tf.ragged.range([x]), x),
    "optional": lambda x: (tf.experimental.Optional.from_value(x), x),
    "composites": lambda x: {
        "z": x,
        "r": tf.ragged.range([x, 1]),
        "n": None,
        "s": tf.sparse.from_dense(tf.range(x)),
        "a": x + 1,
    },
    "wrong_static_shape": _lying,
    "failing": lambda x: (x, 6 // (x - 1)),
}

DATASETS: dict[str, Callable[[], Dataset]] = {
    **{k: functools.partial(_mapped, f) for k, f in _STRUCTURES.items()},
    **{dtype: functools.partial(_typed, dtype) for dtype in _DTYPES},
    "unknown_rank": lambda: _declared(1, tf.TensorSpec(None, tf.int32)),
    "ragged_rows": lambda: _slices(_ROWS),
    "ragged_batches": lambda: _slices(_ROWS).batch(2),
    "ragged_static_batches": lambda: _slices(_ROWS).batch(3, True),
    "ragged_twice": lambda: _slices(_NESTED),
    "ragged_twice_batches": lambda: _slices(_NESTED).batch(2),
    "ragged_uniform": lambda: _slices(_ROWS).batch(2, True).batch(2),
    "ragged_scalars": lambda: _slices(_ROWS).unbatch(),
    "ragged_int32": lambda: _ragged(_NESTED, row_splits_dtype=tf.int32),
    "ragged_strings": lambda: _slices([["a", ""], [], ["c"], ["d"]]).batch(2),
    "ragged_vectors": lambda: _ragged([[[1, 2]], [], [[3, 4]]], ragged_rank=1),
    "ragged_even_outside": lambda: _ragged([[[1], []], [[2, 3], [4]]]),
    "ragged_no_rows": lambda: _ragged([], ragged_rank=1),
    "ragged_unknown_rank": lambda: _ragged_as(None),
    "ragged_wrong_rows": lambda: _ragged_as([3, None, 2]),
    "ragged_wrong_width": lambda: _ragged_as([None, None, 3]),
    "ragged_wrong_rank": lambda: _ragged_as([None, None]),
    "ragged_wrong_ragged_rank": lambda: _ragged_as([None] * 3, 2),
    "sparse_batches": lambda: Dataset.from_tensor_slices(
        _sparse([[0, 1], [2, 0], [2, 2]], [3, 3])
    ).batch(2),
    "sparse_empty": lambda: Dataset.from_tensors(_sparse(np.ones((0, 2), int))),
    "sparse_scalar": lambda: Dataset.from_tensors(
        _sparse(np.zeros((1, 0), int), np.zeros(0, int))
    ),
    "sparse_repeated": lambda: Dataset.from_tensors(_sparse([[1, 1], [1, 1]])),
    "sparse_negative": lambda: Dataset.from_tensors(_sparse([[-1, -2]])),
    "sparse_outside": lambda: Dataset.from_tensors(_sparse([[0, 3], [2, 0]])),
    "sparse_partly_known": lambda: _sparse_as([None, 3]),
    "sparse_unknown_rank": lambda: _sparse_as(None),
    "sparse_other_size": lambda: _sparse_as([None, 4]),
    "sparse_other_shape": lambda: _sparse_as([4, 4]),
    "sparse_wrong_rank": lambda: _sparse_as([None]),
}


def _described(value: Any) -> Any:
  """Returns the classes, contents, flags and private fields in `value`."""
  kind = type(value).__name__
  if isinstance(value, tf.Tensor):
    content = None if value.dtype == tf.variant else _described(value.numpy())
    return kind, value.dtype.name, value.shape.as_list(), value.device, content
  if isinstance(value, np.ndarray):
    items = value.ravel()
    content = _described([*items]) if value.dtype == object else items.tobytes()
    return kind, value.dtype.name, value.shape, value.flags.writeable, content
  if isinstance(value, Mapping):
    return kind, [(key, _described(item)) for key, item in value.items()]
  if isinstance(value, (list, tuple)):
    return kind, [_described(item) for item in value]
  if hasattr(value, "_type_spec") or isinstance(value, _Pair):
    return kind, _described(sorted(vars(value).items()))
  return kind, repr(value)


def outcomes(name: str, as_numpy: bool) -> list[Any]:
  """Describes what each call of `next()` gives, up to the end and beyond."""
  dataset, results = DATASETS[name](), []
  try:
    iterator = dataset.as_numpy_iterator() if as_numpy else iter(dataset)
  except TypeError as error:
    return [("refused", str(error))]
  for _ in range(_CALLS):
    try:
      results.append(("element", _described(next(iterator))))
    except Exception as error:  # pylint: disable=broad-except
      message = re.sub("0x[0-9a-f]+", "an address", str(error))
      results.append((type(error).__name__, message))
  return results
