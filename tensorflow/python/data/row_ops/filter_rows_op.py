# SPDX-License-Identifier: Apache-2.0
"""The implementation of `tf.data.Dataset.filter` with a vector predicate."""

from typing import TypeAlias

from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.data.ops import structured_function
from tensorflow.python.data.row_ops import components
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import gen_row_dataset_ops

_Function: TypeAlias = structured_function.StructuredFunctionWrapper


def selects_rows(predicate: _Function) -> bool:
  """Returns whether the result of `predicate` is statically a bool vector."""
  mask = predicate.output_structure
  return (
      isinstance(mask, tensor_lib.TensorSpec)
      and mask.dtype == dtypes.bool
      and mask.shape.rank == 1
  )


class FilterRowsDataset(components.RowDataset):
  """A `Dataset` of the rows of each batch that a predicate selects."""

  def __init__(
      self,
      input_dataset: dataset_ops.DatasetV2,
      predicate: _Function,
      name: str | None = None,
  ) -> None:
    """See `Dataset.filter` for details."""
    rows = components.static_rows(
        input_dataset.element_spec, "`filter` with a vector predicate"
    )
    (mask_rows,) = predicate.output_structure.shape.as_list()
    if None not in (rows, mask_rows) and rows != mask_rows:
      raise ValueError(
          f"Invalid `predicate`. It returns {mask_rows} values for a batch of"
          f" {rows} rows."
      )
    self._element_spec = components.with_rows(input_dataset.element_spec, None)
    self._predicate = predicate
    self._name = name
    input_dataset = components.encode_whole(input_dataset)
    variant_tensor = gen_row_dataset_ops.filter_dataset_v1000(
        input_dataset._variant_tensor,  # pylint: disable=protected-access
        other_arguments=predicate.function.captured_inputs,
        predicate=predicate.function,
        **self._common_args,
    )
    super().__init__(input_dataset, variant_tensor)

  def _functions(self) -> list[_Function]:
    return [self._predicate]

  def _transformation_name(self) -> str:
    return "Dataset.filter()"
