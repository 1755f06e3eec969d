// SPDX-License-Identifier: Apache-2.0
// The op behind a cheap `next()` on an eager iterator. It is never in a graph.

#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/op.h"

namespace tensorflow {

REGISTER_OP("BindIteratorV1000")
    .Input("iterator: resource")
    .Output("owner: variant")
    .Output("function: uint64")
    .Output("argument: uint64")
    .Attr("output_types: list(type) >= 1")
    .Attr("output_shapes: list(shape) >= 1")
    .SetIsStateful()
    .SetShapeFn(shape_inference::UnknownShape);

}  // namespace tensorflow
