# SPDX-License-Identifier: Apache-2.0
"""Converts an element's components as `as_numpy_iterator` does."""

from collections.abc import Callable
import contextlib
import itertools
from typing import Any

import numpy as np

from tensorflow.python.framework import none_tensor
from tensorflow.python.framework import sparse_tensor
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops.ragged import ragged_tensor


def _dense(tensor: Any) -> Any:
  value = tensor._numpy()
  if isinstance(value, np.ndarray):
    value.setflags(write=False)  # It shares an immutable tensor's memory.
  return value


def _rows(tensor: Any) -> np.ndarray:
  """Returns `tensor.numpy()`, with less work for each row of a ragged one."""
  if not isinstance(tensor, ragged_tensor.RaggedTensor):
    return tensor.numpy()
  values, splits = _rows(tensor.values), tensor.row_splits._numpy()
  count, lengths = len(splits) - 1, set((splits[1:] - splits[:-1]).tolist())
  if len(lengths) <= 1:
    return values.reshape(count, max(lengths, default=0), *values.shape[1:])
  bounds = itertools.pairwise(splits.tolist())
  rows = [values[start:end] for start, end in bounds]
  return np.fromiter(rows, object, count)


def _ragged(tensor: Any) -> Any:
  if not isinstance(tensor, ragged_tensor.RaggedTensor):
    return _dense(tensor)
  array = _rows(tensor)
  array.setflags(write=False)
  return array


def _scattered(tensor: sparse_tensor.SparseTensor) -> np.ndarray:
  """Returns `tensor._numpy()`, which runs several ops for each value."""
  indices, values = tensor.indices._numpy(), tensor.values._numpy()
  if indices.shape[1] and values.dtype.kind in "biufc":
    array = np.zeros(tensor.dense_shape._numpy(), values.dtype)
    with contextlib.suppress(IndexError):
      array[tuple(indices.T)] = values
      return array
  return tensor._numpy()


def _sparse(tensor: sparse_tensor.SparseTensor) -> np.ndarray:
  array = _scattered(tensor)
  array.setflags(write=False)
  return array


# By the class of a component's spec.
CONVERTERS: dict[type, Callable[[Any], Any]] = {
    tensor_lib.TensorSpec: _dense,
    ragged_tensor.RaggedTensorSpec: _ragged,
    sparse_tensor.SparseTensorSpec: _sparse,
    none_tensor.NoneTensorSpec: lambda _: None,
}
