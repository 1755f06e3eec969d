// SPDX-License-Identifier: Apache-2.0
// Compiles MapRows into a loop, for a graph that was traced before anyone knew
// that XLA would get it.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status_macros.h"
#include "tensorflow/compiler/tf2xla/xla_compiler.h"
#include "tensorflow/compiler/tf2xla/xla_op_kernel.h"
#include "tensorflow/compiler/tf2xla/xla_op_registry.h"
#include "xla/hlo/builder/lib/constants.h"
#include "xla/hlo/builder/lib/loops.h"
#include "xla/hlo/builder/xla_builder.h"

namespace tensorflow {
namespace vectorized {
namespace {

// The position of row `index` in a batch of rank `rank`.
std::vector<xla::XlaOp> RowStart(xla::XlaOp index, int rank) {
  std::vector<xla::XlaOp> start(rank, xla::ZerosLike(index));
  start[0] = index;
  return start;
}

class MapRowsXlaOp : public XlaOpKernel {
 public:
  explicit MapRowsXlaOp(OpKernelConstruction* ctx) : XlaOpKernel(ctx) {
    OP_REQUIRES_OK(ctx, ctx->GetAttr("f", &function_));
    DataTypeVector arguments;
    OP_REQUIRES_OK(ctx, ctx->GetAttr("Targuments", &arguments));
    num_arguments_ = arguments.size();
  }

  void Compile(XlaOpKernelContext* ctx) override {
    OP_REQUIRES_OK(ctx, CompileLoop(ctx));
  }

 private:
  absl::StatusOr<std::vector<XlaArgument>> RowArguments(
      XlaOpKernelContext* ctx, absl::Span<const xla::Shape> shapes) const {
    std::vector<XlaArgument> arguments(ctx->num_inputs());
    for (int i = 0; i < ctx->num_inputs(); ++i) {
      XlaArgument& argument = arguments[i];
      argument.kind = XlaArgument::kParameter;
      argument.type = ctx->input_type(i);
      TensorShape shape(shapes[i].dimensions());
      if (i < num_arguments_) {
        if (shape.dims() == 0 || shape.dim_size(0) != shapes[0].dimensions(0)) {
          return absl::InvalidArgumentError(
              "MapRows: expected arguments with the same number of rows.");
        }
        shape.RemoveDim(0);
      } else if (DataTypeIsInteger(argument.type)) {
        // It may be a shape, which XLA must know.
        ABSL_ASSIGN_OR_RETURN(
            const std::optional<Tensor> value,
            ctx->InputExpression(i).ResolveConstant(ctx->compiler()->client()));
        if (value) {
          argument.kind = XlaArgument::kConstant;
          argument.constant_value = *value;
        }
      }
      argument.shape = shape;
    }
    return arguments;
  }

  absl::Status CompileLoop(XlaOpKernelContext* ctx) const {
    std::vector<xla::Shape> shapes(ctx->num_inputs());
    for (int i = 0; i < ctx->num_inputs(); ++i) {
      ABSL_ASSIGN_OR_RETURN(shapes[i], ctx->InputXlaShape(i));
      if (!shapes[i].IsArray()) {
        return absl::UnimplementedError(
            "XLA compiles MapRows only for dense tensors.");
      }
    }
    ABSL_ASSIGN_OR_RETURN(const std::vector<XlaArgument> arguments,
                          RowArguments(ctx, shapes));
    XlaCompiler::CompileOptions options;
    options.is_entry_computation = false;
    XlaCompiler::CompilationResult row;
    ABSL_RETURN_IF_ERROR(
        ctx->compiler()->CompileFunction(options, function_, arguments, &row));

    // The loop carries the function's parameters, and then the outputs.
    const int64_t rows = shapes[0].dimensions(0);
    std::vector<xla::XlaOp> carried;
    for (const int i : row.input_mapping) carried.push_back(ctx->Input(i));
    const size_t first_output = carried.size();
    for (int i = 0; i < num_outputs(); ++i) {
      TensorShape shape = row.outputs[i].shape;
      ABSL_RETURN_IF_ERROR(shape.InsertDimWithStatus(0, rows));
      carried.push_back(
          xla::Broadcast(xla::Zero(ctx->builder(), ctx->output_xla_type(i)),
                         shape.dim_sizes()));
    }
    const auto body = [&](xla::XlaOp index, absl::Span<const xla::XlaOp> values,
                          xla::XlaBuilder* builder) {
      std::vector<xla::XlaOp> parameters(values.begin(),
                                         values.begin() + first_output);
      for (int i = 0; i < num_arguments_; ++i) {
        const auto dims = shapes[i].dimensions();
        std::vector<int64_t> one_row(dims.begin(), dims.end());
        one_row[0] = 1;
        parameters[i] = xla::Reshape(
            xla::DynamicSlice(values[i], RowStart(index, dims.size()), one_row),
            dims.subspan(1));
      }
      const xla::XlaOp results =
          xla::Call(builder, *row.computation, parameters);
      std::vector<xla::XlaOp> next(values.begin(), values.end());
      for (int i = 0; i < num_outputs(); ++i) {
        next[first_output + i] = xla::DynamicUpdateSlice(
            next[first_output + i],
            xla::Broadcast(xla::GetTupleElement(results, i), {1}),
            RowStart(index, row.outputs[i].shape.dims() + 1));
      }
      return next;
    };
    if (rows > 0) {
      ABSL_ASSIGN_OR_RETURN(
          carried, xla::ForEachIndex(rows, xla::S32, body, carried, name(),
                                     ctx->builder()));
    }

    for (int i = 0; i < num_outputs(); ++i) {
      xla::XlaOp output = carried[first_output + i];
      if (shapes[0].is_dynamic_dimension(0)) {
        output = xla::SetDimensionSize(
            output, xla::GetDimensionSize(ctx->Input(0), 0), 0);
      }
      ctx->SetOutput(i, output);
    }
    return absl::OkStatus();
  }

  NameAttrList function_;
  int num_arguments_;
};

REGISTER_XLA_OP(Name("MapRowsV1000").CompilationOnly(), MapRowsXlaOp);

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow
