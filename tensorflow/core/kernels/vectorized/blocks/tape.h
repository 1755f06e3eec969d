// SPDX-License-Identifier: Apache-2.0
// A sequence of numbers and blocks, as a checkpoint holds it.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_TAPE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_TAPE_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tensorflow/core/framework/tensor.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"

namespace tensorflow {
namespace vectorized {

// A tape either writes what it is shown or reads into it, so that one function
// gives the format for both. Its tensors are a vector of all the numbers,
// followed by the tensors of the blocks.
class Tape {
 public:
  Tape() : tensors_(1) {}
  explicit Tape(std::vector<Tensor> tensors);

  bool reading() const { return reading_; }

  // What has been written.
  absl::StatusOr<std::vector<Tensor>> Finish() &&;

  // Fails if reading met something that could not have been written.
  absl::Status status() const { return status_; }
  void Require(bool condition);

  template <typename T>
  void Number(T* value) {
    const int64_t number = Transfer(static_cast<int64_t>(*value));
    if (reading_) *value = static_cast<T>(number);
  }

  // The size of a container, whose items follow.
  int64_t Size(int64_t size);

  // The blocks are to have components of these `types`.
  void Sequence(const DataTypeVector& types, Blocks* blocks);

 private:
  int64_t Transfer(int64_t value);
  Tensor NextTensor();
  void WriteBlock(Block block);
  Block ReadBlock(const DataTypeVector& types);

  bool reading_ = false;
  absl::Status status_;
  std::vector<int64_t> numbers_;
  std::vector<Tensor> tensors_;
  size_t next_number_ = 0;
  size_t next_tensor_ = 1;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_TAPE_H_
