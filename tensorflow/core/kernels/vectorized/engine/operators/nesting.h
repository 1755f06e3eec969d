// SPDX-License-Identifier: Apache-2.0
// What operators share that make a dataset of each element.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_NESTING_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_NESTING_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/input.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/stage_policy.h"

namespace tensorflow {
namespace vectorized {

// How many elements to read at once that each become a dataset.
inline constexpr int64_t kOuterRows = 16;

// How many rows of inner datasets a restore may compute only to skip them.
inline constexpr int64_t kMostInnerRowsToSkip = 4096;

inline Demand OuterDemand(const Demand& demand) {
  Demand outer = demand.OfNextRow(kOuterRows);
  outer.bytes = BlockSizer::kBytes;
  return outer;
}

// The place of an inner dataset in a parallel `interleave`.
struct Membership {
  std::shared_ptr<ReadGroup> group;
  bool future = false;
};

// The dataset that an operator's function makes of an element.
class InnerDataset {
 public:
  static constexpr char kOrigin[] = "origin";

  Input& rows() { return rows_; }
  bool is_open() const { return rows_.is_open(); }

  // `origin`, if any, is the outer operator's input just before `element`,
  // which is one row. A checkpoint has it in the element's place.
  absl::Status Open(const Scope& outer, const BoundFunction& function,
                    const Block& element, int64_t index,
                    const Membership& member = {}, SavedPtr origin = nullptr) {
    ABSL_ASSIGN_OR_RETURN(Scope scope,
                          Make(outer, function, element, index, member));
    origin_ = std::move(origin);
    return rows_.Open(std::move(scope));
  }

  void Close() {
    rows_ = Input();
    element_ = Block({});
  }

  // As it was before its last `rows`.
  absl::Status Save(const std::string& key, Saved* parent, int64_t rows = 0) {
    if (!is_open()) return absl::OkStatus();
    Saved saved = origin_ ? *origin_ : Saved();
    saved.Put("index", index_);
    if (counters_) counters_->Save(drawn_before_, &saved);
    if (!origin_) saved.Put("element", Blocks{element_});
    ABSL_RETURN_IF_ERROR(rows_.Save("rows", &saved, rows));
    parent->Put(key, std::move(saved));
    return absl::OkStatus();
  }

  // The same as where it was opened and how many rows it has given, which costs
  // less. Its rows must be the same again. Returns false if that count is not
  // known.
  bool SaveFromStart(const std::string& key, Saved* parent) const {
    if (!is_open()) return true;
    if (!rows_.is_unbroken()) return false;
    Saved saved;
    saved.Put("index", index_);
    saved.Put("element", Blocks{element_});
    saved.Put(Input::kSkip, rows_.taken());
    parent->Put(key, std::move(saved));
    return true;
  }

  int64_t element_bytes() const { return element_.Bytes(); }

  absl::Status Restore(const std::string& key, const Saved& parent,
                       const Scope& outer, const BoundFunction& function,
                       const DataTypeVector& types,
                       const Membership& member = {}) {
    const Saved& saved = parent.Child(key);
    if (!saved.Has("index")) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const int64_t index, saved.GetCount("index"));
    const bool has_origin = saved.Child(kOrigin).Has("operator");
    Origins origins;
    ABSL_ASSIGN_OR_RETURN(std::vector<Tensor> element,
                          has_origin
                              ? ReadAgain(saved, outer, &origins)
                              : saved.GetElement("element", types, &origins));
    ABSL_RETURN_IF_ERROR(function.counters().Restore(saved));
    ABSL_ASSIGN_OR_RETURN(
        Scope scope,
        Make(outer, function, Block::Element(std::move(element), origins),
             index, member));
    if (!saved.Has(Input::kSkip))
      return rows_.Restore("rows", saved, std::move(scope));
    ABSL_ASSIGN_OR_RETURN(const int64_t skip, saved.GetCount(Input::kSkip));
    ABSL_RETURN_IF_ERROR(rows_.Open(std::move(scope)));
    return rows_.Skip(skip);
  }

 private:
  // This sets back the seeds of the input's shuffles, so the input itself must
  // be restored later.
  absl::StatusOr<std::vector<Tensor>> ReadAgain(const Saved& saved,
                                                const Scope& outer,
                                                Origins* origins) {
    Saved origin;
    origin.Put(kOrigin, saved.Child(kOrigin));
    origin_ = std::make_shared<const Saved>(std::move(origin));
    Scope scope = outer.Input(0);
    // The input itself needs the seeds that its consumers have kept.
    scope.seed_log = nullptr;
    Input input;
    ABSL_RETURN_IF_ERROR(input.Restore(kOrigin, saved, std::move(scope)));
    Block* block = input.Peek(Demand::Needed(1));
    if (block->end()) return MisfitError("a longer input");
    ABSL_RETURN_IF_ERROR(block->status());
    *origins = block->origins();
    return block->TakeElement(0);
  }

