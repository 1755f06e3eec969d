// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/op_table.h"

#include "absl/algorithm/container.h"
#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "tensorflow/core/kernels/vectorized/engine/program/deferred/rules.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace {

struct Family {
  absl::string_view ops;
  OpInfo info;
};

constexpr Inputs kAll = Inputs::All();

constexpr OpInfo Elementwise(Rule rule) {
  return OpInfo(rule, kAll).Ragged(rules::OnValues).Unless(rules::HasOddType);
}
constexpr OpInfo OnEachValue(Rule rule, Inputs varying = Inputs::At(0)) {
  return OpInfo(rule, varying).Ragged(rules::OnValues);
}
constexpr OpInfo Direct(Rule rule) { return OpInfo().Direct(rule); }
constexpr OpInfo Ragged(Rule rule) { return OpInfo().Ragged(rule); }
constexpr OpInfo Moving(Inputs data, Rule rule = rules::Move) {
  return Direct(rule).Varying(data);
}
constexpr OpInfo Fused(Rule rule) {
  return Elementwise(rule).Deferred(deferred::Elementwise);
}
constexpr OpInfo Viewing(Inputs data, Rule rule = rules::Move) {
  return Moving(data, rule).Deferred(deferred::Viewed);
}
constexpr OpInfo Produced(DeferRule rule, Inputs varying = Inputs::At(0)) {
  return OpInfo().Varying(varying).Deferred(rule, Defers::kAlways);
}
constexpr OpInfo kReducing = OpInfo(rules::Reduce)
                                 .Direct(rules::ReduceLargeRows)
                                 .Ragged(rules::ReduceWholeRows);

