// SPDX-License-Identifier: Apache-2.0
// The iterator of indexed TFRecord files.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEXED_ITERATOR_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEXED_ITERATOR_H_

#include <memory>
#include <string>

#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/indexed_file.h"

namespace tensorflow {
namespace vectorized {

// `files` must live as long as `dataset`.
std::unique_ptr<data::IteratorBase> MakeIndexedIterator(
    const data::DatasetBase* dataset, const IndexedFiles& files,
    const std::string& prefix);

// What the tf.data service hands out to such iterators.
std::unique_ptr<data::SplitProvider> MakeIndexedSplits(
    const IndexedFiles& files);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEXED_ITERATOR_H_
