// SPDX-License-Identifier: Apache-2.0
// An op that calls a function on each row of a batch, with no graph loop.

#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/shape_inference.h"

namespace tensorflow {
namespace {

using shape_inference::InferenceContext;
using shape_inference::ShapeHandle;

absl::Status MapRowsShapes(InferenceContext* c) {
  std::vector<ShapeHandle> arguments;
  ABSL_RETURN_IF_ERROR(c->input("arguments", &arguments));
  shape_inference::DimensionHandle rows = c->UnknownDim();
  for (ShapeHandle argument : arguments) {
    ABSL_RETURN_IF_ERROR(c->WithRankAtLeast(argument, 1, &argument));
    ABSL_RETURN_IF_ERROR(c->Merge(rows, c->Dim(argument, 0), &rows));
  }
  std::vector<PartialTensorShape> shapes;
  ABSL_RETURN_IF_ERROR(c->GetAttr("output_shapes", &shapes));
  if (static_cast<int>(shapes.size()) != c->num_outputs()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "Expected ", c->num_outputs(), " output_shapes, got ", shapes.size()));
  }
  for (int i = 0; i < c->num_outputs(); ++i) {
    ShapeHandle shape;
    ABSL_RETURN_IF_ERROR(c->MakeShapeFromPartialTensorShape(shapes[i], &shape));
    ABSL_RETURN_IF_ERROR(c->Concatenate(c->Vector(rows), shape, &shape));
    c->set_output(i, shape);
  }
  return absl::OkStatus();
}

REGISTER_OP("MapRowsV1000")
    .Input("arguments: Targuments")
    .Input("captured_inputs: Tcaptured")
    .Output("output: output_types")
    .Attr("f: func")
    .Attr("Targuments: list(type) >= 1")
    .Attr("Tcaptured: list(type) >= 0")
    .Attr("output_types: list(type) >= 1")
    .Attr("output_shapes: list(shape) >= 1")
    .Attr("max_output_bytes: int = -1")
    .SetShapeFn(MapRowsShapes);

}  // namespace
}  // namespace tensorflow
