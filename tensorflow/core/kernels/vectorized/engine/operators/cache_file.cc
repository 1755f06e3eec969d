// SPDX-License-Identifier: Apache-2.0
// Reads the numbers of a finished `cache` from its file, in blocks.

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tensorflow/core/kernels/vectorized/common/tensor_rows.h"
#include "tensorflow/core/kernels/vectorized/engine/operators/operator.h"
#include "tensorflow/core/kernels/vectorized/engine/plan/operator_kinds.h"
#include "tensorflow/core/lib/hash/crc32c.h"
#include "tensorflow/core/lib/io/inputbuffer.h"
#include "tensorflow/core/platform/byte_order.h"
#include "tensorflow/core/protobuf/tensor_bundle.pb.h"
#include "tensorflow/core/util/tensor_bundle/naming.h"
#include "tensorflow/core/util/tensor_bundle/tensor_bundle.h"

namespace tensorflow {
namespace vectorized {
namespace {

// The file is a checkpoint with a tensor for each component of each element.
// Its index has their places, in the order of the elements.
class CacheFile final : public Operator {
 public:
  explicit CacheFile(const Scope& scope)
      : Operator(scope),
        prefix_(StringsOf(scope.argument("filename"))[0]),
        index_(Env::Default(), prefix_) {}

  absl::Status Open() override {
    // As on stock, it is the first row that fails.
    if (index_.status().ok() && index_.Valid()) Parse(&header_);
    Seek(0);
    return absl::OkStatus();
  }

  void Read(const Demand& demand, Blocks* out) override {
    absl::StatusOr<Block> block = ReadRows(demand.rows, demand.bytes);
    if (!block.ok()) {
      Seek(position_);
      // Fewer rows at a time find the one that fails.
      if (demand.rows > 1) return Read(demand.OfNextRow(demand.rows / 2), out);
      if (!MayFail(demand)) return;
      Seek(position_ + 1);
      return out->push_back(Block::Error(block.status()));
    }
    if (block->ok()) position_ += block->rows();
    out->push_back(*std::move(block));
  }

  absl::Status Save(Saved* saved) override { return SaveBefore(0, saved); }
  int64_t Rereadable(int64_t rows) override { return rows; }
  absl::Status SaveBefore(int64_t rows, Saved* saved) override {
    saved->Put("position", position_ - rows);
    return absl::OkStatus();
  }
  absl::Status Restore(const Saved& saved) override {
    ABSL_ASSIGN_OR_RETURN(const int64_t position, saved.GetCount("position"));
    Seek(position);
    return absl::OkStatus();
  }

 private:
  struct Place {
    int shard;
    int64_t offset;
    int64_t bytes;
    uint32_t checksum;
  };
  struct Shard {
    std::unique_ptr<RandomAccessFile> file;
    std::optional<io::InputBuffer> buffer;
  };

  void Seek(int64_t position) {
    position_ = position;
    if (index_.status().ok()) index_.Seek(absl::StrFormat("%7d_", position));
  }

  bool Parse(protobuf::MessageLite* message) const {
    return message->ParseFromString(index_.value());
  }

  absl::Status Damaged(absl::string_view what) const {
    return absl::DataLossError(absl::StrCat(
        "Element ", position_, " of the cache ", prefix_, " ", what));
  }

  // Adds the shape and the place of the next tensor.
  absl::Status ReadEntry(DataType dtype, Packing* shapes,
                         std::vector<Place>* places) {
    if (!Parse(&entry_)) return Damaged("has a damaged entry in its index.");
    dims_.clear();
    for (const auto& dim : entry_.shape().dim()) dims_.push_back(dim.size());
    if (entry_.dtype() != dtype ||
        static_cast<int>(dims_.size()) != shapes->rank()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "Expected element ", position_, " of the cache ", prefix_,
          " to have ", DataTypeString(dtype), " of rank ", shapes->rank(),
          ", got ", DataTypeString(entry_.dtype()), " of rank ", dims_.size(),
          ". Another pipeline may have written it."));
    }
    shapes->Add(dims_);
    if (!shapes->valid() || entry_.offset() < 0 ||
        entry_.size() !=
            shapes->size(shapes->rows() - 1) * DataTypeSize(dtype)) {
      return Damaged("has a size that does not fit its shape.");
    }
    places->push_back(
        {entry_.shard_id(), entry_.offset(), entry_.size(), entry_.crc32c()});
    return absl::OkStatus();
  }

