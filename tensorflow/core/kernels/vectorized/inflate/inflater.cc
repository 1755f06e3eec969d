// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/inflate/inflater.h"

#include <memory>
#include <string>
#include <string_view>

// zlib-ng has zlib's interface with a prefix. A build without it uses zlib.
#if defined(TF_VECTORIZED_ZLIB_NG)
#include <zlib-ng.h>
#define TF_ZLIB(name) zng_##name
using ZlibStream = zng_stream;
#else
#include <zlib.h>
#define TF_ZLIB(name) name
using ZlibStream = z_stream;
#endif

namespace tensorflow {
namespace vectorized {

struct Inflater::Stream : ZlibStream {
  int code;  // What the last call returned.
};

Inflater::Inflater(Format format) : stream_(std::make_unique<Stream>()) {
  const int window_bits = format == Format::kGzip ? MAX_WBITS + 16 : MAX_WBITS;
  // If this fails, so does each later call.
  stream_->code = TF_ZLIB(inflateInit2)(stream_.get(), window_bits);
}

Inflater::~Inflater() { TF_ZLIB(inflateEnd)(stream_.get()); }

void Inflater::Reset() { stream_->code = TF_ZLIB(inflateReset)(stream_.get()); }

size_t Inflater::Inflate(std::string_view* input, char* out, size_t room) {
  stream_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input->data()));
  stream_->avail_in = input->size();
  stream_->next_out = reinterpret_cast<Bytef*>(out);
  stream_->avail_out = room;
  stream_->code = TF_ZLIB(inflate)(stream_.get(), Z_NO_FLUSH);
  input->remove_prefix(input->size() - stream_->avail_in);
  return room - stream_->avail_out;
}

Inflater::State Inflater::state() const {
  switch (stream_->code) {
    case Z_OK:
    case Z_BUF_ERROR:  // It had no input or no room.
      return State::kUnfinished;
    case Z_STREAM_END:
      return State::kEnded;
    default:
      return State::kFailed;
  }
}

std::string Inflater::Error() const {
  std::string text =
      "inflate() failed with error " + std::to_string(stream_->code);
  if (stream_->msg != nullptr) text.append(": ").append(stream_->msg);
  return text;
}

uint32_t Crc32(std::string_view bytes) {
  return TF_ZLIB(crc32)(0, reinterpret_cast<const Bytef*>(bytes.data()),
                        bytes.size());
}

}  // namespace vectorized
}  // namespace tensorflow
