// SPDX-License-Identifier: Apache-2.0
// The dataset of a `TFRecordDataset` that has `index_files`.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEXED_DATASET_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEXED_DATASET_H_

#include <memory>

#include "absl/status/statusor.h"
#include "tensorflow/core/framework/tensor.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/indexed_file.h"

namespace tensorflow {
namespace vectorized {

// The files behind the result of a `TFRecordDatasetV1000`.
absl::StatusOr<std::shared_ptr<const IndexedFiles>> IndexedFilesOf(
    const Tensor& dataset);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEXED_DATASET_H_
