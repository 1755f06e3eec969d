// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/rules/routes.h"

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tensorflow {
namespace vectorized {
namespace {

// Makes `next` one more repetition of `run`, if it comes where one would.
bool Repeat(const Run& next, Run* run, Run::Loop* loop) {
  const int64_t from = next.from - run->from, to = next.to - run->to;
  if (next.length != run->length) return false;
  if (loop->count == 1) {
    *loop = {2, from, to};
    return true;
  }
  if (from != loop->count * loop->from_step ||
      to != loop->count * loop->to_step)
    return false;
  ++loop->count;
  return true;
}

}  // namespace

bool TraceRuns(const int32_t* positions, int32_t count,
               const std::vector<int32_t>& starts, int64_t max_runs,
               std::vector<Run>* runs) {
  // For the padding and each input: the run that is growing, and where the one
  // before it is.
  std::vector<Run> open(starts.size() + 1, Run{0, 0, 0, /*length=*/0, {}, {}});
  std::vector<int> closed(open.size(), -1);
  const auto close = [&](int source) {
    const Run& run = open[source];
    if (run.length == 0) return;
    if (Run* last = closed[source] < 0 ? nullptr : &(*runs)[closed[source]];
        last != nullptr && last->inner == run.inner &&
        Repeat(run, last, &last->outer)) {
      return;
    }
    closed[source] = runs->size();
    runs->push_back(run);
  };
  for (int32_t to = 0, length; to < count; to += length) {
    const int32_t position = positions[to], step = position != 0;
    for (length = 1; to + length < count &&
                     positions[to + length] == position + step * length;)
      ++length;
    const int source =
        std::upper_bound(starts.begin(), starts.end(), position) -
        starts.begin();
    const Run next{source - 1, source == 0 ? 0 : position - starts[source - 1],
                   to,         length,
                   {},         {}};
    if (Repeat(next, &open[source], &open[source].inner)) continue;
    close(source);
    open[source] = next;
    if (static_cast<int64_t>(runs->size()) > max_runs) return false;
  }
  for (size_t source = 0; source < open.size(); ++source) close(source);
  return true;
}

}  // namespace vectorized
}  // namespace tensorflow
