// SPDX-License-Identifier: Apache-2.0

#include "tensorflow/core/kernels/vectorized/engine/program/deferred/tile_ops.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

namespace tensorflow {
namespace vectorized {
namespace deferred {
namespace {

// A bool is read as a byte, since `decode_raw` can make one of any.
enum class Flag : uint8_t {};
struct Bfloat16 {
  uint16_t bits;
};

template <typename T>
constexpr bool kIsFloat = std::is_floating_point_v<T>;
template <typename T>
constexpr bool kIsInteger = std::is_integral_v<T>;

// An integer as wide as T, since a loop of one width makes the best vectors.
template <typename T>
using Word = std::conditional_t<
    sizeof(T) == 1, int8_t,
    std::conditional_t<sizeof(T) == 2, int16_t,
                       std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>>;

template <typename T>
Word<T> BitsOf(T value) {
  Word<T> bits;
  std::memcpy(&bits, &value, sizeof(bits));
  return bits;
}

// By its bits, since the processor is told to read denormals as zeros.
template <typename T>
bool IsNanOrDenormal(T value) {
  using Limits = std::numeric_limits<T>;
  const Word<T> size = BitsOf(value) & std::numeric_limits<Word<T>>::max();
  return (size > BitsOf(Limits::infinity())) |
         ((size > 0) & (size < BitsOf(Limits::min())));
}

bool IsOdd(Flag flag) { return static_cast<uint8_t>(flag) > 1; }

// Integers wrap around.
template <typename T>
auto Wrapping(T value) {
  if constexpr (kIsInteger<T>) {
    return static_cast<std::make_unsigned_t<T>>(value);
  } else {
    return value;
  }
}

// An op has `kTakes`, `Apply`, and `Odd` for the inputs that it declines. One
// that is `Arithmetic` also has `MayBeOdd`, which is quicker, and is not zero
// for any of those.
struct Exact {
  template <typename... T>
  static bool Odd(T...) {
    return false;
  }
};

struct Arithmetic {
  template <typename T>
  static constexpr bool kTakes = kIsInteger<T> || kIsFloat<T>;
  // Which of two NaNs comes out depends on the compiler.
  template <typename T>
  static bool Odd(T a, T b) {
    return (a != a) & (b != b) & (BitsOf(a) != BitsOf(b));
  }
  template <typename T>
  static Word<T> MayBeOdd(T a, T /*b*/) {
    return -Word<T>{a != a};
  }
};
struct Add : Arithmetic {
  template <typename T>
  static T Apply(T a, T b) {
    return Wrapping(a) + Wrapping(b);
  }
};
struct Subtract : Arithmetic {
  template <typename T>
  static T Apply(T a, T b) {
    return Wrapping(a) - Wrapping(b);
  }
};
struct Multiply : Arithmetic {
  template <typename T>
  static T Apply(T a, T b) {
    return Wrapping(a) * Wrapping(b);
  }
};
struct Divide : Arithmetic {
  template <typename T>
  static constexpr bool kTakes = kIsFloat<T>;
  template <typename T>
  static T Apply(T a, T b) {
    return a / b;
  }
};

template <bool kLarger>
struct Extreme : Arithmetic {
  template <typename T>
  static T Apply(T a, T b) {
    return (kLarger ? a < b : b < a) ? b : a;
  }
  // Stock's vector and scalar code differ on these.
  template <typename T>
  static bool Odd(T a, T b) {
    if constexpr (kIsFloat<T>) {
      return IsNanOrDenormal(a) | IsNanOrDenormal(b) |
             ((a == b) & (BitsOf(a) != BitsOf(b)));
    }
    return false;
  }
  // A denormal matters only if it is read as zero, and is chosen.
  template <typename T>
  static Word<T> MayBeOdd(T a, T b) {
    if constexpr (kIsFloat<T>) {
      const Word<T> one = (kLarger ? a < b : b < a) ? BitsOf(b) : BitsOf(a),
                    other = (kLarger ? b < a : a < b) ? BitsOf(a) : BitsOf(b);
      return (one ^ other) | (Apply(a, b) == 0 ? one : 0);
    }
    return 0;
  }
};

template <bool kIfLess, bool kIfEqual, bool kIfGreater>
struct Compare : Exact {
  template <typename T>
  static constexpr bool kTakes = Arithmetic::kTakes<T>;
  template <typename T>
  static Flag Apply(T a, T b) {
    return Flag(kIfLess && kIfGreater ? a != b
                : kIfLess             ? (kIfEqual ? a <= b : a < b)
                : kIfGreater          ? (kIfEqual ? a >= b : a > b)
                                      : a == b);
  }
};

template <char kOperator>
struct Bitwise : Exact {
  template <typename T>
  static constexpr bool kTakes = kIsInteger<T>;
  template <typename T>
  static T Apply(T a, T b) {
    const int shift = std::clamp<T>(b, 0, 8 * sizeof(T) - 1);
    return kOperator == '&'   ? a & b
           : kOperator == '|' ? a | b
           : kOperator == '^' ? a ^ b
           : kOperator == '<' ? static_cast<T>(Wrapping(a) << shift)
                              : a >> shift;
  }
};

struct OnFlags {
  template <typename T>
  static constexpr bool kTakes = std::is_same_v<T, Flag>;
  static bool Odd(Flag a, Flag b = {}) { return IsOdd(a) | IsOdd(b); }
};
template <char kOperator>
struct Logical : OnFlags {
  static Flag Apply(Flag a, Flag b) {
    return Flag(Bitwise<kOperator>::Apply(BitsOf(a), BitsOf(b)));
  }
};
struct Not : OnFlags {
  static Flag Apply(Flag a) { return Flag(BitsOf(a) ^ 1); }
};

struct Signed : Exact {
  template <typename T>
  static constexpr bool kTakes = std::is_signed_v<T>;
};
struct Negate : Signed {
  template <typename T>
  static T Apply(T a) {
    return -Wrapping(a);
  }
};
struct Magnitude : Signed {
  template <typename T>
  static T Apply(T a) {
    if constexpr (kIsFloat<T>) return std::abs(a);
    return a < 0 ? Negate::Apply(a) : a;
  }
};
struct Square : Signed {
  template <typename T>
  static T Apply(T a) {
    return Multiply::Apply(a, a);
  }
};

template <bool kUp>
struct ToWhole {
  template <typename T>
  static constexpr bool kTakes = kIsFloat<T>;
  template <typename T>
  static T Apply(T a) {
    return kUp ? std::ceil(a) : std::floor(a);
  }
  template <typename T>
  static bool Odd(T a) {
    return IsNanOrDenormal(a);
  }
};

struct Choose {
  template <typename T>
  static T Apply(Flag first, T a, T b) {
    return first == Flag{} ? b : a;
  }
  template <typename T>
  static bool Odd(Flag first, T, T) {
    return IsOdd(first);
  }
};

template <typename To>
struct CastTo {
  // Stock's paths agree on these.
  template <typename T>
  static bool Odd(T a) {
    using Narrow = std::conditional_t<sizeof(To) == 8, int32_t, To>;
    if constexpr (std::is_same_v<T, Flag>) {
      return IsOdd(a);
    } else if constexpr (kIsFloat<T> && kIsInteger<To>) {
      return !((a > std::numeric_limits<Narrow>::min() - T{1}) &
               (a < static_cast<T>(std::numeric_limits<Narrow>::max()) + 1));
    } else if constexpr (kIsFloat<T>) {
      return IsNanOrDenormal(a);
    } else {
      // Wide integers may be rounded twice.
      return kIsFloat<To> && a != static_cast<int32_t>(a);
    }
  }

