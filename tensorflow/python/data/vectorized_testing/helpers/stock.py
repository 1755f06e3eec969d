# SPDX-License-Identifier: Apache-2.0
"""Starts stock TensorFlow, for tests and benchmarks to compare with."""

import os
import sys


def command() -> list[str]:
  """Returns the command for Python. Run it with `environment()`."""
  return [sys.executable]


def environment() -> dict[str, str]:
  """Returns an environment in which `import tensorflow` gives stock's."""
  directory = os.path.join(sys.prefix, "stock")
  if not os.path.isdir(os.path.join(directory, "tensorflow")):
    raise FileNotFoundError(
        f"Expected stock TensorFlow in {directory}: run `ci/dev.py sync`."
    )
  return {**os.environ, "PYTHONPATH": directory}
