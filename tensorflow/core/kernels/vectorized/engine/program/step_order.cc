// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/step_order.h"

#include <algorithm>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/graph/control_flow.h"

namespace tensorflow {
namespace vectorized {
namespace {

class Orderer {
 public:
  Orderer(const Graph& graph, absl::Span<const Effect> effects)
      : graph_(graph), urgency_(graph.num_node_ids(), kLate) {
    const auto spread = [&](std::vector<const Node*> nodes, bool backward) {
      std::vector<bool> reached(graph.num_node_ids());
      while (!nodes.empty()) {
        const Node* node = nodes.back();
        nodes.pop_back();
        if (reached[node->id()]) continue;
        reached[node->id()] = true;
        for (const Node* next :
             backward ? node->in_nodes() : node->out_nodes()) {
          nodes.push_back(next);
        }
      }
      return reached;
    };
    std::vector<const Node*> acting, outside;
    for (const Node* node : graph.op_nodes()) {
      const Effect effect = effects[node->id()];
      if (effect == Effect::kOutside) outside.push_back(node);
      if (effect == Effect::kOutside || effect == Effect::kPrivate)
        acting.push_back(node);
    }
    const std::vector<bool> before = spread(acting, /*backward=*/true);
    const std::vector<bool> after = spread(outside, /*backward=*/false);
    for (size_t id = 0; id < urgency_.size(); ++id) {
      if (before[id]) urgency_[id] = after[id] ? kAmongEffects : kEarly;
    }
  }

  absl::StatusOr<std::vector<OrderedNode>> Order() && {
    ABSL_RETURN_IF_ERROR(BuildControlFlowInfo(&graph_, &frames_));
    for (const Node* node : graph_.op_nodes()) {
      const ControlFlowInfo& info = frames_[node->id()];
      if (node->IsEnter()) {
        parents_[info.frame_name] = frames_[info.parent_frame->id()].frame_name;
      }
    }
    ABSL_RETURN_IF_ERROR(OrderFrame(""));
    return std::move(order_);
  }

 private:
  enum Urgency { kEarly, kAmongEffects, kLate };

  // A node of a frame, or a whole loop within it.
  struct Unit {
    const Node* node = nullptr;
    std::string loop;
    Urgency urgency = kLate;
    int waiting = 0;
    std::vector<int> consumers;
  };

  // An `Enter` runs once, before its loop.
  const std::string& FrameOf(const Node* node) const {
    const std::string& frame = frames_[node->id()].frame_name;
    return node->IsEnter() ? parents_.at(frame) : frame;
  }

  absl::Status OrderFrame(const std::string& frame) {
    std::vector<Unit> units;
    std::vector<int> unit_of(graph_.num_node_ids(), -1);
    absl::flat_hash_map<std::string, int> loops;
    for (const Node* node : graph_.op_nodes()) {
      std::string loop, outer = FrameOf(node);
      while (outer != frame && !outer.empty()) {
        loop = std::exchange(outer, parents_.at(outer));
      }
      if (outer != frame) continue;
      const int index =
          loop.empty() ? units.size()
                       : loops.try_emplace(loop, units.size()).first->second;
      if (index == static_cast<int>(units.size())) units.emplace_back();
      Unit& unit = units[unit_of[node->id()] = index];
      unit.node = node;
      unit.loop = loop;
      unit.urgency = std::min(unit.urgency, urgency_[node->id()]);
    }
    for (const Edge* edge : graph_.edges()) {
      const int from = unit_of[edge->src()->id()],
                to = unit_of[edge->dst()->id()];
      if (from < 0 || to < 0 || from == to || edge->src()->IsNextIteration()) {
        continue;
      }
      units[from].consumers.push_back(to);
      ++units[to].waiting;
    }
    // The unit that became ready last goes first, while its input is in the
    // cache. A loop reads what the last iteration left before it replaces that.
    std::set<std::tuple<bool, Urgency, bool, int, int>> ready;
    int time = 0;
    const auto add = [&](int index) {
      const Unit& unit = units[index];
      ready.emplace(unit.loop.empty() && unit.node->IsNextIteration(),
                    unit.urgency, !unit.loop.empty(), -time, index);
    };
    for (size_t i = 0; i < units.size(); ++i) {
      if (units[i].waiting == 0) add(i);
    }
    while (!ready.empty()) {
      const Unit& unit =
          units[std::get<4>(ready.extract(ready.begin()).value())];
      ++time;
      if (unit.loop.empty()) {
        order_.push_back({unit.node});
      } else {
        const int begin = order_.size();
        ABSL_RETURN_IF_ERROR(OrderFrame(unit.loop));
        order_.push_back({nullptr, begin});
      }
      for (const int consumer : unit.consumers) {
        if (--units[consumer].waiting == 0) add(consumer);
      }
    }
    if (time == static_cast<int>(units.size())) return absl::OkStatus();
    return absl::UnimplementedError("its loops depend on each other");
  }

  const Graph& graph_;
  std::vector<Urgency> urgency_;
  std::vector<ControlFlowInfo> frames_;
  absl::flat_hash_map<std::string, std::string> parents_;
  std::vector<OrderedNode> order_;
};

}  // namespace

absl::StatusOr<std::vector<OrderedNode>> OrderSteps(
    const Graph& graph, absl::Span<const Effect> effects) {
  return Orderer(graph, effects).Order();
}

}  // namespace vectorized
}  // namespace tensorflow