constexpr Family kFamilies[] = {
    {"EnsureShape ExpandDims PreventGradient Reshape Snapshot Squeeze "
     "StopGradient",
     OpInfo(rules::View)
         .Direct(rules::Move)
         .Deferred(deferred::Viewed, Defers::kIfInputDoes)},
    {"Bitcast", OpInfo(rules::View)},
    {"Rank Shape ShapeN Size",
     OpInfo(rules::OfShape, kAll)
         .Ragged(rules::Shapes)
         .Deferred(deferred::Shapes, Defers::kIfInputDoes)},
    {"OnesLike ZerosLike",
     OnEachValue(rules::OfShape)
         .Deferred(deferred::Filled, Defers::kIfInputDoes)},
    {"Assert", OpInfo(rules::Assert, kAll)},

    {"Abs Add AddV2 BitwiseAnd BitwiseOr BitwiseXor Ceil Div Equal Floor "
     "Greater GreaterEqual LeftShift Less LessEqual LogicalAnd LogicalNot "
     "LogicalOr Mul Neg NotEqual RealDiv RightShift SelectV2 Square Sub",
     Fused(rules::Arithmetic)},
    {"Invert IsFinite IsInf IsNan PopulationCount SquaredDifference",
     Elementwise(rules::Arithmetic)},
    {"Maximum Minimum", Fused(rules::Comparing)},
    {"DivNoNan FloorDiv FloorMod LeakyRelu Mod MulNoNan Relu Relu6 Rint Round "
     "Sign TruncateDiv TruncateMod",
     Elementwise(rules::Comparing)},
    {"Select", Fused(rules::Unbroadcast)},
    {"AddN ClipByValue StringJoin", Elementwise(rules::Unbroadcast)},
    {"Acos Acosh Asin Asinh Atan Atan2 Atanh Cos Cosh Digamma Elu Erf Erfc Exp "
     "Expm1 Inv Lgamma Log Log1p Pow Reciprocal Rsqrt Selu Sigmoid Sin Sinh "
     "Softplus Softsign Sqrt Tan Tanh Xdivy Xlog1py Xlogy _UnaryOpsComposition",
     Elementwise(rules::InLanes).Ragged(rules::InLanes)},
    {"Cast", Fused(rules::Cast).Unless(rules::CastsOddType)},

    {"BroadcastTo ReverseV2 Slice SplitV Tile Transpose Unpack _MklTranspose",
     Viewing(Inputs::At(0))},
    {"StridedSlice", Viewing(Inputs::At(0), rules::StridedSlice)},
    {"Split", Viewing(Inputs::At(1))},
    {"DepthToSpace MirrorPad Pad Roll SpaceToDepth", Moving(Inputs::At(0))},
    {"Fill", Moving(Inputs::At(1))},
    {"PadV2", Moving(Inputs::At(0, 2))},
    {"Pack", Moving(kAll)},
    {"ConcatV2", Moving(Inputs::AllButLast())},
    {"GatherV2", Moving(Inputs::At(0), rules::Gather)},

    {"Range", Direct(rules::Range)},
    {"Where", Direct(rules::Where)},
    {"Bincount DenseBincount", Ragged(rules::Bincount)},
    {"SparseToDense", Ragged(rules::SparseToDense)},
    {"RaggedTensorToTensor", Ragged(rules::RaggedToDense)},
    {"RaggedTensorToVariant SerializeSparse", Direct(rules::ToVariant)},
    {"RaggedTensorFromVariant", Direct(rules::FromVariant)},
    {"RaggedGather", Direct(rules::RaggedGather)},
    {"SparseCross SparseCrossHashed SparseCrossV2", Ragged(rules::SparseCross)},
    {"TensorListGetItem", Direct(rules::ListItem)},
    {"DeserializeSparse", Direct(rules::SparseFromVariant)},

    {"AsString Bucketize CheckNumerics DecodeBase64 DecodePaddedRaw "
     "EncodeBase64 RegexFullMatch StaticRegexFullMatch StringLength "
     "StringStrip StringToHashBucket StringToHashBucketFast "
     "StringToHashBucketStrong StringToNumber Substr UnicodeScript",
     OnEachValue(rules::AnyRank)},
    {"UnicodeTranscode",
     OnEachValue(rules::AnyRank).Unless(rules::DecodesWithState)},
    {"DecodeRaw", OpInfo(rules::AnyRank).Ragged(rules::DecodeRaw)},
    {"DecodeCSV", Direct(rules::DecodeCsv)},
    {"StringLower StringUpper", OnEachValue(rules::ChangeCase)},
    {"RegexReplace StaticRegexReplace", OnEachValue(rules::Replace)},
    {"StringSplit StringSplitV2", Ragged(rules::SplitStrings)},
    {"StringNGrams UnicodeEncode", Ragged(rules::OnSegments)},
    {"UnicodeDecode UnicodeDecodeWithOffsets",
     Ragged(rules::OnSegments).Unless(rules::DecodesWithState)},
    {"OneHot", OnEachValue(rules::AnyRank).Unless(rules::HasInnerAxis)},
    {"LookupTableFindV2",
     OnEachValue(rules::AnyRank, Inputs::At(1)).Unless(rules::GivesStrings)},
    {"IRFFT RFFT", OpInfo(rules::Transform).Unless(rules::IsNotSingle)},
    {"Fingerprint", OpInfo(rules::Batched)},
    // All rows share their input, so they run once.
    {"LookupTableSizeV2 ReadVariableOp", OpInfo()},
    {"All Any Prod", kReducing.Unless(rules::TakesFloats)},
    {"Sum", OpInfo(rules::Sum)
                .ByThreads()
                .Direct(rules::ReduceLargeRows)
                .Ragged(rules::ReduceWholeRows)
                .Unless(rules::HasOddType)},
    {"Mean", OpInfo(rules::Sum).ByThreads().Unless(rules::HasOddType)},
    {"Max Min", kReducing.Unless(rules::HasOddType)},
    {"Cumprod", OpInfo(rules::Reduce).Unless(rules::TakesFloats)},
    {"Cumsum",
     OpInfo(rules::Sum).Direct(rules::CumulativeSum).Unless(rules::HasOddType)},
    {"ArgMax ArgMin", Direct(rules::PlaceOfExtreme).Unless(rules::HasOddType)},
    {"TopKV2", Direct(rules::TopK).Unless(rules::HasOddType)},
    {"SegmentSum UnsortedSegmentSum",
     Direct(rules::SegmentSum).Unless(rules::HasOddType)},

    {"ResizeBilinear ResizeNearestNeighbor",
     OpInfo(rules::Batched).Deferred(deferred::Resize, Defers::kAlways)},
    {"ResizeArea ResizeBicubic", Produced(deferred::Resize)},
    {"ScaleAndTranslate", Produced(deferred::ScaleAndTranslate)},
    {"CropAndResize", Produced(deferred::CropAndResize)},
    {"ImageProjectiveTransformV2 ImageProjectiveTransformV3",
     Produced(deferred::Transform)},
    {"DepthwiseConv2dNative _MklNativeDepthwiseConv2dNative",
     Produced(deferred::Depthwise, kAll).Seldom()},
    {"MatMul _MklMatMul",
     OpInfo().Varying(kAll).Deferred(deferred::Grey).Seldom()},
    {"HSVToRGB RGBToHSV", Produced(deferred::ConvertColors)},
    {"ComplexAbs", Produced(deferred::ComplexMagnitude)},
    {"HistogramFixedWidth", Produced(deferred::Histogram).Seldom()},
    {"DecodePng", Direct(rules::DecodePng)},
    {"DecodeImage", Direct(rules::DecodePng).Seldom()},
    {"DecodeWav", Direct(rules::DecodeWav)},
    {"AdjustContrastv2 AdjustHue AdjustSaturation",
     Direct(rules::AdjustColors)},

    {"RandomStandardNormal RandomUniform RandomUniformInt TruncatedNormal "
     "StatelessRandomNormalV2 StatelessRandomUniformFullIntV2 "
     "StatelessRandomUniformIntV2 StatelessRandomUniformV2 "
     "StatelessTruncatedNormalV2",
     Direct(rules::Draw).Unless(rules::DrawsOddType)},
    {"RandomShuffle", Direct(rules::Shuffle).Unless(rules::TakesVariants)},
    {"StatelessShuffle", Ragged(rules::Shuffle).Unless(rules::TakesVariants)},
    {"StatelessRandomGetKeyCounter", OpInfo(rules::KeyAndCounter)},
    {"Multinomial StatelessMultinomial",
     Direct(rules::Categorical).ByThreads().Unless(rules::HasOddLogits)},

    {"ParseTensor ParseTensorV1000",
     OpInfo(rules::AnyRank).BatchKernel(rules::OnBatchesOfTensors)},
    {"ParseExampleV2",
     OpInfo(rules::ParseExample).BatchKernel(rules::OnListsOfExamples)},
    {"ParseSequenceExampleV2",
     OpInfo(rules::ParseSequenceExample).Unless(rules::HasRaggedFeatures)},
    {"SerializeExampleV1000",
     Direct(rules::SerializeExample).Unless(rules::SerializesABatch)},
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

constexpr absl::string_view kTokenizers[] = {
    "SentencepieceDetokenizeOp", "SentencepieceIdToStringOp",
    "SentencepieceOp",           "SentencepieceStringToIdOp",
    "SentencepieceTokenizeOp",   "SentencepieceTokenizeWithOffsetsOp",
    "SentencepieceVocabSizeOp",  "WordpieceTokenizeWithOffsets"};
constexpr absl::string_view kVariableReads[] = {
    "ReadVariableOp",     "ResourceGather", "ResourceGatherNd",
    "VarIsInitializedOp", "VariableShape",  "_ReadVariablesOp"};

// The rest are not marked stateful, and yet are not pure.
constexpr absl::string_view kFileReads[] = {"MatchingFiles", "ReadFile"};

// Any of these may call Python. Those that take a dataset run its functions.
constexpr absl::string_view kRunUnknownCode[] = {
    "DatasetToSingleElement", "EagerPyFunc",  "GetElementAtIndex", "PyFunc",
    "PyFuncStateless",        "ReduceDataset"};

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
  return info != nullptr && info->uniform == rules::View;
}

