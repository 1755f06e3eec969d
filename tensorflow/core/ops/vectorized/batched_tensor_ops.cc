// SPDX-License-Identifier: Apache-2.0
// Ops that parse and serialize a batch of tensors at once.

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/shape_inference.h"

namespace tensorflow {
namespace {

using shape_inference::InferenceContext;
using shape_inference::ShapeHandle;

absl::Status ElementShape(InferenceContext* c, ShapeHandle* shape) {
  PartialTensorShape element_shape;
  ABSL_RETURN_IF_ERROR(c->GetAttr("element_shape", &element_shape));
  return c->MakeShapeFromPartialTensorShape(element_shape, shape);
}

REGISTER_OP("ParseTensorV1000")
    .Input("serialized: string")
    .Output("output: out_type")
    .Attr("out_type: type")
    .Attr("element_shape: shape = { unknown_rank: true }")
    .SetShapeFn([](InferenceContext* c) -> absl::Status {
      ShapeHandle shape;
      ABSL_RETURN_IF_ERROR(ElementShape(c, &shape));
      ABSL_RETURN_IF_ERROR(c->Concatenate(c->input(0), shape, &shape));
      c->set_output(0, shape);
      return absl::OkStatus();
    });

REGISTER_OP("ParseRaggedTensorV1000")
    .Input("serialized: string")
    .Output("values: out_type")
    .Output("row_splits: int64")
    .Attr("out_type: type")
    .Attr("element_shape: shape = { unknown_rank: true }")
    .SetShapeFn([](InferenceContext* c) -> absl::Status {
      ShapeHandle rows;
      ABSL_RETURN_IF_ERROR(c->WithRank(c->input(0), 1, &rows));
      ShapeHandle values;
      ABSL_RETURN_IF_ERROR(ElementShape(c, &values));
      ABSL_RETURN_IF_ERROR(c->WithRankAtLeast(values, 1, &values));
      ABSL_RETURN_IF_ERROR(c->ReplaceDim(values, 0, c->UnknownDim(), &values));
      shape_inference::DimensionHandle splits;
      ABSL_RETURN_IF_ERROR(c->Add(c->Dim(rows, 0), 1, &splits));
      c->set_output(0, values);
      c->set_output(1, c->Vector(splits));
      return absl::OkStatus();
    });

REGISTER_OP("SerializeTensorV1000")
    .Input("tensor: T")
    .Output("serialized: string")
    .Attr("T: type")
    .Attr("batch_dims: int >= 0")
    .SetShapeFn([](InferenceContext* c) -> absl::Status {
      int32_t batch_dims;
      ABSL_RETURN_IF_ERROR(c->GetAttr("batch_dims", &batch_dims));
      ShapeHandle shape;
      ABSL_RETURN_IF_ERROR(c->WithRankAtLeast(c->input(0), batch_dims, &shape));
      if (c->RankKnown(shape)) {
        ABSL_RETURN_IF_ERROR(c->Subshape(shape, 0, batch_dims, &shape));
      } else {
        shape = c->UnknownShapeOfRank(batch_dims);
      }
      c->set_output(0, shape);
      return absl::OkStatus();
    });

}  // namespace
}  // namespace tensorflow
