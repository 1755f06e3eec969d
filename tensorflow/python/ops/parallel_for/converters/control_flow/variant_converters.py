# SPDX-License-Identifier: Apache-2.0
"""pfor converters for optionals, and for what upstream's do not do for lists.

Each returns None to leave an op to the converter that is registered for it.
"""

from collections.abc import Callable, Sequence
import functools
from typing import TypeAlias

from tensorflow.python.framework import constant_op
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import array_ops
from tensorflow.python.ops import cond_v2
from tensorflow.python.ops import gen_array_ops
from tensorflow.python.ops import gen_list_ops
from tensorflow.python.ops import gen_logging_ops
from tensorflow.python.ops import handle_data_util
from tensorflow.python.ops import list_ops
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.analysis import graphs
from tensorflow.python.ops.parallel_for.conversion import layouts
from tensorflow.python.ops.parallel_for.conversion import row_values
from tensorflow.python.ops.parallel_for.conversion import scope as scope_lib

# pylint: disable=protected-access
Decline = pfor.ConversionNotImplementedError
Length: TypeAlias = row_values.Length
Operation: TypeAlias = ops.Operation
Tensor: TypeAlias = tensor_lib.Tensor
Value: TypeAlias = layouts.Value
Outputs: TypeAlias = Sequence[Value] | None


def convert(
    scope: scope_lib.Scope, op: Operation, inputs: list[Value]
) -> Outputs:
  """Converts `op`, or returns None if its registered converter should."""
  is_list_op = op.type.startswith("TensorList")
  if is_list_op or op.type in ("OptionalGetValue", "OptionalHasValue"):
    _check_transparent(inputs[0])
  if op.type in _CONVERTERS:
    outputs = _CONVERTERS[op.type](op, inputs, scope.length)
    if outputs is not None:
      return outputs
  if is_list_op and op.get_attr("element_dtype") == dtypes.variant:
    raise Decline("its converter does not take lists of variants.")
  readable = (layouts.TensorLayout, layouts.DenseListLayout)[: 1 + is_list_op]
  if not all(isinstance(layouts.layout_of(v), readable) for v in inputs):
    raise Decline("its converter does not take lists or optionals.")
  return None


def _check_transparent(value: Value) -> None:
  """Declines if `value` is a vector of variants, one for each row."""
  layout = layouts.layout_of(value)
  if (
      isinstance(layout, layouts.TensorLayout)
      and layout.stacked
      and layout.dtype == dtypes.variant
  ):
    raise Decline("it reads a variant that was computed one row at a time.")


def _map_tensors(function: Callable[[Tensor], Tensor], value: Value) -> Value:
  tensors = map(function, layouts.flatten([value]))
  return layouts.unflatten([layouts.layout_of(value)], tensors)[0]


def _checked(
    values: Sequence[Value], condition: Tensor, message: str
) -> list[Value]:
  check = gen_logging_ops._assert(math_ops.reduce_all(condition), [message])
  with ops.control_dependencies([check]):
    return [_map_tensors(array_ops.identity, value) for value in values]


def _identity(op: Operation, inputs: list[Value], length: Length) -> Outputs:
  del length
  if all(t.dtype != dtypes.variant for t in op.inputs):
    return None
  stop = op.type == "StopGradient"
  function = array_ops.stop_gradient if stop else array_ops.identity
  return [_map_tensors(function, value) for value in inputs]


def _measure(op: Operation, inputs: list[Value], length: Length) -> Outputs:
  """Converts `Shape`, `Size` and `Rank` of a list or optional: a scalar."""
  del length
  if isinstance(layouts.layout_of(inputs[0]), layouts.TensorLayout):
    return None
  value = {"Shape": [], "Size": 1, "Rank": 0}[op.type]
  return [pfor.wrap(constant_op.constant(value, op.outputs[0].dtype), False)]


def _zeros_like(op: Operation, inputs: list[Value], length: Length) -> Outputs:
  if op.inputs[0].dtype != dtypes.variant:
    return None
  return [_zeros(inputs[0], length)]


