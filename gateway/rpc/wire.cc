#include "gateway/rpc/wire.h"

#include <grpcpp/impl/codegen/proto_utils.h>

#include "base/reasons.h"
#include "envelope/fields.h"
#include "smgate/v1/directory.pb.h"

namespace smgate::gateway {
namespace {

using google::protobuf::Message;

/// A request may have a field for each so many bytes of its limit. No valid Submit has more. An
/// import of users may be little but short names, and cannot be split.
size_t bytes_per_field(const Message& request) {
  return request.GetDescriptor() == v1::PutUsersRequest::descriptor() ? 3 : 8;
}

Error over_limit(size_t amount, const std::string& unit, size_t limit) {
  return reason::kTooLarge("The request has " + std::to_string(amount) + " " + unit +
                           ", and the limit is " + std::to_string(limit) + ".");
}

Error not_valid(const Message& request) {
  return reason::kBadRequest("The request is not a valid " + request.GetTypeName() +
                             "; its text fields must be UTF-8.");
}

envelope::FieldCount count_fields(grpc::ByteBuffer& bytes, const Message& request) {
  grpc::ProtoBufferReader reader(&bytes);
  return envelope::count_fields(reader, *request.GetDescriptor());
}

Status parse_whole(grpc::ByteBuffer& bytes, Message& request) {
  if (grpc::SerializationTraits<Message>::Deserialize(&bytes, &request).ok()) return {};
  return not_valid(request);
}

}  // namespace

Status parse(grpc::ByteBuffer& bytes, size_t max_bytes, Message& request) {
  grpc::ByteBuffer taken;
  taken.Swap(&bytes);
  if (taken.Length() > max_bytes) return over_limit(taken.Length(), "bytes", max_bytes);
  const envelope::FieldCount fields = count_fields(taken, request);
  if (!fields.is_framed) return not_valid(request);
  const size_t max_fields = max_bytes / bytes_per_field(request);
  if (fields.all > max_fields) return over_limit(fields.all, "fields", max_fields);
  if (fields.unknown == 0) return parse_whole(taken, request);

  // Discarding fields leaves the room that they took, which a copy does not have.
  const std::unique_ptr<Message> whole(request.New());
  SMGATE_TRY(parse_whole(taken, *whole));
  whole->DiscardUnknownFields();
  request.CopyFrom(*whole);
  return {};
}

Status serialise(const Message& response, grpc::ByteBuffer& bytes) {
  bool owned = false;
  if (grpc::SerializationTraits<Message>::Serialize(response, &bytes, &owned).ok()) return {};
  return reason::kTooLarge("A response was too large to send.");
}

}  // namespace smgate::gateway
