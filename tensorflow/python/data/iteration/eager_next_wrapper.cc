// SPDX-License-Identifier: Apache-2.0
// The module `_pywrap_eager_next`, for eager_next.py. It uses Python's own C
// API, since a call through pybind11 costs as much as making a tensor.

#include <Python.h>

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "tensorflow/core/framework/tensor_shape.h"
#include "tensorflow/core/framework/types.h"
#include "tensorflow/core/kernels/vectorized/eager_next/bound_iterator.h"
#include "tensorflow/python/data/iteration/element_layout.h"
#include "tensorflow/python/data/iteration/element_reader.h"
#include "tensorflow/python/eager/pywrap_tensor.h"
#include "tensorflow/python/lib/core/safe_pyobject_ptr.h"
#include "xla/tsl/python/lib/core/numpy.h"

namespace tensorflow {
namespace vectorized {
namespace {

ElementReader* ReaderInCapsule(PyObject* capsule) {
  return static_cast<ElementReader*>(PyCapsule_GetPointer(capsule, nullptr));
}

// Returns a function of the reader's owner, which gives the next element.
PyObject* AsFunction(std::unique_ptr<ElementReader> reader) {
  static PyMethodDef read = {"read",
                             [](PyObject* capsule, PyObject* owner) {
                               return ReaderInCapsule(capsule)->Read(owner);
                             },
                             METH_O, nullptr};
  const Safe_PyObjectPtr capsule(PyCapsule_New(
      reader.get(), nullptr, [](PyObject* c) { delete ReaderInCapsule(c); }));
  if (!capsule) return nullptr;
  reader.release();
  return PyCFunction_New(&read, capsule.get());
}

std::unique_ptr<ElementReader> NewReader(PyObject* layout) {
  PyObject* const context = PlainContext();
  if (context == nullptr) {
    PyErr_SetString(PyExc_RuntimeError, "Expected plain eager execution.");
    return nullptr;
  }
  auto reader = std::make_unique<ElementReader>();
  reader->context = Shared(context);
  auto parsed = ElementLayout::FromPython(layout);
  if (!parsed) return nullptr;
  reader->layout = *std::move(parsed);
  return reader;
}

// Takes `None`, or a list with -1 for each unknown size.
bool ParseShape(PyObject* list, PartialTensorShape* shape) {
  if (list == Py_None) return true;
  const Py_ssize_t rank = PyList_Size(list);
  std::vector<int64_t> sizes;
  for (Py_ssize_t i = 0; i < rank; ++i)
    sizes.push_back(PyLong_AsLongLong(PyList_GET_ITEM(list, i)));
  if (PyErr_Occurred()) return false;
  if (PartialTensorShape::BuildPartialTensorShape(sizes, shape).ok())
    return true;
  PyErr_Format(PyExc_ValueError, "Expected a shape, got %R.", list);
  return false;
}

PyObject* DirectReader(PyObject*, PyObject* args) {
  PyObject *layout, *resource, *components, *make_error;
  if (!PyArg_ParseTuple(args, "O!OO!O", &PyTuple_Type, &layout, &resource,
                        &PyList_Type, &components, &make_error)) {
    return nullptr;
  }
  std::unique_ptr<ElementReader> reader = NewReader(layout);
  if (!reader) return nullptr;
  DataTypeVector types;
  std::vector<PartialTensorShape> shapes(reader->layout.size());
  for (PartialTensorShape& shape : shapes) {
    PyObject* const component = PyList_GetItem(components, types.size());
    int type, as_numpy;
    PyObject* sizes;
    if (component == nullptr ||
        !PyArg_ParseTuple(component, "iOp", &type, &sizes, &as_numpy) ||
        !ParseShape(sizes, &shape)) {
      return nullptr;
    }
    types.push_back(static_cast<DataType>(type));
    reader->as_numpy.push_back(as_numpy);
  }
  if (!EagerTensor_CheckExact(resource)) Py_RETURN_NONE;
  reader->resource = Shared(resource);
  reader->make_error = Shared(make_error);
  reader->iterator = BoundIterator::Create(
      ContextInCapsule(reader->context.get()), EagerTensor_Handle(resource),
      std::move(types), std::move(shapes));
  if (!reader->iterator) Py_RETURN_NONE;
  return AsFunction(std::move(reader));
}

PyObject* DispatchingReader(PyObject*, PyObject* args) {
  PyObject *layout, *dispatch;
  if (!PyArg_ParseTuple(args, "O!O", &PyTuple_Type, &layout, &dispatch))
    return nullptr;
  std::unique_ptr<ElementReader> reader = NewReader(layout);
  if (!reader) return nullptr;
  reader->dispatch = Shared(dispatch);
  return AsFunction(std::move(reader));
}

PyObject* IsPlain(PyObject*, PyObject*) {
  return PyBool_FromLong(PlainContext() != nullptr);
}

PyMethodDef functions[] = {
    {"is_plain", IsPlain, METH_NOARGS,
     "Whether ops run at once, in this process, and with no callbacks."},
    {"direct_reader", DirectReader, METH_VARARGS,
     "direct_reader(layout, resource, components, make_error)\n\n"
     "Returns a reader of an iterator on the host's CPU, or None if\n"
     "`resource` owns none. A component is a tuple of a DataType, a shape and\n"
     "whether to give a NumPy value."},
    {"dispatching_reader", DispatchingReader, METH_VARARGS,
     "dispatching_reader(layout, dispatch)\n\n"
     "Returns a reader of the flat values that `dispatch()` gives."},
    {},
};

}  // namespace
}  // namespace vectorized
}  // namespace tensorflow

PyMODINIT_FUNC PyInit__pywrap_eager_next() {
  static PyModuleDef module = {};
  module.m_base = PyModuleDef_HEAD_INIT;
  module.m_name = "_pywrap_eager_next";
  module.m_size = -1;
  module.m_methods = tensorflow::vectorized::functions;
  tsl::ImportNumpy();
  return PyModule_Create(&module);
}