  absl::StatusOr<Scope> Make(const Scope& outer, const BoundFunction& function,
                             const Block& element, int64_t index,
                             const Membership& member) {
    std::vector<Tensor> arguments;
    for (const Column& column : element.columns())
      arguments.push_back(column.loose_row(0));
    counters_ = &function.counters();
    drawn_before_ = counters_->Now();
    Origins origins = element.origins();
    absl::StatusOr<Bindings> values = function.Call(arguments, &origins);
    if (!values.ok()) {
      // OutOfRange would stand for the end.
      const absl::Status& status = values.status();
      return absl::Status(
          absl::IsOutOfRange(status) ? absl::StatusCode::kInternal
                                     : status.code(),
          absl::StrCat("Error in user-defined function passed to ",
                       outer.node->def.op(), " transformation with iterator: ",
                       outer.path(), ": from running user-defined function ",
                       outer.node->inner->function.program->name, ": ",
                       status.message()));
    }
    element_ = element;
    index_ = index;
    rows_.OnErrorAtEnd(AtEnd::kForget);
    Scope scope = outer.Inner(*std::move(values), index);
    scope.group = member.group;
    scope.future = member.future;
    scope.outer = std::move(origins);
    return scope;
  }

  Block element_{{}};
  // Those of the function, and where they stood before its call.
  const Counters* counters_ = nullptr;
  Counters::Positions drawn_before_;
  SavedPtr origin_;
  int64_t index_ = 0;
  Input rows_;
};

// An operator that makes a dataset of each element of its input.
class NestingOperator : public UnaryOperator {
 public:
  using UnaryOperator::UnaryOperator;

  absl::Status Open() override {
    ABSL_RETURN_IF_ERROR(function_.Bind(scope(), node().inner->function));
    return UnaryOperator::Open();
  }

  absl::Status Save(Saved* saved) override {
    saved->Put("opened", opened_);
    function_.counters().Save(function_.counters().Now(), saved);
    return UnaryOperator::Save(saved);
  }

  // The open datasets are restored first, since that calls the function.
  absl::Status Restore(const Saved& saved) override {
    ABSL_RETURN_IF_ERROR(function_.counters().Restore(saved));
    ABSL_ASSIGN_OR_RETURN(opened_, saved.GetCount("opened"));
    return UnaryOperator::Restore(saved);
  }

 protected:
  bool MayOpen(const Demand& demand) const {
    const Effects& effects = node().inner->function.program->effects;
    if (node().inner->root->traits.needed_only || effects.acts ||
        shares_counters_)
      return demand.need > 0;
    return demand.due > 0 || !effects.reads;
  }

  // Whether an inner dataset that has ended may make way for the next. Stock
  // opens files as fast as its consumer uses them up, so speculation alone must
  // not run through them.
  bool MayAdvance(const Demand& demand) const {
    return MayOpen(demand) &&
           (demand.due > 0 || !node().inner->root->traits.reads);
  }

  // Opens the dataset of the next element, which the input holds. Gives nothing
  // and leaves the element there if it fails and that has to wait.
  std::optional<absl::Status> OpenNext(InnerDataset* inner,
                                       const Demand& demand,
                                       const Membership& member = {}) {
    SavedPtr origin = OriginOfNext();
    Block block = input_.Take(1);
    ABSL_RETURN_IF_ERROR(block.status());
    ABSL_ASSIGN_OR_RETURN(std::vector<Tensor> element, block.TakeElement(0));
    block = Block::Element(std::move(element), block.origins());
    const Counters::Positions counters = function_.counters().Now();
    const absl::Status status = inner->Open(
        scope(), function_, block, ++opened_, member, std::move(origin));
    if (status.ok() || MayFail(demand)) return status;
    --opened_;
    function_.counters().Set(counters);
    input_.PutBack({std::move(block)});
    return std::nullopt;
  }

  BoundFunction function_;
  int64_t opened_ = 0;
  const bool shares_counters_ = SharesCounters(scope(), node().inner->function);

 private:
  // A symbolic checkpoint has a large element's place, if that is smaller.
  SavedPtr OriginOfNext() {
    constexpr int64_t kSmallElementBytes = 1 << 10;
    const Block& next = input_.held().front();
    if (!scope().runtime->symbolic || !next.ok()) return nullptr;
    int64_t bytes = next.Slice(0, 1).Bytes();
    const auto origin = std::make_shared<Saved>();
    if (bytes <= kSmallElementBytes ||
        !input_.Save(InnerDataset::kOrigin, origin.get()).ok()) {
      return nullptr;
    }
    for (const auto& [keys, value] : origin->Flatten())
      bytes -= HeldBytes(value);
    return bytes > 0 ? origin : nullptr;
  }
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_NESTING_H_
