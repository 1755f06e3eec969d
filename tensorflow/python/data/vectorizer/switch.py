# SPDX-License-Identifier: Apache-2.0
"""`TF_DATA_VECTORIZE`, which vectorizes every pipeline of the process."""

from collections.abc import Iterator
import contextlib
import os
from typing import Any

from tensorflow.python.framework import errors
from tensorflow.python.util import lazy_loader

# It depends on `dataset_ops`, which depends on this module.
vectorize_op = lazy_loader.LazyLoader(
    "vectorize_op", globals(), "tensorflow.python.data.vectorizer.vectorize_op"
)

VARIABLE = "TF_DATA_VECTORIZE"
_IS_ON = {"": False, "0": False, "1": True, "exact": True}


def apply(dataset: Any) -> Any:
  """Returns the dataset to consume in place of `dataset`.

  This covers eager execution. For graphs, see `engine/ops/switch_pass.cc`.
  """
  value = os.environ.get(VARIABLE, "")
  if value not in _IS_ON:
    raise ValueError(
        f"Expected {VARIABLE} to be 1, exact, 0 or empty, got {value!r}."
    )
  return vectorize_op.vectorize_if_eager(dataset) if _IS_ON[value] else dataset


@contextlib.contextmanager
def restoring() -> Iterator[None]:
  """Names the switch in the error of an iterator that misses its state."""
  try:
    yield
  except errors.NotFoundError as error:
    raise errors.NotFoundError(
        error.node_def,
        error.op,
        f"{error.message}\nAn iterator that was saved under {VARIABLE} or"
        " `tf.data.experimental.vectorize` must be restored under it too.",
    ) from None
