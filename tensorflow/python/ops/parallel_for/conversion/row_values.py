# SPDX-License-Identifier: Apache-2.0
"""Changes the layout of values, and splits and merges their rows.

A `length` is the number of rows that a value stands for.
"""

from collections.abc import Callable, Sequence
import functools
from typing import TypeAlias

from tensorflow.core.framework import attr_value_pb2
from tensorflow.python.framework import constant_op
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import cond_v2
from tensorflow.python.ops import data_flow_ops
from tensorflow.python.ops import gen_optional_ops
from tensorflow.python.ops import handle_data_util
from tensorflow.python.ops import list_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops import while_v2
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.conversion import layouts

# pylint: disable=protected-access
Layout: TypeAlias = layouts.Layout
Tensor: TypeAlias = tensor_lib.Tensor
Value: TypeAlias = layouts.Value
Length: TypeAlias = int | Tensor

_BROADCAST_TYPES = """
    bfloat16 bool complex64 complex128 float16 float32 float64 int8 int16 int32
    int64 string uint8 uint16 uint32 uint64
""".split()


def no_rows(layout: Layout) -> Value:
  """Returns a value for zero rows. What it has in shared tensors is void."""
  if isinstance(layout, layouts.OptionalLayout):
    if layout.components is None:
      return layouts.ABSENT
    present = array_ops.zeros([0], dtypes.bool) if layout.masked else None
    return layouts.OptionalRows(present, tuple(map(no_rows, layout.components)))
  if isinstance(layout, layouts.ListLayout):
    specs = layouts.tensor_specs([layout.element])
    tensors = [list_ops.empty_tensor_list(s.shape, s.dtype) for s in specs]
  elif isinstance(layout, layouts.DenseListLayout):
    tensors = [list_ops.empty_tensor_list(None, layout.dtype)]
  else:
    sizes = [] if layout.shape.rank is None else layout.shape.as_list()
    shape = [0] * layout.stacked + [size or 0 for size in sizes]
    if layout.dtype == dtypes.variant:
      void = gen_optional_ops.optional_none()
      tensors = [_tile_variant(void, shape) if shape else void]
    else:
      tensors = [array_ops.zeros(shape, layout.dtype)]
  return layouts.unflatten([layout], tensors)[0]


def _tile_variant(t: Tensor, shape: Sequence[Length]) -> Tensor:
  return array_ops.gather(t[None], array_ops.zeros(shape, dtypes.int32))


def token(effects: Sequence[ops.Operation]) -> Value:
  """Returns a value by which a function's results wait for `effects`."""
  with ops.control_dependencies(effects):
    return pfor.wrap(array_ops.identity(True), False)


def when(condition: Tensor, compute: Callable[[], list[Value]]) -> list[Value]:
  """Returns `compute()` if `condition` holds, and else values for no rows."""
  found: list[Layout] = []

  def then_branch() -> list[Tensor]:
    values = compute()
    found.extend(map(layouts.layout_of, values))
    return layouts.flatten(values)

  # Not an If: XLA drops the other branches of a Case whose index it knows.
  # Otherwise their shapes would make the dimensions of the results dynamic.
  tensors = cond_v2.indexed_case(
      math_ops.cast(math_ops.logical_not(condition), dtypes.int32),
      [then_branch, lambda: layouts.flatten(map(no_rows, found))],
  )
  for t in tensors[:1]:  # A graph may be compiled after it has been traced.
    graphs.through_identities(t).op._set_attr(
        "_xla_propagate_compile_time_consts", attr_value_pb2.AttrValue(b=True)
    )
  return layouts.unflatten(found, tensors)


def presence(value: layouts.OptionalRows, length: Length) -> Tensor:
  """Returns a vector that tells which rows of `value` have a value."""
  if value.present is not None:
    return value.present
  return array_ops.fill([length], value.components is not None)


def count_present(value: layouts.OptionalRows, length: Length) -> Length:
  if value.present is None:
    return 0 if value.components is None else length
  return math_ops.reduce_sum(math_ops.cast(value.present, dtypes.int32))


def select(t: Tensor, mask: Tensor) -> Tensor:
  """Returns the rows of `t` where `mask` is true."""
  # Only one output may be used: Grappler takes all to have the same length.
  labels = math_ops.cast(mask, dtypes.int32)
  return data_flow_ops.dynamic_partition(t, labels, 2)[1]


def positions_by_label(
    labels: Tensor, count: int, length: Length
) -> list[Tensor]:
  """Returns the positions of the rows with each label from 0 to `count - 1`."""
  everyone = math_ops.range(length)
  if graphs.under_xla():
    return [select(everyone, math_ops.equal(labels, i)) for i in range(count)]
  first, *others = data_flow_ops.dynamic_partition(everyone, labels, count)
  # Grappler takes all parts to have one length, but forgets it for a slice.
  return [first, *(part[: dtypes.int32.max] for part in others)]