def _zeros(value: Value, length: Length) -> Value:
  """Returns zeros like `value`. An optional keeps whether it has a value."""
  if isinstance(value, layouts.ListRows):
    function = functools.partial(_zeros, length=length)
    return row_values.map_list(function, [value], value.element, length)
  if not isinstance(value, layouts.OptionalRows):
    _check_transparent(value)
    return _map_tensors(gen_array_ops.zeros_like, value)
  if value.components is None:
    return value
  count = row_values.count_present(value, length)
  zeros = tuple(_zeros(component, count) for component in value.components)
  return layouts.OptionalRows(value.present, zeros)


def _add_n(op: Operation, inputs: list[Value], length: Length) -> Outputs:
  if op.inputs[0].dtype != dtypes.variant:
    return None
  return [_add(length, *inputs)]


def _add(length: Length, *values: Value) -> Value:
  layout = row_values.common_layout(values)
  values = tuple(row_values.conform(v, layout, length) for v in values)
  first = values[0]
  if isinstance(first, layouts.ListRows):
    add = functools.partial(_add, length)
    return row_values.map_list(add, values, first.element, length)
  if not isinstance(first, layouts.OptionalRows):
    _check_transparent(first)
    total = math_ops.add_n([value.t for value in values])
    return layouts.unflatten([layout], [total])[0]
  if first.components is None:
    return first
  count = row_values.count_present(first, length)

  def add_components() -> list[Value]:
    columns = zip(*[value.components for value in values])
    return [_add(count, *column) for column in columns]

  if first.present is None:
    return layouts.OptionalRows(None, tuple(add_components()))
  (mask,) = _checked(
      [pfor.wrap(first.present)],
      math_ops.equal(first.present, [value.present for value in values]),
      "Cannot add optionals because one has a value and the other doesn't.",
  )
  # With no rows, components of unknown shape need not have the same one.
  sums = row_values.when(math_ops.reduce_any(mask.t), add_components)
  return layouts.OptionalRows(mask.t, tuple(sums))


def _from_value(op: Operation, inputs: list[Value], length: Length) -> Outputs:
  del op, length
  return [layouts.OptionalRows(None, tuple(inputs))]


def _has_value(op: Operation, inputs: list[Value], length: Length) -> Outputs:
  del op, length
  (optional,) = inputs
  if optional.present is not None:
    return [pfor.wrap(optional.present, True)]
  has_value = constant_op.constant(optional.components is not None)
  return [pfor.wrap(has_value, False)]


def components(optional: layouts.OptionalRows, length: Length) -> list[Value]:
  """Returns what `optional` holds, or fails at run time if a row is absent."""
  if optional.present is None and optional.components is not None:
    return list(optional.components)
  return _checked(
      optional.components or (),
      row_values.presence(optional, length),
      "The given optional does not have a value.",
  )


def _get_value(op: Operation, inputs: list[Value], length: Length) -> Outputs:
  (optional,) = inputs
  if optional.components is None:
    shared = [layouts.TensorLayout(t.dtype, t.shape, False) for t in op.outputs]
    void = tuple(
        row_values.conform(row_values.no_rows(x), layouts.stacked(x), length)
        for x in shared
    )
    optional = layouts.OptionalRows(row_values.presence(optional, length), void)
  found = [
      row_values.row_spec(layouts.layout_of(c)) for c in optional.components
  ]
  if len(found) != len(op.outputs) or not all(
      spec.is_compatible_with(t) for spec, t in zip(found, op.outputs)
  ):
    raise Decline("the optional does not hold the types that it asks for.")
  return components(optional, length)


def _push_back(op: Operation, inputs: list[Value], length: Length) -> Outputs:
  handle, item = inputs
  if op.inputs[1].dtype != dtypes.variant:
    return _add_dense_item(op, inputs, length)
  element = layouts.layout_of(item)
  if isinstance(handle, layouts.ListRows):
    element = layouts.join(handle.element, element)
  elif handle.t.op.type != "EmptyTensorList":
    element = layouts.join(layouts.SHARED_VARIANT, element)
  handle = row_values.conform(handle, layouts.ListLayout(element), length)
  return [row_values.push(handle, item, length)]


