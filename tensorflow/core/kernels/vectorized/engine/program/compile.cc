// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/compile.h"

#include <algorithm>
#include <memory>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/common_runtime/constant_folding.h"
#include "tensorflow/core/common_runtime/device_mgr.h"
#include "tensorflow/core/common_runtime/device_set.h"
#include "tensorflow/core/common_runtime/optimize_function_graph_utils.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/graph/algorithm.h"
#include "tensorflow/core/grappler/grappler_item.h"
#include "tensorflow/core/grappler/optimizers/meta_optimizer.h"
#include "tensorflow/core/kernels/vectorized/engine/program/components.h"
#include "tensorflow/core/kernels/vectorized/engine/program/kernel_call.h"
#include "tensorflow/core/kernels/vectorized/engine/program/liveness.h"
#include "tensorflow/core/kernels/vectorized/engine/program/loop_analysis.h"
#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"
#include "tensorflow/core/kernels/vectorized/engine/program/step_order.h"
#include "tensorflow/core/protobuf/rewriter_config.pb.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr char kMove[] = "move it to a map of its own";

// The options of `CapturedFunction::Instantiate`.
FunctionLibraryRuntime::InstantiateOptions OptionsOfStock(
    FunctionLibraryRuntime* runtime, const FunctionLibraryDefinition& library,
    const OpDef& signature, const Resources& resources) {
  FunctionLibraryRuntime::InstantiateOptions options;
  options.lib_def = &library;
  options.is_multi_device_function = true;
  options.default_device_to_target = true;
  options.target = runtime->device()->name();
  if (runtime->config_proto()) options.config_proto = *runtime->config_proto();
  options.input_devices.assign(signature.input_arg_size(), options.target);
  options.output_devices.assign(signature.output_arg_size(), options.target);
  for (const auto& [index, tensor] : resources.handles) {
    const auto& specs = tensor.flat<ResourceHandle>()(0).dtypes_and_shapes();
    if (!specs.empty())
      options.input_resource_dtypes_and_shapes[index] = specs[0];
  }
  ConfigProto config = options.config_proto;
  auto* rewrites = config.mutable_graph_options()->mutable_rewrite_options();
  rewrites->set_layout_optimizer(RewriterConfig::OFF);
  rewrites->set_constant_folding(RewriterConfig::OFF);
  options.optimize_graph_fn =
      [config, name = signature.name()](
          std::vector<std::string> results, std::vector<std::string> kept,
          FunctionLibraryDefinition* functions, const DeviceSet& devices,
          Device* cpu, std::unique_ptr<Graph>* graph) {
        grappler::GrapplerItem::OptimizationOptions pruning;
        pruning.allow_pruning_stateful_and_dataset_ops = false;
        return grappler::OptimizeGraph(std::move(results), std::move(kept),
                                       functions, devices, cpu, config, name,
                                       pruning, graph);
      };
  return options;
}

// Whether a function gives back some of its arguments and does nothing else.
// Stock does not optimize such a one either.
bool OnlySelects(const FunctionDef& function, Program* program) {
  absl::flat_hash_map<absl::string_view, int> slots;
  for (const auto& argument : function.signature().input_arg()) {
    if (argument.type() == DT_INVALID) return false;
    slots.try_emplace(argument.name(), slots.size());
  }
  absl::flat_hash_map<absl::string_view, absl::string_view> sources;
  for (const NodeDef& node : function.node_def()) {
    if (node.op() != "Identity") return false;
    sources[node.name()] = node.input(0);
  }
  for (const auto& result : function.signature().output_arg()) {
    absl::string_view source = function.ret().at(result.name());
    while (!slots.contains(source)) {
      source = sources.at(source.substr(0, source.find(':')));
    }
    program->results.push_back(slots[source]);
    program->result_types.push_back(result.type());
  }
  program->num_slots = program->num_arguments;
  FindComponents(program);
  return true;
}

