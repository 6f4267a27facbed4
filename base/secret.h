#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "base/bytes.h"
#include "base/random.h"

namespace smgate {

/// Zeroes memory in a way that the optimiser may not remove.
inline void wipe(void* memory, size_t size) {
  std::memset(memory, 0, size);
  asm volatile("" : : "r"(memory) : "memory");
}

inline void wipe(Bytes& bytes) { wipe(bytes.data(), bytes.size()); }

/// Takes a time that depends on the lengths alone.
bool equal_in_constant_time(ByteView a, ByteView b);

/// `N` secret bytes that wipe themselves. It has no conversion, comparison or formatter, so it
/// cannot reach a log by accident: every use of the bytes says `expose`.
template <size_t N, class Tag>
class Secret {
 public:
  static constexpr size_t kSize = N;

  Secret() = default;
  Secret(const Secret&) = default;
  Secret& operator=(const Secret&) = default;
  ~Secret() { wipe(bytes_.data(), N); }

  static Secret random() {
    Secret secret;
    fill_random(secret.bytes_);
    return secret;
  }

  /// Empty unless `bytes` has exactly `N` bytes.
  static std::optional<Secret> from(ByteView bytes) {
    if (bytes.size() != N) return std::nullopt;
    return prefix_of(bytes);
  }

  /// The first `N` of at least `N` bytes.
  static Secret prefix_of(ByteView bytes) {
    Secret secret;
    std::copy_n(bytes.begin(), N, secret.bytes_.begin());
    return secret;
  }

  ByteView expose() const { return bytes_; }
  std::span<uint8_t, N> expose_for_writing() { return bytes_; }

 private:
  std::array<uint8_t, N> bytes_{};
};

}  // namespace smgate
