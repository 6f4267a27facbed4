#include "envelope/attachment.h"

#include <nlohmann/json.hpp>

#include "base/encoding.h"
#include "base/file.h"
#include "base/random.h"
#include "tests/envelope/fixture.h"
#include "tests/support/vectors.h"

namespace smgate::envelope {
namespace {

Bytes counting_file(size_t size) {
  Bytes file(size, '\0');
  for (size_t n = 0; n < size; ++n) file[n] = static_cast<char>(n % 251);
  return file;
}

Bytes joined_digests(const Chunks& chunks) {
  Bytes digests;
  for (const v1::Chunk& chunk : chunks) digests += chunk.digest();
  return digests;
}

class AttachmentFormat : public testing::Test {
 protected:
  static v1::Attachment describe(size_t size) {
    v1::Attachment made;
    made.set_id(random_bytes(16));
    made.set_key(random_bytes(16));
    made.set_size(size);
    made.set_digest(Bytes(32, 'd'));
    return made;
  }

  /// What someone without the key can do: make the digests fit again.
  void redigest(Chunks& changed) const {
    uint32_t index = 0;
    for (v1::Chunk& chunk : changed) {
      const Bytes prefix = chunk_digest_prefix(attachment.id(), index++, chunk.ciphertext().size());
      chunk.set_digest(engine.digest(prefix + chunk.ciphertext()).copy());
    }
  }

  Status check(const Chunks& given, uint32_t first = 0) const {
    return check_chunks(engine, attachment.id(), attachment.size(), first, given);
  }

  testing::AssertionResult does_not_open(const Chunks& given) const {
    return failed_with(open_chunks(engine, attachment, 0, given), reason::kBadChunk);
  }