// As stock does before it makes a function's kernels, on a device with one
// thread, which decides how some sums round. If any op fails, none is folded.
void FoldConstants(const ConfigProto& config, const KernelHost& host,
                   Graph* graph) {
  const OptimizerOptions& given = config.graph_options().optimizer_options();
  if (given.opt_level() < OptimizerOptions::L1 && !given.do_constant_folding())
    return;
  ConstantFoldingOptions options;
  if (given.max_folded_constant_in_bytes() > 0)
    options.max_constant_size_in_bytes = given.max_folded_constant_in_bytes();
  // A program serves many iterators.
  options.consider = [&](const Node* node) {
    return !EffectsOfNode(host.library(), node->def(),
                          /*tables_are_static=*/false)
                .any();
  };
  bool changed;
  ConstantFold(options, host.runtime(), host.runtime()->env(),
               host.runtime()->device(), graph, &changed)
      .IgnoreError();
}

bool ActsSeldom(const Program& program) {
  const Effects& effects = program.effects;
  if (!effects.acts || effects.reads || effects.draws ||
      absl::c_any_of(program.regions, [](const Region& region) {
        return region.acts && region.has_loop;
      })) {
    return false;
  }
  std::vector<bool> in_branch(program.num_slots);
  for (const Step& step : program.steps) {
    bool is_in = step.kind == Step::Kind::kSwitch;
    for (const Step::Operand& input : step.inputs)
      is_in |= in_branch[input.slot];
    for (const int slot : step.controls) is_in |= in_branch[slot];
    if (step.effect == Effect::kOutside && !is_in && step.acting_calls < 0)
      return false;
    std::fill_n(in_branch.begin() + step.output, step.num_outputs + 1,
                is_in && step.kind != Step::Kind::kMerge);
  }
  return true;
}

class Builder {
 public:
  Builder(const Graph& graph, bool static_tables, Program* program)
      : graph_(graph),
        static_tables_(static_tables),
        program_(*program),
        library_(program->host->library()),
        of_node_(graph.num_node_ids()),
        effects_(graph.num_node_ids()),
        slots_(graph.num_node_ids()) {}

  // Leaves `obstacle` alone if the program can run.
  absl::Status Build(Obstacle* obstacle) {
    for (const Node* node : graph_.op_nodes()) {
      if (const char* advice = Refusal(*node)) {
        *obstacle = ObstacleAt(program_.name, node->def(), advice);
        return absl::OkStatus();
      }
    }
    absl::c_transform(of_node_, effects_.begin(), [&](const Effects& own) {
      // A read keeps its place among the function's writes.
      return own.acts || (own.reads && program_.effects.acts) ? Effect::kOutside
             : own.reads                                      ? Effect::kReads
             : own.draws                                      ? Effect::kPrivate
                                                              : Effect::kNone;
    });
    ABSL_ASSIGN_OR_RETURN(const std::vector<OrderedNode> order,
                          OrderSteps(graph_, effects_));
    int next = program_.num_arguments;
    for (const Node* node : graph_.op_nodes()) {
      slots_[node->id()] = next;
      next += node->num_outputs() + 1;
    }
    invariant_.resize(next);
    // The step of each entry of `order`.
    std::vector<int> places;
    for (const auto& [node, loop_begin] : order) {
      places.push_back(program_.steps.size());
      if (node == nullptr) {
        AddRepeat(places[loop_begin], next++);
      } else if (node->IsRetval()) {
        const Edge* edge;
        ABSL_RETURN_IF_ERROR(node->input_edge(0, &edge));
        program_.results[node->def().attr().at("index").i()] = SlotOf(*edge);
      } else if (!node->IsArg()) {
        ABSL_RETURN_IF_ERROR(AddStep(*node));
      }
    }
    program_.num_slots = next;
    if (const Step* sum = AnalyzeUses(&program_)) {
      *obstacle = ObstacleAt(program_.name, sum->def(),
                             "stock orders this sum by where its terms lie in "
                             "memory: add them in two maps");
    }
    if (folded_effect_ >= 0)
      program_.folded_effect = &program_.steps[folded_effect_];
    program_.acts_seldom = ActsSeldom(program_);
    AnalyzeLoops(&program_);
    FindComponents(&program_);
    return absl::OkStatus();
  }

