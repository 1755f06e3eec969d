// SPDX-License-Identifier: Apache-2.0
// Runs upstream's generator of gen_*_ops.py files. The wheel has it only in a
// library that needs Python, so op_wrappers.py calls this through ctypes.

#include <cstdio>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "tensorflow/c/c_api.h"
#include "tensorflow/core/framework/op_gen_lib.h"
#include "tensorflow/python/framework/python_op_gen.h"

namespace tensorflow {
namespace {

absl::Status LoadOps(const char* library, OpList* ops) {
  TF_Status* status = TF_NewStatus();
  TF_Library* handle = TF_LoadLibrary(library, status);
  const std::string message = TF_Message(status);
  TF_DeleteStatus(status);
  if (handle == nullptr) return absl::InvalidArgumentError(message);
  const TF_Buffer buffer = TF_GetOpList(handle);
  OpList all;
  const bool parsed = all.ParseFromArray(buffer.data, buffer.length);
  TF_DeleteLibraryHandle(handle);
  if (!parsed) return absl::InternalError("The list of ops does not parse.");
  // Internal ops get no wrapper upstream either.
  for (const OpDef& op : all.op()) {
    if (op.name()[0] != '_') *ops->add_op() = op;
  }
  return absl::OkStatus();
}

absl::Status PrintWrappers(const char* library, const char* api_def_dir) {
  OpList ops;
  absl::Status status = LoadOps(library, &ops);
  ApiDefMap api_defs(ops);
  for (const OpDef& op : ops.op()) {
    status.Update(api_defs.LoadFile(
        Env::Default(),
        absl::StrCat(api_def_dir, "/api_def_", op.name(), ".pbtxt")));
  }
  if (!status.ok()) return status;
  api_defs.UpdateDocs();
  PrintPythonOps(ops, api_defs, OpRegOffsets(), {}, {});
  return status;
}

}  // namespace
}  // namespace tensorflow

// Prints the wrappers of the ops that `library` registers. Returns 0, or prints
// the error and returns 1.
extern "C" int PrintOpWrappers(const char* library, const char* api_def_dir) {
  const absl::Status status = tensorflow::PrintWrappers(library, api_def_dir);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
