# SPDX-License-Identifier: Apache-2.0
"""Recognizes conditionals that need no control flow once they are converted."""

from collections.abc import Sequence
from typing import TypeAlias

from tensorflow.python.framework import dtypes
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import ops
from tensorflow.python.framework import replaced_ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.framework import tensor_shape
from tensorflow.python.ops.parallel_for.analysis import graphs

Tensor: TypeAlias = tensor_lib.Tensor
# A static shape, or the position of the argument whose shape it is.
Shape: TypeAlias = tensor_shape.TensorShape | int

_INERT = ("Const", "Identity", "NoOp")
# They can fail only on a value, or on shapes that do not broadcast.
_ELEMENTWISE = frozenset(
    """
    Abs Add AddV2 Cast Ceil Cos Cosh DivNoNan Elu Equal Erf Exp Expm1 Floor
    FloorDiv FloorMod Greater GreaterEqual LeakyRelu Less LessEqual Log Log1p
    LogicalAnd LogicalNot LogicalOr Maximum Minimum Mul Neg NotEqual OnesLike
    Pow RealDiv Reciprocal Relu Relu6 Round Rsqrt SelectV2 Selu Sigmoid Sign Sin
    Sinh Softplus Sqrt Square SquaredDifference StopGradient Sub Tan Tanh
    ZerosLike
    """.split()
)
# Tracing has checked all that they need, if shapes and axes are static.
_CHECKED_BY_TRACING = frozenset(
    "BiasAdd ExpandDims MatMul Mean Reshape Squeeze Sum".split()
)


def _body(graph: func_graph.FuncGraph) -> list[ops.Operation]:
  inputs = {t.op for t in graph.inputs}
  return [op for op in replaced_ops.live_operations(graph) if op not in inputs]


def only_asserts(op: ops.Operation) -> bool:
  """Whether `op` is the `If` that `tf.Assert` puts around its op.

  Its second branch then does for any row what the whole `If` does.
  """
  if op.type not in graphs.IFS or op.inputs[0].shape.rank != 0:
    return False
  functions = graphs.function_graphs(op)
  passing, failing = (
      [inner for inner in _body(graph) if inner.type not in _INERT]
      for graph in functions
  )
  if passing or [inner.type for inner in failing] != ["Assert"]:
    return False
  predicate = graphs.through_identities(op.inputs[0])
  copies = {
      t.ref()
      for graph in functions
      for t, argument in zip(graph.inputs, graphs.function_arguments(op))
      if graphs.through_identities(argument) is predicate
  }
  read = [failing[0].inputs[0], *functions[0].outputs, *functions[1].outputs]
  return all(graphs.through_identities(t).ref() in copies for t in read)


def shapes_without_rows(
    graph: func_graph.FuncGraph, is_stacked: Sequence[bool]
) -> list[Shape] | None:
  """Returns the shapes of a branch's outputs, if it is harmless on no rows.

  Such a branch cannot fail then, and computes nothing from shared values alone:
  that would take time, and its gradient could be zero times infinity.

  Args:
    graph: The branch.
    is_stacked: Whether each of its arguments differs between rows.
  """
  shapes: dict[object, Shape] = {
      t.ref(): t.shape if t.shape.is_fully_defined() else i
      for i, t in enumerate(graph.inputs)
  }
  stacked = {t.ref() for t, flag in zip(graph.inputs, is_stacked) if flag}
  for op in _body(graph):
    reads_rows = any(t.ref() in stacked for t in op.inputs)
    if not (reads_rows or op.type in _INERT):
      return None
    given = [shapes.get(t.ref()) for t in op.inputs]
    if op.type != "NoOp":
      if (shape := _result_shape(op, given)) is None:
        return None
      shapes[op.outputs[0].ref()] = shape
    if reads_rows:
      stacked.add(op.outputs[0].ref())
  if any(t.dtype in (dtypes.resource, dtypes.variant) for t in graph.outputs):
    return None
  return [shapes[t.ref()] for t in graph.outputs]


def _result_shape(op: ops.Operation, given: list[Shape | None]) -> Shape | None:
  """Returns None unless `op` is sure to accept inputs of the `given` shapes."""
  is_elementwise = op.type in _ELEMENTWISE or op.type in _INERT
  if not is_elementwise and not (
      op.type in _CHECKED_BY_TRACING
      and all(t.dtype.is_floating or t.op.type == "Const" for t in op.inputs)
  ):
    return None
  static = [x for x in given if isinstance(x, tensor_shape.TensorShape)]
  if len(static) == len(given):
    shape = op.outputs[0].shape
    return shape if shape.is_fully_defined() else None
  others = [x for x in given if not isinstance(x, tensor_shape.TensorShape)]
  if is_elementwise and len(set(others)) == 1:
    return None if any(shape.rank for shape in static) else others[0]
  return None