  const engine::Engine& engine = shared_engine();
  const Bytes file = counting_file(2 * kChunkBytes + 7);
  v1::Attachment attachment = describe(file.size());
  Chunks chunks = seal_chunks(engine, attachment, 0, file);
};

TEST_F(AttachmentFormat, MatchesTheVectors) {
  const auto vectors = nlohmann::json::parse(
      must(read_file(test::source_dir() / "docs" / "vectors" / "attachments.json")));
  ASSERT_EQ(vectors.at("attachments").size(), 3U);
  for (const auto& vector : vectors.at("attachments")) {
    v1::Attachment given = describe(vector.at("size"));
    given.set_id(from_hex(vector.at("id").get<std::string>()).value());
    given.set_key(from_hex(vector.at("key").get<std::string>()).value());
    const Bytes content = counting_file(given.size());
    const Chunks sealed = seal_chunks(engine, given, 0, content);

    ASSERT_EQ(static_cast<size_t>(sealed.size()), vector.at("chunks").size());
    auto chunk = sealed.begin();
    for (const auto& expected : vector.at("chunks")) {
      EXPECT_EQ(to_hex(chunk->digest()), expected.at("digest").get<std::string>());
      if (expected.contains("ciphertext")) {
        EXPECT_EQ(to_hex(chunk->ciphertext()), expected.at("ciphertext").get<std::string>());
      }
      ++chunk;
    }
    EXPECT_EQ(to_hex(attachment_digest(engine, given.id(), given.size(), joined_digests(sealed))),
              vector.at("digest").get<std::string>());
    EXPECT_TRUE(must(open_chunks(engine, given, 0, sealed)) == content);
  }
}

TEST_F(AttachmentFormat, ARunFromTheMiddleIsTheSameAsInTheWhole) {
  const Chunks rest = seal_chunks(engine, attachment, 1, ByteView(file).subspan(kChunkBytes));
  EXPECT_EQ(chunks[0].digest() + joined_digests(rest), joined_digests(chunks));
  EXPECT_TRUE(must(open_chunks(engine, attachment, 1, rest)) == file.substr(kChunkBytes));
  EXPECT_TRUE(failed_with(check(rest, 0), reason::kBadChunk));
  EXPECT_TRUE(failed_with(check(rest, 2), reason::kBadChunk));
  EXPECT_TRUE(failed_with(check(rest, UINT32_MAX), reason::kBadChunk));
}

TEST_F(AttachmentFormat, AWholeNumberOfChunksHasNoEmptyOneAfterIt) {
  const Bytes content = file.substr(0, kChunkBytes);
  const v1::Attachment exact = describe(content.size());
  const Chunks sealed = seal_chunks(engine, exact, 0, content);
  EXPECT_EQ(sealed.size(), 1);
  EXPECT_TRUE(must(open_chunks(engine, exact, 0, sealed)) == content);
}

TEST_F(AttachmentFormat, AChangedBitFailsTheDigestAndThenTheTag) {
  chunks[1].mutable_ciphertext()->at(100) ^= 1;
  EXPECT_EQ(check(chunks).error().message.substr(0, 8), "Chunk 1 ");
  redigest(chunks);
  EXPECT_TRUE(succeeded(check(chunks)));
  EXPECT_TRUE(does_not_open(chunks));
}

TEST_F(AttachmentFormat, RefusesReorderedAndRepeatedChunks) {
  Chunks repeated = chunks;
  repeated[1] = repeated[0];
  chunks.SwapElements(0, 1);
  for (Chunks* changed : {&chunks, &repeated}) {
    EXPECT_TRUE(failed_with(check(*changed), reason::kBadChunk));
    redigest(*changed);
    EXPECT_TRUE(does_not_open(*changed));
  }
}

TEST_F(AttachmentFormat, RefusesAChunkOrAFileThatIsCutShort) {
  Chunks short_chunk = chunks;
  short_chunk[2].mutable_ciphertext()->pop_back();
  redigest(short_chunk);
  EXPECT_TRUE(failed_with(check(short_chunk), reason::kBadChunk));

  const engine::Digest whole =
      attachment_digest(engine, attachment.id(), attachment.size(), joined_digests(chunks));
  chunks.RemoveLast();
  EXPECT_NE(attachment_digest(engine, attachment.id(), attachment.size(), joined_digests(chunks)),
            whole);
  attachment.set_size(2 * kChunkBytes);
  EXPECT_TRUE(does_not_open(chunks));
}

TEST_F(AttachmentFormat, RefusesAChunkOfAnotherAttachmentEvenUnderTheSameKey) {
  v1::Attachment other = describe(file.size());
  other.set_key(attachment.key());
  chunks[1] = seal_chunks(engine, other, 0, file)[1];
  EXPECT_TRUE(failed_with(check(chunks), reason::kBadChunk));
  redigest(chunks);
  EXPECT_TRUE(does_not_open(chunks));
}

TEST_F(AttachmentFormat, OnlyTheWholeDigestTellsOtherContentUnderTheSameKey) {
  const Chunks forged = seal_chunks(engine, attachment, 0, Bytes(file.size(), 'x'));
  EXPECT_TRUE(succeeded(open_chunks(engine, attachment, 0, forged)));
  EXPECT_NE(attachment_digest(engine, attachment.id(), attachment.size(), joined_digests(forged)),
            attachment_digest(engine, attachment.id(), attachment.size(), joined_digests(chunks)));
}

TEST_F(AttachmentFormat, RefusesADescriptionWithPartsOfTheWrongSize) {
  for (Bytes* part :
       {attachment.mutable_id(), attachment.mutable_key(), attachment.mutable_digest()}) {
    part->push_back('x');
    EXPECT_TRUE(failed_with(open_chunks(engine, attachment, 0, chunks), reason::kBadRequest));
    part->pop_back();
  }
  attachment.set_size(kMaxAttachmentBytes);
  EXPECT_TRUE(succeeded(check_attachment(attachment)));
  attachment.set_size(kMaxAttachmentBytes + 1);
  EXPECT_TRUE(failed_with(check_attachment(attachment), reason::kTooLarge));
}

TEST_F(AttachmentFormat, ContentUnpacksOnlyWithExactlyTheAnnouncedAttachments) {
  const std::array both{attachment, describe(0)};
  const Bytes packed = pack_content("see these"sv, both);
  const auto unpack = [&](const std::vector<Bytes>& ids) {
    v1::Header header;
    for (const Bytes& id : ids) header.add_attachment_ids(id);
    Bytes plaintext = packed;
    std::vector<v1::Attachment> found;
    const bool unpacked = unpack_content(header, plaintext, found);
    return std::tuple(unpacked, plaintext, found.size());
  };
  const Bytes& a = both[0].id();
  const Bytes& b = both[1].id();
  EXPECT_EQ(unpack({a, b}), std::tuple(true, "see these"s, size_t{2}));
  EXPECT_EQ(unpack({}), std::tuple(true, packed, size_t{0}));
  for (const std::vector<Bytes>& wrong : {std::vector{a}, {b, a}, {a, b, a}}) {
    EXPECT_EQ(unpack(wrong), std::tuple(false, packed, size_t{0}));
  }
}

TEST_F(AttachmentFormat, ContentMayHaveTheMostAttachmentsButNotEndlessFields) {
  attachment.set_name("a name");
  const std::vector most(64, attachment);
  v1::Header header;
  for (const v1::Attachment& each : most) header.add_attachment_ids(each.id());
  const auto unpacks_with = [&](int unknown_fields) {
    Bytes plaintext = pack_content("see these"sv, most);
    for (int i = 0; i < unknown_fields; ++i) plaintext += "\x78\x01";
    std::vector<v1::Attachment> found;
    return unpack_content(header, plaintext, found);
  };
  EXPECT_TRUE(unpacks_with(1024 - 385));
  EXPECT_FALSE(unpacks_with(1025 - 385));
}

}  // namespace
}  // namespace smgate::envelope