 private:
  const char* Refusal(const Node& node) {
    if (node.IsArg() || node.IsRetval()) return nullptr;
    const std::string& op = node.type_string();
    if (node.IsControlTrigger() || node.IsSend() || node.IsRecv() ||
        absl::StartsWith(op, "Collective") || op == "RemoteCall" ||
        absl::c_any_of(node.input_types(), IsRefType) ||
        absl::c_any_of(node.output_types(), IsRefType)) {
      return "it needs TensorFlow's executor: move it to a map of its own";
    }
    if (op == "CompressElement") {
      return "the tf.data service looks for this map, so it is left alone";
    }
    // What a dataset's functions do, they do when it is read.
    const bool lazy =
        absl::StrContains(op, "Dataset") &&
        !EffectsOfOp(node.op_def(), node.def(), static_tables_).any();
    const Effects effects =
        lazy ? Effects() : EffectsOfNode(library_, node.def(), static_tables_);
    if ((effects.stateful || effects.draws) &&
        !CalledFunctions(library_, node.def()).empty()) {
      return "it calls a function that has state and cannot be inlined: move "
             "it to a map of its own";
    }
    program_.effects.Add(of_node_[node.id()] = effects);
    return nullptr;
  }

  int SlotOf(const Edge& edge) const {
    const Node& source = *edge.src();
    if (source.IsArg()) return source.def().attr().at("index").i();
    return slots_[source.id()] +
           (edge.IsControlEdge() ? source.num_outputs() : edge.src_output());
  }

  void AddRepeat(int target, int slot) {
    Step repeat;
    repeat.kind = Step::Kind::kRepeat;
    repeat.output = slot;
    repeat.target = target;
    // Those of the loop's own variables come last.
    for (auto step = program_.steps.rbegin();
         step->node != nullptr && step->def().op() == "NextIteration"; ++step) {
      repeat.inputs.push_back({step->output});
    }
    program_.steps.push_back(std::move(repeat));
  }

  absl::Status AddStep(const Node& node) {
    Step& step = program_.steps.emplace_back();
    step.node = node.properties();
    step.output = slots_[node.id()];
    step.num_outputs = node.num_outputs();
    step.inputs.resize(node.num_inputs());
    for (const Edge* edge : node.in_edges()) {
      if (!edge->IsControlEdge()) {
        step.inputs[edge->dst_input()].slot = SlotOf(*edge);
      } else if (edge->src()->IsOp() && !edge->src()->IsArg()) {
        step.controls.push_back(SlotOf(*edge));
      }
    }
    const std::string& op = node.type_string();
    const bool invariant = absl::c_all_of(
        step.inputs, [&](const auto& input) { return invariant_[input.slot]; });
    if (node.IsSwitch()) {
      step.kind = Step::Kind::kSwitch;
    } else if (node.IsMerge()) {
      step.kind = Step::Kind::kMerge;
    } else if (node.IsConstant()) {
      step.kind = Step::Kind::kConstant;
      ABSL_RETURN_IF_ERROR(GetNodeAttr(node.def(), "value", &step.value));
      if (step.value.dtype() != node.output_type(0))
        return absl::InvalidArgumentError("a constant has the wrong type");
      step.node = nullptr;
      invariant_[step.output] = true;
    } else if (node.IsControlFlow() || node.IsIdentity() || op == "IdentityN" ||
               op == "LoopCond" || op == "NoOp") {
      std::fill_n(invariant_.begin() + step.output, step.num_outputs,
                  invariant);
    } else {
      ABSL_RETURN_IF_ERROR(AddKernel(node, invariant, &step));
    }
    return absl::OkStatus();
  }

  absl::Status AddKernel(const Node& node, bool invariant, Step* step) {
    step->kind = Step::Kind::kKernel;
    step->effect = effects_[node.id()];
    ABSL_ASSIGN_OR_RETURN(step->kernel, program_.host->MakeKernel(step->node));
    step->plain = step->effect != Effect::kOutside &&
                  step->kernel->AsAsync() == nullptr &&
                  CalledFunctions(library_, node.def()).empty() &&
                  !absl::StrContains(node.type_string(), "Dataset") &&
                  !absl::StartsWith(node.type_string(), "Dummy");
    const Effects& effects = of_node_[node.id()];
    step->seeded = effects.seeded;
    step->calls_python = effects.calls_python;
    step->reads_file = node.type_string() == "ReadFile";
    if (node.type_string() == "Print")
      step->acting_calls = node.def().attr().at("first_n").i();
    if (invariant && (effects.reads || effects.acts) &&
        !node.op_def().is_stateful()) {
      folded_effect_ = program_.steps.size() - 1;
    }
    if (step->effect != Effect::kOutside) step->info = FindRule(*step->node);
    if (effects.draws)
      ProgramInstance::Count(program_.steps.size() - 1, &program_);
    if (step->effect != Effect::kNone) return absl::OkStatus();
    step->invariant = invariant && step->plain;
    std::fill_n(invariant_.begin() + step->output, step->num_outputs,
                step->invariant);
    if (step->info != nullptr && step->info->batch_kernel != nullptr &&
        !step->invariant) {
      NodeDef batch_node = node.def();
      step->info->batch_kernel(&batch_node);
      absl::StatusOr<KernelPtr> kernel = program_.host->MakeKernel(batch_node);
      if (kernel.ok()) {
        step->batch_kernel = *std::move(kernel);
      } else {
        step->info = nullptr;
      }
    }
    return absl::OkStatus();
  }

