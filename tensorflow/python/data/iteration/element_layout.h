// SPDX-License-Identifier: Apache-2.0
// Puts an element together from its flat values.

#ifndef TENSORFLOW_PYTHON_DATA_ITERATION_ELEMENT_LAYOUT_H_
#define TENSORFLOW_PYTHON_DATA_ITERATION_ELEMENT_LAYOUT_H_

#include <Python.h>

#include <cstddef>
#include <optional>
#include <vector>

#include "tensorflow/python/lib/core/safe_pyobject_ptr.h"

namespace tensorflow {
namespace vectorized {

// A `Layout` of layouts.py. All of it needs the GIL, and a function that gives
// nothing has set a Python exception.
class ElementLayout {
 public:
  static std::optional<ElementLayout> FromPython(PyObject* layout);

  // How many flat values an element has.
  size_t size() const { return size_; }

  // Returns the element. It may take any of the `size()` values.
  Safe_PyObjectPtr Pack(Safe_PyObjectPtr* values) const;

 private:
  enum class Kind { kValue, kTuple, kDict, kCall };

  Safe_PyObjectPtr PackTuple(Safe_PyObjectPtr* values) const;
  Safe_PyObjectPtr PackDict(Safe_PyObjectPtr* values) const;

  Kind kind_ = Kind::kValue;
  // The function to call, or a dict with the keys in the element's order.
  Safe_PyObjectPtr argument_;
  // For a dict, a list with the key of each child.
  Safe_PyObjectPtr keys_;
  std::vector<ElementLayout> children_;
  size_t size_ = 0;
};

// Returns another reference to `object`.
inline Safe_PyObjectPtr Shared(PyObject* object) {
  return Safe_PyObjectPtr(Py_NewRef(object));
}

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_PYTHON_DATA_ITERATION_ELEMENT_LAYOUT_H_
