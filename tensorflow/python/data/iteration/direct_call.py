# SPDX-License-Identifier: Apache-2.0
"""Runs the kernel of `IteratorGetNext` without dispatching an op."""

from collections.abc import Sequence
import ctypes
from typing import Any

from tensorflow.python import _pywrap_tfe
from tensorflow.python.eager import context
from tensorflow.python.framework import errors
from tensorflow.python.ops import gen_eager_next_ops

_POINTER = ctypes.c_void_p

# Other threads may run Python during a call of this type.
_GetNext = ctypes.CFUNCTYPE(ctypes.c_int, _POINTER, _POINTER, _POINTER)

_pointer_in_capsule = ctypes.PYFUNCTYPE(
    _POINTER, ctypes.py_object, ctypes.c_char_p
)(("PyCapsule_GetPointer", ctypes.pythonapi))

# `EagerTensorFromHandle`, which takes over the handle.
_tensor_of_handle = ctypes.PYFUNCTYPE(
    ctypes.py_object, _POINTER, ctypes.c_bool
)((
    "_Z21EagerTensorFromHandleP16TFE_TensorHandleb",
    ctypes.PyDLL(_pywrap_tfe.__file__),
))


class DirectCall:
  """Gives the flat tensors of each element of an iterator on the CPU."""

  def __init__(
      self, resource: Any, types: Sequence[int], shapes: Sequence[Any]
  ) -> None:
    self._owner, function, argument = gen_eager_next_ops.bind_iterator_v1000(
        resource, types, shapes
    )
    self._function = _GetNext(int(function._numpy()))
    self._iterator = _POINTER(int(argument._numpy()))
    self._context = context.context()
    self._eager = _POINTER(
        _pointer_in_capsule(self._context._handle, b"TFE_Context")
    )
    self._count = len(types)
    self._device = resource.device
    self._results = _POINTER * max(self._count, 2)

  def __call__(self) -> list[Any]:
    results: Any = self._results()
    if code := self._function(self._iterator, self._eager, results):
      text = ctypes.string_at(results[0], results[1] - results[0])
      message = text.decode(errors="backslashreplace")
      error = errors.exception_type_from_error_code(code)
      # As an eager op words it.
      op = f"IteratorGetNext_output_types_{self._count}_device_{self._device}"
      origin = "{{function_node __wrapped__" + op + "}}"
      raise error(None, None, f"{origin} {message} [Op:IteratorGetNext] name: ")
    return [_tensor_of_handle(x, False) for x in results[: self._count]]
