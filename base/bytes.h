#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace smgate {

/// Owned bytes. It is protobuf's and RocksDB's type too, so bodies move between them uncopied.
using Bytes = std::string;

using MutableByteView = std::span<uint8_t>;

/// Borrowed, read-only bytes. Converts from text and from any contiguous range of `uint8_t`.
class ByteView : public std::span<const uint8_t> {
 public:
  using span::span;
  constexpr ByteView(std::span<const uint8_t> bytes) : span(bytes) {}
  ByteView(std::string_view text)
      : span(reinterpret_cast<const uint8_t*>(text.data()), text.size()) {}
  ByteView(const std::string& text) : ByteView(std::string_view(text)) {}
  /// A string literal would bring its terminator along; write `"text"sv`.
  template <size_t N>
  ByteView(const char (&)[N]) = delete;

  std::string_view chars() const { return {reinterpret_cast<const char*>(data()), size()}; }
  Bytes copy() const { return Bytes(chars()); }

  /// Not constant-time; see `equal_in_constant_time`.
  friend bool operator==(ByteView a, ByteView b) { return a.chars() == b.chars(); }
};

inline MutableByteView writable(Bytes& bytes) {
  return {reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()};
}

/// `N` public bytes. `Tag` keeps a digest from being passed where an id is wanted.
template <size_t N, class Tag>
struct FixedBytes : std::array<uint8_t, N> {
  static constexpr size_t kSize = N;

  /// Empty unless `bytes` has exactly `N` bytes.
  static std::optional<FixedBytes> from(ByteView bytes) {
    if (bytes.size() != N) return std::nullopt;
    return prefix_of(bytes);
  }

  /// The first `N` of at least `N` bytes.
  static FixedBytes prefix_of(ByteView bytes) {
    FixedBytes value{};
    std::copy_n(bytes.begin(), N, value.begin());
    return value;
  }

  ByteView view() const { return {this->data(), N}; }
  Bytes copy() const { return view().copy(); }
};

}  // namespace smgate

template <size_t N, class Tag>
struct std::hash<smgate::FixedBytes<N, Tag>> {
  size_t operator()(const smgate::FixedBytes<N, Tag>& value) const noexcept {
    return std::hash<std::string_view>()(value.view().chars());
  }
};
