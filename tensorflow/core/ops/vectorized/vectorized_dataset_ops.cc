// SPDX-License-Identifier: Apache-2.0
// The dataset that `tf.data.experimental.vectorize` appends to a pipeline,
// and the ops that say what becomes of it.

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

// The same, as `TF_DATA_VECTORIZE` puts it into a graph that is about to run.
REGISTER_OP("_VectorizeDataset")
    .Input("input_dataset: variant")
    .Output("handle: variant")
    .SetIsStateful()
    .SetShapeFn(shape_inference::ScalarShape);

// The same for a dataset within a function, which `f` makes of the arguments.
// Only the planner's own graphs have it.
REGISTER_OP("_PlannedDataset")
    .Input("input_dataset: variant")
    .Input("other_arguments: Targuments")
    .Output("handle: variant")
    .Attr("f: func")
    .Attr("Targuments: list(type) >= 0")
    .SetIsStateful()
    .SetShapeFn(shape_inference::ScalarShape);

REGISTER_OP("ExplainVectorizationV1000")
    .Input("graph_def: string")
    .Input("dataset: string")
    .Input("placeholders: string")
    .Input("values: Tvalues")
    .Output("records: string")
    .Attr("Tvalues: list(type) >= 0")
    .SetShapeFn(shape_inference::UnknownShape);

REGISTER_OP("CopyDatasetV1000")
    .Input("input_dataset: variant")
    .Output("handle: variant")
    .SetIsStateful()
    .SetShapeFn(shape_inference::ScalarShape);

REGISTER_OP("MeasureDatasetV1000")
    .Input("input_dataset: variant")
    .Input("key: string")
    .Output("handle: variant")
    .SetIsStateful()
    .SetShapeFn(shape_inference::ScalarShape);

// The same, as `TF_DATA_VECTORIZE_REPORT` puts it into a graph.
REGISTER_OP("_MeasureDataset")
    .Input("input_dataset: variant")
    .Output("handle: variant")
    .SetIsStateful()
    .SetShapeFn(shape_inference::ScalarShape);

REGISTER_OP("TakeMeasurementsV1000")
    .Input("prefix: string")
    .Output("records: string")
    .SetIsStateful()
    .SetShapeFn(shape_inference::UnknownShape);

REGISTER_OP("VectorizedRowCountsV1000")
    .Output("rows: int64")
    .Output("by_column: int64")
    .Output("by_row: int64")
    .SetIsStateful()
    .SetShapeFn([](shape_inference::InferenceContext* c) {
      for (int i = 0; i < c->num_outputs(); ++i) c->set_output(i, c->Scalar());
      return absl::OkStatus();
    });

}  // namespace tensorflow
