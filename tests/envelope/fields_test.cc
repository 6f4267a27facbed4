#include "envelope/fields.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/logging.h>
#include <gtest/gtest.h>

#include <random>

#include "smgate/v1/admin.pb.h"
#include "smgate/v1/relay.pb.h"

namespace smgate::envelope {
namespace {

using namespace std::literals;
namespace pb = google::protobuf;

template <class Message = v1::SubmitRequest>
FieldCount count(const Bytes& wire, int slice_bytes = -1) {
  pb::io::ArrayInputStream stream(wire.data(), static_cast<int>(wire.size()), slice_bytes);
  return count_fields(stream, *Message::descriptor());
}

size_t unknown_in(const pb::UnknownFieldSet& fields) {
  size_t found = 0;
  for (int i = 0; i < fields.field_count(); ++i) {
    const pb::UnknownField& field = fields.field(i);
    found += 1 + (field.type() == pb::UnknownField::TYPE_GROUP ? unknown_in(field.group()) : 0);
  }
  return found;
}

/// What protobuf's parser has kept of the unknown fields, at every depth.
size_t unknown_in(const pb::Message& message) {
  const pb::Reflection& reflection = *message.GetReflection();
  size_t found = unknown_in(reflection.GetUnknownFields(message));
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      found += unknown_in(reflection.GetMessage(message, field));
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      found += unknown_in(reflection.GetRepeatedMessage(message, field, i));
    }
  }
  return found;
}

/// Eight fields, and three unknown ones.
v1::Envelope sample() {
  v1::Envelope envelope;
  envelope.set_header("\x08\x01\x08\x01");
  envelope.set_body(Bytes(130, 'b'));
  v1::Capsule& capsule = *envelope.add_capsules();
  capsule.mutable_recipient()->set_user("ann");
  capsule.mutable_recipient()->set_device("phone");
  capsule.set_key_version(300);
  envelope.add_capsules();
  pb::UnknownFieldSet& later = *v1::Capsule::GetReflection()->MutableUnknownFields(&capsule);
  later.AddFixed32(20, 1);
  later.AddGroup(21)->AddLengthDelimited(1, "x");
  return envelope;
}

TEST(Fields, AreCountedAtEveryDepthHoweverTheBytesAreSliced) {
  const Bytes wire = sample().SerializeAsString();
  for (const int slice_bytes : {-1, 1, 2, 7, 64}) {
    EXPECT_EQ(count<v1::Envelope>(wire, slice_bytes), (FieldCount{11, 3, true})) << slice_bytes;
  }
  EXPECT_EQ(count(""), (FieldCount{0, 0, true}));
}

TEST(Fields, CountEvenIfALaterOneReplacesThem) {
  EXPECT_EQ(count<v1::Submission>("\x0a\x00\x12\x00\x0a\x00"s), (FieldCount{3, 0, true}));
}

TEST(Fields, OfAKnownNumberInAnotherFormAreUnknownUnlessPacked) {
  EXPECT_EQ(count("\x08\x01"), (FieldCount{1, 1, true}));
  v1::CreateTokenRequest packed;
  packed.add_scopes(v1::SCOPE_READ);
  packed.add_scopes(v1::SCOPE_SUBMIT);
  EXPECT_EQ(count<v1::CreateTokenRequest>(packed.SerializeAsString()), (FieldCount{1, 0, true}));
}

TEST(Fields, ThatAreCutShortOrNestedWithoutEndAreNotFramed) {
  const std::array flawed{"\x0a"s,         "\x0a\x02"s, "\x0a\x02\x0a\x02\x0a\x00"s,
                          "\x0a\x00\x00"s, "\x0c"s,     "\x13\x08\x01"s,
                          "\x13\x1c"s,     "\x0f"s,     Bytes(1 << 20, '\x13')};
  for (const Bytes& wire : flawed) {
    EXPECT_FALSE(count(wire).is_framed) << testing::PrintToString(wire.substr(0, 8));
  }
}

TEST(Fields, AgreeWithProtobufOnWhateverItParses) {
  const pb::LogSilencer of_bad_utf8;
  const Bytes original = sample().SerializeAsString();
  std::mt19937 random(1);
  size_t parsed = 0;
  for (int round = 0; round < 50'000; ++round) {
    Bytes wire = original;
    for (size_t changes = 1 + random() % 3; changes > 0; --changes) {
      // Most of the middle is the body.
      const size_t at = (wire.size() - 40 + random() % 50) % wire.size();
      wire.replace(at, random() % 8 == 0 ? 0 : 1, 1, static_cast<char>(random()));
    }
    v1::Envelope envelope;
    if (!envelope.ParseFromString(wire)) continue;
    ++parsed;
    const FieldCount counted = count<v1::Envelope>(wire, 5);
    ASSERT_TRUE(counted.is_framed) << testing::PrintToString(wire);
    ASSERT_EQ(counted.unknown, unknown_in(envelope)) << testing::PrintToString(wire);
  }
  EXPECT_GT(parsed, 5'000U);
}

}  // namespace
}  // namespace smgate::envelope
