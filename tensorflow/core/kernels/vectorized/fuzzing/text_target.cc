// SPDX-License-Identifier: Apache-2.0
// The readers of lines and of CSV against stock's stream and kernels.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tensorflow/core/common_runtime/device_factory.h"
#include "tensorflow/core/common_runtime/device_mgr.h"
#include "tensorflow/core/common_runtime/process_function_library_runtime.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/framework/node_def_builder.h"
#include "tensorflow/core/kernels/vectorized/fuzzing/same_tensor.h"
#include "tensorflow/core/kernels/vectorized/fuzzing/target.h"
#include "tensorflow/core/kernels/vectorized/text/csv.h"
#include "tensorflow/core/kernels/vectorized/text/text_stream.h"
#include "tensorflow/core/lib/io/buffered_inputstream.h"
#include "tensorflow/core/lib/io/random_inputstream.h"
#include "tensorflow/core/public/session_options.h"
#include "tensorflow/core/public/version.h"

namespace tensorflow {
namespace vectorized {
namespace {

constexpr char kPath[] = "ram://text";

// An input is two bytes, for these and for the size of a chunk, and then the
// file.
enum Flags {
  kNoQuotes = 1,
  kHeader = 2,
  kSelects = 4,
  kExcludes = 8,
  kSemicolons = 16,
  kNoDefault = 32
};

CsvFormat FormatOf(uint8_t flags) {
  CsvFormat format{flags & kSemicolons ? ';' : ',',
                   !(flags & kNoQuotes),
                   "NA",
                   {},
                   {},
                   {Tensor(tstring("none")), Tensor(1.5f), Tensor(int32_t{7}),
                    Tensor(0.25), Tensor(int64_t{-1})}};
  if (flags & kNoDefault) format.defaults[2] = Tensor(DT_INT32, {0});
  if (flags & (kSelects | kExcludes)) {
    format.defaults.erase(format.defaults.begin() + 1);
    format.defaults.resize(flags & kSelects ? 3 : 4);
    if (flags & kSelects) {
      format.selected = {0, 2, 3};
    } else {
      format.excluded = {1};
    }
  }
  return format;
}

Tensor VectorOf(const std::vector<int64_t>& values) {
  Tensor tensor(DT_INT64, {static_cast<int64_t>(values.size())});
  std::copy(values.begin(), values.end(), static_cast<int64_t*>(tensor.data()));
  return tensor;
}

// What a kernel and a dataset's iterator need around them.
struct Host {
  StaticDeviceMgr devices{DeviceFactory::NewDevice("CPU", SessionOptions(),
                                                   "/job:a/replica:0/task:0")};
  FunctionLibraryDefinition library{OpRegistry::Global()};
  ProcessFunctionLibraryRuntime runtime{&devices, Env::Default(),
                                        nullptr,  TF_GRAPH_DEF_VERSION,
                                        &library, OptimizerOptions()};
};

// One call of a stock kernel.
class StockCall {
 public:
  StockCall(NodeDefBuilder node, std::vector<Tensor> inputs)
      : inputs_(std::move(inputs)) {
    static Host* const host = new Host;
    Device* const device = host->devices.HostCPU();
    NodeDef def;
    absl::Status status = node.Finalize(&def);
    TF_CHECK_OK(status);
    kernel_ = CreateOpKernel(DEVICE_CPU, device, cpu_allocator(), def,
                             TF_GRAPH_DEF_VERSION, &status);
    TF_CHECK_OK(status);
    for (Tensor& input : inputs_) values_.emplace_back(&input);
    params_.device = device;
    params_.function_library = host->runtime.GetFLR(device->name());
    params_.op_kernel = kernel_.get();
    params_.inputs = values_;
    params_.output_attr_array = attributes_;
    params_.runner = &runner_;
    context_ = std::make_unique<OpKernelContext>(&params_);
    kernel_->Compute(context_.get());
  }

  OpKernelContext& context() { return *context_; }

