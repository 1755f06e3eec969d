# SPDX-License-Identifier: Apache-2.0
"""What a program gives, as plain values that can be pickled and compared."""

from collections.abc import Callable, Iterable
import dataclasses
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

# An iterator that fails this often in a row is taken to fail for ever.
_MOST_ERRORS = 3


class Dense(NamedTuple):
  """A tensor, bit for bit."""

  dtype: str
  shape: tuple[int, ...]
  content: bytes | list[bytes]


@dataclasses.dataclass(frozen=True)
class Error:
  """An error. Two are equal if their types are."""

  type: str
  message: str = dataclasses.field(default="", compare=False)


def _plain_component(value: Any) -> Any:
  if value is None:
    return None
  if isinstance(value, tf.RaggedTensor):
    return ["ragged", plain(value.values), plain(value.row_splits)]
  if isinstance(value, tf.SparseTensor):
    return ["sparse", *plain((value.indices, value.values, value.dense_shape))]
  array = np.asarray(value.numpy(), value.dtype.as_numpy_dtype)
  content = array.ravel().tolist() if array.dtype == object else array.tobytes()
  return Dense(value.dtype.name, array.shape, content)


def plain(value: Any) -> Any:
  """Converts a structure of eager dense, ragged and sparse tensors."""
  return tf.nest.map_structure(_plain_component, value)


def of_call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
  """Returns the call's `plain` result, or the `Error` of a kernel."""
  try:
    return plain(function(*args, **kwargs))
  except tf.errors.OpError as e:
    return Error(type(e).__name__, e.message)
  except UnicodeDecodeError as e:
    # TensorFlow cannot raise an error whose message quotes damaged bytes.
    return Error("InvalidArgumentError", str(e))


def of_dataset(elements: Iterable[Any]) -> list[Any]:
  """Returns the elements and errors of a dataset or iterator, in order."""
  iterator, outcomes, errors = iter(elements), [], 0
  while errors < _MOST_ERRORS:
    try:
      outcomes.append(of_call(next, iterator))
    except StopIteration:
      break
    errors = errors + 1 if isinstance(outcomes[-1], Error) else 0
  return outcomes
