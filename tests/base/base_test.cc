#include <gtest/gtest.h>

#include <new>
#include <ostream>

#include "base/encoding.h"
#include "base/secret.h"

namespace smgate {
namespace {

using namespace std::literals;
using Key = Secret<16, struct KeyTag>;

template <class T>
concept Printable = requires(std::ostream& out, T value) { out << value; };
static_assert(!Printable<Key> && !std::is_convertible_v<Key, ByteView>);

TEST(Hex, RoundTripsEveryByte) {
  Bytes all;
  for (int byte = 0; byte < 256; ++byte) all += static_cast<char>(byte);
  EXPECT_EQ(from_hex(to_hex(all)), all);
  EXPECT_EQ(to_hex("\x09\xaf"sv), "09af");
  EXPECT_EQ(from_hex("09AF"), "\x09\xaf");
}

TEST(Hex, RefusesEverythingButDigits) {
  for (int code = 0; code < 256; ++code) {
    const char digit = static_cast<char>(code);
    const bool valid = "0123456789abcdefABCDEF"sv.find(digit) != std::string_view::npos;
    EXPECT_EQ(from_hex(std::string{'0', digit}).has_value(), valid) << code;
    EXPECT_EQ(from_hex(std::string{digit, '0'}).has_value(), valid) << code;
  }
  EXPECT_FALSE(from_hex("abc"));
}

TEST(Secret, WipesItselfWhenDestroyed) {
  alignas(Key) std::array<uint8_t, sizeof(Key)> storage{};
  const Key* key = new (storage.data()) Key(Key::prefix_of("sixteen byte key"sv));
  ASSERT_EQ(storage[0], 's');
  key->~Key();
  EXPECT_EQ(storage, decltype(storage){});
}

TEST(Secret, ComparesEveryByteAndTheLength) {
  EXPECT_TRUE(equal_in_constant_time("abc"sv, "abc"sv));
  for (const auto other : {"xbc"sv, "abx"sv, "ab"sv, "abcd"sv}) {
    EXPECT_FALSE(equal_in_constant_time("abc"sv, other)) << other;
  }
}

}  // namespace
}  // namespace smgate
