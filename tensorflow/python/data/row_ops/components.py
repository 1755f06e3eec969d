# SPDX-License-Identifier: Apache-2.0
"""What the datasets that work on rows need to know about batches."""

from typing import Any

from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.data.ops import map_op
from tensorflow.python.data.ops import structured_function
from tensorflow.python.data.util import nest
from tensorflow.python.data.util import structure
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import sparse_tensor
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_shape
from tensorflow.python.framework import type_spec
from tensorflow.python.ops.ragged import ragged_tensor

# pylint: disable=protected-access


class RowDataset(dataset_ops.UnaryDataset):
  """A dataset whose kernel takes and gives ragged and sparse values whole."""

  _element_spec: Any

  @property
  def element_spec(self) -> Any:
    return self._element_spec


def is_ragged_or_sparse(spec: type_spec.TypeSpec) -> bool:
  return isinstance(
      spec, (ragged_tensor.RaggedTensorSpec, sparse_tensor.SparseTensorSpec)
  )


def _shapes(spec: type_spec.TypeSpec) -> list[tensor_shape.TensorShape]:
  return [spec.shape] if is_ragged_or_sparse(spec) else [
      flat.shape for flat in spec._flat_tensor_specs
  ]


def static_rows(element_spec: Any, transformation: str) -> int | None:
  """Returns the number of rows in each element, if that is known statically.

  Args:
    element_spec: The elements' type.
    transformation: What needs them to be batches, for error messages.

  Raises:
    TypeError: If a component is of a kind that has no rows.
    ValueError: If a component is a scalar, or two differ in length.
  """
  rows = None
  for index, spec in enumerate(nest.flatten(element_spec)):
    if not isinstance(spec, type_spec.BatchableTypeSpec):
      raise TypeError(
          f"{transformation} needs batches, but component {index} is a {spec},"
          " which has no rows."
      )
    for shape in _shapes(spec):
      if shape.rank == 0:
        raise ValueError(
            f"{transformation} needs batches, but component {index} is a"
            " scalar. Call `batch` first."
        )
      length = tensor_shape.dimension_value(shape[0])
      if rows is None:
        rows = length
      elif length not in (None, rows):
        raise ValueError(
            f"{transformation} needs components of one length, but component"
            f" {index} has {length} rows and an earlier one has {rows}."
        )
  return rows


def with_rows(element_spec: Any, rows: int | None) -> Any:
  """Returns `element_spec` with `rows` as its leading dimension."""
  return nest.map_structure(
      lambda spec: spec._unbatch()._batch(rows), element_spec
  )


def encode_whole(dataset: dataset_ops.DatasetV2) -> dataset_ops.DatasetV2:
  """Returns `dataset` with each ragged or sparse value in a single variant.

  `batch` encodes such a value as one variant for each row, and a function
  encodes it whole. The element spec is the same for both.

  Args:
    dataset: A dataset of batches.
  """
  element_spec = dataset.element_spec
  producer = dataset
  if isinstance(dataset, dataset_ops.DatasetV1Adapter):
    producer = dataset._dataset
  if isinstance(
      producer, (RowDataset, map_op._MapDataset, map_op._ParallelMapDataset)
  ) or not any(
      not isinstance(spec, tensor_lib.TensorSpec)
      and dtypes.variant in structure.get_flat_tensor_types(spec)
      for spec in nest.flatten(element_spec)
  ):
    return dataset

  def encode(*args: Any) -> list[tensor_lib.Tensor]:
    unpacked = structured_function._should_unpack(element_spec)
    return structure.to_tensor_list(element_spec, args if unpacked else args[0])

  # By this name, kernels that count rows know that the map changes none.
  encoded = map_op._MapDataset(dataset, encode, name="encode_whole")
  return dataset_ops._RestructuredDataset(encoded, element_spec)
