# SPDX-License-Identifier: Apache-2.0
"""Converts the `padding_values` of `tf.data.Dataset.rebatch` to tensors."""

from typing import Any

import numpy as np

from tensorflow.python.data.row_ops import components
from tensorflow.python.data.util import nest
from tensorflow.python.data.util import structure
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_util
from tensorflow.python.framework import type_spec
from tensorflow.python.ops import array_ops
from tensorflow.python.ops.ragged import ragged_tensor


def _check_exact(value: Any, dtype: dtypes.DType) -> None:
  """Refuses a number that conversion to `dtype` would truncate or wrap."""
  if not dtype.is_integer:
    return
  if isinstance(value, (np.ndarray, np.generic)) and value.ndim == 0:
    value = value.item()
  if isinstance(value, float):
    raise TypeError(f"{value} is not an integer")
  if isinstance(value, int) and not dtype.min <= value <= dtype.max:
    raise TypeError(f"{value} is out of range")


def _scalar(value: Any, dtype: dtypes.DType) -> tensor_lib.Tensor:
  """Returns `value` as a scalar of `dtype`; for None, zero or ""."""
  if value is None:
    if dtype in (dtypes.variant, dtypes.resource):
      raise TypeError(
          f"A component of type {dtype.name} has no default padding: pass"
          " `padding_values`."
      )
    return array_ops.zeros([], dtype)
  try:
    if not tensor_util.is_tf_type(value):
      _check_exact(value, dtype)
    scalar = ops.convert_to_tensor(value, dtype, name="padding_value")
  except (TypeError, ValueError) as e:
    raise TypeError(
        f"Invalid `padding_values`. Expected a value of type {dtype.name}, as"
        f" its component has, but got {value!r}."
    ) from e
  if not scalar.shape.is_compatible_with([]):
    raise ValueError(
        "Invalid `padding_values`. Expected scalars, but got a value of shape"
        f" {scalar.shape}."
    )
  return scalar


def _for_component(
    value: Any, spec: type_spec.TypeSpec
) -> list[tensor_lib.Tensor]:
  """Returns a padding value for each of the tensors that encode `spec`."""
  if isinstance(spec, tensor_lib.TensorSpec) or (
      # To its user, a value with no ragged dimension is a dense tensor.
      isinstance(spec, ragged_tensor.RaggedTensorSpec) and not spec.ragged_rank
  ):
    return [_scalar(value, spec.dtype)]
  if components.is_ragged_or_sparse(spec):
    return [_scalar(None, spec.dtype)]
  # An extension type's variants are its ragged and sparse fields.
  return [
      _scalar(None, dtypes.bool) if t == dtypes.variant else _scalar(value, t)
      for t in structure.get_flat_tensor_types(spec)
  ]


def flat_values(
    padding_values: Any, element_spec: Any
) -> list[tensor_lib.Tensor]:
  """Returns a scalar for each of the tensors that encode an element.

  Args:
    padding_values: A scalar or None, for all components, or a structure of them
      that matches the top of `element_spec`.
    element_spec: The elements' type.

  Raises:
    TypeError: If a value does not fit its component's type.
    TypeError, ValueError: If the structures differ.
    ValueError: If a value is not a scalar.
  """
  try:
    specs = nest.flatten_up_to(padding_values, element_spec)
  except (TypeError, ValueError) as e:
    raise type(e)(
        "Invalid `padding_values`. Expected a scalar or a structure like"
        f" {element_spec}, but got {padding_values!r}."
    ) from e
  return [
      scalar
      for value, subtree in zip(nest.flatten(padding_values), specs)
      for spec in nest.flatten(subtree)
      for scalar in _for_component(value, spec)
  ]
