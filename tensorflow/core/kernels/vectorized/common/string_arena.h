// SPDX-License-Identifier: Apache-2.0
// Keeps the bytes of many short strings in a few buffers.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_STRING_ARENA_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_STRING_ARENA_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

#include "absl/strings/string_view.h"
#include "tensorflow/core/platform/tstring.h"
#include "tsl/platform/refcount.h"

namespace tensorflow {
namespace vectorized {

// The strings are views that keep their buffer alive, and are followed by a NUL
// as all others are. Whatever picks a few rows or holds them for long must copy
// such strings, or a few would keep many alive.
class StringArena {
 public:
  static constexpr size_t kMaxStringBytes = 2 << 10;

  static bool Holds(const tstring& text) {
    return text.type() == tstring::VIEW && text.size() <= kMaxStringBytes;
  }

  // Whether these strings may keep alive much more than their own bytes.
  static bool AreScattered(const tstring* strings, int64_t count) {
    int64_t waste = 0;
    const char* next = nullptr;
    for (const tstring* text = strings; text < strings + count; ++text) {
      if (!Holds(*text)) continue;
      if (text->data() != next) waste += kMaxBufferBytes;
      waste -= 2 * text->size();
      next = text->data() + text->size() + 1;
    }
    return waste > 0;
  }

  // Gives `*to` a size, and returns where its bytes must be written.
  char* Allocate(size_t size, tstring* to) {
    if (size <= TF_TString_SmallCapacity || size > kMaxStringBytes) {
      to->resize_uninitialized(size);
      return to->mdata();
    }
    if (size >= room_) {
      // One string alone needs no more.
      room_ = buffer_ == nullptr ? size + 1 : kMaxBufferBytes;
      buffer_.reset(
          new Buffer(std::unique_ptr<char[]>(next_ = new char[room_])));
    }
    char* const bytes = next_;
    bytes[size] = '\0';
    to->assign_as_shared_view(bytes, size, buffer_.get());
    next_ += size + 1;
    room_ -= size + 1;
    return bytes;
  }

  void Assign(absl::string_view text, tstring* to) {
    text.copy(Allocate(text.size(), to), text.size());
  }

 private:
  using Buffer = tstring::owner<std::unique_ptr<char[]>>;

  static constexpr size_t kMaxBufferBytes = 16 << 10;

  tsl::core::RefCountPtr<Buffer> buffer_;
  char* next_ = nullptr;
  size_t room_ = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_STRING_ARENA_H_
