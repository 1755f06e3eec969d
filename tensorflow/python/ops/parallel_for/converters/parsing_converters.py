# SPDX-License-Identifier: Apache-2.0
"""pfor converters for ops that turn bytes into tensors, and back.

The batched decoders fail if the rows' results differ in shape.
"""

from tensorflow.python.ops import gen_batched_tensor_ops
from tensorflow.python.ops import gen_example_writer_ops
from tensorflow.python.ops.parallel_for import pfor
from tensorflow.python.ops.parallel_for.converters import registry
from tensorflow.python.ops.parallel_for.converters import rules

registry.register(
    "DecodeCompressed", "DecodePaddedRaw", "DecodeRaw", "ParseTensorV1000"
)(rules.leading_axes)


@registry.register("ParseTensor")
def _parse_tensor(pfor_input: rules.Input) -> rules.Outputs:
  """Emits an op that stock lacks, so that stock refuses the graph outright."""
  rank = pfor_input.op.inputs[0].shape.rank
  output = gen_batched_tensor_ops.parse_tensor_v1000(
      pfor_input.stacked_input(0),
      pfor_input.get_attr("out_type"),
      None if rank is None else pfor_input.output(0).shape[rank:],
  )
  return rules.stacked([output])


@registry.register("SerializeTensor", "SerializeTensorV1000")
def _serialize_tensor(pfor_input: rules.Input) -> rules.Outputs:
  batch_dims = 1
  if pfor_input.op_type == "SerializeTensorV1000":
    batch_dims += pfor_input.get_attr("batch_dims")
  output = gen_batched_tensor_ops.serialize_tensor_v1000(
      pfor_input.stacked_input(0), batch_dims
  )
  return rules.stacked([output])


@registry.register("SerializeExampleV1000")
def _serialize_example(pfor_input: rules.Input) -> rules.Outputs:
  if pfor_input.get_attr("num_ragged") or pfor_input.get_attr("num_sparse"):
    raise pfor.ConversionNotImplementedError("A feature is ragged or sparse.")
  pfor_input.stack_inputs()
  output = gen_example_writer_ops.serialize_example_v1000(
      [each.t for each in pfor_input.inputs],
      row_splits=[],
      sparse_indices=[],
      sparse_shapes=[],
      keys=pfor_input.get_attr("keys"),
      batch_dims=pfor_input.get_attr("batch_dims") + 1,
  )
  return rules.stacked([output])