  const Graph& graph_;
  const bool static_tables_;
  Program& program_;
  const FunctionLibraryDefinition& library_;
  int folded_effect_ = -1;
  std::vector<Effects> of_node_;  // By node id.
  std::vector<Effect> effects_;   // By node id.
  std::vector<int> slots_;        // By node id.
  std::vector<bool> invariant_;   // By slot.
};

std::string AdviceFor(const Step& step, const Region* region) {
  const std::string& op = step.def().op();
  if (step.effect == Effect::kPrivate)
    return "it draws for one row after another";
  if (step.effect != Effect::kOutside) {
    return region != nullptr && region->acts
               ? "it lies between ops with side effects"
               : "its kernel is called for each row";
  }
  if (absl::StrContains(op, "PyFunc"))
    return "it calls Python: use TensorFlow ops";
  return "it has state or a side effect, so it runs only for needed rows";
}

}  // namespace

Obstacle ObstacleAt(const std::string& function, const NodeDef& node,
                    std::string advice) {
  // Inlining notes where a node came from.
  const auto& origin = node.experimental_debug_info();
  const bool inlined = origin.original_node_names_size() > 0 &&
                       origin.original_func_names_size() > 0;
  return {node.op(), std::move(advice),
          inlined ? origin.original_func_names(0) : function,
          inlined ? origin.original_node_names(0) : node.name()};
}

std::vector<std::string> CalledFunctions(
    const FunctionLibraryDefinition& library, const NodeDef& node) {
  std::vector<std::string> names;
  if (library.Contains(node.op())) names.push_back(node.op());
  for (const auto& [unused, attr] : node.attr()) {
    if (attr.has_func()) names.push_back(attr.func().name());
    for (const auto& function : attr.list().func())
      names.push_back(function.name());
  }
  return names;
}

Effects EffectsOfNode(const FunctionLibraryDefinition& library,
                      const NodeDef& node, bool tables_are_static) {
  Effects effects;
  std::vector<const NodeDef*> nodes = {&node};
  absl::flat_hash_set<std::string> seen;
  while (!nodes.empty()) {
    const NodeDef& next = *nodes.back();
    nodes.pop_back();
    if (const OpDef* op; !library.Contains(next.op())) {
      if (library.LookUpOpDef(next.op(), &op).ok()) {
        effects.Add(EffectsOfOp(*op, next, tables_are_static));
      } else {
        effects.acts = effects.stateful = true;
      }
    }
    for (const std::string& name : CalledFunctions(library, next)) {
      const FunctionDef* function = library.Find(name);
      if (function == nullptr || !seen.insert(name).second) continue;
      for (const NodeDef& inner : function->node_def()) nodes.push_back(&inner);
    }
  }
  return effects;
}

