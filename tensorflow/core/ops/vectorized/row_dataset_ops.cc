// SPDX-License-Identifier: Apache-2.0
// Datasets that select and regroup the rows of batches.
//
// Auto-sharding walks a graph by op name, and accepts a name that it knows
// followed by a version. Low versions are upstream's to take.

#include "tensorflow/core/framework/common_shape_fns.h"
#include "tensorflow/core/framework/full_type_util.h"
#include "tensorflow/core/framework/op.h"

namespace tensorflow {

REGISTER_OP("FilterDatasetV1000")
    .Input("input_dataset: variant")
    .Input("other_arguments: Targuments")
    .Output("handle: variant")
    .Attr("predicate: func")
    .Attr("Targuments: list(type) >= 0")
    .Attr("output_types: list(type) >= 1")
    .Attr("output_shapes: list(shape) >= 1")
    .Attr("metadata: string = ''")
    .SetTypeConstructor(full_type::VariadicTensorContainer(TFT_DATASET,
                                                           "output_types"))
    .SetShapeFn(shape_inference::ScalarShape);

REGISTER_OP("RebatchDatasetV1000")
    .Input("input_dataset: variant")
    .Input("batch_sizes: int64")
    .Input("padding_values: Tpadding_values")
    .Output("handle: variant")
    .Attr("batch_mode: {'keep', 'drop', 'pad'}")
    .Attr("Tpadding_values: list(type) >= 0")
    .Attr("output_types: list(type) >= 1")
    .Attr("output_shapes: list(shape) >= 1")
    .Attr("with_mask: bool = false")
    .Attr("rows_per_input: int = -1")
    .Attr("metadata: string = ''")
    .SetTypeConstructor(full_type::VariadicTensorContainer(TFT_DATASET,
                                                           "output_types"))
    .SetShapeFn(shape_inference::ScalarShape);

}  // namespace tensorflow
