// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/runtime/cpu_quota.h"

#include <cstdlib>
#include <filesystem>  // NOLINT(build/c++17)
#include <fstream>
#include <map>
#include <string>

#include "absl/log/check.h"

namespace tensorflow {
namespace vectorized {
namespace {

// The quota of a machine with these groups, and files under /sys/fs/cgroup,
// or 0.
int QuotaOf(const std::string& groups,
            std::map<std::string, std::string> files) {
  const std::filesystem::path root =
      std::filesystem::path(std::getenv("TEST_TMPDIR")) / "root";
  std::filesystem::remove_all(root);
  files["../../../proc/self/cgroup"] = groups;
  for (const auto& [name, text] : files) {
    const auto path = (root / "sys/fs/cgroup" / name).lexically_normal();
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }
  return CpuQuota(root).value_or(0);
}

void TestNoLimit() {
  CHECK_EQ(QuotaOf("", {}), 0);
  CHECK_EQ(QuotaOf("0::/\n", {{"cpu.max", "max 100000\n"}}), 0);
  CHECK_EQ(QuotaOf("0::/\n", {{"cpu.max", "5 0\n"}}), 0);
  CHECK_EQ(
      QuotaOf("3:cpu,cpuacct:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"},
                                    {"cpu/cpu.cfs_period_us", "100000\n"}}),
      0);
}

void TestRoundsUp() {
  CHECK_EQ(QuotaOf("0::/\n", {{"cpu.max", "250000 100000\n"}}), 3);
  CHECK_EQ(QuotaOf("0::/\n", {{"cpu.max", "200000 100000\n"}}), 2);
  CHECK_EQ(QuotaOf("0::/\n", {{"cpu.max", "1000 100000\n"}}), 1);
}

void TestTakesTheLeastOfAllParents() {
  CHECK_EQ(QuotaOf("0::/pod/job:1\n", {{"pod/cpu.max", "400 100\n"},
                                       {"pod/job:1/cpu.max", "900 100\n"},
                                       {"other/cpu.max", "100 100\n"}}),
           4);
}

void TestFirstVersionInAContainer() {
  CHECK_EQ(QuotaOf("4:cpuset:/a\n3:cpu,cpuacct:/docker/1f\n",
                   {{"cpu/cpu.cfs_quota_us", "600000\n"},
                    {"cpu/cpu.cfs_period_us", "100000\n"}}),
           6);
}

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow

int main() {
  tensorflow::vectorized::TestNoLimit();
  tensorflow::vectorized::TestRoundsUp();
  tensorflow::vectorized::TestTakesTheLeastOfAllParents();
  tensorflow::vectorized::TestFirstVersionInAContainer();
}
