// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/deferred/tiles.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

namespace tensorflow {
namespace vectorized {
namespace deferred {
namespace {

constexpr int64_t kTileValues = 1024;

}  // namespace

Tiles::Tiles(Isa isa, std::vector<TileTerm> terms, const int64_t* dims,
             int rank)
    : isa_(isa), terms_(std::move(terms)), leaves_(terms_.size()) {
  MergeAxes(dims, rank);
  split_ = dims_.size() - 1;
  while (split_ > 0 && inner_ * dims_[split_] <= kTileValues)
    inner_ *= dims_[split_--];
  chunk_ = std::min(kTileValues / inner_, dims_[split_]);
  if (chunk_ > 32 && chunk_ < dims_[split_]) chunk_ -= chunk_ % 32;
  count_ = (dims_[split_] + chunk_ - 1) / chunk_;
  for (int d = 0; d < split_; ++d) count_ *= dims_[d];
  for (size_t t = 0; t < terms_.size(); ++t) {
    if (terms_[t].op == nullptr) PlanCopy(terms_[t].width, &leaves_[t]);
  }
  AssignBuffers();
}

// Two axes are one if each leaf goes along them at one pace.
void Tiles::MergeAxes(const int64_t* dims, int rank) {
  for (int d = 0; d < rank; ++d) {
    if (dims[d] == 1 && (d + 1 < rank || !dims_.empty())) continue;
    const auto stride = [&](size_t t) {
      return terms_[t].strides[d] * terms_[t].width;
    };
    bool merges = !dims_.empty();
    for (size_t t = 0; merges && t < terms_.size(); ++t)
      merges = terms_[t].op || leaves_[t].strides.back() == stride(t) * dims[d];
    merges ? void(dims_.back() *= dims[d]) : dims_.push_back(dims[d]);
    for (size_t t = 0; t < terms_.size(); ++t) {
      if (terms_[t].op != nullptr) continue;
      if (merges) leaves_[t].strides.pop_back();
      leaves_[t].strides.push_back(stride(t));
    }
  }
}

void Tiles::PlanCopy(int width, Leaf* leaf) const {
  leaf->run_bytes = width;
  int64_t to_step = width;
  for (int d = dims_.size() - 1; d > split_; to_step *= dims_[d--]) {
    const int64_t step = leaf->strides[d];
    CopyLoop* inner = leaf->loops.empty() ? nullptr : &leaf->loops.back();
    if (inner == nullptr && step == leaf->run_bytes) {
      leaf->run_bytes *= dims_[d];
    } else if (inner != nullptr && step == inner->count * inner->from_step) {
      inner->count *= dims_[d];
    } else {
      leaf->loops.push_back({dims_[d], step, to_step});
    }
  }
  leaf->in_place = leaf->loops.empty() &&
                   (chunk_ == 1 || leaf->strides[split_] == leaf->run_bytes);
  leaf->loops.push_back({chunk_, leaf->strides[split_], to_step});
}

// Each term is read once. A leaf keeps its buffer, since the next tile may have
// the same values.
void Tiles::AssignBuffers() {
  std::vector<int> unused;
  for (size_t t = 0; t + 1 < terms_.size(); ++t) {
    if (terms_[t].op == nullptr) {
      buffers_.push_back(leaves_[t].in_place ? -1 : num_buffers_++);
      continue;
    }
    if (unused.empty()) unused.push_back(num_buffers_++);
    buffers_.push_back(unused.back());
    unused.pop_back();
    for (const int input : terms_[t].inputs) {
      if (input >= 0 && terms_[input].op) unused.push_back(buffers_[input]);
    }
  }
}

int64_t Tiles::Start(int64_t tile) const {
  const int64_t length = dims_[split_], parts = (length + chunk_ - 1) / chunk_;
  return (tile / parts * length + tile % parts * chunk_) * inner_ *
         terms_.back().width;
}

int64_t Tiles::Write(int64_t begin, int64_t end, char* out) const {
  struct alignas(64) Line {
    char bytes[64];
  };
  int widest = 0;
  for (const TileTerm& term : terms_) widest = std::max(widest, term.width);
  const int64_t lines = 1 + chunk_ * inner_ * widest / sizeof(Line);
  const std::unique_ptr<Line[]> scratch(new Line[lines * num_buffers_]);
  // Where each term's values are, and for a leaf where they were copied from.
  struct State {
    const char* values = nullptr;
    const char* source = nullptr;
    int64_t places = 0;
  };
  std::vector<State> states(terms_.size());
  const int64_t length = dims_[split_], parts = (length + chunk_ - 1) / chunk_;
  std::vector<int64_t> index(split_ + 1);
  index[split_] = begin % parts * chunk_;
  for (int64_t d = split_ - 1, rest = begin / parts; d >= 0; rest /= dims_[d--])
    index[d] = rest % dims_[d];
  out += Start(begin);

  std::vector<CopyLoop> loops;
  for (int64_t tile = begin; tile < end; ++tile) {
    const int64_t places = std::min(chunk_, length - index[split_]);
    for (size_t t = 0; t < terms_.size(); ++t) {
      const TileTerm& term = terms_[t];
      State& state = states[t];
      const bool last = t + 1 == terms_.size();
      char* const to = last              ? out
                       : buffers_[t] < 0 ? nullptr
                                         : scratch[lines * buffers_[t]].bytes;
      if (term.op != nullptr) {
        const char* inputs[3];
        for (int i = 0; i < 3; ++i)
          inputs[i] =
              term.inputs[i] < 0 ? nullptr : states[term.inputs[i]].values;
        if (!term.op(inputs, to, places * inner_)) return tile;
        state.values = to;
        continue;
      }
      const Leaf& leaf = leaves_[t];
      const char* from = term.data;
      for (int d = 0; d <= split_; ++d) from += index[d] * leaf.strides[d];
      state.values = leaf.in_place ? from : to;
      if (leaf.in_place) {
        if (last) std::memcpy(to, from, places * inner_ * term.width);
      } else if (last || from != state.source || places > state.places) {
        loops = leaf.loops;
        loops.back().count = places;
        CopyBox(isa_, from, leaf.run_bytes, loops.data(), loops.size(), to);
        state = {to, from, places};
      }
    }
    out += places * inner_ * terms_.back().width;
    index[split_] += chunk_;
    for (int d = split_; d > 0 && index[d] >= dims_[d]; ++index[--d])
      index[d] = 0;
  }
  return end;
}

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow
