// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/rules/route_cache.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace {

// What one op may remember. Tracing is charged too, by its values.
constexpr int64_t kCacheBytes = 512 << 10;
constexpr int64_t kTracedValuesPerByte = 16;
// A row is traced once its kind has come once for so many of its values.
constexpr int64_t kValuesPerSighting = 16 << 10;
constexpr int64_t kMaxTracedValues = 1 << 20;
constexpr int64_t kMaxArgumentValues = 32;
constexpr int64_t kMaxSharedArgumentValues = 4 << 10;

using Key = std::vector<int64_t>;

struct RouteCache {
  struct Entry {
    int64_t sightings = 0;
    std::unique_ptr<const Routes> routes;
  };

  absl::Mutex mu;
  // No entry is ever removed.
  absl::flat_hash_map<Key, Entry> entries ABSL_GUARDED_BY(mu);
  int64_t bytes ABSL_GUARDED_BY(mu) = 0;
};

bool IsData(const RuleCall& call, int input) {
  return call.step().info->varying.Has(input, call.num_inputs());
}

// Appends all that tells the route of a row.
bool Describe(const RuleCall& call, int input, const RowReader& rows,
              int64_t row, int64_t max_values, Key* key) {
  key->push_back(rows.rank());
  for (const int64_t dim : rows.dims(row)) key->push_back(dim);
  if (IsData(call, input)) return true;
  if (rows.size(row) > max_values || !rows.HasIntegers(rows.rank()))
    return false;
  for (int64_t i = 0; i < rows.size(row); ++i) key->push_back(rows.Int(row, i));
  return true;
}

// Null if the row fails, or has not been seen enough. Adds to `*cost` either
// way.
std::unique_ptr<const Routes> Trace(RuleCall& call, int64_t row,
                                    int64_t sightings, int64_t* cost) {
  const bool view = call.step().info->twin == nullptr;
  int64_t values = 0;
  for (int i = 0; i < call.num_inputs(); ++i)
    values += call.column(i).RowShape(row).num_elements();
  const auto too_large = [&] {
    return values >
           (view ? std::numeric_limits<int32_t>::max()
                 : std::min(kMaxTracedValues, sightings * kValuesPerSighting));
  };
  if (too_large()) return nullptr;
  // Only the kernel for the real type knows whether it takes that.
  std::vector<Tensor> inputs, outputs;
  for (int i = 0; i < call.num_inputs(); ++i) {
    absl::StatusOr<Tensor> input = call.column(i).Row(row);
    if (!input.ok()) return nullptr;
    inputs.push_back(*std::move(input));
  }
  // It must not write over them.
  const std::vector<Tensor> held = inputs;
  *cost += sizeof(Routes) + values / kTracedValuesPerByte;
  if (!call.Call(absl::MakeSpan(inputs), &outputs)) return nullptr;
  auto routes = std::make_unique<Routes>();
  for (const Tensor& output : outputs) {
    routes->push_back({output.shape(), output.shape().dim_sizes(), {}});
    *cost += sizeof(Route) + output.NumElements() / kTracedValuesPerByte;
    if (!view) values += output.NumElements();
  }
  if (view) {
    routes->front().runs = {
        {0, 0, 0, static_cast<int32_t>(outputs[0].NumElements()), {}, {}}};
    return routes;
  }
  if (values > kMaxTracedValues) return nullptr;

  std::vector<int32_t> starts;
  for (int32_t i = 0, next = 1; i < call.num_inputs(); ++i) {
    starts.push_back(next++);
    inputs[i] = held[i];
    if (!IsData(call, i)) continue;
    inputs[i] = Tensor(DT_INT32, held[i].shape());
    if (!inputs[i].IsInitialized()) return nullptr;
    auto* first = static_cast<int32_t*>(inputs[i].data());
    std::iota(first, first + inputs[i].NumElements(), starts.back());
    next += inputs[i].NumElements();
  }
  if (!call.Call(absl::MakeSpan(inputs), &outputs, /*twin=*/true))
    return nullptr;
  for (size_t i = 0; i < outputs.size(); ++i) {
    Route& route = (*routes)[i];
    if (outputs[i].shape() != route.shape ||
        !TraceRuns(static_cast<const int32_t*>(outputs[i].data()),
                   outputs[i].NumElements(), starts,
                   kCacheBytes / 2 / sizeof(Run), &route.runs)) {
      *cost += kCacheBytes / 4;
      return nullptr;
    }
    *cost += route.runs.size() * sizeof(Run);
  }
  return routes;
}

const Routes* Learn(RuleCall& call, RouteCache& cache, const Key& key,
                    int64_t row, int64_t rows) {
  absl::MutexLock lock(cache.mu);
  const auto [place, is_new] = cache.entries.try_emplace(key);
  RouteCache::Entry& entry = place->second;
  if (is_new) cache.bytes += sizeof(*place) + key.size() * sizeof(key[0]);
  if (entry.routes == nullptr)
    entry.routes = Trace(call, row, entry.sightings += rows, &cache.bytes);
  return entry.routes.get();
}

const Routes* LookUp(RuleCall& call, RouteCache& cache, const Key& key,
                     int64_t row, int64_t rows)
    ABSL_SHARED_LOCKS_REQUIRED(cache.mu) {
  const auto known = cache.entries.find(key);
  if (known != cache.entries.end() && known->second.routes)
    return known->second.routes.get();
  if (cache.bytes > kCacheBytes) return nullptr;
  cache.mu.unlock_shared();
  const Routes* const routes = Learn(call, cache, key, row, rows);
  cache.mu.lock_shared();
  return routes;
}

}  // namespace

bool FindRoutes(RuleCall& call, const std::deque<RowReader>& inputs,
                RoutesOfRows* found) {
  found->owner = call.step().rule_memo.Get();
  if (found->owner == nullptr) {
    call.step().rule_memo.Set(found->owner = std::make_shared<RouteCache>());
  }
  auto& cache =
      *static_cast<RouteCache*>(const_cast<void*>(found->owner.get()));

  // What is the same for all rows comes first.
  Key key, last;
  absl::InlinedVector<int, 4> varying;
  for (int i = 0; i < call.num_inputs(); ++i) {
    if (IsData(call, i) ? inputs[i].uniform()
                        : call.shared(i) || call.rows() == 1) {
      if (!Describe(call, i, inputs[i], 0, kMaxSharedArgumentValues, &key))
        return false;
    } else {
      key.push_back(-1);
      varying.push_back(i);
    }
  }
  const size_t common = key.size();
  const int64_t count = varying.empty() ? 1 : call.rows();
  if (count > 1 && common > 4 * kMaxArgumentValues) return false;
  found->rows.reserve(count);
  bool same = true;
  // Once for all rows, since other cores take it too.
  absl::ReaderMutexLock lock(cache.mu);
  for (int64_t row = 0; row < count; ++row) {
    key.resize(common);
    for (const int i : varying) {
      if (!Describe(call, i, inputs[i], row, kMaxArgumentValues, &key))
        return false;
    }
    const Routes* routes =
        row > 0 && key == last
            ? found->rows.back()
            : LookUp(call, cache, key, row, call.rows() / count);
    if (routes == nullptr) return false;
    found->rows.push_back(routes);
    same &= routes == found->rows[0];
    // Once rows differ, few are like the one before.
    if (row == 0 || !same) last = same ? key : Key();
  }
  if (same) found->rows.resize(1);
  return true;
}

}  // namespace vectorized
}  // namespace tensorflow
