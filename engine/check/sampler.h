#pragma once

#include <random>

#include "base/bytes.h"

namespace smgate::engine::check {

/// Test input that is the same for a seed on every machine.
class Sampler {
 public:
  explicit Sampler(uint64_t seed) : generator_(seed) {}

  size_t below(size_t limit) { return generator_() % limit; }

  /// Less than `limit`, and more often small than large.
  size_t length(size_t limit) { return below(1 + (limit - 1) / (size_t{1} << 2 * below(3))); }

  Bytes bytes(size_t size) {
    Bytes bytes(size, '\0');
    for (size_t at = 0; at < size; at += 8) {
      const uint64_t word = generator_();
      std::memcpy(&bytes[at], &word, std::min<size_t>(8, size - at));
    }
    return bytes;
  }

  /// A `Secret` or `FixedBytes`.
  template <class T>
  T value() {
    return T::prefix_of(bytes(T::kSize));
  }

  /// `message` in four pieces, some of which may be empty.
  std::array<ByteView, 4> cut(ByteView message) {
    std::array<ByteView, 4> pieces{};
    for (size_t i = 0; i < 3; ++i) {
      pieces[i] = message.first(below(3) == 0 ? 0 : length(message.size() + 1));
      message = message.subspan(pieces[i].size());
    }
    pieces[3] = message;
    return pieces;
  }

 private:
  std::mt19937_64 generator_;
};

}  // namespace smgate::engine::check
