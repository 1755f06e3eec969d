# SPDX-License-Identifier: Apache-2.0
"""Makes an element's components of the eager tensors that encode them.

Ragged and sparse tensors are put together without their constructors, whose
conversions and checks cost several times the op that decodes them. A value that
does not fit its spec is decoded again by the spec, which says what is wrong.
"""

from collections.abc import Callable, Sequence
from typing import Any

from tensorflow.python.framework import sparse_tensor
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_shape
from tensorflow.python.ops import gen_ragged_conversion_ops
from tensorflow.python.ops import gen_sparse_ops
from tensorflow.python.ops.ragged import ragged_tensor
from tensorflow.python.ops.ragged import row_partition

Tensors = Sequence[tensor_lib.Tensor]
Decoder = Callable[[Tensors], Any]


def decoder(spec: Any) -> Decoder:
  """Returns a function that makes a component of its flat tensors."""
  kind = type(spec)
  if kind is sparse_tensor.SparseTensorSpec and spec.shape.rank:
    return _sparse_decoder(spec)
  if (
      kind is ragged_tensor.RaggedTensorSpec
      and spec.shape.rank
      and spec.ragged_rank >= 0
      and spec.flat_values_spec is None
  ):
    return _ragged_decoder(spec)
  return lambda tensors: spec._from_compatible_tensor_list(list(tensors))


def _matcher(shape: Sequence[int | None]) -> Callable[[Sequence[int]], bool]:
  """Returns a function that says whether sizes fit the partial `shape`."""
  rank = len(shape)
  known = [(axis, size) for axis, size in enumerate(shape) if size is not None]

  def fits(sizes: Sequence[int]) -> bool:
    if len(sizes) != rank:
      return False
    return not known or all(sizes[axis] == size for axis, size in known)

  return fits


def _ragged(values: Any, splits: tensor_lib.Tensor) -> Any:
  partition = object.__new__(row_partition.RowPartition)
  partition._row_splits = splits
  partition._row_lengths = partition._value_rowids = partition._nrows = None
  partition._uniform_row_length = partition._nvals = None
  result = object.__new__(ragged_tensor.RaggedTensor)
  result._values, result._row_partition = values, partition
  return result


def _ragged_decoder(spec: ragged_tensor.RaggedTensorSpec) -> Decoder:
  ragged_rank, shape = spec.ragged_rank, spec.shape.as_list()
  types = spec.dtype.as_datatype_enum, spec.row_splits_dtype.as_datatype_enum
  values_fit = _matcher(
      [None, *shape[ragged_rank + 1 :]] if ragged_rank else shape
  )
  splits_shape = (shape[0] + 1,) if ragged_rank and shape[0] is not None else ()
  is_uniform = any(size is not None for size in shape[1 : ragged_rank + 1])

  def decode(tensors: Tensors) -> Any:
    all_splits, result = gen_ragged_conversion_ops.ragged_tensor_from_variant(
        tensors[0], -1, ragged_rank, *types
    )
    if not values_fit(result._shape_tuple()) or (
        splits_shape and all_splits[0]._shape_tuple() != splits_shape
    ):
      return spec._from_compatible_tensor_list(list(tensors))
    for splits in reversed(all_splits):
      result = _ragged(result, splits)
    if is_uniform:
      result._set_shape(spec.shape)
    return result

  return decode


def _sparse_decoder(spec: sparse_tensor.SparseTensorSpec) -> Decoder:
  dtype, fits = spec.dtype.as_datatype_enum, _matcher(spec.shape.as_list())

  def decode(tensors: Tensors) -> Any:
    indices, values, shape = gen_sparse_ops.deserialize_sparse(*tensors, dtype)
    sizes = shape._numpy().tolist()
    if not (
        fits(sizes)
        and min(sizes) >= 0
        and indices._shape_tuple() == (*values._shape_tuple(), len(sizes))
    ):
      return spec._from_compatible_tensor_list(list(tensors))
    result = object.__new__(sparse_tensor.SparseTensor)
    result._indices, result._values = indices, values
    result._dense_shape = shape
    result._dense_shape_default = tensor_shape.TensorShape(sizes)
    return result

  return decode
