// SPDX-License-Identifier: Apache-2.0
// `load`, `snapshot` and a `cache` in a file.

#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status_macros.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock.h"
#include "tensorflow/core/platform/env.h"
#include "tensorflow/core/util/tensor_bundle/naming.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Its first input is stock's dataset, which also writes the files. The second
// reads them in blocks, and is used if they are complete.
class Stored final : public Operator {
 public:
  using Operator::Operator;

  absl::Status Open() override {
    std::optional<Scope> blocks = ScopeOfBlocks();
    in_blocks_ = blocks.has_value();
    return input_.Open(in_blocks_ ? *std::move(blocks) : scope().Input(0));
  }

  void Read(const Demand& demand, Blocks* out) override {
    if (input_.Peek(demand)) out->push_back(input_.Take(kNoLimit));
  }

  absl::Status Save(Saved* saved) override { return SaveBefore(0, saved); }
  int64_t Rereadable(int64_t rows) override { return input_.Rereadable(rows); }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    saved->Put("in_blocks", in_blocks_);
    return input_.Save("input", saved, rows);
  }

  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(const bool in_blocks, saved.GetCount("in_blocks", 1));
    std::optional<Scope> input = in_blocks ? ScopeOfBlocks() : scope().Input(0);
    if (!input) {
      return absl::NotFoundError(absl::StrCat(
          "The checkpoint was reading the files of ", node().def.op(), " at ",
          absl::string_view(
              StringsOf(scope().argument(is_cache() ? "filename" : "path"))[0]),
          ", which are no longer complete."));
    }
    in_blocks_ = in_blocks;
    return input_.Restore("input", saved, *std::move(input));
  }

 private:
  bool is_cache() const { return scope().Has("filename"); }

  std::optional<Scope> ScopeOfBlocks() const {
    Scope blocks = scope().Input(1);
    if (is_cache()) {
      const tstring& prefix = StringsOf(scope().argument("filename"))[0];
      if (!Env::Default()->FileExists(MetaFilename(prefix)).ok())
        return std::nullopt;
      return blocks;
    }
    std::optional<Tensor> files = FindStoredShards(scope());
    if (!files) return std::nullopt;
    const auto bindings = std::make_shared<Bindings>(*blocks.bindings);
    (*bindings)[node().Binding("files")] = *std::move(files);
    blocks.bindings = bindings;
    return blocks;
  }

  Input input_;
  bool in_blocks_ = false;
};

}  // namespace

const OperatorKind kStoredOperator = {"Stored", Make<Stored>};

}  // namespace vectorized
}  // namespace tensorflow
