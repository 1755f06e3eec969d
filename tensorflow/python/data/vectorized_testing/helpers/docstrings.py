# SPDX-License-Identifier: Apache-2.0
"""Runs the examples in a docstring."""

import doctest
from typing import Any

import tensorflow as tf


def failures(documented: Any) -> str:
  """Returns a report of the examples that fail, which is empty if none does."""
  # AutoGraph converts a function only if its module exists.
  names = {"tf": tf, "__name__": __name__}
  test = doctest.DocTestParser().get_doctest(
      documented.__doc__, names, documented.__name__, None, 0
  )
  if not test.examples:
    return f"{documented.__name__} has no examples."
  report: list[str] = []
  flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
  runner = doctest.DocTestRunner(verbose=False, optionflags=flags)
  runner.run(test, out=report.append)
  return "".join(report)
