# SPDX-License-Identifier: Apache-2.0
"""Takes the repeated work out of `next()` on an eager iterator."""

from collections.abc import Callable
import os
from typing import Any

from tensorflow.python import pywrap_tfe
from tensorflow.python.data.iteration import decoding
from tensorflow.python.data.iteration import direct_call
from tensorflow.python.data.iteration import numpy_values
from tensorflow.python.data.iteration import packing
from tensorflow.python.data.util import nest
from tensorflow.python.eager import context
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import errors
from tensorflow.python.ops import gen_dataset_ops


def is_plain() -> bool:
  """Whether ops run at once, in this process, and unwatched.

  Otherwise the error that ends an iteration would stay in the thread's
  executor, so the op needs an executor of its own.
  """
  ctx = context.context()
  return (
      ctx.executing_eagerly()
      and ctx._server_def is None
      and ctx._collective_ops_server_def is None
      and not _is_async(ctx)
      and not ctx.op_callbacks
  )


def _is_async(ctx: Any) -> bool:
  """Is `ctx.is_async()`, whose `Executor.__del__` could swallow a Ctrl-C."""
  ctx.ensure_initialized()
  executor = pywrap_tfe.TFE_ContextGetExecutorForThread(ctx._handle)
  try:
    return pywrap_tfe.TFE_ExecutorIsAsync(executor)
  finally:
    pywrap_tfe.TFE_DeleteExecutor(executor)


def tensor_getter(iterator: Any) -> Callable[[], Any]:
  """Returns an `OwnedIterator`'s `get_next`, for use while `is_plain()`."""
  get_components = _component_getter(iterator)
  pack = packing.packer(iterator.element_spec)
  return lambda: pack(get_components())


def numpy_getter(iterator: Any) -> Callable[[], Any] | None:
  """Returns `NumpyIterator.__next__` over an `OwnedIterator`, likewise.

  Gives `None` if elements hold a class that only the general code knows.
  """
  spec = iterator.element_spec
  kinds, known = list(map(type, nest.flatten(spec))), numpy_values.CONVERTERS
  if not (known.keys() >= set(kinds) and packing.has_plain_containers(spec)):
    return None
  converters = [known[kind] for kind in kinds]
  get_components, pack = _component_getter(iterator), packing.packer(spec)

  def get_arrays() -> Any:
    try:
      components = get_components()
    except errors.OutOfRangeError:
      raise StopIteration from None
    return pack([convert(x) for convert, x in zip(converters, components)])

  return get_arrays


def _component_getter(iterator: Any) -> Callable[[], list[Any]]:
  """Returns a function that gives the flat components of the next element.

  It does not refer to `iterator`: a cycle would keep its threads running.
  """
  resource = iterator._iterator_resource
  # Every call converts its attributes anew, and plain numbers cost least.
  types = [dtype.as_datatype_enum for dtype in iterator._flat_output_types]
  shapes = [
      None if shape.rank is None else shape.as_list()
      for shape in iterator._flat_output_shapes
  ]
  decode = decoding.decoder(nest.flatten(iterator.element_spec))
  if (
      is_plain()
      and os.environ.get("TF_DATA_FAST_KERNELS") != "0"
      and resource.device.endswith(":CPU:0")
      and dtypes.resource not in iterator._flat_output_types
  ):
    get_flat = direct_call.DirectCall(resource, types, shapes)
    return lambda: decode(get_flat())
  return lambda: decode(
      gen_dataset_ops.iterator_get_next(resource, types, shapes)
  )
