// SPDX-License-Identifier: Apache-2.0
// Rules for ops on text.

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/string_view.h"
#include "absl/strings/strip.h"
#include "tensorflow/core/kernels/vectorized/common/string_arena.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/loops.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rule.h"
#include "tensorflow/core/kernels/vectorized/engine/program/rules/rules.h"

namespace tensorflow {
namespace vectorized {
namespace rules {
namespace {

// Whether a regular expression is one class of characters, such as `[^a-z]` or
// `\s`, perhaps with a `+`. It may say no where it is in doubt.
bool IsOneClass(absl::string_view pattern) {
  if (pattern.size() > 2) absl::ConsumeSuffix(&pattern, "+");
  if (pattern.size() == 2 && pattern[0] == '\\') {
    return absl::ascii_ispunct(pattern[1]) ||
           absl::StrContains("dDsSwW", pattern[1]);
  }
  // A range may end in a bracket.
  if (!absl::ConsumePrefix(&pattern, "[") || absl::StrContains(pattern, "-["))
    return false;
  absl::ConsumePrefix(&pattern, "^");
  while (!pattern.empty() && pattern[0] != ']') {
    // `[:alpha:]` has a bracket of its own.
    const size_t named =
        absl::StartsWith(pattern, "[:") ? pattern.find(":]", 2) : pattern.npos;
    if (named != pattern.npos &&
        !absl::c_all_of(pattern.substr(2, named - 2), absl::ascii_islower))
      return false;
    pattern.remove_prefix(std::min(pattern.size(), named != pattern.npos
                                                       ? named + 2
                                                   : pattern[0] == '\\' ? 2
                                                                        : 1));
  }
  return pattern == "]";
}

// What to replace in ASCII text.
struct CharacterClass {
  std::string pattern;
  std::string rewrite;
  bool usable = false;
  bool runs = false;  // Whether one rewrite replaces several characters.
  std::array<bool, 256> has = {};
};

// Stock's kernel tells which characters match.
std::shared_ptr<const CharacterClass> FindClass(RuleCall& call,
                                                absl::string_view pattern,
                                                absl::string_view rewrite) {
  constexpr int kAscii = 128, kProbe = 3;
  const auto known = std::static_pointer_cast<const CharacterClass>(
      call.step().rule_memo.Get());
  if (known != nullptr && known->pattern == pattern &&
      known->rewrite == rewrite)
    return known;
  auto found = std::make_shared<CharacterClass>(
      CharacterClass{std::string(pattern), std::string(rewrite)});
  if (call.attr("replace_global").b() && IsOneClass(pattern) &&
      rewrite.size() < kProbe && !absl::StrContains(rewrite, '\\')) {
    std::vector<Tensor> inputs = {Tensor(DT_STRING, {kAscii})}, outputs;
    for (int c = 0; c < kAscii; ++c)
      inputs[0].flat<tstring>()(c) = tstring(kProbe, c);
    for (int i = 1; i < call.num_inputs(); ++i)
      inputs.push_back(call.column(i).values());
    found->usable = call.Call(absl::MakeSpan(inputs), &outputs);
    found->runs = pattern.size() > 2 && pattern.back() == '+';
    for (int c = 0; found->usable && c < kAscii; ++c) {
      found->has[c] = StringsOf(outputs[0])[c] != tstring(kProbe, c);
    }
  }
  call.step().rule_memo.Set(found);
  return found;
}

bool IsAscii(absl::string_view text) {
  char bits = 0;
  for (const char c : text) bits |= c;
  return (bits & 0x80) == 0;
}

// Returns the end of what it wrote, and may write two bytes more.
char* ReplaceClass(const CharacterClass& what, absl::string_view text,
                   char* out) {
  const size_t size = what.rewrite.size();
  const char first = what.rewrite.c_str()[0],
             second = size > 1 ? what.rewrite[1] : 0;
  bool in_run = false;
  for (const char c : text) {
    const bool matches = what.has[static_cast<uint8_t>(c)];
    out[0] = matches ? first : c;
    out[1] = second;
    out += !matches ? 1 : in_run ? 0 : size;
    in_run = matches & what.runs;
  }
  return out;
}

// How `StringSplit` and `StringSplitV2` cut a string.
class Splitter {
 public:
  Splitter(const RuleCall& call, absl::string_view separator)
      : separator_(separator),
        old_(call.op() == "StringSplit"),
        skip_empty_(old_ && call.attr("skip_empty").b()),
        most_(old_ ? -1 : static_cast<int>(call.attr("maxsplit").i())) {}

  void Split(absl::string_view text,
             std::vector<absl::string_view>* tokens) const {
    if (old_ && (text.empty() || separator_.empty())) {
      for (const char& c : text) tokens->emplace_back(&c, 1);
    } else if (separator_.empty() && most_ != 0) {
      AtSpaces(text, tokens);
    } else {
      for (int cuts = 0;; ++cuts) {
        const size_t end = cuts == most_            ? text.npos
                           : separator_.size() == 1 ? text.find(separator_[0])
                           : old_ ? text.find_first_of(separator_)
                                  : text.find(separator_);
        if (!skip_empty_ || (end > 0 && !text.empty()))
          tokens->push_back(text.substr(0, end));
        if (end == text.npos) break;
        text.remove_prefix(end + (old_ ? 1 : separator_.size()));
      }
    }
  }

