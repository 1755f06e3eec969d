// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/common/settings.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"

namespace tensorflow {
namespace vectorized {
namespace {

// The index of the variable's value in `choices`, or the last if it is unset.
absl::StatusOr<int> ReadChoice(const char* name,
                               const std::vector<absl::string_view>& choices) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return choices.size() - 1;
  const auto found = std::find(choices.begin(), choices.end(), value);
  if (found != choices.end()) return found - choices.begin();
  return absl::InvalidArgumentError(
      absl::StrCat("Expected the environment variable ", name, " to be one of ",
                   absl::StrJoin(choices, ", "), ", got '", value, "'."));
}

absl::StatusOr<Settings> ReadSettings() {
  ABSL_ASSIGN_OR_RETURN(const int fast,
                        ReadChoice("TF_DATA_FAST_KERNELS", {"0", "1"}));
  ABSL_ASSIGN_OR_RETURN(const int isa,
                        ReadChoice("TF_DATA_MAX_ISA", {"portable", "avx2"}));
  return Settings{fast == 1, std::min(static_cast<Isa>(isa), SupportedIsa())};
}

}  // namespace

const absl::StatusOr<Settings>& GetSettings() {
  static const absl::NoDestructor<absl::StatusOr<Settings>> settings(
      ReadSettings());
  return *settings;
}

int FastKernelPriority() {
  // With a bad value our kernel is chosen, so that it can report the value.
  return GetSettings().ok() && !GetSettings()->fast_kernels ? -1 : 1;
}

}  // namespace vectorized
}  // namespace tensorflow
