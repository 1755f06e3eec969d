# SPDX-License-Identifier: Apache-2.0
"""Makes the function for a block of rows from the graph traced for one."""

from collections.abc import Sequence
import dataclasses
from typing import Any

from tensorflow.python.data.vectorizer import block_size
from tensorflow.python.data.vectorizer import report
from tensorflow.python.data.vectorizer import rounding
from tensorflow.python.data.vectorizer import traced_ops
from tensorflow.python.eager import record
from tensorflow.python.eager.polymorphic_function import concrete_function
from tensorflow.python.framework import dtypes
from tensorflow.python.framework import func_graph
from tensorflow.python.framework import ops
from tensorflow.python.framework import tensor as tensor_lib
from tensorflow.python.ops import check_ops
from tensorflow.python.ops import handle_data_util
from tensorflow.python.ops.parallel_for import conversion
from tensorflow.python.ops.parallel_for import policy
from tensorflow.python.ops.parallel_for.converters import trusted

# Converting these alone gains nothing.
_FREE = traced_ops.CALLS | {"Identity", "IdentityN", "NoOp"}


@dataclasses.dataclass(frozen=True)
class Conversion:
  """What became of a function without state.

  Attributes:
    obstacles: The ops that keep all or a part of it per row.
    function: Its version for blocks, unless all of it runs per row.
    max_rows: The most rows that a block may have, or 0 for any number.
  """

  obstacles: Sequence[report.Obstacle]
  function: concrete_function.ConcreteFunction | None = None
  max_rows: int = 0

  @property
  def status(self) -> report.Status:
    if self.function is None:
      return report.Status.NOT_VECTORIZED
    return report.Status.PARTLY if self.obstacles else report.Status.VECTORIZED


def _spec(tensor: tensor_lib.Tensor) -> tensor_lib.TensorSpec:
  return tensor_lib.TensorSpec(tensor.shape, tensor.dtype)


def _source(tensor: tensor_lib.Tensor) -> ops.Operation:
  """Returns the op behind the `Identity` that tracing adds to a result."""
  while tensor.op.type == "Identity":
    tensor = tensor.op.inputs[0]
  return tensor.op