def split(t: Tensor, mask: Tensor) -> list[Tensor]:
  """Returns the rows of `t` where `mask` is false, and those where it is true.

  No op may read both, since Grappler takes them to have the same length.

  Args:
    t: A stacked tensor.
    mask: A boolean for each row.
  """
  labels = math_ops.cast(mask, dtypes.int32)
  parts = data_flow_ops.dynamic_partition(t, labels, 2)
  parts[0].op._gradient_function = _unsplit
  return parts


def _unsplit(op: ops.Operation, *gradients: Tensor) -> list[Tensor | None]:
  """The usual gradient has an op that a jacobian could only run per row."""
  labels = op.inputs[1]
  ones = math_ops.cumsum(labels, exclusive=True)
  zeros = math_ops.range(array_ops.size(labels)) - ones
  places = array_ops.where_v2(
      labels > 0, math_ops.reduce_sum(1 - labels) + ones, zeros
  )
  return [_gather(array_ops.concat(gradients, 0), places), None]


def opaque(t: Tensor) -> Tensor:
  """Hides the value and length of `t` from Grappler.

  If it learns how many rows a loop starts or ends with, its shape inference may
  conclude that every iteration has as many.
  """
  optional = gen_optional_ops.optional_from_value([t])
  return gen_optional_ops.optional_get_value(optional, [t.dtype], [t.shape])[0]


def opened(value: Value, length: Length) -> Value:
  """Takes `value` apart if it is known to be a shared optional."""
  if not layouts.is_shared(value) or value.t.dtype != dtypes.variant:
    return value
  op = graphs.through_identities(value.t).op
  if op.type == "OptionalNone":
    return layouts.ABSENT
  if op.type == "OptionalFromValue":
    components = tuple(pfor.wrap(t, False) for t in op.inputs)
    return layouts.OptionalRows(None, components)
  layout = layouts.as_optional(handle_data_util.get_handle_data(value.t))
  return value if layout is None else _unpack(value.t, layout, length)


def _unpack(t: Tensor, layout: layouts.OptionalLayout, length: Length) -> Value:
  """Takes apart a shared optional, whose components fit those of `layout`."""
  targets = layout.components or ()

  def get() -> list[Value]:
    specs = [row_spec(target) for target in targets]
    tensors = gen_optional_ops.optional_get_value(
        t, [spec.dtype for spec in specs], [spec.shape for spec in specs]
    )
    return [
        conform(pfor.wrap(component, False), target, length)
        for component, target in zip(tensors, targets)
    ]

  has_value = gen_optional_ops.optional_has_value(t)
  return layouts.OptionalRows(
      array_ops.fill([length], has_value), tuple(when(has_value, get))
  )


def row_spec(layout: Layout) -> tensor_lib.TensorSpec:
  if isinstance(layout, layouts.TensorLayout):
    return tensor_lib.TensorSpec(layout.shape, layout.dtype)
  return tensor_lib.TensorSpec([], dtypes.variant)


def conform(value: Value, layout: Layout, length: Length) -> Value:
  """Returns `value` in `layout`, which is the join of its own and others."""
  if isinstance(layout, layouts.OptionalLayout):
    return _conform_optional(value, layout, length)
  if isinstance(layout, layouts.ListLayout):
    if layouts.layout_of(value) == layout:
      return value
    if layouts.is_shared(value) and value.t.op.type == "EmptyTensorList":
      return no_rows(layout)
    return map_list(lambda x: x, [value], layout.element, length)
  if value.is_stacked:
    return value
  if isinstance(layout, layouts.DenseListLayout):
    return pfor.wrap(_broadcast_list(value.t, layout, length), True)
  if not layout.stacked:
    return value
  if value.t.dtype == dtypes.variant:
    return pfor.wrap(_tile_variant(value.t, [length]), True)
  if isinstance(length, int) and value.t.shape.rank is not None:
    # XLA can differentiate a tile in a loop only if its counts are a constant.
    t = array_ops.expand_dims(value.t, 0)
    t = array_ops.tile(t, [length] + [1] * value.t.shape.rank)
  else:
    t = pfor._stack(value.t, [length]).t
  t.set_shape(layouts.tensor_specs([layout])[0].shape)
  return pfor.wrap(t, True)


