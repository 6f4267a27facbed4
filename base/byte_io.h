#pragma once

#include <concepts>
#include <utility>

#include "base/bytes.h"

namespace smgate {

/// Builds a byte string. Integers are big-endian, so keys built from them sort by number.
class ByteWriter {
 public:
  explicit ByteWriter(size_t expected_size = 0) { bytes_.reserve(expected_size); }

  ByteWriter& u8(uint8_t value) { return integer(value); }
  ByteWriter& u32(uint32_t value) { return integer(value); }
  ByteWriter& u64(uint64_t value) { return integer(value); }
  ByteWriter& raw(ByteView bytes) {
    bytes_.append(bytes.chars());
    return *this;
  }
  /// The length as a u32, then the bytes.
  ByteWriter& field(ByteView bytes) { return u32(static_cast<uint32_t>(bytes.size())).raw(bytes); }

  size_t size() const { return bytes_.size(); }
  ByteView view() const { return bytes_; }
  Bytes take() { return std::exchange(bytes_, {}); }

 private:
  template <std::unsigned_integral T>
  ByteWriter& integer(T value) {
    std::array<uint8_t, sizeof(T)> digits{};
#pragma GCC unroll 8  // Into one swap of the bytes.
    for (size_t i = 0; i < sizeof(T); ++i) {
      digits[i] = static_cast<uint8_t>(value >> (8 * (sizeof(T) - 1 - i)));
    }
    return raw(digits);
  }

  Bytes bytes_;
};

/// Reads what ByteWriter wrote. A read past the end gives zeros or nothing and makes `ok` false for
/// good, so a parser may read a whole structure and check once.
class ByteReader {
 public:
  explicit ByteReader(ByteView bytes) : rest_(bytes) {}

  uint8_t u8() { return integer<uint8_t>(); }
  uint32_t u32() { return integer<uint32_t>(); }
  uint64_t u64() { return integer<uint64_t>(); }
  ByteView field() { return raw(u32()); }
  ByteView rest() { return raw(rest_.size()); }

  ByteView raw(size_t size) {
    if (size > rest_.size()) {
      ok_ = false;
      rest_ = {};
      return {};
    }
    return std::exchange(rest_, rest_.subspan(size)).first(size);
  }

  /// A FixedBytes or a Secret.
  template <class T>
  T fixed() {
    return T::from(raw(T::kSize)).value_or(T{});
  }

  bool ok() const { return ok_; }
  bool empty() const { return rest_.empty(); }
  /// Everything was read, and nothing more.
  bool finished() const { return ok_ && rest_.empty(); }

 private:
  template <std::unsigned_integral T>
  T integer() {
    uint64_t value = 0;
    for (const uint8_t byte : raw(sizeof(T))) value = value << 8 | byte;
    return static_cast<T>(value);
  }

  ByteView rest_;
  bool ok_ = true;
};

}  // namespace smgate
