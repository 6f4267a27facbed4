#include "base/encoding.h"

namespace smgate {
namespace {

// Keys and tokens pass through here, so digits are converted by arithmetic, not by table or branch.

/// All ones if low <= value <= high, else zero.
constexpr int mask_between(int value, int low, int high) {
  return ((low - 1 - value) & (value - high - 1)) >> 16;
}

constexpr char digit_of(int nibble) {
  return static_cast<char>('0' + nibble + (mask_between(nibble, 10, 15) & ('a' - '0' - 10)));
}

/// Negative if `digit` is not one.
constexpr int nibble_of(int digit) {
  const int lower = digit | 0x20;
  const int is_number = mask_between(digit, '0', '9');
  const int is_letter = mask_between(lower, 'a', 'f');
  return (is_number & (digit - '0')) | (is_letter & (lower - 'a' + 10)) | ~(is_number | is_letter);
}

}  // namespace

std::string to_hex(ByteView bytes) {
  std::string text;
  text.reserve(2 * bytes.size());
  for (const uint8_t byte : bytes) {
    text += digit_of(byte >> 4);
    text += digit_of(byte & 15);
  }
  return text;
}

std::optional<Bytes> from_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  const ByteView digits = text;
  Bytes bytes(text.size() / 2, '\0');
  int seen = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const int high = nibble_of(digits[2 * i]);
    const int low = nibble_of(digits[2 * i + 1]);
    seen |= high | low;
    bytes[i] = static_cast<char>(high * 16 + low);
  }
  if (seen < 0) return std::nullopt;
  return bytes;
}

}  // namespace smgate
