// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/python/data/iteration/element_layout.h"

#include <cstddef>
#include <optional>
#include <utility>

#include "absl/strings/string_view.h"

namespace tensorflow {
namespace vectorized {

std::optional<ElementLayout> ElementLayout::FromPython(PyObject* layout) {
  const char* name;
  PyObject *children, *argument;
  if (!PyArg_ParseTuple(layout, "sO!O", &name, &PyTuple_Type, &children,
                        &argument)) {
    return std::nullopt;
  }
  const absl::string_view kind = name;
  const Py_ssize_t count = PyTuple_GET_SIZE(children);
  ElementLayout result;
  result.argument_ = Shared(argument);
  if (kind == "value" && count == 0) {
    result.size_ = 1;
  } else if (kind == "tuple") {
    result.kind_ = Kind::kTuple;
  } else if (kind == "call") {
    result.kind_ = Kind::kCall;
  } else if (kind == "dict" && PyDict_CheckExact(argument) &&
             PyDict_Size(argument) == count) {
    result.kind_ = Kind::kDict;
    result.keys_.reset(PyDict_Keys(argument));
    if (!result.keys_ || PyList_Sort(result.keys_.get()) < 0)
      return std::nullopt;
  } else {
    PyErr_Format(PyExc_ValueError, "Expected a layout, got %R.", layout);
    return std::nullopt;
  }
  for (Py_ssize_t i = 0; i < count; ++i) {
    auto child = FromPython(PyTuple_GET_ITEM(children, i));
    if (!child) return std::nullopt;
    result.size_ += child->size_;
    result.children_.push_back(*std::move(child));
  }
  return result;
}

Safe_PyObjectPtr ElementLayout::Pack(Safe_PyObjectPtr* values) const {
  if (kind_ == Kind::kValue) return std::move(*values);
  if (kind_ == Kind::kDict) return PackDict(values);
  Safe_PyObjectPtr items = PackTuple(values);
  if (kind_ == Kind::kTuple || !items) return items;
  return Safe_PyObjectPtr(PyObject_CallObject(argument_.get(), items.get()));
}

Safe_PyObjectPtr ElementLayout::PackTuple(Safe_PyObjectPtr* values) const {
  Safe_PyObjectPtr tuple(PyTuple_New(children_.size()));
  for (size_t i = 0; tuple && i < children_.size(); ++i) {
    Safe_PyObjectPtr item = children_[i].Pack(values);
    if (!item) return nullptr;
    PyTuple_SET_ITEM(tuple.get(), i, item.release());
    values += children_[i].size_;
  }
  return tuple;
}

Safe_PyObjectPtr ElementLayout::PackDict(Safe_PyObjectPtr* values) const {
  Safe_PyObjectPtr dict(PyDict_Copy(argument_.get()));
  for (size_t i = 0; dict && i < children_.size(); ++i) {
    PyObject* const key = PyList_GET_ITEM(keys_.get(), i);
    const Safe_PyObjectPtr item = children_[i].Pack(values);
    if (!item || PyDict_SetItem(dict.get(), key, item.get()) < 0)
      return nullptr;
    values += children_[i].size_;
  }
  return dict;
}

}  // namespace vectorized
}  // namespace tensorflow
