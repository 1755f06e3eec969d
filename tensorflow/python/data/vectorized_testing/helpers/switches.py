# SPDX-License-Identifier: Apache-2.0
"""Sets `TF_DATA_VECTORIZE` for a while, and touches no other variable."""

from collections.abc import Iterator
import contextlib
import os

_VARIABLE = "TF_DATA_VECTORIZE"


@contextlib.contextmanager
def set_to(value: str) -> Iterator[None]:
  before = os.environ.get(_VARIABLE)
  os.environ[_VARIABLE] = value
  try:
    yield
  finally:
    if before is None:
      del os.environ[_VARIABLE]
    else:
      os.environ[_VARIABLE] = before
