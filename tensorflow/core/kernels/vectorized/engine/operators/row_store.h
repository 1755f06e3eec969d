// SPDX-License-Identifier: Apache-2.0
// Rows that are held apart from their blocks, in numbered places.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_ROW_STORE_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_ROW_STORE_H_

#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensorflow/core/kernels/vectorized/common/block.h"
#include "tensorflow/core/kernels/vectorized/common/string_arena.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/origin_store.h"

namespace tensorflow {
namespace vectorized {

// Small rows of one shape are copied side by side, so that none keeps its block
// alive. Other rows stay tensors of their own.
class RowStore {
 public:
  explicit RowStore(int components) : components_(components) {}

  // Names the block that the next rows come from. `lasts` says whether a view
  // of one of its tensors would keep nothing more alive.
  void PutFrom(Block* block, absl::FunctionRef<bool(const Tensor&)> lasts);

  // From now on, strings that cost little to copy are not moved in, so that
  // they lie in the heap of the thread that calls `Put`.
  void CopyShortStrings() { copies_strings_ = true; }

  int64_t NewPlace() {
    if (vacant_.empty()) return size_++;
    const int64_t place = vacant_.back();
    vacant_.pop_back();
    return place;
  }

  // Fills new places with the first rows of that block, which must not be read
  // again. After an error the store is of no use.
  absl::Status Put(absl::Span<const int64_t> places);

  // The rows in `places`. Those are vacant again unless they are to be kept.
  Block Get(absl::Span<const int64_t> places, bool keep = false);

  // Of the rows that were put in last.
  int64_t row_bytes() const { return row_bytes_; }
  // How many of those are allocated and freed with each row.
  int64_t heap_row_bytes() const { return heap_row_bytes_; }

 private:
  class Component {
   public:
    // Returns the bytes of a row that it has a place for.
    int64_t PutFrom(Column* column, bool lasts, bool copies);
    // `size` is the number of all places.
    absl::Status Put(absl::Span<const int64_t> places, int64_t size);
    absl::StatusOr<Column> Get(absl::Span<const int64_t> places, bool keep);

   private:
    char* At(size_t place) const;
    template <typename Bytes>
    void Copy(char* from, char* to, Bytes bytes, bool keep,
              StringArena* arena) const {
      dtype_ == DT_STRING ? CopyStrings(from, to, keep, arena)
                          : void(std::memcpy(to, from, bytes));
    }
    void CopyStrings(char* from, char* to, bool keep, StringArena* arena) const;

    // The rows that are copied.
    DataType dtype_ = DT_INVALID;
    TensorShape shape_;
    int64_t bytes_ = 0;
    std::vector<Tensor> chunks_;
    std::vector<char*> chunk_data_;
    // The others, by place.
    std::vector<std::optional<Tensor>> loose_;

    Column* source_ = nullptr;
    char* source_data_ = nullptr;  // Null if its rows are not copied.
    bool copies_source_ = false;
    bool source_lasts_ = false;
  };

  std::vector<Component> components_;
  const Block* source_ = nullptr;
  OriginStore origins_;
  std::vector<int64_t> vacant_;
  int64_t size_ = 0;
  int64_t row_bytes_ = 1;
  int64_t heap_row_bytes_ = 0;
  bool copies_strings_ = false;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_ENGINE_OPERATORS_ROW_STORE_H_
