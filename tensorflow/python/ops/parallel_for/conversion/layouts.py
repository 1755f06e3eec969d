# SPDX-License-Identifier: Apache-2.0
"""How pfor holds the values that a tensor has in all rows.

A `pfor.WrappedTensor` holds a value that all rows share, a tensor with a
leading axis of rows, or a list whose elements have that axis. Optionals, and
lists of variants, are taken apart into several tensors instead, so that the
converted graph needs no op that works on rows inside a variant.

A layout is the type of such a value. Where control flow meets, the values from
each side are brought to the `join` of their layouts.
"""

from collections.abc import Iterable, Iterator
import dataclasses
from typing import Any, TypeAlias

from tensorflow.core.framework import full_type_pb2
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_shape
from tensorflow.python.ops import handle_data_util
from tensorflow.python.ops import optional_handle_data
from tensorflow.python.ops.parallel_for import pfor

Tensor: TypeAlias = tensor_lib.Tensor
TensorShape: TypeAlias = tensor_shape.TensorShape


class Copies(pfor.WrappedTensor):
  """A stacked tensor whose rows are copies, made for their gradients' sake.

  Grappler removes the copies if all readers take `original` in their place.

  Attributes:
    original: What each row holds, with no gradient. `_replace` forgets it.
  """

  original: Tensor | None = None


@dataclasses.dataclass(frozen=True, eq=False)
class OptionalRows:
  """An optional for each row.

  Attributes:
    present: A vector that tells which rows have a value, or None if all do.
    components: The values of those rows alone. None if no row can have any.
  """

  present: Tensor | None
  components: "tuple[Value, ...] | None"


@dataclasses.dataclass(frozen=True, eq=False)
class ListRows:
  """A list of variants for each row, all of one length.

  Attributes:
    element: The layout of an element.
    lists: A list for each of the element's tensors.
  """

  element: "Layout"
  lists: tuple[Tensor, ...]


@dataclasses.dataclass(frozen=True)
class TensorLayout:
  """A tensor of `shape` in each row. Stacked, a variant is opaque to pfor."""

  dtype: dtypes.DType
  shape: TensorShape
  stacked: bool
  handle_data: Any = dataclasses.field(default=None, compare=False)


@dataclasses.dataclass(frozen=True)
class DenseListLayout:
  """One list whose elements hold a tensor of `shape` for each row."""

  dtype: dtypes.DType
  shape: TensorShape


@dataclasses.dataclass(frozen=True)
class OptionalLayout:
  masked: bool
  components: "tuple[Layout, ...] | None"


@dataclasses.dataclass(frozen=True)
class ListLayout:
  element: "Layout"


# A `pfor.WrappedTensor`, `OptionalRows` or `ListRows`. Which it can be follows
# from the op that it is an input of, and a type checker cannot know that.
Value: TypeAlias = Any
Layout: TypeAlias = TensorLayout | DenseListLayout | OptionalLayout | ListLayout

ABSENT = OptionalRows(None, None)
MASK = TensorLayout(dtypes.bool, TensorShape([]), True)
SHARED_VARIANT = TensorLayout(dtypes.variant, TensorShape([]), False)


def with_rows(shape: TensorShape, length: Any = None) -> TensorShape:
  """Adds the axis of rows, whose length is static if it is a Python int."""
  rows = length if isinstance(length, int) else None
  return TensorShape([rows]).concatenate(shape)


def list_element(handle_data: Any) -> tensor_lib.TensorSpec | None:
  """Returns the spec of an element, if `handle_data` is that of a list."""
  if handle_data is None or not handle_data.shape_and_type:
    return None
  entry = handle_data.shape_and_type[0]
  if entry.type.type_id != full_type_pb2.TFT_ARRAY or not entry.dtype:
    return None
  return tensor_lib.TensorSpec(TensorShape(entry.shape), entry.dtype)


def mark_as_list(t: Tensor, layout: DenseListLayout) -> None:
  """Sets the handle data by which converters know a vectorized list."""
  shape = with_rows(layout.shape)
  handle_data = handle_data_util.create_handle_data(shape, layout.dtype)
  handle_data.shape_and_type[0].type.type_id = full_type_pb2.TFT_ARRAY
  handle_data_util.set_handle_data(t, handle_data)


def with_original(value: Value, t: Tensor | None) -> Value:
  """Returns the stacked `value`, known to hold `t` in each row if given."""
  if t is None:
    return value
  copies = Copies(*value)
  copies.original = t
  return copies


def original(value: Value) -> Tensor | None:
  return value.original if isinstance(value, Copies) else None


def without_copies(value: Value) -> Value:
  t = original(value)
  return value if t is None else pfor.wrap(t, False)


def is_shared(value: Value) -> bool:
  """Whether `value` is one tensor, the same for all rows."""
  return isinstance(value, pfor.WrappedTensor) and not value.is_stacked


def layout_of(value: Value) -> Layout:
  if isinstance(value, ListRows):
    return ListLayout(value.element)
  if isinstance(value, OptionalRows):
    if value.components is None:
      return OptionalLayout(False, None)
    components = tuple(map(layout_of, value.components))
    return OptionalLayout(value.present is not None, components)
  t = value.t
  handle_data = None
  if t.dtype in (dtypes.variant, dtypes.resource):
    handle_data = handle_data_util.get_handle_data(t)
  if not value.is_stacked:
    return TensorLayout(t.dtype, t.shape, False, handle_data)
  if element := list_element(handle_data):
    return DenseListLayout(element.dtype, element.shape[1:])
  return TensorLayout(t.dtype, t.shape[1:], True)