absl::StatusOr<std::shared_ptr<const Program>> Compile(
    FunctionLibraryRuntime* runtime, const FunctionLibraryDefinition& library,
    const NameAttrList& function, const Resources& resources,
    Obstacle* obstacle) {
  const FunctionDef* definition = library.Find(function.name());
  if (definition == nullptr) {
    return absl::NotFoundError(absl::StrCat("No function ", function.name()));
  }
  const OpDef& signature = definition->signature();
  auto program = std::make_shared<Program>();
  program->name = function.name();
  program->num_arguments = signature.input_arg_size();
  for (const auto& argument : signature.input_arg())
    program->argument_types.push_back(argument.type());
  if (OnlySelects(*definition, program.get())) {
    ABSL_ASSIGN_OR_RETURN(
        program->host, KernelHost::Create(runtime, FunctionLibraryDefinition(
                                                       OpRegistry::Global())));
    return program;
  }
  Device* const device = runtime->device();
  for (const auto& [unused, tensor] : resources.handles) {
    const std::string& place = tensor.flat<ResourceHandle>()(0).device();
    if (tensor.NumElements() > 1 || place != device->name()) {
      *obstacle = {"resource", absl::StrCat("it is on ", place, ": ", kMove),
                   "", ""};
      return nullptr;
    }
  }
  for (const NodeDef& node : definition->node_def()) {
    DeviceNameUtils::ParsedName place;
    if (DeviceNameUtils::ParseFullName(node.device(), &place) &&
        !DeviceNameUtils::AreCompatibleDevNames(place, device->parsed_name())) {
      *obstacle = ObstacleAt(
          function.name(), node,
          absl::StrCat("it is placed on ", node.device(), ": ", kMove));
      return nullptr;
    }
  }

  DeviceSet devices;
  for (Device* each : runtime->device_mgr()->ListDevices())
    devices.AddDevice(each);
  Device* cpu;
  ABSL_RETURN_IF_ERROR(runtime->device_mgr()->LookupDevice("CPU:0", &cpu));
  const auto options = OptionsOfStock(runtime, library, signature, resources);
  ABSL_ASSIGN_OR_RETURN(
      OptimizedFunctionGraphInfo optimized,
      OptimizeFunctionGraph(function.name(), AttrSlice(&function.attr()),
                            options, devices, &library, {}, cpu, device,
                            runtime->env(), OptimizedFunctionGraph::JIT));
  optimized.function_graph->mutable_flib_def()->set_default_registry(
      &optimized.lib_def);
  // These passes choose the oneDNN kernels.
  ABSL_ASSIGN_OR_RETURN(
      const auto parts,
      PreprocessAndPartitionGraph(function.name(), optimized, options, devices,
                                  &library, {}, cpu, runtime->env()));
  if (parts->size() != 1 || parts->begin()->first != device->name()) {
    *obstacle = {"device",
                 absl::StrCat("some op is on another device: ", kMove), "", ""};
    return nullptr;
  }
  Graph& graph = *parts->begin()->second;
  // What the executor would run: all that has state, and what the results need.
  const auto prune = [&] {
    std::unordered_set<const Node*> needed;
    for (const Node* node : graph.op_nodes()) {
      if (node->IsRetval() || node->op_def().is_stateful() ||
          optimized.node_name_to_control_ret.count(node->name()) > 0) {
        needed.insert(node);
      }
    }
    PruneForReverseReachability(&graph, std::move(needed));
    FixupSourceAndSinkEdges(&graph);
  };
  ABSL_ASSIGN_OR_RETURN(program->host,
                        KernelHost::Create(runtime, optimized.lib_def));
  prune();
  FoldConstants(options.config_proto, *program->host, &graph);
  prune();

  program->results.resize(optimized.ret_types.size());
  program->result_types = optimized.ret_types;
  *obstacle = {};
  ABSL_RETURN_IF_ERROR(
      Builder(graph, resources.static_tables, program.get()).Build(obstacle));
  if (!obstacle->op.empty()) return nullptr;
  return program;
}

std::vector<Obstacle> OpsOfSteps(const Program& program) {
  std::vector<Obstacle> ops(program.steps.size());
  const Region* region = nullptr;
  for (int i = 0; i < static_cast<int>(ops.size()); ++i) {
    if (region == nullptr || i == region->end) region = program.RegionAt(i);
    const Step& step = program.steps[i];
    if (step.kind != Step::Kind::kKernel || step.invariant) continue;
    ops[i] = ObstacleAt(
        program.name, step.def(),
        step.info && !step.info->seldom ? "" : AdviceFor(step, region));
  }
  return ops;
}

std::vector<Obstacle> OpsByRow(const Program& program) {
  std::vector<Obstacle> ops = OpsOfSteps(program), effects, others;
  for (size_t i = 0; i < ops.size(); ++i) {
    if (ops[i].advice.empty()) continue;
    (program.steps[i].effect == Effect::kNone ||
             program.steps[i].effect == Effect::kReads
         ? others
         : effects)
        .push_back(std::move(ops[i]));
  }
  effects.insert(effects.end(), others.begin(), others.end());
  return effects;
}

}  // namespace vectorized
}  // namespace tensorflow
