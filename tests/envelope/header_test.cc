#include "envelope/errors.h"
#include "tests/envelope/fixture.h"

namespace smgate::envelope {
namespace {

using v1::Header;

Header valid_header(v1::Suite suite) {
  Header header = draft_header(suite);
  header.set_version(1);
  header.set_delivery_class(v1::DELIVERY_CLASS_DURABLE);
  if (suite == kHybrid) {
    header.set_key_commitment(Bytes(32, 'k'));
  } else {
    header.mutable_direct()->set_device("phone");
    header.mutable_direct()->set_key_version(1);
    header.mutable_direct()->set_receipt_hash(Bytes(32, 'r'));
  }
  return header;
}

struct Breach {
  const Reason& reason;
  std::string_view words;  ///< Of the error, to tell this rule from others with the same reason.
  void (*commit)(Header&);
};

void expect_refused(v1::Suite suite, std::initializer_list<Breach> breaches) {
  ASSERT_TRUE(succeeded(parse_header(valid_header(suite).SerializeAsString())));
  for (const Breach& breach : breaches) {
    Header header = valid_header(suite);
    breach.commit(header);
    const Result<Header> parsed = parse_header(header.SerializeAsString());
    ASSERT_TRUE(failed_with(parsed, breach.reason)) << breach.words;
    EXPECT_NE(parsed.error().message.find(breach.words), std::string::npos)
        << parsed.error().message;
  }
}

constexpr Reason kMalformed = reason::kMalformedEnvelope;
constexpr Reason kUnsupported = reason::kUnsupportedVersion;
constexpr int64_t kYear10000 = 253'402'300'800'000;

TEST(Header, EachRuleIsEnforcedWithItsOwnReason) {
  for (const v1::Suite suite : {kHybrid, kDirect}) {
    expect_refused(
        suite,
        {{kUnsupported, "version 0", [](Header& h) { h.clear_version(); }},
         {kUnsupported, "version 2", [](Header& h) { h.set_version(2); }},
         {kUnsupported, "Suite 0", [](Header& h) { h.clear_suite(); }},
         {kUnsupported, "Suite 99", [](Header& h) { h.set_suite(v1::Suite{99}); }},
         {kUnsupported, "class 0", [](Header& h) { h.clear_delivery_class(); }},
         {kUnsupported, "class 99", [](Header& h) { h.set_delivery_class(v1::DeliveryClass{99}); }},
         {reason::kBadName, "tenant", [](Header& h) { h.clear_tenant(); }},
         {reason::kBadName, "sending user", [](Header& h) { h.clear_sender(); }},
         {reason::kBadName, "sending device",
          [](Header& h) { h.mutable_sender()->clear_device(); }},
         {reason::kBadName, "addressee", [](Header& h) { h.clear_addressee(); }},
         {kMalformed, "signing key", [](Header& h) { h.clear_signing_key_version(); }},
         {kMalformed, "message id", [](Header& h) { h.mutable_message_id()->resize(15); }},
         {kMalformed, "message id", [](Header& h) { h.mutable_message_id()->resize(17); }},
         {kMalformed, "send time", [](Header& h) { h.clear_sent_at_ms(); }},
         {kMalformed, "send time", [](Header& h) { h.set_sent_at_ms(-1); }},
         {kMalformed, "expiry", [](Header& h) { h.set_expires_at_ms(h.sent_at_ms()); }},
         {kMalformed, "expiry", [](Header& h) { h.set_expires_at_ms(kYear10000); }},
         {reason::kTooLarge, "metadata", [](Header& h) { h.mutable_metadata()->resize(1025); }},
         {kMalformed, "8,192", [](Header& h) { h.mutable_metadata()->resize(8192); }}});
  }
}

TEST(Header, EachSuiteNeedsItsOwnFieldsAndNotTheOthers) {
  expect_refused(
      kHybrid,
      {{kMalformed, "wrong suite", [](Header& h) { h.mutable_direct(); }},
       {kMalformed, "key commitment", [](Header& h) { h.clear_key_commitment(); }},
       {kMalformed, "key commitment", [](Header& h) { h.mutable_key_commitment()->resize(33); }}});
  expect_refused(
      kDirect,
      {{kMalformed, "key commitment", [](Header& h) { h.set_key_commitment(Bytes(32, 'k')); }},
       {kMalformed, "direct recipient", [](Header& h) { h.clear_direct(); }},
       {kMalformed, "key version", [](Header& h) { h.mutable_direct()->clear_key_version(); }},
       {kMalformed, "receipt hash", [](Header& h) { h.mutable_direct()->set_receipt_hash("r"); }},
       {reason::kBadName, "device", [](Header& h) { h.mutable_direct()->clear_device(); }}});
}

TEST(Header, ValuesAtTheLimitsAreAccepted) {
  Header header = valid_header(kHybrid);
  header.set_tenant(Bytes(128, 't'));
  header.set_metadata(Bytes(1024, 'm'));
  header.set_sent_at_ms(1);
  header.set_expires_at_ms(kYear10000 - 1);
  // The tag of field 1000 and a length above 127 take two bytes each.
  const Bytes padding(8192 - header.ByteSizeLong() - 4, 'p');
  Header::GetReflection()->MutableUnknownFields(&header)->AddLengthDelimited(1000, padding);
  ASSERT_EQ(header.ByteSizeLong(), 8192U);
  EXPECT_TRUE(succeeded(parse_header(header.SerializeAsString())));
}

TEST(Header, MayHave256Fields) {
  Header header = valid_header(kHybrid);
  std::vector<const google::protobuf::FieldDescriptor*> known;
  Header::GetReflection()->ListFields(header, &known);
  auto& later = *Header::GetReflection()->MutableUnknownFields(&header);
  // The sender has two of its own.
  for (size_t fields = known.size() + 2; fields < 256; ++fields) later.AddVarint(1000, 0);
  EXPECT_TRUE(succeeded(parse_header(header.SerializeAsString())));
  later.AddVarint(1000, 0);
  EXPECT_TRUE(failed_with(parse_header(header.SerializeAsString()), kMalformed));
}

TEST(Header, BytesThatAreNotProtobufAreMalformed) {
  const Bytes bytes = valid_header(kHybrid).SerializeAsString();
  EXPECT_TRUE(failed_with(parse_header(bytes.substr(0, bytes.size() - 1)), kMalformed));
  EXPECT_TRUE(failed_with(parse_header(bytes + '\0'), kMalformed));
}

TEST(Header, TheLastOfARepeatedFieldCounts) {
  Header again;
  again.set_user("carol");
  const Bytes bytes = valid_header(kHybrid).SerializeAsString() + again.SerializeAsString();
  EXPECT_EQ(must(parse_header(bytes)).user(), "carol");
}

TEST(Name, MayBeAnyUtf8WithoutControlCharacters) {
  for (const auto name : {"a"sv, " ~/"sv, "李雷"sv, "\u00a0\u07ff"sv, "\u0800\ud7ff\ue000\uffff"sv,
                          "\U00010000\U0010ffff"sv}) {
    EXPECT_TRUE(succeeded(check_name("user", name))) << name;
  }
}

TEST(Name, IsRefusedWithTheCause) {
  const auto expect = [](std::string_view cause, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      const Status status = check_name("user", name);
      ASSERT_TRUE(failed_with(status, reason::kBadName)) << ::testing::PrintToString(name);
      EXPECT_EQ(status.error().message, "The name of the user " + std::string(cause) + ".");
    }
  };
  expect("is empty", {""});
  expect("is longer than 128 bytes", {Bytes(129, 'a')});
  expect("has a control character", {"a\0"sv, "\x1f", "\x7f", "\xc2\x80", "\xc2\x9f"});
  // Stray, cut short, overlong, surrogate, and past U+10FFFF.
  expect("is not UTF-8", {"\x80", "\xff", "\xf8\x88\x80\x80\x80", "\xe6\x9d", "\xe6\x9dz",
                          "\xe6\xe6\xe6", "\xc1\xbf", "\xe0\x9f\xbf", "\xf0\x8f\xbf\xbf",
                          "\xed\xa0\x80", "\xed\xbf\xbf", "\xf4\x90\x80\x80"});
}

TEST(Role, TheAddresseeComesBeforeTheSender) {
  Header header = valid_header(kHybrid);
  EXPECT_EQ(role_of(header, "bob"), v1::ROLE_RECIPIENT);
  EXPECT_EQ(role_of(header, "alice"), v1::ROLE_SENDER_COPY);
  EXPECT_EQ(role_of(header, "mallory"), v1::ROLE_UNSPECIFIED);
  header.set_user("alice");
  EXPECT_EQ(role_of(header, "alice"), v1::ROLE_RECIPIENT);
}

TEST(ErrorProto, CarriesEveryFieldAndNeverMeansSuccess) {
  v1::Error proto = to_proto(reason::kOverloaded("Wait.", 250ms));
  const Error error = from_proto(proto);
  EXPECT_TRUE(error.is(reason::kOverloaded));
  EXPECT_EQ(error.code, Code::kResourceExhausted);
  EXPECT_EQ(error.message, "Wait.");
  EXPECT_EQ(error.retry_after, 250ms);
  for (const int code : {-1, 0, 17}) {
    proto.set_code(code);
    EXPECT_EQ(from_proto(proto).code, Code::kUnknown);
  }
}

}  // namespace
}  // namespace smgate::envelope
