// SPDX-License-Identifier: Apache-2.0
// The column rules, which op_table.cc gives to the ops.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_RULES_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_RULES_H_

#include "absl/types/span.h"
#include "tensorflow/core/framework/node_properties.h"
#include "tensorflow/core/framework/tensor.h"

namespace tensorflow {
namespace vectorized {

class RuleCall;
struct Step;

namespace rules {

// elementwise.cc: each value of the result comes from one of each input.

// IEEE 754 fixes the result, except for which of two NaNs it is.
bool Arithmetic(RuleCall& call);
// Vector and scalar code agree, except on NaN, infinity, -0 and denormals.
bool Comparing(RuleCall& call);
// The same, for a kernel that does not broadcast.
bool Unbroadcast(RuleCall& call);
// Vector and scalar code round differently.
bool InLanes(RuleCall& call);
bool Cast(RuleCall& call);
// For one large row, such as an image, and a value for each of its channels.
bool ArithmeticOnRow(const Step& step, absl::Span<Tensor> inputs,
                     Tensor* result);
// Whether it has floats other than float32 and float64, or is quantized.
bool HasOddType(const NodeProperties& node);

// movement.cc: the results are values of the inputs, or zeros.

bool Move(RuleCall& call);
bool Gather(RuleCall& call);
void OnPositions(NodeDef* node);

// batched.cc: the kernel can take all rows, or need not see them.

bool View(RuleCall& call);
// The results depend on the shapes of the inputs alone.
bool OfShape(RuleCall& call);
bool Assert(RuleCall& call);
// The results' shapes start with that of the varying input.
bool AnyRank(RuleCall& call);
bool Replace(RuleCall& call);
bool Lookup(RuleCall& call);
// The first dimension of the input is a batch already.
bool Batched(RuleCall& call);
// The second input is the axes, and the order of the values does not matter.
bool Reduce(RuleCall& call);
bool HasInnerAxis(const NodeProperties& node);
bool GivesStrings(const NodeProperties& node);
bool TakesFloats(const NodeProperties& node);

// random.cc

bool Multinomial(RuleCall& call);

// parsing.cc

bool ParseExample(RuleCall& call);
void OnBatchesOfTensors(NodeDef* node);
void OnUsualExamples(NodeDef* node);
bool HasDenseSequence(const NodeProperties& node);

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_RULES_H_
