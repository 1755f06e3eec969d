# SPDX-License-Identifier: Apache-2.0
"""Takes the repeated work out of `next()` on an eager iterator.

An iterator gets an element from `self._read(self)`. Its class sets `_read` to
one of this module's two functions, which puts a reader in its own place at the
first eager call. A reader is C++, and does not refer to its iterator: a cycle
would keep the pipeline's threads running.

The iterator's `_next_internal` is the general code. A reader leaves to it each
call that is traced, asynchronous or remote, or that op callbacks watch.
"""

from collections.abc import Callable
import functools
import os
from typing import Any

from tensorflow.python.data.iteration import _pywrap_eager_next
from tensorflow.python.data.iteration import decoding
from tensorflow.python.data.iteration import layouts
from tensorflow.python.data.iteration import numpy_values
from tensorflow.python.data.util import nest
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import errors
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import gen_dataset_ops

Reader = Callable[[Any], Any]


def read_tensors(iterator: Any) -> Any:
  """The `_read` of `OwnedIterator`."""
  if not _pywrap_eager_next.is_plain():
    return _read_generally(iterator)
  known = _has_shortcut(iterator)
  iterator._read = _reader(iterator, False) if known else _read_generally
  return iterator._read(iterator)


def read_numpy(iterator: Any) -> Any:
  """The `_read` of `NumpyIterator`."""
  if not _pywrap_eager_next.is_plain():
    return _read_generally(iterator)
  source = iterator._iterator
  known = (
      _has_shortcut(iterator)
      and _has_shortcut(source)
      and layouts.has_plain_containers(source.element_spec)
      and numpy_values.CONVERTERS.keys()
      >= set(map(type, nest.flatten(source.element_spec)))
  )
  iterator._read = _reader(source, True) if known else _read_generally
  return iterator._read(iterator)


def _read_generally(iterator: Any) -> Any:
  return iterator._next_internal()


def _has_shortcut(iterator: Any) -> bool:
  # A subclass has none, since it may have changed the general code.
  return (
      "_read" in vars(type(iterator))
      and os.environ.get("TF_DATA_FAST_KERNELS") != "0"
  )


def _reader(iterator: Any, as_numpy: bool) -> Reader:
  """Returns a reader of the elements of an `OwnedIterator`."""
  return _direct_reader(iterator, as_numpy) or _op_reader(iterator, as_numpy)


def _direct_reader(iterator: Any, as_numpy: bool) -> Reader | None:
  """Returns a reader that dispatches no op, if the iterator allows one."""
  resource = iterator._iterator_resource
  types = [dtype.as_datatype_enum for dtype in iterator._flat_output_types]
  device = resource.device
  if not device.endswith(":CPU:0") or dtypes.resource.as_datatype_enum in types:
    return None
  converted: list[bool] = []

  def of_component(spec: Any) -> layouts.Layout:
    if type(spec) is tensor_lib.TensorSpec:
      converted.append(as_numpy)
      return layouts.VALUE
    converted.extend(False for _ in spec._flat_tensor_specs)
    return _component_layout(spec, as_numpy)

  layout = layouts.of(iterator.element_spec, of_component)
  return _pywrap_eager_next.direct_reader(
      layout,
      resource,
      list(zip(types, _shapes(iterator), converted)),
      functools.partial(_error, len(types), device),
  )


def _op_reader(iterator: Any, as_numpy: bool) -> Reader:
  of_component = functools.partial(_component_layout, as_numpy=as_numpy)
  # Every call converts its attributes anew, and plain numbers cost least.
  dispatch = functools.partial(
      gen_dataset_ops.iterator_get_next,
      iterator._iterator_resource,
      [dtype.as_datatype_enum for dtype in iterator._flat_output_types],
      _shapes(iterator),
  )
  return _pywrap_eager_next.dispatching_reader(
      layouts.of(iterator.element_spec, of_component), dispatch
  )


def _shapes(iterator: Any) -> list[list[int] | None]:
  return [
      None if shape.rank is None else [-1 if n is None else n for n in shape]
      for shape in iterator._flat_output_shapes
  ]


def _component_layout(spec: Any, as_numpy: bool) -> layouts.Layout:
  """Returns the layout that makes a component of its flat tensors."""
  layout = layouts.VALUE
  # The shape of a dense tensor has been checked already.
  if type(spec) is not tensor_lib.TensorSpec:
    flat = layouts.Layout("tuple", (layout,) * len(spec._flat_tensor_specs))
    layout = layouts.call(decoding.decoder(spec), [flat])
  if as_numpy:
    return layouts.call(numpy_values.CONVERTERS[type(spec)], [layout])
  return layout


def _error(count: int, device: str, code: int, message: bytes) -> Exception:
  """Returns the error of `IteratorGetNext`, as an eager op words it."""
  op = f"IteratorGetNext_output_types_{count}_device_{device}"
  origin = "{{function_node __wrapped__" + op + "}}"
  text = message.decode(errors="backslashreplace")
  error = errors.exception_type_from_error_code(code)
  return error(None, None, f"{origin} {text} [Op:IteratorGetNext] name: ")
