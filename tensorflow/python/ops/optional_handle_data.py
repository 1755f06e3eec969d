# SPDX-License-Identifier: Apache-2.0
"""Handle data for optionals: the types and shapes of their components.

Shape inference sets it on `OptionalFromValue` alone. `OptionalNone` has no
attributes to infer it from, and control flow ops do not pass it on.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

from tensorflow.core.framework import full_type_pb2
from tensorflow.python.framework import cpp_shape_inference_pb2
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_shape
from tensorflow.python.ops import gen_optional_ops
from tensorflow.python.ops import handle_data_util

HandleData: TypeAlias = (
    cpp_shape_inference_pb2.CppShapeInferenceResult.HandleData
)
Tensor: TypeAlias = tensor_lib.Tensor


def create(components: Sequence[Any]) -> HandleData:
  """Returns the handle data of an optional of such tensors, or specs."""
  full_type = full_type_pb2.FullTypeDef(type_id=full_type_pb2.TFT_OPTIONAL)
  product = full_type.args.add(type_id=full_type_pb2.TFT_PRODUCT)
  for component in components:
    product.args.add(type_id=full_type_pb2.TFT_TENSOR).args.add(
        type_id=_type_id(component.dtype)
    )
  handle_data = HandleData(is_set=True)
  for component in components:
    handle_data.shape_and_type.add(
        shape=component.shape.as_proto(),
        dtype=component.dtype.as_datatype_enum,
        type=full_type,
    )
  return handle_data


def _type_id(dtype: dtypes.DType) -> int:
  name = {
      "float16": "HALF",
      "float32": "FLOAT",
      "float64": "DOUBLE",
      "variant": "LEGACY_VARIANT",
  }.get(dtype.name, dtype.name.upper())
  return getattr(full_type_pb2, f"TFT_{name}", full_type_pb2.TFT_ANY)


def component_specs(
    handle_data: HandleData | None,
) -> list[tensor_lib.TensorSpec] | None:
  """Returns an optional's components, or None for any other handle data."""
  entries = [] if handle_data is None else handle_data.shape_and_type
  if not entries or not all(
      entry.type.type_id == full_type_pb2.TFT_OPTIONAL and entry.dtype
      for entry in entries
  ):
    return None
  return [
      tensor_lib.TensorSpec(tensor_shape.TensorShape(entry.shape), entry.dtype)
      for entry in entries
  ]


def mark(t: Tensor, components: Sequence[Any]) -> None:
  """Records that `t` is an optional of such tensors, or specs."""
  # `tf.nest` packs any object into a composite tensor.
  if isinstance(t, tensor_lib.Tensor) and t.dtype == dtypes.variant:
    handle_data_util.set_handle_data(t, create(components))


def none_like(optional: Tensor) -> Tensor:
  """Returns an optional with no value, of the same type as `optional`."""
  none = gen_optional_ops.optional_none()
  handle_data_util.copy_handle_data(optional, none)
  return none


def merge(target: Tensor, alternatives: Sequence[Tensor]) -> bool:
  """Marks `target`, which is one of `alternatives`, if those are optionals.

  Args:
    target: An output of a conditional, or a loop variable.
    alternatives: The tensors whose value it may have.

  Returns:
    Whether they are all optionals with components of the same types.
  """
  if target.dtype != dtypes.variant:
    return False
  merged = None
  for t in alternatives:
    specs = component_specs(handle_data_util.get_handle_data(t))
    if specs is None:
      return False
    merged = merged or specs
    if [spec.dtype for spec in specs] != [spec.dtype for spec in merged]:
      return False
    merged = [
        a.most_specific_common_supertype([b]) for a, b in zip(merged, specs)
    ]
  mark(target, merged or [])
  return True