def _conform_optional(
    value: Value, layout: layouts.OptionalLayout, length: Length
) -> Value:
  if layout.components is None:
    return layouts.ABSENT
  value = opened(value, length)
  if not isinstance(value, layouts.OptionalRows):
    return _unpack(value.t, layout, length)
  present = presence(value, length) if layout.masked else None
  if value.components is None:
    return layouts.OptionalRows(present, tuple(map(no_rows, layout.components)))
  pairs = list(zip(value.components, layout.components))
  count = count_present(value, length)

  def convert() -> list[Value]:
    return [conform(component, target, count) for component, target in pairs]

  # A shared variant in an absent optional is void, and must not be read.
  if value.present is not None and any(
      layouts.layout_of(component) != target
      and row_spec(target).dtype == dtypes.variant
      for component, target in pairs
  ):
    return layouts.OptionalRows(present, tuple(when(count > 0, convert)))
  return layouts.OptionalRows(present, tuple(convert()))


def _broadcast_list(
    t: Tensor, layout: layouts.DenseListLayout, length: Length
) -> Tensor:
  if t.op.type == "EmptyTensorList":
    shape = layouts.with_rows(layout.shape)
    result = list_ops.empty_tensor_list(shape, layout.dtype, t.op.inputs[1])
  else:
    result = pfor._stack_tensor_list(
        t, layout.dtype, array_ops.reshape(length, [1])
    )
  layouts.mark_as_list(result, layout)
  return result


def broadcast(value: Value, length: Length) -> Value:
  """Returns `value` with nothing in it shared between rows."""
  value = opened(value, length)
  return conform(value, layouts.stacked(layouts.layout_of(value)), length)


def common_layout(values: Sequence[Value]) -> Layout:
  return functools.reduce(layouts.join, map(layouts.layout_of, values))


def push(value: layouts.ListRows, item: Value, length: Length) -> Value:
  """Appends `item`, which must fit the layout of the list's elements."""
  tensors = layouts.flatten([conform(item, value.element, length)])
  lists = map(list_ops.tensor_list_push_back, value.lists, tensors)
  return layouts.ListRows(value.element, tuple(lists))


def map_list(
    function: Callable[..., Value],
    values: Sequence[Value],
    element: Layout,
    length: Length,
) -> Value:
  """Applies `function` to the elements of lists of variants, by position."""
  count = list_ops.tensor_list_length(layouts.flatten(values)[0])

  def get(value: Value, i: Tensor) -> Value:
    if not isinstance(value, layouts.ListRows):
      t = list_ops.tensor_list_get_item(value.t, i, dtypes.variant, [])
      return pfor.wrap(t, False)
    tensors = [
        list_ops.tensor_list_get_item(handle, i, spec.dtype)
        for handle, spec in zip(
            value.lists, layouts.tensor_specs([value.element])
        )
    ]
    return layouts.unflatten([value.element], tensors)[0]

  def body(i: Tensor, *lists: Tensor) -> list[Tensor]:
    item = function(*[get(value, i) for value in values])
    result = push(layouts.ListRows(element, lists), item, length)
    return [i + 1, *layouts.flatten([result])]

  empty = layouts.flatten([no_rows(layouts.ListLayout(element))])
  _, *lists = while_v2.while_loop(
      lambda i, *_: i < count, body, [constant_op.constant(0), *empty]
  )
  return layouts.ListRows(element, tuple(lists))


def list_to_tensor(value: Value, length: Length) -> Tensor:
  """Returns a dense list's elements as `[length, elements, ...]`."""
  layout = layouts.layout_of(value)
  assert isinstance(layout, layouts.DenseListLayout)
  shape = None
  if layout.shape.is_fully_defined():
    shape = ops.convert_to_tensor([length, *layout.shape.as_list()])
  t = list_ops.tensor_list_stack(value.t, layout.dtype, element_shape=shape)
  return pfor._transpose_first_two_dims(t)


def _tensor_to_list(t: Tensor, layout: layouts.DenseListLayout) -> Value:
  handle = list_ops.tensor_list_from_tensor(
      pfor._transpose_first_two_dims(t), layouts.with_rows(layout.shape)
  )
  return layouts.unflatten([layout], [handle])[0]


def take(value: Value, indices: Tensor, length: Length) -> Value:
  """Returns the rows of `value` that `indices` names."""
  layout = layouts.layout_of(value)
  if isinstance(value, layouts.OptionalRows):
    if value.components is None:
      return value
    count, present = count_present(value, length), None
    if value.present is not None:
      present = array_ops.gather(value.present, indices)
      indices = _positions(value.present, select(indices, present))
    components = tuple(take(c, indices, count) for c in value.components)
    return layouts.OptionalRows(present, components)
  if isinstance(value, layouts.ListRows):
    return map_list(
        lambda item: take(item, indices, length),
        [value],
        value.element,
        array_ops.size(indices),
    )
  if isinstance(layout, layouts.DenseListLayout):
    rows = _gather(list_to_tensor(value, length), indices)
    return _tensor_to_list(rows, layout)
  if not value.is_stacked:
    return value
  taken = pfor.wrap(_gather(value.t, indices))
  return layouts.with_original(taken, layouts.original(value))


