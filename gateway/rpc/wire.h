#pragma once

// Between gRPC's bytes and protobuf's messages.

#include <google/protobuf/message.h>
#include <grpcpp/support/byte_buffer.h>

#include "base/result.h"

namespace smgate::gateway {

/// Empties `bytes`. The request comes without the fields that this release does not know: nothing
/// reads them, and no budget would count their memory.
Status parse(grpc::ByteBuffer& bytes, size_t max_bytes, google::protobuf::Message& request);

Status serialise(const google::protobuf::Message& response, grpc::ByteBuffer& bytes);

}  // namespace smgate::gateway
