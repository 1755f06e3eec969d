// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/program_cache.h"

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "tensorflow/core/framework/device.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/framework/resource_mgr.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/lib/strings/proto_serialization.h"
#include "tensorflow/core/platform/fingerprint.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr size_t kMaxPrograms = 64;
// Of a function's graph, and of its constants once they are folded.
constexpr int64_t kMaxProgramBytes = 256 << 10;

class ProgramCache : public ResourceBase {
 public:
  std::string DebugString() const override {
    return "The programs of `vectorize`";
  }

  std::shared_ptr<const Program> Find(const Fprint128& key) {
    const absl::MutexLock lock(mu_);
    const auto found = absl::c_find_if(
        programs_, [&](const auto& entry) { return entry.first == key; });
    if (found == programs_.end()) return nullptr;
    programs_.splice(programs_.begin(), programs_, found);
    return found->second;
  }

  void Add(const Fprint128& key, std::shared_ptr<const Program> program) {
    const absl::MutexLock lock(mu_);
    programs_.emplace_front(key, std::move(program));
    if (programs_.size() > kMaxPrograms) programs_.pop_back();
  }

 private:
  absl::Mutex mu_;
  // The last that was used comes first.
  std::list<std::pair<Fprint128, std::shared_ptr<const Program>>> programs_
      ABSL_GUARDED_BY(mu_);
};

// All that the program depends on, or nothing if that is too much to keep.
std::string Describe(FunctionLibraryRuntime* runtime,
                     const FunctionLibraryDefinition& library,
                     const NameAttrList& function, const Resources& resources) {
  std::string text = absl::StrCat(resources.static_tables), part;
  const auto add = [&](const protobuf::MessageLite& message) {
    SerializeToStringDeterministic(message, &part);
    absl::StrAppend(&text, part.size(), ":", part);
  };
  add(function);
  if (const ConfigProto* config = runtime->config_proto()) add(*config);
  for (const auto& [index, tensor] : resources.handles) {
    const ResourceHandle& handle = tensor.flat<ResourceHandle>()(0);
    absl::StrAppend(&text, index, ",", tensor.NumElements(), handle.device());
    for (const auto& [dtype, shape] : handle.dtypes_and_shapes())
      absl::StrAppend(&text, ",", dtype, shape.DebugString());
  }
  std::vector<std::string> names = {function.name()};
  for (size_t i = 0; i < names.size(); ++i) {
    const FunctionDef* definition = library.Find(names[i]);
    if (definition == nullptr ||
        text.size() + definition->ByteSizeLong() > kMaxProgramBytes) {
      return "";
    }
    add(*definition);
    for (const NodeDef& node : definition->node_def()) {
      for (std::string& name : CalledFunctions(library, node)) {
        if (!absl::c_linear_search(names, name))
          names.push_back(std::move(name));
      }
    }
  }
  return text;
}

bool IsSmall(const Program& program) {
  int64_t bytes = 0;
  for (const Step& step : program.steps) bytes += HeldBytes(step.value);
  return bytes <= kMaxProgramBytes;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Program>> CompileOnce(
    FunctionLibraryRuntime* runtime, const FunctionLibraryDefinition& library,
    const NameAttrList& function, const Resources& resources,
    Obstacle* obstacle) {
  Device* const device = runtime->device();
  // A device that stands for another may be gone before its resources.
  const std::string description =
      device->UnderlyingDevice() == device
          ? Describe(runtime, library, function, resources)
          : "";
  if (description.empty())
    return Compile(runtime, library, function, resources, obstacle);
  ProgramCache* cache;
  ABSL_RETURN_IF_ERROR(device->resource_manager()->LookupOrCreate<ProgramCache>(
      "tf_data", "vectorize_programs", &cache, [](ProgramCache** created) {
        *created = new ProgramCache;
        return absl::OkStatus();
      }));
  const core::ScopedUnref unref(cache);
  const Fprint128 key = Fingerprint128(description);
  if (std::shared_ptr<const Program> known = cache->Find(key)) return known;
  ABSL_ASSIGN_OR_RETURN(
      std::shared_ptr<const Program> program,
      Compile(runtime, library, function, resources, obstacle));
  if (program != nullptr && IsSmall(*program)) cache->Add(key, program);
  return program;
}

}  // namespace vectorized
}  // namespace tensorflow
