// SPDX-License-Identifier: Apache-2.0
// Reads records by their numbers.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEXED_READER_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEXED_READER_H_

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "tensorflow/core/kernels/vectorized/common/string_arena.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/hardware_crc32c.h"
#include "tensorflow/core/kernels/vectorized/tfrecord/indexed/indexed_file.h"
#include "tensorflow/core/platform/file_system.h"
#include "tensorflow/core/platform/tstring.h"

namespace tensorflow {
namespace vectorized {

// It keeps one file open, and is for one thread at a time.
class IndexedReader {
 public:
  // `files` must outlive it. If `reads_ahead`, a record that comes soon after
  // the one before is read together with those that follow it.
  IndexedReader(const IndexedFiles& files, bool reads_ahead);

  // Checks the record against the index and both its CRCs. A failure costs no
  // other record. A short record is kept in `arena`, if there is one.
  absl::Status Read(int64_t number, tstring* record,
                    StringArena* arena = nullptr);

  // Whether that record's file is the open one.
  bool HasOpen(int64_t number) const {
    return files_.Find(number).first == open_;
  }

 private:
  absl::Status Open(const IndexedFile* indexed);
  absl::Status ReadEntry(int64_t entry, tstring* record, StringArena* arena);
  absl::Status Fill(int64_t begin, int64_t size, int64_t wanted);

  const char* At(int64_t offset) const {
    return window_.data() + (offset - window_begin_);
  }

  const IndexedFiles& files_;
  const int64_t buffer_bytes_;
  const Crc32cFunction crc_;
  const IndexedFile* open_ = nullptr;
  std::unique_ptr<RandomAccessFile> file_;
  // Holds the file's bytes between these two offsets.
  tstring window_;
  int64_t window_begin_ = 0;
  int64_t window_end_ = 0;
  int64_t last_end_ = 0;  // Of the record that was read last.
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_TFRECORD_INDEXED_INDEXED_READER_H_