 private:
  std::vector<Tensor> inputs_;
  std::vector<TensorValue> values_;
  AllocatorAttributes attributes_[8];
  std::function<void(std::function<void()>)> runner_ =
      [](std::function<void()> work) { work(); };
  std::unique_ptr<OpKernel> kernel_;
  OpKernelContext::Params params_;
  std::unique_ptr<OpKernelContext> context_;
};

std::vector<NodeDefBuilder::NodeOut> DefaultsOf(const CsvFormat& format) {
  std::vector<NodeDefBuilder::NodeOut> nodes;
  for (const Tensor& value : format.defaults)
    nodes.emplace_back("x", 0, value.dtype());
  return nodes;
}

std::unique_ptr<io::InputStreamInterface> OpenText() {
  std::unique_ptr<RandomAccessFile> file;
  TF_CHECK_OK(Env::Default()->NewRandomAccessFile(kPath, &file));
  return std::make_unique<io::RandomAccessInputStream>(file.release(),
                                                       /*owns_file=*/true);
}

void CheckLines(int64_t chunk_bytes) {
  TextStream ours(OpenText(), chunk_bytes);
  io::BufferedInputStream stock(OpenText().release(), chunk_bytes,
                                /*owns_input_stream=*/true);
  StringArena arena;
  for (tstring got, expected;;) {
    const absl::Status status = ours.ReadLine(&arena, &got);
    Expect(status.code() == stock.ReadLine(&expected).code(),
           "the end of the lines");
    if (!status.ok()) return;
    Expect(got == expected, "a line");
  }
}

void CheckDecoding(const CsvFormat& format, std::string_view record) {
  CsvParser parser(format);
  std::vector<Tensor> got, inputs = {Tensor(tstring(record))};
  TF_CHECK_OK(parser.Allocate(1, &got));
  if (!format.excluded.empty() || !parser.Decode(record, 0)) return;
  inputs.insert(inputs.end(), format.defaults.begin(), format.defaults.end());
  StockCall stock(NodeDefBuilder("decode", "DecodeCSV")
                      .Input("x", 0, DT_STRING)
                      .Input(DefaultsOf(format))
                      .Attr("field_delim", std::string(1, format.delimiter))
                      .Attr("use_quote_delim", format.has_quotes)
                      .Attr("na_value", format.missing)
                      .Attr("select_cols", format.selected),
                  std::move(inputs));
  Expect(stock.context().status().ok(), "whether a record is valid");
  for (size_t i = 0; i < got.size(); ++i) {
    Expect(SameTensor(got[i].SubSlice(0), *stock.context().mutable_output(i)),
           "a decoded field");
  }
}

// Returns whether no record has an error.
bool CheckReading(const CsvFormat& format, bool header, int64_t chunk_bytes) {
  std::vector<Tensor> inputs = {Tensor(tstring(kPath)),
                                Tensor(tstring()),
                                Tensor(chunk_bytes),
                                Tensor(header),
                                Tensor(tstring(1, format.delimiter)),
                                Tensor(format.has_quotes),
                                Tensor(tstring(format.missing)),
                                VectorOf(format.selected)};
  NodeDefBuilder node("read", "CSVDatasetV2");
  for (const Tensor& input : inputs) node.Input("x", 0, input.dtype());
  node.Input(DefaultsOf(format))
      .Input("x", 0, DT_INT64)
      .Attr("output_shapes", std::vector<TensorShape>(format.defaults.size()));
  inputs.insert(inputs.end(), format.defaults.begin(), format.defaults.end());
  inputs.push_back(VectorOf(format.excluded));
  StockCall stock(node, std::move(inputs));
  TF_CHECK_OK(stock.context().status());
  data::DatasetBase* dataset;
  TF_CHECK_OK(data::GetDatasetFromVariantTensor(
      *stock.context().mutable_output(0), &dataset));
  data::IteratorContext context(&stock.context());
  std::unique_ptr<data::IteratorBase> iterator;
  TF_CHECK_OK(dataset->MakeIterator(&context, nullptr, "Iterator", &iterator));

  TextStream stream(OpenText(), chunk_bytes);
  CsvParser parser(format);
  std::vector<Tensor> got, expected;
  TF_CHECK_OK(parser.Allocate(1, &got));
  bool end = false, valid = !header || parser.Read(&stream, -1).ok();
  if (!valid)
    Expect(!iterator->GetNext(&context, &expected, &end).ok(), "the header");
  while (true) {
    const absl::Status status = parser.Read(&stream, 0),
                       expected_status =
                           iterator->GetNext(&context, &expected, &end);
    Expect(absl::IsOutOfRange(status) == (expected_status.ok() && end),
           "the end of the records");
    if (absl::IsOutOfRange(status)) return valid;
    Expect(status.code() == expected_status.code() &&
               status.message() == expected_status.message(),
           "an error");
    valid &= status.ok();
    for (size_t i = 0; status.ok() && i < got.size(); ++i)
      Expect(SameTensor(got[i].SubSlice(0), expected[i]), "a field");
  }
}

std::string RandomNumber(Random& random, int digits, bool fraction) {
  if (random() % 8 == 0) return "NA";
  std::string text = random() % 4 == 0 ? "-" : "";
  const int count = 1 + random() % digits,
            point = fraction ? 1 + random() % count : 0;
  for (int i = 1; i <= count; ++i)
    absl::StrAppend(&text, random() % 10, i == point ? "." : "");
  return fraction && random() % 8 == 0 ? text + "e-3" : text;
}

}  // namespace

std::string MakeSeed(Random& random) {
  std::string input = RandomBytes(random, 2);
  const CsvFormat format = FormatOf(input[0]);
  const std::string d(1, format.delimiter);
  const std::string words[] = {
      "",
      "word",
      " a longer one than a string holds ",
      "\xef\xbb\xbf",
      "\"a\"\"b\"",
      format.has_quotes ? "\"x" + d + "\r\ny\"" : "x\"y"};
  for (int n = random() % 4; n >= 0; --n) {
    absl::StrAppend(
        &input, words[random() % 6], d, RandomNumber(random, 11, true), d,
        static_cast<int32_t>(random()) >> random() % 32, d,
        RandomNumber(random, 20, true), d, RandomNumber(random, 18, false),
        n == 0 && random() % 2 ? ""
        : random() % 2         ? "\r\n"
                               : "\n");
  }
  return input;
}

bool Check(std::string_view input) {
  if (input.size() < 2) return false;
  const CsvFormat format = FormatOf(input[0]);
  const int64_t chunk_bytes = 1 + static_cast<uint8_t>(input[1]);
  const std::string_view text = input.substr(2);
  Env::Default()->DeleteFile(kPath).IgnoreError();
  TF_CHECK_OK(WriteStringToFile(Env::Default(), kPath, text));
  CheckLines(chunk_bytes);
  CheckDecoding(format, text);
  CheckDecoding(format, text.substr(0, text.find_first_of("\r\n")));
  return CheckReading(format, input[0] & kHeader, chunk_bytes);
}

}  // namespace vectorized
}  // namespace tensorflow
