// SPDX-License-Identifier: Apache-2.0
// A faster ZlibInputStream, which gives the same bytes and errors at each call.

#ifndef TENSORFLOW_CORE_KERNELS_VECTORIZED_INFLATE_INFLATING_STREAM_H_
#define TENSORFLOW_CORE_KERNELS_VECTORIZED_INFLATE_INFLATING_STREAM_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "tensorflow/core/kernels/vectorized/inflate/inflater.h"
#include "tensorflow/core/lib/io/inputstream_interface.h"
#include "tensorflow/core/lib/io/zlib_compression_options.h"
#include "tensorflow/core/platform/tstring.h"

namespace tensorflow {
namespace vectorized {

// Stock inflates in steps. A step ends with its output buffer, its input buffer
// or a gzip member, and one that finds damage gives the error before any of its
// bytes. This class takes the same steps, but writes as much of each as was
// asked for straight into the caller's memory.
//
// As on stock, a stream that is cut short just ends. What follows a zlib stream
// is ignored, and what follows a gzip member is read as another.
class InflatingStream final : public io::InputStreamInterface {
 public:
  // `options` are DEFAULT() or GZIP(), with any sizes of buffers above zero.
  InflatingStream(std::unique_ptr<io::InputStreamInterface> source,
                  const io::ZlibCompressionOptions& options);

  // Reads `size` bytes, or fewer with an error. That is OutOfRange at the end.
  absl::Status Read(char* out, size_t size, size_t* count);

  using io::InputStreamInterface::ReadNBytes;
  absl::Status ReadNBytes(int64_t size, tstring* result) override;
  int64_t Tell() const override { return position_; }
  absl::Status Reset() override;

 private:
  absl::Status Step(char* out, size_t size, size_t* count);
  absl::Status ReadInput();
  char* StepBuffer();

  const std::unique_ptr<io::InputStreamInterface> source_;
  const Inflater::Format format_;
  const int input_bytes_;  // An int, as stock's is.
  const size_t step_bytes_;
  Inflater inflater_;
  tstring input_buffer_;
  std::string_view input_;  // The end of that, which is not inflated yet.
  std::unique_ptr<char[]> step_buffer_;
  std::string_view unread_;  // The part of that which the caller has not had.
  int64_t position_ = 0;
};

}  // namespace vectorized
}  // namespace tensorflow

#endif  // TENSORFLOW_CORE_KERNELS_VECTORIZED_INFLATE_INFLATING_STREAM_H_
