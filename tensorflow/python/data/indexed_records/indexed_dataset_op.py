# SPDX-License-Identifier: Apache-2.0
"""The implementation of `tf.data.TFRecordDataset` with `index_files`."""

from typing import Any

from tensorflow.python.data.ops import dataset_ops
from tensorflow.python.data.ops import from_tensor_slices_op
from tensorflow.python.data.util import convert
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import gen_indexed_record_ops
from tensorflow.python.types import data as data_types
from tensorflow.python.util import compat
from tensorflow.python.util import nest

_INTERLEAVE = (
    "`interleave` a dataset of pairs of names with `lambda path, index:"
    " tf.data.TFRecordDataset(path, index_files=index)`."
)


def _as_vector(argument: str, names: Any) -> tensor_lib.Tensor:
  if isinstance(names, data_types.DatasetV2):
    raise TypeError(
        f"With an index, `{argument}` must be a string, a list or a tensor, but"
        f" it is a dataset. You can {_INTERLEAVE}"
    )
  names = ops.convert_to_tensor(
      nest.map_structure(compat.path_to_str, names), dtype_hint=dtypes.string
  )
  if names.dtype != dtypes.string:
    raise TypeError(
        f"Invalid `{argument}`. Expected strings, but got {names.dtype.name}."
    )
  return array_ops.reshape(names, [-1], name=argument)


class TFRecordDatasetV1000(dataset_ops.UnaryDataset):
  """The records of files that have indexes. Reports go by its op's name."""

  def __init__(
      self,
      filenames: Any,
      index_files: Any,
      compression_type: Any,
      buffer_size: Any,
      num_parallel_reads: Any,
      name: str | None,
  ) -> None:
    if num_parallel_reads is not None:
      raise ValueError(
          "With `index_files`, records are numbered file after file, so there"
          f" can be no `num_parallel_reads`. To mix the files, {_INTERLEAVE}"
      )
    files = _as_vector("filenames", filenames)
    indexes = _as_vector("index_files", index_files)
    if not files.shape.is_compatible_with(indexes.shape):
      raise ValueError(
          f"Expected one of `index_files` for each of the {files.shape[0]}"
          f" `filenames`, but got {indexes.shape[0]}."
      )
    self.names = from_tensor_slices_op._TensorSliceDataset(  # pylint: disable=protected-access
        (files, indexes), is_files=True, name=name
    )
    self._name = name
    variant = gen_indexed_record_ops.tf_record_dataset_v1000(
        self.names._variant_tensor,  # pylint: disable=protected-access
        convert.optional_param_to_tensor(
            "compression_type", compression_type, "", dtypes.string
        ),
        convert.optional_param_to_tensor("buffer_size", buffer_size, -1),
        **self._common_args,
    )
    super().__init__(self.names, variant)

  @property
  def element_spec(self) -> tensor_lib.TensorSpec:
    return tensor_lib.TensorSpec([], dtypes.string)
