#include "gateway/rpc/wire.h"

#include "base/reasons.h"
#include "smgate/v1/directory.pb.h"
#include "smgate/v1/relay.pb.h"
#include "tests/support/heap.h"
#include "tests/support/results.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;
using test::failed_with;
using test::succeeded;

Status parse_bytes(const Bytes& wire, size_t max_bytes, google::protobuf::Message& request) {
  const grpc::Slice slice(wire);
  grpc::ByteBuffer bytes(&slice, 1);
  Status parsed = parse(bytes, max_bytes, request);
  EXPECT_EQ(bytes.Length(), 0U);
  return parsed;
}

TEST(Wire, ARequestOfTooManyFieldsIsRefusedBeforeItIsParsed) {
  v1::SubmitRequest sent;
  v1::Envelope& envelope = *sent.add_submissions()->mutable_envelope();
  while (envelope.capsules_size() < 126) envelope.add_capsules();
  v1::SubmitRequest request;
  EXPECT_TRUE(succeeded(parse_bytes(sent.SerializeAsString(), 1024, request)));

  envelope.add_capsules();
  v1::SubmitRequest untouched;
  const Status refused = parse_bytes(sent.SerializeAsString(), 1024, untouched);
  ASSERT_TRUE(failed_with(refused, reason::kTooLarge));
  EXPECT_EQ(refused.error().message, "The request has 129 fields, and the limit is 128.");
  EXPECT_EQ(untouched.submissions_size(), 0);
}

TEST(Wire, AnImportOfTheMostUsersWithShortNamesAndManyDevicesFits) {
  v1::UserSpec user;
  user.set_id("u12345");
  for (const char* name : {"d1", "d2", "d3", "d4", "d5", "d6", "d7", "d8"}) {
    v1::DeviceSpec& device = *user.add_devices();
    device.set_name(name);
    device.set_custody(v1::CUSTODY_GATEWAY);
  }
  v1::PutUsersRequest one;
  *one.add_users() = user;
  const Bytes of_one = one.SerializeAsString();
  Bytes wire;
  for (int i = 0; i < 100'000; ++i) wire += of_one;
  v1::PutUsersRequest request;
  ASSERT_TRUE(succeeded(parse_bytes(wire, 8 << 20, request)));
  EXPECT_EQ(request.users_size(), 100'000);
}

TEST(Wire, UnknownFieldsAreDroppedAndKeepNoMemory) {
  v1::SubmitRequest sent;
  v1::Draft& draft = *sent.add_submissions()->mutable_draft();
  draft.set_plaintext("hello");
  v1::Address& sender = *draft.mutable_sender();
  const Bytes plain = sent.SerializeAsString();
  for (int i = 0; i < 100'000; ++i) {
    v1::Address::GetReflection()->MutableUnknownFields(&sender)->AddLengthDelimited(15);
  }

  // Protobuf's own measure passes over an emptied set of unknown fields.
  const size_t before = test::heap_in_use();
  v1::SubmitRequest request;
  ASSERT_TRUE(succeeded(parse_bytes(sent.SerializeAsString(), 1 << 20, request)));
  EXPECT_EQ(request.SerializeAsString(), plain);
  EXPECT_LT(test::heap_in_use(), before + 500'000);
}

TEST(Wire, TextThatIsNotUtf8IsRefusedWithOrWithoutUnknownFields) {
  const Bytes bad_user = "\x0a\x05\x12\x03\x12\x01\xff";
  for (const Bytes& wire : {bad_user, bad_user + "\x78\x01"}) {
    v1::SubmitRequest request;
    EXPECT_TRUE(failed_with(parse_bytes(wire, 1024, request), reason::kBadRequest));
  }
}

}  // namespace
}  // namespace smgate::gateway