  template <typename T>
  static To Apply(T a) {
    if constexpr (std::is_same_v<T, Flag>) {
      return Apply(static_cast<uint8_t>(a));
    } else if constexpr (std::is_same_v<To, Flag>) {
      return Flag(a != 0);
    } else if constexpr (std::is_same_v<To, Bfloat16>) {
      const uint32_t bits = BitsOf(a);
      return {static_cast<uint16_t>((bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
    } else if constexpr (kIsFloat<T> == kIsFloat<To>) {
      return a;
    } else {
      return static_cast<int32_t>(Odd(a) ? 0 : a);
    }
  }
};

template <typename Op, typename Out, typename... In>
bool ApplyToAll(Out* __restrict out, int count, const In*... in) {
  constexpr bool kHasQuickTest = std::is_base_of_v<Arithmetic, Op>;
  Word<std::tuple_element_t<0, std::tuple<In...>>> odd = 0;
  for (int i = 0; i < count; ++i) {
    out[i] = Op::Apply(in[i]...);
    if constexpr (kHasQuickTest) {
      odd |= Op::MayBeOdd(in[i]...);
    } else {
      odd |= Op::Odd(in[i]...);
    }
  }
  if (kHasQuickTest && std::exchange(odd, 0) != 0) {
    for (int i = 0; i < count; ++i) odd |= Op::Odd(in[i]...);
  }
  return odd == 0;
}

template <typename Op, typename... In, size_t... kIndex>
bool OnInputs(const char* const* inputs, char* out, int count,
              std::index_sequence<kIndex...>) {
  using Out = decltype(Op::Apply(In{}...));
  return ApplyToAll<Op>(reinterpret_cast<Out*>(out), count,
                        reinterpret_cast<const In*>(inputs[kIndex])...);
}

template <Isa kIsa, typename Op, typename... In>
bool OnTile(const char* const* inputs, char* out, int count) {
  return RunWith(kIsa, [=] {
    return OnInputs<Op, In...>(inputs, out, count,
                               std::index_sequence_for<In...>());
  });
}

template <typename Op, typename... In>
TileOp For(Isa isa) {
  return isa == Isa::kAvx2 ? OnTile<Isa::kAvx2, Op, In...>
                           : OnTile<Isa::kPortable, Op, In...>;
}

// Calls `use` with a zero of the type, if it is one that ops compute in.
template <typename Use>
TileOp WithType(Number type, Use use) {
  switch (type) {
    case Number::kBool:
      return use(Flag{});
    case Number::kUint8:
      return use(uint8_t{});
    case Number::kInt32:
      return use(int32_t{});
    case Number::kInt64:
      return use(int64_t{});
    case Number::kFloat:
      return use(0.0f);
    case Number::kDouble:
      return use(0.0);
    default:
      return nullptr;
  }
}

template <typename Op, int kInputs>
TileOp Find(Isa isa, Number type) {
  return WithType(type, [&](auto zero) -> TileOp {
    using T = decltype(zero);
    if constexpr (kInputs == 3) {
      return For<Op, Flag, Word<T>, Word<T>>(isa);
    } else if constexpr (!Op::template kTakes<T>) {
      return nullptr;
    } else if constexpr (kInputs == 2) {
      return For<Op, T, T>(isa);
    } else {
      return For<Op, T>(isa);
    }
  });
}

constexpr struct {
  std::string_view op;
  TileOp (*find)(Isa isa, Number type);
} kTileOps[] = {
    {"Abs", Find<Magnitude, 1>},
    {"Add", Find<Add, 2>},
    {"AddV2", Find<Add, 2>},
    {"BitwiseAnd", Find<Bitwise<'&'>, 2>},
    {"BitwiseOr", Find<Bitwise<'|'>, 2>},
    {"BitwiseXor", Find<Bitwise<'^'>, 2>},
    {"Ceil", Find<ToWhole<true>, 1>},
    {"Div", Find<Divide, 2>},
    {"Equal", Find<Compare<false, true, false>, 2>},
    {"Floor", Find<ToWhole<false>, 1>},
    {"Greater", Find<Compare<false, false, true>, 2>},
    {"GreaterEqual", Find<Compare<false, true, true>, 2>},
    {"LeftShift", Find<Bitwise<'<'>, 2>},
    {"Less", Find<Compare<true, false, false>, 2>},
    {"LessEqual", Find<Compare<true, true, false>, 2>},
    {"LogicalAnd", Find<Logical<'&'>, 2>},
    {"LogicalNot", Find<Not, 1>},
    {"LogicalOr", Find<Logical<'|'>, 2>},
    {"Maximum", Find<Extreme<true>, 2>},
    {"Minimum", Find<Extreme<false>, 2>},
    {"Mul", Find<Multiply, 2>},
    {"Neg", Find<Negate, 1>},
    {"NotEqual", Find<Compare<true, false, true>, 2>},
    {"RealDiv", Find<Divide, 2>},
    {"RightShift", Find<Bitwise<'>'>, 2>},
    {"Select", Find<Choose, 3>},
    {"SelectV2", Find<Choose, 3>},
    {"Square", Find<Square, 1>},
    {"Sub", Find<Subtract, 2>},
};

}  // namespace

TileOp FindTileOp(Isa isa, std::string_view op, Number type) {
  for (const auto& entry : kTileOps) {
    if (entry.op == op) return entry.find(isa, type);
  }
  return nullptr;
}

TileOp FindCast(Isa isa, Number from, Number to) {
  if (from == Number::kFloat && to == Number::kBfloat16)
    return For<CastTo<Bfloat16>, float>(isa);
  return WithType(to, [&](auto result) {
    const auto of = [&](auto zero) -> TileOp {
      if constexpr (std::is_same_v<decltype(zero), decltype(result)>) {
        return nullptr;
      } else {
        return For<CastTo<decltype(result)>, decltype(zero)>(isa);
      }
    };
    return from == Number::kInt16    ? of(int16_t{})
           : from == Number::kUint16 ? of(uint16_t{})
                                     : WithType(from, of);
  });
}

}  // namespace deferred
}  // namespace vectorized
}  // namespace tensorflow
