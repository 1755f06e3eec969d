// SPDX-License-Identifier: Apache-2.0
// The dataset that `tf.data.experimental.vectorize` appends to a pipeline.

#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/full_type_util.h"
#include "tensorflow/core/framework/op.h"

namespace tensorflow {

// Auto-sharding and ComputeBatchSize see through an OptimizeDataset of any
// version, so both find the pipeline as it was written.
REGISTER_OP("OptimizeDatasetV1000")
    .Input("input_dataset: variant")
    .Output("handle: variant")
    .Attr("row_functions: list(func) >= 0")
    .Attr("block_functions: list(func) >= 0")
    .Attr("block_rows: list(int) >= 0")
    .Attr("output_types: list(type) >= 1")
    .Attr("output_shapes: list(shape) >= 1")
    .Attr("metadata: string = ''")
    .SetTypeConstructor(full_type::VariadicTensorContainer(TFT_DATASET,
                                                           "output_types"))
    .SetShapeFn(shape_inference::ScalarShape);

}  // namespace tensorflow