def _add_dense_item(
    op: Operation, inputs: list[Value], length: Length
) -> Outputs:
  """Converts an op whose inputs are a list, shared indices and an item."""
  handle, *indices, item = inputs
  t = op.inputs[-1]
  if t.dtype == dtypes.variant or not all(map(layouts.is_shared, indices)):
    return None
  element = layouts.list_element(
      handle_data_util.get_handle_data(op.outputs[0])
  )
  layout = layouts.DenseListLayout(
      t.dtype, element.shape if element else layouts.TensorShape(None)
  )
  handle = row_values.conform(handle, layout, length)
  item = row_values.broadcast(item, length)
  result = pfor._create_op(
      op.type,
      layouts.flatten([handle, *indices, item]),
      [dtypes.variant],
      graphs.copy_attrs(op),
  )
  return layouts.unflatten([layout], result.outputs)


def _pop_back(op: Operation, inputs: list[Value], length: Length) -> Outputs:
  handle, shape = inputs
  if not isinstance(handle, layouts.ListRows):
    if not (handle.is_stacked and layouts.is_shared(shape)):
      return None
    rest, item = gen_list_ops.tensor_list_pop_back(
        handle.t, _with_rows(shape.t, length), op.outputs[1].dtype
    )
    layout = layouts.layout_of(handle)
    return [*layouts.unflatten([layout], [rest]), pfor.wrap(item, True)]
  popped = [
      gen_list_ops.tensor_list_pop_back(t, -1, spec.dtype)
      for t, spec in zip(handle.lists, layouts.tensor_specs([handle.element]))
  ]
  rest = layouts.ListRows(handle.element, tuple(t for t, _ in popped))
  return [rest, *layouts.unflatten([handle.element], [t for _, t in popped])]


def _with_rows(shape: Tensor, length: Length) -> Tensor:
  """Adds the axis of rows to an element shape, unless that is unknown: -1."""
  shape = math_ops.cast(shape, dtypes.int32)
  return _if_ranked(
      shape,
      lambda: array_ops.concat([[length], array_ops.reshape(shape, [-1])], 0),
  )


def _if_ranked(shape: Tensor, compute: Callable[[], Tensor]) -> Tensor:
  if shape.shape.rank is not None:
    return compute() if shape.shape.rank else shape
  return cond_v2.cond_v2(array_ops.rank(shape) > 0, compute, lambda: shape)


def _length(op: Operation, inputs: list[Value], length: Length) -> Outputs:
  del op, length
  handle = layouts.flatten(inputs)[0]
  return [pfor.wrap(list_ops.tensor_list_length(handle), False)]


def _element_shape(
    op: Operation, inputs: list[Value], length: Length
) -> Outputs:
  del length
  dtype = op.outputs[0].dtype
  layout = layouts.layout_of(inputs[0])
  if not isinstance(layout, layouts.DenseListLayout):
    return [pfor.wrap(constant_op.constant([], dtype), False)]
  if layout.shape.is_fully_defined():
    return [
        pfor.wrap(constant_op.constant(layout.shape.as_list(), dtype), False)
    ]
  shape = list_ops.tensor_list_element_shape(inputs[0].t, dtype)
  row_shape = _if_ranked(shape, lambda: array_ops.reshape(shape, [-1])[1:])
  return [pfor.wrap(row_shape, False)]


def _get_item(op: Operation, inputs: list[Value], length: Length) -> Outputs:
  handle, index, shape = inputs
  layout = layouts.layout_of(handle)
  if not isinstance(layout, layouts.DenseListLayout) or shape.is_stacked:
    return None
  if index.is_stacked:
    elements = row_values.list_to_tensor(handle, length)
    return [pfor.wrap(array_ops.gather(elements, index.t, batch_dims=1))]
  item = gen_list_ops.tensor_list_get_item(
      handle.t, index.t, _with_rows(shape.t, length), op.outputs[0].dtype
  )
  return [pfor.wrap(item, True)]


_CONVERTERS: dict[str, Callable[[Operation, list[Value], Length], Outputs]] = {
    "AddN": _add_n,
    "Identity": _identity,
    "IdentityN": _identity,
    "OptionalFromValue": _from_value,
    "OptionalGetValue": _get_value,
    "OptionalHasValue": _has_value,
    "Rank": _measure,
    "Shape": _measure,
    "Size": _measure,
    "StopGradient": _identity,
    "TensorListElementShape": _element_shape,
    "TensorListGetItem": _get_item,
    "TensorListLength": _length,
    "TensorListPopBack": _pop_back,
    "TensorListPushBack": _push_back,
    "TensorListSetItem": _add_dense_item,
    "ZerosLike": _zeros_like,
}

OP_TYPES = frozenset(_CONVERTERS)
