# SPDX-License-Identifier: Apache-2.0
"""Checks the sizes that `tf.data.Dataset.rebatch` is given."""

from typing import Any

import numpy as np

from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_util
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import gen_logging_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops import string_ops

_EXPECTED = (
    "Invalid `batch_size`. Expected a positive size, or a vector of sizes of"
    " which none is negative and at least one is positive, but got"
)


def checked(batch_size: Any) -> tensor_lib.Tensor:
  """Returns `batch_size` as a tensor, which fails if the sizes are invalid.

  Args:
    batch_size: A scalar or a vector of sizes.

  Raises:
    ValueError: If the sizes are known now, and invalid.
  """
  sizes = ops.convert_to_tensor(batch_size, dtypes.int64, name="batch_sizes")
  if (sizes.shape.rank or 0) > 1:
    raise ValueError(f"{_EXPECTED} a tensor of rank {sizes.shape.rank}.")
  known = tensor_util.constant_value(sizes)
  if known is not None:
    if np.any(known < 0) or not np.any(known > 0):
      raise ValueError(f"{_EXPECTED} {known.tolist()}.")
    return sizes

  valid = math_ops.reduce_all(sizes >= 0) & math_ops.reduce_any(sizes > 0)
  check = gen_logging_ops._assert(  # pylint: disable=protected-access
      valid, [_EXPECTED, string_ops.as_string(sizes)], summarize=16
  )
  with ops.control_dependencies([check]):
    # A one-shot iterator drops control inputs, so the value needs `valid` too.
    return array_ops.gather([sizes], array_ops.where_v2(valid, 0, 1))


def static_size(sizes: tensor_lib.Tensor) -> int | None:
  """Returns the size of every whole batch, if they share one that is known."""
  known = tensor_util.constant_value(sizes)
  if known is None or np.min(known) != np.max(known):
    return None
  return int(np.max(known))
