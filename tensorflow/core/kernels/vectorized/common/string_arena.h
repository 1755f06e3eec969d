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
#include "tensorflow/core/kernels/vectorized/common/address_space.h"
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

  // If `apart`, each string gets bytes of its own, for a reader that holds it.
  explicit StringArena(bool apart = false) : apart_(apart) {}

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
    if (size <= TF_TString_SmallCapacity && to->type() == tstring::SMALL) {
      Small(to).size = size << 2 | TF_TSTR_SMALL;
      Small(to).str[size] = '\0';
      return Small(to).str;
    }
    if (size <= TF_TString_SmallCapacity || size > kMaxStringBytes || apart_) {
      to->resize_uninitialized(size);
      PreferHugePages(to->mdata(), size);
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

  // The same, if `readable` bytes may be read from the start of `text` on.
  void Assign(absl::string_view text, size_t readable, tstring* to) {
    if (text.size() > TF_TString_SmallCapacity ||
        readable < TF_TString_SmallCapacity || to->type() != tstring::SMALL) {
      return Assign(text, to);
    }
    // To copy a fixed size takes no branch.
    std::memcpy(Small(to).str, text.data(), TF_TString_SmallCapacity);
    Small(to).size = text.size() << 2 | TF_TSTR_SMALL;
    Small(to).str[text.size()] = '\0';
  }

  // Copies a string that lies within its `tstring`, faster than `=` does.
  // Returns false for any other.
  static bool CopyShort(const tstring& from, tstring* to) {
    if (from.type() != tstring::SMALL || to->type() != tstring::SMALL)
      return false;
    Small(to) = Small(const_cast<tstring*>(&from));
    return true;
  }

 private:
  using Buffer = tstring::owner<std::unique_ptr<char[]>>;

  static constexpr size_t kMaxBufferBytes = 16 << 10;

  static TF_TString_Small& Small(tstring* text) {
    return reinterpret_cast<TF_TString*>(text)->u.smll;
  }

  const bool apart_;
  tsl::core::RefCountPtr<Buffer> buffer_;
  char* next_ = nullptr;
  size_t room_ = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_COMMON_STRING_ARENA_H_
