# SPDX-License-Identifier: Apache-2.0
"""Finds the tensors whose shape, though not static, is the same in all rows.

The unknown dimensions of the inputs, which all rows share, are given made-up
sizes and shape inference runs again. A shape that is then fully defined depends
on no row's values.
"""

from collections.abc import Iterator, Mapping, Sequence
import functools
import itertools
from typing import Any, TypeAlias

from tensorflow.python.eager import record
from tensorflow.python.framework import constant_op
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_shape
from tensorflow.python.framework import tensor_util
from tensorflow.python.ops import array_ops
from tensorflow.python.ops.parallel_for.analysis import graphs

Tensor: TypeAlias = tensor_lib.Tensor

# Has many divisors, for reshapes, and is longer than most slices.
_SIZE = 5040


def fixed_tensors(
    operations: Sequence[ops.Operation], inputs: Mapping[Any, Tensor | None]
) -> set[Any]:
  """Returns references to outputs whose shapes follow from the input shapes.

  Args:
    operations: Ops in dependency order.
    inputs: For the `ref()` of each tensor that they read from other ops, its
      value if that is the same in all rows.
  """
  if all(t.deref().shape.is_fully_defined() for t in inputs):
    return set()
  # Sizes that differ are tried first, so that no two are equal by chance.
  for sizes in itertools.count(_SIZE, _SIZE), itertools.repeat(_SIZE):
    with record.stop_recording(), func_graph.FuncGraph("probe").as_default():
      tensors = {
          t: _stand_in(t.deref(), value, sizes) for t, value in inputs.items()
      }
      try:
        _infer_all(operations, tensors)
      except ValueError:
        continue
      return {t for t, copy in tensors.items() if copy.shape.is_fully_defined()}
  return set()


def _stand_in(t: Tensor, value: Tensor | None, sizes: Iterator[int]) -> Tensor:
  known = value is not None and t.dtype.is_integer
  if known and (constant := tensor_util.constant_value(value)) is not None:
    return constant_op.constant(constant, t.dtype)
  if t.shape.rank is None:
    return array_ops.placeholder(t.dtype)
  shape = [next(sizes) if size is None else size for size in t.shape.as_list()]
  return array_ops.placeholder(t.dtype, shape)


def _infer_all(
    operations: Sequence[ops.Operation], tensors: dict[Any, Tensor]
) -> None:
  for op in operations:
    outputs = _infer(op, [tensors[t.ref()] for t in op.inputs])
    for original, t in zip(op.outputs, outputs):
      t.set_shape(original.shape)
      tensors[original.ref()] = t


def _infer(op: ops.Operation, inputs: list[Tensor]) -> list[Tensor]:
  """Returns stand-ins for the outputs of `op`."""
  functions = graphs.function_graphs(op)
  if not functions:
    return graphs.copy_op(op, inputs).outputs
  if op.type in graphs.CALLS:
    return _call(functions[0], inputs)
  if op.type not in graphs.WHILES:
    return _either([_call(graph, inputs[1:]) for graph in functions])
  state = _either([inputs])
  while True:
    widened = _either([state, _call(functions[1], state)])
    if [t.shape for t in widened] == [t.shape for t in state]:
      return state
    state = widened


def _call(graph: func_graph.FuncGraph, inputs: list[Tensor]) -> list[Tensor]:
  tensors = {t.ref(): value for t, value in zip(graph.inputs, inputs)}
  operations = graphs.in_dependency_order(
      [t.op for t in graph.outputs], lambda op: [t.op for t in op.inputs]
  )
  arguments = {t.op for t in graph.inputs}
  _infer_all([op for op in operations if op not in arguments], tensors)
  return [tensors[t.ref()] for t in graph.outputs]


def _either(alternatives: list[list[Tensor]]) -> list[Tensor]:
  """Returns placeholders that could stand for any of the lists of tensors."""
  common = tensor_shape.TensorShape.most_specific_compatible_shape
  return [
      array_ops.placeholder(
          tensors[0].dtype, functools.reduce(common, [t.shape for t in tensors])
      )
      for tensors in zip(*alternatives)
  ]
