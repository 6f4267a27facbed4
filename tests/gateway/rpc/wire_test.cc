#include "gateway/rpc/wire.h"

#include <malloc.h>

#include "base/reasons.h"
#include "smgate/v1/relay.pb.h"
#include "tests/support/results.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;
using test::failed_with;
using test::succeeded;

Status parse_bytes(const Bytes& wire, size_t max_bytes, v1::SubmitRequest& request) {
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
  const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const size_t before = heap_bytes();
  v1::SubmitRequest request;
  ASSERT_TRUE(succeeded(parse_bytes(sent.SerializeAsString(), 1 << 20, request)));
  EXPECT_EQ(request.SerializeAsString(), plain);
  EXPECT_LT(heap_bytes(), before + 500'000);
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
