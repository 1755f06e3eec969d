# SPDX-License-Identifier: Apache-2.0
"""The implementation of `tf.data.Dataset.rebatch` with a `batch_mode`."""

from typing import Any

from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.data.row_ops import batch_sizes
from tensorflow.python.data.row_ops import components
from tensorflow.python.data.row_ops import padding
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_util
from tensorflow.python.ops import gen_row_dataset_ops


def adjust_batch(
    input_dataset: dataset_ops.DatasetV2,
    batch_size: Any,
    drop_remainder: Any,
    name: str | None,
    batch_mode: str | None,
    padding_values: Any,
    with_mask: bool,
) -> dataset_ops.DatasetV2:
  """See `Dataset.rebatch` for details."""
  if batch_mode is not None and not (
      isinstance(batch_mode, str) and batch_mode in ("keep", "drop", "pad")
  ):
    raise ValueError(
        'Invalid `batch_mode`. Expected "keep", "drop" or "pad", but got'
        f" {batch_mode!r}."
    )
  if batch_mode != "pad" and (with_mask or padding_values is not None):
    raise ValueError(
        f"`{'with_mask' if with_mask else 'padding_values'}` needs"
        f' `batch_mode="pad"`, but `batch_mode` is {batch_mode!r}.'
    )
  if batch_mode != "drop" and not _is_false(drop_remainder):
    raise ValueError(
        f"`drop_remainder` contradicts `batch_mode={batch_mode!r}` unless it is"
        f" the constant False, but it is {drop_remainder!r}."
    )
  dataset = AdjustBatchDataset(
      input_dataset, batch_size, batch_mode, padding_values, with_mask, name
  )
  if isinstance(input_dataset, dataset_ops.DatasetV1):
    return dataset_ops.DatasetV1Adapter(dataset)
  return dataset


def _is_false(flag: Any) -> bool:
  value = tensor_util.constant_value(ops.convert_to_tensor(flag, dtypes.bool))
  return value is not None and not value


class AdjustBatchDataset(components.RowDataset):
  """A `Dataset` that regroups the rows of its input into other batches."""

  def __init__(
      self,
      input_dataset: dataset_ops.DatasetV2,
      batch_size: Any,
      batch_mode: str | None,
      padding_values: Any,
      with_mask: bool,
      name: str | None,
  ) -> None:
    """See `Dataset.rebatch` for details."""
    input_spec = input_dataset.element_spec
    input_rows = components.static_rows(input_spec, "`rebatch`")
    sizes = batch_sizes.checked(batch_size)
    rows = None if batch_mode == "keep" else batch_sizes.static_size(sizes)
    self._element_spec = components.with_rows(input_spec, rows)
    if with_mask:
      mask_spec = tensor_lib.TensorSpec([rows], dtypes.bool)
      self._element_spec = (self._element_spec, mask_spec)
    self._name = name
    flat_padding = []
    if batch_mode == "pad":
      flat_padding = padding.flat_values(padding_values, input_spec)
    input_dataset = components.encode_whole(input_dataset)
    variant_tensor = gen_row_dataset_ops.rebatch_dataset_v1000(
        input_dataset._variant_tensor,  # pylint: disable=protected-access
        batch_sizes=sizes,
        padding_values=flat_padding,
        batch_mode=batch_mode,
        with_mask=bool(with_mask),
        rows_per_input=-1 if input_rows is None else input_rows,
        **self._common_args,
    )
    super().__init__(input_dataset, variant_tensor)
