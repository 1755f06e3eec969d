// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"

#include "absl/algorithm/container.h"
#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace {

struct Family {
  absl::string_view ops;
  OpInfo info;
};

constexpr Inputs kAll = Inputs::All();

constexpr Family kFamilies[] = {
    {"Bitcast EnsureShape ExpandDims PreventGradient Reshape Snapshot Squeeze "
     "StopGradient",
     {rules::View}},
    {"OnesLike Rank Shape ShapeN Size ZerosLike", {rules::OfShape, kAll}},
    {"Assert", {rules::Assert, kAll}},

    {"Add AddV2 Div Mul RealDiv Sub",
     {rules::Arithmetic, kAll, nullptr, rules::HasOddType,
      rules::ArithmeticOnRow}},
    {"Abs BitwiseAnd BitwiseOr BitwiseXor Ceil Equal Floor Greater "
     "GreaterEqual "
     "Invert IsFinite IsInf IsNan LeftShift Less LessEqual LogicalAnd "
     "LogicalNot LogicalOr Neg NotEqual PopulationCount RightShift SelectV2 "
     "Square SquaredDifference",
     {rules::Arithmetic, kAll, nullptr, rules::HasOddType}},
    {"DivNoNan FloorDiv FloorMod LeakyRelu Maximum Minimum Mod MulNoNan Relu "
     "Relu6 Rint Round Sign TruncateDiv TruncateMod",
     {rules::Comparing, kAll, nullptr, rules::HasOddType}},
    {"AddN ClipByValue Select StringJoin",
     {rules::Unbroadcast, kAll, nullptr, rules::HasOddType}},
    {"Acos Acosh Asin Asinh Atan Atan2 Atanh Cos Cosh Digamma Elu Erf Erfc Exp "
     "Expm1 Inv Lgamma Log Log1p Pow Reciprocal Rsqrt Selu Sigmoid Sin Sinh "
     "Softplus Softsign Sqrt Tan Tanh Xdivy Xlog1py Xlogy _UnaryOpsComposition",
     {rules::InLanes, kAll, nullptr, rules::HasOddType}},
    {"Cast", {rules::Cast, kAll, nullptr, rules::HasOddType}},

    {"BroadcastTo DepthToSpace MirrorPad Pad ReverseV2 Roll Slice SpaceToDepth "
     "SplitV StridedSlice Tile Transpose Unpack",
     {rules::Move, Inputs::At(0), rules::OnPositions}},
    {"Fill Split", {rules::Move, Inputs::At(1), rules::OnPositions}},
    {"PadV2", {rules::Move, Inputs::At(0, 2), rules::OnPositions}},
    {"Pack", {rules::Move, kAll, rules::OnPositions}},
    {"ConcatV2", {rules::Move, Inputs::AllButLast(), rules::OnPositions}},
    {"GatherV2", {rules::Gather, Inputs::At(0, 1), rules::OnPositions}},

    {"AsString Bucketize CheckNumerics DecodeBase64 DecodeCSV DecodePaddedRaw "
     "DecodeRaw EncodeBase64 RegexFullMatch StaticRegexFullMatch StringLength "
     "StringLower StringStrip StringToHashBucket StringToHashBucketFast "
     "StringToHashBucketStrong StringToNumber StringUpper Substr UnicodeScript",
     {rules::AnyRank}},
    {"RegexReplace StaticRegexReplace", {rules::Replace}},
    {"OneHot", {rules::AnyRank, Inputs::At(0), nullptr, rules::HasInnerAxis}},
    {"LookupTableFindV2",
     {rules::Lookup, Inputs::At(1), nullptr, rules::GivesStrings}},
    {"Fingerprint ResizeBilinear ResizeNearestNeighbor", {rules::Batched}},
    {"All Any Cumprod Cumsum Mean Prod Sum",
     {rules::Reduce, Inputs::At(0), nullptr, rules::TakesFloats}},
    {"Max Min", {rules::Reduce, Inputs::At(0), nullptr, rules::HasOddType}},

    {"StatelessMultinomial", {rules::Multinomial, Inputs::At(2)}},

    {"ParseTensor ParseTensorV1000",
     {rules::AnyRank, Inputs::At(0), rules::OnBatchesOfTensors}},
    {"ParseExampleV2",
     {rules::ParseExample, Inputs::At(0), rules::OnUsualExamples,
      rules::HasDenseSequence}},
};

// They are marked stateful so that they are never pruned, or because what they
// call may be.
constexpr absl::string_view kHarmless[] = {"Assert",
                                           "Case",
                                           "CheckNumerics",
                                           "CheckNumericsV2",
                                           "DummyMemoryCache",
                                           "DummySeedGenerator",
                                           "If",
                                           "StatefulPartitionedCall",
                                           "While"};

constexpr absl::string_view kTableReads[] = {
    "LookupTableExportV2", "LookupTableFindV2", "LookupTableSizeV2"};

// They are not marked stateful, but run Python or an unknown dataset.
constexpr absl::string_view kUnmarked[] = {"DatasetToSingleElement",
                                           "EagerPyFunc", "PyFuncStateless",
                                           "ReduceDataset"};

const OpInfo* Find(absl::string_view op) {
  using Table = absl::flat_hash_map<absl::string_view, const OpInfo*>;
  static const absl::NoDestructor<Table> table([] {
    Table result;
    for (const Family& family : kFamilies) {
      for (const absl::string_view name : absl::StrSplit(family.ops, ' ')) {
        result[name] = &family.info;
      }
    }
    return result;
  }());
  const auto found = table->find(op);
  return found == table->end() ? nullptr : found->second;
}

}  // namespace

const OpInfo* FindRule(const NodeProperties& node) {
  const OpInfo* info = Find(node.node_def.op());
  return info != nullptr && info->unfit != nullptr && info->unfit(node)
             ? nullptr
             : info;
}

bool IsView(absl::string_view op) {
  const OpInfo* info = Find(op);
  return info != nullptr && info->rule == rules::View;
}

Effect EffectOfOp(const OpDef& op, bool tables_are_static) {
  const auto is = [&](const auto& names) {
    return absl::c_linear_search(names, op.name());
  };
  if (is(kUnmarked)) return Effect::kOutside;
  if (is(kHarmless) || (tables_are_static && is(kTableReads))) {
    return Effect::kNone;
  }
  const auto has_resource = [](const auto& args) {
    return absl::c_any_of(
        args, [](const auto& arg) { return arg.type() == DT_RESOURCE; });
  };
  // Not all ops that draw random numbers are marked stateful.
  if (absl::c_any_of(op.attr(),
                     [](const auto& attr) { return attr.name() == "seed2"; }) &&
      !has_resource(op.input_arg()) && !has_resource(op.output_arg())) {
    return Effect::kPrivate;
  }
  // To make a dataset does nothing yet.
  const bool makes_dataset = absl::StrContains(op.name(), "Dataset") &&
                             op.output_arg_size() == 1 &&
                             op.output_arg(0).type() == DT_VARIANT;
  return op.is_stateful() && !makes_dataset ? Effect::kOutside : Effect::kNone;
}

}  // namespace vectorized
}  // namespace tensorflow