  absl::Status ReadValues(const Place& place, char* to) {
    constexpr size_t kBufferBytes = 1 << 20;
    if (place.shard != shard_number_) {
      shard_.buffer.reset();
      shard_number_ = -1;
      ABSL_RETURN_IF_ERROR(Env::Default()->NewRandomAccessFile(
          DataFilename(prefix_, place.shard, header_.num_shards()),
          &shard_.file));
      shard_.buffer.emplace(shard_.file.get(), kBufferBytes);
      shard_number_ = place.shard;
    }
    size_t read;
    ABSL_RETURN_IF_ERROR(shard_.buffer->Seek(place.offset));
    const absl::Status status =
        shard_.buffer->ReadNBytes(place.bytes, to, &read);
    if (absl::IsOutOfRange(status)) return Damaged("is cut short.");
    ABSL_RETURN_IF_ERROR(status);
    return crc32c::Unmask(place.checksum) == crc32c::Value(to, place.bytes)
               ? absl::OkStatus()
               : Damaged("does not match its checksum.");
  }

  absl::StatusOr<Block> ReadRows(int64_t most, int64_t bytes) {
    ABSL_RETURN_IF_ERROR(index_.status());
    if ((header_.endianness() == BundleHeaderProto::LITTLE) !=
        port::kLittleEndian)
      return Damaged("was written with another byte order.");
    const DataTypeVector& types = node().types;
    std::vector<std::shared_ptr<Packing>> shapes;
    for (const auto& shape : scope().attr("output_shapes").list().shape())
      shapes.push_back(std::make_shared<Packing>(shape.dim_size(), 0));
    std::vector<Place> places;
    int64_t rows = 0;
    for (; rows < most && (rows == 0 || bytes > 0) && index_.Valid(); ++rows) {
      for (size_t c = 0; c < types.size(); ++c, index_.Next()) {
        if (!index_.Valid()) return Damaged("lacks a component.");
        ABSL_RETURN_IF_ERROR(ReadEntry(types[c], shapes[c].get(), &places));
        bytes -= places.back().bytes + sizeof(Place);
      }
    }
    if (rows == 0) return Block::End();
    Block block({}, Origins({source_, position_}));
    std::vector<char*> next;
    for (size_t c = 0; c < types.size(); ++c) {
      ABSL_ASSIGN_OR_RETURN(
          const Tensor values,
          AllocateRows(RowAllocator(), types[c], shapes[c]->total(), {}));
      next.push_back(static_cast<char*>(values.data()));
      block.columns().push_back(Column::Packed(values, shapes[c]));
    }
    for (size_t i = 0, c = 0; i < places.size();
         ++i, c = c + 1 < next.size() ? c + 1 : 0) {
      ABSL_RETURN_IF_ERROR(ReadValues(places[i], next[c]));
      next[c] += places[i].bytes;
    }
    return block;
  }

  const std::string prefix_;
  const SourcePtr source_ = Source::Make(Source::Kind::kCache, prefix_);
  BundleReader index_;
  BundleHeaderProto header_;
  BundleEntryProto entry_;
  std::vector<int64_t> dims_;
  int64_t position_ = 0;
  Shard shard_;
  int shard_number_ = -1;
};

}  // namespace

const OperatorKind kCacheFileOperator = {"CacheFile", Make<CacheFile>};

}  // namespace vectorized
}  // namespace tensorflow
