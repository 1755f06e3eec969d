# SPDX-License-Identifier: Apache-2.0
"""The variables that vectorize or measure every pipeline of the process."""

import os
from typing import Any

from tensorflow.python.platform import build_info
from tensorflow.python.util import lazy_loader

# It depends on `dataset_ops`, which depends on this module.
vectorize_op = lazy_loader.LazyLoader(
    "vectorize_op", globals(), "tensorflow.python.data.vectorizer.vectorize_op"
)

VARIABLE = "TF_DATA_VECTORIZE"
REPORT_VARIABLE = "TF_DATA_VECTORIZE_REPORT"
_BY_DEFAULT = build_info.build_info.get("vec_by_default", False)


def _is_on(variable: str, by_default: bool = False) -> bool:
  value = os.environ.get(variable, "")
  if value not in ("1", "0", ""):
    raise ValueError(f"Expected {variable} to be 1, 0 or empty, got {value!r}.")
  return value != "0" if value else by_default


def apply(dataset: Any, measure: bool = False) -> Any:
  """Returns the dataset to consume in place of `dataset`.

  This covers eager execution. For graphs, see `engine/ops/switch_pass.cc`.

  Args:
    dataset: The pipeline.
    measure: Whether its consumer is one that a report can be made for.
  """
  result = dataset
  if _is_on(VARIABLE, _BY_DEFAULT):
    result = vectorize_op.vectorize_if_eager(dataset)
  if _is_on(REPORT_VARIABLE) and measure:
    result = vectorize_op.measure_until_exit(dataset, result)
  return result
