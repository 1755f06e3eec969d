// SPDX-License-Identifier: Apache-2.0
// The dataset that `tf.data.experimental.vectorize` appends to a pipeline,
// and the private ops with which its kernel replaces parts of that pipeline.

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

// Each op below yields the elements of the stock dataset `original`, and hands
// them over in blocks. None is ever stored in a graph.

REGISTER_OP("_BlockRangeDataset")
    .Input("original: variant")
    .Input("start: int64")
    .Input("stop: int64")
    .Input("step: int64")
    .Output("handle: variant")
    .SetShapeFn(shape_inference::ScalarShape);

// With a `seed_generator`, the slices are shuffled as by a buffer of
// `buffer_size`, for `count` epochs.
REGISTER_OP("_BlockSliceDataset")
    .Input("original: variant")
    .Input("components: Tcomponents")
    .Input("seed_generator: num_generators * resource")
    .Output("handle: variant")
    .Attr("Tcomponents: list(type) >= 1")
    .Attr("num_generators: int >= 0 = 0")
    .Attr("buffer_size: int = 1")
    .Attr("count: int = 1")
    .SetShapeFn(shape_inference::ScalarShape);

REGISTER_OP("_BlockFlatMapDataset")
    .Input("original: variant")
    .Input("input_dataset: variant")
    .Input("other_arguments: Targuments")
    .Output("handle: variant")
    .Attr("f: func")
    .Attr("Targuments: list(type) >= 0")
    .SetShapeFn(shape_inference::ScalarShape);

// `stages` are the serialized nodes of maps, filters and ignore_errors, and
// `other_arguments` what their functions capture. `seed_generators` are those
// that reading `input_dataset` can advance. Stock works on `parallelism`
// elements at once, and the consumer takes `batch_size`, or 0 if that is not
// known.
REGISTER_OP("_BlockRunDataset")
    .Input("original: variant")
    .Input("input_dataset: variant")
    .Input("other_arguments: Targuments")
    .Input("seed_generators: num_generators * resource")
    .Output("handle: variant")
    .Attr("stages: list(string) >= 1")
    .Attr("Targuments: list(type) >= 0")
    .Attr("num_generators: int >= 0")
    .Attr("parallelism: int")
    .Attr("batch_size: int")
    .SetShapeFn(shape_inference::ScalarShape);

// `fused` asks for the errors of MapAndBatchDataset, not of BatchDatasetV2.
REGISTER_OP("_BlockBatchDataset")
    .Input("original: variant")
    .Input("input_dataset: variant")
    .Output("handle: variant")
    .Attr("batch_size: int >= 1")
    .Attr("drop_remainder: bool")
    .Attr("fused: bool")
    .SetShapeFn(shape_inference::ScalarShape);

}  // namespace tensorflow
