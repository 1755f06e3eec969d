// SPDX-License-Identifier: Apache-2.0
// One call of `next()` on an eager iterator.

#ifndef TENSORFLOW_PYTHON_DATA_ITERATION_ELEMENT_READER_H_
#define TENSORFLOW_PYTHON_DATA_ITERATION_ELEMENT_READER_H_

#include <Python.h>

#include <memory>
#include <vector>

#include "tensorflow/core/kernels/vectorized/eager_next/bound_iterator.h"
#include "tensorflow/python/data/iteration/element_layout.h"
#include "tensorflow/python/lib/core/safe_pyobject_ptr.h"

namespace tensorflow {
namespace vectorized {

// All of this file needs the GIL.

// Returns the capsule of the eager context if this thread's ops run at once, in
// this process, and with no callbacks. Otherwise it returns null, and sets no
// exception. The context owns the capsule.
PyObject* PlainContext();

TFE_Context* ContextInCapsule(PyObject* capsule);

struct ElementReader {
  // Returns the next element, or null with an exception set. Where the context
  // is no longer plain, that is `owner._next_internal()`.
  PyObject* Read(PyObject* owner) const;

  // What `PlainContext` gave.
  Safe_PyObjectPtr context;
  ElementLayout layout;

  // Either a function that returns a list of the flat values,
  Safe_PyObjectPtr dispatch;

  // or an iterator, and the tensor that owns it.
  Safe_PyObjectPtr resource;
  std::unique_ptr<BoundIterator> iterator;
  // For each flat value, whether it is a NumPy value and not a tensor.
  std::vector<bool> as_numpy;
  // Makes the exception for a status code and the bytes of its message.
  Safe_PyObjectPtr make_error;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_PYTHON_DATA_ITERATION_ELEMENT_READER_H_
