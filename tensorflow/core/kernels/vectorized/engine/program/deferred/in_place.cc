// SPDX-License-Identifier: Apache-2.0
// Writes a large formula over an input that nothing else reads, as stock's
// kernels do. Memory bounds such work, and less then passes through it.

#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status_macros.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/array.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"

namespace tensorflow {
namespace vectorized {
namespace deferred {
namespace {

// A smaller input and its result both stay in a core's own cache.
constexpr int64_t kLargeBytes = 512 << 10;

template <int kWidth>
bool Copy(const char* const* inputs, char* out, int count) {
  std::memcpy(out, inputs[0], count * kWidth);
  return true;
}

TileOp CopyOf(int width) {
  return width == 1   ? Copy<1>
         : width == 2 ? Copy<2>
         : width == 4 ? Copy<4>
                      : Copy<8>;
}

}  // namespace

absl::StatusOr<const Array*> Array::SpareLeaf(KernelCaller* caller) const {
  if (bytes() < kLargeBytes || formula_.size() < 2) return nullptr;
  for (const Term& term : formula_) {
    if (term.op || term.array->known()) continue;
    // `Evaluate` may need only a part of a large one at a time.
    if (term.array->bytes() >= kLargeBytes) return nullptr;
    ABSL_RETURN_IF_ERROR(term.array->Values(caller).status());
  }
  for (const Term& term : formula_) {
    const Array* const leaf = term.array.get();
    const auto stays_in_its_place = [&](const Term& other) {
      return other.array != term.array || other.view.IsDense(dims_);
    };
    // The tensor's count comes last. Until the leaf is ours alone, another
    // thread could still take a copy of it.
    if (leaf != nullptr && leaf->dtype_ == dtype_ && leaf->bytes() == bytes() &&
        absl::c_all_of(formula_, stays_in_its_place) && IsOnlyReaderOf(*leaf) &&
        leaf->values_.IsAligned() && leaf->values_.RefCountIsOne()) {
      return leaf;
    }
  }
  return nullptr;
}

// An array is ours alone if this one and others that are hold all its pointers.
bool Array::IsOnlyReaderOf(const Array& leaf) const {
  absl::flat_hash_map<const Array*, int64_t> pointers;
  std::vector<Array*> ours;
  const auto count = [&](const Array& holder) {
    const auto note = [&](const ArrayPtr& array) {
      if (array && ++pointers[array.get()] == array.use_count())
        ours.push_back(array.get());
    };
    absl::c_for_each(holder.origin_.operands, note);
    for (const Term& term : holder.formula_) note(term.array);
  };
  count(*this);
  for (size_t i = 0; i < ours.size(); ++i) {
    if (ours[i] == &leaf) return true;
    const absl::MutexLock lock(ours[i]->mu_);
    count(*ours[i]);
  }
  return false;
}

absl::StatusOr<Tensor> Array::EvaluateOver(KernelCaller* caller,
                                           Tensor leaf) const {
  std::vector<TileTerm> terms;
  for (const Term& term : formula_) {
    const char* const data = term.op
                                 ? nullptr
                                 : term.array->values_.tensor_data().data() +
                                       term.view.offset * term.width;
    terms.push_back(
        {term.op, term.inputs, term.width, data, term.view.strides.data()});
  }
  // So a tile that an op declines keeps its input.
  const int last = terms.size() - 1, width = terms[last].width;
  terms.push_back({CopyOf(width), {last, -1, -1}, width, nullptr, nullptr});
  const Tiles tiles(RuleIsa(), std::move(terms), dims_.data(), dims_.size());

  char* const out = static_cast<char*>(leaf.data());
  absl::Mutex mu;
  std::vector<std::pair<int64_t, int64_t>> unwritten;
  caller->InParallel(
      tiles.count(), FormulaNanoseconds(), [&](int64_t begin, int64_t end) {
        const int64_t stop = tiles.Write(begin, end, out);
        const absl::MutexLock lock(mu);
        if (stop < end)
          unwritten.emplace_back(tiles.Start(stop), tiles.Start(end));
        return true;
      });
  if (unwritten.empty()) return leaf;

  // Stock's bits depend on a value's place, so it computes the whole. Each
  // result comes from the input in its own place, so the unwritten are right.
  ABSL_ASSIGN_OR_RETURN(const Tensor whole, Allocate());
  char* const stock = static_cast<char*>(whole.data());
  ABSL_RETURN_IF_ERROR(ComputeByStock(caller, stock));
  for (const auto& [begin, end] : unwritten)
    std::memcpy(out + begin, stock + begin, end - begin);
  return leaf;
}

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow
