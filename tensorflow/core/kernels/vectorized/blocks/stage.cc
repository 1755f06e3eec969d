// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/blocks/stage.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/core/framework/dataset_metadata.pb.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/kernels/vectorized/blocks/stage_attrs.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/util/work_sharder.h"

namespace tensorflow {
namespace vectorized {
namespace {

// Fewer elements than this, or larger ones, do not pay for being stacked.
constexpr int64_t kMinRowsToStack = 4;
constexpr int64_t kMaxBytesToStack = 64 << 10;

// A block that fails is tried again in parts, down to this many rows.
constexpr int64_t kParts = 4;
constexpr int64_t kRowsToReplay = 16;

int64_t StaticBytes(const DataTypeVector& types,
                    const std::vector<PartialTensorShape>& shapes) {
  double bytes = 0;
  for (size_t i = 0; i < types.size(); ++i) {
    if (i >= shapes.size() || !shapes[i].IsFullyDefined()) return -1;
    const int size = DataTypeSize(types[i]);
    bytes +=
        1.0 * shapes[i].num_elements() * (size > 0 ? size : sizeof(tstring));
  }
  return std::min(bytes, 1e18);
}

void Emit(Block block, StageOutput* output) {
  output->bytes += block.Bytes();
  output->blocks.push_back(std::move(block));
}

}  // namespace

absl::StatusOr<Stage::Spec> Stage::Parse(OpKernelConstruction* ctx,
                                         const NodeDef& node) {
  Spec spec;
  spec.kind = HasNodeAttr(node, "f")           ? Kind::kMap
              : HasNodeAttr(node, "predicate") ? Kind::kFilter
                                               : Kind::kIgnoreErrors;
  if (spec.kind == Kind::kIgnoreErrors) {
    TryGetNodeAttr(node, "log_warning", &spec.log_warning);
    return spec;
  }
  data::Metadata metadata;
  spec.name = metadata.ParseFromString(GetNodeAttrString(node, "metadata")) &&
                      !metadata.name().empty()
                  ? metadata.name()
                  : node.op();
  DataTypeVector captured;
  ABSL_RETURN_IF_ERROR(GetNodeAttr(node, "Targuments", &captured));
  spec.num_captured = captured.size();
  NameAttrList function;
  ABSL_RETURN_IF_ERROR(GetNodeAttr(
      node, spec.kind == Kind::kMap ? "f" : "predicate", &function));
  ABSL_ASSIGN_OR_RETURN(spec.row_function,
                        DatasetFunction::MakeMetadata(ctx, function));
  spec.output_types = {DT_BOOL};
  if (spec.kind == Kind::kMap) {
    std::vector<PartialTensorShape> shapes;
    spec.output_types.clear();
    ABSL_RETURN_IF_ERROR(GetNodeAttr(node, "output_types", &spec.output_types));
    ABSL_RETURN_IF_ERROR(GetNodeAttr(node, "output_shapes", &shapes));
    ABSL_RETURN_IF_ERROR(
        GetNodeAttr(node, "preserve_cardinality", &spec.preserve_cardinality));
    spec.row_bytes = StaticBytes(spec.output_types, shapes);
  }
  spec.has_loops = true;
  if (HasNodeAttr(node, kBlockFunctionAttr)) {
    ABSL_RETURN_IF_ERROR(GetNodeAttr(node, kBlockFunctionAttr, &function));
    ABSL_ASSIGN_OR_RETURN(spec.block_function,
                          DatasetFunction::MakeMetadata(ctx, function));
    ABSL_RETURN_IF_ERROR(GetNodeAttr(node, kHasLoopsAttr, &spec.has_loops));
    ABSL_RETURN_IF_ERROR(GetNodeAttr(node, kBlockRowsAttr, &spec.max_rows));
    if (spec.max_rows <= 0) spec.max_rows = Budget::kNoLimit;
  }
  return spec;
}

absl::StatusOr<Stage> Stage::Create(OpKernelContext* ctx, const Spec& spec,
                                    const std::vector<Tensor>& captured) {
  Stage stage;
  stage.spec_ = spec;
  if (spec.kind != Kind::kIgnoreErrors) {
    ABSL_ASSIGN_OR_RETURN(auto function, DatasetFunction::Capture(
                                             ctx, spec.row_function, captured));
    stage.row_function_ =
        std::make_unique<SharedFunction>(ctx, std::move(function));
  }
  if (spec.block_function) {
    ABSL_ASSIGN_OR_RETURN(
        auto function,
        DatasetFunction::Capture(ctx, *spec.block_function, captured));
    stage.block_function_ =
        std::make_unique<SharedFunction>(ctx, std::move(function));
  }
  return stage;
}

absl::Status Stage::Prepare() const {
  if (row_function_ == nullptr ||
      (block_function_ != nullptr && block_function_->Instantiate().ok())) {
    return absl::OkStatus();
  }
  return row_function_->Instantiate();
}

StageOutput Stage::Apply(CallContext* ctx, int64_t max_bytes,
                         StageInput* input) const {
  StageOutput output;
  Blocks& blocks = input->blocks;
  while (!blocks.empty() && output.bytes < max_bytes && !ctx->cancelled()) {
    const Block& front = blocks.front();
    if (spec_.kind == Kind::kIgnoreErrors && !front.ok() && !front.end() &&
        !absl::IsCancelled(front.status())) {
      if (spec_.log_warning) {
        LOG(WARNING) << "Ignoring an error: " << front.status().message();
      }
      blocks.pop_front();
    } else if (spec_.kind == Kind::kIgnoreErrors || !front.ok()) {
      output.blocks.push_back(TakeFront(&blocks, front.rows()));
    } else if (block_function_ == nullptr || input->per_row) {
      ++output.rows;
      ApplyToRow(ctx, TakeFront(&blocks, 1), &output);
    } else {
      ApplyToGroup(ctx, TakeGroup(max_bytes, input), input, &output);
    }
  }
  return output;
}

// Takes the rows for one call of the block function.
Blocks Stage::TakeGroup(int64_t max_bytes, StageInput* input) const {
  Blocks& blocks = input->blocks;
  const int64_t row_bytes =
      spec_.row_bytes >= 0 ? spec_.row_bytes : input->row_bytes;
  // Where nothing tells the size of a result, one row goes first to find it.
  int64_t left = spec_.after_drop && spec_.row_bytes < 0 && row_bytes == 0
                     ? 1
                     : Budget{spec_.max_rows, max_bytes}.RowsOf(row_bytes);
  if (!blocks.front().stacked() && blocks.front().Bytes() > kMaxBytesToStack) {
    left = 1;
  }
  Blocks group;
  do {
    left -= group.emplace_back(TakeFront(&blocks, left)).rows();
  } while (left > 0 && !blocks.empty() &&
           blocks.front().StacksWith(group.front()));
  return group;
}

void Stage::ApplyToGroup(CallContext* ctx, Blocks group, StageInput* input,
                         StageOutput* output) const {
  int64_t rows = 0;
  for (const Block& block : group) rows += block.rows();
  const int64_t bytes_before = output->bytes;
  if (rows < kMinRowsToStack && !group.front().stacked()) {
    while (!group.empty()) ApplyToRow(ctx, TakeFront(&group, 1), output);
  } else if (auto columns = Block::Stack(ctx->allocator(), std::move(group));
             !columns.ok()) {
    output->blocks.insert(output->blocks.end(), rows,
                          Block::Error(columns.status()));
  } else if (Block block = Block::Stacked(*std::move(columns), rows);
             !spec_.has_loops) {
    Bisect(ctx, std::move(block), output);
  } else if (!TryBlock(ctx, block, output).ok()) {
    // Parts would repeat the loops, and their results may be of any size.
    output->replayed_rows += rows;
    input->blocks.push_front(std::move(block));
    input->per_row = true;
    return;
  }
  output->rows += rows;
  if (output->bytes > bytes_before) {
    input->row_bytes = 1 + (output->bytes - bytes_before) / rows;
  } else if (!output->blocks.empty() && output->blocks.back().ok()) {
    input->row_bytes = 1;
  }
}

void Stage::Bisect(CallContext* ctx, Block block, StageOutput* output) const {
  if (TryBlock(ctx, block, output).ok()) return;
  const int64_t rows = block.rows();
  Blocks rest = {std::move(block)};
  while (!rest.empty() && !ctx->cancelled()) {
    if (rows > kRowsToReplay) {
      Bisect(ctx, TakeFront(&rest, (rows + kParts - 1) / kParts), output);
    } else {
      ++output->replayed_rows;
      ApplyToRow(ctx, TakeFront(&rest, 1), output);
    }
  }
}

absl::Status Stage::TryBlock(CallContext* ctx, Block block,
                             StageOutput* output) const {
  const int64_t rows = block.rows();
  ABSL_ASSIGN_OR_RETURN(std::vector<Tensor> columns,
                        std::move(block).Tensors(ctx->allocator()));
  // The other workers already fill the cores. A row in a loop keeps its
  // threads, since their number can change how a sum rounds.
  const ScopedPerThreadMaxParallelism intra_op(
      spec_.has_loops || rows == 1 ? GetPerThreadMaxParallelism() : 1);
  ABSL_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                        block_function_->Call(ctx, columns));
  bool valid = results.size() == spec_.output_types.size();
  for (size_t i = 0; valid && i < results.size(); ++i) {
    valid = results[i].dtype() == spec_.output_types[i] &&
            results[i].dims() > 0 && results[i].dim_size(0) == rows &&
            (spec_.kind == Kind::kMap || results[i].dims() == 1);
  }
  if (!valid) {
    return absl::InvalidArgumentError("The results are not one for each row.");
  }
  if (spec_.kind == Kind::kMap) {
    Emit(Block::Stacked(std::move(results), rows), output);
    return absl::OkStatus();
  }
  const bool* mask = static_cast<const bool*>(results[0].data());
  std::vector<int64_t> kept(rows);
  int64_t count = 0;
  for (int64_t row = 0; row < rows; ++row) {
    kept[count] = row;
    count += mask[row];
  }
  if (count == 0) return absl::OkStatus();
  if (count < rows) {
    kept.resize(count);
    for (Tensor& column : columns) {
      ABSL_ASSIGN_OR_RETURN(column, GatherRows(ctx->allocator(), column, kept));
    }
  }
  Emit(Block::Stacked(std::move(columns), count), output);
  return absl::OkStatus();
}

void Stage::ApplyToRow(CallContext* ctx, Block row, StageOutput* output) const {
  const absl::Status status = CallOnRow(ctx, std::move(row), output);
  if (status.ok()) return;
  absl::StatusCode code = status.code();
  // OutOfRange ends an old-style map. Elsewhere stock gives it another code.
  if (absl::IsOutOfRange(status) && spec_.preserve_cardinality) {
    code = spec_.kind == Kind::kMap ? absl::StatusCode::kInvalidArgument
                                    : absl::StatusCode::kInternal;
  }
  output->blocks.push_back(Block::Error(absl::Status(
      code, absl::StrCat("Error in user-defined function passed to ",
                         spec_.name, " transformation: ", status.message()))));
}

absl::Status Stage::CallOnRow(CallContext* ctx, Block row,
                              StageOutput* output) const {
  ABSL_ASSIGN_OR_RETURN(std::vector<Tensor> element,
                        std::move(row).ToElement(ctx->allocator()));
  ABSL_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                        row_function_->Call(ctx, element));
  if (spec_.kind == Kind::kMap) {
    Emit(Block::Element(std::move(results)), output);
  } else if (results.size() != 1 || results[0].dtype() != DT_BOOL ||
             results[0].NumElements() != 1) {
    return absl::InvalidArgumentError(
        "Filter predicate `f` must return a scalar bool.");
  } else if (*static_cast<const bool*>(results[0].data())) {
    Emit(Block::Element(std::move(element)), output);
  }
  return absl::OkStatus();
}

}  // namespace vectorized
}  // namespace tensorflow
