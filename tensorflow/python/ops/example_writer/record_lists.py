# SPDX-License-Identifier: Apache-2.0
"""Checks the argument of `TFRecordWriter.write_many`."""

from typing import Any

import numpy as np

from tensorflow.python.util import compat


def as_list(records: Any) -> list[bytes]:
  """Returns the bytes of each string in a vector, or raises before any."""
  array = np.asarray(records, object)
  if array.ndim != 1:
    raise ValueError(
        "Invalid `records`. Expected a vector or a list of strings, but got a"
        f" {type(records).__name__} of shape {array.shape}. Use `write` for one"
        " record."
    )
  strings = array.tolist()
  if set(map(type, strings)) == {bytes}:
    return strings
  return [compat.as_bytes(each) for each in strings]