class _Converter:
  """Converts one function."""

  def __init__(
      self, function: concrete_function.ConcreteFunction, exact: bool
  ) -> None:
    self._graph = function.graph
    count = len(self._graph.inputs) - len(function.captured_inputs)
    self._arguments = self._graph.inputs[:count]
    self._captures = self._graph.inputs[count:]
    self._exact = exact
    self._outcomes: list[policy.Outcome] = []

  def convert(self, is_predicate: bool) -> Conversion:
    """Returns the conversion of the function of a `map` or `filter`."""
    for tensor in [*self._arguments, *self._graph.outputs]:
      if tensor.dtype in (dtypes.variant, dtypes.resource):
        advice = (
            "it takes or returns a ragged, sparse or other composite value:"
            " make it dense in the map that makes it, or parse after batch()"
        )
        return Conversion([report.Obstacle.of(_source(tensor), advice)])
    if self._exact and (found := rounding.rewritable_ops(self._graph)):
      advice = (
          "the optimizer may replace it, or fuse it with the float op before"
          " it: drop `exact`, or move the float math to a map of its own"
      )
      return Conversion([report.Obstacle.of(op, advice) for op in found])
    graph = self._trace(is_predicate)
    obstacles = self._obstacles()
    if uneven := self._uneven_result():
      advice = (
          "the shape of this result may differ between elements: pad or crop"
          " it and call tf.ensure_shape, or compute it in a map of its own"
      )
      return Conversion([report.Obstacle.of(uneven, advice), *obstacles])
    if obstacles and all(
        outcome.reason or outcome.op.type in _FREE for outcome in self._outcomes
    ):
      return Conversion(obstacles)
    function = concrete_function.ConcreteFunction.from_func_graph(
        block_size.guarded(graph, len(self._arguments)),
        function_type=None,
        attrs={"_tf_data_function": True},
    )
    return Conversion(obstacles, function, block_size.max_rows(graph))

  def _may_convert(self, op: ops.Operation) -> bool:
    if traced_ops.is_compiled_call(op):
      return False
    return trusted.is_trusted(op, self._exact)

  def _trace(self, is_predicate: bool) -> func_graph.FuncGraph:
    """Returns the graph for a block, and records what became of each op."""
    rules = policy.Policy(
        may_convert=self._may_convert,
        assume_equal_shapes=True,
        native_loops=True,
        max_output_bytes=block_size.MAX_LOOP_BYTES,
        listener=self._outcomes.append,
    )

    def on_block(*inputs: tensor_lib.Tensor) -> list[tensor_lib.Tensor]:
      blocks = inputs[: len(self._arguments)]
      captures = inputs[len(self._arguments) :]
      for old, new in zip(self._captures, captures, strict=True):
        handle_data_util.copy_handle_data(old, new)
      outputs = conversion.convert_function(
          self._graph, blocks, captures, rules
      )
      if is_predicate:
        outputs = [check_ops.ensure_shape(outputs[0], [None])]
      return outputs

    signature = [_spec(tensor)._batch(None) for tensor in self._arguments]
    signature += map(_spec, self._captures)
    graph = func_graph.func_graph_from_py_func(
        f"{self._graph.name}_on_blocks", on_block, None, None, signature
    )
    if graph.external_captures:
      raise ValueError("The converted graph captured a tensor.")
    return graph

  def _obstacles(self) -> list[report.Obstacle]:
    """Returns the ops to blame for those that run per row."""
    return [
        report.Obstacle.of(op, self._advice(op, reason))
        for op, reason, is_cause in self._outcomes
        if reason and is_cause
    ]

  def _advice(self, op: ops.Operation, reason: str) -> str:
    if self._may_convert(op):
      return f"{reason.rstrip('.')}: rewrite it, or move it after batch()"
    if traced_ops.is_compiled_call(op):
      return "XLA compiles it for one row: drop `jit_compile`"
    if trusted.is_trusted(op, exact=False):
      return "it may round differently on a block: drop `exact`"
    if op.type in trusted.OP_TYPES:
      return "its results may vary in length: use FixedLenFeature"
    return (
        "it has no version for blocks: use another op, move it after batch(),"
        " or store its result in the data"
    )

  def _uneven_result(self) -> ops.Operation | None:
    """Returns the op of a result whose rows are unlikely to stack, if any."""
    # Ops that only round differently keep the shapes that a block has.
    uneven = {
        op
        for op, reason, is_cause in self._outcomes
        if reason
        and is_cause
        and (self._may_convert(op) or not trusted.is_trusted(op, False))
    }
    inside = {op.graph for op in uneven} - {self._graph}
    tensors: set[Any] = set()
    for op in self._graph.get_operations():
      if (
          op in uneven
          or any(tensor.ref() in tensors for tensor in op.inputs)
          or (inside and any(traced_ops.called_functions(op)))
      ):
        tensors.update(
            tensor.ref()
            for tensor in op.outputs
            if tensor.dtype == dtypes.variant
            or not tensor.shape.is_fully_defined()
        )
    results = (t for t in self._graph.outputs if t.ref() in tensors)
    return next(map(_source, results), None)


def convert(
    function: concrete_function.ConcreteFunction,
    is_predicate: bool,
    exact: bool,
) -> Conversion:
  """Converts a function without state. Its Python is not called again."""
  try:
    # The result is kept, so it must not depend on where it was first needed.
    with ops.Graph().as_default(), record.stop_recording():
      return _Converter(function, exact).convert(is_predicate)
  except Exception as error:  # It can always run per row.
    cause = f"{type(error).__name__}: {error}".splitlines()[0]
    advice = f"converting it failed ({cause}): split it into several maps"
    return Conversion(
        [report.Obstacle.of(_source(function.graph.outputs[0]), advice)]
    )