def _gather(t: Tensor, indices: Tensor) -> Tensor:
  # Loops mishandle slices of a changing tensor, and callers expect none.
  return array_ops.gather(with_dense_gradient(t), indices)


def with_dense_gradient(t: Tensor) -> Tensor:
  """Returns `t`, whose gradient is a tensor even if it is gathered from."""
  if not (t.dtype.is_floating or t.dtype.is_complex):
    return t
  result = array_ops.reshape(t, array_ops.shape(t))
  result.set_shape(t.shape)
  return result


def can_broadcast(dtype: dtypes.DType) -> bool:
  """Whether `BroadcastTo` has a kernel for `dtype`, and its gradient."""
  return dtype.name in _BROADCAST_TYPES


def _positions(present: Tensor, indices: Tensor) -> Tensor:
  """Returns where present rows are in the components of their optional."""
  counts = math_ops.cast(present, dtypes.int32)
  return array_ops.gather(math_ops.cumsum(counts, exclusive=True), indices)


def stitch(
    indices: Sequence[Tensor],
    values: Sequence[Value],
    check: Callable[[Layout], None],
    shapes_agree: bool = False,
) -> Value:
  """Merges the rows of `values`.

  Args:
    indices: For each value, the places of its rows in the result, ascending.
    values: The values to merge.
    check: Is called with the layout of each tensor or list that gets rows from
      several values, and declines if those may differ in shape or length.
    shapes_agree: Whether a value with no rows has the row shape of the others.
  """
  lengths = [array_ops.size(i) for i in indices]
  values = list(map(opened, values, lengths))
  layout = layouts.stacked(common_layout(values))
  if isinstance(layout, layouts.OptionalLayout):
    return _stitch_optionals(indices, values, layout, check)
  if isinstance(layout, layouts.ListLayout):
    raise pfor.ConversionNotImplementedError(
        "it returns a list whose length may differ between rows."
    )
  check(layout)
  values = [conform(v, layout, n) for v, n in zip(values, lengths)]
  if isinstance(layout, layouts.DenseListLayout):
    tensors = list(map(list_to_tensor, values, lengths))
    return _tensor_to_list(_stitch_tensors(indices, tensors), layout)
  tensors = [value.t for value in values]
  merge = data_flow_ops.dynamic_stitch if shapes_agree else _stitch_tensors
  return layouts.unflatten([layout], [merge(indices, tensors)])[0]


def _stitch_tensors(indices: Sequence[Tensor], tensors: list[Tensor]) -> Tensor:
  """Like `dynamic_stitch`, but a tensor with no rows may have any shape."""
  if not all(t.shape[1:].is_fully_defined() for t in tensors):
    shapes = [array_ops.shape(t) for t in tensors]
    # The first shape that has rows. Masking lets the ranks differ too.
    row_shape = shapes[-1][1:]
    for shape in reversed(shapes[:-1]):
      row_shape = _select_vector(shape[0] > 0, shape[1:], row_shape)
    empty = array_ops.concat([[0], row_shape], 0)
    tensors = [
        array_ops.reshape(t, _select_vector(shape[0] > 0, shape, empty))
        for t, shape in zip(tensors, shapes)
    ]
  return data_flow_ops.dynamic_stitch(indices, tensors)


def _select_vector(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
  """Returns `a` or `b`, which may differ in length, without control flow."""
  if a.shape.is_fully_defined() and a.shape == b.shape:
    return array_ops.where_v2(condition, a, b)
  keep = math_ops.cast(condition, dtypes.int32)
  return array_ops.concat(
      [a[: array_ops.size(a) * keep], b[: array_ops.size(b) * (1 - keep)]], 0
  )


def _stitch_optionals(
    indices: Sequence[Tensor],
    values: Sequence[Value],
    layout: layouts.OptionalLayout,
    check: Callable[[Layout], None],
) -> Value:
  lengths = [array_ops.size(i) for i in indices]
  # With one source the components keep their order, and may stay shared.
  alone = sum(value is not layouts.ABSENT for value in values) == 1
  optionals = [
      v
      if v is layouts.ABSENT or (alone and isinstance(v, layouts.OptionalRows))
      else conform(v, layout, n)
      for v, n in zip(values, lengths)
  ]
  masks = list(map(presence, optionals, lengths))
  present = data_flow_ops.dynamic_stitch(indices, masks)
  places, sources = [], []
  for rows, mask, optional in zip(indices, masks, optionals):
    if optional.components is not None:
      places.append(_positions(present, select(rows, mask)))
      sources.append(optional.components)
  if not sources:
    return layouts.ABSENT
  if alone:
    return layouts.OptionalRows(present, sources[0])
  components = tuple(stitch(places, parts, check) for parts in zip(*sources))
  return layouts.OptionalRows(present if layout.masked else None, components)
