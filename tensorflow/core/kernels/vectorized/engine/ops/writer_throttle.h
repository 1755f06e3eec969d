// SPDX-License-Identifier: Apache-2.0
// Keeps a pipeline from running away from a writer of stock's.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPS_WRITER_THROTTLE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPS_WRITER_THROTTLE_H_

#include <cstdint>
#include <deque>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "tensorflow/core/framework/tensor.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"

namespace tensorflow {
namespace vectorized {

// `Dataset.save` and `snapshot` put each element in a queue that has no limit,
// for a thread to write. That an element has been written shows only by nobody
// else holding its tensors.
class WriterThrottle {
 public:
  // Whether the iterator with this prefix is read by such a writer, with
  // nothing between that would keep its elements.
  static bool IsNeededFor(absl::string_view prefix) {
    absl::ConsumeSuffix(&prefix, "::Prefetch");
    absl::ConsumeSuffix(&prefix, "::Root");
    const absl::string_view reader = prefix.substr(prefix.rfind(':') + 1);
    return absl::StartsWith(reader, "Save") ||
           absl::StartsWith(reader, "Writer");
  }

  // Notes an element that goes to the writer, and waits while that has too
  // many.
  void Add(const std::vector<Tensor>& element) {
    for (const Tensor& tensor : element) {
      if (stuck_ || !tensor.RefCountIsOne()) continue;
      bytes_ += SizeOf(queued_.emplace_back(tensor));
    }
    for (int polls = 0; !queued_.empty();) {
      if (queued_.front().RefCountIsOne()) {
        bytes_ -= SizeOf(queued_.front());
        queued_.pop_front();
        polls = 0;
      } else if (bytes_ <= kMaxBytes || queued_.size() <= 2 * element.size()) {
        break;
      } else if (++polls == kMaxPolls) {
        // The writer may have failed, and then frees nothing.
        stuck_ = true;
        queued_.clear();
      } else {
        absl::SleepFor(absl::Milliseconds(1));
      }
    }
  }

 private:
  static constexpr int64_t kMaxBytes = 16 << 20;
  static constexpr int kMaxPolls = 2000;

  static int64_t SizeOf(const Tensor& tensor) {
    return HeldBytes(tensor) + kBytesPerTensor;
  }

  std::deque<Tensor> queued_;
  int64_t bytes_ = 0;
  bool stuck_ = false;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPS_WRITER_THROTTLE_H_
