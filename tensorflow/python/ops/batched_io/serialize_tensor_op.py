# SPDX-License-Identifier: Apache-2.0
"""The implementation of `tf.io.serialize_tensor` with batch dimensions."""

import operator
from typing import Any

from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import gen_batched_tensor_ops

ops.NotDifferentiable("SerializeTensorV1000")


def serialize_rows(
    tensor: Any, batch_dims: int, name: str | None
) -> tensor_lib.Tensor:
  """See `tf.io.serialize_tensor` for details."""
  try:
    batch_dims = operator.index(batch_dims)
  except TypeError:
    raise TypeError(
        f"Invalid `batch_dims`. Expected an integer, but got {batch_dims!r}."
    ) from None
  if batch_dims < 0:
    raise ValueError(
        f"Invalid `batch_dims`. Expected at least 0, but got {batch_dims}."
    )
  return gen_batched_tensor_ops.serialize_tensor_v1000(tensor, batch_dims, name)
