// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/runtime/cpu_quota.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Those of /proc tell no size, which `ReadFileToString` needs.
std::string ReadKernelFile(const std::string& path) {
  std::string text(4096, '\0');
  std::FILE* const file = std::fopen(path.c_str(), "r");
  text.resize(file ? std::fread(text.data(), 1, text.size(), file) : 0);
  if (file != nullptr) std::fclose(file);
  return text;
}

// Of "QUOTA PERIOD", where no limit is "max" or -1.
std::optional<int> CoresOf(const std::string& text) {
  const std::vector<absl::string_view> words =
      absl::StrSplit(text, absl::ByAnyChar(" \n"), absl::SkipEmpty());
  int64_t quota, period;
  if (words.size() != 2 || !absl::SimpleAtoi(words[0], &quota) ||
      !absl::SimpleAtoi(words[1], &period) || quota <= 0 || period <= 0) {
    return std::nullopt;
  }
  return std::min<int64_t>(1 + (quota - 1) / period, 1 << 20);
}

}  // namespace

std::optional<int> CpuQuota(const std::string& root) {
  std::optional<int> least;
  const std::string groups = ReadKernelFile(root + "/proc/self/cgroup");
  for (const absl::string_view line : absl::StrSplit(groups, '\n')) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const bool unified = fields[1].empty();
    if (!unified &&
        !absl::c_linear_search(absl::StrSplit(fields[1], ','), "cpu"))
      continue;
    // The limits of its parents hold too. A container sees its own at the top.
    for (std::string group = fields[2];; group.resize(group.rfind('/'))) {
      const std::string path =
          absl::StrCat(root, "/sys/fs/cgroup", unified ? "" : "/cpu", group);
      const std::optional<int> cores =
          CoresOf(unified ? ReadKernelFile(path + "/cpu.max")
                          : ReadKernelFile(path + "/cpu.cfs_quota_us") +
                                ReadKernelFile(path + "/cpu.cfs_period_us"));
      if (cores) least = std::min(*cores, least.value_or(*cores));
      if (group.find('/') == std::string::npos) break;
    }
  }
  return least;
}

}  // namespace vectorized
}  // namespace tensorflow
