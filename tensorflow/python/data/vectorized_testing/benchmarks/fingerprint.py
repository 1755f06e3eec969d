# SPDX-License-Identifier: Apache-2.0
"""Compares large results between processes, with or without TensorFlow."""

from collections.abc import Iterable, Iterator, Mapping
import dataclasses
import hashlib
from typing import Any

import numpy as np

from . import workload


@dataclasses.dataclass
class Component:
  """One component of a result, over all of the result's elements."""

  dtype: str
  shapes: list[tuple[int, ...]]
  digest: str
  floats: np.ndarray | None


def _arrays(value: Any) -> Iterator[np.ndarray]:
  """Yields the arrays in a nest of dense, ragged and sparse values."""
  if isinstance(value, Mapping):
    value = [value[key] for key in sorted(value)]
  elif hasattr(value, "nested_row_splits"):
    value = [value.flat_values, *value.nested_row_splits]
  elif hasattr(value, "dense_shape"):
    value = [value.indices, value.values, value.dense_shape]
  if isinstance(value, (list, tuple)):
    for item in value:
      yield from _arrays(item)
    return
  if hasattr(value, "numpy"):
    value = value.numpy()
  # NumPy's own string type would drop trailing zero bytes.
  yield np.asarray(value, object if isinstance(value, bytes) else None)


def _content(array: np.ndarray) -> bytes:
  if array.dtype == object:
    return b"".join(b"%d:%b" % (len(item), item) for item in array.flat)
  return array.tobytes()


def of(elements: Iterable[Any], keep_floats: bool) -> list[Component]:
  """Returns the fingerprint of `elements`, with their floats if asked."""
  components: list[Component] = []
  hashes: list[Any] = []
  floats: list[list[np.ndarray]] = []
  for element in elements:
    for i, array in enumerate(_arrays(element)):
      if i == len(components):
        components.append(Component(array.dtype.name, [], "", None))
        hashes.append(hashlib.sha256())
        floats.append([])
      components[i].shapes.append(array.shape)
      hashes[i].update(_content(array))
      if keep_floats and array.dtype.kind == "f":
        floats[i].append(array.ravel())
  for component, digest, pieces in zip(components, hashes, floats, strict=True):
    component.digest = digest.hexdigest()
    component.floats = np.concatenate(pieces) if pieces else None
  return components


def _close(a: Component, b: Component, tolerance: float) -> bool:
  if not tolerance or a.floats is None or b.floats is None:
    return False
  return a.floats.shape == b.floats.shape and np.allclose(
      a.floats, b.floats, rtol=tolerance, atol=tolerance, equal_nan=True
  )


def _sorted_rows(component: Component) -> list[bytes]:
  assert component.floats is not None
  count = sum(shape[0] for shape in component.shapes)
  return sorted(row.tobytes() for row in component.floats.reshape(count, -1))


def difference(
    first: list[Component],
    second: list[Component],
    same: workload.Same,
    tolerance: float,
) -> str | None:
  """Says how two results differ, or returns `None` if they do not."""
  if not first or not second:
    return "a program produced nothing"
  if same is workload.Same.NOTHING:
    return None
  if len(first) != len(second):
    return f"{len(first)} components against {len(second)}"
  for i, (a, b) in enumerate(zip(first, second, strict=True)):
    if a.dtype != b.dtype:
      return f"component {i} is {a.dtype} against {b.dtype}"
    if same is not workload.Same.VALUES and a.shapes != b.shapes:
      return f"component {i} has other shapes"
    if same is workload.Same.SHAPES:
      continue
    if same is workload.Same.ROWS:
      if _sorted_rows(a) != _sorted_rows(b):
        return f"component {i} has other rows"
    elif a.digest != b.digest and not _close(a, b, tolerance):
      return f"component {i} has other values"
  return None