 private:
  void AtSpaces(absl::string_view text,
                std::vector<absl::string_view>* tokens) const {
    const char* const end = text.data() + text.size();
    const char* next = std::find_if_not(text.data(), end, absl::ascii_isspace);
    for (int cuts = 0; next < end;) {
      const char* stop = next;
      while (stop < end && !absl::ascii_isspace(*stop)) ++stop;
      tokens->emplace_back(next, stop - next);
      for (next = stop; next < end && absl::ascii_isspace(*next);) ++next;
      if (++cuts == most_) return void(tokens->emplace_back(next, end - next));
    }
  }

  const absl::string_view separator_;
  const bool old_;
  const bool skip_empty_;
  const int most_;
};

// Joins the splits of all rows, and says how many segments each has.
std::optional<Tensor> JoinSplits(const RuleCall& call, const RowReader& values,
                                 bool may_be_empty, Packing* segments) {
  const RowReader splits(call.column(1));
  if (!splits.HasIntegers(1) || splits.dtype() != DT_INT64 ||
      values.rank() != 1)
    return std::nullopt;
  std::vector<int64_t> all = {0};
  for (int64_t row = 0; row < call.rows(); ++row) {
    const absl::Span<const int64_t> own(splits.data<int64_t>(row),
                                        splits.size(row));
    if (own.empty() || own.front() != 0 || own.back() != values.size(row) ||
        !absl::c_is_sorted(own) || (own.back() == 0 && !may_be_empty)) {
      return std::nullopt;
    }
    const int64_t start = all.back();
    for (const int64_t split : own.subspan(1)) all.push_back(start + split);
    segments->Add({splits.size(row) - 1});
  }
  Tensor joined(RowAllocator(), DT_INT64, {static_cast<int64_t>(all.size())});
  if (!joined.IsInitialized()) return std::nullopt;
  absl::c_copy(all, static_cast<int64_t*>(joined.data()));
  return joined;
}

}  // namespace

bool ChangeCase(RuleCall& call) {
  if (!call.attr("encoding").s().empty()) return AnyRank(call);
  const Tensor* input = call.Get(0);
  const std::optional<char*> out =
      input ? call.Allocate(DT_STRING, call.shape(0)) : std::nullopt;
  if (!out) return false;
  auto* next = reinterpret_cast<tstring*>(*out);
  const char first = call.op() == "StringLower" ? 'A' : 'a';
  StringArena arena;
  for (const tstring& text : StringsOf(*input)) {
    FlipCase(RuleIsa(), first, text.data(), text.size(),
             arena.Allocate(text.size(), next++));
  }
  return true;
}

bool Replace(RuleCall& call) {
  const auto argument = [&](int input, const char* name) -> absl::string_view {
    if (call.num_inputs() == 1) return call.attr(name).s();
    return StringsOf(call.column(input).values())[0];
  };
  const absl::string_view rewrite = argument(2, "rewrite");
  if (!call.Fits((1.0 + rewrite.size()) * call.column(0).Bytes())) return false;
  const auto what = FindClass(call, argument(1, "pattern"), rewrite);
  if (!what->usable) return AnyRank(call);
  std::vector<Tensor> inputs, outputs;
  const std::optional<char*> out = call.GetAll(&inputs)
                                       ? call.Allocate(DT_STRING, call.shape(0))
                                       : std::nullopt;
  if (!out) return false;
  auto* const results = reinterpret_cast<tstring*>(*out);
  const absl::Span<const tstring> texts = StringsOf(inputs[0]);
  std::vector<int64_t> others;
  std::string scratch;
  StringArena arena;
  for (size_t i = 0; i < texts.size(); ++i) {
    if (!IsAscii(texts[i])) {
      others.push_back(i);
      continue;
    }
    scratch.resize(std::max(scratch.size(), 2 * texts[i].size() + 2));
    const size_t size =
        ReplaceClass(*what, texts[i], scratch.data()) - scratch.data();
    arena.Assign({scratch.data(), size}, &results[i]);
  }
  if (others.empty()) return true;
  absl::StatusOr<Tensor> picked = GatherRows(
      RowAllocator(), Reshaped(inputs[0], {inputs[0].NumElements()}), others);
  if (!picked.ok()) return false;
  inputs[0] = *std::move(picked);
  if (!call.Call(absl::MakeSpan(inputs), &outputs)) return false;
  for (size_t i = 0; i < others.size(); ++i)
    results[others[i]] = StringsOf(outputs[0])[i];
  return true;
}

bool SplitStrings(RuleCall& call) {
  const RowReader texts(call.column(0));
  if (!texts.ok() || !call.shared(1)) return false;
  const Splitter splitter(call, StringsOf(call.column(1).values())[0]);
  auto lengths = std::make_shared<Packing>(1, call.rows()),
       pairs = std::make_shared<Packing>(2, call.rows());
  std::vector<absl::string_view> tokens;
  std::vector<int64_t> counts;  // For each string.
  for (int64_t row = 0; row < call.rows(); ++row) {
    if (!call.Fits(tokens.size() * sizeof(tstring) / 2)) return false;
    for (int64_t i = 0; i < texts.size(row); ++i) {
      const int64_t before = tokens.size();
      splitter.Split(texts.data<tstring>(row)[i], &tokens);
      counts.push_back(tokens.size() - before);
    }
    const int64_t count = tokens.size() - lengths->total();
    lengths->Add({count});
    pairs->Add({count, 2});
  }
  std::optional<char*> indices, values, shapes;
  if (!(indices = call.Allocate(DT_INT64, pairs)) ||
      !(values = call.Allocate(DT_STRING, lengths)) ||
      !(shapes = call.Allocate(DT_INT64, TensorShape({2})))) {
    return false;
  }
  auto* index = reinterpret_cast<int64_t*>(*indices);
  auto* shape = reinterpret_cast<int64_t*>(*shapes);
  const int64_t* count = counts.data();
  for (int64_t row = 0; row < call.rows(); ++row) {
    int64_t most = 0;
    for (int64_t i = 0; i < texts.size(row); ++i, ++count) {
      most = std::max(most, *count);
      for (int64_t j = 0; j < *count; ++j) {
        *index++ = i;
        *index++ = j;
      }
    }
    *shape++ = texts.size(row);
    *shape++ = most;
  }
  auto* value = reinterpret_cast<tstring*>(*values);
  StringArena arena;
  for (const absl::string_view token : tokens) arena.Assign(token, value++);
  return true;
}

// Within one call, stock keeps a byte order or a shift from string to string.
bool DecodesWithState(const NodeProperties& node) {
  const std::string& encoding = node.node_def.attr().at("input_encoding").s();
  return !absl::EqualsIgnoreCase(encoding, "UTF-8") &&
         !absl::EqualsIgnoreCase(encoding, "UTF8");
}

bool OnSegments(RuleCall& call) {
  const bool ngrams = call.op() == "StringNGrams",
             encodes = call.op() == "UnicodeEncode";
  // A character becomes at most an offset and a code, and a word a few n-grams.
  int64_t growth = 12;
  if (ngrams) {
    const int64_t pad = call.attr("separator").s().size() +
                        call.attr("left_pad").s().size() +
                        call.attr("right_pad").s().size();
    growth = 1 + std::abs(call.attr("pad_width").i());
    for (const int64_t width : call.attr("ngram_widths").list().i())
      growth += width * (1 + pad / sizeof(tstring));
  }
  if (call.shared(0) || !call.Fits(1.0 * growth * call.column(0).Bytes()))
    return false;
  const std::optional<Tensor> flat = call.Flat(0);
  if (!flat) return false;
  const RowReader values(call.column(0));
  std::vector<Tensor> inputs = {*flat}, outputs;
  auto segments = std::make_shared<Packing>(1, call.rows());
  if (call.num_inputs() > 1) {
    // Without any words, stock pads no n-grams.
    const std::optional<Tensor> splits =
        JoinSplits(call, values, !ngrams || call.attr("pad_width").i() == 0,
                   segments.get());
    if (!splits) return false;
    inputs.push_back(*splits);
  }
  for (int64_t row = 0; call.num_inputs() == 1 && row < call.rows(); ++row)
    segments->Add({values.size(row)});
  if (!call.Call(absl::MakeSpan(inputs), &outputs)) return false;
  if (encodes) {
    call.Return(Column::Packed(outputs[0], segments));
    return true;
  }

  const Tensor& splits = outputs[ngrams];
  if (splits.dtype() != DT_INT64) return false;
  const auto* all = static_cast<const int64_t*>(splits.data());
  auto lengths = std::make_shared<Packing>(1, call.rows()),
       bounds = std::make_shared<Packing>(1, call.rows());
  for (int64_t row = 0; row < call.rows(); ++row) {
    lengths->Add({all[segments->start(row + 1)] - all[segments->start(row)]});
    bounds->Add({segments->size(row) + 1});
  }
  for (const Tensor& output : outputs) {
    if (&output != &splits) {
      call.Return(Column::Packed(output, lengths));
      continue;
    }
    const std::optional<char*> out = call.Allocate(DT_INT64, bounds);
    if (!out) return false;
    auto* next = reinterpret_cast<int64_t*>(*out);
    for (int64_t row = 0; row < call.rows(); ++row) {
      const int64_t* own = all + segments->start(row);
      for (int64_t i = 0; i < bounds->size(row); ++i) *next++ = own[i] - own[0];
    }
  }
  return true;
}

}  // namespace rules

}  // namespace vectorized
}  // namespace tensorflow
