// SPDX-License-Identifier: Apache-2.0
// One map, filter or ignore_errors, applied to blocks.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_STAGE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_STAGE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/node_def.pb.h"
#include "tensorflow/core/kernels/vectorized/blocks/shared_function.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"

namespace tensorflow {
namespace vectorized {

// Blocks on their way into a stage, and what it has learnt about them.
struct StageInput {
  Blocks blocks;
  // Whether to leave out the block function.
  bool per_row = false;
  // The bytes of a result where its shape does not tell, or 0 before the first.
  int64_t row_bytes = 0;
};

struct StageOutput {
  Blocks blocks;
  int64_t bytes = 0;
  // The rows that went in, and those of them on which a block function failed.
  int64_t rows = 0;
  int64_t replayed_rows = 0;
};

class Stage {
 public:
  enum class Kind { kMap, kFilter, kIgnoreErrors };

  // What a kernel knows of a stage before it has the captured inputs.
  struct Spec {
    Kind kind;
    std::string name;
    int num_captured = 0;
    DatasetFunction::Metadata row_function;
    std::optional<DatasetFunction::Metadata> block_function;
    int64_t max_rows = Budget::kNoLimit;
    bool has_loops = false;
    DataTypeVector output_types;
    // The bytes of a result, or -1 if its shape is not known.
    int64_t row_bytes = 0;
    // Whether an earlier stage drops rows. The blocks so far may then have told
    // nothing of how large the results are.
    bool after_drop = false;
    bool preserve_cardinality = true;
    bool log_warning = false;
  };

  // `node` is stock's, with the attributes of stage_attrs.h.
  static absl::StatusOr<Spec> Parse(OpKernelConstruction* ctx,
                                    const NodeDef& node);

  static absl::StatusOr<Stage> Create(OpKernelContext* ctx, const Spec& spec,
                                      const std::vector<Tensor>& captured);

  const Spec& spec() const { return spec_; }

  // Instantiates the function that will be tried first.
  absl::Status Prepare() const;

  // Takes blocks off `input` until it is empty or the results reach
  // `max_bytes`. They are what the stage gives one element at a time.
  StageOutput Apply(CallContext* ctx, int64_t max_bytes,
                    StageInput* input) const;

 private:
  Blocks TakeGroup(int64_t max_bytes, StageInput* input) const;
  void ApplyToGroup(CallContext* ctx, Blocks group, StageInput* input,
                    StageOutput* output) const;
  void Bisect(CallContext* ctx, Block block, StageOutput* output) const;
  absl::Status TryBlock(CallContext* ctx, Block block,
                        StageOutput* output) const;
  void ApplyToRow(CallContext* ctx, Block row, StageOutput* output) const;
  absl::Status CallOnRow(CallContext* ctx, Block row,
                         StageOutput* output) const;

  Spec spec_;
  std::unique_ptr<SharedFunction> row_function_;
  std::unique_ptr<SharedFunction> block_function_;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_BLOCKS_STAGE_H_
