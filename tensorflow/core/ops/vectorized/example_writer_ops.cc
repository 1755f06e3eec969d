// SPDX-License-Identifier: Apache-2.0
// The op that serializes tensors as tf.train.Examples.

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/shape_inference.h"

namespace tensorflow {
namespace {

// Shapes that disagree are left to the kernel, whose error names the feature.
absl::Status ShapeOfExamples(shape_inference::InferenceContext* c) {
  int32_t batch_dims, ragged, sparse;
  ABSL_RETURN_IF_ERROR(c->GetAttr("batch_dims", &batch_dims));
  ABSL_RETURN_IF_ERROR(c->GetAttr("num_ragged", &ragged));
  ABSL_RETURN_IF_ERROR(c->GetAttr("num_sparse", &sparse));
  if (batch_dims > TensorShape::MaxDimensions())
    return absl::InvalidArgumentError("`batch_dims` is more than any rank.");
  shape_inference::ShapeHandle batch = c->UnknownShapeOfRank(batch_dims);
  const auto learn = [&](shape_inference::ShapeHandle shape) {
    if (c->Merge(batch, shape, &shape).ok()) batch = shape;
  };
  const int features = c->num_inputs() - ragged - 2 * sparse;
  for (int i = 0; i < features - ragged - sparse; ++i) {
    shape_inference::ShapeHandle leading;
    if (c->Subshape(c->input(i), 0, batch_dims, &leading).ok()) learn(leading);
  }
  for (int i = features; i < features + ragged; ++i) {
    if (c->Rank(c->input(i)) != 1) continue;
    const int64_t splits = c->Value(c->Dim(c->input(i), 0));
    if (splits > 0) learn(c->Vector(splits - 1));
  }
  c->set_output(0, batch);
  return absl::OkStatus();
}

REGISTER_OP("SerializeExampleV1000")
    .Input("values: Tvalues")
    .Input("row_splits: num_ragged * int64")
    .Input("sparse_indices: num_sparse * int64")
    .Input("sparse_shapes: num_sparse * int64")
    .Output("serialized: string")
    .Attr("keys: list(string) >= 1")
    .Attr("batch_dims: int >= 0")
    .Attr(
        "Tvalues: list({bool, int8, uint8, int16, uint16, int32, uint32, "
        "int64, float, string}) >= 1")
    .Attr("num_ragged: int >= 0")
    .Attr("num_sparse: int >= 0")
    .SetShapeFn(ShapeOfExamples);

}  // namespace
}  // namespace tensorflow
