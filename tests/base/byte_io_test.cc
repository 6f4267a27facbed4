#include "base/byte_io.h"

#include <gtest/gtest.h>

#include "base/encoding.h"
#include "base/secret.h"

namespace smgate {
namespace {

using namespace std::literals;
using Id = FixedBytes<2, struct IdTag>;
using ShortKey = Secret<2, struct ShortKeyTag>;

Bytes one_of_each() {
  return ByteWriter()
      .u8(0x81)
      .u32(0x82838485)
      .u64(0x868788898a8b8c8d)
      .field("a\0b"sv)
      .field(""sv)
      .raw("id"sv)
      .take();
}

TEST(ByteWriter, WritesBigEndianIntegersAndLengthPrefixedFields) {
  EXPECT_EQ(to_hex(one_of_each()), "8182838485868788898a8b8c8d00000003610062000000006964");
}

TEST(ByteWriter, IsEmptyAgainAfterTake) {
  ByteWriter writer(100);
  EXPECT_EQ(writer.raw("abc"sv).size(), 3U);
  EXPECT_EQ(writer.take(), "abc");
  EXPECT_EQ(writer.raw("d"sv).view().chars(), "d");
}

TEST(ByteReader, ReadsWhatWasWritten) {
  const Bytes bytes = one_of_each();
  ByteReader reader(bytes);
  EXPECT_EQ(reader.u8(), 0x81);
  EXPECT_EQ(reader.u32(), 0x82838485);
  EXPECT_EQ(reader.u64(), 0x868788898a8b8c8d);
  EXPECT_EQ(reader.field().chars(), "a\0b"sv);
  EXPECT_TRUE(reader.field().empty());
  EXPECT_TRUE(reader.ok());
  EXPECT_FALSE(reader.finished());
  EXPECT_EQ(reader.fixed<Id>().copy(), "id");
  EXPECT_TRUE(reader.finished());
}

TEST(ByteReader, NoticesEveryTruncation) {
  const Bytes whole = one_of_each();
  for (size_t size = 0; size < whole.size(); ++size) {
    // An allocation of just this size lets ASan see a read past its end.
    const std::vector<uint8_t> cut(whole.data(), whole.data() + size);
    ByteReader reader(cut);
    reader.u8();
    reader.u32();
    reader.u64();
    reader.field();
    reader.field();
    EXPECT_EQ(reader.fixed<ShortKey>().expose().chars(), "\0\0"sv) << size;
    EXPECT_FALSE(reader.ok()) << size;
    EXPECT_FALSE(reader.finished()) << size;
  }
}

TEST(ByteReader, GivesNothingMoreAfterALengthThatOverruns) {
  ByteReader reader("\xff\xff\xff\xffmore"sv);
  EXPECT_TRUE(reader.field().empty());
  EXPECT_EQ(reader.u8(), 0);
  EXPECT_TRUE(reader.rest().empty());
  EXPECT_FALSE(reader.ok());
}

TEST(ByteReader, RestTakesAllThatIsLeft) {
  ByteReader reader("abc"sv);
  reader.u8();
  EXPECT_EQ(reader.rest().chars(), "bc");
  EXPECT_TRUE(reader.finished());
}

}  // namespace
}  // namespace smgate
