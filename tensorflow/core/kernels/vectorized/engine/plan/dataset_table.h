// SPDX-License-Identifier: Apache-2.0
// What is known of each dataset op.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_DATASET_TABLE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_DATASET_TABLE_H_

#include "absl/strings/string_view.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/plan.h"

namespace tensorflow {
namespace vectorized {

struct DatasetInfo {
  enum Flags {
    // It hands over blocks of its own making.
    kSource = 1,
    // It is faster on blocks even where no function runs on them.
    kRegroups = 2,
    // Stock's iterator has no effect, and reads a bounded number of elements
    // for one of its own, so it may be called for rows that are only due.
    kBounded = 4,
    // It opens its input as it goes.
    kOpensLate = 8,
    // Its last input is a seed generator.
    kSeeded = 16,
    // It reads a file.
    kReader = 32,
    // It hands on its input's elements and iterators.
    kTransparent = 64,
    // It has an operator even if the tf.data service hands out its input's
    // rows.
    kWithSplits = 128,
    // It reads the dataset that its function makes of each element.
    kNests = 256,
  };

  bool Is(int flag) const { return (flags & flag) != 0; }

  // Null if stock's iterator always runs.
  const OperatorKind* kind = nullptr;
  int flags = 0;
  // The first plan level that may have its operator.
  int level = 1;
};

// Whether stock's iterator reads its input and calls its function on threads of
// its own.
bool WorksAhead(absl::string_view op);

// An op that is not in the table stays stock's, and is read only for
// needed rows.
DatasetInfo FindDataset(absl::string_view op);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PLAN_DATASET_TABLE_H_
