// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/python/data/iteration/element_reader.h"

#include <cstddef>

#include "absl/container/fixed_array.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "tensorflow/c/eager/c_api.h"
#include "tensorflow/c/eager/tfe_context_internal.h"
#include "tensorflow/c/tf_status_internal.h"
#include "tensorflow/core/common_runtime/eager/eager_executor.h"
#include "tensorflow/python/eager/pywrap_tensor.h"
#include "tensorflow/python/eager/pywrap_tfe.h"
#include "tensorflow/python/lib/core/ndarray_tensor_bridge.h"
#include "xla/tsl/python/lib/core/numpy.h"

namespace tensorflow {
namespace vectorized {
namespace {

using Values = absl::Span<Safe_PyObjectPtr>;

// Returns an attribute that `object` keeps alive, or null.
PyObject* Field(PyObject* object, PyObject* name) {
  return Safe_PyObjectPtr(PyObject_GetAttr(object, name)).get();
}

PyObject* CapsuleIfPlain(PyObject* context) {
  static PyObject* const kServer = PyUnicode_InternFromString("_server_def");
  static PyObject* const kCollectiveServer =
      PyUnicode_InternFromString("_collective_ops_server_def");
  static PyObject* const kHandle =
      PyUnicode_InternFromString("_context_handle");
  const auto* thread = GetEagerContextThreadLocalData(context);
  if (thread == nullptr || !thread->is_eager ||
      PyObject_Not(thread->op_callbacks.get()) != 1 ||
      Field(context, kServer) != Py_None ||
      Field(context, kCollectiveServer) != Py_None) {
    return nullptr;
  }
  PyObject* const capsule = Field(context, kHandle);
  if (capsule == nullptr || capsule == Py_None) return nullptr;
  return unwrap(ContextInCapsule(capsule))->Executor().Async() ? nullptr
                                                               : capsule;
}

// Both of these take over `handle`.
PyObject* ToTensor(TFE_TensorHandle* handle) {
  return EagerTensorFromHandle(handle);
}

PyObject* ToNumpy(TFE_TensorHandle* handle) {
  TF_Status status;
  Safe_PyObjectPtr value(TFE_TensorHandleToNumpy(handle, &status));
  if (!value || !status.status.ok()) {
    // The tensor's own method says what is wrong.
    PyErr_Clear();
    const Safe_PyObjectPtr tensor(ToTensor(handle));
    return tensor ? PyObject_CallMethod(tensor.get(), "_numpy", nullptr)
                  : nullptr;
  }
  TFE_DeleteTensorHandle(handle);
  // Frees the arrays that Python has lent to tensors, as the end of an eager
  // tensor does.
  ClearDecrefCache();
  auto* const array = reinterpret_cast<PyArrayObject*>(value.release());
  PyArray_CLEARFLAGS(array, NPY_ARRAY_WRITEABLE);
  return PyArray_Return(array);
}

void Raise(PyObject* make_error, const absl::Status& status) {
  const Safe_PyObjectPtr message(PyBytes_FromStringAndSize(
      status.message().data(), status.message().size()));
  if (!message) return;
  const Safe_PyObjectPtr error(PyObject_CallFunction(
      make_error, "iO", status.raw_code(), message.get()));
  if (error) PyErr_SetObject(PyExceptionInstance_Class(error.get()), &*error);
}

bool ReadDirectly(const ElementReader& reader, Values values) {
  absl::FixedArray<TFE_TensorHandle*> handles(values.size());
  PyThreadState* thread = PyEval_SaveThread();
  const absl::Status status = reader.iterator->GetNext(absl::MakeSpan(handles));
  PyEval_RestoreThread(thread);
  if (!status.ok()) {
    Raise(reader.make_error.get(), status);
    return false;
  }
  for (size_t i = 0; i < values.size(); ++i) {
    values[i].reset((reader.as_numpy[i] ? ToNumpy : ToTensor)(handles[i]));
    if (values[i]) continue;
    // A variant may hold threads that end only once they have run Python.
    thread = PyEval_SaveThread();
    while (++i < values.size()) TFE_DeleteTensorHandle(handles[i]);
    PyEval_RestoreThread(thread);
    return false;
  }
  return true;
}

bool Dispatch(PyObject* dispatch, Values values) {
  const Safe_PyObjectPtr list(PyObject_CallNoArgs(dispatch));
  if (!list) return false;
  for (size_t i = 0; i < values.size(); ++i) {
    values[i].reset(PySequence_GetItem(list.get(), i));
    if (!values[i]) return false;
  }
  return true;
}

}  // namespace

PyObject* PlainContext() {
  const Safe_PyObjectPtr context(GetPyEagerContext());
  PyObject* const capsule = context ? CapsuleIfPlain(context.get()) : nullptr;
  if (capsule == nullptr) PyErr_Clear();
  return capsule;
}

TFE_Context* ContextInCapsule(PyObject* capsule) {
  return static_cast<TFE_Context*>(
      PyCapsule_GetPointer(capsule, "TFE_Context"));
}

PyObject* ElementReader::Read(PyObject* owner) const {
  if (PlainContext() != context.get())
    return PyObject_CallMethod(owner, "_next_internal", nullptr);
  absl::FixedArray<Safe_PyObjectPtr> values(layout.size());
  const bool ok = iterator ? ReadDirectly(*this, absl::MakeSpan(values))
                           : Dispatch(dispatch.get(), absl::MakeSpan(values));
  return ok ? layout.Pack(values.data()).release() : nullptr;
}

}  // namespace vectorized
}  // namespace tensorflow
