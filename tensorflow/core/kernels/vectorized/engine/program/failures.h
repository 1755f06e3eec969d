// SPDX-License-Identifier: Apache-2.0
// What the error of an op tells of the input that was bad.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_FAILURES_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_FAILURES_H_

#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/tensor.h"
#include "tensorflow/core/kernels/vectorized/common/origins.h"
#include "tensorflow/core/kernels/vectorized/engine/program/program.h"

namespace tensorflow {
namespace vectorized {

// Adds what the message of a parser leaves out, and notes which of its records
// has failed.
absl::Status ExplainFailure(const Step& step, absl::Span<const Tensor> inputs,
                            absl::Status error);

// Notes the files that a function has read for the row that fails, unless a
// loop within it has.
void NoteFilesRead(const Origins& files, absl::Status* error);

// Where the first of `rows` came from, in words. It failed with `error`.
std::string DescribeFailed(const Origins& rows, const absl::Status& error);

// The error of a function, without those notes and with the row's origin.
absl::Status WithOriginOfFailed(const Origins& rows, absl::Status error);

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_FAILURES_H_