def flatten(values: Iterable[Value]) -> list[Tensor]:
  tensors: list[Tensor] = []
  for value in values:
    if isinstance(value, ListRows):
      tensors += value.lists
    elif not isinstance(value, OptionalRows):
      tensors.append(value.t)
    elif value.components is not None:
      tensors += [] if value.present is None else [value.present]
      tensors += flatten(value.components)
  return tensors


def tensor_specs(layouts: Iterable[Layout]) -> list[tensor_lib.TensorSpec]:
  """Returns a spec for each tensor that `flatten` gives for such values."""
  handle = tensor_lib.TensorSpec([], dtypes.variant)
  specs = []
  for layout in layouts:
    if isinstance(layout, TensorLayout):
      shape = with_rows(layout.shape) if layout.stacked else layout.shape
      specs.append(tensor_lib.TensorSpec(shape, layout.dtype))
    elif isinstance(layout, DenseListLayout):
      specs.append(handle)
    elif isinstance(layout, ListLayout):
      specs += [handle] * len(tensor_specs([layout.element]))
    elif layout.components is not None:
      specs += tensor_specs([MASK] * layout.masked + list(layout.components))
  return specs


def unflatten(
    layouts: Iterable[Layout], tensors: Iterable[Tensor]
) -> list[Value]:
  """Undoes `flatten`, and restores what is known of the tensors."""
  remaining = iter(tensors)
  return [_next_value(layout, remaining) for layout in layouts]


def _next_value(layout: Layout, tensors: Iterator[Tensor]) -> Value:
  if isinstance(layout, ListLayout):
    lists = tuple(next(tensors) for _ in tensor_specs([layout]))
    return ListRows(layout.element, lists)
  if isinstance(layout, OptionalLayout):
    if layout.components is None:
      return ABSENT
    present = next(tensors) if layout.masked else None
    return OptionalRows(present, tuple(unflatten(layout.components, tensors)))
  t = next(tensors)
  t.set_shape(tensor_specs([layout])[0].shape)
  if isinstance(layout, DenseListLayout):
    mark_as_list(t, layout)
    return pfor.wrap(t, True)
  handle_data_util.set_handle_data(t, layout.handle_data)
  return pfor.wrap(t, layout.stacked)


def as_optional(handle_data: Any) -> OptionalLayout | None:
  """Returns how a shared optional is taken apart, if its handle data tells."""
  specs = optional_handle_data.component_specs(handle_data)
  if specs is None:
    return None
  return OptionalLayout(
      True, tuple(TensorLayout(s.dtype, s.shape, False) for s in specs)
  )


def stacked(layout: Layout) -> Layout:
  """Returns the layout in which each row has its own copy of such a value."""
  if isinstance(layout, OptionalLayout) and layout.components is not None:
    return OptionalLayout(layout.masked, tuple(map(stacked, layout.components)))
  if not isinstance(layout, TensorLayout) or layout.stacked:
    return layout
  if optional := as_optional(layout.handle_data):
    return stacked(optional)
  element = list_element(layout.handle_data)
  if element and element.dtype != dtypes.variant:
    return DenseListLayout(element.dtype, element.shape)
  return TensorLayout(layout.dtype, layout.shape, True)


def join(a: Layout, b: Layout) -> Layout:
  """Returns a layout that can hold the values of both, or declines."""
  if isinstance(b, TensorLayout) and not isinstance(a, TensorLayout):
    a, b = b, a
  if isinstance(a, TensorLayout) and isinstance(b, TensorLayout):
    if a.dtype == b.dtype:
      shape = a.shape.most_specific_compatible_shape(b.shape)
      if a.stacked or b.stacked:
        return TensorLayout(a.dtype, shape, True)
      same = a.handle_data if a.handle_data == b.handle_data else None
      return TensorLayout(a.dtype, shape, False, same)
  elif isinstance(a, TensorLayout):
    if a.dtype == dtypes.variant and not a.stacked:
      return _join_shared_variant(a, b)
  elif isinstance(a, DenseListLayout) and isinstance(b, DenseListLayout):
    shape = a.shape.most_specific_compatible_shape(b.shape)
    return DenseListLayout(a.dtype, shape)
  elif isinstance(a, ListLayout) and isinstance(b, ListLayout):
    return ListLayout(join(a.element, b.element))
  elif isinstance(a, OptionalLayout) and isinstance(b, OptionalLayout):
    if a.components is None or b.components is None:
      components = b.components if a.components is None else a.components
      return OptionalLayout(components is not None, components)
    if len(a.components) == len(b.components):
      components = tuple(map(join, a.components, b.components))
      return OptionalLayout(a.masked or b.masked, components)
  raise pfor.ConversionNotImplementedError(
      "it merges variants that hold different types, or that were computed "
      "one row at a time."
  )


def _join_shared_variant(shared: TensorLayout, other: Layout) -> Layout:
  """Without handle data, `shared` is taken to hold what `other` does."""
  if isinstance(other, OptionalLayout):
    if optional := as_optional(shared.handle_data):
      return join(optional, other)
    if other.components is None:
      raise pfor.ConversionNotImplementedError(
          "it uses an optional whose components' types are unknown."
      )
    return OptionalLayout(True, other.components)
  element = list_element(shared.handle_data)
  if element and isinstance(other, DenseListLayout):
    return join(DenseListLayout(element.dtype, element.shape), other)
  return other
