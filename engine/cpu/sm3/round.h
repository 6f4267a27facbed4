#pragma once

// SM3's round and message expansion (GB/T 32905, 5.3), once for every lane type.

#include "engine/cpu/sm3/core.h"
#include "engine/cpu/words.h"

namespace smgate::engine::cpu::sm3 {
namespace {

/// Rounds before this one use the first forms of T, FF and GG.
constexpr size_t kEarlyRounds = 16;
constexpr size_t kRounds = 64;

/// T_j <<< j.
constexpr auto kRoundConstants = [] {
  struct {
    uint32_t t[kRounds];
  } constants{};
  for (size_t j = 0; j < kRounds; ++j) {
    constants.t[j] = std::rotl(j < kEarlyRounds ? 0x79cc4519U : 0x7a879d8aU, static_cast<int>(j));
  }
  return constants;
}();

/// x ^ (x <<< n) ^ (x <<< n + 8), which is P0 for n = 9 and P1 for n = 15.
template <int kBits, class V>
constexpr V permute(V x) {
  if constexpr (kRotatesAtOnce<V>) {
    return xor3(rotate_left<kBits + 8>(x), rotate_left<kBits>(x), x);
  } else {
    return x ^ rotate_left<kBits>(x ^ rotate_left<8>(x));
  }
}

/// W_j from W_j-16, W_j-13, W_j-9, W_j-6 and W_j-3.
template <class V>
constexpr V expand(V w16, V w13, V w9, V w6, V w3) {
  const V x = xor3(rotate_left<15>(w3), w16, w9);
  if constexpr (kRotatesAtOnce<V>) {
    return xor3(permute<15>(x), rotate_left<7>(w13), w6);
  } else {
    // A rotation by whole bytes is one shuffle and any other takes three steps, so P1 and W_j-13
    // share theirs.
    return xor3(rotate_left<15>(xor3(rotate_left<8>(x), x, rotate_left<24>(w13))), x, w6);
  }
}

/// The registers A to H of one vector of messages.
template <class V>
struct State {
  V a, b, c, d, e, f, g, h;

  /// `half(0)` and `half(16)` give the chaining values' big-endian words at those offsets.
  template <class Half>
  static State read(Half half) {
    const auto [a, b, c, d] = half(0).words;
    const auto [e, f, g, h] = half(16).words;
    return {swap_bytes(a), swap_bytes(b), swap_bytes(c), swap_bytes(d),
            swap_bytes(e), swap_bytes(f), swap_bytes(g), swap_bytes(h)};
  }

  /// The same chaining value in every lane.
  static State repeat(const uint8_t* bytes) {
    return read([&](size_t offset) {
      const auto word = [&](size_t i) { return splat<V>(load<uint32_t>(bytes + offset + 4 * i)); };
      return Columns<V>{word(0), word(1), word(2), word(3)};
    });
  }

  /// Calls `use(lane, offset, U32x4)` with each half of each chaining value, in big-endian form.
  template <class Use>
  void write(Use use) const {
    for_each_lane(Columns<V>{swap_bytes(a), swap_bytes(b), swap_bytes(c), swap_bytes(d)},
                  [&](size_t lane, U32x4 half) { use(lane, 0, half); });
    for_each_lane(Columns<V>{swap_bytes(e), swap_bytes(f), swap_bytes(g), swap_bytes(h)},
                  [&](size_t lane, U32x4 half) { use(lane, 16, half); });
  }

  State operator^(const State& x) const {
    return {a ^ x.a, b ^ x.b, c ^ x.c, d ^ x.d, e ^ x.e, f ^ x.f, g ^ x.g, h ^ x.h};
  }

  /// Round `j`, given W_j and W_j+4. Every sum takes the terms that are ready last, last. Four
  /// rounds bring each register back to its place, so a loop over four moves nothing.
  template <bool kEarly>
  [[gnu::always_inline]] void round(size_t j, V w, V w_later) {
    const V b9 = rotate_left<9>(b);
    const V f19 = rotate_left<19>(f);
    const V a12 = rotate_left<12>(a);
    const V ss1 = rotate_left<7>(opaque(a12 + kRoundConstants.t[j]) + e);
    const V tt2 = h + w + (kEarly ? xor3(e, f, g) : choose(e, f, g)) + ss1;
    const V tt1 = d + (w ^ w_later) + (kEarly ? xor3(a, b, c) : majority(a, b, c)) + (ss1 ^ a12);
    *this = {tt1, a, b9, c, permute<9>(tt2), e, f19, g};
  }
};

}  // namespace
}  // namespace smgate::engine::cpu::sm3
