# SPDX-License-Identifier: Apache-2.0
"""Sets one of the switches for a while, and touches no other variable."""

from collections.abc import Iterator
import contextlib
import os


@contextlib.contextmanager
def set_to(value: str, variable: str = "TF_DATA_VECTORIZE") -> Iterator[None]:
  before = os.environ.get(variable)
  os.environ[variable] = value
  try:
    yield
  finally:
    if before is None:
      del os.environ[variable]
    else:
      os.environ[variable] = before