bool DecodesImages(absl::string_view op) {
  return op == "DecodeJpeg" || op == "DecodeAndCropJpeg" || op == "DecodePng" ||
         op == "DecodeImage";
}

bool IsTokenizer(absl::string_view op) {
  return absl::c_linear_search(kTokenizers, op);
}

bool WritesInPlace(absl::string_view op) {
  return absl::StartsWith(op, "Inplace");
}

Effects EffectsOfOp(const OpDef& op, const NodeDef& node,
                    bool tables_are_static) {
  const auto is = [&](const auto& names) {
    return absl::c_linear_search(names, op.name());
  };
  const auto has_resource = [](const auto& args) {
    return absl::c_any_of(
        args, [](const auto& arg) { return arg.type() == DT_RESOURCE; });
  };
  const auto is_set = [&](const char* attr) {
    const auto found = node.attr().find(attr);
    return found != node.attr().end() && found->second.i() != 0;
  };
  // To make a dataset does nothing yet.
  const bool makes_dataset = absl::StrContains(op.name(), "Dataset") &&
                             op.output_arg_size() == 1 &&
                             op.output_arg(0).type() == DT_VARIANT;
  Effects effects;
  const bool reads_table = is(kTableReads) || is(kTokenizers);
  if (is(kHarmless) || (tables_are_static && reads_table) ||
      node.attr().contains(kReadsPlannedDataset)) {
    return effects;
  }
  if (reads_table || is(kVariableReads)) {
    effects.reads = effects.stateful = true;
  } else if (is(kFileReads)) {
    effects.reads = effects.may_wait = true;
    effects.stateful = op.is_stateful();
  } else if (WritesInPlace(op.name())) {
    effects.acts = true;
  } else if (absl::c_any_of(
                 op.attr(),
                 [](const auto& attr) { return attr.name() == "seed2"; }) &&
             !has_resource(op.input_arg()) && !has_resource(op.output_arg())) {
    // Not all ops that draw random numbers are marked stateful.
    effects.draws = true;
    effects.seeded = is_set("seed") || is_set("seed2");
  } else if (is(kRunUnknownCode) || (op.is_stateful() && !makes_dataset)) {
    effects.acts = effects.may_wait = true;
    effects.stateful = op.name() != "GetElementAtIndex";
    effects.calls_python = is(kRunUnknownCode) ||
                           absl::StrContains(op.name(), "Iterator") ||
                           absl::StrContains(op.name(), "Dataset");
  }
  return effects;
}

}  // namespace vectorized
}  // namespace tensorflow
