// SPDX-License-Identifier: Apache-2.0
// Finds the files that `Dataset.save` and `snapshot` have written.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/data/snapshot_utils.h"
#include "tensorflow/core/data/utils.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"
#include "tensorflow/core/kernels/vectorized/engine/runtime/stock.h"
#include "tensorflow/core/platform/path.h"
#include "tensorflow/core/protobuf/snapshot.pb.h"

namespace tensorflow {
namespace vectorized {
namespace {

namespace snapshots = data::snapshot_util;

// Empty if there is no finished run.
std::string FindRun(const Scope& scope, bool is_snapshot) {
  // Shards of this version are TFRecord files.
  constexpr int kVersion = 2;
  const std::string path = StringsOf(scope.argument("path"))[0];
  const std::string directory =
      is_snapshot ? snapshots::HashDirectory(
                        io::JoinPath(scope.attr("reader_prefix").s(), path),
                        scope.attr("hash").i())
                  : path;
  data::experimental::SnapshotMetadataRecord metadata;
  bool exists;
  if (!snapshots::ReadMetadataFile(Env::Default(), directory, &metadata,
                                   &exists)
           .ok() ||
      !exists || !metadata.finalized() || metadata.version() != kVersion) {
    return "";
  }
  return snapshots::RunDirectory(
      is_snapshot ? directory : data::TranslateFileName(directory),
      metadata.run_id());
}

}  // namespace

std::optional<Tensor> FindStoredShards(const Scope& scope) {
  const bool is_snapshot = scope.node->def.op() != "LoadDataset";
  // A `load` keeps to its run, even if the data is saved again.
  std::shared_ptr<const std::string> run = scope.node->directory.Get();
  if (run == nullptr || is_snapshot) {
    run = std::make_shared<std::string>(FindRun(scope, is_snapshot));
    scope.node->directory.Set(run);
  }
  const auto match = [&](const char* pattern) {
    std::vector<std::string> paths;
    if (run->empty() ||
        !Env::Default()
             ->GetMatchingPaths(io::JoinPath(*run, pattern), &paths)
             .ok()) {
      paths.clear();
    }
    absl::c_sort(paths);
    return paths;
  };
  // A writer that was restored has begun a second file for each shard.
  std::vector<std::string> files = match("*.shard");
  for (std::string& shard : files)
    shard = snapshots::GetCheckpointFileName(shard, 0);
  if (files.empty() || files != match("*.shard/*.snapshot"))
    return std::nullopt;
  Tensor names(DT_STRING, {static_cast<int64_t>(files.size())});
  absl::c_copy(files, static_cast<tstring*>(names.data()));
  return names;
}

}  // namespace vectorized
}  // namespace tensorflow
