// SPDX-License-Identifier: Apache-2.0
// The column rules, by the files that define them, which op_table.cc gives to
// the ops.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_RULES_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_RULES_H_

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "tensorflow/core/framework/node_properties.h"
#include "tensorflow/core/framework/tensor.h"

namespace tensorflow {
namespace vectorized {

class RuleCall;
struct Counter;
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
// Whether it has floats other than float32 and float64, or is quantized.
bool HasOddType(const NodeProperties& node);
// The same, but for casts between float32 and floats of 16 bits.
bool CastsOddType(const NodeProperties& node);

// movement.cc: the results are values of the inputs, or zeros.

bool Move(RuleCall& call);

// along_axis.cc: each value of the result comes from some along one axis.

// Sums of integers, extremes, `all` and `any`, over neighbouring axes.
bool ReduceLargeRows(RuleCall& call);
bool CumulativeSum(RuleCall& call);
bool PlaceOfExtreme(RuleCall& call);
bool TopK(RuleCall& call);
bool SegmentSum(RuleCall& call);

// indexing.cc: the same, by indices that differ between rows.

bool StridedSlice(RuleCall& call);
bool Gather(RuleCall& call);

// lengths.cc: rows of many shapes.

// Applies the op's uniform rule to all values, as if each were a row.
bool OnValues(RuleCall& call);
bool Shapes(RuleCall& call);
bool ReduceWholeRows(RuleCall& call);
bool Range(RuleCall& call);
bool Where(RuleCall& call);
bool Bincount(RuleCall& call);

// composites.cc: ragged and sparse tensors within a row.

bool SparseToDense(RuleCall& call);
bool RaggedToDense(RuleCall& call);
bool RaggedGather(RuleCall& call);
bool SparseCross(RuleCall& call);
bool ToVariant(RuleCall& call);
bool FromVariant(RuleCall& call);
bool SparseFromVariant(RuleCall& call);

// lists.cc

bool ListItem(RuleCall& call);

// text.cc

bool ChangeCase(RuleCall& call);
bool Replace(RuleCall& call);
bool SplitStrings(RuleCall& call);
// The kernel works on strings or on runs of values, each on its own.
bool OnSegments(RuleCall& call);

// media.cc: the usual files of pictures and of sound.
bool DecodePng(RuleCall& call);
bool DecodeWav(RuleCall& call);

// colors.cc

bool AdjustColors(RuleCall& call);

// batched.cc: the kernel can take all rows, or need not see them.

bool View(RuleCall& call);
// The results depend on the shapes of the inputs alone.
bool OfShape(RuleCall& call);
bool Assert(RuleCall& call);
// The results' shapes start with that of the varying input.
bool AnyRank(RuleCall& call);
// The first dimension of the input is a batch already.
bool Batched(RuleCall& call);
// A Fourier transform along the last axis.
bool Transform(RuleCall& call);
bool IsNotSingle(const NodeProperties& node);
// The second input is the axes, and the order of the values does not matter.
bool Reduce(RuleCall& call);
// The same, and for floats where stock adds them in the same order.
bool Sum(RuleCall& call);
bool DecodesWithState(const NodeProperties& node);
bool HasInnerAxis(const NodeProperties& node);
bool GivesStrings(const NodeProperties& node);
bool TakesVariants(const NodeProperties& node);
bool TakesFloats(const NodeProperties& node);

// random.cc

bool Draw(RuleCall& call);
// Replaces what stock's kernel drew for one row by the numbers of `counter`.
absl::Status DrawAgain(const Step& step, const KernelCaller& caller,
                       absl::Span<const Tensor> inputs, Counter* counter,
                       Tensor* result);
bool Shuffle(RuleCall& call);
bool KeyAndCounter(RuleCall& call);
bool Categorical(RuleCall& call);
bool HasOddLogits(const NodeProperties& node);
bool DrawsOddType(const NodeProperties& node);

// parsing.cc

bool DecodeCsv(RuleCall& call);
bool DecodeRaw(RuleCall& call);
bool ParseExample(RuleCall& call);
bool ParseSequenceExample(RuleCall& call);
void OnBatchesOfTensors(NodeDef* node);
void OnListsOfExamples(NodeDef* node);
bool HasRaggedFeatures(const NodeProperties& node);

// serializing.cc

bool SerializeExample(RuleCall& call);
bool SerializesABatch(const NodeProperties& node);

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_PROGRAM_RULES_RULES_H_
